"""A table as LaTeX that needs booktabs alone, and fits a column.

Plain LaTeX cannot scale a box, so the table is laid out here, at a fixed size of type.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from math import floor

from facebench.report.fitting import Cell, Entry, Lines, Medium, fitted, wrapped
from facebench.report.tables import TextTable, printable
from facebench.study.tables import COLUMN_INCHES

POINTS_PER_INCH = 72.27
GAP, WIDEST_GAP = 5, 16  # points between columns
MAX_LINES = 50  # A tabular cannot break across pages, so a longer table becomes several.

_PREAMBLE = (
    r"\begingroup\centering\frenchspacing\fontsize{8}{9.5}\selectfont"
    "\n"
    r"\def\spread#1{{\fontsize{6}{7}\selectfont #1}}%"
)
_ESCAPES = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"},
    **{"λ": r"$\lambda$", "\N{GREEK SMALL LETTER GAMMA}": r"$\gamma$", "°": r"$^\circ$"},
    **{"±": r"$\pm$", "†": r"$\dagger$"},
    **{char: char for char in "ßæÆøØœŒłŁ"},
}
# The combining accents that plain pdfLaTeX can put on a letter.
_ACCENTED = re.compile("[a-zA-Z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")
# Upper bounds, in points, for 8-point Computer Modern, which is wider than Times.
_WIDTHS = {
    **dict.fromkeys("il.,:;[]!'|", 2.4),
    **dict.fromkeys("fjrstI()- ", 3.4),
    **dict.fromkeys("0123456789acegoz", 4.3),
    **dict.fromkeys("bdhknpquvxy", 4.8),
    **dict.fromkeys("ABCDEFGHJKLNOPQRSTUVXYZw", 6.7),
}
_WIDEST, _CODE_POINT = 8.8, 48
_SMALL = 0.87  # the width of 6-point type, in which spreads are set
_BOLD = 1.16


def latex(table: TextTable, inches: float = COLUMN_INCHES) -> str:
    medium, cells = Medium(inches * POINTS_PER_INCH, GAP, _length), table.cells()
    groups, labels = table.group_columns, table.text_columns - table.group_columns
    titles = [
        ", ".join(
            f"{name} = {label}"
            for name, label in zip(cells[0], row[:groups], strict=False)
            if label
        )
        for row in cells[1:]
    ]
    blocks = fitted([row[groups:] for row in cells], labels, medium)
    parts = []
    for header, *rows in blocks:
        start = _start([line for row in (header, *rows) for line in row], labels, medium)
        top = [start, r"\toprule", *_row(header), r"\midrule"]
        for page in _pages(_body(rows, titles, medium), MAX_LINES - len(header)):
            parts.append("\n".join([*top, *page, r"\bottomrule", r"\end{tabular}"]))
    if table.caption:
        words = _escaped(printable(table.caption))
        parts.append(rf"\parbox{{\linewidth}}{{\centering\fontsize{{7}}{{8}}\selectfont {words}}}")
    return "\n".join((_PREAMBLE, "\\par\\smallskip\n".join(parts), r"\par\endgroup", ""))


def _start(lines: Lines, labels: int, medium: Medium) -> str:
    """Columns move apart if there is room."""
    widths = [max(map(_length, column)) for column in zip(*lines, strict=True)]
    gap = min(WIDEST_GAP, (medium.width - sum(widths)) / max(1, len(widths) - 1))
    alignment = "l" * labels + "c" * (len(widths) - labels)
    spacing = rf"\setlength{{\tabcolsep}}{{{floor(5 * max(0, gap)) / 10}pt}}%"
    return "\n".join((spacing, rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}"))


def _body(rows: list[Lines], titles: list[str], medium: Medium) -> Iterator[list[str]]:
    """Each row's lines, below its group's title if it is the first of that group."""
    for row, title, above in zip(rows, titles, ["", *titles], strict=False):
        words = wrapped(title, medium.width / _BOLD, _length) if title != above else []
        span = rf"\multicolumn{{{len(row[0])}}}{{@{{}}l@{{}}}}"
        yield [rf"{span}{{\itshape {_escaped(line)}}} \\" for line in words] + _row(row)


def _row(row: Lines) -> list[str]:
    """Its lines stand closer to one another than to other rows."""
    ends = [r"\\[-1.5pt]"] * (len(row) - 1) + [r"\\[1pt]" if len(row) > 1 else r"\\"]
    return [f"{' & '.join(map(_cell, line))} {end}" for line, end in zip(row, ends, strict=True)]


def _pages(rows: Iterable[list[str]], most: int) -> Iterator[list[str]]:
    page: list[str] = []
    for lines in rows:
        if page and len(page) + len(lines) > most:
            yield page
            page = []
        page += lines
    yield page


def _cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return _escaped(cell)
    digits = cell.value.strip()
    value = rf"\textbf{{{digits}}}" if cell.mark == "best" else digits
    value = _blank(cell.value) + value + r"\rlap{$^\dagger$}" * (cell.mark == "tied")
    if not cell.spread:
        return value
    spread = _compact(cell).replace("\N{EN DASH}", "--").replace("±", r"$\pm$")
    return value + r"\enspace" * bool(value) + rf"\spread{{{spread}{_blank(cell.spread)}}}"


def _blank(padded: str) -> str:
    """The room of the digits that padding stands for."""
    missing = len(padded) - len(padded.strip())
    return rf"\phantom{{{'0' * missing}}}" if missing else ""


def _compact(entry: Entry) -> str:
    """An interval without its brackets: five of those then fit a column."""
    return entry.spread.strip("[] ").replace(", ", "\N{EN DASH}").replace(" ", "")


@lru_cache(maxsize=4096)
def _length(cell: Cell) -> float:
    if isinstance(cell, str):
        return sum(map(_character_width, cell))
    value = _length(cell.value.replace(" ", "0")) * (_BOLD if cell.mark == "best" else 1)
    padding = "0" * (len(cell.spread) - len(cell.spread.strip()))
    spread = _SMALL * _length(_compact(cell).replace("\N{EN DASH}", "0") + padding)
    return value + spread + _length("0") * bool(value and spread)


def _character_width(char: str) -> float:
    return _WIDTHS.get(char) or (_WIDEST if _is_known(char) else _CODE_POINT)


def _escaped(text: str) -> str:
    text = "".join(map(_character, unicodedata.normalize("NFC", text)))
    # After the \\ that ends the row above, a bracket or star would be read as its argument.
    return re.sub(r"^(?=\s*[\[*(])|(?<=-)(?=-)", "{}", text)


def _is_known(char: str) -> bool:
    is_accented = char < "\u0180" and _ACCENTED.fullmatch(unicodedata.normalize("NFD", char))
    return char in _ESCAPES or char.isascii() or bool(is_accented)


def _character(char: str) -> str:
    if _is_known(char):
        return _ESCAPES.get(char, char)
    # XeLaTeX and LuaLaTeX take any character. pdfLaTeX would stop, so it gets the code point.
    return rf"\ifdefined\Umathchar {char}\else [U+{ord(char):04X}]\fi{{}}"
