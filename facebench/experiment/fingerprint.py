"""Digests of the code behind a result, so that changed code never meets an old result."""

import hashlib
import os
import platform
import re
import site
import sys
import sysconfig
import uuid
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

import cloudpickle

import facebench
from facebench import catalog
from facebench.experiment.kinds import Kind
from facebench.experiment.plugins import plugin_of

LIBRARIES = ("numpy", "scipy", "scikit-learn", "scikit-image", "pillow", "pandas", "matplotlib")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@cache
def versions() -> dict[str, str]:
    own = {"facebench": facebench.__version__, "python": platform.python_version()}
    return own | {name: metadata.version(name) for name in LIBRARIES}


@cache
def own_code() -> str:
    package = Path(facebench.__file__).parent
    return _of_files([*package.rglob("*.py"), *package.rglob("*.jinja")])


def foreign_code(kind: Kind) -> str:
    """Empty for a built-in kind. For a user's, it errs towards changing too often."""
    if kind.name.partition(":")[0] in catalog.STEPS:
        return ""
    installed = sorted(f"{each.name} {each.version}" for each in metadata.distributions())
    files = _loaded_outside_libraries()
    # A module edited since this process began may not be the one that runs, so share nothing.
    is_stale = any(file.stat().st_mtime > facebench._imported_at for file in files)
    if plugin := plugin_of.get(kind.name):
        own = (plugin_digest(kind), _of_files(files | _beside(plugin)))
    else:
        package = sys.modules.get(kind.declared_in.__module__.partition(".")[0])
        files.update(
            f for path in getattr(package, "__path__", []) for f in Path(path).rglob("*.py")
        )
        files.update(map(Path, filter(None, [getattr(package, "__file__", None)])))
        own = (_pickled(kind.maker), _of_files(files))
    return digest(installed, own, is_stale and (os.getpid(), facebench._imported_at))


def plugin_digest(kind: Kind) -> str:
    """Of the file that registered the kind. Empty if no file did."""
    return _of_files([plugin_of[kind.name]]) if kind.name in plugin_of else ""


def _beside(plugin: Path) -> set[Path]:
    """The modules that it could import later: those beside it, and the packages they mention."""
    files = {file for file in plugin.parent.glob("*.py") if file.is_file()} | {plugin}
    words = {word for file in files for word in re.findall(rb"\w+", file.read_bytes())}
    packages = (each for each in plugin.parent.iterdir() if os.fsencode(each.name) in words)
    return files | {file for package in packages for file in package.rglob("*.py")}


def _pickled(maker: object) -> str:
    """Pickling sees what no file holds: a notebook's code, a closure, an estimator's settings."""
    try:
        return digest(cloudpickle.dumps(maker))
    except Exception:  # Then nothing shows that it is unchanged.
        return uuid.uuid4().hex


def _loaded_outside_libraries() -> set[Path]:
    libraries = (
        *(sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()),
        str(Path(facebench.__file__).parent),
    )
    files = (vars(module).get("__file__") for module in list(sys.modules.values()) if module)
    paths = (
        Path(file) for file in files if isinstance(file, str) and not file.startswith(libraries)
    )
    return {path for path in paths if path.is_file()}


def _of_files(files: Iterable[Path]) -> str:
    contents = (file.read_bytes() for file in files if file.is_file())
    return digest(sorted(hashlib.sha256(content).digest() for content in contents))
