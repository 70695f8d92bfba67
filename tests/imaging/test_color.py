import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from facebench import Defocus, GaussianNoise, Misalign, PhotonCounting, SaltAndPepper, Turbulence
from facebench.imaging.operation import ImageOperation, grey, rgb


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
def test_whole_levels_turn_grey_as_pillow_does_it(dtype):
    photo = np.random.default_rng(0).integers(256, size=(300, 300, 3), dtype=np.uint8)
    result = grey(photo[None].astype(dtype))
    assert result.dtype == dtype
    assert_array_equal(result[0], Image.fromarray(photo).convert("L"))


def test_other_levels_are_not_rounded(images):
    assert_array_equal(grey(rgb(images)), images)
    assert_allclose(grey(np.array([[[[0.5, 0.25, 1]]]])), 0.41025, atol=1e-5)


@pytest.mark.parametrize("operation", [Defocus(), Misalign(), Turbulence()], ids=repr)
def test_a_colour_image_is_degraded_as_much_as_its_grey_form(operation):
    colours = np.random.default_rng(0).uniform(60, 200, (2, 23, 18, 3))
    if "random_state" in operation.get_params():
        operation.set_params(random_state=0)
    assert_allclose(grey(operation.transform(colours)), operation.transform(grey(colours)))


@pytest.mark.parametrize(
    "noise", [GaussianNoise(20), PhotonCounting(1e5), SaltAndPepper(0.3)], ids=repr
)
def test_noise_is_independent_between_channels(noise, drawn):
    [noisy] = drawn(noise, np.full((1, 100, 100, 3), [100, 120, 140]))
    assert_allclose(np.corrcoef(noisy.reshape(-1, 3).T), np.eye(3), atol=0.04)


def test_each_channel_gets_the_whole_sigma(drawn):
    [noisy] = drawn(GaussianNoise(20), np.full((1, 100, 100, 3), 128))
    assert_allclose(noisy.std(axis=(0, 1)), 20, rtol=0.03)


def test_the_channels_share_the_photons_by_their_brightness(drawn):
    image = np.full((1, 10, 10, 3), [20, 60, 120])
    counts = drawn(PhotonCounting(1e5), image) * 1e5 / image.sum()
    assert_allclose(counts, counts.round())
    assert_allclose(counts.sum(axis=(0, 1, 2)), [1e4, 3e4, 6e4], rtol=0.03)


def test_an_operation_that_needs_colour_gets_it_from_grey_images_too(images):
    class Blue(ImageOperation):
        needs_color = True

        def _apply(self, image):
            return image[:, :, 2]

    assert_array_equal(Blue().transform(images), images)
    assert_array_equal(Blue().transform(rgb(images) * [0, 0, 2]), 2 * images)
