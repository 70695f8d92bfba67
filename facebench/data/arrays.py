"""The named arrays in a .mat or .npz file. Shapes are read first, and nothing is unpickled."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from facebench.data.store import cause_of, check_archive
from facebench.errors import FacebenchError


def is_mat(path: Path) -> bool:
    return path.suffix.lower() == ".mat"


def shapes_in(path: Path) -> dict[str, tuple[int, ...]]:
    if not path.is_file():
        raise FacebenchError(f"there is no file at {path}")
    with _reading(path):
        return _mat_shapes(path) if is_mat(path) else _npz_shapes(path)


def read_array(path: Path, key: str) -> np.ndarray:
    with _reading(path):
        if not is_mat(path):
            with np.load(path, allow_pickle=False) as arrays:
                return arrays[key]
        from scipy.io import loadmat

        array = loadmat(path, variable_names=[key])[key]
        return array if isinstance(array, np.ndarray) else array.toarray()  # it is sparse


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FacebenchError:
        raise
    except Exception as error:  # both parsers raise many kinds on damaged input
        if "allow_pickle" in str(error):
            raise FacebenchError(
                f"{path} holds Python objects, which are unsafe to load; "
                "save arrays of numbers or text, such as labels.astype(str)"
            ) from None
        kind = "a MATLAB file of version 4 to 7" if is_mat(path) else "a NumPy .npz file"
        raise FacebenchError(f"{path} is cut off, or is not {kind} ({cause_of(error)})") from None


def _mat_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    from scipy.io import whosmat

    try:
        return {name: shape for name, shape, _ in whosmat(path)}
    except NotImplementedError:
        raise FacebenchError(
            f"{path} is a MATLAB version 7.3 (HDF5) file, which cannot be read; "
            "save it again with save(..., '-v7')"
        ) from None


def _npz_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    shapes = {}
    with zipfile.ZipFile(path) as archive:
        check_archive(archive, path.stat().st_size, str(path))
        for name in archive.namelist():
            if name.endswith(".npy"):
                with archive.open(name) as stream:
                    if np.lib.format.read_magic(stream) == (1, 0):
                        shape, _, _ = np.lib.format.read_array_header_1_0(stream)
                    else:
                        shape, _, _ = np.lib.format.read_array_header_2_0(stream)
                shapes[name.removesuffix(".npy")] = shape
    return shapes
