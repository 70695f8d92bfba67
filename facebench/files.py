"""Where facebench keeps things, and how it writes them whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from facebench.errors import FacebenchError


def user_path(path: str | Path) -> Path:
    if path == "":  # As an unset shell variable gives. It would mean the current folder.
        raise FacebenchError("a path is empty")
    return Path(path).expanduser()


def cache_folder() -> Path:
    chosen = os.environ.get("FACEBENCH_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("facebench")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
