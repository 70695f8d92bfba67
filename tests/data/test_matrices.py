import zipfile

import numpy as np
import pytest
from scipy.sparse import csc_array

from facebench import FacebenchError, Matrix

IMAGES = np.random.default_rng(0).integers(0, 256, (5, 6, 4), np.uint8)
ROWS = IMAGES.reshape(5, -1)
MATLAB_ROWS = np.array([image.ravel(order="F") for image in IMAGES])
LABELS = np.array([1, 1, 2, 2, 10])


@pytest.mark.parametrize(
    ("suffix", "values"),
    [
        ("mat", MATLAB_ROWS),
        ("mat", MATLAB_ROWS.T),
        ("mat", MATLAB_ROWS / 255),
        ("mat", csc_array(MATLAB_ROWS * 1.0)),
        ("mat", IMAGES.transpose(1, 2, 0)),
        ("mat", IMAGES.transpose(1, 2, 0)[:, :, None]),
        ("mat", IMAGES),
        ("npz", ROWS),
        ("npz", np.asfortranarray(ROWS)),
        ("npz", np.float32(IMAGES) / 255),
        ("npz", IMAGES.astype(np.int64)),
        ("npz", IMAGES.astype(np.uint16) * 257),
        ("npz", IMAGES[:, None]),
        ("npz", np.stack([IMAGES] * 3, axis=-1)),
    ],
)
def test_every_layout_and_scale_gives_the_same_images(load_arrays, suffix, values):
    faces = load_arrays(suffix, {"X": values, "Y": LABELS * 1.0}, shape=[4, 6])
    assert faces.images.dtype == np.uint8
    assert np.array_equal(faces.images, IMAGES)
    assert faces.labels.tolist() == ["1", "1", "2", "2", "10"]


def test_square_images_need_no_shape(load_arrays):
    arrays = {"fea": np.array([[2, 3, 4, 5], [6, 7, 8, 99]]), "gnd": [1, 2]}
    assert load_arrays("mat", arrays).images[0].tolist() == [[2, 4], [3, 5]]
    assert load_arrays("npz", arrays).images[0].tolist() == [[2, 3], [4, 5]]


@pytest.mark.parametrize(
    ("suffix", "dtype"), [("mat", str), ("mat", object), ("npz", str), ("npz", bytes)]
)
def test_text_labels_stay_distinct_and_group_their_rows(load_arrays, suffix, dtype):
    labels = np.array(["NA", "7", "007", "10", "7"]).astype(dtype)
    faces = load_arrays(suffix, {"pics": IMAGES, "who": labels}, images="pics", labels="who")
    assert faces.labels.tolist() == ["007", "7", "7", "10", "NA"]
    assert faces.names.tolist() == ["row 3", "row 2", "row 5", "row 4", "row 1"]
    assert np.array_equal(faces.images, IMAGES[[2, 1, 4, 3, 0]])


@pytest.mark.parametrize(
    ("values", "white", "levels"),
    [
        ([0, 1, 100, 200], None, [0, 1, 100, 200]),
        ([0.25, 2.5, 100, 200], None, [0.25, 2.5, 100, 200]),
        ([0, 0.1, 0.5, 0.9], None, [0, 25.5, 127.5, 229.5]),
        ([0, 0.11, 0.55, 1.1], None, [0, 25.5, 127.5, 255]),
        ([-1, 0, 0.5, 1], None, [0, 127.5, 191.25, 255]),
        ([0, 100, 819, 4000], None, [0, 100 * 255 / 4095, 51, 4000 * 255 / 4095]),
        ([0, 100, 341, 1000], None, [0, 100 * 255 / 1023, 85, 1000 * 255 / 1023]),
        ([1, 64, 128, 256], None, [255 / 256, 63.75, 127.5, 255]),
        ([0, 0.01, 0.02, 0.05], None, [0, 51, 102, 255]),
        ([0, 257, 2570, 25700], None, [0, 1, 10, 100]),
        ([0, 1 / 255, 10 / 255, 20 / 255], None, [0, 1, 10, 20]),
        ([0, 1, 5, 15], None, [0, 17, 85, 255]),
        ([0, 256, 32768, 65535], None, [0, 256 / 257, 32768 / 257, 255]),
        ([0, 1, 819, 4095], 4095, [0, 255 / 4095, 51, 255]),
        ([0, 0, 0, 0], None, [0, 0, 0, 0]),
    ],
)
def test_one_scale_serves_the_whole_set(load_arrays, values, white, levels):
    faces = load_arrays("npz", {"X": np.reshape(values, (2, 1, 2)), "y": [1, 2]}, white=white)
    assert np.allclose(faces.images.ravel(), levels)


@pytest.mark.parametrize(
    ("arrays", "settings", "message"),
    [
        ({"X": ROWS}, {}, r"data\.kind to vectors; for images, set data\.shape"),
        ({"X": ROWS}, {"shape": [5, 5]}, "24 pixels an image, which is not 5x5"),
        ({"X": IMAGES}, {"shape": [6, 4]}, "already holds images of 4x6"),
        ({"X": IMAGES * 1.0}, {"white": 1}, "values up to"),
        ({"X": ROWS[:3]}, {}, "3 x 24, but there are 5 labels"),
        ({"pics": ROWS, "masks": ROWS}, {}, r"data\.images to one of: .*pics \(5 x 24\)"),
        ({"pics": ROWS}, {"images": "pic"}, "did you mean 'pics'"),
        ({"X": IMAGES * np.array([1, 1, np.nan, 1, 1])[:, None, None]}, {}, "finite in row 3"),
        ({"X": IMAGES * 1j}, {}, "array of numbers"),
        ({"X": IMAGES, "y": np.ones((5, 2))}, {}, "one label for each image"),
        ({"X": IMAGES, "y": [1, np.nan, 2, 2, 2]}, {}, "no number or text in row 2"),
        ({"X": IMAGES, "y": LABELS.astype(object)}, {}, "Python objects"),
    ],
)
def test_faults_are_named(load_arrays, arrays, settings, message):
    with pytest.raises(FacebenchError, match=message):
        load_arrays("npz", {"y": LABELS} | arrays, **settings)


@pytest.mark.parametrize("suffix", ["mat", "npz"])
def test_cut_off_and_foreign_files(load_arrays, tmp_path, suffix):
    load_arrays(suffix, {"y": LABELS, "X": IMAGES})
    path = tmp_path / f"set.{suffix}"
    for content in (path.read_bytes()[:-20], b"", b"# Created by Octave\n" * 20):
        path.write_bytes(content)
        with pytest.raises(FacebenchError, match=f"set.{suffix} is cut off, or is not"):
            Matrix(path).load()


def test_a_huge_array_is_refused_from_its_header(tmp_path):
    np.savez(tmp_path / "set.npz", y=LABELS)
    with zipfile.ZipFile(tmp_path / "set.npz", "a") as archive, archive.open("X.npy", "w") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (5, 10**10)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(FacebenchError, match="50,000,000,000 values, and the limit"):
        Matrix(tmp_path / "set.npz").load()


def test_a_glint_does_not_darken_rows_of_unit_length(load_arrays, few, caplog):
    images, labels = few((32, 32))
    rows = images.reshape(36, -1).astype(float)
    rows[0], rows[0, 500] = 1, 60
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    faces = load_arrays("npz", {"X": rows, "y": labels})
    assert faces.images[1:].mean() > 50
    assert faces.images.max() == 255
    assert "clipped" in caplog.text
