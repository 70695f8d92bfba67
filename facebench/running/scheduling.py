"""Dividing a study into jobs, so that trials which start alike share their work."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from fractions import Fraction
from itertools import chain, count, pairwise, product

from facebench.data.faces import Faces
from facebench.model.image_memory import STORE_BYTES
from facebench.model.training import family_of
from facebench.results.measuring import shown_exhibits
from facebench.running.job import Job, Task
from facebench.study.study import Study
from facebench.study.trial import Trial

JOB_SCORES = 1 << 23  # A job holds all of its scores at once, so larger ones are divided.
MAX_PARTS = 16  # of one repeat's folds: enough to share out, and to show progress
# Of test conditions in a job that holds all models. Where fewer fit, the set is too large to keep
# all models in memory; more would leave too little to share out.
FEWEST_CONDITIONS, MOST_CONDITIONS = 8, 18


def whole_jobs(study: Study[Trial]) -> Iterator[Job]:
    """Each with all of its folds. Those that need the same images come together."""
    trials, layout, numbers = study.trials, study.questions.layout, count()
    for same_images in _grouped(trials, range(len(trials)), _training_images):
        first = trials[same_images[0]]
        faces = study.datasets.sample(first)
        folds = range(first.split.fold_count(faces, first.data.people))
        columns = len(folds) if first.split.compares_pairs else len(faces.people)
        size = max(1, JOB_SCORES // (len(faces.images) * columns))
        shown = {i for i in same_images if "vectors" in shown_exhibits(layout, trials[i].labels)}
        by_condition = _by_condition(trials, same_images, faces, size)
        for groups in [by_condition] if by_condition else _by_model(trials, same_images):
            number = next(numbers)
            for repeat, group in product(range(first.repeats), groups):
                recipes = list(dict.fromkeys(r for i in group for r in trials[i].model.recipes))
                tasks = [Task(i, trials[i], repeat == 0 and i in shown) for i in group]
                job = Job(tasks, repeat, folds, recipes, number, is_by_condition=bool(by_condition))
                for start in range(0, len(tasks), size):
                    yield job._replace(tasks=tasks[start : start + size])


def _by_model(trials: list[Trial], positions: list[int]) -> Iterator[list[list[int]]]:
    """For each kind of training rows, the groups of trials that share their first fit."""
    for alike in _grouped(trials, positions, _training_rows):
        yield [
            sorted(group, key=lambda position: trials[position].model.recipes)
            for group in _grouped(trials, alike, _first_fit)
        ]


def _by_condition(
    trials: list[Trial], positions: list[int], faces: Faces, size: int
) -> list[list[int]]:
    """Groups in which all models meet a few test conditions, or none if that would save nothing.

    It pays when the degraded images are too many to remember, and every model would remake them.
    """
    conditions = list(_grouped(trials, positions, lambda trial: trial.degrade))
    n_models, n_first_fits = len(conditions[0]), sum(map(len, _by_model(trials, positions)))
    step = min(size // n_models, MOST_CONDITIONS)
    are_remembered = len(conditions) * 8 * faces.images.size <= STORE_BYTES
    are_unlike = n_first_fits > max(1, n_models // 2)  # Others gain more from sharing their fits.
    if are_remembered or not are_unlike or step < FEWEST_CONDITIONS or len(conditions) <= n_models:
        return []
    return [list(chain(*conditions[i : i + step])) for i in range(0, len(conditions), step)]


def divided(job: Job) -> list[Job]:
    """The job, in parts of consecutive folds."""
    parts = 1 if job.fits_once else min(len(job.folds), MAX_PARTS)
    bounds = (len(job.folds) * part // parts for part in range(parts + 1))
    return [job._replace(folds=job.folds[start:stop]) for start, stop in pairwise(bounds)]


class FitCount:
    """How many fits some jobs make. Jobs that share a fit each stand for a part of it."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        self._users = Counter(fit for job in jobs for fit in _fits(job))
        self._done = Fraction()
        self.total = sum(len(folds) for folds, _ in self._users)

    def after(self, job: Job) -> int:
        """How many are done, now that `job` is too."""
        self._done += sum(Fraction(len(job.folds), self._users[fit]) for fit in _fits(job))
        return int(self._done)


def _fits(job: Job) -> set[tuple[range, Hashable]]:
    """A model is fitted once for each fold, however many test conditions it meets."""
    return {(job.folds, (job.group, job.repeat, task.trial.model)) for task in job.tasks}


def count_fits(study: Study[Trial]) -> int:
    distinct = {(_training_rows(trial), trial.model): trial for trial in study.trials}
    return sum(
        trial.repeats
        * trial.split.fold_count(study.datasets.listing(trial.data.source), trial.data.people)
        for trial in distinct.values()
    )


def _grouped(
    trials: list[Trial], positions: Iterable[int], key: Callable[[Trial], Hashable]
) -> Iterable[list[int]]:
    groups = defaultdict(list)
    for position in positions:
        groups[key(trials[position])].append(position)
    return groups.values()


def _training_images(trial: Trial) -> Hashable:
    return trial.data, trial.split, trial.seed, trial.repeats, trial.degrade._replace(test=())


def _training_rows(trial: Trial) -> Hashable:
    recipe = trial.model.recipes[0]
    return _training_images(trial), recipe.augment, recipe.operations


def _first_fit(trial: Trial) -> Hashable:
    step = trial.model.recipes[0].learners[0]
    return family_of(step) or step
