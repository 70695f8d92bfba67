"""Digests of the code behind a result, so that changed code never meets an old result."""

import hashlib
import platform
import site
import sys
import sysconfig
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
    if plugin := plugin_of.get(kind.name):
        return digest(installed, _of_files({*files, plugin, *plugin.parent.glob("*.py")}))
    # Pickling sees what no file holds: a notebook's code, a closure, an estimator's settings.
    package = sys.modules.get(kind.declared_in.__module__.partition(".")[0])
    files.update(file for folder in getattr(package, "__path__", []) for file in _sources(folder))
    files.update(map(Path, filter(None, [getattr(package, "__file__", None)])))
    return digest(installed, _of_files(files), cloudpickle.dumps(kind.maker))


def _sources(folder: str) -> Iterable[Path]:
    return Path(folder).rglob("*.py")


def _loaded_outside_libraries() -> set[Path]:
    libraries = (
        *(sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()),
        str(Path(facebench.__file__).parent),
    )
    files = (vars(module).get("__file__") for module in list(sys.modules.values()) if module)
    return {Path(f) for f in files if isinstance(f, str) and not f.startswith(libraries)}


def _of_files(files: Iterable[Path]) -> str:
    contents = (file.read_bytes() for file in files if file.is_file())
    return digest(sorted(hashlib.sha256(content).digest() for content in contents))
