"""How a study's tables and figures are to be read and drawn: the content of study.json."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from facebench.errors import FacebenchError
from facebench.parameters import Number, Whole
from facebench.study.columns import FileStem, Names, listed

COLUMN_INCHES = 3.15  # a column of LaTeX's two-column article, which is narrower than most

# "tied" is what the paired test cannot tell from the best. "" was compared with nothing.
Mark = Literal["best", "tied", "behind", ""]

FORMAT = 3
CURVES = ("cmc", "roc", "det", "open_set")
# These show people, so they are kept apart, and named photo-*.
PHOTOGRAPHS = ("gallery", "probes", "vectors", "mistakes")
FROM_DATA = ("gallery", "probes", "mistakes")  # They need the images, and no model.
EXHIBITS = ("surface", "projection", "confusion", *PHOTOGRAPHS)
MISTAKES, MISTAKE_CASES = 12, 8  # the most that one figure of mistakes shows
Selection = Mapping[str, Sequence[str]]  # for each column, the labels wanted
Inches = Annotated[Number, Field(ge=1, le=30)]
Formats = Annotated[tuple[Literal["png", "pdf", "svg"], ...], BeforeValidator(listed)]
Limits = tuple[Number | None, Number | None]
MAX_DPI = 1200
_DPI: Any = ("savefig.dpi", "figure.dpi")


@dataclass(frozen=True)
class TableSpec:
    rows: Names = ()
    columns: Names = ()
    value: Names = ()  # By default, the study's first measure.
    spread: Literal["interval", "std", "none"] = "interval"
    best: Literal["in_column", "in_row", "none"] = "in_column"
    where: dict[str, Any] = field(default_factory=dict)
    name: FileStem = ""
    digits: Annotated[Whole, Field(le=6)] | None = None
    width: Annotated[Number, Field(ge=2, le=30)] = COLUMN_INCHES


@dataclass(frozen=True)
class Finding:
    """One measure of one case, or of several cases averaged."""

    labels: dict[str, str]  # without the sweeps that it averages over
    measure: str
    value: float
    low: float | None = None
    high: float | None = None
    std: float | None = None  # between repeats
    mark: Mark = ""
    p: float | None = None  # of the test against the best, after Holm's correction


@dataclass(frozen=True)
class FigureSpec:
    kind: Literal[
        "bars",
        "lines",
        "cmc",
        "roc",
        "det",
        "open_set",
        "surface",
        "projection",
        "confusion",
        "gallery",
        "probes",
        "vectors",
        "mistakes",
    ]
    x: Names = ()  # Each panel takes the first of these that its cases have.
    y: Names = ()  # By default, the study's first measure.
    series: Names = ()
    panels: Names = ()
    where: dict[str, Any] = field(default_factory=dict)
    name: FileStem = ""
    # For text, None is the default and "" is nothing.
    title: str | None = None
    x_label: str | None = None
    y_label: str | None = None
    x_lim: Limits | None = None
    y_lim: Limits | None = None
    log_x: bool | None = None
    log_y: bool = False
    width: Inches | None = None
    height: Inches | None = None
    formats: Formats = ("png", "pdf")

    @property
    def curve(self) -> str:
        """A DET plot is the ROC curve on other axes."""
        return "roc" if self.kind == "det" else self.kind

    @property
    def files(self) -> list[str]:
        """The suffixes of its files. The report needs the PNG."""
        return list(dict.fromkeys(("png", *self.formats)))

    @property
    def columns(self) -> list[str]:
        return [*self.x, *self.series, *self.panels, *self.where]


@dataclass(frozen=True)
class Layout:
    title: str
    columns: tuple[str, ...]  # the sweeps, and then `by`
    shown: tuple[str, ...]  # the measures and selected values that short tables show
    average: tuple[str, ...] = ()  # the sweeps that averages.csv averages over
    by: tuple[str, ...] = ()  # the metadata that divides trials into cases
    lost: tuple[str, ...] = ()  # the sweeps that `--data` took away
    figures: tuple[FigureSpec, ...] = ()
    tables: tuple[TableSpec, ...] = ()
    style: str = ""  # the text of a Matplotlib style file
    false_accept_rate: float = 0.01
    units: str = "people"  # what the intervals resample
    notes: tuple[str, ...] = ()
    format: int = FORMAT

    @property
    def sweeps(self) -> list[str]:
        return [column for column in self.columns if column not in self.by]

    @property
    def asked(self) -> set[str]:
        """The measures and selected values that any table or figure shows."""
        drawn = (name for figure in self.figures for name in figure.y)
        return {*self.shown, *drawn, *(name for table in self.tables for name in table.value)}


def matches(labels: Mapping[str, str], selection: Selection, strictly: bool = False) -> bool:
    """Unless `strictly`, a trial whose branch lacks a column matches any label of it."""
    return all(
        labels[column] in wanted if labels.get(column) else not strictly
        for column, wanted in selection.items()
    )


def varying(rows: Sequence[Mapping[str, str]], columns: Sequence[str]) -> list[str]:
    """The columns whose labels differ among `rows`."""
    return [name for name in columns if len({row.get(name) or "" for row in rows}) > 1]


def style_settings(text: str) -> dict[str, Any]:
    if not text:
        return {}
    import matplotlib  # Slow to import, and few studies have a style.

    # Matplotlib would only log a line that it does not know.
    for number, line in enumerate(text.splitlines(), start=1):
        key, colon, _ = line.partition("#")[0].strip().partition(":")
        if key and not (colon and key.strip() in matplotlib.rcParams):
            raise FacebenchError(f"not a Matplotlib style: line {number} is {line!r:.60}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "style")
        path.write_text(text, encoding="utf-8")
        try:
            settings = matplotlib.rc_params_from_file(
                path, fail_on_error=True, use_default_template=False
            )
        except (KeyError, ValueError) as error:
            raise FacebenchError(f"not a Matplotlib style: {error}") from None
    if any(
        settings.get(key) not in (None, "figure") and not 10 <= settings[key] <= MAX_DPI
        for key in _DPI
    ):
        raise FacebenchError(f"a style's dpi should lie between 10 and {MAX_DPI}")
    return dict(settings.items())
