"""Verification measures from a list of compared pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facebench.stats.tally import Tally
from facebench.stats.thresholds import Impostors, Threshold, equal_error_factors, equal_error_point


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

    def accuracy(self, threshold: Threshold) -> Tally:
        return self._of_all_pairs(self.right(threshold))

    def error(self, threshold: Threshold) -> Tally:
        return self._of_all_pairs(~self.right(threshold))

    def per_person(self, threshold: Threshold) -> np.ndarray:
        """(4, people): their pairs, those decided rightly, and the accepted part of each kind."""

        def count(pairs: np.ndarray) -> np.ndarray:
            members = np.r_[self.person[pairs, 0], self.person[pairs & ~self.same, 1]]
            return np.bincount(members, minlength=self.people)

        accepted, kinds = self.values > threshold, (self.same, self._is_impostor)
        with np.errstate(invalid="ignore"):
            rates = [count(accepted & kind) / count(kind) for kind in kinds]
        return np.array([count(np.ones_like(self.same)), count(self.right(threshold)), *rates])

    def false_accepts(self, threshold: Threshold) -> Tally:
        return self._tally(self.values > threshold, (self._is_impostor, 1))

    def false_rejects(self, threshold: Threshold) -> Tally:
        return self._tally(self.values <= threshold, (self.same, 1))

    @cached_property
    def impostors(self) -> Impostors:
        who, scores = self.person[self._is_impostor], self.values[self._is_impostor]

        def reaching(threshold: float) -> np.ndarray:
            return np.bincount(who[scores >= threshold].ravel(), minlength=self.people)

        return Impostors(self._impostors, reaching(-np.inf), reaching, people_each=2)

    def verification_rates(self, rates: Sequence[float], set_on: Impostors | None = None) -> Tally:
        """The ROC curve: genuine pairs accepted, at the threshold for each false-accept rate.

        A group's thresholds are `set_on` the impostor scores of all groups.
        """
        return self._accepted(self.same, rates, set_on or self.impostors)

    def verification_false_accepts(self, rates: Sequence[float], set_on: Impostors) -> Tally:
        """The impostor pairs that pass the same thresholds."""
        return self._accepted(self._is_impostor, rates, set_on)

    def equal_error(self) -> Tally:
        """Where the ROC curve, its points joined by straight lines, has FAR = FRR."""
        threshold, part = equal_error_point(self._genuine, self._impostors)
        accepted = (self.values > threshold) + part * (self.values == threshold)
        errors = np.where(self.same, 1 - accepted, accepted)
        rate = (errors[self.same].mean() + errors[self._is_impostor].mean()) / 2
        factors = equal_error_factors(self._genuine, self._impostors, threshold)
        kinds = zip((self.same, self._is_impostor), factors, strict=True)
        return self._tally(errors, *kinds).moved_to(rate)

    def area_under_roc(self) -> Tally:
        """How often a same pair outscores a different pair, with a tie as half."""
        outscores = _part_below(self._impostors, self.values)
        is_outscored = 1 - _part_below(self._genuine, self.values)
        wins = np.where(self.same, outscores, is_outscored)
        tally = self._tally(wins, (self.same, 1), (self._is_impostor, 1))
        # Either kind of pair averages to the area, and the luck of both adds to its variance.
        return tally.moved_to(float(tally.value) / 2)

    @cached_property
    def _is_impostor(self) -> np.ndarray:
        return ~self.same & (self.values > -np.inf)

    @cached_property
    def _genuine(self) -> np.ndarray:
        return np.sort(self.values[self.same])

    @cached_property
    def _impostors(self) -> np.ndarray:
        return np.sort(self.values[self._is_impostor])

    @cached_property
    def _people_met(self) -> int:
        return len(np.unique(self.person[~self.same]))

    @cached_property
    def _couples(self) -> tuple[np.ndarray, np.ndarray]:
        """Each two people who meet, a person with themselves too, and the couple of each pair."""
        keys = self.person.min(axis=1) * self.people + self.person.max(axis=1)
        keys, couple = np.unique(keys, return_inverse=True)
        return np.array(np.divmod(keys, self.people)), couple

    def _of_all_pairs(self, hits: np.ndarray) -> Tally:
        genuine = self.same.mean()
        return self._tally(hits, (self.same, genuine), (~self.same, 1 - genuine))

    def _accepted(self, kind: np.ndarray, rates: Sequence[float], set_on: Impostors) -> Tally:
        def tally(accepted: np.ndarray) -> Tally:
            hits = np.zeros((len(rates), len(kind)))
            hits[:, kind] = accepted
            return self._tally(hits, (kind, 1))

        return set_on.at_rates(rates, self.values[kind], tally)

    def _tally(self, hits: np.ndarray, *kinds: tuple[np.ndarray, float]) -> Tally:
        """The mean of `hits` over each kind of pair, added up with each kind's factor.

        A list fixes how many pairs of each kind it has, so a pair's luck is its distance from its
        own kind's mean. That luck goes whole into the share of each person in the pair.
        """
        weight, luck = np.zeros(len(self.same)), np.zeros(hits.shape)
        for kind, factor in kinds:
            weight[kind] = factor / np.count_nonzero(kind)
            luck[..., kind] = hits[..., kind] - hits[..., kind].mean(axis=-1, keepdims=True)
        luck *= weight
        # With few people, the mean holds much of each one's luck, and the rest understates it.
        # This factor makes the variance unbiased if every two people meet equally often.
        met = max(4, self._people_met)
        luck *= np.where(self.same, 1, (met - 1) / np.sqrt((met - 2) * (met - 3)))
        (first, second), couple = self._couples
        by_couple, apart = _sums(luck, couple, len(first)), first != second
        by_person = _sums(by_couple, first, self.people)
        by_person += _sums(by_couple * apart, second, self.people)
        weights = np.bincount(self.person.ravel(), weight.repeat(2), self.people)
        weights = weights / weights.sum()
        shares = by_person + np.multiply.outer(hits @ weight - by_person.sum(axis=-1), weights)
        decisions = float(np.count_nonzero(weight))
        twice = by_couple[..., apart]
        return Tally(shares, weights, decisions, is_of_pairs=True, counted_twice=twice)


def decided_rightly(scores: np.ndarray, same: np.ndarray, threshold: Threshold) -> np.ndarray:
    return ((scores > threshold) == same) & (scores > -np.inf)


def standard_error_over_folds(right: np.ndarray, fold: np.ndarray) -> float:
    """That of the mean of the folds' accuracies, as papers on LFW give it."""
    accuracies = [right[fold == number].mean() for number in np.unique(fold)]
    if len(accuracies) < 2:
        return np.nan
    return float(np.std(accuracies, ddof=1) / np.sqrt(len(accuracies)))


def _sums(values: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    """Along the last axis."""
    return np.apply_along_axis(lambda row: np.bincount(group, row, groups), -1, values)


def _part_below(ascending: np.ndarray, values: np.ndarray) -> np.ndarray:
    below = ascending.searchsorted(values, "left") + ascending.searchsorted(values, "right")
    return below / (2 * len(ascending))
