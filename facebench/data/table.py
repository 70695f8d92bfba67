"""Finding the table in a CSV list of images, however a person or a spreadsheet saved it."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from facebench.data import limits
from facebench.data.images import IMAGE_SUFFIX
from facebench.data.store import disk_file
from facebench.errors import FacebenchError

_SEPARATORS = (",", ";", "\t", "|", " ")
_SAMPLE_ROWS = 50
_SAMPLE_CHARACTERS = 50_000
_INVISIBLE = str.maketrans("", "", "\0\N{ZERO WIDTH SPACE}\N{BYTE ORDER MARK}")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]  # empty if there is none
    rows: list[Row]

    def title(self, column: int) -> str:
        """How a user would name a column: by its heading, or else by its number."""
        return Row(0, self.header).cell(column) or str(column + 1)


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def located(cell: str, list_path: Path) -> str:
    """The file that a cell names: relative to the list, with either kind of slash."""
    written = os.path.expanduser(cell.replace("\\", "/"))  # noqa: PTH111 (text is far quicker)
    path = os.path.join(list_path.parent, written)  # noqa: PTH118
    if path.isascii():
        return path
    # The list and the disk may spell an accent differently, if one of them came from a Mac.
    spellings = (path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path))
    return next(filter(os.path.isfile, spellings), path)


def exists(cell: str, list_path: Path) -> bool:
    # Unlike Path.is_file, this never raises, whatever a cell holds.
    return os.path.isfile(located(cell, list_path))  # noqa: PTH113


def names_image(cell: str, list_path: Path) -> bool:
    return bool(IMAGE_SUFFIX.search(cell)) or (exists(cell, list_path) and cell != list_path.name)


def read_table(path: Path, encoding: str, headings: set[str]) -> Table:
    """The header and rows of a list. `headings` are the keys by which a header is known."""
    text = _text(path, encoding)
    sample = text[:_SAMPLE_CHARACTERS]
    separator = max(_SEPARATORS, key=lambda candidate: _fit(sample, candidate, path, headings))
    try:
        rows = list(islice(_rows(text, separator, path), limits.MAX_FILES + 1))
    except csv.Error as error:
        raise FacebenchError(f"{path} is not a CSV list of images: {error}") from None
    if len(rows) > limits.MAX_FILES:
        raise FacebenchError(f"{path} has more than the limit of {limits.MAX_FILES:,} rows")
    header, rows = _split_header(rows, path, headings)
    rows = [row for row in rows if row.cells != header]  # lists joined end to end repeat it
    if not rows:
        raise FacebenchError(f"{path} lists no images; each row needs a path and a label")
    return Table(path, header, rows)


def _text(path: Path, encoding: str) -> str:
    content = disk_file(str(path), path).read(limits.MAX_LIST_BYTES + 1)
    if len(content) > limits.MAX_LIST_BYTES:
        raise FacebenchError(f"{path} has more than the limit of {limits.MAX_LIST_BYTES:,} bytes")
    try:
        return content.decode(encoding)
    except LookupError:
        raise FacebenchError(f"encoding is '{encoding}', which is not a text encoding") from None
    except UnicodeError:
        raise FacebenchError(
            f"{path} is not {encoding.removesuffix('-sig').upper()} text; save it as 'CSV UTF-8', "
            "or set data.encoding, for example to cp1252 or utf-16"
        ) from None


def _rows(text: str, separator: str, path: Path) -> Iterator[Row]:
    """The rows that are neither empty nor comments."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for record in filter(any, reader):
        if len(record) > limits.MAX_LIST_COLUMNS:
            raise csv.Error(f"line {reader.line_num} has over {limits.MAX_LIST_COLUMNS:,} cells")
        row = Row(reader.line_num, [cell.translate(_INVISIBLE).strip() for cell in record])
        if row.filled and not _is_comment(row.filled, path):
            yield row


def _is_comment(cells: list[str], path: Path) -> bool:
    # A label, a file or a heading may start with # too.
    return len(cells) == 1 and cells[0].startswith("#") and not exists(cells[0], path)


def _fit(text: str, separator: str, path: Path, headings: set[str]) -> tuple[int, int, int]:
    """How well a separator splits the first rows into files, image names and headings."""
    try:
        rows = list(islice(_rows(text, separator, path), _SAMPLE_ROWS))
    except csv.Error:
        return 0, 0, 0
    split = [row.filled for row in rows if len(row.filled) > 1]
    return (
        sum(any(exists(cell, path) for cell in row.filled) for row in rows),
        sum(any(IMAGE_SUFFIX.search(cell) for cell in cells) for cells in split),
        sum(heading_key(cell) in headings for cells in split for cell in cells),
    )


def _split_header(rows: list[Row], path: Path, headings: set[str]) -> tuple[list[str], list[Row]]:
    """The header, if any, and the rows below it. Titles above it are dropped."""
    above = []
    for row in rows[:_SAMPLE_ROWS]:
        if any(names_image(cell, path) for cell in row.cells):
            break
        above.append(row)
    known = [sum(heading_key(cell) in headings for cell in row.cells) for row in above]
    wide = [position for position, row in enumerate(above) if len(row.filled) > 1]
    if not wide:
        return [], rows[len(above) :]
    best = max(wide, key=lambda position: (known[position], position))
    # Without known headings, the row might instead be an image whose file is missing.
    if not known[best] and any(re.search(r"[/\\]|\w\.\w|^\d+$", c) for c in above[best].cells):
        return [], rows[wide[0] :]
    return above[best].cells, rows[best + 1 :]
