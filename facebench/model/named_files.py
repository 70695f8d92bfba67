"""The files that a saved model's steps name, such as a network's weights.

The model holds each file's digest, and two routes to it: from the model's own folder, so that a
project can move as a whole, and from the root, so that the model can move alone. Models are shared,
so a route holds a checksum in place of each folder's name.
"""

import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from facebench.digests import content_digest
from facebench.errors import FacebenchError

Route = list[int | str]  # a place to start from, then ".." or a name's checksum for each step


class NamedFile(NamedTuple):
    name: str  # stands for it in the steps' parameters
    digest: str
    routes: list[Route]

    @classmethod
    def of(cls, file: Path, name: str, folder: Path) -> Self:
        """For a model that is saved in `folder`."""
        real = file.expanduser().resolve()
        routes: list[Route] = [[real.anchor, *map(_step, real.parts[1:])]]
        if real.anchor == folder.anchor:
            routes.insert(0, [".", *map(_step, Path(os.path.relpath(real, folder)).parts)])
        return cls(name, content_digest(real), routes)

    def found_from(self, folder: Path) -> Path:
        """Where it is now, for a model that lies in `folder`."""
        present = [path for path in self._places(folder) if path.exists()]
        for path in present:
            if content_digest(path) == self.digest:
                return path
        if present:
            raise FacebenchError(
                f"it was trained with {present[0]}, which has changed; "
                "put that file back, or train the model again"
            )
        raise FacebenchError(
            f"it was trained with {self.name}, which is missing; "
            "put that file beside the model, or train the model again"
        )

    def _places(self, folder: Path) -> Iterator[Path]:
        yield Path(self.name).expanduser()
        for start, *steps in self.routes:
            with suppress(OSError, StopIteration):
                yield _followed(folder / str(start), steps)
        yield folder / Path(self.name).name


def public_names(files: Iterable[Path]) -> dict[Path, str]:
    """A name of its own for each file. Only a path below the working folder is kept as written."""
    names: dict[Path, str] = {}
    for file in dict.fromkeys(files):
        is_below = not file.anchor and ".." not in file.parts and file.parts[0][0] != "~"
        name = file.as_posix() if is_below else file.name
        names[file] = f"{len(names)}/{name}" if name in names.values() else name
    return names


def renamed(value: Any, names: Mapping[Path, str]) -> Any:
    """Parameters or a fitted state, with each of these files under its other name."""
    if isinstance(value, str | Path):
        return names.get(Path(value), value)
    if isinstance(value, dict):
        return {key: item if key == "kind" else renamed(item, names) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [renamed(item, names) for item in value]
    return value


def _step(name: str) -> int | str:
    return name if name == ".." else zlib.crc32(os.fsencode(name))


def _followed(place: Path, steps: Route) -> Path:
    for step in steps:
        if step == "..":
            place = place.parent
        else:
            place = next(each for each in place.iterdir() if _step(each.name) == step)
    return place
