import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from facebench import Blur, Cover, Grain, Mirror, Resize, Rotate, Scale, Shade, Shift, Yaw
from facebench.imaging.augment import RelativeBlur, Warp


def copies(augmentation, image):
    return np.array([each.transform([image])[0] for each in augmentation.operations()])


def test_mirror():
    assert copies(Mirror(), [[1, 2, 3], [4, 5, 6]]).tolist() == [[[3, 2, 1], [6, 5, 4]]]


@given(st.floats(0.001, 0.5))
def test_shift_moves_left_right_up_and_down(fraction):
    image = np.random.default_rng(0).uniform(0, 255, (9, 6))
    moves = fraction * np.array([(0, -6), (0, 6), (-9, 0), (9, 0)])
    expected = [ndimage.shift(image, move, order=1, mode="nearest") for move in moves]
    assert_allclose(copies(Shift(fraction), image), expected)


def test_rotate_turns_counter_clockwise(images):
    expected = [
        ndimage.rotate(images[0], degrees, reshape=False, order=1, mode="nearest")
        for degrees in (-8, 30)
    ]
    assert_allclose(copies(Rotate((-8, 30)), images[0]), expected)
    assert_allclose(copies(Rotate((90,)), [[1, 2], [3, 4]]), [[[2, 4], [1, 3]]])


def test_scale_magnifies_about_the_centre():
    ramp = np.add.outer([0, 10, 20], [0, 1, 2, 3, 4])
    larger, smaller = copies(Scale((2, 0.5)), ramp)
    assert_allclose(larger, np.add.outer([5, 10, 15], [1, 1.5, 2, 2.5, 3]))
    assert_allclose(smaller, np.add.outer([0, 10, 20], [0, 0, 2, 4, 4]))


def test_yaw_moves_the_middle_and_not_the_sides():
    left, right = copies(Yaw(0.2), [[0, 1, 2, 3, 4]] * 2)
    assert_allclose(left, [[0, 1.75, 3, 3.75, 4]] * 2)
    assert_allclose(right, [[0, 0.25, 1, 2.25, 4]] * 2)


def test_shade_dims_each_side_in_turn():
    assert_allclose(copies(Shade(4), [[200, 200, 200]]), [[[200, 100, 50]], [[50, 100, 200]]])


def test_blur_is_relative_to_the_images_size():
    image = np.random.default_rng(0).uniform(0, 255, (40, 10))
    expected = [ndimage.gaussian_filter(image, sigma, mode="nearest") for sigma in (1, 2)]
    assert_allclose(copies(Blur((0.05, 0.1)), image), expected)


@pytest.mark.parametrize("augmentation", [Shift(), Scale(), Rotate(), Yaw(), Blur()])
def test_a_constant_image_stays_exactly_constant(augmentation):
    assert_array_equal(copies(augmentation, np.full((23, 18), 77.7)), 77.7)


@pytest.mark.parametrize("operation", [Warp(degrees=30), RelativeBlur(0.08)])
def test_a_copy_of_a_squeezed_image_is_the_squeezed_copy(operation):
    image = ndimage.gaussian_filter(np.random.default_rng(0).uniform(0, 255, (1, 60, 120)), 6)
    squeeze = Resize((30, 60)).transform
    expected, small = squeeze(operation.transform(image)), squeeze(image)
    unaware = abs(operation.transform(small) - expected).mean()
    aware = abs(operation.set_params(proportions=2).transform(small) - expected).mean()
    assert aware < unaware / 8


def test_cover_hides_one_flat_block_of_at_most_its_fraction(drawn):
    (block,) = Cover(copies=1, fraction=0.25).operations()
    covered = drawn(block, np.full((200, 40, 20), -1.0))
    hidden = covered >= 0
    areas = hidden.sum(axis=(1, 2))
    assert_array_equal(areas, hidden.any(axis=1).sum(axis=1) * hidden.any(axis=2).sum(axis=1))
    assert 0.2 < areas.max() / 800 <= 0.25
    assert hidden.any(axis=0).mean() > 0.99
    assert {len(np.unique(each)) for each in covered} == {2}


def test_grain_has_the_variance_of_photon_counting(drawn):
    (grain,) = Grain(copies=1, n_photons=1e5).operations()
    noisy = drawn(grain, np.tile([50.0, 150.0], (50, 200, 1)))
    assert_allclose(noisy.var(axis=(0, 1)), np.array([50, 150]) * 40_000 / 1e5, rtol=0.05)
