"""Files, on disk or in an archive, and their paths."""

import logging
import os
import stat
import threading
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from facebench.data import limits
from facebench.errors import FacebenchError, first_few

log = logging.getLogger("facebench")

_SYSTEM_NAMES = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "Icon\r"}
_READING = threading.Lock()  # An archive's files share one position in it.


class File(NamedTuple):
    name: str  # with forward slashes
    size: Callable[[], int]
    open: Callable[[], IO[bytes]]
    path: str | Path = ""  # if it is on disk

    def read(self, most: int | None = None) -> bytes:
        """The whole file, or its first `most` bytes."""
        try:
            size = self.size() if most is None else min(most, self.size())
            limits.check_limit(size, limits.MAX_FILE_BYTES, self.name, "bytes")
            with _READING, self.open() as stream:
                return stream.read(size)
        except FacebenchError:
            raise
        except Exception as error:  # each kind of zip compression has errors of its own
            raise FacebenchError(f"cannot read {self.name}: {cause_of(error)}") from None


def cause_of(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def disk_file(name: str, path: str | Path) -> File:
    return File(name, lambda: _regular_size(path), lambda: open(path, "rb"), path)  # noqa: PTH123


def _regular_size(path: str | Path) -> int:
    status = os.stat(path)  # noqa: PTH116 (a Path for each file slows loading measurably)
    if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
        raise OSError("it is not a regular file")
    return status.st_size


def is_hidden(name: str) -> bool:
    """Whether a file is, or lies in, something that a system or tool keeps for itself."""
    return name.startswith(".") or "/." in name or not _SYSTEM_NAMES.isdisjoint(name.split("/"))


def plain_text(name: str) -> str:
    """`name` with accents spelt the same on every system, and undecodable bytes escaped."""
    return unicodedata.normalize("NFC", name).encode(errors="backslashreplace").decode()


def files_under(folder: Path) -> list[File]:
    """Every file under a folder, named relative to it."""
    try:
        files = list(islice(_walk(folder, "", set()), limits.MAX_FILES + 1))
    except OSError as error:
        raise FacebenchError(f"cannot read {error.filename}: {cause_of(error)}") from None
    check_count(len(files), folder)
    return files


def check_count(count: int, name: object) -> None:
    if count > limits.MAX_FILES:
        raise FacebenchError(f"{name} holds more than the limit of {limits.MAX_FILES:,} files")


def _walk(folder: Path, prefix: str, ancestors: set[Path]) -> Iterator[File]:
    real = folder.resolve()
    if real in ancestors:  # a link back up the tree
        return
    with os.scandir(folder) as entries:
        for entry in entries:
            name = prefix + plain_text(entry.name)
            # A hidden folder, such as .git, may be huge, and counts as one file.
            if entry.is_dir() and not entry.name.startswith("."):
                yield from _walk(Path(entry.path), f"{name}/", ancestors | {real})
            else:
                yield disk_file(name, entry.path)


def located(written: str, folder: Path) -> str:
    """The file at a path that is relative to `folder`, with either kind of slash. Else empty."""
    # Text is far quicker than a Path, and os.path.isfile never raises, whatever it is given.
    path = os.path.join(folder, os.path.expanduser(written.replace("\\", "/")))  # noqa: PTH111, PTH118
    spellings = (
        path,
        unicodedata.normalize("NFD", path),
    )  # A Mac spells accents in the second way.
    return next(filter(os.path.isfile, spellings), "")


def unwrapped(paths: list[str]) -> list[str]:
    """The paths without the leading folders that they all share."""
    wrapper, last = min(paths), max(paths)  # what these two share, all share
    while wrapper and not (wrapper.endswith("/") and last.startswith(wrapper)):
        wrapper = wrapper[:-1]
    return [path.removeprefix(wrapper) for path in paths]


def selected(names: Sequence[str], include: Sequence[str], exclude: Sequence[str]) -> list[int]:
    """Positions of the names that match some `include` pattern, if any, and no `exclude` one."""
    kept = set() if include else set(range(len(names)))
    for pattern in include:
        if not (matches := _matching(names, pattern)):
            raise FacebenchError(f"include: '{pattern}' matches none of {first_few(names, 3)}")
        kept |= matches
    for pattern in exclude:
        if not (matches := _matching(names, pattern)):
            log.warning("exclude: '%s' matches no image", pattern)
        kept -= matches
    if not kept:
        raise FacebenchError("exclude leaves no images")
    return sorted(kept)


def _matching(names: Sequence[str], pattern: str) -> set[int]:
    """A pattern matches the end of a file's path, or of any folder that holds it, in any case."""
    glob = plain_text(pattern).casefold().replace("\\", "/").removeprefix("**/").lstrip("/")
    if not PurePosixPath(glob).parts:
        return set()
    paths = (PurePosixPath(name.casefold()) for name in names)
    return {
        position
        for position, path in enumerate(paths)
        if path.match(glob) or any(folder.match(glob) for folder in path.parents)
    }
