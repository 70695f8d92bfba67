"""Each container gives the same faces as a plain folder."""

import io
import struct
import sys
import tarfile

import h5py
import numpy as np
import pillow_heif
import pytest
from PIL import Image
from scipy.io import savemat

from facebench import FacebenchError, Folder, ImageList, Matrix
from facebench.data import decode as image_module
from facebench.data.kinds import source_class


@pytest.fixture
def check(few):
    def load_and_check(path, **settings):
        faces = source_class(path)(path, **settings).load()
        assert np.array_equal(faces.images, few()[0])
        assert np.array_equal(faces.person + 1, few()[1])
        return faces

    return load_and_check


def packed(folder, name):
    path = folder.with_name(name)
    with tarfile.open(path, {"tar": "w", "tgz": "w:gz", "bz2": "w:bz2"}[name[-3:]]) as archive:
        archive.add(folder, "./faces")
    return path


@pytest.mark.parametrize("name", ["set.tar", "set.tgz", "set.tar.bz2"])
def test_tar_archives(tree, check, name):
    path = packed(tree(), name)
    check(path)
    whole = path.read_bytes()
    for length in (len(whole) // 2048 * 1024, len(whole) // 2 + 7, 10):
        path.write_bytes(whole[:length])
        with pytest.raises(FacebenchError, match="not a whole tar archive"):
            Folder(path).load()


def test_a_link_in_a_tar_archive_is_its_target(tree):
    folder = tree()
    (folder / "s1/7.png").symlink_to("../s2/1.png")
    faces = Folder(packed(folder, "set.tar")).load()
    assert np.array_equal(faces.images[6], faces.images[7])


def test_heic(tree, few, monkeypatch):
    def heic(image, _):
        content = io.BytesIO()
        pillow_heif.from_pillow(Image.fromarray(image)).save(content, quality=-1)
        return content.getvalue()

    folder = tree(lambda p, i: f"s{p}/1.HEIC" if p < 3 and i == 1 else None, heic)
    assert np.abs(Folder(folder).load().images.astype(int) - few()[0][[0, 6]]).max() <= 1
    image_module._heif.cache_clear()
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(FacebenchError, match=r"s1/1\.HEIC: HEIC needs the photos extra"):
        Folder(folder).load()


@pytest.mark.parametrize(
    "prefix", ["F:/job/set/", "C:\\Users\\ada\\set\\", "/home/ada/data/set/", ""]
)
def test_a_list_from_another_machine(tree, check, prefix):
    path = tree().with_name("at.txt")
    rows = (f"{prefix}s{p}/{i}.png;{p}\n" for p in range(1, 7) for i in range(1, 7))
    path.write_text("".join(rows))
    check(path)
    (path.parent / "set/s3/2.png").unlink()
    with pytest.raises(FacebenchError, match=r"do not exist: .*s3/2\.png \(line 14\)\."):
        ImageList(path).load()


def test_cells_structs_and_one_hot_labels(tmp_path, few, check):
    images, labels = few()
    cells, path = np.empty(36, object), tmp_path / "set.mat"
    cells[:] = list(images)
    one_hot = np.eye(6)[labels - 1]
    for content in (
        {"images": cells, "labels": np.array([f"s{label}" for label in labels], object)},
        {"orl": {"X": images.transpose(1, 2, 0), "y": labels}},
        {"X": images, "Y": one_hot},
        {"X": images, "Y": 2 * one_hot.T - 1},
    ):
        savemat(path, content)
        check(path)


@pytest.mark.parametrize("keys", ["trainX trainY testX testY", "X_train y_train X_test y_test"])
def test_arrays_for_each_side(tmp_path, few, check, keys):
    images, labels = few()
    train = np.arange(36) % 6 < 4
    arrays = [images[train], labels[train], images[~train], labels[~train]]
    np.savez(tmp_path / "set.npz", **dict(reversed(list(zip(keys.split(), arrays, strict=True)))))
    assert np.array_equal(check(tmp_path / "set.npz").sides == "train", train)


@pytest.mark.parametrize(
    ("images", "labels"), [("faces", "faces_target"), ("X", "y"), ("X_train", "y_train")]
)
def test_a_pair_of_npy_files(tmp_path, few, check, images, labels):
    np.save(tmp_path / images, np.float32(few()[0] / 255))
    np.save(tmp_path / "y_test", np.zeros(36))
    with pytest.raises(FacebenchError, match=r"data\.labels to one of: y_test"):
        Matrix(tmp_path / f"{images}.npy").load()
    np.save(tmp_path / labels, few()[1])
    check(tmp_path / f"{images}.npy")


def test_version_7_3(tmp_path, few, check, monkeypatch):
    images, labels = few()
    path = tmp_path / "set.mat"
    with h5py.File(path, "w", userblock_size=512) as file:  # MATLAB stores the axes reversed.
        file["fea"] = np.array([image.ravel("F") for image in images]).T
        references = file.create_dataset("gnd", (1, 36), h5py.ref_dtype)
        for position, label in enumerate(labels):
            text = file.create_dataset(f"#refs#/{position}", data=np.uint16([[115], [48 + label]]))
            text.attrs["MATLAB_class"] = np.bytes_("char")
            references[0, position] = text.ref
    assert check(path).people[0] == "s1"
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(FacebenchError, match="need the photos extra"):
        Matrix(path).load()


def matlab_object():
    """A variable as MATLAB saves a table or a string: it has a class, and no shape."""

    def element(kind, content):
        return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)

    numbers = [
        (6, struct.pack("<II", 13, 0)),
        (5, struct.pack("<ii", 1, 1)),
        (1, b""),
        (6, bytes(4)),
    ]
    parts = [(6, struct.pack("<II", 17, 0)), (1, b"notes"), (1, b"MCOS"), (1, b"table")]
    inner = element(14, b"".join(element(*each) for each in numbers))
    return element(14, b"".join(element(*each) for each in parts) + inner)


def test_an_unrelated_object_is_passed_over_and_a_crash_is_kept_apart(tmp_path, few, check):
    path = tmp_path / "set.mat"
    savemat(path, {"fea": few()[0], "gnd": few()[1]})
    whole = path.read_bytes()
    path.write_bytes(whole[:128] + matlab_object() + whole[128:])
    check(path)
    path.write_bytes(whole[:184] + b"\x63" + whole[185:])  # a type of number that does not exist
    with pytest.raises(FacebenchError, match=r"set\.mat is (damaged|cut off)"):
        Matrix(path).load()


@pytest.mark.parametrize("form", ["pandas", "label first", "savetxt"])
def test_a_table_of_pixels(tmp_path, few, check, form):
    images, labels = few()
    rows, path = images.reshape(36, -1), tmp_path / "set.csv"
    numbers = list(map(str, range(rows.shape[1])))
    table, header = {
        "pandas": (np.c_[range(36), rows / 255, labels], ["", *numbers, "target"]),
        "label first": (np.c_[labels, rows], ["label", *(f"pixel{n}" for n in numbers)]),
        "savetxt": (np.c_[rows / 255, labels], []),
    }[form]
    np.savetxt(path, table, "%g", ",", header=",".join(header), comments="")
    check(path)


def test_a_second_side_is_never_dropped(tmp_path, few):
    (images, labels), path = few(), tmp_path / "set.npz"
    train = np.arange(36) % 6 < 4
    np.savez(path, images[train], labels[train], images[~train], labels[~train])
    with pytest.raises(FacebenchError, match="arr_2 and arr_3 beside arr_0"):
        Matrix(path).load()
    assert len(Matrix(path, images="arr_2", labels="arr_3").load()) == 12


def test_hdf5_data_sets_that_cannot_be_read_matter_only_if_needed(tmp_path, few, check):
    (images, labels), path = few(), tmp_path / "set.h5"
    with h5py.File(path, "w") as file:
        file["images"], file["labels"], file["nothing"] = images, labels, h5py.Empty("f")
        options = {"chunks": images.shape, "compression": 32001, "allow_unknown_filter": True}
        squeezed = file.create_dataset("squeezed", images.shape, "u1", **options)
        squeezed.id.write_direct_chunk((0, 0, 0), b"blosc")
    check(path)
    with pytest.raises(FacebenchError, match="'squeezed' needs HDF5 filter 32001"):
        Matrix(path, images="squeezed").load()
