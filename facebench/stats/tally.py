"""A measure kept as each person's share of it, so that people are the unit of its statistics."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Tally:
    """A weighted mean over people. Leading axes of its arrays are the points of a curve."""

    shares: np.ndarray  # (..., people), summing to the measure
    weights: np.ndarray  # (people,), summing to 1; 0 for a person who was not tested
    decisions: float  # how many decisions one repeat makes: no interval assumes more evidence
    top: float = 1.0  # the measure's largest possible value
    # The standard error that a threshold adds, if it was set on the same scores.
    threshold_error: np.ndarray = field(default_factory=lambda: np.zeros(()))
    by_repeat: np.ndarray = field(default_factory=lambda: np.zeros(0))  # (..., repeats)
    has_random_fit: bool = False  # whether each repeat's fit drew random numbers
    is_of_pairs: bool = False
    # A pair of two people moves both of their shares. These are those moves: (..., couples).
    counted_twice: np.ndarray = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def rate(cls, hits: np.ndarray, tries: np.ndarray) -> Self:
        """The fraction of all tries that hit, from each person's counts."""
        total = float(tries.sum())
        return cls(hits / total, tries / total, total)

    @classmethod
    def mean(cls, tallies: Sequence[Self], counts: Sequence[int] | None = None) -> Self:
        """The mean over repeats or conditions. They reuse images, so evidence does not add up."""
        parts = np.array(counts or [1] * len(tallies), float)
        parts /= parts.sum()

        def averaged(arrays: Sequence[np.ndarray]) -> np.ndarray:
            terms = (part * array for part, array in zip(parts, arrays, strict=True))
            return np.asarray(sum(terms))

        repeats = min(each.repeats for each in tallies)
        # Other lists of pairs have other couples. To take off nothing errs on the cautious side.
        is_one_list = len({each.counted_twice.shape for each in tallies}) == 1
        twice = [each.counted_twice if is_one_list else np.zeros(0) for each in tallies]
        return replace(
            tallies[0],
            shares=averaged([each.shares for each in tallies]),
            weights=averaged([each.weights for each in tallies]),
            decisions=max(each.decisions for each in tallies),
            threshold_error=averaged([each.threshold_error for each in tallies]),
            by_repeat=averaged([each.by_repeat[..., :repeats] for each in tallies]),
            has_random_fit=any(each.has_random_fit for each in tallies),
            counted_twice=averaged(twice),
        )

    @classmethod
    def curve(cls, points: Sequence[Self]) -> Self:
        """One repeat's measure at several thresholds."""
        moving = ("shares", "threshold_error", "counted_twice")
        arrays: Any = {name: np.array([getattr(each, name) for each in points]) for name in moving}
        curve = replace(points[0], **arrays)
        return curve if curve.counted_twice.size else replace(curve, counted_twice=np.zeros(0))

    @property
    def value(self) -> np.ndarray:
        return self.shares.sum(axis=-1)

    @property
    def repeats(self) -> int:
        return self.by_repeat.shape[-1]

    @property
    def tested(self) -> np.ndarray:
        """For each person, whether they count."""
        return self.weights > 0

    def point(self, index: int) -> Self:
        """One point of one repeat's curve."""
        error = np.broadcast_to(self.threshold_error, self.value.shape)[index, ...]
        twice = self.counted_twice[index] if self.counted_twice.size else np.zeros(0)
        return replace(self, shares=self.shares[index], threshold_error=error, counted_twice=twice)

    def only(self, points: np.ndarray) -> Self:
        """The curve with NaN at the other points."""
        return replace(self, shares=np.where(points[:, None], self.shares, np.nan))

    def complement(self) -> Self:
        """One repeat's rate of the opposite event."""
        return replace(self, shares=self.weights - self.shares, counted_twice=-self.counted_twice)

    def moved_to(self, value: float) -> Self:
        """The same luck of each person, around another value."""
        return replace(self, shares=self.shares + self.weights * (value - self.value))

    def over_draws(self, values: np.ndarray) -> Self:
        """The mean of `values`, one for each independent draw of the data.

        The draws take the place of people, under the last numbers, which must be free.
        """
        draws = values.shape[-1]
        shares, weights = np.zeros(self.shares.shape), np.zeros(len(self.weights))
        shares[..., -draws:], weights[-draws:] = values[..., ::-1] / draws, 1 / draws
        return type(self)(shares, weights, draws * self.decisions, self.top)

    def minus(self, other: Self) -> Self:
        """Each person's difference. Its `top` is the width of the range that it can take."""
        return replace(
            self.mean([self._times(2), other._times(-2)]),
            top=self.top + other.top,
            threshold_error=np.hypot(self.threshold_error, other.threshold_error),
        )

    def _times(self, factor: float) -> Self:
        return replace(
            self,
            shares=factor * self.shares,
            by_repeat=factor * self.by_repeat,
            counted_twice=factor * self.counted_twice,
        )
