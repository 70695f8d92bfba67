"""A threshold set by a false-accept rate, and how much its luck moves what it accepts."""

from collections.abc import Callable
from dataclasses import dataclass
from math import exp, floor, log, sqrt

import numpy as np
from scipy import special

FEW_SCORES = 5


@dataclass(frozen=True)
class Impostors:
    scores: np.ndarray  # ascending
    images: np.ndarray  # how many each person has
    reaching: Callable[[float], np.ndarray]  # how many of each person's scores reach a threshold

    def threshold(self, rate: float) -> float:
        """The lowest that at most this fraction of the scores exceed."""
        return self._at(self._rank(rate))

    def doubt(self, rate: float, genuine: np.ndarray) -> float:
        """The standard error that the threshold adds to the fraction of `genuine` above it."""
        rank, count = self._rank(rate), len(self.scores)
        if rank > count:
            return 0.0
        # 1. The threshold is the r-th highest score. The logarithm of its true false-accept rate
        #    has variance trigamma(r), and more if the high scores come from few people.
        high = self.reaching(self._at(min(count, max(rank, FEW_SCORES))))
        even = high.sum() * self.images / self.images.sum()
        clustering = max(1 - rate, np.sum((high - even) ** 2) / high.sum())
        spread = sqrt(special.zeta(2, rank) * clustering)
        # 2. The slope of the ROC curve, over two such deviations either way, converts that.
        first = max(1, min(rank - 1, round(rank * exp(-2 * spread))))
        last = min(count, max(rank + 1, round(rank * exp(2 * spread))))
        gained = np.mean((genuine > self._at(last)) & (genuine <= self._at(first)))
        return spread * float(gained) / log(last / first) if last > first else 0.5

    def _rank(self, rate: float) -> int:
        # The small term keeps 0.29 * 100 from rounding down to 28.
        return floor(rate * len(self.scores) + 1e-9) + 1

    def _at(self, rank: int) -> float:
        return self.scores[-rank] if rank <= len(self.scores) else -np.inf
