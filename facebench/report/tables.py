"""Results as people read them: rounded, with intervals and plain headings, in tables of text."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import Any

import pandas as pd

from facebench.report.fitting import Cell, Entry, Medium, fitted, wrapped
from facebench.results.saved import Saved
from facebench.study.columns import condition, full_heading, heading, is_measure, is_number, unit
from facebench.study.layout import Layout, varying
from facebench.study.tables import Finding, TableSpec

TERMINAL_WIDTH = 100
TIED = "†"

Row = dict[str, Any]

INTERVALS = "Brackets hold 95% intervals, from resampling {layout.units}."
_COUNTS = {
    "n_test": "Tested",
    "n_correct": "Correct",
    "n_unknown": "Unknown",
    "n_duplicates": "Duplicates",
}

_SYMBOLS = {"n_photons": "Np", "n_components": "features"}
_VAGUE = ("true", "false", "none", "null")

Key = tuple[str | None, ...]  # None stands for a sweep that was averaged over


@dataclass(frozen=True)
class TextTable:
    header: list[str]
    rows: list[list[Cell]] | list[list[str]]
    text_columns: int  # The rest hold numbers, and align right.
    caption: str = ""
    group_columns: int = 0  # the first of the text columns, which divide the rows into groups

    def cells(self) -> list[list[Cell]]:
        """The header and the rows, safe to print."""
        return [
            [printable(cell) if isinstance(cell, str) else cell for cell in row]
            for row in (self.header, *self.rows)
        ]

    def plain(self, width: float = float("inf")) -> str:
        """Within `width`, by wrapping text and then by putting some columns below the others."""
        medium = Medium(width, gap=2, length=lambda cell: _columns(_plain(cell)))
        blocks = []
        for header, *rows in fitted(self.cells(), self.text_columns, medium):
            lines = [[*map(_plain, line)] for row in (header, *rows) for line in row]
            aligned = list(self._aligned(lines))
            aligned.insert(len(header), ["-" * _columns(cell) for cell in aligned[0]])
            blocks.append("\n".join("  ".join(cells).rstrip() for cells in aligned))
        return "\n\n".join(blocks)

    def markdown(self) -> str:
        header, *rows = self._aligned([[*map(markdown, row)] for row in self.cells()])
        rule = [
            "-" * max(2, len(cell) - 1) + "-:"[index >= self.text_columns]
            for index, cell in enumerate(header)
        ]
        table = "".join(f"| {' | '.join(cells)} |\n" for cells in (header, rule, *rows))
        return f"{table}\n{markdown(self.caption)}\n" if self.caption else table

    def _aligned(self, lines: list[list[str]]) -> Iterator[list[str]]:
        widths = [max(map(_columns, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            spaces = [" " * (at - _columns(cell)) for cell, at in zip(line, widths, strict=True)]
            yield [
                cell + space if index < self.text_columns else space + cell
                for index, (cell, space) in enumerate(zip(line, spaces, strict=True))
            ]


def printable(text: str) -> str:
    """Without line breaks, or codes that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else " " for char in text)


def paragraph(text: str, indent: int = 0) -> str:
    """Text for the terminal. Lines after the first are indented."""
    lines = wrapped(printable(text), TERMINAL_WIDTH - indent, _columns)
    return f"\n{' ' * indent}".join(lines)


def markdown(cell: Cell) -> str:
    if isinstance(cell, Entry):
        value = f"**{cell.value.strip()}**" if cell.mark == "best" else cell.value.strip()
        return f"{value}{TIED * (cell.mark == 'tied')} {cell.spread.strip()}".strip()
    # Brackets alone, and underscores within a word, mean nothing, so they stay readable.
    special = r"[\\`*|$~&<>]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[]"
    return re.sub(special, r"\\\g<0>", printable(cell))


def _plain(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    mark = {"best": "*", "tied": TIED, "behind": " ", "": ""}[cell.mark]
    return " ".join(filter(None, (cell.value + mark, cell.spread)))


def _columns(text: str) -> int:
    """How many columns of a terminal the text takes."""
    if text.isascii():
        return len(text)
    return len(text) + sum(unicodedata.east_asian_width(char) in "WF" for char in text)


def rows_of(table: pd.DataFrame) -> list[Row]:
    rows: list[Any] = table.to_dict("records")
    return rows


def measures_table(table: pd.DataFrame, layout: Layout, shown: Sequence[str] = ()) -> TextTable:
    """summary.csv or averages.csv, with a row for each of theirs."""
    labels = [column for column in layout.columns if column in table]
    rows, values = rows_of(table), [name for name in shown or layout.shown if name in table]
    # A mean of counts, or of selected values, is not what gave the mean of the rates.
    is_mean = [len(labels) < len(layout.columns) or row["n_repeats"] > 1 for row in rows]
    exact = [row for row, mean in zip(rows, is_mean, strict=True) if not mean]
    counts = [name for name in _COUNTS if name in table and exact]
    values = [name for name in values if (is_measure(name) or exact) and table[name].notna().any()]
    header = [*map(heading, labels), *(_COUNTS[name] for name in counts)]
    return TextTable(
        header + [full_heading(name, layout.false_accept_rate) for name in values],
        [
            [row[name] for name in labels]
            + [_measured(row, name, mean) for name in counts + values]
            for row, mean in zip(rows, is_mean, strict=True)
        ],
        text_columns=len(labels),
    )


def finding_in(row: Row, measure: str, columns: Sequence[str] = ()) -> Finding:
    low, high = (row.get(f"{measure}_{end}") for end in ("low", "high"))
    return Finding({column: row[column] for column in columns}, measure, row[measure], low, high)


def entry(finding: Finding, spread: str = "interval", digits: int | None = None) -> Entry:
    def rounded(number: float) -> str:
        return _rounded(finding.measure, number, digits)

    low, high, std = finding.low, finding.high, finding.std
    text = ""
    if spread == "interval" and low is not None and high is not None and not isnan(low):
        text = f"[{rounded(low)}, {rounded(high)}]"
    elif spread == "std" and std is not None:
        text = f"± {rounded(std)}"
    return Entry(rounded(finding.value), text, finding.mark)


def overview(saved: Saved) -> str:
    """The finding that needs no claim: the range of the first measure, and where its ends lie."""
    layout, averages = saved.layout, saved.table("averages")
    table, name = saved.summary if averages.empty else averages, layout.shown[0]
    rows = [row for row in rows_of(table) if pd.notna(row[name])]
    namer = Namer(rows, varying(rows, layout.columns))

    def described(row: Row) -> str:
        shown, case = entry(finding_in(row, name)), namer.name(row)
        return f"{shown.value} {shown.spread}".strip() + f" ({case})" * bool(case)

    start = full_heading(name, layout.false_accept_rate)
    start += f", averaged over {', '.join(layout.average)}," * (not averages.empty)
    ends = sorted(rows, key=lambda row: row[name])
    if len(ends) < 2:
        return f"{start} is {described(ends[0])}." if ends else ""
    return f"{start} runs from {described(ends[0])} to {described(ends[-1])}."


def estimate(claim: Row, layout: Layout) -> str:
    if pd.isna(claim["estimate"]):
        return "not measured"
    name, is_level = claim["measure"], claim["test"] == "level"
    value, low, high = (
        _rounded(name, claim[key], sign="" if is_level else "+")
        for key in ("estimate", "low", "high")
    )
    numbers = value if pd.isna(claim["low"]) else f"{value} [{low}, {high}]"
    symbol, holds = unit(name)[0], condition(name, layout.false_accept_rate)
    if is_level:
        return f"{name} {numbers} {symbol}{holds}"
    return f"lead {numbers} {'points' if symbol == '%' else symbol}{holds}"


def effect_size(value: float) -> str:
    return "" if pd.isna(value) else f"{value:z.2f}"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def _measured(row: Row, name: str, is_mean: bool) -> Cell:
    value = row[name]
    if pd.isna(value) or (is_mean and not is_measure(name)):
        return ""
    if is_measure(name):
        return entry(finding_in(row, name))
    return value if isinstance(value, str) else f"{value:.{10 if name in _COUNTS else 4}g}"


def _rounded(measure: str, number: float, digits: int | None = None, sign: str = "") -> str:
    if digits is None:
        digits = 2 if measure in ("p_fa", "angle") else 1
    # The first rounding lets equal rates print alike, whichever sums gave them.
    return f"{round(number * unit(measure)[1], 9):{sign}z.{digits}f}"


@dataclass
class Namer:
    """A label that does not explain itself, such as a number, gets its column's name.

    So do the other labels of that column, or a legend would mix two manners.
    """

    cases: Sequence[Mapping[str, str]]
    columns: Sequence[str]
    is_terse: bool = False  # whether a lone column is named elsewhere, as in a legend's title

    @cached_property
    def unclear(self) -> list[str]:
        return [
            column
            for column in self.columns
            if any(is_number(label) or label in _VAGUE for label in self._labels(column))
        ]

    def name(self, case: Mapping[str, str]) -> str:
        named = [] if self.is_terse and len(self.columns) == 1 else self.unclear
        return ", ".join(
            f"{_SYMBOLS.get(column, column)} = {label}" if column in named else label
            for column in self.columns
            if (label := case.get(column))
        )

    def _labels(self, column: str) -> set[str]:
        return {case.get(column, "") for case in self.cases}


@dataclass
class Pivot:
    spec: TableSpec
    findings: Sequence[Finding]
    layout: Layout

    def text(self, best: str = "Bold") -> TextTable:
        """`best` is how the medium shows the best value."""
        rows: list[list[Cell]] = [
            [*map(str, side), *(self._cell(side, top) for top in self._tops)]
            for side in self._sides
        ]
        header = [*map(heading, self._down), *(self._name(top) for top in self._tops)]
        return TextTable(header, rows, len(self._down), self._caption(best), len(self._groups))

    def numbers(self) -> pd.DataFrame:
        """The same table unrounded, with rates as fractions, and a column for each number."""
        ends = {"interval": ["low", "high"], "std": ["std"], "none": []}[self.spec.spread]
        ends += ["mark", "p"] * any(finding.mark for finding in self.findings)
        header, rows = [*self._down], [list[Any](side) for side in self._sides]
        for top in self._tops:
            name = self._name(top, readable=False)
            header += [name, *(f"{name}_{end}" for end in ends)]
            for side, row in zip(self._sides, rows, strict=True):
                finding = self._placed.get((side, top))
                row += [getattr(finding, part, None) for part in ("value", *ends)]
        return pd.DataFrame(rows, columns=header)

    @cached_property
    def _down(self) -> list[str]:
        return [*self._groups, *self.spec.rows]

    @cached_property
    def _groups(self) -> list[str]:
        """Sweeps that the table does not place come first, and divide it into groups of rows."""
        placed = (*self.spec.rows, *self.spec.columns)
        return [
            column
            for column in self.layout.columns
            if column not in placed
            if len({each.labels.get(column) for each in self.findings} - {"", None}) > 1
        ]

    @cached_property
    def _placed(self) -> dict[tuple[Key, Key], Finding]:
        return {
            (
                tuple(each.labels.get(column, "") for column in self._down),
                (*map(each.labels.get, self.spec.columns), each.measure),
            ): each
            for each in self.findings
        }

    @cached_property
    def _sides(self) -> list[Key]:
        return _grouped([side for side, _ in self._placed])

    @cached_property
    def _tops(self) -> list[Key]:
        return _grouped([top for _, top in self._placed])

    @cached_property
    def _measures(self) -> list[str]:
        return list(dict.fromkeys(finding.measure for finding in self.findings))

    @cached_property
    def _namer(self) -> Namer:
        return Namer(
            [finding.labels for finding in self.findings], self.spec.columns, is_terse=True
        )

    def _cell(self, side: Key, top: Key) -> Cell:
        finding = self._placed.get((side, top))
        return entry(finding, self.spec.spread, self.spec.digits) if finding else ""

    def _name(self, top: Key, readable: bool = True) -> str:
        *labels, measure = top
        own = {name: label or "" for name, label in zip(self.spec.columns, labels, strict=True)}
        parts = [self._namer.name(own), "Mean" * (None in labels)]
        if len(self._measures) > 1 or not any(parts):
            rate = self.layout.false_accept_rate
            parts.append(full_heading(str(measure), rate) if readable else str(measure))
        return ", ".join(filter(None, parts))

    def _caption(self, best: str) -> str:
        spec, layout, first = self.spec, self.layout, self.findings[0]
        text = full_heading(first.measure, layout.false_accept_rate)
        text = text if len(self._measures) == 1 else "Measures"
        if spec.columns:
            text += f" by {' and '.join(spec.columns)}"
        for column in layout.columns:
            labels = {each.labels.get(column) for each in self.findings} - {""}
            if column not in first.labels:
                text += f", averaged over {column}"
                text += f" ({', '.join(spec.where[column])})" if column in spec.where else ""
            elif column not in (*self._down, *spec.columns) and labels:
                text += f", for {column} = {labels.pop()}"
        if spec.spread == "interval" and any(each.low is not None for each in self.findings):
            text += f", with 95% intervals over {layout.units}"
        elif spec.spread == "std":
            has_repeats = any(each.std is not None for each in self.findings)
            text += ", ± the standard deviation between repeats" if has_repeats else ", of 1 repeat"
        marks = {finding.mark for finding in self.findings}
        if "best" in marks:
            text += f". {best} marks the best {spec.best.replace('in_', 'in its ')}"
            if spec.best == "in_column" and self._groups:
                text += f" for the same {' and '.join(self._groups)}"
        if "tied" in marks:
            text += f", and {TIED} what a paired test cannot tell from it"
        return f"{text}."


def pivots(saved: Saved) -> list[Pivot]:
    """The study's tables, but for those whose trials all failed."""
    found = ((spec, saved.findings.get(spec.name)) for spec in saved.layout.tables)
    return [Pivot(spec, findings, saved.layout) for spec, findings in found if findings]


def _grouped(keys: Sequence[Key]) -> list[Key]:
    """Each key once, in order of appearance, but with those that start alike together."""
    first_seen: dict[Key, int] = {}
    for key in keys:
        for length in range(1, len(key) + 1):
            first_seen.setdefault(key[:length], len(first_seen))
    return sorted(set(keys), key=lambda key: [first_seen[key[: n + 1]] for n in range(len(key))])
