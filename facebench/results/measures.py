"""The measures of one outcome, and of one case's repeats, as tallies of people's shares."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from math import ceil
from statistics import fmean
from typing import Any

import numpy as np

from facebench.results.outcome import Outcome
from facebench.results.scores import SavedTrial
from facebench.stats.identification import Scores
from facebench.stats.pairs import PairScores, standard_error_over_folds
from facebench.stats.tally import Tally
from facebench.stats.thresholds import Impostors, most_accurate_threshold
from facebench.study.columns import at_rate
from facebench.study.questions import Labels, Measures

FALSE_ACCEPT_RATES = tuple(float(f"{rate:.3g}") for rate in np.logspace(-4, 0, 41))
RANKS = tuple(range(1, 21))
CURVE_POINTS = {
    "cmc": RANKS,
    "roc": FALSE_ACCEPT_RATES,
    "open_set": FALSE_ACCEPT_RATES,
}
NOBODY_NAMED = "pairs are compared with no search of a gallery"

Row = dict[str, Any]
Tallies = dict[str, Tally]
AtRates = Callable[[Sequence[float], Impostors], Tally]
Answers = dict[str, Tally | str]  # A rate that the data cannot resolve says what it would take.


@dataclass(frozen=True)
class Measured:
    answers: Answers
    per_person: np.ndarray  # (4, people): probes, correct decisions, P_D, P_FA
    values: Row  # the counts and measures in its row of results.csv


@dataclass(frozen=True)
class Measurer:
    """Measures one outcome, or groups of its probes at the thresholds that all of them set."""

    outcome: Outcome
    number: Mapping[str, int]  # of each person in the study, so that any two tallies can be paired
    people: int  # how many such numbers there are
    measures: Measures
    curves: Collection[str]

    def measured(self, group: Labels) -> Measured:
        part = self.outcome.part(group)
        scores = self._scores(part) if group else self._whole
        if isinstance(scores, PairScores):
            return self._of_pairs(part, scores, bool(group))
        return self._of_naming(part, scores, bool(group))

    @cached_property
    def _whole(self) -> Any:
        return self._scores(self.outcome)

    def _scores(self, outcome: Outcome) -> Scores | PairScores:
        shown, enrolled = self._numbered(outcome.labels), self._numbered(outcome.people)
        if outcome.is_pairs:
            return PairScores(outcome.scores, outcome.same, shown, self.people)
        return Scores(outcome.searches, shown, enrolled, self.people)

    def _numbered(self, labels: np.ndarray) -> np.ndarray:
        blocks = np.array_split(labels.ravel(), 1 + labels.size // 10_000)  # Lists take memory.
        names = chain.from_iterable(block.tolist() for block in blocks)
        return np.fromiter(map(self.number.__getitem__, names), int).reshape(labels.shape)

    def _of_naming(self, outcome: Outcome, scores: Scores, is_group: bool) -> Measured:
        error = scores.error()
        answers: Answers = {"error": error, "p_d": scores.detection(), "p_fa": scores.false_alarm()}
        answers["accuracy"] = answers["rank_1"] = Tally.rate(scores.correct, scores.tested)
        blank = dict.fromkeys([*answers, *self.measures.graded, *self.measures.standard], np.nan)
        if outcome.is_graded:
            for rank in self.measures.ranks:
                answers[f"rank_{rank}"] = scores.within_ranks([rank]).point(0)
            answers["eer"] = scores.equal_error()
            answers |= self._verification(scores, is_group, "probes", scores.gallery_size - 1)
            answers |= self._open_set(scores, is_group) | _curves_of_naming(scores, self.curves)
        answers |= self._failures(scores)
        threshold = {}
        if judgement := outcome.judgement:
            limits = judgement.thresholds(self.measures.false_accept_rate)
            answers["false_accepts"] = scores.false_accepts(judgement.to_best_other > limits)
            answers["false_rejects"] = scores.false_rejects(judgement.to_best > limits)
            threshold = {"threshold": limits.mean()}
        if outcome.angles:  # Only drawn data has them, where draws take the place of people.
            shares = fmean(outcome.angles) * error.weights
            answers["angle"] = Tally(shares, error.weights, decisions=np.inf, top=90)
        tested, correct = int(scores.tested.sum()), int(scores.correct.sum())
        values = (
            {"n_test": tested, "n_correct": correct}
            | blank
            | _values(answers)
            | threshold
            | {"n_unknown": len(outcome.labels) - tested, "n_duplicates": len(outcome.copies)}
        )
        rates = (scores.detection_rates(), scores.false_alarm_rates())
        return Measured(answers, np.array([scores.tested, scores.correct, *rates]), values)

    def _of_pairs(self, outcome: Outcome, pairs: PairScores, is_group: bool) -> Measured:
        setter = outcome if outcome.calibrations else self.outcome
        most_accurate = setter.thresholds(most_accurate_threshold)
        error, right = pairs.error(most_accurate), pairs.right(most_accurate)
        answers: Answers = {
            "accuracy": error.complement(),
            "error": error,
            "auc": pairs.area_under_roc(),
            "eer": pairs.equal_error(),
            **self._verification(pairs, is_group, "impostor pairs"),
            **{at_rate("fnir", rate): NOBODY_NAMED for rate in self.measures.fpir},
            **self._failures(pairs),
        }
        if "roc" in self.curves:
            answers["roc"] = _roc(pairs)
        of_folds: Row = {"accuracy_threshold": np.mean(most_accurate)}
        if outcome.judgement:
            limits = outcome.judgement.thresholds(self.measures.false_accept_rate)
            answers["false_accepts"] = pairs.false_accepts(limits)
            answers["false_rejects"] = pairs.false_rejects(limits)
            spread = standard_error_over_folds(right, outcome.metadata["fold"])
            of_folds = {"accuracy_se": spread} | of_folds | {"threshold": limits.mean()}
        values = (
            {"n_test": len(right), "n_correct": int(right.sum())}
            | _values(answers)
            | of_folds
            | {"n_duplicates": len(outcome.copies)}
        )
        return Measured(answers, pairs.per_person(most_accurate), values)

    def _verification(
        self, scores: Scores | PairScores, is_group: bool, noun: str, each: int = 1
    ) -> Answers:
        """FNMR is the part of the genuine scores that fail, those that are missing included."""
        at = partial(_at_threshold, self._whole.impostors, noun, each)
        asked = self.measures.false_accept_rate
        answers = {"verification_rate": at(asked, scores.verification_rates)}
        if is_group:
            answers["verification_false_accepts"] = at(asked, scores.verification_false_accepts)
        for rate in self.measures.fmr:
            answers[at_rate("fnmr", rate)] = _missed(at(rate, scores.verification_rates))
            if is_group:
                answers[at_rate("fmr", rate)] = at(rate, scores.verification_false_accepts)
        return answers

    def _open_set(self, scores: Scores, is_group: bool) -> Answers:
        """FNIR is the part of known people's probes whose person is not both first and accepted."""
        at = partial(_at_threshold, self._whole.strangers, "probes of strangers", 1)
        asked, answers = self.measures.false_accept_rate, {}
        if not self._whole.known.all():
            answers["open_set_rate"] = at(asked, scores.open_set_rates)
        if is_group and not scores.known.all():
            answers["open_set_false_accepts"] = at(asked, scores.open_set_false_accepts)
        for rate in self.measures.fpir:
            answers[at_rate("fnir", rate)] = _missed(at(rate, scores.open_set_rates))
        return answers

    def _failures(self, scores: Scores | PairScores) -> Answers:
        is_wanted = self.measures.standard or self.outcome.counts_failures
        if is_wanted or self.outcome.has_failures:
            return {"fta": scores.failures_to_acquire()}
        return {}


def _at_threshold(
    set_on: Impostors, noun: str, each: int, rate: float, measure: AtRates
) -> Tally | str:
    """One `noun` gives `each` of the scores that the threshold is set on."""
    if set_on.resolves(rate):
        return measure([rate], set_on).point(0)
    return _what_it_takes(rate, len(set_on.scores), noun, each)


def _missed(accepted: Tally | str) -> Tally | str:
    return accepted.complement() if isinstance(accepted, Tally) else accepted


def _what_it_takes(rate: float, scores: int, noun: str, each: int) -> str:
    if not rate or not each:
        return f"no number of {noun} can show a false-accept rate of {100 * rate:g}% here"
    needed, present = ceil(1 / (rate * each) - 1e-9), scores // each
    return (
        f"a false-accept rate of {100 * rate:g}% takes at least {needed:,} {noun}, "
        f"and there are {present:,}"
    )


def _values(answers: Answers) -> Row:
    return {
        name: float(answer.value) if isinstance(answer, Tally) else np.nan
        for name, answer in answers.items()
        if name not in CURVE_POINTS
    }


def _curves_of_naming(scores: Scores, wanted: Collection[str]) -> Tallies:
    """A curve stops where the data cannot resolve it."""
    rates, curves = FALSE_ACCEPT_RATES, {}
    if "cmc" in wanted:
        curves["cmc"] = scores.within_ranks(RANKS).only(np.array(RANKS) <= scores.gallery_size)
    if "roc" in wanted:
        curves["roc"] = _roc(scores)
    if "open_set" in wanted and not scores.known.all():
        curves["open_set"] = scores.open_set_rates(rates).only(scores.strangers.resolves(rates))
    return curves


def _roc(scores: Scores | PairScores) -> Tally:
    resolved = scores.impostors.resolves(FALSE_ACCEPT_RATES)
    return scores.verification_rates(FALSE_ACCEPT_RATES).only(resolved)


@dataclass
class Repeats:
    """One case's measures, gathered over its repeats."""

    trial: SavedTrial
    rows: list[Row] = field(default_factory=list)  # of results.csv
    unresolved: dict[str, str] = field(default_factory=dict)  # what each blank rate would take
    _mean: Tallies = field(default_factory=dict)
    _values: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))
    _sums: Any = 0  # of Measured.per_person
    _counts: Any = 0  # of its values that are defined

    def add(self, measured: Measured, row: Row) -> None:
        tallies = {}
        for name, answer in measured.answers.items():
            if isinstance(answer, Tally):
                tallies[name] = answer
                self._values[name].append(answer.value)
            else:
                self.unresolved.setdefault(name, answer)
        self._mean = mean([self._mean or tallies, tallies], [len(self.rows), 1])
        self.rows.append(row)
        self._sums += np.nan_to_num(measured.per_person)
        self._counts += ~np.isnan(measured.per_person)

    @cached_property
    def tallies(self) -> Tallies:
        """Of all the repeats, once they have been added."""
        return {name: self._over_repeats(name) for name in self._mean}

    def per_class(self, people: Sequence[str]) -> dict[str, np.ndarray]:
        """`people` has the label of each number."""
        with np.errstate(invalid="ignore"):
            counts, rates = self._sums[:2].astype(int), self._sums[2:] / self._counts[2:]
        known = self._counts[2:].any(axis=0)
        columns = ("person", "n_test", "n_correct", "p_d", "p_fa")
        arrays = (np.array(people), *counts, *rates)
        return {name: array[known] for name, array in zip(columns, arrays, strict=True)}

    def _over_repeats(self, name: str) -> Tally:
        tally, values = self._mean[name], np.stack(self._values[name], axis=-1)
        if self.trial.is_drawn and (len(self.rows) > 1 or name == "angle"):
            return tally.over_draws(values)
        return replace(tally, by_repeat=values, has_random_fit=self.trial.has_random_fit)


def mean(tallies: Sequence[Tallies], counts: Sequence[int] | None = None) -> Tallies:
    """Of the measures that all of them have."""
    common = (name for name in tallies[0] if all(name in each for each in tallies))
    return {name: Tally.mean([each[name] for each in tallies], counts) for name in common}
