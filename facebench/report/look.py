"""The look that all figures share, which a study's style file can change."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import matplotlib.style
from matplotlib.rcsetup import cycler

from facebench.study.layout import FigureSpec
from facebench.study.style import style_settings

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


@contextmanager
def styled(spec: FigureSpec, style: str) -> Iterator[None]:
    styles: list[Any] = ["default", _DEFAULTS]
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
