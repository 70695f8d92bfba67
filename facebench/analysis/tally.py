"""A measure kept as each person's share of it, so that people can be resampled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Tally:
    """A weighted mean over people. Leading axes of `shares` are the points of a curve."""

    shares: np.ndarray  # (..., people), summing to the measure
    weights: np.ndarray  # (people,), summing to 1; 0 for a person who was not tested
    decisions: float  # how many decisions one repeat makes: no interval assumes more evidence
    top: float = 1.0  # the measure's largest possible value

    @classmethod
    def rate(cls, hits: np.ndarray, tries: np.ndarray) -> Self:
        """The fraction of all tries that hit, from each person's counts."""
        total = float(tries.sum())
        return cls(hits / total, tries / total, total)

    @classmethod
    def mean(cls, tallies: Sequence[Self]) -> Self:
        """The mean over repeats or conditions. They reuse images, so decisions do not add up."""
        people = max(len(tally.weights) for tally in tallies)
        shares = np.zeros((*tallies[0].shares.shape[:-1], people))
        weights = np.zeros(people)
        for tally in tallies:
            shares[..., : len(tally.weights)] += tally.shares
            weights[: len(tally.weights)] += tally.weights
        decisions = max(tally.decisions for tally in tallies)
        return cls(shares / len(tallies), weights / len(tallies), decisions, tallies[0].top)

    @property
    def value(self) -> np.ndarray:
        return self.shares.sum(axis=-1)

    def point(self, index: int) -> Self:
        return replace(self, shares=self.shares[index])

    def plus(self, other: Self) -> Self:
        mean = self.mean([self, other])
        return replace(mean, shares=2 * mean.shares, top=2 * mean.top)
