import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import stats

from facebench import (
    Crop,
    FacebenchError,
    GaussianNoise,
    Jpeg,
    Lighting,
    LowResolution,
    Occlusion,
    PhotonCounting,
    Resize,
    SaltAndPepper,
)

GREY = np.full((400, 6, 5), 100.0)


def is_uniform(sample, low, high):
    inside = low <= sample.min() and sample.max() <= high
    return inside and stats.kstest(sample, stats.uniform(low, high - low).cdf).pvalue > 0.001


@pytest.mark.parametrize(
    ("lighting", "low", "high"), [(Lighting(), 50, 150), (Lighting(gain=0, offset=20), 80, 120)]
)
def test_gain_and_offset_are_one_uniform_draw_an_image(lighting, low, high, drawn):
    lit = drawn(lighting, GREY)
    assert not np.ptp(lit, axis=(1, 2)).any()
    assert is_uniform(lit[:, 0, 0], low, high)


def test_gain_multiplies_then_clips(images, drawn):
    gains = drawn(Lighting(), GREY[:5])[:, :1, :1] / 100
    assert (gains * images).max() > 255
    assert_allclose(drawn(Lighting(), images), (gains * images).clip(max=255))


def test_ramp_is_a_plane_of_any_direction_that_keeps_the_mean(drawn):
    shading = drawn(Lighting(gain=0, ramp=0.6), GREY) / 100 - 1
    right, down = shading[:, 0, 1] - shading[:, 0, 0], shading[:, 1, 0] - shading[:, 0, 0]
    y, x = np.indices((6, 5))
    plane = np.multiply.outer(right, x - 2) + np.multiply.outer(down, y - 2.5)
    assert_allclose(shading, plane, atol=1e-12)
    assert is_uniform(shading.max(axis=(1, 2)), 0, 0.6)
    assert is_uniform(np.arctan2(down, right), -np.pi, np.pi)


def test_a_ramp_leaves_the_gains_that_are_drawn_alone(drawn):
    plain, ramped = drawn(Lighting(), GREY), drawn(Lighting(ramp=0.3), GREY)
    assert_allclose(ramped.mean(axis=(1, 2)), plain.mean(axis=(1, 2)))


def test_photon_counts_are_poisson_at_the_images_own_scale(drawn):
    image = np.array([[0.0, 40], [120, 240]])
    counts = drawn(PhotonCounting(50), np.tile(image, (4000, 1, 1))) * 50 / 400
    assert_array_equal(counts, counts.round())
    assert_allclose(counts.mean(axis=0), [[0, 5], [15, 30]], rtol=0.02)
    assert_allclose(counts.var(axis=0), [[0, 5], [15, 30]], rtol=0.08)


def test_photon_counting_refuses_negative_light(images):
    with pytest.raises(FacebenchError, match="photon_counting needs grey levels of 0 or more"):
        PhotonCounting().transform(images - 100)


def test_gaussian_noise_is_normal_and_clipped(drawn):
    noise = drawn(GaussianNoise(7), GREY) - 100
    assert stats.kstest(noise.ravel(), stats.norm(0, 7).cdf).pvalue > 0.001
    heavy = drawn(GaussianNoise(300), GREY)
    assert (heavy.min(), heavy.max()) == (0, 255)


def test_resize_is_pillows_bicubic_with_the_overshoot_clipped():
    image = np.kron(np.eye(2), np.full((4, 3), 255)).astype(np.float32)
    raw = np.asarray(Image.fromarray(image).resize((13, 20), Image.Resampling.BICUBIC))
    assert raw.min() < 0
    assert_array_equal(Resize((13, 20)).transform([image])[0], raw.clip(0, 255))


def test_resize_agrees_with_pillow_at_any_sizes():
    generator = np.random.default_rng(0)
    for height, width, *size in generator.integers(1, 300, (20, 4)).tolist():
        image = generator.uniform(0, 255, (height, width)).astype(np.float32)
        pillows = np.asarray(Image.fromarray(image).resize(size)).clip(0, 255)
        assert np.abs(Resize(size).transform([image])[0] - pillows).max() < 1e-4


@pytest.mark.parametrize("level", [-3.3, 0.1, 77.7, 900.1])
def test_resize_keeps_a_constant_image_constant(level):
    result = Resize((48, 48)).transform(np.full((1, 23, 18), level))
    assert np.ptp(result) == 0
    assert result[0, 0, 0] == pytest.approx(level)


@pytest.mark.parametrize(("factor", "small"), [(1, (18, 23)), (3, (6, 8)), (1000, (1, 1))])
def test_low_resolution_goes_through_a_small_image(factor, small, images):
    expected = Resize((18, 23)).transform(Resize(small).transform(images))
    assert_array_equal(LowResolution(factor).transform(images), expected)


def test_jpeg_loses_more_at_lower_quality(images):
    errors = [abs(Jpeg(quality).transform(images) - images).mean() for quality in (100, 75, 10)]
    assert errors[0] < 0.5 < errors[1] < errors[2]


def test_jpeg_rounds_and_clips_instead_of_wrapping():
    levels = np.array([-5, 99.6, 300])[:, None, None] * np.ones((8, 8))
    assert Jpeg(100).transform(levels)[:, 0, 0].tolist() == [0, 100, 255]


def test_occlusion_is_one_whole_block_at_any_place(drawn):
    corners = set()
    for image in drawn(Occlusion(0.25, fill=7), np.full((200, 6, 4), 100)):
        top, left = np.argwhere(image == 7)[0]
        assert (image[top : top + 3, left : left + 2] == 7).all()
        assert (image == 100).sum() == 18
        corners.add((top, left))
    assert corners == set(np.ndindex(4, 3))


def test_occlusion_of_nothing_and_of_everything(images):
    assert_array_equal(Occlusion(0).transform(images), images)
    assert not Occlusion(1).transform(images).any()


def test_a_texture_covers_the_same_block_and_is_smooth_and_varied(drawn):
    black = np.zeros((40, 64, 48))
    is_covered = drawn(Occlusion(0.25, fill=7), black) == 7
    textured = drawn(Occlusion(0.25, fill="texture"), black)
    assert not textured[~is_covered].any()
    blocks = textured[is_covered].reshape(40, 32, 24)
    assert (blocks.min(), blocks.max()) == (0, 255)
    assert blocks.mean() == pytest.approx(127.5, abs=5)
    assert blocks.std(axis=0).mean() == pytest.approx(60, abs=5)
    assert 0.6 < np.corrcoef(blocks[:, 1:].ravel(), blocks[:, :-1].ravel())[0, 1] < 0.95


@pytest.mark.parametrize("fraction", [0, 1])
def test_a_texture_of_nothing_and_of_everything(fraction, images):
    assert (Occlusion(fraction, "texture").transform(images) != images).mean() == fraction


def test_salt_and_pepper_spoils_its_fraction_and_more_only_adds(drawn):
    light, heavy = drawn(SaltAndPepper(0.2), GREY), drawn(SaltAndPepper(0.5), GREY)
    assert_allclose(
        [(light == level).mean() for level in (0, 100, 255)], [0.1, 0.8, 0.1], atol=0.01
    )
    assert_array_equal(heavy[light != 100], light[light != 100])
    assert not (SaltAndPepper(1).transform(GREY) == 100).any()


def test_crop_cuts_each_edge_to_the_nearest_pixel(images):
    cropped = Crop(left=0.1, top=0.2, right=0.5, bottom=0).transform(images)
    assert_array_equal(cropped, images[:, 5:, 2:9])


def test_crop_must_leave_something(images):
    with pytest.raises(
        FacebenchError, match=r"left and right are 0\.6 and 0\.4, which leaves none"
    ):
        Crop(left=0.6, right=0.4).transform(images)
