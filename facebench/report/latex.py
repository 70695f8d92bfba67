"""A table as LaTeX that needs booktabs alone, and fits a given width.

Pandas writes each tabular, and TeX breaks its text into lines. Plain LaTeX cannot scale a box, so
the columns' widths are chosen here, from upper bounds on the widths of letters.
"""

import re
import unicodedata
from collections.abc import Iterator
from math import ceil, floor

import pandas as pd

from facebench.report.tables import Cell, Column, Entry, TextTable, blocks, printable
from facebench.study.layout import COLUMN_INCHES

POINTS_PER_INCH = 72.27
GAP, WIDEST_GAP = 5, 16  # points between columns
MAX_LINES = 50  # A tabular cannot break across pages, so a longer table becomes several.

_PREAMBLE = r"""\begingroup\centering\frenchspacing\fontsize{8}{9.5}\selectfont
\def\spread#1{{\fontsize{6}{7}\selectfont #1}}%
\def\stack#1#2{\begin{tabular}[t]{@{}c@{}}#1\\[-1.5pt]#2\\[1pt]\end{tabular}}%"""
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
    width, columns = inches * POINTS_PER_INCH, table.columns()
    groups, labels = table.group_columns, table.text_columns - table.group_columns
    titles = [
        ", ".join(f"{column[0]} = {column[row]}" for column in columns[:groups] if column[row])
        for row in range(1, len(table.rows) + 1)
    ]
    parts = []
    for block in blocks(columns[groups:], labels, width, GAP, _length):
        start, header = _header(block, labels, printable(table.over_numbers), width)
        alignment = "@{}" + "l" * labels + "c" * (len(block) - labels) + "@{}"
        for rows in _pages(block, titles, width):
            frame = pd.DataFrame(rows, columns=header)
            tabular = frame.to_latex(
                index=False, escape=False, column_format=alignment, multicolumn_format="@{}c@{}"
            )
            parts.append(f"{start}\n{tabular.strip()}")
    if table.caption:
        words = _escaped(printable(table.caption))
        parts.append(rf"\parbox{{\linewidth}}{{\centering\fontsize{{7}}{{8}}\selectfont {words}}}")
    return "\n".join((_PREAMBLE, "\\par\\smallskip\n".join(parts), r"\par\endgroup", ""))


def _header(block: list[Column], labels: int, over: str, width: float) -> tuple[str, pd.Index]:
    """The command that spaces the columns, and their headings."""
    names = [
        _text(str(column.cells[0]), column.width, "b", is_centred=index >= labels)
        for index, column in enumerate(block)
    ]
    for_labels = sum(column.width + GAP for column in block[:labels])
    for_numbers = sum(column.width + GAP for column in block[labels:]) - GAP
    for_numbers = max(for_numbers, min(_length(over), width - for_labels))
    spare = (width - for_labels - for_numbers) / max(1, len(block) - 1)
    spacing = rf"\setlength{{\tabcolsep}}{{{floor(5 * min(WIDEST_GAP, GAP + spare)) / 10}pt}}%"
    if not over:
        return spacing, pd.Index(names)
    tops = [""] * labels + [_text(over, for_numbers, "b", is_centred=True)] * len(block[labels:])
    names[0] = rf"\cmidrule{{{labels + 1}-{len(block)}}} {names[0]}"  # A rule begins its row.
    return spacing, pd.MultiIndex.from_arrays([tops, names])


def _pages(block: list[Column], titles: list[str], width: float) -> Iterator[list[list[str]]]:
    """The rows, with a title above each group of them."""
    page: list[list[str]] = []
    lines, above = 0, ""
    for number, title in enumerate(titles, start=1):
        cells = [(column.cells[number], column.width) for column in block]
        height = max(_lines(cell, room) for cell, room in cells)
        if page and lines + height > MAX_LINES:
            yield page
            page, lines, above = [], 0, ""
        if title != above:
            text = _text(title, width / _BOLD, "t")
            page.append([rf"\rlap{{\itshape {text}}}", *[""] * (len(block) - 1)])
            lines += _lines(title, width)
        page.append([_cell(cell, room) for cell, room in cells])
        lines, above = lines + height, title
    yield page


def _lines(cell: Cell, room: float) -> int:
    if isinstance(cell, Entry):
        return 1 + cell.is_stacked
    return ceil(_length(cell) / room) if cell else 1


def _text(text: str, room: float, anchor: str, is_centred: bool = False) -> str:
    """Within `room` points. Its line `anchor`, top or bottom, is level with the rest of its row."""
    if _length(text) <= room:
        return _escaped(text)
    words = (
        _escaped(word) if _length(word) <= room else r"\allowbreak{}".join(map(_escaped, word))
        for word in unicodedata.normalize("NFC", text).split()
    )
    shape = r"\centering" if is_centred else r"\raggedright"
    return rf"\parbox[{anchor}]{{{room:.2f}pt}}{{{shape}\strut{{}}{' '.join(words)}\strut}}"


def _cell(cell: Cell, room: float) -> str:
    if isinstance(cell, str):
        return _text(cell, room, "t")
    digits = cell.value.strip()
    value = rf"\textbf{{{digits}}}" if cell.mark == "best" else digits
    value = _blank(cell.value) + value + r"\rlap{$^\dagger$}" * (cell.mark == "tied")
    if not cell.spread:
        return value
    spread = _compact(cell).replace("\N{EN DASH}", "--").replace("±", r"$\pm$")
    if cell.is_stacked:
        return rf"\stack{{{value}}}{{\spread{{{spread}}}}}"
    return rf"{value}\enspace\spread{{{spread}{_blank(cell.spread)}}}"


def _blank(padded: str) -> str:
    """The room of the digits that padding stands for."""
    missing = len(padded) - len(padded.strip())
    return rf"\phantom{{{'0' * missing}}}" if missing else ""


def _compact(entry: Entry) -> str:
    """An interval without its brackets: five of those then fit a column."""
    return entry.spread.strip("[] ").replace(", ", "\N{EN DASH}").replace(" ", "")


def _length(cell: Cell) -> float:
    if isinstance(cell, str):
        return round(sum(map(_character_width, cell)), 6)
    value = _length(cell.value.replace(" ", "0")) * (_BOLD if cell.mark == "best" else 1)
    spread = _SMALL * _length(_compact(cell).replace("\N{EN DASH}", "0"))
    if cell.is_stacked or not cell.spread:
        return max(value, spread)
    padding = len(cell.spread) - len(cell.spread.strip())
    return value + spread + _length("0") * (1 + _SMALL * padding)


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
    return rf"\ifdefined\Umathchar {char}\else [U+\allowbreak {ord(char):04X}]\fi{{}}"
