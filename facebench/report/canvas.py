"""What all figures share: their style, their axes' ticks, and a grid of panels with its legend.

The grid measures each label once and then places everything, since Matplotlib's layout engines
cannot grow a figure to fit its labels.
"""

import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import ceil, log
from statistics import median
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Bbox, ScaledTranslation

from facebench.report.font import families
from facebench.report.tables import printable
from facebench.study.layout import FigureSpec, style_settings

MAX_LABEL = 120  # letters
# In inches:
PAD = 0.04
LABELS = 0.5  # what an axis's labels usually take
NARROWEST_PANEL = 1.5
SMALLEST_AXES = 0.2
COLOUR_BAR = 0.65

FEW_VALUES = 7

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")

# Okabe and Ito's palette and then Tol's, which stay distinct under colour blindness.
COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#555555"),
    *("#882255", "#999933", "#332288", "#44AA99", "#DDCC77"),
)
MARKERS = "os^DvPX*<>h"
NARROW = 4.5  # inches

_DEFAULTS = {
    "font.size": 9,
    "axes.titlesize": "medium",
    "axes.titlepad": 4,
    "axes.labelpad": 3,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": "#e2e2e2",
    "legend.frameon": False,
    "legend.borderaxespad": 0,
    "legend.borderpad": 0.2,
    "lines.markersize": 4,
    "mathtext.default": "regular",  # which spares a second font
    "savefig.dpi": 170,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.fonttype": "none",  # Text can then be edited.
}
_FOR_PRINT = {"font.size": 8, "savefig.dpi": 300}
_FOR_A_COLUMN = {
    "figure.titlesize": 9,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    "axes.linewidth": 0.6,
    "grid.linewidth": 0.5,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.pad": 2,
    "ytick.major.pad": 2,
    "legend.handlelength": 1.4,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1,
    "legend.labelspacing": 0.25,
}
# No style changes these: users' text stays text, and a figure keeps its size and its bytes.
_FIXED = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": "standard",
    "axes.titley": 1.0,
    "svg.hashsalt": "facebench",
    "svg.image_inline": True,
}


class Canvas:
    """`size` suits one panel's axes. A figure that is given a size divides that instead."""

    def __init__(
        self, spec: FigureSpec, count: int, across: int, size: tuple[float, float], is_chart: bool
    ) -> None:
        self.spec, self.across = spec, _across(spec, count, min(count, across), size)
        self.down = ceil(count / self.across)
        width = spec.width or max(5.0 * is_chart, self.across * (size[0] + 0.15) + LABELS)
        self.panel_width = max(SMALLEST_AXES, (width - LABELS * is_chart) / self.across - 0.1)
        height = size[1] * self.panel_width / size[0]
        self.panel_height = min(1.3 * size[1], max(1.1, height)) if is_chart else height
        if spec.height:
            self.panel_height = max(SMALLEST_AXES, (spec.height - LABELS) / self.down - LABELS)
        height = spec.height or self.down * (self.panel_height + LABELS)
        dpi = mpl.rcParams["savefig.dpi"]
        self.figure = Figure((width, height), dpi=None if dpi == "figure" else dpi)
        self._renderer = FigureCanvasAgg(self.figure).get_renderer()
        box = (0, 0, self.panel_width / width, self.panel_height / height)
        self.axes = [self.figure.add_axes(box) for _ in range(count)]
        self._footer: Any = None
        self._colour_bar: Axes | None = None

    def width_of(self, text: str, like: Text) -> float:
        if not text:
            return 0
        font = like.get_fontproperties()
        return self._renderer.get_text_width_height_descent(text, font, False)[0] / self.figure.dpi

    def wrapped(self, text: str, room: float, like: Text) -> str:
        """In lines of at most `room` inches, broken at spaces where that is possible."""
        lines = [text := shortened(text)]
        for letters in range(len(text) - 1, 0, -1):
            if all(self.width_of(line, like) <= room for line in lines):
                break
            lines = textwrap.wrap(text, letters, break_on_hyphens=False)
        return "\n".join(lines)

    def label(self, axis: Axes, title: str = "", x: str = "", y: str = "") -> None:
        axis.set_title(self.wrapped(title, self.panel_width, axis.title), loc="center")
        axis.set_xlabel(self.wrapped(x, self.panel_width, axis.xaxis.label))
        axis.set_ylabel(self.wrapped(y, self.panel_height + 0.2, axis.yaxis.label))

    def add_legend(self, handles: Mapping[str, Any], title: str = "") -> None:
        if len(handles) < 2:
            return
        room, sample = self.figure.get_figwidth() - 2 * PAD, Text(size=_rc("legend.fontsize"))
        spacing = _rc("legend.handlelength") + _rc("legend.handletextpad")
        spacing = (spacing + _rc("legend.columnspacing")) * float(sample.get_fontsize()) / 72
        labels = [self.wrapped(name, min(4, room - spacing), sample) for name in handles]
        widths = [max(self.width_of(line, sample) for line in x.split("\n")) for x in labels]
        for across in range(len(labels), 0, -1):
            if sum(max(part) + spacing for part in np.array_split(widths, across)) <= room:
                break
        across = ceil(len(labels) / ceil(len(labels) / across))
        self._footer = self.figure.legend(
            [*handles.values()], labels, loc="lower center", ncols=across, title=shortened(title)
        )

    def add_note(self, text: str) -> None:
        """In place of a legend."""
        self._footer = self.figure.text(0.5, 0, "", ha="center", va="bottom")
        self._footer.set_text(self.wrapped(text, self.figure.get_figwidth() - 0.2, self._footer))

    def add_colour_bar(self, colours: ScalarMappable, label: str) -> None:
        self._colour_bar = self.figure.add_axes((0, 0, 0.02, 0.5))
        self.figure.colorbar(colours, cax=self._colour_bar, label=label)

    def finished(self, title: str) -> Figure:
        figure, width = self.figure, self.figure.get_figwidth()
        top = bottom = PAD
        if title:
            heading = figure.suptitle("", y=1, va="top")
            heading.set_text(self.wrapped(title, width - 0.2, heading))
            heading.set_transform(figure.transFigure + self._shift(0, -PAD))
            top += self._height_of(heading) + 2 * PAD
        if self._footer:
            bottom += self._height_of(self._footer) + PAD
        # 1. How far labels reach beyond each panel, on its left, bottom, right and top.
        reach = np.zeros((self.down * self.across, 4))
        reach[: len(self.axes)] = [self._reach(axis) for axis in self.axes]
        reach = reach.reshape(self.down, self.across, 4) + PAD
        left, right = reach[..., 0].max(axis=0), reach[..., 2].max(axis=0)
        below, above = reach[..., 1].max(axis=1), reach[..., 3].max(axis=1)
        # 2. The panels share what is left.
        taken = top + bottom + below.sum() + above.sum()
        height = self.spec.height or taken + self.down * self.panel_height
        figure.set_figheight(height)
        spare = width - left.sum() - right.sum() - COLOUR_BAR * bool(self._colour_bar)
        wide = max(SMALLEST_AXES, spare / self.across)
        tall = max(SMALLEST_AXES, (height - taken) / self.down)
        x = np.cumsum(left + wide + right) - wide - right
        y = height - top - np.cumsum(above + tall + below) + below
        for index, axis in enumerate(self.axes):
            self._place(axis, x[index % self.across], y[index // self.across], wide, tall)
        if self._colour_bar:
            self._place(self._colour_bar, width - COLOUR_BAR + PAD, y[0], 0.1, tall)
        return figure

    def _reach(self, axis: Axes) -> np.ndarray:
        """It also pins the axis's labels, which each drawing would otherwise measure again."""
        frame, boxes = axis.bbox.frozen(), []
        if axis.get_title():
            title = axis.title.get_window_extent(self._renderer)
            boxes.append(Bbox([[frame.x0, frame.y0], [frame.x1, title.y1]]))
        for side in (axis.xaxis, axis.yaxis) if axis.axison else ():
            boxes.append(side.get_tightbbox(self._renderer, for_layout_only=True) or frame)
        if axis.axison:
            down = (axis.xaxis.label.get_position()[1] - frame.y0) / self.figure.dpi
            out = (axis.yaxis.label.get_position()[0] - frame.x0) / self.figure.dpi
            axis.xaxis.set_label_coords(0.5, 0, axis.transAxes + self._shift(0, down))
            axis.yaxis.set_label_coords(0, 0.5, axis.transAxes + self._shift(out, 0))
        return (
            np.abs(np.subtract(Bbox.union([frame, *boxes]).extents, frame.extents))
            / self.figure.dpi
        )

    def _place(self, axis: Axes, *box: float) -> None:
        axis.set_position(tuple(np.array(box) / np.tile(self.figure.get_size_inches(), 2)))

    def _shift(self, right: float, up: float) -> ScaledTranslation:
        return ScaledTranslation(right, up, self.figure.dpi_scale_trans)

    def _height_of(self, artist: Any) -> float:
        return artist.get_window_extent(self._renderer).height / self.figure.dpi


def shortened(text: str, most: int = MAX_LABEL) -> str:
    """Labels often differ only at their ends, so the cut is in the middle."""
    text, half = printable(text), max(1, most // 2)
    return text if len(text) <= most else f"{text[:half]}…{text[-half:]}"


def side_by_side(count: int) -> int:
    return 2 if count == 4 else 3 if count < 10 else 4


def label_categories(canvas: Canvas, axis: Axes, ticks: Sequence[str], slot: float) -> None:
    """Level, wrapped or slanted: whichever fits in `slot` inches each."""
    sample, labels = Text(size=_rc("xtick.labelsize")), [shortened(tick) for tick in ticks]
    words = [word for label in labels for word in label.split()]
    slant: dict[str, Any] = {}
    if max((canvas.width_of(word, sample) for word in words), default=0) < 0.92 * slot:
        lines = [canvas.wrapped(label, 0.92 * slot, sample) for label in labels]
    else:
        lines = [canvas.wrapped(label, 1.8, sample) for label in labels]
        is_dense = slot < 2 * float(sample.get_fontsize()) / 72
        slant = {"rotation": 90} if is_dense else {"rotation": 35, "ha": "right"}
        slant["rotation_mode"] = "default" if is_dense else "anchor"
    axis.set_xticks(range(len(lines)), lines, **slant)


def _across(spec: FigureSpec, count: int, usual: int, size: tuple[float, float]) -> int:
    width, height = spec.width, spec.height
    if not width or usual == 1:
        return usual
    if not height:
        return max(1, min(usual, int(width / NARROWEST_PANEL)))

    def distortion(across: int) -> float:
        down = ceil(count / across)
        shape = (width / across) / (height / down) / (size[0] / size[1])
        return abs(log(shape)) + log(across * down / count)

    return min(range(count, 0, -1), key=distortion)


def _rc(key: Any) -> Any:
    return mpl.rcParams[key]


def suits_logarithms(values: Sequence[float], name: str) -> bool:
    """Photons are counted by factors, and so are values that crowd at their low end."""
    if len(values) < 2 or min(values) <= 0:
        return False
    return "photon" in name or 20 * min(values) <= max(values) > 4 * median(values)


def set_ticks(axis: Axis, inches: float, values: Sequence[float] = (), suffix: str = "") -> None:
    """`values` are those that were tried, if the axis shows a sweep."""
    is_log = axis.get_scale() == "log"
    low, high = sorted(axis.get_view_interval())
    room = int(np.clip(inches / (0.45 if isinstance(axis, XAxis) else 0.22), 3, 8))
    at = axis.get_transform().transform(np.array([low, *sorted(values), high]))
    gaps = np.diff(at[1:-1]) / (at[-1] - at[0])
    if 0 < len(values) <= FEW_VALUES and np.all(gaps * inches > 0.3):
        axis.set_major_locator(FixedLocator(values))
    elif is_log and high > 5 * low:
        steps = (1,) if high > 100 * low else (1, 3) if high > 20 * low else (1, 2, 5)
        axis.set_major_locator(LogLocator(subs=steps, numticks=room + 2))
    else:
        is_whole = len(values) > 0 and all(value == round(value) for value in values)
        axis.set_major_locator(MaxNLocator(room, steps=[1, 2, 5, 10], integer=is_whole))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick_text(value, is_log) + suffix))
    if is_log:
        axis.set_minor_locator(NullLocator())


def _tick_text(value: float, is_log: bool) -> str:
    """Matplotlib's own powers of ten need math text."""
    mantissa, exponent = f"{value:.2e}".split("e")
    if not is_log or abs(int(exponent)) < 3:
        return f"{round(value, 12):z.10g}"
    factor = "" if float(mantissa) == 1 else f"{float(mantissa):g}\N{MULTIPLICATION SIGN}"
    return f"{factor}10{str(int(exponent)).translate(_RAISED)}"


@contextmanager
def styled(spec: FigureSpec, style: str) -> Iterator[None]:
    styles: list[Any] = ["default", _DEFAULTS]
    styles += [] if style else [{"font.family": families()}]  # A style may want other weights.
    styles += [_FOR_PRINT] * bool(spec.width or spec.height)
    styles += [_FOR_A_COLUMN] * bool(spec.width and spec.width < NARROW)
    # Matplotlib warns of each letter that its font lacks, and draws a box for it.
    with (
        warnings.catch_warnings(action="ignore"),
        matplotlib.style.context([*styles, style_settings(style), _FIXED]),
    ):
        yield


def colour(number: int) -> Any:
    return _cycled(number).get("color", "black")


def marker(number: int) -> str:
    return _cycled(number).get("marker", MARKERS[number % len(MARKERS)])


def dashes(number: int) -> Any:
    return _cycled(number).get("linestyle", ("-", "-.", ":")[lap(number) % 3])


def lap(number: int) -> int:
    """How often the colours have run out before this series."""
    return number // len(mpl.rcParams["axes.prop_cycle"])


def _cycled(number: int) -> dict[str, Any]:
    looks = list(mpl.rcParams["axes.prop_cycle"])
    return looks[number % len(looks)]
