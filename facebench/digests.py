"""One digest of all that a result depends on, for the cache, saved models and manifests.

Where it cannot be shown that something is unchanged, its digest changes.
"""

import dataclasses
import hashlib
import os
import platform
import re
import site
import sys
import sysconfig
import time
import uuid
from collections.abc import Iterable, Mapping, Set
from enum import Enum
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

import facebench

PACKAGE = Path(__file__).parent
LIBRARIES = (
    *("numpy", "scipy", "scikit-learn", "pillow", "pandas", "matplotlib"),
    *("h5py", "onnx", "pillow-heif"),
    *("opencv-python", "opencv-python-headless"),
    *("opencv-contrib-python", "opencv-contrib-python-headless"),
)
COARSEST_CLOCK = 2  # seconds. Two edits this close together may leave a file the same times.


def digest(*parts: object) -> str:
    """A SHA-256 of the parts, which may be nested.

    Plain values and arrays count by value, a `Path` by what the file or folder holds, and a
    dataclass by the fields that it compares. An object with a method `depends_on` counts by what
    that gives, and any other by its pickle.

    Saved files hold digests of plain values, so those must stay as they are.
    """
    return _sha256(repr(_plain(parts)).encode())


class _Summary(NamedTuple):
    """Stands for a value that is not plain. No plain value has the repr of one of these."""

    type: str
    content: object


def _plain(value: Any) -> object:
    if isinstance(value, np.generic):
        return _plain(value.item())
    if value is None or type(value) in (bool, int, float, complex, str, bytes):
        return value
    if type(value) is list and set(map(type, value)) == {str}:  # A gallery may have millions.
        return value
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    if isinstance(value, Path):
        return _Summary("Path", content_digest(value.expanduser()))
    return _Summary(type(value).__qualname__, _plain(_content(value)))


def _content(value: Any) -> object:
    if hasattr(type(value), "depends_on"):
        return value.depends_on()
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OUT":  # Their bytes are addresses, or text with padding.
            return value.shape, value.tolist()
        return value.shape, str(value.dtype), _sha256(np.ascontiguousarray(value).ravel().view("B"))
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, Set):
        return sorted(map(digest, value))
    if isinstance(value, tuple):
        return tuple(value)
    if dataclasses.is_dataclass(type(value)):
        compared = (each.name for each in dataclasses.fields(value) if each.compare)
        return [(name, getattr(value, name)) for name in compared]
    return pickle_digest(value)


def pickle_digest(value: object) -> str:
    """A pickle holds what no file does: a notebook's code, a closure, an estimator's settings."""
    try:
        return _sha256(cloudpickle.dumps(value))
    except Exception:  # Then nothing shows that it is unchanged.
        return uuid.uuid4().hex


def _sha256(content: Any) -> str:
    return hashlib.sha256(content).hexdigest()


def content_digest(path: Path) -> str:
    """The SHA-256 of a file, or a digest of all that a folder holds. Empty if there is neither."""
    if path.is_dir():
        return digest([(each.name, content_digest(each)) for each in sorted(path.iterdir())])
    if not path.is_file():
        return ""
    status = path.stat()
    if time.time() - max(status.st_mtime, status.st_ctime) < COARSEST_CLOCK:
        return _file_digest(path)
    edit = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return _remembered_file_digest(path.absolute(), edit)


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=1024)
def _remembered_file_digest(path: Path, edit: object) -> str:
    """A network's file is asked about for every batch, and read again only after an edit."""
    return _file_digest(path)


@cache
def source_digest() -> str:
    """Of facebench's own code."""
    files = sorted(PACKAGE.rglob("*.py"))
    return digest([(file.relative_to(PACKAGE).as_posix(), file) for file in files])


@cache
def versions() -> dict[str, str]:
    """Of facebench, Python, and each library that it computes with and that is installed."""
    found = {"facebench": facebench.__version__, "python": platform.python_version()}
    for name in LIBRARIES:
        if installed := next(iter(metadata.distributions(name=name)), None):
            found[name] = installed.version
    return found


def imported_versions() -> dict[str, str]:
    """Of every installed package that this process has imported, a plug-in's among them."""
    imported = {name.partition(".")[0] for name in list(sys.modules)}
    packages = {name for module in imported for name in _packages().get(module, ()) if name}
    return {name.lower(): metadata.version(name) for name in sorted(packages, key=str.lower)}


_packages = cache(metadata.packages_distributions)


@cache
def code_digest() -> str:
    """Of `source_digest` and `versions` together."""
    return digest(source_digest(), versions())


def outside_code_digest(module: str, plugin: Path | None) -> str:
    """Of all that a user's code in `module` could run, which the file `plugin` may have brought."""
    files = _loaded_outside_libraries()
    # A module that was edited since this process began may not be the one that runs.
    is_edited = any(file.stat().st_mtime > facebench.IMPORTED_AT for file in files)
    this_process = (os.getpid(), facebench.IMPORTED_AT) if is_edited else None
    files.update(_beside(plugin) if plugin else _package_files(module))
    return digest(_installed_packages(), plugin, sorted(map(content_digest, files)), this_process)


@cache
def _installed_packages() -> list[str]:
    return sorted(f"{each.name} {each.version}" for each in metadata.distributions())


def _loaded_outside_libraries() -> set[Path]:
    libraries = (
        *(sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()),
        str(PACKAGE),
    )
    names = (vars(module).get("__file__") for module in list(sys.modules.values()) if module)
    outside = (name for name in names if isinstance(name, str) and not name.startswith(libraries))
    return {file for file in map(Path, outside) if file.is_file()}


def _beside(plugin: Path) -> Iterable[Path]:
    """The modules that it could import: those beside it, and the packages that they mention."""
    files = [file for file in plugin.parent.glob("*.py") if file.is_file()]
    words = {word for file in [plugin, *files] for word in re.findall(rb"\w+", file.read_bytes())}
    packages = (each for each in plugin.parent.iterdir() if os.fsencode(each.name) in words)
    return files + [file for package in packages for file in package.rglob("*.py")]


def _package_files(module: str) -> Iterable[Path]:
    package = sys.modules.get(module.partition(".")[0])
    if file := getattr(package, "__file__", None):
        yield Path(file)
    for folder in getattr(package, "__path__", []):
        yield from Path(folder).rglob("*.py")
