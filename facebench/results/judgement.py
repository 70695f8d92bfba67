"""What decides whether each probe is accepted, at any false-accept rate and with no new fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from facebench.stats.calibration import Calibration


@dataclass(frozen=True, eq=False)
class Judgement:
    to_best: np.ndarray  # (probes,) likeness to the best match
    to_best_other: np.ndarray  # (probes,) the same, were the probe's own person not enrolled
    fold: np.ndarray  # (probes,) a position in `folds`
    folds: list[tuple[Calibration, int]]  # what sets each one's threshold, and how many it enrols

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        starts = np.cumsum([0, *(len(part.folds) for part in parts[:-1])])
        return cls(
            np.concatenate([part.to_best for part in parts]),
            np.concatenate([part.to_best_other for part in parts]),
            np.concatenate([part.fold + start for part, start in zip(parts, starts, strict=True)]),
            [fold for part in parts for fold in part.folds],
        )

    def part(self, kept: np.ndarray) -> Self:
        return type(self)(self.to_best[kept], self.to_best_other[kept], self.fold[kept], self.folds)

    def thresholds(self, rate: float) -> np.ndarray:
        """For each probe, that of its fold."""
        of_folds = [calibration.threshold(rate, people) for calibration, people in self.folds]
        return np.array(of_folds)[self.fold]

    def plain(self) -> dict[str, Any]:
        return vars(self)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        folds = [(Calibration(*each), people) for each, people in plain["folds"]]
        return cls(plain["to_best"], plain["to_best_other"], plain["fold"], folds)
