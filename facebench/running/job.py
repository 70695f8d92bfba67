"""A job: some folds of one repeat of the trials that share their training. It runs anywhere."""

import threading
from collections.abc import Callable, Generator, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from facebench.cache import caching
from facebench.errors import METHOD_ERRORS, described
from facebench.model.comparing import learns
from facebench.model.image_memory import ImageMemory
from facebench.model.image_sets import ImageSet
from facebench.model.intake import Intake
from facebench.model.leaving_out import LeftOut
from facebench.model.model import Model
from facebench.model.recipe import Candidates, Ensemble, Recipe
from facebench.model.training import Trainer
from facebench.protocols.folds import Fold
from facebench.randomness import Draw
from facebench.results.outcome import Outcome
from facebench.running.evaluation import outcome_of
from facebench.running.exhibits import angle_between, exhibits_of
from facebench.running.pair_evaluation import outcome_of_pairs
from facebench.study.datasets import Dataset, faces_of
from facebench.study.trial import Condition, DegradeStages, Trial

DIED = "its worker process died, perhaps for lack of memory"


class Task(NamedTuple):
    position: int  # of the trial, in its study
    trial: Trial
    shows_vectors: bool  # They look like faces, so they are made only for a figure.


class Job(NamedTuple):
    tasks: list[Task]
    repeat: int
    folds: range
    recipes: list[Recipe]  # of cached tasks too, so that a resumed run makes the same fits
    group: int  # Jobs of one group use the same processed images.
    may_cache: bool = True  # whether networks may keep what they compute
    is_by_condition: bool = False  # Its models take turns under each test condition.

    @property
    def fits_once(self) -> bool:
        """Whether one fit serves all folds, as for pairs and features that learn nothing."""
        trials = (task.trial for task in self.tasks)
        return all(trial.split.compares_pairs and not learns(trial.model) for trial in trials)


Result = Outcome | str  # of a task, or why it failed
Jobs = Sequence[tuple[Job, Dataset]]
Finished = Generator[tuple[Job, list[Result]], None, None]
Workers = Callable[[Jobs], Finished]
Trainers = dict[Candidates | Ensemble | None, Trainer]


class Workspace(threading.local):
    """What one thread keeps from job to job of a run: processed images, and its last fits."""

    def __init__(self) -> None:
        self.memory = ImageMemory()
        self._fitting: Hashable = None
        self._trainers: Trainers = {}

    def trainers(self, fitting: Hashable) -> Trainers:
        """The last ones, if the same is to be fitted: a fold's conditions may fill many jobs."""
        if fitting != self._fitting:
            self._fitting, self._trainers = fitting, {}
        return self._trainers


def images_of(
    condition: Condition, dataset: Dataset, repeat: int, memory: ImageMemory | None = None
) -> ImageSet:
    """All of the data, undegraded, as this repeat has it."""
    draw = Draw(condition.seed, repeat)
    return replace(ImageSet.of(faces_of(dataset, draw)), draw=draw, memory=memory)


def trainer_of(
    trial: Trial, images: ImageSet, fold: Fold, recipes: Sequence[Recipe], may_derive: bool = False
) -> Trainer:
    """With `may_derive`, a leave-one-out model scores as usual, but may lack pixel components."""
    degraded = images.then(trial.degrade.of_training(images.faces))
    intake = Intake.of(degraded.at(fold.gallery), trial.degrade.scaled("all", images.faces))
    left_out = LeftOut.of(degraded, fold, recipes) if may_derive else None
    return Trainer(degraded, fold, intake, recipes, left_out)


def work(job: Job, dataset: Dataset, workspace: Workspace) -> list[Result]:
    if not any(recipe.augment for recipe in job.recipes):
        workspace.memory.forget_copies()
    with caching(job.may_cache):
        return _results(job, dataset, workspace)


def _results(job: Job, dataset: Dataset, workspace: Workspace) -> list[Result]:
    shared = job.tasks[0].trial
    images = images_of(shared, dataset, job.repeat, workspace.memory)
    outcomes: list[list[Outcome]] = [[] for _ in job.tasks]
    failures: dict[int, str] = {}
    folds = shared.split.divide(images.faces, shared.data.people, images.draw, job.folds)
    served = [list(folds)] if job.fits_once else ([fold] for fold in folds)
    for number, each in enumerate(served, job.folds.start):
        is_first = job.repeat == number == 0
        may_derive = not is_first and not any(task.trial.angle_to for task in job.tasks)
        trainers = workspace.trainers(
            (job.group, job.repeat, number, tuple(job.recipes), may_derive)
        )
        bench = _Bench(job, images, each, is_first, may_derive, trainers)
        for index, task in enumerate(job.tasks):
            try:
                if index not in failures:
                    outcomes[index].append(bench.outcome(task))
            except METHOD_ERRORS as error:  # Whatever a method raises must not cost other trials.
                failures[index] = described(error)
    return [failures.get(index) or Outcome.joined(each) for index, each in enumerate(outcomes)]


@dataclass
class _Bench:
    """One fold, with what its tasks share: fitted stages, and the features of their probes."""

    job: Job
    images: ImageSet
    folds: list[Fold]  # The first is fitted. There are more only if the job fits once.
    is_first: bool  # Figures show the first fold of the first repeat.
    may_derive: bool  # Figures and angles need a model's vectors in pixels.
    trainers: Trainers
    _probes: dict[DegradeStages, ImageSet] = field(default_factory=dict)

    def outcome(self, task: Task) -> Outcome:
        trial = task.trial
        trainer, probes = self._trainer(trial), self._probes_of(trial.degrade)
        model = trainer.fit(trial.model)
        train, gallery = trainer.fitted_images
        if trial.split.sets_threshold(self.images.faces, self.folds[0]):
            model = replace(model, judge=trainer.judge(trial.model, model))
        outcome = self._tested(trial, model, probes)
        if self.is_first:
            exhibits = exhibits_of(model, gallery, probes, task.shows_vectors)
            outcome = replace(outcome, exhibits=exhibits)
        if trial.angle_to:
            outcome = replace(outcome, angles=[angle_between(model, train, trial.angle_to)])
        return outcome

    def _trainer(self, trial: Trial) -> Trainer:
        # A trainer remembers only its last model, so models that take turns need one each.
        whose = trial.model if self.job.is_by_condition else None
        if whose not in self.trainers:
            self.trainers[whose] = trainer_of(
                trial, self.images, self.folds[0], self.job.recipes, self.may_derive
            )
        return self.trainers[whose]

    def _probes_of(self, degrade: DegradeStages) -> ImageSet:
        if degrade not in self._probes:
            if self.job.is_by_condition:
                self._probes.clear()
            degradation = degrade.of_testing(self.images.faces)
            self._probes[degrade] = self.images.at(self.folds[0].probes).then(degradation)
        return self._probes[degrade]

    def _tested(self, trial: Trial, model: Model, probes: ImageSet) -> Outcome:
        faces, fold = self.images.faces, self.folds[0]
        if fold.pairs:
            has_learnt = learns(trial.model)
            return outcome_of_pairs(model, self.images, trial.degrade, self.folds, has_learnt)
        twins = {probe: faces.names[twin] for probe, twin in fold.copies.items()}
        outcome = outcome_of(model, probes, twins)
        unenrolled = faces.labels[fold.unenrolled].tolist()
        return outcome.with_people(unenrolled) if unenrolled else outcome
