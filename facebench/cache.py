"""The disk cache: a file for each entry, named by a digest of all that it was computed from.

Crops and embeddings are biometric data, so only its owner can read an entry. Reading one runs no
code, and a damaged one counts as absent.
"""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from facebench.digests import code_digest, digest
from facebench.packing import DAMAGED, pack, unpack
from facebench.parameters import Positive, converted
from facebench.storage import cache_folder

log = logging.getLogger("facebench")

LIMIT_VARIABLE = "FACEBENCH_CACHE_GB"
BLOCK_BYTES = 4096  # Even the smallest file takes this much of the disk.
_OWN_FILE = re.compile(r"[0-9a-f]{64}\.npz|\.[0-9a-f]{32}\.part")

Value = TypeVar("Value")

_is_on = ContextVar("is_on", default=True)


@contextmanager
def caching(is_on: bool) -> Iterator[None]:
    """If not `is_on`, nothing within the block reads or writes the cache."""
    token = _is_on.set(is_on and _is_on.get())
    try:
        yield
    finally:
        _is_on.reset(token)


def is_caching() -> bool:
    return _is_on.get()


class Entry(NamedTuple):
    last_used: int
    size: int
    path: Path


@dataclass
class Cache:
    """One kind of entry. Beyond its limit, those that have gone unused for longest are removed.

    A key is anything that `digest` takes, and need not hold our code or the libraries' versions. A
    value is made of arrays, numbers, text, lists and dicts; a tuple comes back as a list.
    """

    subfolder: str
    default_gigabytes: float
    # By folder, since FACEBENCH_CACHE may change: the bytes to write before it is measured again.
    _allowance: dict[Path, float] = field(default_factory=dict)
    _unwritable: set[Path] = field(default_factory=set)

    @property
    def folder(self) -> Path:
        return cache_folder() / self.subfolder

    @property
    def limit(self) -> float:
        """In bytes."""
        gigabytes = os.environ.get(LIMIT_VARIABLE) or self.default_gigabytes
        return 1e9 * converted(gigabytes, Positive, LIMIT_VARIABLE)

    def value(self, key: object, compute: Callable[[], Value]) -> Value:
        """The value kept under `key`, or else a new one, which is kept."""
        if not is_caching():
            return compute()
        key = digest(key)  # It may hold an image, which is then read only once.
        if (value := self.get(key)) is None:
            value = compute()
            self.put(key, value)
        return value

    def get(self, key: object) -> Any:
        """None if there is no such entry."""
        if not is_caching():
            return None
        path = self._path(key)
        try:
            name, value = unpack(path)
        except (OSError, *DAMAGED):
            return None
        with suppress(OSError):
            os.utime(path)  # An entry in use is not among the oldest.
        return value if name == path.name else None

    def put(self, key: object, value: object) -> None:
        folder = self.folder
        if not is_caching() or folder in self._unwritable:
            return
        path = self._path(key)
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            pack([path.name, value], path, private=True)
            self._make_room_for(path)
        except OSError as error:  # The work can go on without it.
            log.warning("Cannot write to the cache in %s: %s.", folder, error.strerror)
            self._unwritable.add(folder)

    def entries(self) -> list[Entry]:
        """Every file that the cache wrote, and no other."""
        paths = [path for path in self.folder.glob("*") if _OWN_FILE.fullmatch(path.name)]
        paths += self.folder.parent.glob(f"{self.folder.name}.sqlite*")  # as version 0.2 kept them
        entries = []
        for path in paths:
            with suppress(FileNotFoundError):  # Another run has just removed it.
                entries.append(_entry(path))
        return entries

    def clear(self) -> None:
        for entry in self.entries():
            entry.path.unlink(missing_ok=True)

    def _path(self, key: object) -> Path:
        return self.folder / f"{digest(code_digest(), key)}.npz"

    def _make_room_for(self, new: Path) -> None:
        """Measuring is slow, so a process does it at its first entry, and then now and again."""
        allowance = self._allowance.get(new.parent, 0)
        with suppress(FileNotFoundError):
            allowance -= _entry(new).size
        if allowance < 0:
            room = self.limit
            allowance = room / 20
            for entry in sorted(self.entries(), reverse=True):
                room -= entry.size
                if room < 0:
                    entry.path.unlink(missing_ok=True)
        self._allowance[new.parent] = allowance


def _entry(path: Path) -> Entry:
    status = path.stat()
    return Entry(status.st_mtime_ns, max(status.st_size, BLOCK_BYTES), path)


OUTCOMES = Cache("outcomes", 2)
CROPS = Cache("biometric/crops", 2)
EMBEDDINGS = Cache("biometric/embeddings", 0.5)
