"""A list of images: the files that it names, with their labels, sides and metadata."""

import logging
import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from facebench.data.files import disk_file, located, selected, unwrapped
from facebench.data.inventory import Inventory, inventory_of
from facebench.data.labels import SIDE_WORDS, as_sides, counted_labels, squashed
from facebench.data.sources import Globs, ImageSource, check_one_way
from facebench.data.table import Table, names_file, read_table
from facebench.errors import FacebenchError, first_few
from facebench.parameters import Count

log = logging.getLogger("facebench")

PATH_HEADINGS = {"path"} | {
    stem + ending
    for stem in ("file", "image", "img", "photo", "picture")
    for ending in ("", "path", "name", "file")
}
LABEL_HEADINGS = {
    stem + ending
    for stem in ("label", "person", "subject", "identity", "class")
    for ending in ("", "s", "id", "name")
}
HEADINGS = PATH_HEADINGS | LABEL_HEADINGS | {"name", "target"}
_SIDE_HEADINGS = {"side", "split", "set", "subset", "partition", "traintest", "train", "istrain"}
_NEVER_LABELS = {
    *("session", "pose", "light", "lighting", "illumination", "expression", "emotion", "camera"),
    *("age", "gender", "sex", "date", "fold", "index", "width", "height", "note", "notes"),
}
_SAMPLE = 20  # rows


@dataclass(frozen=True)
class ImageList(ImageSource):
    """A CSV list of image paths and labels, with optional sides and metadata."""

    path: Path
    path_column: str | None = None
    label_column: str | None = None
    side_column: str | None = None
    encoding: str = "utf-8-sig"
    include: Globs = ()
    exclude: Globs = ()
    per_person: Count | None = None

    def _find(self) -> Inventory:
        check_one_way("label_column", self.label_column, self.per_person)
        table, roles = self._table()
        paths = [posixpath.normpath(cell.replace("\\", "/")) for cell in table.texts[roles["path"]]]
        kept = selected(paths, self.include, self.exclude)
        texts = {column: cells[kept] for column, cells in table.texts.items()}
        table = replace(table, lines=table.lines[kept], texts=texts)
        places = _places(table, table.filled(roles["path"], "path"))
        files = [disk_file(paths[row], place) for row, place in zip(kept, places, strict=True)]
        if self.per_person:
            counted = counted_labels(len(paths), self.per_person)
            labels = [counted[row] for row in kept]
        else:
            labels = labels_in(table, roles["label"])
        sides = _sides(table, roles["side"]) if "side" in roles else None
        return inventory_of(files, labels, sides, metadata_in(table, _free(table, roles)))

    def _table(self) -> tuple[Table, dict[str, int]]:
        """The list, and its column for each role: as chosen, by heading, or by what it holds."""
        keys = {"path": self.path_column, "label": self.label_column, "side": self.side_column}
        names = {role: name for role, name in keys.items() if name}
        headings = HEADINGS | set(map(squashed, names.values()))
        table = read_table(self.path.expanduser(), self.encoding, headings)
        if not len(table.lines):
            raise FacebenchError(f"{self.path} lists no images; each row needs a path and a label")
        if table.header:
            table.check_width()
        roles = {role: table.named(f"{role}_column", name) for role, name in names.items()}
        if "path" not in roles:
            roles["path"] = _path_column(table, _free(table, roles))
        if self.side_column is None and (sides := _side_columns(table, _free(table, roles))):
            roles["side"] = _only(table, "side", sides)
        if "label" not in roles and self.per_person is None:
            roles["label"] = label_column(table, _free(table, roles), "data.label_column")
        return table, roles


def label_columns(table: Table, columns: Sequence[int], unheaded: Iterable[int]) -> list[int]:
    """Those that are headed as labels, or else the `unheaded` ones that could be."""
    for headings in (LABEL_HEADINGS, {"target", "y", "gnd"}, {"name"}):
        if headed := [column for column in table.headed(headings) if column in columns]:
            return headed
    return [column for column in unheaded if column not in table.headed(_NEVER_LABELS)]


def label_column(table: Table, columns: Sequence[int], key: str) -> int:
    """Several, such as a number and a name, are one choice if they group the rows alike."""
    filled = (column for column in columns if (table.texts[column] != "").any())
    if not (candidates := label_columns(table, columns, filled)):
        raise FacebenchError(
            f"{table.path} has no labels; name their column with {key}. If the rows come "
            "person by person, set data.per_person to the number of images of each"
        )
    groups = set(zip(*(table.texts[column] for column in candidates), strict=True))
    if any(len(set(table.texts[column])) < len(groups) for column in candidates):
        raise FacebenchError(table.undecided("label", key, candidates))
    return candidates[0]


def labels_in(table: Table, column: int) -> list[str]:
    labels = table.filled(column, "label")
    table.refuse(["\n" in label for label in labels], "runs into others; is a quote unclosed?")
    return [" ".join(label.split()) for label in labels]  # A doubled space makes no new person.


def metadata_in(table: Table, columns: Iterable[int]) -> dict[str, list[str]]:
    """Under a header, a column with no heading is a row number or a note, and is left out."""
    metadata: dict[str, list[str]] = {}
    for column in columns:
        key = table.title(column)
        while key == "index" or key in metadata:  # `index` is the place within a person.
            key += "_"
        if column in table.header or not table.header:
            metadata[key] = [" ".join(cell.split()) for cell in table.texts[column]]
    return metadata


def _free(table: Table, roles: dict[str, int]) -> list[int]:
    return [column for column in table.texts if column not in roles.values()]


def _only(table: Table, role: str, columns: list[int]) -> int:
    if len(columns) != 1:
        raise FacebenchError(table.undecided(role, f"data.{role}_column", columns or table.texts))
    return columns[0]


def _path_column(table: Table, free: list[int]) -> int:
    sample, folder = {column: table.texts[column][:_SAMPLE] for column in free}, table.path.parent
    headed = [column for column in table.headed(PATH_HEADINGS) if column in free]
    found = [column for column in free if any(located(cell, folder) for cell in sample[column])]
    likely = [column for column in free if any(map(names_file, sample[column]))]
    return _only(table, "path", [c for c in headed if c in found] or found or headed or likely)


def _side_columns(table: Table, free: list[int]) -> list[int]:
    def holds_sides(column: int) -> bool:
        values = {cell.casefold() for cell in set(table.texts[column])}
        sides = {SIDE_WORDS[value] for value in values & SIDE_WORDS.keys()}
        is_headed = column in table.headed(_SIDE_HEADINGS)
        return values <= SIDE_WORDS.keys() or len(sides) >= (1 if is_headed else 2)

    return [c for c in free if c not in table.headed(LABEL_HEADINGS) and holds_sides(c)]


def _sides(table: Table, column: int) -> list[str]:
    for line, word in zip(table.lines, table.texts[column], strict=True):
        if word.casefold() not in SIDE_WORDS:
            raise FacebenchError(
                f"{table.path}, line {line}: column {table.title(column)} should say train, "
                f"gallery, val or test, and says '{word:.40}'. To keep it as metadata, set "
                "data.side_column to ''"
            )
    return as_sides(table.texts[column])


def _places(table: Table, cells: list[str]) -> list[str]:
    """Where each row's file is."""
    folder = table.path.parent
    places = [located(cell, folder) for cell in cells]
    if not any(places):
        places = [located(cell, folder) for cell in _moved(cells, folder)]
    if lost := [row for row, place in enumerate(places) if not place]:
        raise FacebenchError(
            f"{table.path} lists files that do not exist: "
            f"{first_few((f'{cells[row]:.200} (line {table.lines[row]})' for row in lost), 3)}. "
            f"Paths are relative to {folder.absolute()}"
        )
    return places


def _moved(cells: list[str], folder: Path) -> list[str]:
    """The paths of a list that was written elsewhere, if its images lie beside it now.

    Only folders that all the paths share are changed, so no two files can be confused.
    """
    cells = [cell.replace("\\", "/") for cell in cells]
    tails = unwrapped(cells)
    shared = cells[0].removesuffix(tails[0]).split("/")
    shortened = [["/".join(shared[start:])] for start in range(1, len(shared))]
    beside = sorted(f"{entry.name}/" for entry in folder.iterdir() if entry.is_dir())
    for prefixes in [*shortened, beside]:
        fitting = [p for p in prefixes if any(located(p + t, folder) for t in tails[:_SAMPLE])]
        if len(fitting) == 1:
            log.info("Taking the listed images from %s.", folder / fitting[0])
            return [fitting[0] + tail for tail in tails]
    return cells
