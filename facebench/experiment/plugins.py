"""The kinds that a step may have: built in, registered by users, or from an entry point."""

import importlib
import inspect
import runpy
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from typing import Any

from facebench import catalog
from facebench.errors import FacebenchError, suggestion
from facebench.experiment.kinds import Kind
from facebench.files import user_path

ENTRY_POINTS = "facebench.kinds"

Plugins = str | Path | Iterable[str | Path]

# What people call a method, where the nearest name in spelling is another method.
_KNOWN_AS = {"pca": "eigenfaces", "lda": "fisherfaces", "knn": "nearest_neighbor"}

registered: dict[str, Kind] = {}
plugin_of: dict[str, Path] = {}  # the file behind each kind that `load_plugins` brought


def register(name: str, maker: Any = None) -> Any:
    """Make `name` a kind. Without `maker`, this is a decorator.

    `maker` is a scikit-learn estimator (a class or a configured instance), or a function
    `f(image, ...)` of one (height, width) array. Its parameters become config keys.
    """
    if not isinstance(name, str):
        raise FacebenchError('register needs a name first, as in @facebench.register("my_method")')
    if maker is None:
        return lambda decorated: register(name, decorated)
    if name in catalog.STEPS:
        raise FacebenchError(f"'{name}' is a built-in kind; choose another name")
    is_configured = isinstance(maker, partial) and inspect.isclass(maker.func)
    kind = Kind(name, maker() if is_configured else maker)
    if not (callable(maker) or hasattr(maker, "fit")) or not kind.roles:
        raise FacebenchError(
            f"'{name}' should be a function of an image, or an estimator with predict or transform"
        )
    registered[name] = kind
    plugin_of.pop(name, None)
    return maker


def load_plugins(paths: Plugins) -> None:
    for path in map(user_path, [paths] if isinstance(paths, str | Path) else paths):
        if not path.is_file():
            raise FacebenchError(f"there is no plug-in file at {path}")
        before = dict(registered)
        try:
            with _importing_from(path.resolve().parent):
                # Under a name that cannot be imported, its classes reach workers by value.
                runpy.run_path(str(path), run_name="facebench_plugin")
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
            raise FacebenchError(f"{path}{''.join(lines[-1:])}: {described(error)}") from error
        new = [name for name, kind in registered.items() if kind is not before.get(name)]
        if not new:
            raise FacebenchError(f'{path} registers nothing; use @facebench.register("name")')
        plugin_of.update(dict.fromkeys(new, path.resolve()))


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Modules beside a plug-in are its own: the next plug-in, or the next load, reads anew."""
    loaded, wrote_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True  # Bytecode goes stale if a file is edited within a second.
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))  # For imports inside its functions.
        for name in set(sys.modules) - loaded:
            package = name.partition(".")[0]
            is_beside = (folder / package).is_dir() or (folder / f"{package}.py").is_file()
            file = getattr(sys.modules[name], "__file__", None) or folder
            if is_beside and package not in loaded and Path(file).is_relative_to(folder):
                del sys.modules[name]


def kind_names() -> list[str]:
    return list(dict.fromkeys([*catalog.STEPS, *registered, *sorted(_installed().names)]))


def find_kind(name: str) -> Kind:
    if name in catalog.STEPS:
        return _built_in(name)
    if name not in registered and name in _installed().names:
        try:
            register(name, _installed()[name].load())
        except Exception as error:
            raise FacebenchError(f"the entry point '{name}' failed: {described(error)}") from error
    if name not in registered:
        hint = suggestion(_KNOWN_AS.get(name.lower(), name), kind_names())
        raise FacebenchError(f"unknown kind '{name}'; {hint} (your own need --plugin)")
    return registered[name]


def described(error: BaseException) -> str:
    """Our own messages explain themselves. Others need their type."""
    return str(error) if isinstance(error, FacebenchError) else f"{type(error).__name__}: {error}"


@contextmanager
def blaming_methods() -> Iterator[None]:
    """Turn whatever a method raises into an error that users can read."""
    try:
        yield
    except Exception as error:
        raise FacebenchError(described(error)) from error


@cache
def _built_in(name: str) -> Kind:
    return Kind(name, catalog.imported(catalog.STEPS[name]))


@cache
def _installed() -> EntryPoints:
    return entry_points(group=ENTRY_POINTS)
