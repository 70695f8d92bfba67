"""Scale, proportions, colour and alignment, in a set and for one later file."""

import numpy as np
import pytest

import facebench as fb
from facebench import FacebenchError, Folder
from facebench.data.export import write_tree
from facebench.data.sources import InMemory


def as_tiff(person, index):
    return f"s{person}/{index}.tif"


@pytest.mark.parametrize(
    ("white", "dtype"), [(255, "u2"), (1023, "u2"), (4095, "u2"), (16383, "i4"), (1, "f4")]
)
def test_deep_files_share_the_scale_of_their_camera(tree, few, white, dtype):
    def deepened(image, index):  # The first of each person is dark, and must stay so.
        return (image / (8 if index == 1 else 1) * (white / 255)).astype(dtype)

    folder = tree(as_tiff, deepened)
    expected = few()[0] / np.where(np.arange(36) % 6, 1, 8)[:, None, None]
    for faces in (Folder(folder).load(), Folder(folder, white=white).load()):
        assert np.abs(faces.images - expected).max() <= 1
        assert np.array_equal(faces.preparation.read(folder / "s1/1.tif").image, faces.images[0])


def test_scales_that_cannot_be_right_are_refused(tree):
    folder = tree(as_tiff, lambda image, index: np.float32(image / (255 if index == 2 else 1)))
    with pytest.raises(FacebenchError, match=r"s1/2\.tif runs from 0 to 1"):
        Folder(folder).load()
    with pytest.raises(FacebenchError, match=r"white is 100, but s1/1\.tif"):
        Folder(folder, white=100).load()


def test_eight_bit_files_of_four_bits_need_their_white(tree, few):
    folder = tree(content=lambda image, _: image // 16)
    with pytest.raises(FacebenchError, match=r"nearly black.*data\.white"):
        Folder(folder).load()
    assert np.array_equal(Folder(folder, white=15).load().images, few()[0] // 16 * 17)


def test_a_dim_degraded_tree_stays_dim(tree, tmp_path):
    faces = Folder(tree()).load()
    write_tree(faces.degraded(faces.images / 30), tmp_path / "out")
    assert np.allclose(Folder(tmp_path / "out").load().images, faces.images / 30, atol=0.002)
    (tmp_path / "out/facebench-people.json").unlink()
    assert np.allclose(
        Folder(tmp_path / "out", white=255).load().images * 30, faces.images, atol=0.1
    )


@pytest.mark.parametrize("margins", [((0, 0), (14, 14)), ((9, 9), (0, 0))])
@pytest.mark.parametrize("n_plain", [2, 5])
def test_images_of_other_proportions_are_cropped_and_not_stretched(tree, few, margins, n_plain):
    folder = tree(content=lambda image, i: np.pad(image, margins, "edge") if i > n_plain else image)
    faces = Folder(folder, size=(46, 56)).load()
    assert np.array_equal(faces.images, few()[0])
    assert np.array_equal(faces.preparation.read(folder / "s1/6.png").image, faces.images[5])


def test_a_model_crops_the_images_that_it_is_tested_on_as_its_own_were(tree, few):
    def widened(image, index):
        return np.pad(image, ((0, 0), (20, 20))) if index > 3 else image

    folder = tree(lambda p, i: f"{'ab'[i > 3]}/s{p}/{i}.png", widened)
    config = {"data": {"size": [23, 28]}, "model": {"classifier": "nearest_mean"}}
    model = fb.train(config, data=folder / "a")
    plain = fb.Faces(few()[0], [f"s{number}" for number in few()[1]]).take(np.arange(36) % 6 > 2)
    errors = [fb.evaluate(model, data=data)["error"][0] for data in (folder / "b", plain)]
    assert errors[0] == errors[1] < 0.2


def test_colour_is_kept_only_if_asked_for_and_present(tree, few):
    def tinted(image, index):
        return np.dstack([image, image, image // (2 if index == 3 else 1)])

    folder, grey = tree(content=tinted), few()[0]
    assert Folder(folder).load().images.shape == (36, 56, 46)
    assert np.array_equal(Folder(folder, color=True, exclude="3.png").load().images[0], grey[0])
    images = Folder(folder, color=True).load().images
    assert np.array_equal(images[:4], [tinted(grey[at], at + 1) for at in range(4)])


def test_alignment_marks_images_with_no_face_or_several(tree, orl, networks, caplog):
    def content(image, index):
        return [image, np.zeros((50, 70), np.uint8), np.hstack([image, orl.images[60]])][index - 1]

    folder = tree(lambda p, i: f"s1/{i}.png" if p == 1 and i < 4 else None, content, (92, 112))
    faces = Folder(folder, align=True).load()
    assert faces.images.shape == (3, 112, 112)
    assert (faces.faceless.tolist(), faces.crowded.tolist()) == ([0, 1, 0], [0, 0, 1])
    assert "no face, and are never trained on as they are: 2.png" in caplog.text
    assert np.array_equal(faces.origins[0], orl.origins[0])
    again = InMemory(faces, align=True, size=(56, 56)).load()
    assert again.faceless[1] and again.preparation.align


def test_faces_in_memory_keep_their_order_until_a_study_takes_them(few):
    images = few()[0][:3]
    faces = fb.Faces(list(images), [10.0, 2, 10], metadata={"age": [30, 40, 31]})
    assert repr(faces) == "<Faces: 3 images of 2 people, 46x56; people: 10, 2>"
    loaded = InMemory(faces, size=(23, 28)).load()
    assert loaded.labels.tolist() == ["2", "10", "10"]
    assert loaded.metadata["age"].tolist() == ["40", "30", "31"]
    assert np.array_equal(loaded.origins, faces.origins[[1, 0, 2]])
    assert faces.checksum != fb.Faces(images, faces.labels, metadata={"age": [1, 2, 3]}).checksum


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        (np.full((2, 4, 4), 0.5), [1, 2], "white is 255"),
        (np.full((2, 4, 4), 9), [1, 2, 3], "2 images, but 3 labels"),
        (np.full((2, 4, 4), 9), [1, None], "no number or text for image 2"),
        (np.full((2, 4, 4, 2), 9), [1, 2], "should be numbers of shape"),
        ([np.ones((4, 4)), np.ones((4, 5))], [1, 2], "differ in size"),
        ([[1, 2], [3, np.inf]], [1, 2], "image 2 has a value that is not finite"),
    ],
)
def test_faces_in_memory_are_checked(images, labels, message):
    with pytest.raises(FacebenchError, match=message):
        fb.Faces(images, labels)
