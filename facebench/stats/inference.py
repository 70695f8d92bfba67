"""Intervals and tests in which the person, not the image or the repeat, is the unit.

A measure varies with who is in the data, which the jackknife over people finds, and with the luck
of a fit, which only the spread between repeats can show.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy

from facebench.stats.tally import Tally

ALPHA = 0.05
SIGN_FLIPS = 19_999
SEED = 0
MANY_PEOPLE = 1000  # With more, flipping signs gives what the t test does, only slowly.
FEW_PEOPLE = 6  # With fewer who differ, no pattern of signs is rarer than ALPHA.
LEAST_REPEATS = 3  # that can measure the luck of a fit
TINY = 1e-20  # keeps a variance of zero from dividing


@dataclass(frozen=True)
class Evidence:
    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p_value: float = 1.0  # two-sided, against the other side of the claim's boundary
    agrees: bool = False  # whether the estimate lies on the claimed side
    effect_size: float = np.nan
    is_two_sample: bool = False  # whether the sides have nobody in common
    reason: str = ""  # why there could be no test

    def verdict(self, adjusted_p_value: float) -> str:
        if adjusted_p_value >= ALPHA:
            return "inconclusive"
        return "supported" if self.agrees else "contradicted"


class Variance(NamedTuple):
    """An estimate of a variance, with its degrees of freedom."""

    value: np.ndarray | float
    freedom: np.ndarray | float

    @property
    def quantile(self) -> np.ndarray:
        """How many standard errors an interval reaches either way."""
        return scipy.special.stdtrit(self.freedom, 1 - ALPHA / 2)

    def p_value(self, standard_errors: float) -> float:
        return float(2 * scipy.special.stdtr(self.freedom, -standard_errors))


def interval(tally: Tally) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval, at the number of independent decisions that would be as precise.

    Unlike one of so many standard errors, it keeps a width when nobody makes an error.
    It is NaN if some of the luck cannot be measured.
    """
    if _why_untestable(tally):
        return np.full(tally.value.shape, np.nan), np.full(tally.value.shape, np.nan)
    variance = _variance(tally)
    pull = variance.quantile**2 / _effective_decisions(tally, variance)

    def end(rate: np.ndarray, side: int) -> np.ndarray:
        reach = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
        return (rate + pull / 2 + side * reach) / (1 + pull)

    lowest, highest = _plausible_rates(tally)
    low, high = np.clip(end(lowest, -1), 0, lowest), np.clip(end(highest, 1), highest, 1)
    return low * tally.top, high * tally.top


def lies_between(tally: Tally, bounds: tuple[float, float]) -> Evidence:
    """The score test that `interval` inverts, against the nearer bound."""
    value = float(tally.value)
    if reason := _why_untestable(tally):
        return Evidence(value, reason=reason)
    variance, (lowest, highest) = _variance(tally), _plausible_rates(tally)
    decisions = _effective_decisions(tally, variance)
    # Nothing lies beyond a measure's own limits, so a bound there needs no test.
    distances = [
        max(lowest - rate, rate - highest, 0) * np.sqrt(decisions / (rate * (1 - rate)))
        for rate in np.divide(bounds, tally.top)
        if 0 < rate < 1
    ]
    low, high = interval(tally)
    p_value = variance.p_value(min(distances, default=np.inf))
    return Evidence(value, float(low), float(high), p_value, bounds[0] <= value <= bounds[1])


def exceeds(first: Tally, second: Tally, bounds: tuple[float, float] | None = None) -> Evidence:
    """Whether `first - second` is positive or else lies within `bounds`.

    Whoever is on both sides is paired. If nobody is, this is a two-sample test.
    """
    estimate = round(float(first.value - second.value), 14)
    is_two_sample = not np.any(first.tested & second.tested)
    if reason := _why_untestable(first) or _why_untestable(second):
        return Evidence(estimate, is_two_sample=is_two_sample, reason=reason)
    # Centring keeps a person who is tested more often on one side from counting as a difference.
    centre = (first.value + second.value) / 2
    lead = _centred(first, centre).minus(_centred(second, centre))
    variance = _variance_of_lead(first, second, lead)
    error, disagreements = float(np.sqrt(variance.value)), lead.shares[np.abs(lead.shares) > 1e-14]
    # The shares of pairs move together, so they do not show how few decisions differ.
    if len(disagreements) < FEW_PEOPLE or lead.is_of_pairs:
        # With no disagreement in n decisions, the true rate of disagreement can still be 3 / n.
        error = max(error, 1.5 * first.top / min(first.decisions, second.decisions))
    distance = min(abs(estimate - bound) for bound in bounds or [0])
    p_value = variance.p_value(distance / max(error, TINY))
    if bounds is None and not is_two_sample:
        # The larger of the two, so that a verdict never contradicts its own interval.
        p_value = max(p_value, _sign_flip_test(disagreements, lead.counted_twice))
    reach = variance.quantile * error
    low, high = np.clip([estimate - reach, estimate + reach], -first.top, first.top)
    agrees = bounds[0] <= estimate <= bounds[1] if bounds else estimate > 0
    effect_size = np.nan if is_two_sample else _standardised_mean(lead)
    return Evidence(estimate, low, high, p_value, agrees, effect_size, is_two_sample)


def holm(p_values: Sequence[float]) -> np.ndarray:
    """P-values adjusted so that the chance of any false verdict among them stays within ALPHA."""
    order = np.argsort(p_values, kind="stable")
    stepped = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def _why_untestable(tally: Tally) -> str:
    if tally.has_random_fit and tally.repeats < LEAST_REPEATS:
        return (
            f"a fit draws random numbers, and it takes {LEAST_REPEATS} repeats or more to tell "
            "its luck from its merit"
        )
    if np.count_nonzero(tally.tested) < 2:
        return "one person, or one draw of the data, cannot show how much the next would differ"
    return ""


def _variance(tally: Tally) -> Variance:
    summed = Variance(np.sum(_jackknife(tally) ** 2, axis=-1), _freedom(tally.weights))
    return _completed(summed, tally)


def _variance_of_lead(first: Tally, second: Tally, lead: Tally) -> Variance:
    """Over those who are on both sides, and those on each alone, as in Welch's test.

    A small group often lacks its hard people, and then seems both better and more even than it
    is. So the variance is at least what it would be if people varied alike on both sides, as
    in Student's test.
    """
    moves = _jackknife(first) - _jackknife(second)
    shared = first.tested & second.tested
    groups = (shared, first.tested & ~shared, second.tested & ~shared)
    parts = [
        Variance(np.sum(moves[who] ** 2), _freedom(lead.weights[who]))
        for who in groups
        if who.any()
    ]
    total, freedom = _added(parts)
    if not shared.any():
        people = np.array([_effective_people(side.weights) for side in (first, second)])
        values, freedoms = np.transpose(np.array(parts, float))
        of_one_person = np.average(values * people, weights=freedoms)
        total = max(total, np.sum(of_one_person / people))
    return _completed(Variance(total, freedom), lead)


def _completed(summed: Variance, tally: Tally) -> Variance:
    """From a sum over people to the whole variance. What is left after a subtraction is rougher."""
    kept = _counted_once(summed.value, tally.counted_twice)
    freedom = np.maximum(summed.freedom * kept**2, 1)
    return _with_repeats(Variance(summed.value * kept + tally.threshold_error**2, freedom), tally)


def _with_repeats(over_people: Variance, tally: Tally) -> Variance:
    """One unlucky fit harms everyone alike, so the people cannot show it.

    A random fit's luck is independent of theirs, and adds to it. Other repeats differ only in
    which of the same images they use, which the people's spread mostly holds already.
    """
    if tally.repeats < 2:
        return over_people
    over_repeats = tally.by_repeat.var(axis=-1, ddof=1) / tally.repeats
    if tally.has_random_fit:
        return _added([over_people, Variance(over_repeats, tally.repeats - 1)])
    return Variance(np.maximum(over_people.value, over_repeats), over_people.freedom)


def _added(parts: Sequence[Variance]) -> Variance:
    """The sum of independent variances.

    Student's quantile is nearly linear in 1 / freedom, so this averages the parts' quantiles, as
    Cochran and Cox do. Satterthwaite's rule is too bold when a part rests on three repeats.
    """
    values = [part.value + TINY for part in parts]  # Parts that are all zero count alike.
    total = sum(values)
    inverse = sum(value / part.freedom for value, part in zip(values, parts, strict=True))
    return Variance(total, total / inverse)


def _jackknife(tally: Tally) -> np.ndarray:
    """How far the measure moves without each person, scaled so that squares sum to its variance."""
    people = np.count_nonzero(tally.tested)
    moves = _centred(tally, tally.value).shares / (1 - tally.weights)
    return moves * np.sqrt((people - 1) / people)


def _centred(tally: Tally, centre: np.ndarray) -> Tally:
    return replace(tally, shares=tally.shares - np.multiply.outer(centre, tally.weights))


def _counted_once(variance: np.ndarray | float, counted_twice: np.ndarray) -> np.ndarray:
    """The part of a sum over people that stays when each pair counts once: at least a half."""
    return np.maximum(1 - np.sum(counted_twice**2, axis=-1) / (variance + TINY), 0.5)


def _effective_people(weights: np.ndarray) -> float:
    """Kish's number: how many people of equal weight would be as informative."""
    return float(weights.sum() ** 2 / np.sum(weights**2))


def _freedom(weights: np.ndarray) -> float:
    return max(_effective_people(weights) - 1, 1)


def _effective_decisions(tally: Tally, variance: Variance) -> np.ndarray:
    """How many independent decisions would be as precise (Korn and Graubard's design effect)."""
    spread = tally.value * (tally.top - tally.value)
    with np.errstate(divide="ignore", invalid="ignore"):
        decisions = np.where(spread > 1e-12, spread / variance.value, np.inf)
    return np.minimum(decisions, tally.decisions)


def _plausible_rates(tally: Tally) -> tuple[np.ndarray, np.ndarray]:
    """The rates from which an interval reaches down and up.

    A few hard people make most of the errors. If those who weigh most happen to be easy, nothing
    in the data shows it. So the rate may as well be that with one more such person, who is right
    only half of the time. In naming, that person weighs only the excess over an equal share:
    with equal numbers of probes, Wilson's interval needs no help.
    """
    rate = np.clip(tally.value / tally.top, 0, 1)
    weight = 1 / _effective_people(tally.weights)
    if not tally.is_of_pairs:
        weight -= 1 / np.count_nonzero(tally.tested)
    with_one_more = (rate + weight / 2) / (1 + weight)
    return np.minimum(rate, with_one_more), np.maximum(rate, with_one_more)


def _sign_flip_test(differences: np.ndarray, counted_twice: np.ndarray) -> float:
    """If neither method is better, each person's difference could as well have the other sign."""
    if len(differences) < 2:
        return 1.0
    if len(differences) > MANY_PEOPLE:
        return 0.0  # which leaves the t test to decide
    scale = np.sqrt(_counted_once(np.sum(differences**2), counted_twice))
    flipped = scale * np.einsum("fp,p->f", _signs(len(differences)), differences)
    # The margin lets sums which tie be seen to tie.
    as_large = np.count_nonzero(np.abs(flipped) >= abs(differences.sum()) - 1e-12)
    return (as_large + 1) / (SIGN_FLIPS + 1)


def _signs(people: int) -> np.ndarray:
    """(SIGN_FLIPS, people), cut from a stock that similar numbers of people share."""
    stock = _random_signs(SIGN_FLIPS << people.bit_length())
    return stock[: SIGN_FLIPS * people].reshape(SIGN_FLIPS, people)


@cache
def _random_signs(count: int) -> np.ndarray:
    return 2 * np.random.default_rng(SEED).integers(2, size=count, dtype=np.int8) - 1


def _standardised_mean(lead: Tally) -> float:
    """Cohen's d_z."""
    differences = lead.shares[lead.tested] / lead.weights[lead.tested]
    spread = differences.std(ddof=1)
    return float(differences.mean() / spread) if spread > 1e-12 else np.nan
