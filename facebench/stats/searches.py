"""What the measures need of each probe's scores against a gallery, however large that is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from facebench.stats.thresholds import Ascending, Repeated

LARGE_GALLERY = 10_000  # people. Up to here every score is kept.
HIGHEST = 500
SAMPLED = 500


@dataclass(frozen=True, eq=False)
class Searches:
    """Each array has a row for each probe. Among equal scores the earlier person ranks first.

    A probe's impostor scores are its `highest`, exactly, and a `sample` of the rest, if there are
    more. All else is exact. So is a false match rate at whose threshold no probe has more than
    HIGHEST false matches. At any other rate r, with n probes, sampling adds a standard error below
    sqrt(r / (n * SAMPLED)). Each probe's sample is drawn apart, so intervals include that error.
    """

    genuine: np.ndarray  # the score for the probe's own person; -inf for a stranger
    rank: np.ndarray  # of that score, from 1; inf if it is -inf
    best: np.ndarray  # the highest score
    best_column: np.ndarray  # whose that is
    highest: np.ndarray  # (probes, kept), with -inf in the place of the genuine score
    sample: np.ndarray  # (probes, sampled)
    enrolled: np.ndarray  # how many people the probe was compared with

    @classmethod
    def of(cls, scores: np.ndarray, own: np.ndarray) -> Self:
        """From every score. `own` is the column of each probe's person, or -1."""
        rows, best_column = np.arange(len(scores)), scores.argmax(axis=1)
        genuine = np.where(own >= 0, scores[rows, own], -np.inf)
        rank = np.where(genuine > -np.inf, 1.0, np.inf)
        behind = np.flatnonzero((genuine > -np.inf) & (best_column != own))
        for row, column in zip(behind.tolist(), own[behind].tolist(), strict=True):
            rank[row] += np.count_nonzero(scores[row, :column] >= genuine[row])
            rank[row] += np.count_nonzero(scores[row, column:] > genuine[row])
        impostors = scores.copy()
        impostors[rows[own >= 0], own[own >= 0]] = -np.inf
        best, enrolled = scores[rows, best_column], np.full(len(scores), scores.shape[1])
        return cls(
            genuine,
            rank,
            best,
            best_column,
            impostors,
            np.empty((len(scores), 0), scores.dtype),
            enrolled,
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def part(self, kept: np.ndarray) -> Self:
        return type(self)(*(values[kept] for values in vars(self).values()))

    def shortened(self, generator: np.random.Generator) -> Self:
        """With only the HIGHEST impostor scores of each probe, and SAMPLED of its others."""
        rest = self.highest.shape[1] - HIGHEST
        parted = np.partition(self.highest, rest, axis=1)
        drawn = generator.integers(rest, size=(len(parted), SAMPLED))
        sample = np.take_along_axis(parted, drawn, axis=1)
        return replace(self, highest=np.sort(parted[:, rest:], axis=1), sample=sample)

    @property
    def is_whole(self) -> bool:
        """Whether `highest` has every score, in a column for each person."""
        return not self.sample.shape[1]

    def false_matches(self, threshold: float, ties: float = 0) -> np.ndarray:
        """How many of each probe's impostor scores pass, with this part of those that tie."""

        def passing(scores: np.ndarray) -> np.ndarray:
            above = _count(scores > threshold)
            return above + ties * _count(scores == threshold) if ties else above

        return passing(self.highest) + self._stands_for * passing(self.sample)

    def impostors(self) -> Ascending:
        """All probes' impostor scores."""
        if self.is_whole:
            return np.sort(self.highest, axis=None)[len(self.highest) :]
        sampled = self._stands_for.repeat(self.sample.shape[1])
        scores = np.r_[self.highest.ravel(), self.sample.ravel()]
        counts = np.r_[np.ones(self.highest.size), sampled]
        return Repeated.of(scores, counts, len(self.enrolled) * (int(self.enrolled.max()) - 1))

    @property
    def _stands_for(self) -> np.ndarray:
        """How many of a probe's scores each one in its sample stands for."""
        return (self.enrolled - self.highest.shape[1]) / max(1, self.sample.shape[1])


def _count(marks: np.ndarray) -> np.ndarray:
    """How many each row has. Counting packed bits is several times as fast as summing."""
    return np.bitwise_count(np.packbits(marks, axis=1)).sum(axis=1, dtype=int)
