"""Digests of the code behind a result, so that changed code never meets an old result."""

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
from facebench.files import content_digest, digest
from facebench.model.plugins import plugin_digest
from facebench.model.registry import plugin_of
from facebench.model.steps import Kind
from facebench.networks.runtime import opencv_version
from facebench.source import PACKAGE, code_digest

SCORING_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pillow")
REPORTING_LIBRARIES = ("pandas", "matplotlib")

# Of these packages, only the files named can change a score.
_AROUND_SCORING = {
    "cli": (),
    "api": (),
    "report": (),
    "config": (),
    "results": ("outcome.py", "judgement.py"),
    "study": ("trial.py", "datasets.py"),
    "analysis": ("thresholds.py",),
}


@cache
def versions() -> dict[str, str]:
    own = {"facebench": facebench.__version__, "python": platform.python_version()}
    return own | {name: metadata.version(name) for name in SCORING_LIBRARIES + REPORTING_LIBRARIES}


@cache
def whole_source() -> str:
    return _of_files([*PACKAGE.rglob("*.py"), *PACKAGE.glob("report/*.*")])


@cache
def scoring_code() -> str:
    """Of all that can change a score: library versions, and our source without its prose."""
    files = PACKAGE.rglob("*.py")
    scoring = (file for file in files if _can_change_scores(file.relative_to(PACKAGE)))
    libraries = [versions()[name] for name in ("python", *SCORING_LIBRARIES)]
    return digest(libraries, code_digest(scoring))


def _can_change_scores(file: Path) -> bool:
    return file.name in _AROUND_SCORING.get(file.parts[0], [file.name])


def foreign_code(kind: Kind) -> str:
    """What `scoring_code` lacks for this kind. For a user's, it errs towards changing too often."""
    if kind.is_built_in:
        return opencv_version() if kind.maker.__module__.startswith("facebench.networks.") else ""
    installed = sorted(f"{each.name} {each.version}" for each in metadata.distributions())
    files = _loaded_outside_libraries()
    # A module edited since this process began may not be the one that runs, so share nothing.
    is_stale = any(file.stat().st_mtime > facebench.IMPORTED_AT for file in files)
    if plugin := plugin_of.get(kind.name):
        own = (plugin_digest(kind.name), _of_files(files | _beside(plugin)))
    else:
        package = sys.modules.get(kind.declared_in.__module__.partition(".")[0])
        files.update(
            f for path in getattr(package, "__path__", []) for f in Path(path).rglob("*.py")
        )
        files.update(map(Path, filter(None, [getattr(package, "__file__", None)])))
        own = (_pickled(kind), _of_files(files))
    return digest(installed, own, is_stale and (os.getpid(), facebench.IMPORTED_AT))


def _beside(plugin: Path) -> set[Path]:
    """The modules that it could import later: those beside it, and the packages they mention."""
    files = {file for file in plugin.parent.glob("*.py") if file.is_file()} | {plugin}
    words = {word for file in files for word in re.findall(rb"\w+", file.read_bytes())}
    packages = (each for each in plugin.parent.iterdir() if os.fsencode(each.name) in words)
    return files | {file for package in packages for file in package.rglob("*.py")}


def _pickled(kind: Kind) -> str:
    """Pickling sees what no file holds: a notebook's code, a closure, an estimator's settings."""
    try:
        return digest(cloudpickle.dumps(kind.maker), kind.color, kind.batch)
    except Exception:  # Then nothing shows that it is unchanged.
        return uuid.uuid4().hex


def _loaded_outside_libraries() -> set[Path]:
    libraries = (
        *(sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()),
        str(PACKAGE),
    )
    files = (vars(module).get("__file__") for module in list(sys.modules.values()) if module)
    paths = (
        Path(file) for file in files if isinstance(file, str) and not file.startswith(libraries)
    )
    return {path for path in paths if path.is_file()}


def _of_files(files: Iterable[Path]) -> str:
    return digest(sorted(content_digest(file) for file in files if file.is_file()))
