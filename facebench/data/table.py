"""The one reader of text tables: lists of images or pairs, rows of numbers, and scores.

The first lines give the separator and the header. pandas parses the rest.
"""

import csv
import re
import statistics
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from facebench.data import limits
from facebench.data.decode import IMAGE_SUFFIX
from facebench.data.files import cause_of, disk_file, located, plain_text
from facebench.data.labels import squashed
from facebench.errors import FacebenchError, first_few, suggestion

NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf)", re.IGNORECASE)
SAMPLE_LINES = 50

_SEPARATORS = "\t;|, "  # Commas come late, since they may be decimal marks.
_NO_NUMBER = re.compile(r"|[+-]?(nan|inf(inity)?)|#?n/?a|none|null", re.IGNORECASE)
_INVISIBLE = re.compile("[\0\N{ZERO WIDTH SPACE}\N{BYTE ORDER MARK}]")
_NUMBERED_PATH = re.compile(r"(?=.*\d)\S*[/\\]\S*|\w*\d\.[a-z]+")  # s1/2, or subject01.happy


@dataclass(frozen=True)
class Table:
    """Columns count from 0. Those that hold no cell and have no heading are left out."""

    path: Path
    above: list[list[str]]  # the rows of titles
    header: dict[int, str]  # empty if there is none
    width: int  # the cells of the header, or else of the first row
    lines: np.ndarray  # for each row, its line in the file
    texts: dict[int, np.ndarray]  # each column that was not read as numbers
    numbers: np.ndarray  # (rows, columns that were)

    def title(self, column: int) -> str:
        """How a user would name a column: by its heading, or else by its number."""
        return self.header.get(column, str(column + 1))

    def headed(self, headings: Collection[str]) -> list[int]:
        """The columns under any of these headings, which are `squashed`."""
        return [column for column, title in self.header.items() if squashed(title) in headings]

    def named(self, key: str, name: str) -> int:
        """The column that the user names under a config key."""
        titles = {self.title(column): column for column in reversed(self.texts)}
        if matches := [titles[name]] if name in titles else self.headed({squashed(name)}):
            return matches[0]
        advice = suggestion(name, reversed(titles))
        raise FacebenchError(f"{key}: {self.path} has no column '{name}'; {advice}")

    def filled(self, column: int, what: str) -> list[str]:
        """The cells of a column in which none may be empty."""
        self.refuse(self.texts[column] == "", f"has no {what}")
        return self.texts[column].tolist()

    def refuse(self, rows: np.ndarray | Sequence[bool], cause: str) -> None:
        """Name the first of the rows under a mask, if there is one."""
        if np.any(rows):
            raise FacebenchError(f"{self.path}, line {self.lines[np.argmax(rows)]} {cause}")

    def check_width(self) -> None:
        for column in self.texts:
            if column >= self.width:
                advice = "put quotes round a value that holds the separator"
                self.refuse(self.texts[column] != "", f"has more than {self.width} cells; {advice}")

    def undecided(self, what: str, key: str, columns: Iterable[int]) -> str:
        choices = [f"{self.title(c)} (such as '{self.texts[c][0]:.40}')" for c in columns]
        return (
            f"cannot tell which column of {self.path} holds the {what}; "
            f"set {key} to one of: {first_few(choices)}"
        )


def read_table(
    path: Path,
    encoding: str,
    headings: Collection[str],
    numbers: Sequence[int] = (),
    *,
    peek: bool = False,
    knows_header: bool = False,
    may_lack: bool = False,
) -> Table:
    """The rows below any titles and header, without empty rows and comments.

    `headings`, which are `squashed`, help to tell the header. If the caller `knows_header`, a row
    with a number and none of them is data. The columns in `numbers` must hold numbers, which are
    finite unless they `may_lack`. To choose them, first `peek`, which reads only the first lines.
    """
    with _reading(path, encoding):
        limits.check_limit(disk_file("", path).size(), limits.MAX_TABLE_BYTES, path, "bytes")
        with path.open(encoding=encoding) as file:
            sample = [line.strip("\n") for line in islice(file, SAMPLE_LINES)]
        separator = _separator(sample, path)
        rows = [_cells(line, separator) for line in sample]
        header, start = _header(rows, headings, knows_header)
        has_commas = any(
            NUMBER.fullmatch(row[c]) and "," in row[c]
            for row in rows[start:]
            for c in numbers
            if c < len(row)
        )
        mark = "," if has_commas else "."
        width = max(map(len, rows), default=0) + 1  # A further cell may come later.
        most = min(limits.MAX_ROWS, limits.MAX_TOTAL_PIXELS // width)
        wanted = SAMPLE_LINES if peek else most + 1
        parsed = _parsed(path, encoding, separator, mark, start, wanted, width, numbers)
    if len(parsed[0]) > most:
        raise FacebenchError(f"{path} has more than the limit of {most:,} rows")
    lines = start + 1 + np.arange(len(parsed[0]))
    columns, lines = _tidied(parsed, lines, separator, path)
    kept = _are_data(columns, header)
    texts = {
        column: cells[kept]
        for column, cells in enumerate(columns)
        if column not in numbers and (column in header or (cells[kept] != "").any())
    }
    values = np.empty((np.count_nonzero(kept), len(numbers)))
    above = [row for row in rows[:start] if any(row)]
    first = rows[start - 1 if header else start] if rows else []
    table = Table(path, above, header, len(first), lines[kept], texts, values)
    for place, column in enumerate(numbers):
        values[:, place] = _as_numbers(table, column, columns[column][kept], mark, may_lack)
    return table


def names_file(cell: str) -> bool:
    return bool(IMAGE_SUFFIX.search(cell) or _NUMBERED_PATH.fullmatch(cell))


@contextmanager
def _reading(path: Path, encoding: str) -> Iterator[None]:
    from pandas.errors import ParserError

    try:
        yield
    except OSError as error:
        raise FacebenchError(f"cannot read {path}: {cause_of(error)}") from None
    except LookupError:
        raise FacebenchError(f"encoding is '{encoding}', which is not a text encoding") from None
    except UnicodeError:
        raise FacebenchError(
            f"{path} is not {encoding.removesuffix('-sig').upper()} text; save it as 'CSV UTF-8', "
            "or set data.encoding (for scores, scores.encoding), for example to cp1252 or utf-16"
        ) from None
    except (ParserError, csv.Error) as error:
        cause = str(error).rpartition("error: ")[2].strip()
        hint = "; is a quote unclosed?" if "inside string" in cause else ""
        raise FacebenchError(f"{path} is not a table: {cause}{hint}") from None


def _separator(lines: list[str], path: Path) -> str:
    """The first that splits most lines. Titles come first, so only the later half has a say."""
    lines = [line for line in lines if line.strip() and not line.startswith("# ")]
    lines = [line for line in lines[len(lines) // 2 :] if not located(line, path.parent)]
    for separator in _SEPARATORS:
        if 2 * sum(len(_cells(line, separator)) > 1 for line in lines) >= len(lines) > 0:
            return separator
    return ","


def _cells(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    return list(map(_tidy, next(csv.reader([line], delimiter=separator, skipinitialspace=True))))


def _tidy(cell: str) -> str:
    """What nobody can see, such as the spelling of an accent, must not make a new person."""
    return (cell if cell.isascii() else plain_text(_INVISIBLE.sub("", cell))).strip()


def _header(
    rows: list[list[str]], headings: Collection[str], is_known: bool
) -> tuple[dict[int, str], int]:
    """The header, if there is one, and how many lines come before the data.

    It is the row with most known headings, or else the last row of words above the data.
    """
    filled = {at: [cell for cell in row if cell] for at, row in enumerate(rows) if any(row)}
    usual = statistics.median_low([len(cells) for cells in filled.values()] or [0])
    wide = [at for at, cells in filled.items() if 2 * len(cells) > usual]
    known = {
        at: sum(squashed(cell) in headings for cell in filled[at])
        for at in wide
        if _are_words(filled[at])
    }
    if is_known:
        known = {at: n for at, n in known.items() if n or not any(map(NUMBER.fullmatch, rows[at]))}
    data = [
        at
        for at, cells in filled.items()
        if not _is_comment(cells)
        and (any(map(names_file, cells)) or (at in wide and at not in known))
    ]
    if any(known.values()):
        last = max(known, key=lambda at: (known[at], at))
        place = rows.index(rows[last])  # Lists that were joined repeat it.
    elif data and (over := [at for at in known if at < data[0] and not _is_comment(filled[at])]):
        place = over[-1]
        if any(re.search(r"[/\\]|\w\.\w", cell) for cell in filled[place]):  # A path, perhaps.
            return {}, over[0]
    else:
        return {}, data[0] if data else 0
    cells = rows[place][1:] if rows[place][0] == "#" and len(rows[place]) > usual else rows[place]
    titles = [re.sub(r"^# |^Unnamed: \d+$", "", cell) for cell in cells]  # from NumPy and pandas
    return {column: title for column, title in enumerate(titles) if title}, place + 1


def _are_words(cells: list[str]) -> bool:
    """Whether a row could be a header. That may number its columns, as pandas does."""
    numbers = [cell for cell in cells if NUMBER.fullmatch(cell)]
    counting = [str(number) for number in range(len(numbers) + 1)]
    is_counting = numbers == counting[:-1] != ["0"] or (numbers == counting[1:] and "3" in numbers)
    return is_counting and not any(map(names_file, cells))


def _is_comment(filled: Sequence[str]) -> bool:
    """A label or a file may start with # too."""
    if len(filled) == 1 and not IMAGE_SUFFIX.search(filled[0]):
        return filled[0].startswith("#")
    return f"{filled[0]} ".startswith("# ")


def _parsed(
    path: Path,
    encoding: str,
    separator: str,
    mark: str,
    start: int,
    count: int,
    width: int,
    numbers: Sequence[int],
) -> list[np.ndarray]:
    """A column in `numbers` comes as numbers, unless some cell in it is none."""
    import pandas as pd

    with path.open(encoding=encoding) as file, warnings.catch_warnings(action="ignore"):
        frame = pd.read_csv(
            file,
            sep=r"\s+" if separator == " " else separator,
            names=range(width),
            index_col=False,
            skiprows=start,
            nrows=count,
            dtype=dict.fromkeys(set(range(width)) - set(numbers), object),
            keep_default_na=False,
            na_values={column: ["", "nan", "NaN"] for column in numbers},
            decimal=mark,
            float_precision="round_trip",
            skipinitialspace=True,
            skip_blank_lines=False,  # so that rows count lines
        )
    return [column.to_numpy() for _, column in frame.items()]


def _tidied(
    columns: list[np.ndarray], lines: np.ndarray, separator: str, path: Path
) -> tuple[list[np.ndarray], np.ndarray]:
    """The cells without stray white space, and the lines corrected for cells that have several."""
    import pandas as pd

    tidied, breaks = list(columns), np.zeros(len(lines), int)
    for column, cells in enumerate(columns):
        if cells.dtype == object:
            codes, distinct = pd.factorize(cells)  # A missing cell gets the code -1.
            for code, cell in enumerate(distinct):
                if isinstance(cell, str) and "\n" in cell:
                    if separator in cell and any(map(names_file, re.split(r"[\s,;|]", cell))):
                        where = f"{path}, line {lines[codes == code][0]}"
                        raise FacebenchError(f"{where} runs into others; is a quote unclosed?")
                    breaks[codes == code] += cell.count("\n")
            values = [_tidy(cell) if isinstance(cell, str) else cell for cell in distinct]
            tidied[column] = np.array([*values, ""], object)[codes]
    return tidied, lines + breaks.cumsum() - breaks


def _are_data(columns: list[np.ndarray], header: dict[int, str]) -> np.ndarray:
    """A mask of the rows that are not empty, a comment, or the header again."""
    is_data = np.zeros(len(columns[0]), bool)
    for cells in columns:
        is_data |= cells != "" if cells.dtype == object else ~np.isnan(cells)
    if words := [column for column, title in header.items() if not NUMBER.fullmatch(title)]:
        is_data &= np.any([columns[c].astype(object) != header[c] for c in words[:3]], axis=0)
    if columns[0].dtype == object:
        for row in np.flatnonzero(columns[0].astype("U1") == "#"):
            texts = (str(column[row]) for column in columns)
            is_data[row] &= not _is_comment([text for text in texts if text not in ("", "nan")])
    return is_data


def _as_numbers(
    table: Table, column: int, cells: np.ndarray, mark: str, may_lack: bool
) -> np.ndarray:
    values = cells if cells.dtype != object else np.array([_number(c, mark) for c in cells])
    is_wrong = ~np.isfinite(values)
    if may_lack:
        is_wrong[is_wrong.copy()] = [not _NO_NUMBER.fullmatch(str(c)) for c in cells[is_wrong]]
    if is_wrong.any():
        row = is_wrong.argmax()
        cell = str(cells[row])  # pandas reads an empty one as nan
        cause = f"should be a number, and is {'empty or ' * (cell == 'nan')}'{cell:.40}'"
        if NUMBER.fullmatch(cell) and re.search("[,.]", cell):  # One of them may part thousands.
            cause = f"is '{cell:.40}', but the numbers cannot have both commas and points"
        raise FacebenchError(
            f"{table.path}, line {table.lines[row]}: column {table.title(column)} {cause}"
        )
    return values


def _number(cell: str | float, mark: str) -> float:
    if not isinstance(cell, str):
        return cell
    is_number = NUMBER.fullmatch(cell) and {",": ".", ".": ","}[mark] not in cell
    return float(cell.replace(mark, ".")) if is_number else np.nan
