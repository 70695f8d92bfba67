"""Verification measures from a list of compared pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt
from typing import NamedTuple

import numpy as np

from facebench.stats.tally import Tally
from facebench.stats.thresholds import Impostors, Threshold, equal_error_factors, equal_error_point


class _Couples(NamedTuple):
    """Each two people who meet."""

    keys: np.ndarray  # ascending
    counts: np.ndarray  # of their pairs


@dataclass(frozen=True, eq=False)
class _Kind:
    """The genuine pairs of a list, or others. Sums pass over the pairs that add nothing."""

    chosen: np.ndarray  # a mask of the list
    values: np.ndarray
    who: list[np.ndarray]  # the one person of each pair, or the first and the second
    people: int
    among: "_Kind | None" = None  # a wider kind, whose couples are the same for any system

    def __len__(self) -> int:
        return len(self.values)

    def of(self, whole_list: np.ndarray) -> np.ndarray:
        return whole_list[self.chosen]

    @cached_property
    def ascending(self) -> np.ndarray:
        return np.sort(self.values)

    @cached_property
    def pairs_of_each(self) -> np.ndarray:
        return np.sum([np.bincount(side, minlength=self.people) for side in self.who], axis=0)

    @cached_property
    def couples(self) -> _Couples:
        keys, counts = np.unique(self._keys(slice(None)), return_counts=True)
        if self.among is None:
            return _Couples(keys, counts)
        wider = self.among.couples.keys
        return _Couples(wider, np.bincount(wider.searchsorted(keys), counts, len(wider)))

    def passing(self, threshold: float, ties: float) -> np.ndarray:
        """1 for a pair above the threshold, and `ties` for one at it."""
        passing = (self.values > threshold).astype(float)
        passing[self.values == threshold] = ties
        return passing

    def by_person(self, hits: np.ndarray) -> np.ndarray:
        at = np.flatnonzero(hits != 0)
        return np.sum([np.bincount(side[at], hits[at], self.people) for side in self.who], axis=0)

    def by_couple(self, hits: np.ndarray) -> np.ndarray:
        at = np.flatnonzero(hits != 0)
        keys = self._keys(at)
        order = np.argsort(keys)  # Searching in order is many times as fast.
        couple = self.couples.keys.searchsorted(keys[order])
        return np.bincount(couple, hits[at][order], len(self.couples.keys))

    def _keys(self, at: np.ndarray | slice) -> np.ndarray:
        first, second = (side[at] for side in self.who)
        return np.minimum(first, second) * self.people + np.maximum(first, second)


@dataclass(frozen=True)
class PairScores:
    """How alike the two images of each pair are; higher is more alike.

    A pair is accepted if its score exceeds the threshold, so a score of -inf never is. That is the
    score of a pair that lacks a face, which is an error of whichever kind the pair is. Nor is it
    an impostor that was turned away, so false accepts are counted among the other pairs.
    """

    values: np.ndarray  # (pairs,)
    same: np.ndarray  # (pairs,) whether both images show one person
    person: np.ndarray  # (pairs, 2) who each image shows, from 0 to `people`
    people: int

    def right(self, threshold: Threshold) -> np.ndarray:
        return decided_rightly(self.values, self.same, threshold)

    def error(self, threshold: Threshold) -> Tally:
        return self._of_all_pairs(~self.right(threshold))

    def failures_to_acquire(self) -> Tally:
        """The pairs that have no score."""
        return self._of_all_pairs(self.values == -np.inf)

    def per_person(self, threshold: Threshold) -> np.ndarray:
        """(4, people): their pairs, those decided rightly, and the accepted part of each kind."""
        genuine, impostors, different = self._genuine, self._impostors, self._different
        accepted = self.values > threshold
        passed = [kind.by_person(kind.of(accepted)) for kind in (genuine, impostors)]
        right = passed[0] + impostors.pairs_of_each - passed[1]
        with np.errstate(invalid="ignore"):
            rates = passed[0] / genuine.pairs_of_each, passed[1] / impostors.pairs_of_each
        return np.array([genuine.pairs_of_each + different.pairs_of_each, right, *rates])

    def false_accepts(self, threshold: Threshold) -> Tally:
        return self._tally((self._impostors, self._impostors.of(self.values > threshold), 1))

    def false_rejects(self, threshold: Threshold) -> Tally:
        return self._tally((self._genuine, self._genuine.of(self.values <= threshold), 1))

    @cached_property
    def impostors(self) -> Impostors:
        kind = self._impostors

        def reaching(threshold: float) -> np.ndarray:
            return kind.by_person(kind.values >= threshold)

        return Impostors(kind.ascending, kind.pairs_of_each, reaching, people_each=2)

    def verification_rates(self, rates: Sequence[float], set_on: Impostors | None = None) -> Tally:
        """The ROC curve: genuine pairs accepted, at the threshold for each false-accept rate.

        A group's thresholds are `set_on` the impostor scores of all groups.
        """
        return self._accepted(self._genuine, rates, set_on or self.impostors)

    def verification_false_accepts(self, rates: Sequence[float], set_on: Impostors) -> Tally:
        """The impostor pairs that pass the same thresholds."""
        return self._accepted(self._impostors, rates, set_on)

    def equal_error(self) -> Tally:
        """Where the ROC curve, its points joined by straight lines, has FAR = FRR."""
        genuine, impostors = self._genuine, self._impostors
        threshold, part = equal_error_point(genuine.ascending, impostors.ascending)
        rejects, accepts = 1 - genuine.passing(threshold, part), impostors.passing(threshold, part)
        of_rejects, of_accepts = equal_error_factors(
            genuine.ascending, impostors.ascending, threshold
        )
        tally = self._tally((genuine, rejects, of_rejects), (impostors, accepts, of_accepts))
        return tally.moved_to((rejects.mean() + accepts.mean()) / 2)

    def area_under_roc(self) -> Tally:
        """How often a same pair outscores a different pair, with a tie as half."""
        genuine, impostors = self._genuine, self._impostors
        outscores = _part_below(impostors.ascending, genuine.values)
        is_outscored = 1 - _part_below(genuine.ascending, impostors.values)
        tally = self._tally((genuine, outscores, 1), (impostors, is_outscored, 1))
        # Either kind of pair averages to the area, and the luck of both adds to its variance.
        return tally.moved_to(float(tally.value) / 2)

    @cached_property
    def _genuine(self) -> _Kind:
        return self._kind(self.same, sides=1)

    @cached_property
    def _different(self) -> _Kind:
        return self._kind(~self.same, sides=2)

    @cached_property
    def _impostors(self) -> _Kind:
        if self._different.values.min(initial=0) > -np.inf:
            return self._different
        scored = self._kind(~self.same & (self.values > -np.inf), sides=2)
        return replace(scored, among=self._different)

    def _kind(self, chosen: np.ndarray, sides: int) -> _Kind:
        who = [self.person[:, side][chosen] for side in range(sides)]
        return _Kind(chosen, self.values[chosen], who, self.people)

    def _of_all_pairs(self, hits: np.ndarray) -> Tally:
        kinds = (self._genuine, self._different)
        return self._tally(*((kind, kind.of(hits), len(kind) / len(hits)) for kind in kinds))

    def _accepted(self, kind: _Kind, rates: Sequence[float], set_on: Impostors) -> Tally:
        def tally(threshold: float) -> Tally:
            return self._tally((kind, kind.values > threshold, 1))

        return set_on.at_rates(rates, kind.ascending, tally)

    def _tally(self, *terms: tuple[_Kind, np.ndarray, float]) -> Tally:
        """The mean of each kind of pair's hits, added up with each kind's factor.

        A list fixes how many pairs of each kind it has, so a pair's luck is its distance from its
        own kind's mean. That luck goes whole into the share of each person in the pair.
        """
        value, twice = 0.0, np.zeros(0)
        luck, weights = np.zeros(self.people), np.zeros(self.people)
        for kind, hits, factor in terms:
            mean, weight = hits.sum() / len(kind), factor / len(kind)
            value += factor * mean
            weights += weight * kind.pairs_of_each / len(kind.who)
            if kind is not self._genuine:
                weight *= self._understatement
                twice = weight * (kind.by_couple(hits) - mean * kind.couples.counts)
            luck += weight * (kind.by_person(hits) - mean * kind.pairs_of_each)
        weights /= weights.sum()
        shares = luck + (value - luck.sum()) * weights
        decisions = float(sum(len(kind) for kind, _, _ in terms))
        return Tally(shares, weights, decisions, is_of_pairs=True, counted_twice=twice)

    @cached_property
    def _understatement(self) -> float:
        """With few people, the mean holds much of each one's luck, and the rest understates it.

        This factor makes the variance unbiased if every two people meet equally often.
        """
        met = max(4, int(np.count_nonzero(self._different.pairs_of_each)))
        return (met - 1) / sqrt((met - 2) * (met - 3))


def decided_rightly(scores: np.ndarray, same: np.ndarray, threshold: Threshold) -> np.ndarray:
    return ((scores > threshold) == same) & (scores > -np.inf)


def standard_error_over_folds(right: np.ndarray, fold: np.ndarray) -> float:
    """That of the mean of the folds' accuracies, as papers on LFW give it."""
    accuracies = [right[fold == number].mean() for number in np.unique(fold)]
    if len(accuracies) < 2:
        return np.nan
    return float(np.std(accuracies, ddof=1) / np.sqrt(len(accuracies)))


def _part_below(ascending: np.ndarray, values: np.ndarray) -> np.ndarray:
    below = ascending.searchsorted(values, "left") + ascending.searchsorted(values, "right")
    return below / (2 * len(ascending))
