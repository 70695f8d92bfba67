import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, stats

from facebench import Equalize, FacebenchError, Standardize, TanTriggs, UnitSum


def test_standardize_is_the_z_score(images):
    assert_allclose(Standardize().transform(images), stats.zscore(images, axis=(1, 2)), atol=1e-12)


@pytest.mark.parametrize("operation", [Standardize(), TanTriggs()])
@pytest.mark.parametrize("level", [0, 0.1, 77, 254.3])
def test_a_constant_image_becomes_zero_and_not_amplified_rounding(operation, level):
    assert not operation.transform(np.full((1, 23, 18), level)).any()


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=9)))
def test_equalize_counts_the_pixels_at_most_as_bright(image):
    expected = (image.ravel() <= image[:, :, None]).mean(axis=2)
    assert_array_equal(Equalize().transform([image])[0], expected)


def test_equalize_tells_apart_levels_closer_than_one():
    assert Equalize().transform([[[0.2, 0.1, -0.1, 0.2]]]).tolist() == [[[1, 0.5, 0.25, 1]]]


def test_unit_sum():
    assert UnitSum().transform([[[1, 3]], [[0, 0]]]).tolist() == [[[0.25, 0.75]], [[0, 0]]]


@pytest.mark.parametrize("settings", [(0.2, 1, 2, 0.1, 10), (0.5, 0, 3, 0.3, 2)])
def test_tan_triggs_follows_its_formula(settings, images):
    gamma, inner, outer, alpha, tau = settings
    fine, coarse = (
        ndimage.gaussian_filter(images[0] ** gamma, sigma, mode="nearest")
        for sigma in (inner, outer)
    )
    x = fine - coarse
    x = x / np.mean(abs(x) ** alpha) ** (1 / alpha)
    x = x / np.mean(np.minimum(tau, abs(x)) ** alpha) ** (1 / alpha)
    assert_allclose(TanTriggs(*settings).transform(images)[0], tau * np.tanh(x / tau), atol=1e-7)


def test_tan_triggs_treats_whole_levels_like_any_others(images):
    whole = images.round()
    assert_allclose(TanTriggs().transform(whole), TanTriggs().transform(whole * 0.3), atol=1e-4)


def test_tan_triggs_ignores_gain_even_beside_a_flat_background(images):
    images = np.pad(images, ((0, 0), (0, 0), (0, 40)), constant_values=200)
    assert_allclose(TanTriggs().transform(images * 0.3), TanTriggs().transform(images), atol=1e-4)


@pytest.mark.parametrize("operation", [UnitSum(), TanTriggs()])
def test_negative_levels_are_refused(operation, images):
    with pytest.raises(FacebenchError, match="0 or more"):
        operation.transform(images - 100)


def test_tan_triggs_refuses_an_empty_band(images):
    with pytest.raises(FacebenchError, match="inner is 2: should be less than outer"):
        TanTriggs(inner=2, outer=2).transform(images)


def test_levels_whose_squares_overflow_are_refused(images):
    with pytest.raises(FacebenchError, match="infinite"):
        Standardize().transform(images * 1e200)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("level", [np.nan, np.inf, -np.inf, 1e200])
@pytest.mark.parametrize("place", [0, 8191, 8192, 19_999])
def test_one_bad_level_anywhere_in_a_batch_is_refused(level, place):
    images = np.ones((2, 100, 100))
    images.flat[place] = level
    with pytest.raises(FacebenchError, match="infinite"):
        Standardize().transform(images)
