import sys

import numpy as np
import pytest
from PIL import ExifTags, Image

import facebench as fb
from facebench import SFace
from facebench.data.duplicates import copies_among, origin_of, sizes_of
from facebench.data.preparation import Preparation, crops_of, every_face
from facebench.networks.align import TEMPLATE, Similarity
from facebench.networks.download import SFACE

pytestmark = pytest.mark.usefixtures("networks")


def aligned(image):
    return crops_of(image, thorough=False).crops[0]


def likeness(*crops):
    first, second = (SFace().transform(crop[None])[0] for crop in crops)
    return first @ second


def scene(size, *placed):
    """A plain picture with (face, zoom, left, top) pasted in."""
    picture = Image.new("L", size, 60)
    for face, zoom, left, top in placed:
        enlarged = Image.fromarray(face).resize((round(92 * zoom), round(112 * zoom)))
        picture.paste(enlarged, (left, top))
    return picture


def test_the_crop_is_opencvs(orl, networks):
    import cv2

    image = np.asarray(scene((300, 300), (orl.images[0], 1, 100, 100)))
    landmarks = TEMPLATE * (1 + 0.2j) + 100 + 80j + np.array([1, -2j, 3, 0, 1j])
    row = np.r_[0, 0, 0, 0, np.c_[landmarks.real, landmarks.imag].ravel(), 1].astype(np.float32)
    theirs = cv2.FaceRecognizerSF.create(str(networks / SFACE.name), "").alignCrop(image, row)
    ours = Similarity.between(landmarks, TEMPLATE).view(image, 112, 112)
    np.testing.assert_allclose(ours.astype(int), theirs.astype(int), atol=2)


def test_shrinking_averages_fine_detail_and_keeps_the_place():
    stripes = np.tile(np.array([0, 200], np.uint8), (80, 40))
    stripes[:, 40:] = 0
    view = Similarity(0.25, -0.375 - 0.375j).view(stripes, 20, 20)
    np.testing.assert_array_equal(view, np.tile(np.repeat([100, 0], 10), (20, 1)))


@pytest.mark.parametrize("angle", [30, 50, 90, 135, 180, 270])
def test_a_face_is_found_at_any_angle(orl, angle):
    picture = scene((200, 200), (orl.images[10], 1, 54, 44))
    turned = np.asarray(picture.rotate(angle, Image.Resampling.BICUBIC, fillcolor=60))
    assert likeness(aligned(turned), aligned(orl.images[10])) > 0.8


@pytest.mark.parametrize(("side", "angle"), [(64, 0), (80, 0), (400, 0), (80, 90), (80, 180)])
def test_a_tight_crop_comes_out_upright(orl, side, angle):
    for face in orl.images[::50]:
        tight = Image.fromarray(face).crop((14, 36, 78, 100)).resize((side, side)).rotate(angle)
        crop, expected = aligned(np.asarray(tight)), aligned(face)
        middles = (image[30:100, 26:86].ravel() for image in (crop, expected))
        assert np.corrcoef(*middles)[0, 1] > 0.5


@pytest.mark.parametrize(("size", "zoom"), [((46, 56), 0.5), ((920, 1120), 10), ((2000, 1500), 1)])
def test_a_face_is_found_at_any_size(orl, size, zoom):
    picture = np.asarray(scene(size, (orl.images[10], zoom, 0, 0)).convert("RGB"))
    [crop] = crops_of(picture, thorough=False).crops
    assert (crop.shape, crop.dtype) == ((112, 112, 3), np.uint8)
    assert likeness(crop, aligned(orl.images[10])) > 0.8


def test_the_most_prominent_face_is_taken_and_all_can_be_listed(orl):
    placed = [
        (orl.images[0], 1.5, 250, 100),
        (orl.images[10], 1.6, 0, 0),
        (orl.images[20], 0.5, 550, 300),
    ]
    picture = np.asarray(scene((640, 400), *placed))
    faces = every_face(picture)
    assert len(crops_of(picture, thorough=False).crops) >= 2
    np.testing.assert_array_equal(aligned(picture), faces[0][1])
    for ((left, top, width, height), crop), (face, zoom, x, y) in zip(faces, placed, strict=True):
        assert abs(left + width / 2 - x - 46 * zoom) < 12 * zoom
        assert abs(top + height / 2 - y - 60 * zoom) < 12 * zoom
        assert likeness(crop, aligned(face)) > 0.7


@pytest.mark.parametrize("shape", [(112, 92), (1, 1), (1, 5000), (3000, 2), (64, 64, 3)])
def test_an_image_with_no_face_gives_a_black_crop(shape, tmp_path):
    noise = np.random.default_rng(0).uniform(0, 255, shape).round().astype(np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.png")
    crop, _, record, *_ = Preparation(align=True).read(tmp_path / "noise.png")
    assert (crop.shape, crop.max(), record.n_faces) == ((112, 112), 0, 0)


def test_a_second_run_needs_no_network(orl, monkeypatch):
    first = aligned(orl.images[0])
    monkeypatch.setitem(sys.modules, "cv2", None)
    np.testing.assert_equal(aligned(orl.images[0].astype(np.float32)), first)


@pytest.mark.parametrize("zoom", [1.2, 8])
def test_a_large_photograph_is_decoded_once_and_keeps_its_size(orl, tmp_path, monkeypatch, zoom):
    turn = Image.Exif()
    turn[ExifTags.Base.Orientation] = 6
    picture = scene((2400, 3000), (orl.images[10], zoom, 900, 1000))
    picture.rotate(90, expand=True).save(tmp_path / "1.jpg", quality=95, exif=turn)
    crop, origin, record, *_ = Preparation(align=True).read(tmp_path / "1.jpg")
    assert likeness(crop, aligned(np.asarray(picture))) > 0.95
    assert (sizes_of(origin[None]).tolist(), record.n_faces) == ([[2400, 3000]], 1)
    whole = origin_of(Preparation().read(tmp_path / "1.jpg").image)
    assert copies_among(origin[None], whole[None]) == {0: 0}
    monkeypatch.delattr(Image, "open")
    (tmp_path / "1.jpg").rename(tmp_path / "2.jpg")
    np.testing.assert_array_equal(Preparation(align=True).read(tmp_path / "2.jpg").image, crop)


def test_crops_that_degrade_wrote_are_not_aligned_again(orl, here):
    config = {"data": {"align": True}, "degrade": {"test": {"kind": "defocus", "radius": 20}}}
    blurred = fb.degrade(config, data=orl.take([0, 10]), out="blurred")
    loaded = fb.Folder("blurred", align=True).load()
    np.testing.assert_allclose(loaded.images, blurred.images, atol=0.51)
