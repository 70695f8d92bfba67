"""Dividing a study into jobs, in an order in which each shares most with its neighbours."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise, product
from typing import NamedTuple

from facebench.data.faces import Faces
from facebench.model.images import STORE_BYTES
from facebench.model.pairs import learns
from facebench.model.recipe import Recipe
from facebench.model.train import family_of
from facebench.results.tables import shown_exhibits
from facebench.study.study import Study
from facebench.study.trials import Trial

JOB_SCORES = 1 << 23  # A job holds all of its scores at once, so larger ones are divided.
FEW_CONDITIONS = 5
MOST_PARTS = 16  # of one repeat's folds: enough to share out, and to show progress


class Task(NamedTuple):
    position: int  # of the trial, in its study
    trial: Trial
    shows_vectors: bool  # They look like faces, so they are made only for a figure.


class Job(NamedTuple):
    """Some folds of one repeat of the trials that share their first fit."""

    tasks: list[Task]
    repeat: int
    folds: range
    recipes: list[Recipe]  # of cached tasks too, so that a resumed run makes the same fits
    training_set: int  # Jobs with the same number train on the same images.
    keeps_models: bool  # whether a later job will test them under other conditions

    @property
    def fits_once(self) -> bool:
        """Whether one fit serves all folds, as for pairs and features that learn nothing."""
        trials = (task.trial for task in self.tasks)
        return all(trial.split.compares_pairs and not learns(trial.model) for trial in trials)

    @property
    def n_tests(self) -> int:
        return len(self.tasks) * len(self.folds)

    def parts(self) -> list["Job"]:
        """The job, in parts of consecutive folds."""
        count = 1 if self.fits_once else min(len(self.folds), MOST_PARTS)
        bounds = (len(self.folds) * part // count for part in range(count + 1))
        return [self._replace(folds=self.folds[start:stop]) for start, stop in pairwise(bounds)]


def jobs_of(study: Study[Trial]) -> Iterator[Job]:
    """Each with all of its folds."""
    for number, tasks in enumerate(_grouped(_tasks(study), training_images)):
        first = tasks[0].trial
        faces = study.datasets.sample(first)
        folds = range(first.split.fold_count(faces, first.data.people))
        columns = len(folds) if first.split.compares_pairs else len(faces.people)
        most_tasks = max(1, JOB_SCORES // (len(faces.images) * columns))
        blocks = _blocks(tasks, faces) if len(folds) == 1 else [tasks]
        for repeat, group in _in_order(blocks, range(first.repeats)):
            for alike in _grouped(group, _first_fit):
                job = Job(alike, repeat, folds, _recipes(alike), number, len(blocks) > 1)
                # One fit is remembered from job to job, so its conditions can be shared out.
                is_one_fit = len(folds) == len({task.trial.model for task in alike}) == 1
                yield from _limited(
                    job, min(most_tasks, FEW_CONDITIONS) if is_one_fit else most_tasks
                )


def _in_order(blocks: list[list[Task]], repeats: range) -> Iterable[tuple[int, list[Task]]]:
    """Blocks share a repeat's models. Without them, repeats share their images' descriptors."""
    if len(blocks) > 1:
        return product(repeats, blocks)
    return ((repeat, same) for same in _grouped(blocks[0], _training_rows) for repeat in repeats)


def _tasks(study: Study[Trial]) -> Iterator[Task]:
    for position, trial in enumerate(study.trials):
        shown = shown_exhibits(study.questions.layout, trial.labels)
        yield Task(position, trial, "vectors" in shown)


def _blocks(tasks: list[Task], faces: Faces) -> list[list[Task]]:
    """The tasks, in blocks of as many test conditions as memory holds the images of.

    All models meet one block before the next, so its images are degraded once. The models must then
    be kept, so there is just one block if they outnumber the conditions or the data is very large.
    """
    conditions = _grouped(tasks, lambda trial: trial.degrade)
    size = STORE_BYTES // (8 * faces.images.size)
    if not size or not 1 < len(conditions[0]) < len(conditions):
        return [tasks]
    return [list(chain(*conditions[at : at + size])) for at in range(0, len(conditions), size)]


def _recipes(tasks: list[Task]) -> list[Recipe]:
    return list(dict.fromkeys(recipe for task in tasks for recipe in task.trial.model.recipes))


def _limited(job: Job, most_tasks: int) -> Iterator[Job]:
    """The job in pieces, with the recipes that start alike side by side."""
    tasks = []
    for position, trial, shows_vectors in sorted(job.tasks, key=lambda t: t.trial.model.recipes):
        # A source may hold pixels, which go to a worker once, and not with each job.
        trial = replace(trial, data=trial.data._replace(source=None))
        tasks.append(Task(position, trial, shows_vectors and job.repeat == 0))
    for start in range(0, len(tasks), most_tasks):
        yield job._replace(tasks=tasks[start : start + most_tasks])


def _grouped(tasks: Iterable[Task], key: Callable[[Trial], Hashable]) -> list[list[Task]]:
    groups = defaultdict(list)
    for task in tasks:
        groups[key(task.trial)].append(task)
    return list(groups.values())


def training_images(trial: Trial) -> Hashable:
    # Each model makes its own choice among several ways to restore.
    restore = trial.model if trial.model.restore[1:] else trial.model.restore
    degrade = trial.degrade._replace(test=())
    return trial.data, trial.split, trial.seed, trial.repeats, degrade, restore


def _training_rows(trial: Trial) -> Hashable:
    recipe = trial.model.recipes[0]
    return recipe.augment, recipe.operations


def _first_fit(trial: Trial) -> Hashable:
    step = trial.model.recipes[0].learners[0]
    return _training_rows(trial), family_of(step) or step
