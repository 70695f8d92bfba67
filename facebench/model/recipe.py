"""A model before it is fitted, and the alternatives that tuning chooses from."""

from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

from facebench.model.steps import Step, Steps, plain_steps
from facebench.model.tracks import Pool

TUNING_FOLDS = 5

Rounds = tuple[Steps, ...]  # the steps of each round of augmentation


def copies_of(steps: Steps) -> Steps:
    """A step for each copy that a round adds."""
    return tuple(copy for step in steps for copy in step.copies())


def count_versions(augment: Rounds) -> int:
    """Of each image: itself and its copies."""
    return prod(1 + len(copies_of(steps)) for steps in augment)


class Recipe(NamedTuple):
    augment: Rounds
    operations: Steps  # the leading steps, which learn nothing
    transformers: Steps
    classifier: Step

    @property
    def learners(self) -> Steps:
        return (*self.transformers, self.classifier)

    def plain(self) -> dict[str, Any]:
        augment = [plain_steps(copies) for copies in self.augment]
        return {"augment": augment, "steps": plain_steps(self.operations + self.learners)}


Tuned = tuple[tuple[str, str], ...]  # a label for each value that tuning chooses


@dataclass(frozen=True, kw_only=True)
class _Plan:
    """What a whole model has, whether it has one expert or several."""

    # The alternatives that tuning chooses from. With only one, there is nothing to tune.
    restore: tuple[tuple[Tuned, Steps], ...] = (((), ()),)
    pool: Pool = "mean"

    @property
    def restoring_steps(self) -> set[Step]:
        return {step for _, steps in self.restore for step in steps}

    @property
    def selects(self) -> list[str]:
        """The names of the values that fitting chooses: by tuning, or within a classifier."""
        return list(dict.fromkeys(name for labels, _ in self.restore for name, _ in labels))

    def plain(self) -> dict[str, Any]:
        options = [plain_steps(steps) for _, steps in self.restore]
        return {"restore": {"tune": options} if options[1:] else options[0], "pool": self.pool}


@dataclass(frozen=True)
class Candidates(_Plan):
    """The recipes that tuning chooses from. With only one, there is nothing to tune."""

    recipes: tuple[Recipe, ...]
    labels: tuple[Tuned, ...]  # of each recipe
    folds: int

    @property
    def steps(self) -> set[Step]:
        return self.restoring_steps | {
            step
            for recipe in self.recipes
            for steps in (*recipe.augment, recipe.operations, recipe.learners)
            for step in steps
        }

    @property
    def selects(self) -> list[str]:
        tuned = [name for labels in self.labels for name, _ in labels]
        own = [name for recipe in self.recipes for name in selects(recipe.classifier)]
        return list(dict.fromkeys(super().selects + tuned + own))

    def plain(self) -> dict[str, Any]:
        recipes = [recipe.plain() for recipe in self.recipes]
        return super().plain() | (recipes[0] if len(recipes) == 1 else {"tune": recipes})


@dataclass(frozen=True)
class Ensemble(_Plan):
    """Several experts, and the states of an image in which their weights are rehearsed."""

    experts: tuple[tuple[str, Candidates], ...]
    states: Rounds  # Each copy that a state's steps make is a sample of it.
    emphasis: tuple[float, ...]  # for each expert, a factor on its rehearsed weights

    @property
    def recipes(self) -> tuple[Recipe, ...]:
        return tuple(recipe for _, expert in self.experts for recipe in expert.recipes)

    @property
    def steps(self) -> set[Step]:
        return self.restoring_steps.union(
            *self.states, *(expert.steps for _, expert in self.experts)
        )

    @property
    def selects(self) -> list[str]:
        own = [f"{name}.{each}" for name, expert in self.experts for each in expert.selects]
        return super().selects + own

    def plain(self) -> dict[str, Any]:
        experts = {name: expert.plain() for name, expert in self.experts}
        states = [plain_steps(steps) for steps in self.states]
        emphasis = dict(zip(experts, self.emphasis, strict=True))
        return super().plain() | {"experts": experts, "rehearse": states, "emphasis": emphasis}


def selects(classifier: Step) -> tuple[str, ...]:
    """What a classifier says that it chooses for itself. Each is then a fitted attribute."""
    return getattr(classifier.kind.maker, "selects", ())
