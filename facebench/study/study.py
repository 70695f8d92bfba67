"""A whole study: its trials, their data, and what is asked of their scores."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from facebench.digests import digest
from facebench.model.steps import Role, Step, plain_steps
from facebench.protocols.folds import tested_metadata
from facebench.randomness import Draw
from facebench.study.questions import Labels, Questions, check_columns, parts_among
from facebench.study.trials import Condition, Datasets, Trial

Planned = TypeVar("Planned", bound=Condition)


@dataclass(frozen=True)
class Study(Generic[Planned]):
    trials: list[Planned]  # conditions alone, when a saved model is tested
    datasets: Datasets
    questions: Questions


@dataclass(frozen=True)
class PlannedScope:
    """The `Scope` of trials that have not run yet. It loads data only if a question needs it."""

    trials: Sequence[Condition]
    columns: Sequence[str]
    datasets: Datasets
    _parts: dict[Hashable, list[Labels]] = field(default_factory=dict)

    @property
    def labels(self) -> list[Labels]:
        return [trial.labels for trial in self.trials]

    @property
    def selected(self) -> list[str]:
        models = dict.fromkeys(trial.model for trial in self.trials if isinstance(trial, Trial))
        return list(dict.fromkeys(name for model in models for name in model.selects))

    @property
    def further_measures(self) -> list[str]:
        has_threshold = any(trial.split.may_set_threshold for trial in self.trials)
        has = {
            "open_set_rate": any(trial.split.may_have_strangers for trial in self.trials),
            "false_accepts": has_threshold,
            "false_rejects": has_threshold,
            "accuracy": any(trial.split.compares_pairs for trial in self.trials),
            "angle": any(isinstance(trial, Trial) and trial.angle_to for trial in self.trials),
        }
        return [name for name in has if has[name]]

    @property
    def is_drawn(self) -> bool:
        return all(trial.is_drawn and trial.repeats > 1 for trial in self.trials)

    def parts(self, trial: int, by: Sequence[str]) -> list[Labels]:
        condition = self.trials[trial]
        key = (condition.data, condition.split, condition.seed, condition.repeats, tuple(by))
        if key not in self._parts:
            listed = self.datasets.listing(condition.data.source).metadata
            check_columns(by, [*listed, *["fold"] * condition.split.compares_pairs])
            self._parts[key] = parts_among(self._ever_tested(condition), by)
        return self._parts[key]

    def _ever_tested(self, trial: Condition) -> Iterator[dict[str, np.ndarray]]:
        faces = self.datasets.sample(trial)
        for repeat in range(trial.repeats):
            for fold in trial.split.divide(faces, trial.data.people, Draw(trial.seed, repeat)):
                yield tested_metadata(faces, fold)


def has_random_fit(trial: Condition) -> bool:
    """Whether its model draws random numbers. A saved one is fitted already."""
    return isinstance(trial, Trial) and any(map(_draws, trial.model.steps))


def training_noise(trial: Condition) -> str:
    """Equal for trials whose training images get the same random draws. Empty if they get none."""
    stages = (trial.degrade.all, trial.degrade.train)
    if not isinstance(trial, Trial) or not any(_draws(step) for steps in stages for step in steps):
        return ""
    return digest([plain_steps(steps) for steps in stages], trial.seed)


def _draws(step: Step) -> bool:
    """An estimator gets a new seed in each repeat, unless its own is part of the method."""
    if not step.learns:
        return any(Role.RANDOM in copy.kind.roles for copy in step.copies())
    estimator = step.make()
    settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
    return any(name.endswith("random_state") and settings[name] is None for name in settings)
