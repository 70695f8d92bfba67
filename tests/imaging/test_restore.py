"""Restoration, of scenes that a simulated camera has blurred, rounded and compressed."""

import tracemalloc

import numpy as np
import pytest

from facebench import (
    Camera,
    Deblur,
    Denoise,
    FacebenchError,
    GaussianBlur,
    GaussianNoise,
    Jpeg,
    LowResolution,
)
from facebench.imaging.blur import convolved
from facebench.imaging.camera import to_levels, to_light
from facebench.imaging.restore import Smear, blur_in, noise_in

pytestmark = pytest.mark.filterwarnings("error")
every_restoration = pytest.mark.parametrize("restoration", [Denoise(), Deblur()], ids=repr)
grey_and_colour = pytest.mark.parametrize("channels", [(), (3,)], ids=["grey", "colour"])


def scene(channels=(), side=140):
    """Disks that hide one another, whose spectrum is like a photograph's."""
    generator = np.random.default_rng(0)
    y, x = np.ogrid[:side, : side + 11]
    image = np.full((side, side + 11, *channels), 128.0)
    for radius in np.geomspace(side / 4, side / 50, 150):
        row, column = generator.uniform(0, side + 11, 2)
        colour = generator.uniform(60, 200) + generator.uniform(-20, 20, channels)
        image[(y - row) ** 2 + (x - column) ** 2 < radius**2] = colour
    return GaussianBlur(0.6).transform(image[None])[0].round()


def photographed(image, photons):
    camera = Camera(photons=photons)
    span = camera.pixels_between_eyes() / image.shape[1]
    return camera.frame(image, np.random.default_rng(1), span)


def smeared(image, smear, photons=3000):
    light = convolved(to_light(image)[None], smear.kernel())[0]
    return photographed(to_levels(light), photons)


def error(image, truth):
    return np.sqrt(np.mean((image - truth) ** 2))


@every_restoration
@grey_and_colour
def test_a_good_image_is_left_exactly_as_it_is(restoration, channels):
    good = photographed(scene(channels), photons=3000)
    assert restoration.restored(good) is good
    np.testing.assert_array_equal(restoration.transform(good[None])[0], good)


@every_restoration
def test_a_large_good_photograph_is_only_sampled(restoration):
    large = np.tile(scene((3,)).astype(np.uint8), (21, 27, 1))
    restoration.restored(large[:100, :100])
    tracemalloc.start()
    result = restoration.restored(large)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result is large
    assert peak < large.nbytes / 10


@pytest.mark.parametrize("sigma", [8, 25])
def test_the_noise_is_measured(sigma):
    noisy = GaussianNoise(sigma, random_state=0).transform(scene()[None])[0]
    assert noise_in(noisy) == pytest.approx(sigma, rel=0.2)


@grey_and_colour
@pytest.mark.parametrize("quality", [100, 75])
def test_denoising_halves_the_error_of_a_dim_frame(channels, quality):
    truth = scene(channels)
    dim = Jpeg(quality).transform(photographed(truth, photons=16)[None])[0]
    assert error(Denoise().restored(dim), truth) < error(dim, truth) / 2
    assert Denoise(tolerance=60).restored(dim) is dim


@grey_and_colour
@pytest.mark.parametrize(
    ("smear", "photons"),
    [(Smear(9, 30), 3000), (Smear(16, 115), 3000), (Smear(6), 20_000)],  # Rings need more light.
    ids=str,
)
def test_a_blur_is_found_and_lessened(smear, photons, channels):
    truth = scene(channels)
    blurred = smeared(truth, smear, photons)
    _, found = blur_in(blurred)
    assert found.size == pytest.approx(smear.size, rel=0.1)
    assert found.angle == pytest.approx(smear.angle, abs=5)
    assert error(Deblur().restored(blurred), truth) < 0.85 * error(blurred, truth)


@pytest.mark.parametrize(
    "softening", [LowResolution(4), LowResolution(6), GaussianBlur(3)], ids=repr
)
def test_a_soft_image_is_not_taken_for_a_defocused_one(softening):
    soft = softening.transform(scene()[None])[0].round()
    assert Deblur().restored(soft) is soft


def test_a_long_streak_is_found_in_a_large_image():
    _, found = blur_in(smeared(scene(side=520), Smear(48, 60)))
    assert found == pytest.approx((48, 60), rel=0.1)


@every_restoration
@grey_and_colour
@pytest.mark.parametrize("shape", [(1, 1), (1, 200), (17, 16), (64, 201)], ids=str)
def test_awkward_images_keep_their_shape_and_range(restoration, shape, channels):
    images = np.zeros((3, *shape, *channels))
    images[1] = 255
    images[2] = np.random.default_rng(0).uniform(0, 255, images[2].shape)
    result = restoration.transform(images)
    np.testing.assert_array_equal(result[:2], images[:2])
    assert 0 <= result[2].min() <= result[2].max() <= 255


def test_a_bad_setting_is_refused_by_name():
    with pytest.raises(FacebenchError, match="smoothness is 0"):
        Deblur(smoothness=0).restored(scene())
