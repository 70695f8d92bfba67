"""Plug-ins: users' Python files that register kinds."""

import importlib
import runpy
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from facebench.digests import content_digest, digest
from facebench.errors import METHOD_ERRORS, FacebenchError, described
from facebench.model.registry import registered
from facebench.storage import user_path

Plugins = str | Path | Iterable[str | Path]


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
