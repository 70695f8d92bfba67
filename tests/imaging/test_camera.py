"""The camera against the formulas of optics and of photon noise."""

import numpy as np
import pytest

from facebench import Camera, FacebenchError
from facebench.imaging.camera import to_levels, to_light

FLAWLESS = {"photons": 1e12, "read_noise": 0, "quality": 100}


def frame(image, seed=0, **settings):
    """Unless told otherwise, the face has 21 pixels between the eyes on the sensor."""
    camera = Camera(**{"distance": 37.5, **FLAWLESS, **settings})
    return camera.frame(image, np.random.default_rng(seed))


def spread_of_a_dot(seed=0, **settings):
    """The covariance of a dot's light on the sensor, which has a quarter of the resolution."""
    dot = np.zeros((240, 240))
    dot[114:126, 114:126] = 255
    light = to_light(frame(dot, seed, eye_span=0.35, **settings)).ravel()
    return np.cov(np.indices((60, 60)).reshape(2, -1), aweights=light, ddof=0)


@pytest.mark.parametrize(
    ("distance", "focal_length", "pixel_pitch", "pixels"),
    [(60, 50, 4, 13.125), (10, 8, 2, 25.2), (100, 300, 6, 31.5)],
)
def test_the_eyes_lie_as_far_apart_as_the_lens_puts_them(
    distance, focal_length, pixel_pitch, pixels
):
    face = np.zeros((300, 400))
    face[140:160, 130:150] = face[140:160, 250:270] = 255
    camera = Camera(distance, focal_length, pixel_pitch, eye_span=120 / 400, **FLAWLESS)
    columns = to_light(camera.frame(face, np.random.default_rng(0))).sum(axis=0)
    positions = np.arange(len(columns))
    is_left = positions < len(columns) / 2
    left, right = (np.average(positions, weights=columns * side) for side in (is_left, ~is_left))
    assert camera.pixels_between_eyes() == pytest.approx(pixels)
    assert right - left == pytest.approx(pixels, abs=0.2)


def test_a_measured_eye_span_counts_unless_one_is_stated():
    camera, image = Camera(distance=37.5), np.zeros((100, 200, 3))
    assert camera.frame(image, np.random.default_rng(0)).shape == (30, 60, 3)
    assert camera.frame(image, np.random.default_rng(0), eye_span=0.21).shape == (50, 100, 3)
    stated = Camera(distance=37.5, eye_span=0.7)
    assert stated.frame(image, np.random.default_rng(0), eye_span=0.21).shape == (15, 30, 3)
    with pytest.raises(FacebenchError, match="eye_span is 0"):
        camera.frame(image, np.random.default_rng(0), eye_span=0)


def test_defocus_spreads_light_over_a_disk():
    added = spread_of_a_dot(defocus=5) - spread_of_a_dot()
    np.testing.assert_allclose(added, np.eye(2) * 5**2 / 4, atol=0.4)


def test_shake_spreads_light_along_a_line_that_turns_from_frame_to_frame():
    added = [spread_of_a_dot(seed, shake=12) - spread_of_a_dot() for seed in (0, 1)]
    for each in added:
        np.testing.assert_allclose(np.linalg.eigvalsh(each), [0, 12**2 / 12], atol=0.6)
    assert abs(added[0] - added[1]).max() > 2


@pytest.mark.parametrize(("photons", "read_noise"), [(60, 0), (250, 0), (400, 15)])
@pytest.mark.parametrize("binned", [1, 3])
def test_noise_has_the_variance_of_the_electrons_and_the_reading(photons, read_noise, binned):
    wall = to_levels(np.full((210, 210), 0.3))
    settings = {"photons": photons, "read_noise": read_noise, "eye_span": 0.1 / binned}
    electrons = photons * to_light(frame(wall, **settings))
    assert electrons.shape == wall.shape
    assert electrons.mean() == pytest.approx(0.3 * photons, rel=0.01)
    assert electrons.var() == pytest.approx((0.3 * photons + read_noise**2) / binned**2, rel=0.1)


def test_channels_have_noise_of_their_own():
    wall = np.full((210, 210), 150.0)
    grey = frame(wall, photons=100, eye_span=0.1)
    colour = frame(np.stack([wall] * 3, axis=-1), photons=100, eye_span=0.1)
    weights = np.array([0.299, 0.587, 0.114])
    assert (colour @ weights).std() == pytest.approx(grey.std() * np.linalg.norm(weights), rel=0.05)


def test_fine_stripes_merge_into_half_of_the_light():
    stripes = np.tile([0.0, 255.0], (240, 120))
    assert np.median(frame(stripes)) == pytest.approx(188, abs=1)


def test_a_lower_quality_loses_more(images):
    best, good, poor = (frame(images[0], quality=each).astype(float) for each in (100, 90, 20))
    assert 0 < abs(good - best).mean() < abs(poor - best).mean() / 2


@pytest.mark.parametrize("distance", [0.1, 200, 1e5])
def test_a_stack_keeps_its_size_and_each_frame_is_drawn_afresh(distance, images, drawn):
    camera, stack = Camera(distance, photons=1e-3 if distance < 1 else 40, shake=2), images[[0] * 5]
    result = drawn(camera, stack)
    assert result.shape == stack.shape
    assert len(np.unique(result, axis=0)) > 2
    np.testing.assert_array_equal(drawn(camera, stack), result)
