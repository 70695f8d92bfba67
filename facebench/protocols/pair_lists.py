"""A list of pairs, as a CSV or in LFW's or CALFW's format, and its images in the data."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facebench.data.decode import IMAGE_SUFFIX
from facebench.data.faces import Listing
from facebench.data.table import Table, read_table
from facebench.errors import FacebenchError, first_few

SAME_HEADINGS = {"same", "issame", "sameperson", "match", "ismatch", "genuine", "label", "target"}
FOLD_HEADINGS = {"fold", "foldid", "set"}
_NOUNS = ("image", "img", "file", "filename", "path", "photo", "face")
FIRST_HEADINGS = {"a", "left", "first", "reference", "gallery"} | {
    n + w for n in _NOUNS for w in "1a"
}
SECOND_HEADINGS = {"b", "right", "second", "probe"} | {n + w for n in _NOUNS for w in "2b"}
HEADINGS = (FIRST_HEADINGS, SECOND_HEADINGS, SAME_HEADINGS, FOLD_HEADINGS)
IS_SAME = {
    **dict.fromkeys(["1", "true", "yes", "y", "same", "match", "genuine"], True),
    **dict.fromkeys(["0", "-1", "false", "no", "n", "different", "mismatch", "impostor"], False),
}
_LFW_ROW = re.compile(r"\S+ \d+ (\S+ )?\d+")


class Pair(NamedTuple):
    """As it is written."""

    line: int
    first: str
    second: str
    same: bool | None  # None if the list does not say
    fold: str  # empty if the list has no folds


def read_pairs(path: Path, encoding: str) -> list[Pair]:
    table = read_table(path, encoding, set().union(*HEADINGS))
    if not len(table.lines):
        raise FacebenchError(f"{path} lists no pairs")
    cells = zip(*table.texts.values(), strict=True)
    rows = [re.findall(r"[^\s,;]+", " ".join(row)) for row in cells]
    if not (table.headed(FIRST_HEADINGS) and table.headed(SECOND_HEADINGS)):
        if any(_LFW_ROW.fullmatch(" ".join(row)) for row in rows[:2]):
            return _lfw_pairs(table, rows)
        if len(rows[0]) == 2 and rows[0][1].isdecimal():
            return _calfw_pairs(table, rows)
    return _csv_pairs(table)


def positions_of(pairs: list[Pair], images: Listing, path: Path) -> np.ndarray:
    """(pairs, 2): where each pair's images are in the data."""
    cells = {cell for pair in pairs for cell in (pair.first, pair.second)}
    found = _find(cells, images.names.tolist())
    if not any(found.values()):
        found = _find_by_index(cells, images)
    problems = [
        f"line {pair.line}: {_not_one(cell, images.names[found[cell]].tolist())}"
        for pair in pairs
        for cell in (pair.first, pair.second)
        if len(found[cell]) != 1
    ]
    if problems:
        more = f", and {len(problems) - 1} more are missing or unclear" * (len(problems) > 1)
        raise FacebenchError(
            f"{path}, {problems[0]}{more}; the data's images have names such as '{images.names[0]}'"
        )
    positions = np.array([found[pair.first] + found[pair.second] for pair in pairs])
    for pair, (one, other) in zip(pairs, images.labels[positions].tolist(), strict=True):
        if pair.same is not None and pair.same != (one == other):
            raise FacebenchError(
                f"{path}, line {pair.line}: the pair is marked as "
                f"{'the same person' if pair.same else 'different people'}, "
                f"but the data labels its images '{one}' and '{other}'"
            )
    return positions


def _lfw_pairs(table: Table, rows: list[list[str]]) -> list[Pair]:
    """A top line may give the folds, if several, and how many pairs of each kind a fold has."""
    lines, top = table.lines.tolist(), [c for row in table.above[-1:] for c in row if c]
    if len(rows[0]) <= 2 and all(map(str.isdecimal, rows[0])):
        top, rows, lines = rows[0], rows[1:], lines[1:]
    pairs = []
    for line, row in zip(lines, rows, strict=True):
        if not _LFW_ROW.fullmatch(" ".join(row)):
            raise FacebenchError(
                f"{table.path}, line {line}: should be 'name 1 2' or 'name 1 other_name 2'"
            )
        same = len(row) == 3
        first, second = f"{row[0]}_{int(row[1]):04}", f"{row[0 if same else 2]}_{int(row[-1]):04}"
        pairs.append(Pair(line, first, second, same, ""))
    if top and all(map(str.isdecimal, top)):
        folds, each = map(int, ["1", *top][-2:])
        if len(pairs) != 2 * folds * each:
            raise FacebenchError(
                f"{table.path} announces {2 * folds * each} pairs, but {len(pairs)} follow"
            )
    else:  # LFW's ten folds still show, each as a run of one kind and an equal run of the other.
        runs = [len(list(run)) for _, run in groupby(pair.same for pair in pairs)]
        folds, each = 10 if runs == runs[:1] * 20 else 1, runs[0]
    if folds == 1:
        return pairs
    return [pair._replace(fold=str(at // (2 * each) + 1)) for at, pair in enumerate(pairs)]


def _calfw_pairs(table: Table, rows: list[list[str]]) -> list[Pair]:
    """Two lines for each pair, each with an image and a number that is 0 for different people."""
    is_odd = [len(row) != 2 or not row[1].isdecimal() for row in rows]
    table.refuse(is_odd, "should hold an image and a number, as the first does")
    pairs = []
    for at in range(0, len(rows), 2):
        (first, number), line = rows[at], int(table.lines[at])
        if at + 1 == len(rows) or rows[at + 1][1] != number:
            raise FacebenchError(
                f"{table.path}, line {line}: the pair's second image should follow, "
                "with the same number"
            )
        pairs.append(Pair(line, first, rows[at + 1][0], int(number) > 0, ""))
    return pairs


def _csv_pairs(table: Table) -> list[Pair]:
    first, second, same, fold = (table.headed(known)[:1] for known in HEADINGS)
    images = first + second
    if len(images) < 2:
        rest = [c for c, cells in table.texts.items() if cells[0] and c not in same + fold]
        files = [column for column in rest if IMAGE_SUFFIX.search(table.texts[column][0])]
        images = files if len(files) == 2 else rest[:2]
        if not table.header:
            rest = [column for column in rest if column not in images]
            same, fold = rest[:1], rest[1:2]
    if len(images) < 2:
        raise FacebenchError(
            f"{table.path}, line {table.lines[0]}: should name two images; "
            "the columns are image1, image2, same and, optionally, fold"
        )
    nothing = [""] * len(table.lines)
    said = list(map(_plain, table.filled(same[0], "value for 'same'"))) if same else nothing
    folds = list(map(_plain, table.filled(fold[0], "fold"))) if fold else nothing
    for line, word in zip(table.lines, said, strict=True):
        if word and word not in IS_SAME:
            raise FacebenchError(
                f"{table.path}, line {line}: 'same' is '{word}', and should be 1 or 0"
            )
    firsts, seconds = (
        table.filled(images[0], "first image"),
        table.filled(images[1], "second image"),
    )
    return list(map(Pair, table.lines.tolist(), firsts, seconds, map(IS_SAME.get, said), folds))


def _plain(cell: str) -> str:
    """The same for each spelling of a number, and for either case of a word."""
    with suppress(ValueError):
        return f"{float(cell.replace(',', '.')):.15g}"
    return cell.casefold()


def _find(cells: set[str], names: list[str]) -> dict[str, list[int]]:
    """A cell may leave out an image's first folders or its extension, or add folders in front."""
    whole: dict[str, int] = {}
    for position, name in enumerate(names):
        whole.setdefault(_path(name), position)
    shortened = defaultdict(list)
    for name, position in whole.items():
        for ending in {*_endings(name), *_endings(IMAGE_SUFFIX.sub("", name))}:
            shortened[ending].append(position)

    def matches(cell: str) -> list[int]:
        exact = [whole[ending] for ending in _endings(cell) if ending in whole]
        return exact[:1] or shortened.get(cell, [])

    return {cell: matches(_path(cell)) for cell in cells}


def _find_by_index(cells: set[str], images: Listing) -> dict[str, list[int]]:
    """Rows of a matrix have no file names. A person and an index, as in s1/3, stand for one."""
    keys = zip(images.labels.tolist(), images.metadata["index"].tolist(), strict=True)
    known = {key: [position] for position, key in enumerate(keys)}

    def matches(cell: str) -> list[int]:
        parts = re.fullmatch(r"(.+)[/_]0*(\d+)", _path(cell))
        return known.get((parts[1], parts[2]), []) if parts else []

    has_files = any(map(IMAGE_SUFFIX.search, images.names.tolist()))
    return {cell: [] if has_files else matches(cell) for cell in cells}


def _path(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\\", "/").removeprefix("./")


def _endings(path: str) -> Iterator[str]:
    """The path, and what is left as each of its folders is taken off."""
    parts = path.split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))


def _not_one(cell: str, names: list[str]) -> str:
    return (
        f"'{cell}' could be {first_few(names, 3)}" if names else f"the data has no image '{cell}'"
    )
