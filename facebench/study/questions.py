"""What is asked of a study's scores: measures, claims, figures and so on. None needs a fit."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Protocol

import numpy as np
from pydantic import BeforeValidator, Field

from facebench.data.labels import numeric_order
from facebench.errors import FacebenchError, suggestion
from facebench.parameters import Count, Fraction, Number
from facebench.study.columns import at_rate, is_reserved
from facebench.study.layout import Layout

Labels = dict[str, str]  # a label for each column
_ONE_OR_MORE = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Ranks = Annotated[tuple[Count, ...], Field(max_length=100), _ONE_OR_MORE]
Rate = Annotated[Number, Field(gt=0, lt=1)]
Rates = Annotated[tuple[Rate, ...], Field(max_length=20), _ONE_OR_MORE]


class UnknownColumn(FacebenchError):
    """`by` names metadata that the images lack."""


class Case(NamedTuple):
    """A row of summary.csv: a trial, or the part of its probes that has some metadata."""

    trial: int  # its position in the study
    part: Labels  # the value of each `by` column
    labels: Labels  # the trial's, and the part


@dataclass(frozen=True)
class Measures:
    ranks: Ranks = (5,)
    false_accept_rate: Fraction = 0.01
    fmr: Rates = ()  # at which FNMR is measured
    fpir: Rates = ()  # at which FNIR is

    @property
    def standard(self) -> list[str]:
        """The measures of ISO/IEC 19795-1 that are asked for. Failures to acquire go with any."""
        rates = [at_rate("fnmr", rate) for rate in self.fmr]
        rates += [at_rate("fnir", rate) for rate in self.fpir]
        return [*dict.fromkeys(rates), "fta"] if rates else []

    @property
    def graded(self) -> list[str]:
        """The measures that need more of a classifier than its decision."""
        ranks = [f"rank_{rank}" for rank in dict.fromkeys(self.ranks)]
        return [*ranks, "eer", "verification_rate"]


@dataclass(frozen=True)
class Claim:
    says: str
    measure: str
    sides: tuple[list[int], ...]  # cases to average: one set, or the better and the worse
    baselines: tuple[list[int], ...]  # for each side, cases whose result is subtracted from it
    between: tuple[float, float] | None


class Series(NamedTuple):
    """The cases that differ only in one numeric sweep, in its order."""

    labels: Labels  # of the other columns
    values: list[float]
    cases: list[int]


@dataclass(frozen=True)
class Crossing:
    x: str
    measure: str
    level: float
    series: list[Series]


@dataclass(frozen=True)
class Questions:
    cases: list[Case]
    measures: Measures
    claims: list[Claim]
    layout: Layout
    crossings: Sequence[Crossing] = ()
    left_out: Sequence[str] = ()  # the config's items that no longer fit its sweeps


class Scope(Protocol):
    """What a set of trials can answer, whether they are planned or their scores are saved."""

    @property
    def labels(self) -> Sequence[Labels]:
        """Of each trial."""

    @property
    def columns(self) -> Sequence[str]:
        """The sweeps, in order."""

    @property
    def selected(self) -> Sequence[str]:
        """The names of the values that fitting chooses."""

    @property
    def further_measures(self) -> Sequence[str]:
        """Those that not every study has, such as `open_set_rate` and `angle`."""

    @property
    def is_drawn(self) -> bool:
        """Whether every trial's repeats are independent draws of the data."""

    def parts(self, trial: int, by: Sequence[str]) -> list[Labels]:
        """Each combination of these metadata columns that the trial's probes have."""


def selected_column(name: str, sweeps: Sequence[str]) -> str:
    """The column for a value that fitting chose."""
    return f"chosen_{name}" if name in sweeps or is_reserved(name) else name


def check_columns(by: Sequence[str], columns: Collection[str]) -> None:
    for name in by:
        if name not in columns:
            raise UnknownColumn(f"the images have no '{name}'; {suggestion(name, columns)}")


def parts_among(metadata: Iterable[Mapping[str, np.ndarray]], by: Sequence[str]) -> list[Labels]:
    """Each combination of the `by` columns that some image has, in numeric order."""
    found: set[tuple[str, ...]] = set()
    for columns in metadata:
        check_columns(by, columns)
        found.update(zip(*(columns[name].tolist() for name in by), strict=True))
    ordered = sorted(found, key=lambda values: [numeric_order(value) for value in values])
    return [dict(zip(by, values, strict=True)) for values in ordered]
