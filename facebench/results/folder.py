"""Writing a results folder: all of it or none, and never over what someone else wrote.

Files are made in .facebench/staging. Renaming that to .facebench/ready commits them; they are
then moved into place, by the next command if this one is killed. The digests of what was
written stay in .facebench, which is how a later run knows its own files.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout

from facebench.errors import FacebenchError, listing

# These show photographs or differ between runs, so they are seldom under version control. Their
# digests are kept apart, so that a folder can be checked out without them.
LOCAL = ("figures/photo-*", "photos.npz", "manifest.json", "report.html", "scores.npz")

Digests = dict[str, str]


@dataclass(frozen=True)
class ResultsFolder:
    path: Path

    @contextmanager
    def locked(self) -> Iterator[None]:
        if self.path.exists() and not self.path.is_dir():
            raise FacebenchError(f"{self.path} is a file; results need a folder")
        made = [each for each in (self._own, *self._own.parents) if not each.exists()]
        self._own.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._own / "lock").acquire(blocking=False)
        except Timeout:
            raise FacebenchError(
                f"another run is writing to {self.path}; wait for it, or choose another --out"
            ) from None
        with lock:
            try:
                self._move_into_place()
                yield
            finally:
                shutil.rmtree(self._own / "staging", ignore_errors=True)
                self._move_into_place()
                if not self.written():
                    self._remove(made)

    @contextmanager
    def writing(self, expected: Iterable[str] = (), keep_others: bool = False) -> Iterator[Path]:
        """Yield a folder to write in. Clashes with `expected` names are refused before any work."""
        self._refuse_clashes(dict.fromkeys(expected, ""))
        staging = self._own / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        (files := staging / "files").mkdir(parents=True)
        yield files
        names = sorted(each.relative_to(files) for each in files.rglob("*") if each.is_file())
        new = {name.as_posix(): _digest(files / name) for name in names}
        self._refuse_clashes(new)
        _write_json(staging / "digests.json", self.written() | new if keep_others else new)
        staging.rename(self._own / "ready")
        self._move_into_place()

    def written(self) -> Digests:
        """What the last run wrote here."""
        records = (_read_json(self._own / name) for name in ("shared.json", "local.json"))
        return {name: digest for record in records for name, digest in record.items()}

    def intact(self) -> Digests:
        """What the last run wrote here, and nobody has changed since."""
        written = self.written().items()
        return {name: digest for name, digest in written if _digest(self.path / name) == digest}

    @property
    def _own(self) -> Path:
        return self.path / ".facebench"

    def _refuse_clashes(self, new: Digests) -> None:
        written = self.written()
        foreign = [
            name
            for name, digest in new.items()
            if (self.path / name).exists() or (self.path / name).is_symlink()
            if _digest(self.path / name) not in (digest, written.get(name))
        ]
        folders = {str(PurePosixPath(name).parent) for name in new}
        foreign += [name for name in sorted(folders) if (self.path / name).is_file()]
        if foreign:
            raise FacebenchError(
                f"{self.path} holds {listing(foreign)}, which facebench did not write or which "
                "has been edited since; move that away, or choose another --out"
            )

    def _move_into_place(self) -> None:
        ready = self._own / "ready"
        if (ready / "digests.json").exists():
            new = _read_json(ready / "digests.json")
            for name in new:
                if (ready / "files" / name).exists():
                    (self.path / name).parent.mkdir(exist_ok=True)
                    (ready / "files" / name).replace(self.path / name)
            for name, digest in self.written().items():
                if name not in new and _digest(self.path / name) == digest:
                    (self.path / name).unlink()
            for record, local in (("shared.json", False), ("local.json", True)):
                part = {name: new[name] for name in sorted(new) if _is_local(name) == local}
                _write_json(ready / record, part)
                (ready / record).replace(self._own / record)
            (ready / "digests.json").unlink()
        shutil.rmtree(ready, ignore_errors=True)

    def _remove(self, folders: list[Path]) -> None:
        """A run that wrote nothing leaves nothing."""
        with suppress(OSError):
            (self._own / "lock").unlink(missing_ok=True)
            for folder in folders:
                folder.rmdir()


def _is_local(name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in LOCAL)


def _digest(path: Path) -> str:
    if not path.is_file() or path.is_symlink():
        return "not a file"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _write_json(path: Path, digests: Digests) -> None:
    path.write_text(json.dumps(digests, indent=1) + "\n", encoding="ascii", newline="")


def _read_json(path: Path) -> Digests:
    """Nothing, if the record is absent or damaged: then no file counts as ours."""
    try:
        digests = json.loads(path.read_bytes())
        names = {name: PurePosixPath(name) for name in digests}
    except (FileNotFoundError, ValueError, TypeError):
        return {}
    inside = (name for name, at in names.items() if not at.is_absolute() and ".." not in at.parts)
    return {name: digests[name] for name in inside}
