"""What can be said of a study before any image is read."""

from functools import cache

import numpy as np

from facebench.data.faces import Faces, Listing
from facebench.errors import FacebenchError
from facebench.methods.fisherfaces import Fisherfaces
from facebench.model.recipe import Recipe
from facebench.protocols.splits import Split
from facebench.randomness import Draw
from facebench.results.scores import SavedTrial, failures_among
from facebench.runner.jobs import training_images
from facebench.study.study import Study
from facebench.study.trials import Data, Trial


def count_fits(study: Study[Trial]) -> int:
    """A model is fitted once for each fold, however many test conditions it meets."""
    distinct = {(training_images(trial), trial.model): trial for trial in study.trials}
    return sum(
        trial.repeats
        * trial.split.fold_count(study.datasets.listing(trial.data.source), trial.data.people)
        for trial in distinct.values()
    )


def foreseen_failures(study: Study[Trial]) -> list[str]:
    """Of the trials that fit Fisherfaces to too few images of each person, whatever they show."""

    @cache
    def cause(data: Data, split: Split, seed: int) -> str:
        faces = _stand_ins(study.datasets.listing(data.source), split)
        fold = next(split.divide(faces, data.people, Draw(seed, 0)))
        try:
            Fisherfaces().fit(faces.data[fold.train], faces.labels[fold.train])
        except FacebenchError as error:
            return str(error)
        return ""

    at_risk = [
        SavedTrial(
            each.labels, each.repeats, each.is_drawn, cause(each.data, each.split, each.seed)
        )
        for each in study.trials
        if all(map(_needs_several_images, each.model.recipes))
    ]
    return failures_among(at_risk)


def _needs_several_images(recipe: Recipe) -> bool:
    makers = (step.kind.maker for step in recipe.transformers)
    return Fisherfaces in makers and not recipe.augment


def _stand_ins(listing: Listing, split: Split) -> Faces:
    """A few random numbers in place of each image that the split uses."""
    used = np.flatnonzero(split.uses(listing, None))
    return Faces(np.random.default_rng(0).normal(size=(len(used), 8)), **listing.arguments(used))
