"""Doing a job: fitting its models to each fold, and scoring their probes. It runs anywhere."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from facebench.errors import METHOD_ERRORS, FacebenchError, described
from facebench.model.bystanders import without_bystanders
from facebench.model.images import ImageSet, Memory
from facebench.model.intake import Intake
from facebench.model.leave_one_out import LeftOut
from facebench.model.matcher import check_network
from facebench.model.model import Model
from facebench.model.pairs import learns
from facebench.model.recipe import Recipe, Tuned
from facebench.model.steps import Steps
from facebench.model.train import Trainer
from facebench.protocols.folds import Fold
from facebench.randomness import Draw
from facebench.results.outcome import Outcome
from facebench.runner.evaluation import outcome_of
from facebench.runner.exhibits import angle_between, exhibits_of
from facebench.runner.jobs import Job, Task
from facebench.runner.pairs import outcome_of_pairs
from facebench.study.trials import Condition, Dataset, DegradeStages, Trial, faces_of

Result = Outcome | str  # of a task, or why it failed


def images_of(
    condition: Condition, dataset: Dataset, repeat: int, memory: Memory | None = None
) -> ImageSet:
    """All of the data, undegraded, as this repeat has it."""
    draw = Draw(condition.seed, repeat)
    return replace(ImageSet.of(faces_of(dataset, draw)), draw=draw, memory=memory)


def trainer_of(
    trial: Trial, images: ImageSet, fold: Fold, recipes: Sequence[Recipe], may_derive: bool = False
) -> Trainer:
    """With `may_derive`, a leave-one-out model scores as usual, but may lack pixel components."""
    images, fold = without_bystanders(images, fold)
    degraded = images.then(trial.degrade.of_training(images.faces))
    common = trial.degrade.scaled("all", images.faces)

    def restoring(tuned: Tuned, restore: Steps) -> Trainer:
        restored = degraded.restored(restore)
        own = _where_faces_are_found(restored, fold) if restored.is_searched_anew else fold
        intake = Intake.of(restored.at(own.gallery), common, restore)
        left_out = LeftOut.of(restored, own, recipes) if may_derive else None
        return Trainer(restored, own, intake, recipes, left_out, dict(tuned))

    trainers = [restoring(*option) for option in trial.model.restore]
    if len(trainers) == 1:
        return trainers[0]
    return min(trainers, key=lambda trainer: trainer.held_out_errors(trial.model))


def _where_faces_are_found(images: ImageSet, fold: Fold) -> Fold:
    fold = fold.with_unenrolled()
    fitted = fold.seen
    has_face = np.ones(len(images.faces), bool)
    has_face[fitted] = ~images.at(fitted).faceless
    if not has_face[fold.gallery].any():
        raise FacebenchError("no face is found in any of the degraded training images")
    return fold.with_faces(has_face)


def score(job: Job, dataset: Dataset, memory: Memory) -> list[Result]:
    """A result for each of the job's tasks."""
    if not any(recipe.augment for recipe in job.recipes):
        memory.forget_copies()
    shared = job.tasks[0].trial
    images = images_of(shared, dataset, job.repeat, memory)
    folds = shared.split.divide(images.faces, shared.data.people, images.draw, job.folds)
    folds_of_each_fit = [list(folds)] if job.fits_once else ([fold] for fold in folds)
    outcomes: list[list[Outcome]] = [[] for _ in job.tasks]
    failures: dict[int, str] = {}
    for number, served in enumerate(folds_of_each_fit, job.folds.start):
        scorer = _FoldScorer(job, memory, images, number, served)
        # Tasks under one condition get the same probes, and so share their features.
        probes_under = cache(scorer.probes)
        for index, task in enumerate(job.tasks):
            try:
                if index not in failures:
                    outcomes[index].append(scorer.outcome(task, probes_under(task.trial.degrade)))
            except METHOD_ERRORS as error:  # Whatever a method raises must not cost other trials.
                failures[index] = described(error)
    return [failures.get(index) or Outcome.joined(each) for index, each in enumerate(outcomes)]


class _Fit(NamedTuple):
    model: Model
    train: ImageSet
    gallery: ImageSet
    unenrolled: list[str]  # the people of gallery images in which no face is found


@dataclass
class _FoldScorer:
    job: Job
    memory: Memory
    images: ImageSet
    number: int  # of the fold
    folds: list[Fold]  # The first is fitted. There are more only if the job fits once.

    def probes(self, degrade: DegradeStages) -> ImageSet:
        condition = replace(self.job.tasks[0].trial, degrade=degrade)
        return condition.probes(self.images, self.folds[0].probes)

    def outcome(self, task: Task, probes: ImageSet) -> Outcome:
        trial = task.trial
        model, train, gallery, unenrolled = self._remembered_fit(trial)
        outcome = self._tested(trial, model, probes)
        if unenrolled and not outcome.is_pairs:
            outcome = outcome.with_people(unenrolled)
        if self._is_first:
            exhibits = exhibits_of(model, gallery, probes, task.shows_vectors)
            outcome = replace(outcome, exhibits=exhibits)
        if trial.angle_to:
            outcome = replace(outcome, angles=[angle_between(model, train, trial.angle_to)])
        return outcome

    @property
    def _is_first(self) -> bool:
        """The first fold of the first repeat, which figures show and checks look at."""
        return self.job.repeat == self.number == 0

    def _remembered_fit(self, trial: Trial) -> _Fit:
        job = self.job
        # Figures and angles need a model's vectors in pixels.
        may_derive = not self._is_first and not trial.angle_to
        fold = (job.training_set, job.repeat, self.number, may_derive)
        owner = fold if job.keeps_models else (fold, trial.model)
        fits: dict[Hashable, _Fit] = self.memory.latest("fits", owner, dict)
        if trial.model not in fits:
            make = partial(trainer_of, trial, self.images, self.folds[0], job.recipes, may_derive)
            trainer = self.memory.latest("trainer", (fold, *job.recipes), make)
            fits[trial.model] = self._fit(trial, trainer)
        return fits[trial.model]

    def _fit(self, trial: Trial, trainer: Trainer) -> _Fit:
        model = trainer.fit(trial.model)
        train, gallery = trainer.fitted_images
        if self._is_first:
            for expert in model.experts:
                check_network(expert, trainer.images.at(trainer.fold.gallery))
        if trial.split.sets_threshold(self.images.faces, self.folds[0]):
            model = trainer.with_thresholds(trial.model, model)
        return _Fit(model, train, gallery, train.faces.labels[trainer.fold.unenrolled].tolist())

    def _tested(self, trial: Trial, model: Model, probes: ImageSet) -> Outcome:
        faces, fold = self.images.faces, self.folds[0]
        if fold.pairs:
            has_learnt = learns(trial.model)
            return outcome_of_pairs(model, self.images, trial.degrade, self.folds, has_learnt)
        twins = {probe: faces.names[twin] for probe, twin in fold.copies.items()}
        return outcome_of(model, probes, twins)
