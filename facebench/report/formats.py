"""A table of text for the terminal, Markdown and LaTeX. In each, text stays text."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

_LATEX = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"},
    **{"λ": r"$\lambda$", "\N{GREEK SMALL LETTER GAMMA}": r"$\gamma$", "°": r"$^\circ$"},
    **{char: char for char in "ßæÆøØœŒłŁ"},
}
# The combining accents that plain pdfLaTeX can put on a letter.
_ACCENTED = re.compile("[a-zA-Z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    text_columns: int  # The rest hold numbers, and align right.

    def plain(self) -> str:
        header, *rows = self._aligned(printable)
        lines = (header, ["-" * len(cell) for cell in header], *rows)
        return "\n".join("  ".join(cells).rstrip() for cells in lines)

    def markdown(self) -> str:
        header, *rows = self._aligned(_markdown)
        rule = [
            "-" * max(2, len(cell) - 1) + "-:"[index >= self.text_columns]
            for index, cell in enumerate(header)
        ]
        return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, rule, *rows))

    def latex(self) -> str:
        """A tabular that needs booktabs. With adjustbox loaded too, it shrinks to fit the page."""
        header, *rows = (" & ".join(cells) + r" \\" for cells in self._aligned(_latex))
        alignment = "l" * self.text_columns + "r" * (len(self.header) - self.text_columns)
        start = rf"\begin{{tabular}}{{{alignment}}}"
        lines = (start, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}")
        fitted = r"\providecommand{\maxsizebox}[3]{#3}\maxsizebox{\linewidth}{.9\textheight}{%"
        return "\n".join((fitted, *lines)) + "}\n"

    def _aligned(self, escape: Callable[[str], str]) -> list[list[str]]:
        lines = [[escape(cell) for cell in line] for line in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return [
            [
                cell.ljust(width) if index < self.text_columns else cell.rjust(width)
                for index, (cell, width) in enumerate(zip(line, widths, strict=True))
            ]
            for line in lines
        ]


def printable(text: str) -> str:
    """Without line breaks, or codes that a terminal would obey."""
    return "".join(char if char.isprintable() else " " for char in text)


def _markdown(text: str) -> str:
    # Brackets alone, and underscores within a word, mean nothing, so they stay readable.
    special = r"[\\`*|$~&<>]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[]"
    return re.sub(special, r"\\\g<0>", printable(text))


def _latex(text: str) -> str:
    text = "".join(map(_latex_character, unicodedata.normalize("NFC", printable(text))))
    # After the \\ that ends the row above, a bracket or star would be read as its argument.
    return re.sub(r"^(?=\s*[\[*(])|(?<=-)(?=-)", "{}", text)


def _latex_character(char: str) -> str:
    is_accented = char < "\u0180" and _ACCENTED.fullmatch(unicodedata.normalize("NFD", char))
    if char in _LATEX or char.isascii() or is_accented:
        return _LATEX.get(char, char)
    # XeLaTeX and LuaLaTeX take any character. pdfLaTeX would stop, so it gets the code point.
    return rf"\ifdefined\Umathchar {char}\else [U+{ord(char):04X}]\fi{{}}"
