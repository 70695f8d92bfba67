"""From the scores that strangers got, to the threshold that new strangers pass at a given rate.

The rule is a prediction bound. A line through the highest scores gives their centre and spread, and
the threshold lies so many spreads above the centre as Student's t says. Its degrees of freedom grow
with the evidence, so few people give a strict threshold, and too few give one that nothing passes.

The constants were chosen on ORL and on half of the people of AR and of a part of LFW.
`scripts/calibrate_thresholds.py` measures the rule.
"""

from collections.abc import Iterable, Sequence
from math import sqrt
from typing import NamedTuple, Self

import numpy as np
import scipy

TAIL_SHARE, LEAST_FITTED = 1 / 3, 10  # of the scores: the highest, to which the line is fitted
# Scores of the same two people are much alike, so only this many of them count as evidence.
SCORES_OF_A_PAIR = 3
EVIDENCE_PER_DEGREE = 16
# Look-alikes are commoner than a normal curve says, however many people show its centre and spread.
MOST_DEGREES = 100
# Rarer scores than this are seldom seen in a rehearsal, and are mostly those of look-alikes.
RARE, SPREADS_PER_TENFOLD = 4e-4, 0.3
BORROWED_EVIDENCE = 30  # what a better attested tail counts for, beside a tail's own evidence

_CHANCES = np.r_[np.geomspace(1e-12, 0.1, 111), np.linspace(0.11, 0.99, 45)]
_ALMOST_ONE = 1 - 1e-7


class Tail(NamedTuple):
    """The upper tail of some strangers' scores."""

    centre: float
    spread: float
    evidence: int  # how many of the scores count

    @classmethod
    def of(cls, scores: np.ndarray, pairs_of_people: int) -> Self:
        evidence = min(len(scores), SCORES_OF_A_PAIR * pairs_of_people)
        return cls.of_highest(np.sort(scores)[::-1], len(scores), evidence)

    @classmethod
    def of_highest(cls, descending: np.ndarray, count: int, evidence: int) -> Self:
        """From the highest of `count` scores."""
        highest = descending[: max(LEAST_FITTED, int(TAIL_SHARE * count))]
        if len(highest) == 1:
            return cls(float(highest[0]), 0.0, evidence)
        deviations = -scipy.special.stdtrit(MOST_DEGREES, (np.arange(len(highest)) + 0.5) / count)
        spread, centre = np.polyfit(deviations, highest, 1)
        return cls(float(centre), float(spread), evidence)

    def informed_by(self, other: "Tail") -> "Tail":
        """A few scores say little of their spread, but do show that their people are alike."""
        share = BORROWED_EVIDENCE / (BORROWED_EVIDENCE + self.evidence)
        spread = self.spread + share * (other.spread - self.spread)
        # The centre is an estimate too. Two people give scores in both directions.
        couples = max(1, self.evidence / (2 * SCORES_OF_A_PAIR))
        return Tail(
            self.centre + share * max(0, other.centre - self.centre),
            spread * sqrt(1 + 1 / couples),
            max(self.evidence, other.evidence),
        )

    def bounds(self, chances: np.ndarray) -> np.ndarray:
        """What a new score exceeds with each of these chances."""
        if self.evidence < EVIDENCE_PER_DEGREE:
            return np.full(len(chances), np.inf)
        degrees = 1 / (EVIDENCE_PER_DEGREE / self.evidence + 1 / MOST_DEGREES)
        allowance = SPREADS_PER_TENFOLD * np.log10(RARE / chances).clip(min=0)
        return self.centre + self.spread * (allowance - scipy.special.stdtrit(degrees, chances))


class Calibration(NamedTuple):
    """A table of thresholds, by the chance that one comparison with a stranger passes."""

    chances: np.ndarray  # ascending
    thresholds: np.ndarray

    @classmethod
    def of(cls, tails: Sequence[Tail], known: Tail | None = None) -> Self:
        """The strictest of the tails' bounds. `known` is what is known of such scores already."""
        best = best_attested([*tails, known]) or Tail(0, 0, 0)
        bounds = [tail.informed_by(best).bounds(_CHANCES) for tail in tails or [best]]
        return cls(_CHANCES, np.max(bounds, axis=0))

    def as_cosines(self) -> "Calibration":
        """For tails of `unbounded` cosines. One that is 1 but for rounding passes only at 1."""
        cosines = np.tanh(self.thresholds)
        return self._replace(thresholds=np.where(cosines > 1 - 1e-6, 1.0, cosines))

    def converted(self, scores: np.ndarray, to: "Calibration") -> np.ndarray:
        """What is as rare on another scale, which has the same chances."""
        return np.interp(scores, self.thresholds[::-1], to.thresholds[::-1])

    def threshold(self, rate: float, comparisons: int = 1) -> float:
        """What a stranger exceeds at this rate, when compared with so many people."""
        chance = 1 - (1 - rate) ** (1 / comparisons)
        if chance < self.chances[0]:
            return np.inf
        return float(np.interp(chance, self.chances, self.thresholds)) if chance < 1 else -np.inf


def best_attested(tails: Iterable[Tail | None]) -> Tail | None:
    return max(filter(None, tails), key=lambda tail: tail.evidence, default=None)


def unbounded(cosines: np.ndarray) -> np.ndarray:
    """Fisher's transform, after which cosines are nearly normal."""
    return np.arctanh(np.clip(cosines, -_ALMOST_ONE, _ALMOST_ONE, dtype=np.float64))
