"""Where thresholds lie, and how much their luck moves what they accept."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import exp, floor, log, sqrt
from typing import Any, Literal, Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from facebench.stats.tally import Tally

FEW_SCORES = 5

Threshold = float | np.ndarray  # one for all images or pairs, or one for each
Side = Literal["left", "right"]


@dataclass(frozen=True)
class Repeated:
    """Acts as an ascending array in which each score comes many times, without the memory."""

    scores: np.ndarray  # ascending
    starts: np.ndarray  # where each one's run starts, and then where the last ends

    @classmethod
    def of(cls, scores: np.ndarray, counts: np.ndarray, total: int) -> Self:
        """The `total` highest. If there are fewer, the rest are -inf."""
        order = np.argsort(scores)
        from_top = np.cumsum(counts[order][::-1])[::-1].round().astype(int)
        starts = np.r_[0, (total - from_top).clip(0), total]
        return cls(np.insert(scores[order], 0, -np.inf), starts)

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __getitem__(self, place: Any) -> Any:
        return self.scores[self.starts.searchsorted(place % len(self), "right") - 1]

    def searchsorted(self, score: Threshold, side: Side = "left") -> Any:
        return self.starts[self.scores.searchsorted(score, side)]


Ascending = np.ndarray | Repeated


@dataclass(frozen=True)
class Impostors:
    """The scores that a threshold is set on, for a false-accept rate."""

    scores: Ascending
    involving: np.ndarray  # how many of them involve each person
    reaching: Callable[[float], np.ndarray]  # how many of each person's scores reach a threshold
    people_each: int = 1  # how many people one score involves

    def threshold(self, rate: float) -> float:
        """The lowest that at most this fraction of the scores exceed."""
        return self._at(self._rank(rate))

    def resolves(self, rates: ArrayLike) -> np.ndarray:
        """Whether each rate lets at least one score pass. A finer one would act as zero."""
        return np.asarray(rates) * len(self.scores) + 1e-9 >= 1

    def at_rates(
        self, rates: Sequence[float], scores: Ascending, tally: Callable[[float], Tally]
    ) -> Tally:
        """At the threshold for each rate, the `tally` of the `scores` that pass, with its error."""
        curve = Tally.curve([tally(self.threshold(rate)) for rate in rates])
        errors = np.array([self._error(rate, scores) for rate in rates])
        return replace(curve, threshold_error=errors)

    def _error(self, rate: float, scores: Ascending) -> float:
        """The standard error that the threshold adds to the fraction of `scores` above it."""
        rank, count = self._rank(rate), len(self.scores)
        if rank > count:
            return 0.0
        # 1. The threshold is the r-th highest score. The logarithm of its true false-accept rate
        #    has variance trigamma(r), and more if the high scores come from few people.
        clustering = max(1 - rate, self._clustering(min(count, max(rank, FEW_SCORES))))
        spread = sqrt(scipy.special.zeta(2, rank) * clustering)
        # 2. The slope of the ROC curve, over two such deviations either way, converts that.
        first = max(1, min(rank - 1, round(rank * exp(-2 * spread))))
        last = min(count, max(rank + 1, round(rank * exp(2 * spread))))
        below_last, below_first = (scores.searchsorted(self._at(r), "right") for r in (last, first))
        gained = (below_first - below_last) / len(scores)
        return spread * float(gained) / log(last / first) if last > first else 0.5

    def _clustering(self, rank: int) -> float:
        """How many times the variance of independent scores the jackknife over people finds.

        One person may have most of the high scores, so a linear approximation will not do.
        """
        high = self.reaching(self._at(rank))
        total = high.sum() / self.people_each
        even = high.sum() * self.involving / self.involving.sum()
        # Leaving someone out removes their high scores, and their part of those that may pass.
        moves = np.log((total + 1 - high) / (total + 1 - even))
        counted_twice = self.people_each - 1  # A pair's own luck moves both of its people.
        return float(total * np.sum(moves**2)) - counted_twice

    def _rank(self, rate: float) -> int:
        # The small term keeps 0.29 * 100 from rounding down to 28.
        return floor(rate * len(self.scores) + 1e-9) + 1

    def _at(self, rank: int) -> float:
        return self.scores[-rank] if rank <= len(self.scores) else -np.inf


def equal_error_point(genuine: np.ndarray, impostors: Ascending) -> tuple[float, float]:
    """The threshold, and the part of the scores tied with it to accept. Both inputs ascend."""

    def excess(threshold: Threshold, ties: Side = "right") -> np.ndarray:
        """FRR - FAR, which rises with the threshold. With 'left', ties are accepted."""
        false_rejects = genuine.searchsorted(threshold, ties) / len(genuine)
        return np.asarray(
            false_rejects + impostors.searchsorted(threshold, ties) / len(impostors) - 1
        )

    # The crossing is at a genuine score, or among the impostor scores just below one.
    index = np.count_nonzero(excess(genuine) < 0)
    threshold = genuine[index]
    start = impostors.searchsorted(genuine[index - 1]) if index else 0
    end = impostors.searchsorted(threshold)
    crossing = bisect_left(impostors, 0.0, start, end, key=lambda score: float(excess(score)))
    if crossing < end:
        threshold = impostors[crossing]
    if threshold == -np.inf:  # What could not be scored is never accepted.
        return threshold, 0.0
    return threshold, float(excess(threshold) / (excess(threshold) - excess(threshold, "left")))


def equal_error_factors(
    genuine: np.ndarray, impostors: Ascending, threshold: float
) -> tuple[float, float]:
    """How much of the luck in FRR, and in FAR, reaches the equal error rate. Both inputs ascend.

    The threshold moves until the two are equal again, so the rate that it moves less passes on
    more of its luck. The slopes are taken from half of the FAR to twice it, and are rough, so
    neither factor goes below a half.
    """
    accepted = len(impostors) - impostors.searchsorted(threshold, "right")
    ranks = np.clip([2 * accepted + FEW_SCORES, accepted // 2], 1, len(impostors))
    far, frr = (
        np.ptp(scores.searchsorted(impostors[-ranks], "right")) / len(scores)
        for scores in (impostors, genuine)
    )
    of_rejects = float(far / (far + frr)) if far else 0.5
    return max(of_rejects, 0.5), max(1 - of_rejects, 0.5)


def most_accurate_threshold(genuine: np.ndarray, impostors: np.ndarray) -> float:
    """The lowest that decides the most scores rightly. It lies midway between two, if it can."""
    genuine, impostors = (np.sort(scores[scores > -np.inf]) for scores in (genuine, impostors))
    if not len(genuine) + len(impostors):
        return 0.0
    # The lowest score that it accepts is a genuine one, unless it accepts none.
    candidates = np.append(genuine, genuine.dtype.type(np.inf))
    gains = impostors.searchsorted(candidates) - genuine.searchsorted(candidates)
    accepted = candidates[gains.argmax()]
    rejected = [scores[: scores.searchsorted(accepted)] for scores in (genuine, impostors)]
    highest = max((float(scores[-1]) for scores in rejected if len(scores)), default=None)
    if highest is None:
        return float(np.nextafter(float(accepted), -np.inf))
    return (highest + float(accepted)) / 2 if accepted < np.inf else highest
