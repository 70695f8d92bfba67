"""One trial's results, summed over its repeats as they arrive."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from facebench.analysis.tally import Tally
from facebench.experiment.outcome import Outcome

Row = dict[str, Any]
Tallies = dict[str, Tally]


@dataclass
class Account:
    repeats: int
    is_drawn: bool  # whether each repeat has data of its own
    people: np.ndarray
    rows: dict[int, Row] = field(default_factory=dict)  # by repeat
    tallies: Tallies = field(default_factory=dict)
    exhibits: dict[str, np.ndarray] = field(default_factory=dict)
    _early: dict[int, tuple[Tallies, np.ndarray]] = field(default_factory=dict)
    _draws: list[Tallies] = field(default_factory=list)
    _summed: int = 0
    _sums: Any = 0  # of Outcome.per_person
    _counts: Any = 0  # of its values that are defined

    @property
    def is_complete(self) -> bool:
        return self._summed == self.repeats

    def add(self, repeat: int, outcome: Outcome, row: Row) -> None:
        """Sums go in order of repeat, so that the order of arrival changes no digit."""
        self.rows[repeat], self._early[repeat] = row, (outcome.tallies, outcome.per_person)
        self.exhibits |= outcome.exhibits
        while self._summed in self._early:
            tallies, per_person = self._early.pop(self._summed)
            self.tallies = mean([self.tallies or tallies, tallies], [self._summed, 1])
            self._draws += [tallies] * self.is_drawn
            self._sums += np.nan_to_num(per_person)
            self._counts += ~np.isnan(per_person)
            self._summed += 1
        if self.is_complete and len(self._draws) > 1:
            draws, self._draws = self._draws, []
            self.tallies = {n: Tally.of_draws([draw[n] for draw in draws]) for n in self.tallies}
        elif self.is_complete:
            for name in self.tallies.keys() & self.rows[0].keys():
                values = np.array([self.rows[repeat][name] for repeat in range(self.repeats)])
                self.tallies[name] = replace(self.tallies[name], by_repeat=values)

    def per_class(self) -> dict[str, np.ndarray]:
        with np.errstate(invalid="ignore"):
            counts, rates = self._sums[:2].astype(int), self._sums[2:] / self._counts[2:]
        known = self._counts[2:].any(axis=0)
        columns = ("person", "n_test", "n_correct", "p_d", "p_fa")
        arrays = (self.people[: len(known)], *counts, *rates)
        return {name: array[known] for name, array in zip(columns, arrays, strict=True)}


def mean(tallies: Sequence[Tallies], counts: Sequence[int] | None = None) -> Tallies:
    """Of the measures that all of them have."""
    common = (name for name in tallies[0] if all(name in each for each in tallies))
    return {name: Tally.mean([each[name] for each in tallies], counts) for name in common}
