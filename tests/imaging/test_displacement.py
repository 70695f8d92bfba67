import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, stats

from facebench import Misalign, Turbulence


def sources(operation, count, shape):
    """Where each pixel came from, as right + i down, read from images of their coordinates."""
    y, x = (operation.transform(np.stack([each] * count)) for each in np.indices(shape))
    return x + 1j * y


def test_misalignment_is_a_uniform_shift_turn_and_zoom():
    came_from = sources(Misalign(3, 20, 0.2, random_state=0), 300, (21, 17))
    centre, step = came_from[:, 10, 8], came_from[:, 10, 9] - came_from[:, 10, 8]
    assert_allclose(came_from[:, 11, 7], centre + step * (-1 + 1j))
    shift = (8 + 10j - centre) / step
    parts = [
        shift.real / 3,
        shift.imag / 3,
        np.angle(step, deg=True) / 20,
        (1 / abs(step) - 1) / 0.2,
    ]
    for part in parts:
        assert abs(part).max() <= 1
        assert stats.kstest(part, stats.uniform(-1, 2).cdf).pvalue > 0.001
    assert_allclose(np.corrcoef(parts), np.eye(4), atol=0.2)


def test_turbulence_moves_near_pixels_alike_and_each_axis_alone():
    y, x = np.indices((30, 26))
    moves = (
        sources(Turbulence(warp=1.5, grain=4, sigma=0, random_state=0), 600, y.shape) - x - 1j * y
    )
    here = moves[:, 12, 10]
    for part in (here.real, here.imag):
        assert stats.kstest(part, stats.norm(0, 1.5).cdf).pvalue > 0.001
    assert abs(np.corrcoef(here.real, here.imag)[0, 1]) < 0.15
    for distance in (2, 4, 9):
        for there in (moves[:, 12 + distance, 10], moves[:, 12, 10 + distance]):
            expected = np.exp(-(distance**2) / (2 * 4**2))
            assert np.corrcoef(here.real, there.real)[0, 1] == pytest.approx(expected, abs=0.1)


def test_turbulence_blurs_after_it_warps(images, drawn):
    warped = drawn(Turbulence(sigma=0), images)
    expected = ndimage.gaussian_filter(warped, 2, mode="nearest", axes=(1, 2))
    assert_allclose(drawn(Turbulence(sigma=2), images), expected)


@pytest.mark.parametrize("operation", [Misalign(0, 0, 0), Turbulence(0, sigma=0)])
def test_no_displacement_changes_nothing(operation, images):
    assert_array_equal(operation.transform(images), images)


@pytest.mark.parametrize("operation", [Misalign(40), Turbulence(40)])
def test_edge_pixels_repeat(operation):
    constant = np.full((3, 9, 7), 100.1)
    assert_array_equal(operation.transform(constant), constant)
