"""Where facebench keeps things, and how it writes them: whole, and one writer at a time."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock, SoftFileLock, Timeout

from facebench.errors import FacebenchError

PathLike = str | Path


def user_path(path: PathLike) -> Path:
    if path == "":  # As an unset shell variable gives. It would mean the current folder.
        raise FacebenchError("a path is empty")
    return Path(path).expanduser()


def cache_folder() -> Path:
    chosen = os.environ.get("FACEBENCH_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("facebench")


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` if the block succeeds.

    A link is followed, and a file keeps its mode. If `private`, a new one is its owner's alone.
    """
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        scratch.touch(0o600 if private or path.exists() else 0o666)
        yield scratch
        with suppress(FileNotFoundError):
            shutil.copymode(path, scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def locked(lock_file: Path, refusal: str, patience: float = 0) -> Iterator[None]:
    """Hold the lock for the block. If another holds it for `patience` seconds, raise `refusal`."""
    try:
        try:
            held = FileLock(lock_file).acquire(patience)
        except (OSError, NotImplementedError) as error:
            if isinstance(error, Timeout):
                raise
            # Some clusters' file systems have no flock. There, the lock is that a file exists.
            lock_file = lock_file.with_name(f"{lock_file.name}.held")
            refusal += f" (if none is running, delete {lock_file})"
            held = SoftFileLock(lock_file).acquire(patience)
    except Timeout:
        raise FacebenchError(refusal) from None
    with held:
        yield
