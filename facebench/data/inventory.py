"""What a source holds, before any pixel is read: who is in each image, and where it is."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from facebench.data.faces import Listing
from facebench.data.files import File, unwrapped
from facebench.data.labels import (
    ANY_SIDE,
    SIDE_WORDS,
    as_sides,
    by_person,
    numeric_order,
    squashed,
    words_in,
)
from facebench.data.levels import Scale

_FILLER = r"(?:sets?|data|dataset|database|db|images?|imgs?|faces?|photos?|pics?|dir|folder|\d)*"
_NOTHING_BUT_A_SIDE = re.compile(rf"{_FILLER}({ANY_SIDE}){_FILLER}")


class Inventory(NamedTuple):
    listing: Listing
    pictures: Sequence[Any]  # for each image, whatever its source reads it from
    is_guessed: bool = False  # the labels were read from paths, with no key to say how
    is_own: bool = False  # facebench wrote it, so its labels and levels are as they are meant
    model_scale: Scale | None = None  # if it is for a model: what its training images had

    def take(self, positions: Sequence[int] | np.ndarray) -> "Inventory":
        pictures = [self.pictures[position] for position in positions]
        return self._replace(listing=self.listing.take(positions), pictures=pictures)

    def relabelled(self, labels: np.ndarray) -> "Inventory":
        """Under labels that join some people, whose images then come in order of name."""
        by_name = in_path_order(self.listing.names.tolist())
        order = [by_name[i] for i in by_person(labels[by_name].tolist())]
        taken = self.take(order)
        return taken._replace(listing=taken.listing.with_labels(labels[order]))


def inventory_of(
    files: list[File],
    labels: Sequence[str],
    sides: list[str] | None,
    metadata: Mapping[str, Sequence[str]],
    first: Sequence[str] = (),
    skipped: Sequence[str] = (),
) -> Inventory:
    """Image files in numeric order: by person, then by path. The people in `first` lead."""
    names = unwrapped([file.name for file in files])
    order = in_path_order(names)
    order = [order[i] for i in by_person([labels[i] for i in order], first)]
    listing = Listing(
        np.array(labels)[order],
        np.array(names)[order],
        None if sides is None else np.array(sides)[order],
        {key: np.array(values)[order] for key, values in metadata.items()},
        skipped=skipped,
    )
    return Inventory(listing, [files[i] for i in order])


def in_path_order(paths: list[str]) -> list[int]:
    inner, _ = without_sides(paths)
    keys = [(numeric_order(each), path) for each, path in zip(inner, paths, strict=True)]
    return sorted(range(len(paths)), key=keys.__getitem__)


def without_sides(paths: list[str]) -> tuple[list[str], list[str] | None]:
    """The paths without their level of folders such as train/ and test/, and each one's side."""
    folders = [folder.split("/") for folder in {path.rpartition("/")[0] for path in paths}]
    for depth in range(min(map(len, folders))):
        names = {folder[depth] for folder in folders}
        sides = {name: side_named(name) or _side_among_words(name) for name in names}
        if all(sides.values()) and len(set(sides.values())) > 1:
            parts = [path.split("/") for path in paths]
            inner = ["/".join(each[:depth] + each[depth + 1 :]) for each in parts]
            return inner, as_sides(sides[each[depth]] for each in parts)
    return paths, None


def side_named(folder: str) -> str:
    """The side of a folder such as `train` or `TestDatabase`, whose name says nothing else."""
    match = _NOTHING_BUT_A_SIDE.fullmatch(squashed(folder))
    return SIDE_WORDS[match[1]] if match else ""


def _side_among_words(name: str) -> str:
    sides = {SIDE_WORDS[word] for word in words_in(name) if word in SIDE_WORDS}
    return sides.pop() if len(sides) == 1 else ""
