"""The look that all figures share, and their grid of panels."""

import textwrap
from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facebench.report.formats import printable

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#555555", "#F0E442")
MARKERS = "os^DvPX*<"
MAX_LABEL = 120

_SYMBOLS = {"n_photons": "Np", "n_components": "features"}
_VAGUE = ("true", "false", "none", "null")

STYLE: Any = {
    "text.parse_math": False,  # Users' dollar signs are text.
    "font.size": 9,
    "axes.titlesize": 9.5,
    "figure.titlesize": 11,
    "figure.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e2e2e2",
    "legend.frameon": False,
    "lines.markersize": 4,
    "savefig.dpi": 170,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
}


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def short(text: str, width: int = 60) -> str:
    """Wrapped to `width`. Labels often differ only at their ends, so a cut is in the middle."""
    text, half = printable(text), MAX_LABEL // 2
    return textwrap.fill(text if len(text) <= MAX_LABEL else f"{text[:half]}…{text[-half:]}", width)


def caption(labels: Mapping[str, str], columns: Sequence[str]) -> str:
    """Labels that do not explain themselves, such as numbers, get their column's name."""
    parts = (
        f"{_SYMBOLS.get(column, column)} = {label}"
        if is_number(label) or label in _VAGUE
        else label
        for column in columns
        if (label := labels.get(column))
    )
    return ", ".join(parts)


def is_number(label: str) -> bool:
    try:
        return abs(float(label)) < float("inf")
    except ValueError:
        return False


def panel_grid(
    count: int, across: int, size: tuple[float, float], **shared: Any
) -> tuple[Figure, list[Axes]]:
    across = min(count, across)
    down = ceil(count / across)
    figure = Figure((max(5.5, size[0] * across + 0.5), size[1] * down + 0.8), layout="constrained")
    axes = list(figure.subplots(down, across, squeeze=False, **shared).flat)
    for index, unused in enumerate(axes[count:], start=count):
        unused.remove()
        axes[index - across].tick_params(labelbottom=True)
    return figure, axes[:count]


def wrapped(count: int) -> int:
    """How many panels to put side by side."""
    return 2 if count == 4 else 3


def add_legend(figure: Figure, handles: Mapping[str, Any]) -> None:
    if len(handles) > 1:
        labels = [short(name) for name in handles]
        entry = 0.6 + 0.075 * min(60, max(map(len, labels)))
        rows = ceil(len(labels) / max(1, int(figure.get_figwidth() / entry)))
        lines = rows * max(1 + label.count("\n") for label in labels)
        figure.set_figheight(figure.get_figheight() + 0.2 * (lines - 1))
        across = ceil(len(labels) / rows)
        figure.legend([*handles.values()], labels, loc="outside lower center", ncols=across)
