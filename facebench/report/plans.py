"""What each figure will show, or why it cannot be drawn. Nothing here needs Matplotlib."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from facebench.report.tables import Namer, Row, rows_of
from facebench.results.outcome import Arrays
from facebench.results.saved import Saved
from facebench.study.columns import MEAN, condition, heading, is_measure, is_number
from facebench.study.layout import (
    CURVES,
    EXHIBITS,
    MISTAKE_CASES,
    MISTAKES,
    FigureSpec,
    matches,
    varying,
)

MAX_PANELS = 36
MAX_SERIES = 40
MAX_BARS = 1000
MAX_TICKS = 100
MAX_PICTURES = 24
SERIES_LOOKS = 12  # how many series the palette tells apart
# The least room, in square inches, in which each can be read.
PANEL_AREA, LEGEND_LETTER_AREA = 0.7, 0.011


class Undrawable(Exception):
    """The reason, as the end of a sentence."""


@dataclass(frozen=True)
class Panel:
    title: str
    x: str  # the column along the axis, if there is one
    ticks: list[str]  # its labels; "" if some cases lack it
    series: dict[str, list[Row]]


@dataclass(frozen=True)
class ChartPlan:
    measures: list[str]
    panels: list[Panel]
    looks: dict[str, int]  # each series, with the number of its colour and marker
    legend_title: str
    false_accept_rate: float
    caption: str


@dataclass(frozen=True)
class PicturePlan:
    panels: list[tuple[str, Arrays]]  # titles, and what to draw
    caption: str


def plan(spec: FigureSpec, saved: Saved) -> ChartPlan | PicturePlan:
    return _picture(spec, saved) if spec.kind in EXHIBITS else _Chart(spec, saved).plan()


def omissions(saved: Saved) -> Iterator[str]:
    """A sentence for each figure that is not drawn, and each table that is not written."""
    for spec in saved.layout.figures:
        try:
            plan(spec, saved)
        except Undrawable as reason:
            yield f"Figure '{spec.name}' is not drawn: {reason}."
    for table in saved.layout.tables:
        if not saved.findings.get(table.name):
            yield f"Table '{table.name}' is not written: no case that it selects has its measure."


def _check(count: int, most: int, what: str) -> None:
    if count > most:
        raise Undrawable(
            f"it would have {count:,} {what}, and at most {most:,} can be read. "
            "Narrow it with 'where' under 'figures', and redraw with `plot --config`"
        )


def _check_room(spec: FigureSpec, panels: int, legend: Sequence[str] = ()) -> None:
    needed = PANEL_AREA * panels + LEGEND_LETTER_AREA * sum(len(name) + 6 for name in legend)
    if spec.width and spec.height and needed > spec.width * spec.height:
        raise Undrawable(
            f"its {panels} panel(s) and legend cannot be read at {spec.width:g} by "
            f"{spec.height:g} inches. Leave out 'height', or narrow it with 'where'"
        )


def _chosen(spec: FigureSpec) -> str:
    parts = (f"{column} = {', '.join(labels)}" for column, labels in spec.where.items())
    return f"For {'; '.join(parts)}." if spec.where else ""


@dataclass
class _Chart:
    spec: FigureSpec
    saved: Saved

    def plan(self) -> ChartPlan:
        spec, layout, rows = self.spec, self.saved.layout, self._rows
        wanted = ["curve_y"] if spec.kind in CURVES else spec.y or layout.shown[:1]
        measures = [name for name in wanted if any(is_number(row.get(name, "")) for row in rows)]
        if not measures:
            what = f"the {spec.kind} curve" if spec.kind in CURVES else " or ".join(wanted)
            raise Undrawable(f"no case that it selects has {what}")
        namer = Namer(rows, self._series_columns, is_terse=True)
        series = list(dict.fromkeys(map(namer.name, rows)))
        _check(len(self._panel_labels) * len(measures), MAX_PANELS, "panels")
        _check(len(series), MAX_SERIES, "series")
        _check(len(rows) * (spec.kind == "bars"), MAX_BARS, "bars")
        panels = [self._panel(labels, namer) for labels in self._panel_labels]
        for panel in panels:
            if spec.kind == "bars" or not all(map(is_number, filter(None, panel.ticks))):
                _check(len(panel.ticks), MAX_TICKS, "labels on an axis")
        _check_room(spec, len(panels) * len(measures), series)
        # A series keeps its look in figures that leave others out.
        everyone = list(dict.fromkeys(map(namer.name, self._table)))
        order = everyone if len(everyone) <= SERIES_LOOKS else series
        is_titled = len(namer.columns) == 1 and namer.unclear
        return ChartPlan(
            measures,
            panels,
            {name: order.index(name) for name in series},
            heading(namer.columns[0]) if is_titled else "",
            layout.false_accept_rate,
            " ".join(filter(None, self._caption(measures, panels))),
        )

    @cached_property
    def _is_averaged(self) -> bool:
        average = set(self.saved.layout.average)
        return bool(average) and self.spec.kind not in CURVES and not average & {*self.spec.columns}

    @cached_property
    def _table(self) -> list[Row]:
        if self.spec.kind in CURVES:
            rows = rows_of(self.saved.table("curves"))
            return [row for row in rows if row["curve"] == self.spec.curve]
        if self._is_averaged:
            means = {MEAN + name: name for name in self.spec.y}
            return rows_of(self.saved.table("averages").rename(columns=means))
        return rows_of(self.saved.summary)

    @cached_property
    def _rows(self) -> list[Row]:
        return [row for row in self._table if matches(row, self.spec.where)]

    @cached_property
    def _x(self) -> tuple[str, ...]:
        return () if self.spec.kind in CURVES else self.spec.x

    @cached_property
    def _panel_labels(self) -> list[dict[str, str]]:
        """A case that lacks a panel's column is drawn in every panel."""
        columns = self.spec.panels
        found = dict.fromkeys(
            tuple(row.get(column, "") for column in columns) for row in self._rows
        )
        complete = [labels for labels in found if all(labels)] or found
        return [dict(zip(columns, labels, strict=True)) for labels in complete]

    @cached_property
    def _series_columns(self) -> list[str]:
        """Sweeps that the figure does not place make series too, so no case hides another."""
        placed = (*self._x, *self.spec.panels, *self.spec.series)
        others = [column for column in self.saved.layout.columns if column not in placed]
        groups: dict[tuple[str, ...], list[Row]] = {}
        for row in self._rows:
            groups.setdefault(tuple(row.get(column, "") for column in placed), []).append(row)
        needed = {column for group in groups.values() for column in varying(group, others)}
        return [*self.spec.series, *(column for column in others if column in needed)]

    def _panel(self, labels: dict[str, str], namer: Namer) -> Panel:
        wanted = {column: [label] for column, label in labels.items()}
        rows = [row for row in self._rows if matches(row, wanted)]
        along = [column for column in self._x if any(row.get(column) for row in rows)]
        if len(along) > 1:
            raise Undrawable(f"one panel has both {' and '.join(along)} for x. Add 'panels'")
        series: dict[str, list[Row]] = {}
        for row in rows:
            series.setdefault(namer.name(row), []).append(row)
        title = Namer(self._panel_labels, self.spec.panels).name(labels)
        x = along[0] if along else ""
        return Panel(title, x, list(dict.fromkeys(row.get(x, "") for row in rows)), series)

    def _caption(self, measures: list[str], panels: list[Panel]) -> Iterator[str]:
        spec, layout = self.spec, self.saved.layout
        yield _chosen(spec)
        if self._is_averaged:
            yield f"Averaged over {', '.join(layout.average)}."
        if (repeats := self.saved.summary["n_repeats"].max()) > 1:
            yield f"Means of {repeats} repeats."
        if any(is_measure(name) or name == "curve_y" for name in measures):
            marks = "Whiskers" if spec.kind == "bars" else "Bands"
            yield f"{marks} are 95% intervals over {layout.units}."
        if any(condition(name, layout.false_accept_rate) for name in measures):
            yield "FAR is the false-accept rate."
        if spec.kind == "lines" and any("" in panel.ticks for panel in panels):
            yield "A dashed level does not depend on the horizontal axis."
        if spec.log_y and any(row.get(name) == 0 for row in self._rows for name in measures):
            yield "Values of zero lie below the logarithmic axis."


def exhibits_for(spec: FigureSpec, saved: Saved) -> Iterator[tuple[int, Arrays]]:
    """Each chosen case's position among the saved exhibits, and its arrays for this figure."""
    prefix = f"{spec.kind}/"
    for position, (labels, arrays) in enumerate(saved.exhibits):
        own = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
        if own and matches(labels, spec.where):
            yield position, own


def _picture(spec: FigureSpec, saved: Saved) -> PicturePlan:
    """A panel for each of the chosen cases that has this exhibit."""
    distinct: dict[object, tuple[list[dict[str, str]], Arrays]] = {}
    for position, own in exhibits_for(spec, saved):
        # Many trials show the same faces. Other exhibits are equal only by chance.
        key = own["images"].tobytes() if spec.kind in _STRIPS else position
        distinct.setdefault(key, ([], own))[0].append(saved.exhibits[position][0])
    if not distinct:
        raise Undrawable(_LACKING.get(spec.kind, "these results hold no photographs for it"))
    shown = list(distinct.values())[: MISTAKE_CASES if spec.kind == "mistakes" else MAX_PICTURES]
    cases = [group[0] for group, _ in shown]
    columns = varying(cases, saved.layout.columns)
    panels = [
        (Namer(cases, [c for c in columns if c not in varying(group, columns)]).name(group[0]), own)
        for group, own in shown
    ]
    if spec.kind == "mistakes":
        panels = _each_mistake(panels)
    _check_room(spec, len(panels))
    caption = (
        _chosen(spec),
        _SHOWN[spec.kind],
        "From the first repeat." * (spec.kind != "confusion"),
        f"These are the first {len(shown)} of {len(distinct)}." * (len(distinct) > len(shown)),
        f"It stops at {MISTAKE_CASES} cases."
        * (spec.kind == "mistakes" and len(shown) == MISTAKE_CASES),
    )
    return PicturePlan(panels, " ".join(filter(None, caption)))


def _each_mistake(cases: list[tuple[str, Arrays]]) -> list[tuple[str, Arrays]]:
    """A panel for each. The cases share the room, in rows of three."""
    most = max(3, MISTAKES // len(cases) // 3 * 3)
    panels = []
    for title, arrays in cases:
        for at in range(min(most, len(arrays["images"]))):
            count = f"{at + 1} of {int(arrays['count']):,}"
            own = {"images": arrays["images"][at], "names": arrays["names"][at]}
            panels.append((f"{title}: {count}" if title else f"Mistake {count}", own))
    return panels


_STRIPS = ("gallery", "probes", "vectors")
_SHOWN = {
    "surface": "Training images misnamed by leave-one-out. The choice is boxed.",
    "projection": "The probes' first two features.",
    "confusion": "The share of each person's probes that went to each person, over all repeats.",
    "gallery": "An enrolled image of each of the first people.",
    "probes": "A probe of each of the first people, as it was tested.",
    "vectors": "The leading projection vectors. Zero is mid grey.",
    "mistakes": "The most confident mistakes: each probe as it was tested, then the person it "
    "shows, and the person it was taken for.",
}
_LACKING = {
    "surface": "these results hold no leave-one-out grid for it, which only rda_cv gives",
    "projection": "these results hold no two features for it",
    "vectors": "these results hold no projection of pixels for it",
    "confusion": "no case that it selects names people",
    "mistakes": "these results hold no photograph of a misnamed probe",
}
