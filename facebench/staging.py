"""Writing many files into a folder: all of them or none, by one command at a time.

Files are made in .facebench/staging. Renaming that to .facebench/ready commits them; they are
then moved into place, by the next command if this one is killed. That command also clears what a
killed one had not committed.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from facebench.errors import FacebenchError
from facebench.files import locked

OWN_FOLDER = ".facebench"


@dataclass(frozen=True)
class StagedFolder:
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
