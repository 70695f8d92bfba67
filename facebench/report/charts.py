"""Bars, lines and curves with their 95% intervals, and the charts of single cases."""

from statistics import NormalDist
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import PowerNorm
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from facebench.report.canvas import (
    COLOURS,
    Canvas,
    colour,
    dashes,
    label_categories,
    lap,
    marker,
    set_ticks,
    shortened,
    side_by_side,
    suits_logarithms,
)
from facebench.report.plans import ChartPlan, Panel, PicturePlan
from facebench.report.tables import Row
from facebench.study.columns import SELECTED, full_heading, heading, is_measure, is_number, unit
from facebench.study.layout import CURVES, FigureSpec, Limits

CROWD = 6  # With more series than this in a panel, their bands are fainter.

_CURVE_AXES = {
    "cmc": ("Rank", "Identification rate (%)"),
    "roc": ("False match rate, FMR (%)", "Verification rate (%)"),
    "det": ("False match rate, FMR (%)", "False non-match rate, FNMR (%)"),
    "open_set": ("Strangers accepted, FPIR (%)", "Open-set identification (%)"),
}
_TYPESET = {"P_D": "$P_D$", "P_FA": "$P_{FA}$"}
_DET_TICKS = (0.01, 0.1, 1, 5, 20, 50, 80)

MAX_NUMBERED_CELLS = 150
MAX_NAMED_CLASSES = 8
SMALLEST_TYPE = 6  # points


def chart(spec: FigureSpec, plan: ChartPlan) -> Canvas:
    return _Chart(spec, plan).draw()


class _Chart:
    def __init__(self, spec: FigureSpec, plan: ChartPlan) -> None:
        self.spec, self.plan = spec, plan
        self._bar_width = 0.8 / len(plan.looks)
        self.cells = [(measure, panel) for measure in plan.measures for panel in plan.panels]
        is_grid = len(plan.measures) > 1 and 1 < len(plan.panels) <= 6
        across = len(plan.panels) if is_grid else side_by_side(len(self.cells))
        slot = max(0.7, 0.16 * len(plan.looks) + 0.1) if spec.kind == "bars" else 0
        width = float(np.clip(slot * max(len(panel.ticks) for panel in plan.panels), 3, 14))
        size = (width, 2.2) if len(self.cells) < 10 else (max(2.5, 0.8 * width), 1.7)
        self.canvas = Canvas(spec, len(self.cells), across, size, is_chart=True)

    def draw(self) -> Canvas:
        kind, axes, handles = self.spec.kind, self.canvas.axes, {}
        draw = self._curve if kind in CURVES else self._bars if kind == "bars" else self._line
        for index, (axis, (measure, panel)) in enumerate(zip(axes, self.cells, strict=True)):
            if first := index % len(self.plan.panels):
                axis.sharey(axes[index - first])
            for name, rows in panel.series.items():
                if known := [row for row in rows if is_number(row.get(measure, ""))]:
                    handles[name] = draw(axis, panel, name, known, _with_interval(known, measure))
                if kind == "bars" and is_measure(measure):
                    self._mark_blanks(axis, panel, name, rows, measure)
        for index, axis in enumerate(axes):
            self._scale_x(axis, self.cells[index][1])
            self._scale_y(axis, self.cells[index][0])
            self._label(axis, index)
        legend = {name: handles[name] for name in self.plan.looks if name in handles}
        self.canvas.add_legend(legend, self.plan.legend_title)
        return self.canvas

    def _bar_places(self, panel: Panel, name: str, rows: list[Row]) -> np.ndarray:
        ticks = np.array([panel.ticks.index(row.get(panel.x, "")) for row in rows])
        return ticks + (list(self.plan.looks).index(name) + 0.5) * self._bar_width - 0.4

    def _mark_blanks(
        self, axis: Axes, panel: Panel, name: str, rows: list[Row], measure: str
    ) -> None:
        """A missing bar would pass for a rate of zero."""
        style: dict[str, Any] = {"rotation": 90, "ha": "center", "va": "bottom", "size": "small"}
        for x in self._bar_places(panel, name, rows)[np.isnan(_numbers(rows, measure))]:
            axis.text(x, 0.02, "n/a", transform=axis.get_xaxis_transform(), **style)

    def _bars(self, axis: Axes, panel: Panel, name: str, rows: list[Row], y: np.ndarray) -> Any:
        number, width = self.plan.looks[name], self._bar_width
        x = self._bar_places(panel, name, rows)
        # One collection draws many times faster than a rectangle for each bar.
        corners = np.stack(
            [x[:, None] + 0.46 * width * np.array([-1, -1, 1, 1]), np.outer(y[0], [0, 1, 1, 0])], -1
        )
        hatch = "/" * 3 * lap(number)
        bars = PolyCollection(list(corners), facecolor=colour(number), hatch=hatch, lw=0)
        bars.sticky_edges.y.append(0)
        axis.add_collection(bars)
        axis.vlines(x, y[1], y[2], color="#222222", linewidth=0.8)
        return bars

    def _line(self, axis: Axes, panel: Panel, name: str, rows: list[Row], y: np.ndarray) -> Any:
        labels, ink = [row.get(panel.x) for row in rows], colour(self.plan.looks[name])
        if not all(labels):  # The case does not depend on x, so it is a level to compare with.
            axis.axhspan(*y[1:, 0], color=ink, alpha=0.08, linewidth=0)
            return axis.axhline(y[0, 0], color=ink, linestyle="--")
        place = float if self._values(panel) else [*filter(None, panel.ticks)].index
        x = np.array([place(str(label)) for label in labels])
        return self._band(axis, panel, name, np.sort(x), y[:, x.argsort()])

    def _curve(self, axis: Axes, panel: Panel, name: str, rows: list[Row], y: np.ndarray) -> Any:
        x, y = _numbers(rows, "curve_x"), 100 * y
        x = x if self.spec.kind == "cmc" else 100 * x
        if self.spec.kind == "det":
            x, y = _probit(x), _probit(100 - y)
        return self._band(axis, panel, name, x, y, markevery=max(1, len(x) // 7))

    def _band(
        self, axis: Axes, panel: Panel, name: str, x: np.ndarray, y: np.ndarray, **style: Any
    ) -> Any:
        number, (value, low, high) = self.plan.looks[name], y
        ink, alpha = colour(number), 0.13 if len(panel.series) <= CROWD else 0.06
        if len(x) == 1:
            axis.vlines(x, low, high, color=ink, alpha=0.4)
        elif np.isfinite(low).any():
            axis.fill_between(x, low, high, color=ink, alpha=alpha, linewidth=0)
        style |= {"color": ink, "marker": marker(number), "ls": dashes(number)}
        return axis.plot(x, value, **style)[0]

    def _values(self, panel: Panel) -> list[float]:
        """The numbers along the axis, unless it shows categories."""
        ticks = list(filter(None, panel.ticks))
        is_numeric = self.spec.kind == "lines" and all(map(is_number, ticks))
        return [float(tick) for tick in ticks] if is_numeric else []

    def _scale_x(self, axis: Axes, panel: Panel) -> None:
        spec, values, width = self.spec, self._values(panel), self.canvas.panel_width
        is_rate = spec.kind in CURVES and spec.kind != "cmc"
        limits = _scaled(spec.x_lim, 100 if is_rate else 1)
        if spec.kind == "det":
            _set_probit(axis.xaxis, axis.set_xlim, limits, (0.01, 50))
        elif spec.kind in CURVES or values:
            by_default = is_rate or suits_logarithms(values, panel.x)
            if by_default if spec.log_x is None else spec.log_x:
                axis.set_xscale("log")
            axis.set_xlim(*limits)
            if spec.kind == "cmc":
                values = [row["curve_x"] for rows in panel.series.values() for row in rows]
            set_ticks(axis.xaxis, width, sorted(set(values)), _suffix(spec.x_label, is_rate))
        else:
            ticks = panel.ticks if spec.kind == "bars" else list(filter(None, panel.ticks))
            label_categories(self.canvas, axis, ticks, width / max(1, len(ticks)))
            axis.set_xlim(-0.55, max(1, len(ticks)) - 0.45)
            if spec.kind == "bars":
                axis.grid(False, axis="x")

    def _scale_y(self, axis: Axes, measure: str) -> None:
        spec = self.spec
        is_rate = spec.kind in CURVES or unit(measure)[0] == "%"
        limits = _scaled(spec.y_lim, 100 if is_rate else 1)
        if spec.kind == "det":
            _set_probit(axis.yaxis, axis.set_ylim, limits, (0.1, 80))
            return
        if spec.log_y:
            axis.set_yscale("log")
        elif measure in SELECTED:
            axis.set_ylim(-0.05 * (spec.kind == "lines"), 1.05)
        axis.set_ylim(*limits)
        chosen: set[float] = set()
        if not is_measure(measure) and measure not in (*SELECTED, "curve_y"):
            series = (rows for panel in self.plan.panels for rows in panel.series.values())
            chosen = {value for rows in series for value in _numbers(rows, measure) if value >= 0}
        height = self.canvas.panel_height
        set_ticks(axis.yaxis, height, sorted(chosen), _suffix(spec.y_label, is_rate))

    def _label(self, axis: Axes, index: int) -> None:
        """An axis that repeats its neighbour's is labelled once."""
        spec, across, (measure, panel) = self.spec, self.canvas.across, self.cells[index]
        x, y = _CURVE_AXES.get(spec.kind) or (
            heading(panel.x),
            full_heading(measure, self.plan.false_accept_rate),
        )
        x, y = (
            usual if own is None else own for usual, own in ((x, spec.x_label), (y, spec.y_label))
        )
        if index % across and self.cells[index - 1][0] == measure:
            axis.tick_params(labelleft=False)
            y = ""
        if index + across < len(self.cells):
            below = self.cells[index + across][1]
            x = "" if below.x == panel.x else x
            is_repeated = not x and below.ticks == panel.ticks and spec.kind not in CURVES
            axis.tick_params(labelbottom=not is_repeated)
        self.canvas.label(axis, panel.title, x, y)
        if spec.y_label is None and measure in ("p_d", "p_fa"):
            symbol = measure.upper()
            axis.set_ylabel(axis.get_ylabel().replace(symbol, _TYPESET[symbol]), parse_math=True)


def _with_interval(rows: list[Row], name: str) -> np.ndarray:
    return unit(name)[1] * np.array([_numbers(rows, name + end) for end in ("", "_low", "_high")])


def _numbers(rows: list[Row], name: str) -> np.ndarray:
    cells = (row.get(name, "") for row in rows)
    return np.array([float(cell) if is_number(cell) else np.nan for cell in cells])


def _scaled(limits: Limits | None, factor: int) -> Limits:
    low, high = (None if limit is None else factor * limit for limit in limits or (None, None))
    return low, high


def _suffix(own_label: str | None, is_rate: bool) -> str:
    """Rates are drawn in percent, which the ticks say if the label does not."""
    return "%" if is_rate and own_label is not None and "%" not in own_label else ""


def _probit(percent: Any) -> np.ndarray:
    return np.vectorize(NormalDist().inv_cdf)(np.clip(np.divide(percent, 100), 1e-6, 1 - 1e-6))


def _set_probit(axis: Any, set_limits: Any, limits: Limits, usual: tuple[float, float]) -> None:
    axis.set_ticks(_probit(_DET_TICKS), [f"{tick:g}" for tick in _DET_TICKS])
    set_limits(_probit([own or default for own, default in zip(limits, usual, strict=True)]))


def surfaces(spec: FigureSpec, plan: PicturePlan) -> Canvas:
    canvas = _case_canvas(spec, plan, (2.6, 2.2), heading("shrinkage"), heading("pooling"))
    most = max(1, *(np.nanmax(arrays["errors"]) for _, arrays in plan.panels))
    is_numbered = all(arrays["errors"].size <= MAX_NUMBERED_CELLS for _, arrays in plan.panels)
    for axis, (_, arrays) in zip(canvas.axes, plan.panels, strict=True):
        errors, pooling, shrinkage = arrays["errors"], arrays["pooling"], arrays["shrinkage"]
        mesh = _cells(axis, errors, cmap="cividis", vmin=0, vmax=most)
        for (row, column), count in np.ndenumerate(errors) if is_numbered else ():
            ink = "white" if count < most / 2 else "black"
            text = "n/a" if np.isnan(count) else f"{count:.0f}"
            axis.text(column, row, text, color=ink, ha="center", va="center", fontsize="small")
        row = int(np.argmax(pooling == arrays["chosen"][0]))
        column = int(np.argmax(shrinkage == arrays["chosen"][1]))
        corner = (column - 0.47, row - 0.47)
        axis.add_patch(Rectangle(corner, 0.94, 0.94, fill=False, color=COLOURS[1], lw=2))
        step = 1 + int(0.35 * len(shrinkage) / canvas.panel_width)
        axis.set_xticks(range(0, len(shrinkage), step), [f"{x:g}" for x in shrinkage[::step]])
        step = 1 + int(0.15 * len(pooling) / canvas.panel_height)
        axis.set_yticks(range(0, len(pooling), step), [f"{y:g}" for y in pooling[::step]])
    canvas.add_note("Leave-one-out errors, with the choice boxed")
    if not is_numbered:
        canvas.add_colour_bar(mesh, "Errors")
    return canvas


def projections(spec: FigureSpec, plan: PicturePlan) -> Canvas:
    canvas = _case_canvas(spec, plan, (2.8, 2.4), "Feature 1", "Feature 2")
    handles: dict[str, Any] = {}
    for axis, (_, arrays) in zip(canvas.axes, plan.panels, strict=True):
        for person, name in enumerate(arrays["people"].tolist()):
            style = {"color": colour(person), "marker": marker(person), "ls": ""}
            points = arrays["points"][arrays["person"] == person]
            (dots,) = axis.plot(*points.T, fillstyle="none", alpha=0.7, **style)
            axis.plot(*arrays["means"][person], ms=9, mec="black", zorder=3, **style)
            if len(arrays["people"]) <= MAX_NAMED_CLASSES:
                handles[f"Class {name}"] = dots
            if "decided" in arrays:
                region = (arrays["decided"] == person).astype(float)
                axis.contour(arrays["x"], arrays["y"], region, [0.5], colors="#444", linewidths=0.8)
        axis.grid(False)
        set_ticks(axis.xaxis, 0.7 * canvas.panel_width)
        set_ticks(axis.yaxis, 0.7 * canvas.panel_height)
    handles["Training mean"] = Line2D([], [], ls="", marker="o", ms=9, color="grey", mec="black")
    if "decided" in plan.panels[0][1]:
        handles["Boundary"] = Line2D([], [], color="#444", linewidth=0.8)
    canvas.add_legend(handles)
    return canvas


def confusions(spec: FigureSpec, plan: PicturePlan) -> Canvas:
    side = float(np.clip(0.11 * max(len(arrays["people"]) for _, arrays in plan.panels), 2.4, 5.5))
    canvas = _case_canvas(spec, plan, (side, side), "Taken for", "Person")
    room = min(canvas.panel_width, canvas.panel_height)
    notes = set()
    for axis, (_, arrays) in zip(canvas.axes, plan.panels, strict=True):
        people, shares = (
            arrays["people"],
            100 * arrays["counts"] / arrays["tested"][:, None].clip(1),
        )
        # On the square root, a rare mistake still shows beside the diagonal.
        mesh = _cells(axis, shares, cmap="Blues", norm=PowerNorm(0.5, 0, 100))
        step = 1 + int(1.2 * SMALLEST_TYPE / 72 * len(people) / room)
        at, names = range(0, len(people), step), [shortened(name, 16) for name in people[::step]]
        size = float(np.clip(0.8 * 72 * room * step / len(people), SMALLEST_TYPE, 8))
        axis.set_xticks(at, names, rotation=90, fontsize=size)
        axis.set_yticks(at, names, fontsize=size)
        axis.invert_yaxis()
        axis.tick_params(length=1.5, pad=1.5)
        if len(people) < arrays["everyone"]:
            notes.add(f"The {len(people)} most confused of {int(arrays['everyone']):,} people")
    canvas.add_colour_bar(mesh, "Share of probes (%)")
    if notes:
        canvas.add_note("; ".join(sorted(notes)))
    return canvas


def _case_canvas(spec: FigureSpec, plan: PicturePlan, size: Any, x: str, y: str) -> Canvas:
    count = len(plan.panels)
    canvas = Canvas(spec, count, side_by_side(count), size, is_chart=True)
    x, y = x if spec.x_label is None else spec.x_label, y if spec.y_label is None else spec.y_label
    for index, (axis, (title, _)) in enumerate(zip(canvas.axes, plan.panels, strict=True)):
        is_first, is_last = index % canvas.across == 0, index + canvas.across >= count
        canvas.label(axis, title, x * is_last, y * is_first)
    return canvas


def _cells(axis: Axes, values: np.ndarray, **colours: Any) -> Any:
    rows, columns = (np.arange(count + 1) - 0.5 for count in values.shape)
    axis.grid(False)
    return axis.pcolormesh(columns, rows, values, **colours)
