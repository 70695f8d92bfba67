"""How a study's tables are to be read and drawn: the content of study.json."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from facebench.parameters import Number
from facebench.study.columns import FileStem, Names, listed
from facebench.study.tables import TableSpec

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
