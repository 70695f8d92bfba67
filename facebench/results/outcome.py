"""What one repeat of one trial gives: scores, and what is needed to measure them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from facebench.data.labels import numeric_order
from facebench.results.judgement import Judgement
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
    """For pairs, a probe is a pair: it has one score, two images and two labels."""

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

    @classmethod
    def joined(cls, folds: Sequence[Self]) -> Self:
        """The folds of one split, pooled."""
        if len(folds) == 1:
            return folds[0]
        people = sorted({who for fold in folds for who in fold.people.tolist()}, key=numeric_order)
        judgements = [fold.judgement for fold in folds if fold.judgement]
        return cls(
            scores=np.concatenate([fold._scores_for(people) for fold in folds]),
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
        )

    def with_people(self, others: Sequence[str]) -> Self:
        """With columns for people who were to be enrolled and could not be, and so are errors."""
        people = sorted({*self.people.tolist(), *others}, key=numeric_order)
        return replace(self, scores=self._scores_for(people), people=np.array(people))

    @property
    def predicted(self) -> np.ndarray:
        """Whom each probe was taken for. One with no face has no score, and is NOBODY."""
        has_score = self.scores.max(axis=1) > -np.inf
        return np.where(has_score, self.people[self.scores.argmax(axis=1)], NOBODY)

    @property
    def is_known(self) -> np.ndarray:
        """For each probe, whether its person is enrolled."""
        people = set(self.people.tolist())
        return np.array([label in people for label in self.labels.tolist()], bool)

    def thresholds(self, rule: Callable[[np.ndarray, np.ndarray], float]) -> np.ndarray:
        """For each pair, what `rule` makes of its fold's genuine and impostor calibration."""
        of_fold = {fold: rule(genuine, impostors) for fold, genuine, impostors in self.calibrations}
        return np.array([of_fold[fold] for fold in self.metadata["fold"].tolist()])

    @property
    def is_pairs(self) -> bool:
        return self.scores.ndim == 1

    @property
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
        return vars(self) | text | {"metadata": metadata, "judgement": judgement}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        text = {name: np.asarray(plain[name], str) for name in ("images", "labels", "people")}
        metadata = {name: np.array(column, str) for name, column in plain["metadata"]}
        copies = [Copy(*copy) for copy in plain["copies"]]
        fields: dict[str, Any] = plain | text | {"metadata": metadata, "copies": copies}
        fields["calibrations"] = [ThresholdScores(*each) for each in plain["calibrations"]]
        if judgement := plain["judgement"]:
            fields["judgement"] = Judgement.from_plain(judgement)
        return cls(**fields)

    def _scores_for(self, people: list[str]) -> np.ndarray:
        """Someone whom this fold did not enrol matches nothing."""
        if self.is_pairs:
            return self.scores
        column = {who: index for index, who in enumerate(people)}
        scores = np.full((len(self.scores), len(people)), -np.inf, self.scores.dtype)
        scores[:, [column[who] for who in self.people.tolist()]] = self.scores
        return scores
