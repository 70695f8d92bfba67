"""A results folder in a screenful of text."""

from dataclasses import replace

import pandas as pd

from facebench.report.plans import omissions
from facebench.report.tables import (
    INTERVALS,
    TERMINAL_WIDTH,
    Pivot,
    Row,
    TextTable,
    crossings_tables,
    estimate,
    finding_in,
    measures_table,
    p_value,
    paragraph,
    pivots,
    reason,
    rows_of,
)
from facebench.results.saved import Saved
from facebench.study.columns import ECHOES_OF_ERROR, is_measure
from facebench.study.layout import Layout, TableSpec, varying

MAX_ROWS = 200
MAX_FAILURES = 5
ROWS_BESIDE_AVERAGES = 40
FEW_ROWS = 12  # Up to here a row for each case reads best, and has room for its counts.
_VERDICT_WIDTH = 14


def summary_text(saved: Saved) -> str:
    layout, summary, averages = saved.layout, saved.summary, saved.table("averages")
    claims = rows_of(saved.table("claims"))
    shown = _worth_showing(layout, {claim["measure"] for claim in claims})
    tables = pivots(saved)
    parts = [paragraph(layout.title), *map(_captioned, tables)]
    whole = [table for table in tables if not table.spec.where]
    tabled = {finding.measure for table in whole for finding in table.findings}
    if tabled & {"accuracy", "rank_1"}:
        tabled.add("error")
    shown = [name for name in shown if name not in tabled]
    has_more = any(map(is_measure, shown))
    if has_more and (averages.empty or len(summary) <= ROWS_BESIDE_AVERAGES):
        parts += _shortest(summary, "summary", layout, shown)
    if has_more and not averages.empty:
        parts.append(paragraph(f"Averaged over {', '.join(layout.average)}"))
        parts += _shortest(averages, "averages", layout, shown)
    parts += map(_with_caption, crossings_tables(saved))
    parts.append("\n".join(_claim(claim, layout) for claim in claims))
    if any("]" in part for part in parts):
        parts.append(INTERVALS.format(layout=layout))
    parts += map(paragraph, (*_with_few_failures(layout.notes), *omissions(saved)))
    return "\n\n".join(filter(None, parts))


def remarks(saved: Saved, is_new: bool) -> str:
    """What `plot` has to say: the figures that it left out, and the answers to new questions."""
    answers = (saved.layout.tables, saved.table("claims"), saved.table("crossings"))
    if is_new and any(map(len, answers)):
        return f"\n{summary_text(saved)}\n"
    left_out = [note for note in saved.layout.notes if note.startswith("Left out") and is_new]
    return "".join(f"{paragraph(note)}\n" for note in (*left_out, *omissions(saved)))


def _with_few_failures(notes: tuple[str, ...]) -> list[str]:
    hidden = set([note for note in notes if note.startswith("Failed")][MAX_FAILURES:])
    more = [f"{len(hidden):,} more failures are in summary.md."] * bool(hidden)
    return [note for note in notes if note not in hidden] + more


def _worth_showing(layout: Layout, claimed: set[str]) -> list[str]:
    drawn = {name for figure in layout.figures for name in figure.y}
    asked = {layout.shown[0], *claimed, *drawn}
    return [name for name in layout.shown if name in asked or name not in ECHOES_OF_ERROR]


def _shortest(whole: pd.DataFrame, name: str, layout: Layout, shown: list[str]) -> list[str]:
    """A row for each case, or else a sweep across the top: whichever takes fewer lines."""
    table = whole.head(MAX_ROWS)
    choices = [[measures_table(table, layout, shown).plain(TERMINAL_WIDTH)]]
    rows, sweeps = rows_of(table), tuple(name for name in layout.columns if name in table)
    if len(rows) > FEW_ROWS and len(changing := varying(rows, sweeps)) > 1:
        measures = [name for name in shown if is_measure(name) and name in table]
        choices += [
            _pivoted(rows, across, measures, replace(layout, columns=sweeps))
            for across in changing
            if all(row[across] for row in rows)
        ]
    parts = min(choices, key=lambda parts: "\n\n".join(parts).count("\n"))
    return parts + [f"{len(whole) - MAX_ROWS:,} more in {name}.csv"] * (len(whole) > MAX_ROWS)


def _pivoted(rows: list[Row], across: str, measures: list[str], layout: Layout) -> list[str]:
    down = tuple(column for column in layout.columns if column != across)
    pivots = []
    for name in measures:
        present = (row for row in rows if pd.notna(row[name]))
        if findings := [finding_in(row, name, layout.columns) for row in present]:
            pivots.append(Pivot(TableSpec(rows=down, columns=(across,)), findings, layout))
    return [_captioned(pivot) for pivot in pivots]


def _captioned(pivot: Pivot) -> str:
    return _with_caption(pivot.text(best="*"))


def _with_caption(table: TextTable) -> str:
    return f"{paragraph(table.caption)}\n{table.plain(TERMINAL_WIDTH)}"


def _claim(claim: Row, layout: Layout) -> str:
    test = reason(claim) or f"p (Holm) {p_value(claim['p_value'])}"
    evidence = f"{estimate(claim, layout)}; {test}"
    says, evidence = (paragraph(text, _VERDICT_WIDTH) for text in (claim["says"], evidence))
    return f"{claim['verdict']:{_VERDICT_WIDTH}}{says}\n{'':{_VERDICT_WIDTH}}{evidence}"
