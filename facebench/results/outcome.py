"""What one repeat of one trial gives: scores, and what is needed to measure them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from facebench.data.labels import numeric_order
from facebench.results.judgement import Judgement
from facebench.stats.searches import Searches
from facebench.stats.thresholds import Threshold
from facebench.study.questions import Labels

Arrays = dict[str, np.ndarray]
NOBODY = ""


class Copy(NamedTuple):
    """A probe that was left out, since the model had seen it."""

    name: str
    twin: str
    metadata: Labels


class ThresholdScores(NamedTuple):
    """The scores that set one fold's thresholds. None of them is a score that the fold tests."""

    fold: str
    genuine: np.ndarray
    impostors: np.ndarray


@dataclass(frozen=True)
class Outcome:
    """For pairs, a probe is a pair: it has one score, two images and two labels.

    Of a large gallery, `shortlists` takes the place of `scores`, which has no columns. `people`
    then has only those of the enrolled whom a probe shows or was taken for.
    """

    scores: np.ndarray  # (probes, people), in single precision
    images: np.ndarray  # (probes,) their names
    labels: np.ndarray  # (probes,) whom they show
    people: np.ndarray  # (people,) who is enrolled
    metadata: Arrays = field(default_factory=dict)  # of the probes, by column
    is_graded: bool = True  # If not, scores only mark the decision.
    copies: list[Copy] = field(default_factory=list)
    selected: list[dict[str, Any]] = field(default_factory=list)  # what each fold's fit chose
    angles: list[float] = field(default_factory=list)  # in each fold, to the `angle_to` projection
    exhibits: Arrays = field(default_factory=dict)  # what figures show of the first fold's model
    calibrations: list[ThresholdScores] = field(default_factory=list)  # for pairs
    judgement: Judgement | None = None  # if the model had a threshold for strangers
    shortlists: Searches | None = None
    counts_failures: bool = False  # whether `fta` is measured even where it is zero

    @classmethod
    def joined(cls, folds: Sequence[Self]) -> Self:
        """The folds of one split, pooled."""
        if len(folds) == 1:
            return folds[0]
        if any(fold.shortlists for fold in folds):
            folds = [fold.shortened() for fold in folds]
        people = sorted({who for fold in folds for who in fold.people.tolist()}, key=numeric_order)
        judgements = [fold.judgement for fold in folds if fold.judgement]
        folds = [fold._with_columns(people) for fold in folds]
        shortlists = [fold.shortlists for fold in folds if fold.shortlists]
        return cls(
            scores=np.concatenate([fold.scores for fold in folds]),
            images=np.concatenate([fold.images for fold in folds]),
            labels=np.concatenate([fold.labels for fold in folds]),
            people=np.array(people, str),
            metadata={
                name: np.concatenate([fold.metadata[name] for fold in folds])
                for name in folds[0].metadata
            },
            is_graded=all(fold.is_graded for fold in folds),
            copies=[copy for fold in folds for copy in fold.copies],
            selected=[chosen for fold in folds for chosen in fold.selected],
            angles=[angle for fold in folds for angle in fold.angles],
            exhibits=next((fold.exhibits for fold in folds if fold.exhibits), {}),
            calibrations=[each for fold in folds for each in fold.calibrations],
            judgement=Judgement.joined(judgements) if len(judgements) == len(folds) else None,
            shortlists=Searches.joined(shortlists) if shortlists else None,
            counts_failures=any(fold.counts_failures for fold in folds),
        )

    def part(self, values: Labels) -> Self:
        """The probes whose metadata has these values."""
        if not values:
            return self
        kept = np.all([self.metadata[name] == value for name, value in values.items()], axis=0)
        return replace(
            self,
            scores=self.scores[kept],
            images=self.images[kept],
            labels=self.labels[kept],
            metadata={name: column[kept] for name, column in self.metadata.items()},
            copies=[copy for copy in self.copies if values.items() <= copy.metadata.items()],
            judgement=self.judgement and self.judgement.part(kept),
            shortlists=self.shortlists and self.shortlists.part(kept),
        )

    def with_people(self, others: Sequence[str]) -> Self:
        """With columns for people who were to be enrolled and could not be, and so are errors."""
        people = sorted({*self.people.tolist(), *others}, key=numeric_order)
        return self._with_columns(people)

    def shortened(self) -> Self:
        """In the form that a large gallery's takes."""
        if self.shortlists:
            return self
        shortlists = self.searches.shortened(np.random.default_rng(0))
        return replace(self, scores=np.empty((len(self.labels), 0)), shortlists=shortlists)

    @cached_property
    def searches(self) -> Searches:
        return self.shortlists or Searches.of(self.scores, self._own_columns)

    @property
    def predicted(self) -> np.ndarray:
        """Whom each probe was taken for. One with no face has no score, and is NOBODY."""
        return np.where(self.best_scores > -np.inf, self.people[self.searches.best_column], NOBODY)

    @property
    def best_scores(self) -> np.ndarray:
        return self.searches.best

    @property
    def genuine_scores(self) -> np.ndarray:
        """Each probe's score for its own person, or -inf."""
        return self.searches.genuine

    @property
    def ranks(self) -> np.ndarray:
        """Of each probe's own person, from 1. It is 0 where there is no genuine score."""
        return np.nan_to_num(self.searches.rank, posinf=0).astype(int)

    @property
    def is_known(self) -> np.ndarray:
        """For each probe, whether its person is enrolled."""
        return self._own_columns >= 0

    @property
    def gallery(self) -> list[str]:
        """What tells it from another: who is enrolled or, of many, how many and who is tested."""
        if self.shortlists:
            tested = np.unique(self.labels[self.is_known]).tolist()
            return [str(self.shortlists.enrolled.max()), *tested]
        return sorted(self.people.tolist())

    @property
    def has_failures(self) -> bool:
        """Whether some probe has no score."""
        return bool(np.any((self.scores if self.is_pairs else self.best_scores) == -np.inf))

    def thresholds(self, rule: Callable[[np.ndarray, np.ndarray], float]) -> Threshold:
        """For each pair, what `rule` makes of its fold's genuine and impostor calibration.

        A list that has no folds has one threshold, from its own scores.
        """
        if not self.calibrations:
            return np.float64(rule(self.scores[self.same], self.scores[~self.same]))
        of_fold = {fold: rule(genuine, impostors) for fold, genuine, impostors in self.calibrations}
        return np.array([of_fold[fold] for fold in self.metadata["fold"].tolist()])

    @property
    def is_pairs(self) -> bool:
        return self.scores.ndim == 1

    @cached_property
    def same(self) -> np.ndarray:
        """For each pair, whether it shows one person."""
        return self.labels[:, 0] == self.labels[:, 1]

    @property
    def can_be_measured(self) -> bool:
        if self.is_pairs:
            return bool(self.same.any() and np.any(self.scores[~self.same] > -np.inf))
        return not set(self.people.tolist()).isdisjoint(self.labels.tolist())

    def plain(self) -> dict[str, Any]:
        """As `packing` takes it. Text is quicker to store in lists than in arrays."""
        text = {name: getattr(self, name).tolist() for name in ("images", "labels", "people")}
        metadata = [[name, column.tolist()] for name, column in self.metadata.items()]
        judgement = self.judgement and self.judgement.plain()
        shortlists = self.shortlists and vars(self.shortlists)
        nested = {"metadata": metadata, "judgement": judgement, "shortlists": shortlists}
        return {each.name: getattr(self, each.name) for each in fields(self)} | text | nested

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        text = {name: np.asarray(plain[name], str) for name in ("images", "labels", "people")}
        metadata = {name: np.array(column, str) for name, column in plain["metadata"]}
        copies = [Copy(*copy) for copy in plain["copies"]]
        values: dict[str, Any] = plain | text | {"metadata": metadata, "copies": copies}
        values["calibrations"] = [ThresholdScores(*each) for each in plain["calibrations"]]
        if judgement := plain["judgement"]:
            values["judgement"] = Judgement.from_plain(judgement)
        if shortlists := plain.get("shortlists"):
            values["shortlists"] = Searches(**shortlists)
        return cls(**values)

    @cached_property
    def _own_columns(self) -> np.ndarray:
        return columns_of(self.labels, self.people.tolist())

    def _with_columns(self, people: list[str]) -> Self:
        """Someone whom this fold did not enrol matches nothing."""
        if self.is_pairs:
            return self
        moved, widened = columns_of(self.people, people), replace(self, people=np.array(people))
        if own := self.shortlists:
            return replace(widened, shortlists=replace(own, best_column=moved[own.best_column]))
        scores = np.full((len(self.scores), len(people)), -np.inf, self.scores.dtype)
        scores[:, moved] = self.scores
        return replace(widened, scores=scores)


def columns_of(labels: np.ndarray, people: Sequence[str]) -> np.ndarray:
    """The position of each label among `people`, or -1."""
    column = {who: index for index, who in enumerate(people)}
    return np.array([column.get(label, -1) for label in labels.tolist()], int)
