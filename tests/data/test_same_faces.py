"""ORL, saved in any lossless way, loads as the same images in the same order."""

import shutil

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from facebench import Folder, ImageList, Matrix
from facebench.data.export import write_tree
from facebench.data.kinds import source_class


def assert_same(faces, orl):
    assert faces.images.dtype == np.uint8
    assert np.array_equal(faces.images, orl.images)
    assert np.array_equal(faces.person, orl.person)


def turned(image):
    exif = Image.Exif()
    exif[0x0112] = 6
    return Image.fromarray(np.rot90(image)), {"exif": exif}


FILES = {
    "flat": ("{person}_{number}.pgm", lambda image: (Image.fromarray(image), {})),
    "16-bit": ("{person}/{number}.tif", lambda x: (Image.fromarray(x * np.uint16(257)), {})),
    "RGB": ("{person}/{number}.BMP", lambda image: (Image.fromarray(image).convert("RGB"), {})),
    "palette": (
        "{person}.{number}",
        lambda x: (Image.fromarray(x).convert("P"), {"format": "BMP"}),
    ),
    "turned": ("{person}/{number}.tif", turned),
}


@pytest.mark.parametrize("form", FILES)
def test_image_files(orl, tmp_path, form):
    template, convert = FILES[form]
    for position, pixels in enumerate(orl.images):
        path = tmp_path / template.format(person=orl.labels[position], number=position % 10 + 1)
        path.parent.mkdir(exist_ok=True)
        image, options = convert(pixels)
        image.save(path, **options)
    faces = Folder(tmp_path).load()
    assert_same(faces, orl)
    assert faces.checksum == orl.checksum


@pytest.mark.parametrize("wrapped", [False, True])
def test_archives(orl, orl_folder, tmp_path, wrapped):
    root, inside = (orl_folder.parent, orl_folder.name) if wrapped else (orl_folder, ".")
    path = shutil.make_archive(tmp_path / "orl", "zip", root, inside)
    faces = source_class(path)(path).load()
    assert_same(faces, orl)
    assert np.array_equal(faces.names, orl.names)


def test_a_list_in_alphabetical_order(orl, orl_folder, tmp_path):
    rows = sorted(f"{path},{path.parent.name}\n" for path in orl_folder.glob("*/*.pgm"))
    (tmp_path / "orl.csv").write_text("path,label\n" + "".join(rows), encoding="utf-8")
    assert_same(ImageList(tmp_path / "orl.csv").load(), orl)


def test_matrices(orl, tmp_path):
    columns = orl.images.transpose(0, 2, 1).reshape(400, -1)
    savemat(tmp_path / "orl.mat", {"fea": columns, "gnd": orl.person[:, None] + 1.0})
    np.savez(tmp_path / "orl.npz", X=orl.data / 255, y=orl.target)
    for name in ("orl.mat", "orl.npz"):
        assert_same(Matrix(tmp_path / name, shape=(92, 112)).load(), orl)
    small = Matrix(tmp_path / "orl.npz", shape=(92, 112), size=(23, 28)).load()
    assert small.images.shape == (400, 28, 23)


def test_a_written_tree(orl, tmp_path):
    write_tree(orl, tmp_path)
    faces = Folder(tmp_path).load()
    assert_same(faces, orl)
    assert faces.names[:2].tolist() == ["s1/1.png", "s1/2.png"]
    assert faces.skipped == ()
