"""Where facebench keeps things, and how it writes them: whole, and one writer at a time."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock, SoftFileLock, Timeout

from facebench.errors import FacebenchError

PathLike = str | Path

OWN_FOLDER = ".facebench"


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


@dataclass(frozen=True)
class StagedFolder:
    """A folder that gets many files: all of them or none, from one command at a time.

    Files are made in .facebench/staging. Renaming that to .facebench/ready commits them; they are
    then moved into place, by the next command if this one is killed. That command also clears what
    a killed one had not committed.
    """

    path: Path

    @contextmanager
    def locked(self) -> Iterator[None]:
        if self.path.exists() and not self.path.is_dir():
            raise FacebenchError(f"{self.path} is a file; choose a folder")
        made = [each for each in self.own.parents if not each.exists()]
        self.own.mkdir(parents=True, exist_ok=True)
        refusal = f"another run is writing to {self.path}; wait for it, or choose another --out"
        with locked(self.own / "lock", refusal):
            try:
                self._settle()
                yield
            finally:
                self._settle()
                self._remove_if_unused(made)

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """While it is locked: yield a folder whose files move here if the block succeeds."""
        staging = self.own / "staging"
        staging.mkdir()
        yield staging
        staging.rename(self.own / "ready")
        self._settle()

    @property
    def own(self) -> Path:
        return self.path / OWN_FOLDER

    def _settle(self) -> None:
        shutil.rmtree(self.own / "staging", ignore_errors=True)
        if (ready := self.own / "ready").is_dir():
            self._move_into_place(ready)
            shutil.rmtree(ready)

    def _move_into_place(self, ready: Path) -> None:
        for name in files_in(ready):
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (ready / name).replace(self.path / name)

    def _remove_if_unused(self, made: list[Path]) -> None:
        """A command that wrote nothing leaves nothing."""
        with suppress(OSError):
            if {entry.name for entry in self.own.iterdir()} <= {"lock"}:
                (self.own / "lock").unlink(missing_ok=True)
                for folder in (self.own, *made):
                    folder.rmdir()


def files_in(folder: Path) -> list[str]:
    """The path of each file below `folder`, from there."""
    files = (each for each in folder.rglob("*") if each.is_file())
    return sorted(each.relative_to(folder).as_posix() for each in files)
