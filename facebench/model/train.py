"""Fitting recipes to one fold: features on its training images, the classifier on its gallery."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from math import inf
from typing import Any, TypeVar

import numpy as np

from facebench.errors import FacebenchError
from facebench.methods.base import Projection
from facebench.model.calibrate import rejecting_fewest, thresholds_of
from facebench.model.features import Embedding, FixedFeatures, LearntFeatures, fitted_to
from facebench.model.images import ImageSet, Memory
from facebench.model.intake import Intake
from facebench.model.leave_one_out import LeftOut
from facebench.model.likeness import Likeness
from facebench.model.matcher import Expert, Matcher, cosine_step
from facebench.model.model import Model, SeenImages
from facebench.model.pairs import fewest_errors
from facebench.model.recipe import TUNING_FOLDS, Candidates, Ensemble, Recipe
from facebench.model.rehearsal import fusion_of, rehearsal_folds
from facebench.model.steps import Step
from facebench.model.thresholds import Thresholds
from facebench.protocols.folds import Fold, inner_folds

Stage = TypeVar("Stage")


class Trainer:
    """Keeps the stages of the last recipe, so recipes that start alike should come together."""

    def __init__(
        self,
        images: ImageSet,
        fold: Fold,
        intake: Intake,
        recipes: Sequence[Recipe],
        left_out: LeftOut | None = None,
        tuned: dict[str, Any] | None = None,
    ) -> None:
        self.images = images  # the whole data set, as training sees it
        self.fold, self.intake = fold, intake
        self.recipes = recipes  # all that may be asked for, to see which fit serves the most
        self.tuned = tuned or {}  # what was chosen for the images that it is given
        self._left_out = left_out  # the work shared with other folds, if any
        self._stages: list[tuple[Hashable, Any]] = []
        self._depth = 0
        # Models have experts in common, and classifiers of the same features their thresholds.
        self._done: dict[Hashable, Any] = {}

    def fit(self, planned: Candidates | Ensemble) -> Model:
        if isinstance(planned, Ensemble):
            model = self._fit_ensemble(planned)
        else:
            recipe, tuned = self._choice(planned)
            expert = self._fit_recipe(recipe)
            model = Model(self.intake, (expert,), self._seen, tuned | expert.matcher.selected)
        return replace(model, selected=self.tuned | model.selected, pool=planned.pool)

    def held_out_errors(self, planned: Candidates | Ensemble) -> int:
        """Those that the model makes on training images, when it is fitted without them."""
        count = planned.folds if isinstance(planned, Candidates) else TUNING_FOLDS
        folds = self._tuning_folds(count)
        return sum(self._errors(self._of(f, planned.recipes).fit(planned), f) for f in folds)

    def with_thresholds(self, planned: Candidates | Ensemble, model: Model) -> Model:
        """The `model` that `fit` made of `planned`, able to turn strangers away."""
        choices = (
            [each for _, each in planned.experts] if isinstance(planned, Ensemble) else [planned]
        )
        recipes = [
            self._choice(each)[0]._replace(
                classifier=cosine_step(expert.matcher.templates.are_means)
            )
            for each, expert in zip(choices, model.experts, strict=True)
        ]
        key = "thresholds", planned if isinstance(planned, Ensemble) else recipes[0]
        return replace(model, thresholds=self._once(key, partial(self._thresholds, model, recipes)))

    @property
    def fitted_images(self) -> tuple[ImageSet, ImageSet]:
        """The last model's training images and gallery, with their copies."""
        return self._stages[0][1]

    def _thresholds(self, model: Model, recipes: list[Recipe]) -> Thresholds:
        """A pretrained network's own likeness decides, unless the model's rejects fewer people.

        The network has learnt from far more people, so it needs little evidence about strangers.
        """
        whole = Likeness(model.experts, model.fusion)
        images = replace(self.images, memory=Memory())  # No trial needs the rehearsed images.
        choices = []
        for at, (expert, recipe) in enumerate(zip(model.experts, recipes, strict=True)):
            if expert.network and (whole.is_learnt or model.fusion):
                plain = recipe._replace(augment=(), transformers=())
                refit = partial(self._refitted_all, [plain])
                templates = None if plain == recipe else refit(self.fold)[0].matcher.templates
                found = thresholds_of(whole.by(at, templates), images, self.fold, refit)
                choices.append(replace(found, expert=at, templates=templates))
        refit = partial(self._refitted_all, recipes)
        choices.append(thresholds_of(whole, images, self.fold, refit))
        return rejecting_fewest(choices, len(model.people))

    def _refitted_all(self, recipes: list[Recipe], fold: Fold) -> list[Expert]:
        return [self._refitted(recipe, fold) for recipe in recipes]

    def _choice(self, candidates: Candidates) -> tuple[Recipe, dict[str, Any]]:
        """The recipe to fit, and its tuned values."""
        index = self._once(candidates, partial(self._tuned, candidates))
        return candidates.recipes[index], dict(candidates.labels[index])

    def _fit_ensemble(self, ensemble: Ensemble) -> Model:
        choices = {name: self._choice(candidates) for name, candidates in ensemble.experts}

        def experts_of(fold: Fold) -> list[Expert]:
            return [self._expert(name, recipe, fold) for name, (recipe, _) in choices.items()]

        experts = experts_of(self.fold)
        held_out = rehearsal_folds(self.images.faces, self.fold.train)
        fusion = fusion_of(self.images, held_out, ensemble, experts_of)
        selected = {
            f"{expert.name}.{key}": value
            for expert in experts
            for key, value in (choices[expert.name][1] | expert.matcher.selected).items()
        }
        return Model(self.intake, tuple(experts), self._seen, selected, fusion)

    def _of(self, fold: Fold, recipes: Sequence[Recipe]) -> "Trainer":
        """For a fold that holds some images out: for tuning, experts' weights or thresholds."""
        return Trainer(self.images, fold, self.intake, recipes)

    def _expert(self, name: str, recipe: Recipe, fold: Fold) -> Expert:
        key = recipe, np.r_[fold.train, -1, fold.gallery].tobytes()
        trainer = self if fold is self.fold else self._of(fold, self.recipes)
        try:
            return replace(self._once(key, partial(trainer._fit_recipe, recipe)), name=name)
        except FacebenchError as error:
            part = "" if trainer is self else f", rehearsing on {len(fold.train)} images"
            raise FacebenchError(f"the expert '{name}'{part}: {error}") from None

    def _refitted(self, recipe: Recipe, fold: Fold) -> Expert:
        """If a smaller fold lacks the components that a projection wants, it gives all it has."""
        steps = tuple(_with_all_components(step) for step in recipe.transformers)
        widest = recipe._replace(transformers=steps)
        if widest != recipe:
            with suppress(ValueError):
                return self._of(fold, [recipe])._fit_recipe(recipe)
        return self._of(fold, [widest])._fit_recipe(widest)

    def _fit_recipe(self, recipe: Recipe) -> Expert:
        self._depth = 0
        train, gallery = self._shared(recipe[:2], partial(self._augmented, recipe))
        embedding: Embedding = self._shared("operations", partial(FixedFeatures, recipe.operations))
        if self._left_out:
            link = self._left_out.for_recipe(recipe)
            embedding = self._shared(link, lambda: link)
        for position, step in enumerate(recipe.transformers):
            if family := family_of(step):
                siblings = self._siblings(recipe, position)
                whole = self._shared(family, partial(_largest, siblings, embedding, train))
                embedding = self._shared(step, partial(_truncated, step, whole))
            else:
                embedding = self._shared(step, partial(_learnt, step, embedding, train))
        step = recipe.classifier
        matcher = self._shared(step, partial(Matcher.of, step, embedding, gallery))
        return Expert("", recipe.augment, embedding, matcher)

    def _once(self, key: Hashable, make: Callable[[], Stage]) -> Stage:
        if key not in self._done:
            self._done[key] = make()
        return self._done[key]

    def _shared(self, key: Hashable, make: Callable[[], Stage]) -> Stage:
        """The next stage: the last recipe's, if it has been the same so far."""
        depth = self._depth
        if depth == len(self._stages) or self._stages[depth][0] != key:
            del self._stages[depth:]
            self._stages.append((key, make()))
        self._depth += 1
        return self._stages[depth][1]

    @cached_property
    def _seen(self) -> SeenImages:
        return SeenImages.of(self.images.faces, self.fold)

    def _augmented(self, recipe: Recipe) -> tuple[ImageSet, ImageSet]:
        train = gallery = self.images.at(self.fold.train).for_fitting(recipe.augment)
        if not np.array_equal(self.fold.gallery, self.fold.train):
            gallery = train.at(self.fold.gallery)
        return train, gallery

    def _siblings(self, recipe: Recipe, position: int) -> set[Step]:
        """The steps of all recipes at this position that differ only in their components."""
        step, start = recipe.transformers[position], (recipe[:2], recipe.learners[:position])
        return {
            other.learners[position]
            for other in self.recipes
            if (other[:2], other.learners[:position]) == start
            and family_of(other.learners[position]) == family_of(step)
        }

    def _tuned(self, candidates: Candidates) -> int:
        """The candidate with the fewest errors on held-out training images; the first, in a tie."""
        recipes = candidates.recipes
        if len(recipes) == 1:
            return 0
        errors, failures = np.zeros(len(recipes)), dict[int, ValueError]()
        for fold in self._tuning_folds(candidates.folds):
            inner = self._of(fold, recipes)
            for index in sorted(set(range(len(recipes))) - set(failures), key=recipes.__getitem__):
                try:
                    expert = inner._fit_recipe(recipes[index])
                    errors[index] += self._errors(Model(self.intake, (expert,), self._seen), fold)
                except ValueError as error:  # Such as more components than a fold has.
                    errors[index], failures[index] = inf, error
        if len(failures) == len(recipes):
            raise FacebenchError(f"no candidate fits a fold of the training images: {failures[0]}")
        return int(errors.argmin())

    def _tuning_folds(self, count: int) -> list[Fold]:
        folds = [f for f in inner_folds(self.images.faces, self.fold, count) if len(f.probes)]
        if not folds:
            raise FacebenchError("tuning needs at least 2 different training images of a person")
        return folds

    def _errors(self, model: Model, fold: Fold) -> int:
        if fold.pairs:
            return fewest_errors(model, self.images, fold.pairs.held_out)
        held_out = self.images.at(fold.probes)
        return int(np.sum(model.predict(held_out) != held_out.labels))


def family_of(step: Step) -> str | None:
    """For one of our projections, a key that it shares with its truncations."""
    if not step.kind.is_built_in or not issubclass(step.kind.maker, Projection):
        return None
    return Step(step.kind, step.parameters | {"n_components": None}).key


def _with_all_components(step: Step) -> Step:
    if "n_components" not in step.parameters:
        return step
    return Step(step.kind, step.parameters | {"n_components": None})


def _learnt(step: Step, before: Embedding, train: ImageSet) -> LearntFeatures:
    if isinstance(before, LeftOut) and (derived := before.derived(step, train)):
        return derived
    if train.augment and step.kind.is_built_in and hasattr(step.kind.maker, "fit_batches"):
        one_image = replace(train, positions=train.positions[:1], augment=())
        if len(train.originals) > before.features(one_image).size:  # Else the rows are smaller.
            estimator = step.make().fit_batches(before.batches(train), len(train.people))
            return LearntFeatures(before, step, estimator)
    return LearntFeatures(before, step, fitted_to(train, step, before.features(train)))


def _largest(siblings: set[Step], before: Embedding, train: ImageSet) -> LearntFeatures:
    """The projection with the most components that any recipe wants and the data allows."""

    def components(sibling: Step) -> float:
        count = sibling.parameters["n_components"]
        return {None: inf, "c-1": len(train.people) - 1}.get(count, count)

    *larger, smallest = sorted(sorted(siblings), key=components, reverse=True)
    for sibling in larger:
        with suppress(FacebenchError):
            return _learnt(sibling, before, train)
    return _learnt(smallest, before, train)


def _truncated(step: Step, whole: LearntFeatures) -> LearntFeatures:
    estimator = whole.estimator.truncated(step.parameters["n_components"])
    return LearntFeatures(whole.before, step, estimator, whole)
