"""The files in a zip or tar archive. An archive stays open for as long as they are in use."""

import io
import posixpath
import shutil
import tarfile
import tempfile
import weakref
import zipfile
from collections import Counter
from functools import partial
from pathlib import Path
from typing import IO

from facebench.data import limits
from facebench.data.files import File, cause_of, check_count, files_under, plain_text
from facebench.errors import FacebenchError, first_few

TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")


def files_in(path: Path) -> list[File]:
    """Every file under a folder, or in an archive, named relative to it."""
    if path.is_dir():
        return files_under(path)
    if not path.is_file():
        raise FacebenchError(f"there is no folder or file at {path}")
    if path.name.lower().endswith(TAR_SUFFIXES):
        return _tarred_files(path)
    return zipped_files(path, str(path))


def zipped_files(source: Path | io.BytesIO, name: str) -> list[File]:
    try:
        archive = _opened_zip(source)
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
        raise FacebenchError(f"{name} is not a whole zip archive: {cause_of(error)}") from None
    packed = source.stat().st_size if isinstance(source, Path) else len(source.getvalue())
    check_zip(archive, packed, name)
    members = [entry for entry in archive.infolist() if entry.filename[-1:] not in "/\\"]
    return _distinct([_zipped(archive, member) for member in members], name)


def _opened_zip(source: Path | io.BytesIO) -> zipfile.ZipFile:
    try:  # macOS and `zip` write UTF-8 names without marking them so.
        return zipfile.ZipFile(source, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(source)


def check_zip(archive: zipfile.ZipFile, packed: int, name: str) -> None:
    members = archive.infolist()
    check_count(len(members), name)
    _check_unpacked(sum(member.file_size for member in members), packed, name)
    if any(member.flag_bits & 1 for member in members):
        raise FacebenchError(f"{name} needs a password; unpack it first")


def _check_unpacked(unpacked: int, packed: int, name: object) -> None:
    most = max(limits.MAX_UNPACKED_BYTES, limits.MAX_EXPANSION * packed)
    limits.check_limit(unpacked, most, name, "bytes when unpacked")


def _zipped(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> File:
    return File(_name(member.filename), lambda: member.file_size, partial(archive.open, member))


def _name(written: str) -> str:
    parts = written.replace("\\", "/").split("/")
    return plain_text("/".join(part for part in parts if part not in ("", ".", "..")))


def _distinct(files: list[File], name: str) -> list[File]:
    counts = Counter(file.name for file in files)
    if repeated := [member for member, count in counts.items() if count > 1]:
        raise FacebenchError(f"{name} holds more than one file named {first_few(repeated)}")
    return files


class _Spool:
    """A nameless scratch file, since a compressed tar archive can be read only in its own order."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 (it is closed with the spool)
        weakref.finalize(self, self.file.close)

    def add(self, name: str, content: IO[bytes]) -> File:
        start = self.file.tell()
        shutil.copyfileobj(content, self.file)
        size = self.file.tell() - start
        return File(name, lambda: size, partial(self._read, start, size))

    def _read(self, start: int, size: int) -> IO[bytes]:
        self.file.seek(start)
        return io.BytesIO(self.file.read(min(size, limits.MAX_FILE_BYTES)))


def _tarred_files(path: Path) -> list[File]:
    files, links = [], {}
    spool, packed = _Spool(), path.stat().st_size
    try:
        with tarfile.open(path) as archive:
            for count, member in enumerate(archive, 1):
                check_count(count, path)
                _check_unpacked(spool.file.tell() + member.size, packed, path)
                if member.islnk() or member.issym():
                    folder = posixpath.dirname(member.name) if member.issym() else ""
                    target = posixpath.normpath(posixpath.join(folder, member.linkname))
                    links[_name(member.name)] = _name(target)
                elif member.isfile() and (content := archive.extractfile(member)):
                    files.append(spool.add(_name(member.name), content))
            # tarfile stops quietly at a damaged header. A whole archive goes on with zeros.
            rest = archive.fileobj.read(2**24) if archive.fileobj else b""
            if not rest or rest.strip(b"\0"):
                raise tarfile.ReadError("its end is missing or damaged")
    except FacebenchError:
        raise
    except Exception as error:  # each kind of compression has errors of its own
        cause = cause_of(error).partition("\n")[0].rstrip(":")
        raise FacebenchError(f"{path} is not a whole tar archive: {cause}") from None
    by_name = {file.name: file for file in files}
    if lost := [name for name, target in links.items() if target not in by_name]:
        raise FacebenchError(f"{path} has links to no file in it: {first_few(lost, 3)}; unpack it")
    files += [by_name[target]._replace(name=name) for name, target in links.items()]
    return _distinct(files, str(path))
