"""What the networks have computed, kept on disk under a digest of all that it came from.

Crops and embeddings are biometric data, so only their owner can read the files.
"""

import hashlib
import logging
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from threading import RLock

import PIL

from facebench.files import cache_folder, digest
from facebench.networks.runtime import opencv_version
from facebench.source import PACKAGE, code_digest

log = logging.getLogger("facebench")

PATIENCE = 30.0  # seconds to wait while another process writes

_is_on = ContextVar("is_on", default=True)


@contextmanager
def caching(is_on: bool) -> Iterator[None]:
    """If not `is_on`, nothing within the block reads or writes these caches."""
    token = _is_on.set(is_on and _is_on.get())
    try:
        yield
    finally:
        _is_on.reset(token)


def key_of(*parts: bytes) -> bytes:
    key = hashlib.sha256(_code_digest())
    for part in parts:
        key.update(len(part).to_bytes(8))
        key.update(part)
    return key.digest()


@cache
def _code_digest() -> bytes:
    """Of the code that reads, aligns and embeds, so that changed code meets no old result."""
    files = (
        file for part in ("networks", "data", "imaging") for file in (PACKAGE / part).rglob("*.py")
    )
    return digest(opencv_version(), PIL.__version__, code_digest(files)).encode()


class DiskCache:
    """One SQLite file, which processes can share. When it is full, the oldest entries go."""

    def __init__(self, name: str, most_bytes: int) -> None:
        self.name, self.most_bytes = name, most_bytes
        self._lock = RLock()
        self._unusable: set[Path] = set()
        self._database: sqlite3.Connection | None = None
        self._opened_as: tuple[int, Path, int] | None = None  # process, file and inode

    @property
    def path(self) -> Path:
        return cache_folder().joinpath("biometric", f"{self.name}.sqlite")

    def value(self, key: bytes, compute: Callable[[], bytes]) -> bytes:
        """The value kept under `key`, or else a new one, which is kept."""
        if not _is_on.get():
            return compute()
        query = "SELECT value, checksum FROM entries WHERE key = ?"
        row = self._attempt(lambda database: database.execute(query, [key]).fetchone())
        if row and isinstance(row[0], bytes) and zlib.crc32(key + row[0]) == row[1]:
            return row[0]
        value = compute()
        self._attempt(lambda database: self._add(database, key, value))
        return value

    def usage(self) -> tuple[int, int]:
        """The number of entries, and the bytes on disk."""
        if not self.path.is_file():
            return 0, 0
        query = "SELECT count(*) FROM entries"
        row = self._attempt(lambda database: database.execute(query).fetchone())
        return (row[0], self.path.stat().st_size) if row else (0, 0)

    def clear(self) -> None:
        self._close()
        for path in self.path.parent.glob(f"{self.path.name}*"):  # with any journal
            path.unlink(missing_ok=True)

    def _add(self, database: sqlite3.Connection, key: bytes, value: bytes) -> None:
        entry = [key, zlib.crc32(key + value), value]
        database.execute("REPLACE INTO entries VALUES (?, ?, ?)", entry)
        [pages], [free], [page_bytes] = (
            database.execute(f"PRAGMA {name}").fetchone()
            for name in ("page_count", "freelist_count", "page_size")
        )
        if (pages - free) * page_bytes > self.most_bytes:
            oldest_tenth = "SELECT min(rowid) + (max(rowid) - min(rowid)) / 10 FROM entries"
            database.execute(f"DELETE FROM entries WHERE rowid <= ({oldest_tenth})")

    def _attempt(self, action: Callable[[sqlite3.Connection], tuple | None]) -> tuple | None:
        """None if the cache fails: the work can go on without it."""
        path = self.path
        if path in self._unusable:
            return None
        try:
            with self._lock, self._opened(path) as database:
                return action(database)
        except (OSError, sqlite3.OperationalError) as error:
            log.warning("Cannot use the cache in %s: %s.", path.parent, error)
            self._unusable.add(path)
        except sqlite3.DatabaseError:  # It is damaged.
            self.clear()
        return None

    def _opened(self, path: Path) -> sqlite3.Connection:
        """The connection lasts until the file is cleared: opening costs more than reading."""
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
        identity = (os.getpid(), path, path.stat().st_ino)
        if self._database is None or identity != self._opened_as:
            self._close()
            self._database = sqlite3.connect(path, timeout=PATIENCE, check_same_thread=False)
            # A power cut may damage the file, which costs less than always waiting for the disk.
            self._database.executescript(
                "PRAGMA synchronous = OFF; PRAGMA journal_mode = TRUNCATE;"
                "CREATE TABLE IF NOT EXISTS entries (key UNIQUE, checksum, value)"
            )
            self._opened_as = identity
        return self._database

    def _close(self) -> None:
        with self._lock:
            if self._database is not None:
                self._database.close()
            self._database = None


CROPS = DiskCache("crops", 2_000_000_000)
EMBEDDINGS = DiskCache("embeddings", 500_000_000)
