"""Results as people read them: rounded, with intervals and plain headings, in tables of text."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, isnan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from facebench.results.saved import Saved
from facebench.study.columns import condition, full_heading, heading, is_measure, is_number, unit
from facebench.study.layout import Finding, Layout, Mark, TableSpec, varying

TERMINAL_WIDTH = 100
TIED = "†"
LABEL_SHARE = 0.45  # of a table's width, which labels keep however many columns there are
MOST_FOR_WORDS = 0.7  # They may take this much rather than break a word.
_TERMINAL_GAP = 2

Row = dict[str, Any]

INTERVALS = "Brackets hold 95% intervals over {layout.units}."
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
class Entry:
    """A rounded measure. It holds no text of a user's."""

    value: str
    spread: str = ""
    mark: Mark = ""
    is_stacked: bool = False  # whether the spread stands below the value


Cell = str | Entry


@dataclass(frozen=True)
class TextTable:
    header: list[str]
    rows: list[list[Cell]] | list[list[str]]
    text_columns: int  # The rest hold numbers, and align right.
    caption: str = ""
    group_columns: int = 0  # the first of the text columns, which divide the rows into groups
    over_numbers: str = ""  # a heading that the columns of numbers share

    def columns(self) -> list[list[Cell]]:
        """Each with its heading first, safe to print, and padded so that decimal points line up."""
        return [_padded(column) for column in zip(self.header, *self.rows, strict=True)]

    def plain(self, width: float = inf) -> str:
        """For a terminal, or a pipe."""
        columns, labels = self.columns(), self.text_columns
        parts = blocks(columns, labels, width, _TERMINAL_GAP, _terminal_width)
        return "\n\n".join(_plain_block(block, labels) for block in parts if block)

    def markdown(self) -> str:
        columns = []
        for index, column in enumerate(self.columns()):
            cells, is_text = [*map(markdown, column)], index < self.text_columns
            width = max(map(cell_len, cells))
            spaced = [(cell, " " * (width - cell_len(cell))) for cell in cells]
            header, *rows = (cell + space if is_text else space + cell for cell, space in spaced)
            rule = "-" * max(2, len(header) - 1) + ("-" if is_text else ":")
            columns.append([header, rule, *rows])
        table = "".join(f"| {' | '.join(cells)} |\n" for cells in zip(*columns, strict=True))
        return f"{table}\n{markdown(self.caption)}\n" if self.caption else table


class Column(NamedTuple):
    cells: list[Cell]  # with the heading first
    width: float  # Text that is longer must wrap.


def blocks(
    columns: list[list[Cell]], labels: int, width: float, gap: float, size: Callable[[Cell], float]
) -> list[list[Column]]:
    """Share `width` among the columns, of which the first `labels` name the rows.

    Headings wrap first, and then spreads move below their values. If that is not enough, the
    numbers are divided into blocks, to print one below another, and each repeats the labels.
    """
    width += gap  # Each column now counts with the gap after it.

    def taken(some: Sequence[Column]) -> float:
        return sum(column.width + gap for column in some)

    def whole(cells: list[Cell]) -> Column:
        return Column(cells, max(map(size, cells)))

    def narrow(cells: list[Cell]) -> Column:
        least = max(map(size, [*str(cells[0]).split(), *cells[1:]]), default=0)
        return Column(cells, min(least, (1 - LABEL_SHARE) * width - gap))

    def longest_word(cells: list[Cell]) -> float:
        return max(size(word) for cell in cells for word in str(cell).split() or [""])

    # 1. The numbers take what they need.
    names, numbers = [*map(whole, columns[:labels])], [*map(narrow, columns[labels:])]
    if taken(names + numbers) > width:
        numbers = [narrow([*map(_stacked, column.cells)]) for column in numbers]
    # 2. The labels get room for whole words if they can, and then share what is left.
    widest = max((column.width + gap for column in numbers), default=0)
    most = min(MOST_FOR_WORDS * width, width - widest) - gap * labels
    least = _shares([longest_word(column.cells) for column in names], most)
    spare = max(width - taken(numbers), LABEL_SHARE * width) - gap * labels - sum(least)
    wanted = [column.width - own for column, own in zip(names, least, strict=True)]
    widths = zip(names, least, _shares(wanted, max(0, spare)), strict=True)
    names = [Column(column.cells, round(own + more, 6)) for column, own, more in widths]
    # 3. The fewest blocks that fit, of nearly equal size.
    parts = [numbers]
    while len(parts) < len(numbers) and any(taken(names + part) > width for part in parts):
        runs = np.array_split(range(len(numbers)), len(parts) + 1)
        parts = [[numbers[at] for at in run] for run in runs]
    unwrapped = ([whole(column.cells) for column in part] for part in parts)
    return [
        names + (roomy if taken(names + roomy) <= width else part)
        for part, roomy in zip(parts, unwrapped, strict=True)
    ]


def _shares(wanted: list[float], room: float) -> list[float]:
    """What each wants, but with the largest cut alike until all fit in `room`."""
    for served, width in enumerate(sorted(wanted)):
        if width > (limit := room / (len(wanted) - served)):
            return [min(each, limit) for each in wanted]
        room -= width
    return wanted


def _stacked(cell: Cell) -> Cell:
    return replace(cell, is_stacked=bool(cell.spread.strip())) if isinstance(cell, Entry) else cell


def _padded(column: Sequence[Cell]) -> list[Cell]:
    entries = [cell for cell in column if isinstance(cell, Entry)]
    value = max((len(entry.value) for entry in entries), default=0)
    spread = max((len(entry.spread) for entry in entries), default=0)
    return [
        replace(cell, value=cell.value.rjust(value), spread=cell.spread.ljust(spread))
        if isinstance(cell, Entry)
        else printable(cell)
        for cell in column
    ]


def _plain_block(block: list[Column], labels: int) -> str:
    table = Table(box=None, padding=(0, _TERMINAL_GAP, 0, 0), pad_edge=False)
    widths = [max(1, int(column.width)) for column in block]
    for index, (column, width) in enumerate(zip(block, widths, strict=True)):
        side: Any = "left" if index < labels else "right"
        table.add_column(Text(str(column.cells[0])), justify=side, width=width, overflow="fold")
    table.add_row(*(Text("-" * width) for width in widths))
    for row in zip(*(column.cells[1:] for column in block), strict=True):
        table.add_row(*map(_terminal_cell, row, widths))
    return _rendered(table, sum(widths) + _TERMINAL_GAP * len(widths))


def _terminal_cell(cell: Cell, width: int) -> Text:
    if isinstance(cell, str):
        return Text(cell)
    # In aligning it to the right, Rich would trim the padding that lines up its digits.
    return Text("\n".join(line.rjust(width) for line in _plain(cell).split("\n")), justify="left")


def _plain(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    value = cell.value + {"best": "*", "tied": TIED, "behind": " ", "": ""}[cell.mark]
    if cell.is_stacked:
        return f"{value}\n{cell.spread.strip()}"
    return f"{value} {cell.spread}".removesuffix(" ")


def _terminal_width(cell: Cell) -> int:
    return max(1, *map(cell_len, _plain(cell).split("\n")))


def _rendered(content: Table | Text, width: int) -> str:
    """Text alone, with no colours or other codes. Rich reads no markup in a `Text`."""
    lines = Console(width=width, height=1, legacy_windows=False).render_lines(content)
    texts = ("".join(part.text for part in line) for line in lines)
    return "\n".join(text.rstrip() for text in texts)


def printable(text: str) -> str:
    """Without line breaks, or codes that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else " " for char in text)


def paragraph(text: str, indent: int = 0) -> str:
    """Text for the terminal. Lines after the first are indented."""
    lines = _rendered(Text(printable(text)), TERMINAL_WIDTH - indent)
    return lines.replace("\n", "\n" + " " * indent)


def markdown(cell: Cell) -> str:
    if isinstance(cell, Entry):
        value = f"**{cell.value.strip()}**" if cell.mark == "best" else cell.value.strip()
        return f"{value}{TIED * (cell.mark == 'tied')} {cell.spread.strip()}".strip()
    # Brackets alone, and underscores within a word, mean nothing, so they stay readable.
    special = r"[\\`*|$~&<>]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[]"
    return re.sub(special, r"\\\g<0>", printable(cell))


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


def crossings_tables(saved: Saved) -> list[TextTable]:
    """One for each sweep, measure and level in crossings.csv."""
    asked: dict[tuple[str, str, float], list[Row]] = {}
    for row in rows_of(saved.table("crossings")):
        key = (row["crossing_x"], row["crossing_measure"], row["crossing_level"])
        asked.setdefault(key, []).append(row)
    tables, layout = [], saved.layout
    for (x, measure, level), rows in asked.items():
        columns = [name for name in layout.columns if any(row[name] for row in rows)]
        symbol, factor = unit(measure)
        what = heading(measure) + condition(measure, layout.false_accept_rate)
        caption = f"{what} passes {factor * level:g}{symbol} at this {x}."
        if any(abs(row[end]) == inf for row in rows for end in ("crossing_low", "crossing_high")):
            caption += " Where it says below or beyond, that lies outside the swept range."
        cells = [[*(row[name] for name in columns), _crossing(row)] for row in rows]
        tables.append(TextTable([*map(heading, [*columns, x])], cells, len(columns), caption))
    return tables


def _crossing(row: Row) -> Cell:
    def text(value: float) -> str:
        outside = {-inf: f"below {row['swept_from']:g}", inf: f"beyond {row['swept_to']:g}"}
        return outside.get(value, f"{float(f'{value:.3g}'):g}")

    value, low, high = (row[f"crossing{end}"] for end in ("", "_low", "_high"))
    if isnan(value):
        return "not measured"
    has_spread = not isnan(low) and low != high
    return Entry(text(value), f"[{text(low)}, {text(high)}]" * has_spread, "")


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
    between = " between different people" * (claim["test"] == "two-sample")
    return f"lead {numbers} {'points' if symbol == '%' else symbol}{holds}{between}"


def reason(claim: Row) -> str:
    """Why the claim could not be tested, if it could not."""
    return claim["reason"] if pd.notna(claim.get("reason")) else ""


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
        return TextTable(
            header,
            rows,
            text_columns=len(self._down),
            caption=self._caption(best),
            group_columns=len(self._groups),
            over_numbers=", ".join(map(heading, self.spec.columns)),
        )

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
            text += f", and {TIED} what a paired test cannot tell from it, after Holm's correction"
            text += " within that comparison, or among the claims if one tests the same pair"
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
