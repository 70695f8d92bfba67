"""The files in a folder or a zip archive, seen the same way. Nothing is unpacked to disk."""

import io
import os
import stat
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from facebench.data import limits
from facebench.errors import FacebenchError, listing

_SYSTEM_NAMES = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "Icon\r"}


class File(NamedTuple):
    name: str  # with forward slashes
    size: Callable[[], int]
    open: Callable[[], IO[bytes]]

    def read(self, most: int | None = None) -> bytes:
        """The whole file, or its first `most` bytes."""
        try:
            size = self.size() if most is None else min(most, self.size())
            limits.check_limit(size, limits.MAX_FILE_BYTES, self.name, "bytes")
            with self.open() as stream:
                return stream.read(size)
        except FacebenchError:
            raise
        except Exception as error:  # each kind of zip compression has errors of its own
            raise FacebenchError(f"cannot read {self.name}: {cause_of(error)}") from None


def cause_of(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def disk_file(name: str, path: str | Path) -> File:
    return File(name, lambda: _regular_size(path), lambda: open(path, "rb"))  # noqa: PTH123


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


@contextmanager
def files_in(path: Path) -> Iterator[list[File]]:
    """Every file under a folder, or in a zip archive, named relative to it."""
    if path.is_dir():
        try:
            files = list(islice(_walk(path, "", set()), limits.MAX_FILES + 1))
        except OSError as error:
            raise FacebenchError(f"cannot read {error.filename}: {cause_of(error)}") from None
        _check_count(len(files), path)
        yield files
    elif path.is_file():
        with zipped_files(path, str(path)) as files:
            yield files
    else:
        raise FacebenchError(f"there is no folder or file at {path}")


@contextmanager
def zipped_files(source: Path | io.BytesIO, name: str) -> Iterator[list[File]]:
    try:
        archive = zipfile.ZipFile(source)
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
        raise FacebenchError(f"{name} is not a whole zip archive: {cause_of(error)}") from None
    with archive:
        packed = source.stat().st_size if isinstance(source, Path) else len(source.getvalue())
        check_archive(archive, packed, name)
        members = [entry for entry in archive.infolist() if entry.filename[-1:] not in "/\\"]
        files = [_member(archive, member) for member in members]
        counts = Counter(file.name for file in files)
        if repeated := [member for member, count in counts.items() if count > 1]:
            raise FacebenchError(f"{name} holds more than one file named {listing(repeated)}")
        yield files


def check_archive(archive: zipfile.ZipFile, packed: int, name: str) -> None:
    members = archive.infolist()
    _check_count(len(members), name)
    unpacked = sum(member.file_size for member in members)
    most = max(limits.MAX_UNPACKED_BYTES, limits.MAX_EXPANSION * packed)
    limits.check_limit(unpacked, most, name, "bytes when unpacked")
    if any(member.flag_bits & 1 for member in members):
        raise FacebenchError(f"{name} needs a password; unpack it first")


def _check_count(count: int, name: object) -> None:
    if count > limits.MAX_FILES:
        raise FacebenchError(f"{name} holds more than the limit of {limits.MAX_FILES:,} files")


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> File:
    parts = member.filename.replace("\\", "/").split("/")
    name = "/".join(part for part in parts if part not in ("", ".", ".."))
    return File(plain_text(name), lambda: member.file_size, partial(archive.open, member))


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
