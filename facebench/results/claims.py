"""The tests between cases: a verdict on each claim, and a mark on each number of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from facebench.results.measures import Repeats
from facebench.stats.inference import ALPHA, Evidence, exceeds, holm, lies_between
from facebench.stats.tally import Tally
from facebench.study.columns import lower_is_better
from facebench.study.layout import Mark
from facebench.study.questions import Claim

COLUMNS = (
    *("says", "estimate", "low", "high", "p_value", "verdict"),
    *("measure", "test", "effect_size", "p_unadjusted", "reason"),
)
_SAME_TEST = {"accuracy": "error", "rank_1": "error"}

Side = Sequence[int]  # the positions of cases that are averaged


@dataclass(frozen=True)
class Tests:
    claims: Sequence[Claim]
    cases: Mapping[int, Repeats]  # by position; none for a failed trial

    def verdicts(self) -> pd.DataFrame:
        """The rows of claims.csv."""
        rows = [
            asdict(evidence)
            | {"says": claim.says, "measure": claim.measure, "test": _test(claim, evidence)}
            | {"p_unadjusted": evidence.p_value, "p_value": p, "verdict": evidence.verdict(p)}
            for claim, evidence, p in zip(self.claims, self._evidence, self._p_values, strict=True)
        ]
        return pd.DataFrame(rows, columns=COLUMNS)

    def marks(self, measure: str, sides: Sequence[Side]) -> list[tuple[Mark, float | None]]:
        """Each side's mark and p-value against the best, with Holm's correction among these tests.

        Where a claim makes the same test its p-value stands, so the two never disagree.
        """
        sign = -1 if lower_is_better(measure) else 1
        merits = np.round([sign * self.tally(measure, side).value for side in sides], 12)
        best, others = int(merits.argmax()), np.flatnonzero(merits < merits.max()).tolist()
        contests = (self._tallies(measure, [sides[best], sides[other]]) for other in others)
        p_values = holm([exceeds(first, second).p_value for first, second in contests])
        marks: list[tuple[Mark, float | None]] = [("best", None)] * len(sides)
        for other, own in zip(others, map(float, p_values), strict=True):
            p_value = self._claimed.get(_question(measure, [sides[best], sides[other]]), own)
            marks[other] = ("behind" if p_value < ALPHA else "tied", p_value)
        return marks

    def tally(self, measure: str, side: Side) -> Tally:
        return Tally.mean([self.cases[case].tallies[measure] for case in side])

    def why_unmeasured(self, measure: str, side: Side) -> str:
        """Empty if each of these cases has the measure."""
        for case in side:
            if case not in self.cases:
                return "a trial failed, or a group has no probes to measure"
            if measure not in self.cases[case].tallies:
                return self.cases[case].unresolved.get(measure, f"a case gives no {measure}")
        return ""

    @cached_property
    def _evidence(self) -> list[Evidence]:
        return [self._evidence_for(claim) for claim in self.claims]

    @cached_property
    def _p_values(self) -> list[float]:
        return holm([evidence.p_value for evidence in self._evidence]).tolist()

    @cached_property
    def _claimed(self) -> dict[object, float]:
        """The p-value of each claim that one side simply beats another."""
        return {
            _question(claim.measure, claim.sides): p_value
            for claim, p_value in zip(self.claims, self._p_values, strict=True)
            if not claim.baselines and not claim.between
        }

    def _tallies(self, measure: str, sides: Sequence[Side]) -> list[Tally]:
        """Noise on the training images is a fit's luck, unless all sides have the very same."""
        noises = {frozenset(self.cases[at].trial.training_noise for at in side) for side in sides}
        tallies = [self.tally(measure, side) for side in sides]
        if len(noises) > 1:
            return [replace(tally, has_random_fit=True) for tally in tallies]
        return tallies

    def _evidence_for(self, claim: Claim) -> Evidence:
        cases = [case for side in claim.sides + claim.baselines for case in side]
        if reason := self.why_unmeasured(claim.measure, cases):
            return Evidence(reason=reason)
        sides = self._tallies(claim.measure, claim.sides + claim.baselines)
        if claim.between and len(sides) == 1:
            return lies_between(sides[0], claim.between)
        if claim.baselines:
            sides = [sides[0].minus(sides[2]), sides[1].minus(sides[3])]
        first, second = reversed(sides) if lower_is_better(claim.measure) else sides
        return exceeds(first, second, claim.between)


def _question(measure: str, sides: Sequence[Side]) -> object:
    """Equal for two tests of whether the same sides differ in the same way."""
    return _SAME_TEST.get(measure, measure), frozenset(map(frozenset, sides))


def _test(claim: Claim, evidence: Evidence) -> str:
    if len(claim.sides) == 1:
        return "level"
    return "two-sample" if evidence.is_two_sample else "lead"
