import io

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from facebench import Matrix
from facebench.data import arrays as array_files


@pytest.fixture(scope="session")
def encoded():
    """encoded(pixels, format) gives the bytes of an image file."""

    def encode(pixels, file_format="PNG", **options):
        content = io.BytesIO()
        image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
        image.save(content, file_format, **options)
        return content.getvalue()

    return encode


@pytest.fixture
def write(tmp_path, encoded):
    """write(*names) makes 4x6 images, flat at levels 0, 1, 2 and so on, in `tmp_path`."""

    def write_files(*names, content=None):
        for level, name in enumerate(names):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            image = encoded(np.full((6, 4), level, np.uint8))
            (tmp_path / name).write_bytes(image if content is None else content)
        return tmp_path

    return write_files


@pytest.fixture(autouse=True)
def matlab_in_this_process(request, monkeypatch):
    """Starting a process for each small .mat file would take most of the tests' time."""
    if "apart" not in request.node.name:
        monkeypatch.setattr(array_files, "_parsed_apart", array_files._parsed)


@pytest.fixture(scope="session")
def few(orl):
    """few(size) gives six images of each of six people, and their labels, 1 to 6."""
    chosen = orl.images.reshape(40, 10, 112, 92)[:6, :6].reshape(36, 112, 92)

    def at_size(size=(46, 56)):
        images = [np.asarray(Image.fromarray(image).resize(size)) for image in chosen]
        return np.array(images), np.arange(36) // 6 + 1

    return at_size


@pytest.fixture
def tree(tmp_path, few):
    """tree(name, content) saves `few` under name(person, index), both from 1. None skips one."""

    def save(name=lambda p, i: f"s{p}/{i}.png", content=lambda image, i: image, size=(46, 56)):
        for position, image in enumerate(few(size)[0]):
            person, index = position // 6 + 1, position % 6 + 1
            if relative := name(person, index):
                path = tmp_path / "set" / relative
                path.parent.mkdir(parents=True, exist_ok=True)
                made = content(image, index)
                path.write_bytes(made) if isinstance(made, bytes) else Image.fromarray(made).save(
                    path
                )
        return tmp_path / "set"

    return save


@pytest.fixture
def load_arrays(tmp_path):
    def load(suffix, arrays, **settings):
        path = tmp_path / f"set.{suffix}"
        savemat(path, arrays) if suffix == "mat" else np.savez(path, **arrays)
        return Matrix(path, **settings).load()

    return load
