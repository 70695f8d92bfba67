"""What one repeat of one trial gives."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field

from facebench.analysis.measures import Scores
from facebench.analysis.tally import Tally
from facebench.errors import FacebenchError
from facebench.experiment.kinds import Step
from facebench.parameters import Count, Fraction

Ranks = Annotated[
    tuple[Count, ...],
    Field(max_length=100),
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
]

FALSE_ACCEPT_RATES = tuple(float(f"{rate:.3g}") for rate in np.logspace(-4, 0, 41))
CURVE_POINTS = {
    "cmc": tuple(range(1, 21)),
    "roc": FALSE_ACCEPT_RATES,
    "open_set": FALSE_ACCEPT_RATES,
}


@dataclass(frozen=True)
class Measures:
    ranks: Ranks = (5,)
    false_accept_rate: Fraction = 0.01
    angle_to: Step | None = None
    curves: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        ranks = [f"rank_{rank}" for rank in dict.fromkeys(self.ranks)]
        rates = ["eer", "verification_rate", "open_set_rate"]
        return ["error", "p_d", "p_fa", *ranks, *rates, *["angle"] * bool(self.angle_to)]

    def tallies(self, scores: Scores) -> dict[str, Tally]:
        rate = [self.false_accept_rate]
        tallies = {
            "error": scores.error(),
            "p_d": scores.detection(),
            "p_fa": scores.false_alarm(),
            **{f"rank_{rank}": scores.within_ranks([rank]).point(0) for rank in self.ranks},
            "eer": scores.equal_error(),
            "verification_rate": scores.verification_rates(rate).point(0),
        }
        # A curve stops where the data cannot resolve it.
        ranks, rates = np.array(CURVE_POINTS["cmc"]), np.array(FALSE_ACCEPT_RATES)
        people, strangers = len(scores.enrolled), np.sum(~scores.known)
        if "cmc" in self.curves:
            tallies["cmc"] = scores.within_ranks(ranks.tolist()).only(ranks <= people)
        if "roc" in self.curves:
            impostors = scores.known.sum() * (people - 1)
            tallies["roc"] = scores.verification_rates(rates.tolist()).only(rates * impostors >= 1)
        if strangers:
            tallies["open_set_rate"] = scores.open_set_rates(rate).point(0)
        if strangers and "open_set" in self.curves:
            tallies["open_set"] = scores.open_set_rates(rates.tolist()).only(rates * strangers >= 1)
        return tallies


@dataclass
class Outcome:
    scores: np.ndarray  # (tested, enrolled), in single precision: measures are already taken
    tested: np.ndarray  # positions of the test images in the data
    enrolled: np.ndarray  # positions of the people whom the model knows
    per_person: np.ndarray  # (4, people): test images, correct decisions, P_D, P_FA
    tallies: dict[str, Tally]
    copies: list[list[str]] = field(default_factory=list)  # left-out images, with their twins
    selected: dict[str, Any] = field(default_factory=dict)
    exhibits: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, scores: Scores, tested: np.ndarray, measures: Measures) -> Self:
        if not scores.known.any():
            raise FacebenchError(
                "nothing is left to test: every test image equals a training image, "
                "or shows a person whom the model does not know"
            )
        rates = (scores.detection_rates(), scores.false_alarm_rates())
        per_person = np.array([scores.tested, scores.correct, *rates])
        with np.errstate(over="ignore"):
            kept = scores.values.astype(np.float32)
        return cls(kept, tested, scores.enrolled, per_person, measures.tallies(scores))

    def plain(self) -> dict[str, Any]:
        return vars(self) | {"tallies": {name: vars(each) for name, each in self.tallies.items()}}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        plain["tallies"] = {name: Tally(**each) for name, each in plain["tallies"].items()}
        return cls(**plain)
