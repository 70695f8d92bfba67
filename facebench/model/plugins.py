"""The kinds that a step may have: built in, or registered by a user's plug-in or package."""

import importlib
import inspect
import runpy
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from typing import Any

from facebench import catalog
from facebench.digests import content_digest, digest
from facebench.errors import METHOD_ERRORS, FacebenchError, described, suggestion
from facebench.model.steps import Kind, Role
from facebench.storage import user_path

ENTRY_POINTS = "facebench.kinds"

# What people call a method, where the nearest name in spelling is another method.
_KNOWN_AS = {"pca": "eigenfaces", "lda": "fisherfaces", "knn": "nearest_neighbor"}

registered: dict[str, Kind] = {}

Plugins = str | Path | Iterable[str | Path]


def register(name: str, maker: Any = None, *, color: bool = False, batch: bool = False) -> Any:
    """Make `name` a kind. Without `maker`, this is a decorator.

    `maker` is a scikit-learn estimator (a class or a configured instance), or a function
    `f(image, ...)` of one (height, width) array. Its parameters become config keys. With
    `color`, the function gets (height, width, 3) RGB, whose channels are equal unless the data
    is loaded with `color` or `align`. With `batch`, it gets a stack of images, and an image's
    result must not depend on the others. What it prints in a worker goes to standard error.

    An estimator is fitted to rows of floats and labels that are text.

    - Scores come from `decision_function`, or else `predict_proba`, and the person that `predict`
      gives always ranks first. With only `predict`, the measures that need scores are left blank.
    - A `random_state` left at None is set from the study's seed and repeat. An `SVC` is set to give
      a score for each person, and not for each pair of people.
    - With augmentation, a `fit` that has a `groups` parameter is told which rows are copies of one
      image, inside a `Pipeline` too. An estimator that cross-validates without that would see
      copies on both sides, so use the config's `tune` for it instead.
    - If it has a method `files()`, the paths that this gives count as part of it.
    """
    if not isinstance(name, str):
        raise FacebenchError('register needs a name first, as in @facebench.register("my_method")')
    if maker is None:
        return lambda decorated: register(name, decorated, color=color, batch=batch)
    if name in catalog.STEPS:
        raise FacebenchError(f"'{name}' is a built-in kind; choose another name")
    is_configured = isinstance(maker, partial) and inspect.isclass(maker.func)
    kind = Kind(name, maker() if is_configured else maker, color, batch)
    if not (callable(maker) or hasattr(maker, "fit")) or not kind.roles:
        raise FacebenchError(
            f"'{name}' should be a function of an image, or an estimator with predict or transform"
        )
    if (color or batch) and not kind.is_function:
        raise FacebenchError(f"'{name}' is an estimator, and color and batch are for functions")
    if batch and Role.RANDOM in kind.roles:
        raise FacebenchError(f"'{name}' takes a generator, which is for one image, not a batch")
    registered[name] = kind
    return maker


def kind_names() -> list[str]:
    return list(dict.fromkeys([*catalog.STEPS, *registered, *sorted(_installed().names)]))


def find_kind(name: str) -> Kind:
    if name in catalog.STEPS:
        return _built_in(name)
    if name not in registered and name in _installed().names:
        try:
            register(name, _installed()[name].load())
        except METHOD_ERRORS as error:
            raise FacebenchError(f"the entry point '{name}' failed: {described(error)}") from error
    if name not in registered:
        hint = suggestion(_KNOWN_AS.get(name.lower(), name), kind_names())
        raise FacebenchError(f"unknown kind '{name}'; {hint} (your own need --plugin)")
    return registered[name]


@cache
def _built_in(name: str) -> Kind:
    return Kind(name, catalog.imported(catalog.STEPS[name]), is_built_in=True)


@cache
def _installed() -> EntryPoints:
    return entry_points(group=ENTRY_POINTS)


def load_plugins(paths: Plugins) -> None:
    for path in map(user_path, [paths] if isinstance(paths, str | Path) else paths):
        if not path.is_file():
            raise FacebenchError(f"there is no plug-in file at {path}")
        before = dict(registered)
        try:
            with _importing_from(path.resolve().parent):
                # Under a name that cannot be imported, its classes reach workers by value.
                runpy.run_path(str(path), run_name="facebench_plugin")
        except METHOD_ERRORS as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
            raise FacebenchError(f"{path}{''.join(lines[-1:])}: {described(error)}") from error
        new = [name for name, kind in registered.items() if kind is not before.get(name)]
        if not new:
            raise FacebenchError(f'{path} registers nothing; use @facebench.register("name")')
        for name in new:
            registered[name] = replace(registered[name], plugin=path.resolve())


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
        for name in set(sys.modules) - loaded:
            package = name.partition(".")[0]
            is_beside = (folder / package).is_dir() or (folder / f"{package}.py").is_file()
            file = getattr(sys.modules[name], "__file__", None) or folder
            if is_beside and package not in loaded and Path(file).is_relative_to(folder):
                del sys.modules[name]


def plugin_digest(name: str) -> str:
    """Of the file that registered this kind. Empty if no file did."""
    plugin = registered[name].plugin if name in registered else None
    return digest([bytes.fromhex(content_digest(plugin))]) if plugin else ""
