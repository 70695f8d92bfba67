"""Writing a results folder, never over what someone else wrote or over results on other data.

The digests of what was written stay in .facebench, which is how a later run knows its own files.
"""

import json
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from facebench.digests import content_digest
from facebench.errors import FacebenchError, first_few
from facebench.storage import OWN_FOLDER, StagedFolder, files_in

PATHS = f"{OWN_FOLDER}/paths.json"  # where the data was, which is nobody else's business

# These show photographs, are large, private or differ between runs, so they are seldom under
# version control. Their digests are kept apart, so a folder can be checked out without them.
LOCAL = (
    "figures/photo-*",
    "photos.npz",
    "manifest.json",
    "report.html",
    "scores.npz",
    PATHS,
)
EARLIER = "earlier"  # the folder that results on other data move to

_RECORDS = {"shared.json": False, "local.json": True}  # whether each is for the LOCAL files

Digests = dict[str, str]


class ResultsFolder(StagedFolder):
    @contextmanager
    def writing(self, expected: Iterable[str] = (), kept: Collection[str] = ()) -> Iterator[Path]:
        """Yield a folder to write in. Clashes with `expected` names are refused before any work.

        Of the last run's files, only those in `kept` stay without being written again.
        """
        self._refuse_clashes(dict.fromkeys(expected, "unwritten"))
        with self.staging() as staging:
            yield staging
            names = (name for name in files_in(staging) if not name.startswith(f"{EARLIER}/"))
            new = {name: _digest(staging / name) for name in names}
            self._refuse_clashes(new)
            old = {name: digest for name, digest in self.written().items() if name in kept}
            _record(old | new, staging)

    def set_aside(self, name: str, staging: Path) -> Path:
        """Keep today's results, as a results folder of their own. Gives where that will be."""
        place, number = Path(EARLIER, name), 1
        while (self.path / place).exists():
            number += 1
            place = Path(EARLIER, f"{name}-{number}")
        kept = self.intact()
        for file in kept:
            (staging / place / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self.path / file, staging / place / file)
        _record(kept, staging / place)
        return self.path / place

    def written(self) -> Digests:
        """What the last run wrote here."""
        return _recorded(self.path)

    def intact(self) -> Digests:
        """What the last run wrote here, and nobody has changed since."""
        written = self.written().items()
        return {name: digest for name, digest in written if _digest(self.path / name) == digest}

    def _refuse_clashes(self, new: Digests) -> None:
        written = self.written()
        foreign = [
            name
            for name, digest in new.items()
            if name != PATHS
            if (self.path / name).exists() or (self.path / name).is_symlink()
            if _digest(self.path / name) not in (digest, written.get(name))
        ]
        folders = {str(PurePosixPath(name).parent) for name in new}
        foreign += [name for name in sorted(folders) if (self.path / name).is_file()]
        if foreign:
            raise FacebenchError(
                f"{self.path} holds {first_few(foreign)}, which facebench did not write or which "
                "has been edited since; move that away, or choose another --out"
            )

    def _move_into_place(self, ready: Path) -> None:
        """First remove the last run's files that this one lacks, while their records remain."""
        if all((ready / OWN_FOLDER / record).exists() for record in _RECORDS):
            new = _recorded(ready)
            for name, digest in self.written().items():
                if name not in new and _digest(self.path / name) == digest:
                    (self.path / name).unlink()
        super()._move_into_place(ready)


def _digest(path: Path) -> str:
    return content_digest(path) if path.is_file() and not path.is_symlink() else "not a file"


def _record(digests: Digests, folder: Path) -> None:
    (folder / OWN_FOLDER).mkdir(parents=True, exist_ok=True)
    for record, local in _RECORDS.items():
        part = {name: digests[name] for name in sorted(digests) if _is_local(name) == local}
        text = json.dumps(part, indent=1) + "\n"
        (folder / OWN_FOLDER / record).write_text(text, encoding="ascii", newline="")


def _is_local(name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in LOCAL)


def _recorded(folder: Path) -> Digests:
    records = (_read_record(folder / OWN_FOLDER / record) for record in _RECORDS)
    return {name: digest for record in records for name, digest in record.items()}


def _read_record(path: Path) -> Digests:
    """Nothing, if the record is absent or damaged: then no file counts as ours."""
    try:
        digests = json.loads(path.read_bytes())
        names = {name: PurePosixPath(name) for name in digests}
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return {}
    inside = (name for name, at in names.items() if not at.is_absolute() and ".." not in at.parts)
    return {name: digests[name] for name in inside}
