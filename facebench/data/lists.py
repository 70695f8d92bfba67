"""A CSV list of images: which column is which, and the faces that it names."""

import posixpath
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from facebench.data.faces import Faces
from facebench.data.gather import SIDES, gather, log, selected
from facebench.data.store import disk_file, plain_text
from facebench.data.table import Row, Table, exists, heading_key, located, names_image, read_table
from facebench.errors import FacebenchError, listing, suggestion
from facebench.parameters import Size

_PATH_HEADINGS = {
    stem + ending
    for stem in ("file", "image", "img", "photo", "picture")
    for ending in ("", "path", "name", "file")
} | {"path"}
_LABEL_HEADINGS = {
    stem + ending
    for stem in ("label", "person", "subject", "identity", "class")
    for ending in ("", "s", "id", "name")
}
_SIDE_HEADINGS = {"side", "split", "set", "subset", "partition", "traintest", "train", "istrain"}


def load_list(
    path: Path,
    columns: Mapping[str, str | None],
    encoding: str,
    include: Sequence[str],
    exclude: Sequence[str],
    size: Size | None,
) -> Faces:
    """`columns` gives the user's choice, if any, of the "path", "label" and "side" columns."""
    chosen = {role: heading for role, heading in columns.items() if heading is not None}
    known = _PATH_HEADINGS | _LABEL_HEADINGS
    table = read_table(path, encoding, known | {heading_key(name) for name in chosen.values()})
    path_column, label_column, side_column = _columns(table, chosen)

    names = [_name(row.cell(path_column)) for row in table.rows]
    kept = selected(names, include, exclude)
    rows = [table.rows[position] for position in kept]
    _check_rows(table, rows, path_column, label_column)
    files = [disk_file(names[i], located(table.rows[i].cell(path_column), path)) for i in kept]
    # A doubled or no-break space, which nobody can see, must not make a new person.
    labels = [" ".join(plain_text(row.cell(label_column)).split()) for row in rows]
    _warn_of_lookalikes(labels)
    sides = None if side_column is None else [_side(table, row, side_column) for row in rows]
    return gather(files, labels, sides, size)


def _warn_of_lookalikes(labels: list[str]) -> None:
    seen: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        first = seen.setdefault(unicodedata.normalize("NFKC", label).casefold(), label)
        if first != label:
            log.warning("The labels '%s' and '%s' count as two people.", first, label)


def _name(cell: str) -> str:
    return posixpath.normpath(plain_text(cell).replace("\\", "/"))


def _columns(table: Table, chosen: Mapping[str, str]) -> tuple[int, int, int | None]:
    """The path, label and side columns: as chosen, else by heading, else by what they hold."""
    width = max(len(table.header), max(len(row.cells) for row in table.rows))
    given = {role: _chosen_column(table, role, name, width) for role, name in chosen.items()}
    free = [column for column in range(width) if column not in given.values()]
    path = given["path"] if "path" in given else _path_column(table, free)
    free = [c for c in free if c != path and any(row.cell(c) for row in table.rows)]
    side = given["side"] if "side" in given else _side_column(table, free)
    free = [column for column in free if column != side]
    return path, given["label"] if "label" in given else _label_column(table, free), side


def _chosen_column(table: Table, role: str, name: str, width: int) -> int:
    titles = [table.title(column) for column in range(width)]
    if name in titles:
        return titles.index(name)
    if matches := _headed(table, range(width), {heading_key(name)}):
        return matches[0]
    raise FacebenchError(
        f"{role}_column: {table.path} has no column '{name}'; {suggestion(name, titles)}"
    )


def _headed(table: Table, columns: Sequence[int], headings: set[str]) -> list[int]:
    return [column for column in columns if heading_key(table.title(column)) in headings]


def _path_column(table: Table, free: list[int]) -> int:
    sample = table.rows[:20]
    headed = _headed(table, free, _PATH_HEADINGS)
    found = [c for c in free if any(exists(row.cell(c), table.path) for row in sample)]
    likely = [c for c in free if any(names_image(row.cell(c), table.path) for row in sample)]
    candidates = [column for column in headed if column in found] or found or headed or likely
    if len(candidates) != 1:
        raise _undecided(table, "path", candidates or free)
    return candidates[0]


def _side_column(table: Table, free: list[int]) -> int | None:
    headed = _headed(table, free, _SIDE_HEADINGS)
    candidates = []
    for column in set(free) - set(_headed(table, free, _LABEL_HEADINGS)):
        values = {row.cell(column).casefold() for row in table.rows}
        sides = {SIDES[value] for value in values if value in SIDES}
        if values <= SIDES.keys() or len(sides) == 2 or (sides and column in headed):
            candidates.append(column)
        elif column in headed:
            log.warning(
                "Ignoring the column '%s': it says neither train nor test", table.title(column)
            )
    if len(candidates) > 1:
        raise _undecided(table, "side", sorted(candidates))
    return candidates[0] if candidates else None


def _label_column(table: Table, free: list[int]) -> int:
    if not free:
        raise FacebenchError(f"{table.path} has no labels; each row needs a path and a label")
    candidates = _headed(table, free, _LABEL_HEADINGS) or _headed(table, free, {"name"}) or free
    # Columns such as a number and a name are one choice, if they group the rows alike.
    groups = {tuple(row.cell(column) for column in candidates) for row in table.rows}
    if any(len(set(values)) < len(groups) for values in zip(*groups, strict=True)):
        raise _undecided(table, "label", candidates)
    return candidates[0]


def _undecided(table: Table, role: str, candidates: list[int]) -> FacebenchError:
    first = table.rows[0]
    choices = [
        f"{table.title(column)} (such as '{first.cell(column):.40}')" for column in candidates
    ]
    return FacebenchError(
        f"cannot tell which column of {table.path} holds the {role}; "
        f"set data.{role}_column to one of: {listing(choices)}"
    )


def _check_rows(table: Table, rows: list[Row], path: int, label: int) -> None:
    for row in rows:
        where = f"{table.path}, line {row.line}"
        if not row.cell(path) or not row.cell(label):
            missing = "label" if row.cell(path) else "path"
            raise FacebenchError(f"{where} has no {missing}: {' | '.join(row.filled):.80}")
        if any("\n" in row.cell(column) for column in (path, label)):
            raise FacebenchError(f"{where} ends a value of several lines; is a quote unclosed?")
        if table.header and any(row.cells[len(table.header) :]):
            raise FacebenchError(
                f"{where} has more cells than the header; put quotes round a value that holds "
                "the separator"
            )
    if lost := [row for row in rows if not exists(row.cell(path), table.path)]:
        raise FacebenchError(
            f"{table.path} lists files that do not exist: "
            f"{listing((f'{row.cell(path):.200} (line {row.line})' for row in lost), 3)}. "
            f"Paths are relative to {table.path.absolute().parent}"
        )


def _side(table: Table, row: Row, column: int) -> str:
    if side := SIDES.get(row.cell(column).casefold()):
        return side
    raise FacebenchError(
        f"{table.path}, line {row.line}: column {table.title(column)} should say train or test, "
        f"and says '{row.cell(column):.40}'"
    )
