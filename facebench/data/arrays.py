"""The named arrays in a .mat, .h5 or .npz file, or in .npy files. No file is unpickled."""

import faulthandler
import math
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from facebench.data import limits
from facebench.data.archives import check_zip
from facebench.data.files import cause_of
from facebench.errors import FacebenchError

ARRAY_SUFFIXES = (".mat", ".npz", ".npy", ".h5", ".hdf5")

# An array that cannot be read is an error only if it is needed.
_Named = Iterator[tuple[str, tuple[int, ...], np.ndarray | FacebenchError]]


class ArrayFile(NamedTuple):
    path: Path
    shapes: dict[str, tuple[int, ...]]
    reader: Callable[[str], np.ndarray]

    def subject(self, key: str) -> str:
        if self.path.suffix.lower() == ".npy":
            return str(self.path.with_stem(key))
        return f"'{key}' in {self.path}"

    def read(self, key: str) -> np.ndarray:
        count = math.prod(self.shapes[key])
        limits.check_limit(count, limits.MAX_TOTAL_PIXELS, self.subject(key), "values")
        with _reading(self.subject(key)):
            return self.reader(key)


def arrays_in(path: Path) -> ArrayFile:
    """For a .npy file, the arrays are the .npy files in its folder, by their names."""
    if not path.is_file():
        raise FacebenchError(f"there is no file at {path}")
    if path.suffix.lower() in (".mat", ".h5", ".hdf5"):
        return _matlab_arrays(path)
    with _reading(str(path)):
        return _npy_arrays(path) if path.suffix.lower() == ".npy" else _npz_arrays(path)


@contextmanager
def _reading(subject: str) -> Iterator[None]:
    try:
        yield
    except FacebenchError:
        raise
    except Exception as error:  # the parser raises many kinds on damaged input
        if "allow_pickle" in str(error):
            raise FacebenchError(
                f"{subject} holds Python objects, which are unsafe to load; "
                "save arrays of numbers or text, such as labels.astype(str)"
            ) from None
        cause = cause_of(error)
        raise FacebenchError(f"{subject} is cut off, or is not a NumPy file ({cause})") from None


def _npz_arrays(path: Path) -> ArrayFile:
    def read(key: str) -> np.ndarray:
        with np.load(path, allow_pickle=False) as arrays:
            return arrays[key]

    shapes = {}
    with zipfile.ZipFile(path) as archive:
        check_zip(archive, path.stat().st_size, str(path))
        for name in archive.namelist():
            if name.endswith(".npy"):
                with archive.open(name) as stream:
                    shapes[name.removesuffix(".npy")] = _shape(stream)
    return ArrayFile(path, shapes, read)


def _npy_arrays(path: Path) -> ArrayFile:
    shapes = {}
    for file in sorted(path.parent.glob(f"*{path.suffix}")):
        if file.is_file():
            tolerated = () if file.name == path.name else (ValueError, OSError, EOFError)
            with suppress(*tolerated), file.open("rb") as stream:
                shapes[file.stem] = _shape(stream)
    return ArrayFile(path, shapes, lambda key: np.load(path.with_stem(key), allow_pickle=False))


def _shape(stream: IO[bytes]) -> tuple[int, ...]:
    if np.lib.format.read_magic(stream) == (1, 0):
        return np.lib.format.read_array_header_1_0(stream)[0]
    return np.lib.format.read_array_header_2_0(stream)[0]


def _matlab_arrays(path: Path) -> ArrayFile:
    """A struct's fields are named `struct.field`, and objects are left out."""
    named = _parsed_apart(path)
    arrays = {name: array for name, _, array in named}

    def read(key: str) -> np.ndarray:
        if isinstance(array := arrays[key], FacebenchError):
            raise FacebenchError(f"{path}: {array}")
        return array

    return ArrayFile(path, {name: shape for name, shape, _ in named}, read)


def _parsed_apart(path: Path) -> list:
    """The parsers are in C, and a damaged file can crash them, so they get their own process."""
    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

    try:
        with ProcessPoolExecutor(1) as pool:
            return pool.submit(_parsed, path.absolute()).result()
    except BrokenProcessPool:
        raise FacebenchError(f"{path} is damaged, or too large for this machine's memory") from None


def _parsed(path: Path) -> list:
    faulthandler.disable()  # The parent explains a crash better.
    try:
        with path.open("rb") as file:
            start = file.read(516)
        with warnings.catch_warnings(action="ignore"):
            return list(_hdf5(path) if b"\x89HDF" in (start[:4], start[512:]) else _classic(path))
    except FacebenchError as error:
        raise FacebenchError(f"{path}: {error}") from None
    except Exception as error:  # the parsers raise many kinds on damaged input
        raise FacebenchError(
            f"{path} is cut off, or is not a MATLAB or HDF5 file ({cause_of(error)})"
        ) from None


def _check_size(name: str, shape: tuple[int, ...]) -> None:
    limits.check_limit(math.prod(shape), limits.MAX_TOTAL_PIXELS, f"'{name}'", "values")


def _classic(path: Path) -> _Named:
    from scipy.io import loadmat, matlab, whosmat

    with path.open("rb") as file:
        is_version_4 = matlab.matfile_version(file)[0] == 0
        # One variable at a time, so that an object of MATLAB's own hides none of the others.
        parts = [file] if is_version_4 else [part for _, part in matlab.varmats_from_mat(file)]
        for part in parts:
            variables = []
            with suppress(TypeError):  # An object has no shape.
                variables = whosmat(part)
            for name, shape, kind in variables:
                if kind not in ("function", "object", "opaque") and not name.startswith("__"):
                    _check_size(name, shape)
                    yield from _plain(name, loadmat(part, variable_names=[name])[name])
            if not variables:
                loadmat(part)  # This fails if the variable is no object, but damaged.


def _plain(name: str, value: Any) -> _Named:
    if not isinstance(value, np.ndarray):
        yield name, value.shape, value.toarray()  # it is sparse
    elif value.dtype.names is None:
        yield name, value.shape, np.asarray(value)
    elif type(value) is np.ndarray:  # a struct, and not an object
        for field in value.dtype.names:
            if value.size == 1:
                yield from _plain(f"{name}.{field}", value[field].item())
            else:
                yield f"{name}.{field}", value.shape, value[field].copy()


def _hdf5(path: Path) -> _Named:
    try:
        import h5py
    except ImportError:
        raise FacebenchError(
            "HDF5 files, such as MATLAB's version 7.3, need the photos extra: "
            "pip install 'facebench[photos]'"
        ) from None

    def arrays_in(group: Any, prefix: str) -> _Named:
        for key in group:
            if key.startswith("#") or not isinstance(group.get(key, getlink=True), h5py.HardLink):
                continue
            item, name = group[key], prefix + key
            if {"MATLAB_object_decode", "MATLAB_empty", "MATLAB_sparse"} & set(item.attrs):
                continue
            if isinstance(item, h5py.Group):
                yield from arrays_in(item, f"{name}.")
            elif getattr(item, "shape", None) is not None:  # An empty data set has none.
                try:
                    values = _dataset(item, name, path.suffix.lower() == ".mat")
                    yield name, values.shape, values
                except FacebenchError as error:
                    yield name, item.shape, error

    with h5py.File(path, "r") as file:
        yield from arrays_in(file, "")


def _dataset(item: Any, name: str, is_matlab: bool) -> np.ndarray:
    import h5py

    _check_size(name, item.shape)
    if item.external or item.is_virtual:
        raise FacebenchError(f"'{name}' is kept in other files; save it in one")
    filters = item.id.get_create_plist()
    for number, _, _, title in map(filters.get_filter, range(filters.get_nfilters())):
        if not h5py.h5z.filter_avail(number):
            called = title.decode(errors="replace") or "unnamed"
            raise FacebenchError(
                f"'{name}' needs HDF5 filter {number} ({called}), "
                "which is not installed; save it with gzip compression, or with none"
            )
    values = np.asarray(item[()]).T if is_matlab else np.asarray(item[()])
    if h5py.check_ref_dtype(item.dtype):  # a cell array
        cells = np.empty(values.shape, object)
        for place, reference in np.ndenumerate(values):
            cells[place] = _dataset(item.file[reference], name, is_matlab)
        return cells
    if item.attrs.get("MATLAB_class") == b"char":
        return np.array(["".join(map(chr, row)) for row in values.reshape(len(values), -1)])
    return values
