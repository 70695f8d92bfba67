import io

import numpy as np
import pytest
from PIL import Image

from facebench import Faces, Folder
from facebench.data import duplicates as copies
from facebench.data.duplicates import (
    THUMBNAIL,
    copies_among,
    origin_of,
    photographs,
    thumbnail,
    thumbnails_of,
)
from facebench.data.export import write_tree


def as_jpeg(image):
    content = io.BytesIO()
    Image.fromarray(image).save(content, "JPEG")
    return np.asarray(Image.open(content))


def scaled(image, size):
    return np.asarray(Image.fromarray(image).resize(size))


def origins(images):
    return np.array([origin_of(image) for image in images])


COPYING = {
    "JPEG": as_jpeg,
    "half-size JPEG": lambda image: as_jpeg(scaled(image, (46, 56))),
    "thumbnail": lambda image: scaled(image, (23, 28)),
    "enlarged and stretched": lambda image: scaled(image, (200, 200)),
    "another frame": lambda image: np.random.default_rng(0).normal(image, 3),
    "brighter": lambda image: image * 1.02 + 3,
}


@pytest.mark.parametrize("way", COPYING)
def test_each_copy_is_matched_with_its_own_photograph(orl, way):
    made = origins(map(COPYING[way], orl.images[::5]))
    assert copies_among(made, orl.origins) == {at: 5 * at for at in range(80)}


@pytest.mark.parametrize("size", [(92, 112), (32, 32), (16, 16), (6, 7)])
def test_different_photographs_are_never_copies(orl, size):
    found = photographs(origins(scaled(image, size) for image in orl.images))
    assert found.tolist() == list(range(400))


def test_a_small_change_before_a_fixed_camera_makes_another_photograph(orl):
    scenes = np.array([scaled(orl.images[0], (460, 560))] * 2)
    scenes[0, 200:312, 200:292], scenes[1, 200:312, 200:292] = orl.images[[131, 132]]
    assert np.corrcoef(thumbnail(scenes[0]).ravel(), thumbnail(scenes[1]).ravel())[0, 1] > 0.999
    assert photographs(origins(scenes)).tolist() == [0, 1]


def test_tiny_images_match_only_their_equals(orl):
    tiny = scaled(orl.images[0], (23, 28))
    assert photographs(origins([tiny, tiny + 0.5, tiny])).tolist() == [0, 1, 0]


def test_blank_images_match_only_their_equals():
    blanks = [np.full((40, 40), level) for level in (0, 7, 200, 7)]
    assert photographs(origins(blanks)).tolist() == [0, 1, 2, 1]


def test_groups_are_the_same_across_blocks(orl, monkeypatch):
    monkeypatch.setattr(copies, "_BLOCK", 7)
    generator = np.random.default_rng(0)
    source = generator.integers(0, 12, 80)
    found = photographs(origins(generator.normal(orl.images[source], 2)))
    assert found.tolist() == [source.tolist().index(each) for each in source]


def test_the_thumbnail_is_pillows_bicubic_one(orl):
    for image in (orl.images[0], scaled(orl.images[0], (20, 700))):
        pillows = scaled(image.astype(np.float32), THUMBNAIL[::-1])
        assert np.allclose(thumbnail(image), pillows, atol=1e-3)


def test_an_origin_outlasts_resizing_colour_and_a_written_tree(tree, few, tmp_path):
    folder = tree(content=lambda image, _: np.dstack([image, image // 2, image // 3]))
    plain, small = Folder(folder).load(), Folder(folder, size=(10, 12), color=True).load()
    assert np.array_equal(small.origins, plain.origins)
    write_tree(small.degraded(small.images[:, ::-1]), tmp_path / "out")
    (tmp_path / "out/s2/3.png").rename(tmp_path / "moved.png")
    moved = small.preparation.read(tmp_path / "moved.png")
    assert copies_among(moved.origin[None], plain.origins) == {0: 8}
    assert np.abs(moved.image - small.images[8, ::-1]).max() <= 0.51


def test_equal_levels_have_one_origin_in_any_dtype(orl):
    whole, fine = orl.images[0], orl.images[0] + np.float32(0.25)
    assert len({origin_of(whole.astype(kind)).tobytes() for kind in ("u1", "i4", "f4", "f8")}) == 1
    assert np.array_equal(origin_of(fine), origin_of(fine.astype(np.float64)))
    assert not np.array_equal(origin_of(fine)[:16], origin_of(whole)[:16])


def test_a_written_tree_shows_nothing_of_the_originals_and_still_knows_copies(orl, tmp_path):
    faces = Faces([orl.images[0], as_jpeg(orl.images[0]), orl.images[1]], ["ada"] * 3)
    write_tree(faces.degraded(np.zeros_like(faces.images)), tmp_path)
    assert max(path.stat().st_size for path in tmp_path.glob("*/*")) < 350  # No thumbnail fits.
    hidden = Folder(tmp_path).load()
    assert hidden.photograph.tolist() == [0, 0, 2]
    assert copies_among(hidden.origins, faces.origins[:1]) == {0: 0, 1: 0}
    assert photographs(np.r_[faces.origins[1:], hidden.origins]).tolist() == [0, 1, 0, 0, 1]


@pytest.mark.parametrize("shape", [(150, 40, 30), (3, 300, 20), (4, 9, 9), (3, 20, 20, 3)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_an_origin_does_not_depend_on_its_batch(shape, dtype):
    images = np.random.default_rng(0).uniform(0, 255, shape).astype(dtype)
    images[1] = 77
    together = Faces(images, np.arange(len(images))).origins
    assert np.array_equal(together, [origin_of(image) for image in images])
    assert not thumbnails_of(together)[1].any()
