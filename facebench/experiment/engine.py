"""Runs a study: groups its trials into jobs, reuses finished work and hands out the rest."""

import logging
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from pathlib import Path

from facebench.experiment.cache import Cache
from facebench.experiment.fingerprint import digest, foreign_code, own_code, versions
from facebench.experiment.job import Dataset, Job, Task, sample_of
from facebench.experiment.ledger import recording
from facebench.experiment.outcome import Outcome
from facebench.experiment.study import Study
from facebench.experiment.training import family_of
from facebench.experiment.trial import Candidates, Trial
from facebench.experiment.views import new_run
from facebench.experiment.workers import Workers
from facebench.progress import progress

log = logging.getLogger("facebench")

JOB_SCORES = 1 << 23  # A job holds all of its scores at once, so larger ones are divided.


@dataclass
class Engine:
    study: Study
    datasets: dict[Hashable, Dataset]  # by source
    cache: Cache

    def record(self, workers: Workers, folder: Path) -> list[str]:
        """Write the study's tables, and say which trials failed."""
        with recording(self.study, folder) as ledger, closing(self._outcomes(workers)) as outcomes:
            for task, outcome in outcomes:
                if isinstance(outcome, str):
                    ledger.failures.setdefault(task.position, outcome)
                else:
                    faces = sample_of(self.datasets[task.trial.data.source])
                    ledger.add(task.position, task.repeat, outcome, faces, faces.people)
        return ledger.describe_failures()

    def _outcomes(self, workers: Workers) -> Generator[tuple[Task, Outcome | str], None, None]:
        """Each repeat of each trial, in no fixed order, with its outcome or why it failed."""
        unfinished: list[tuple[Job, Dataset]] = []
        total, reused = sum(trial.repeats for trial in self.study.trials), 0
        with progress(None, "Running", "trial", total) as bar:
            for job in self._jobs():
                missing = []
                for task in job.tasks:
                    if (stored := self.cache.get(self._key(task))) is None:
                        missing.append(task)
                        continue
                    reused += 1
                    bar.update()
                    yield task, Outcome.from_plain(stored)
                if missing:
                    dataset = self.datasets[missing[0].trial.data.source]
                    unfinished.append((job._replace(tasks=missing), dataset))
            for job, results in workers(unfinished):
                for task, result in zip(job.tasks, results, strict=True):
                    if isinstance(result, Outcome):
                        self.cache.put(self._key(task), result.plain())
                    bar.update()
                    yield task, result
        log.info("Computed %d result(s), and reused %d from the cache.", total - reused, reused)

    @cached_property
    def trial_keys(self) -> list[str]:
        """For each trial, a digest of its settings, data and code. Labels do not count."""
        code, shared = cache(foreign_code), (own_code(), versions(), self.study.measures)
        reference = filter(None, [self.study.measures.angle_to])
        shared_code = digest(shared, [code(step.kind) for step in reference])

        @cache
        def of_model(model: Candidates) -> str:
            return digest(model, [code(step.kind) for step in sorted(model.steps)])

        @cache
        def of_source(source: Hashable) -> str:
            faces = sample_of(self.datasets[source])
            return digest(faces.checksum, faces.names.tolist())

        def key(trial: Trial) -> str:
            data = (of_source(trial.data.source), trial.data.people)
            degrade = (trial.degrade, [code(step.kind) for step in sum(trial.degrade, ())])
            return digest(
                shared_code, data, trial.split, degrade, of_model(trial.model), trial.seed
            )

        return [key(trial) for trial in self.study.trials]

    def _key(self, task: Task) -> str:
        return digest(self.trial_keys[task.position], task.repeat, task.exhibits)

    def _jobs(self) -> Iterator[Job]:
        """Jobs that need the same images come together, while those are still in memory."""
        trials, run = self.study.trials, new_run()
        for number, alike in enumerate(_grouped(trials, range(len(trials)), _training_rows)):
            first = trials[alike[0]]
            faces = sample_of(self.datasets[first.data.source])
            size = max(1, JOB_SCORES // (len(faces.images) * len(faces.people)))
            groups = [
                sorted(group, key=lambda position: trials[position].model.recipes)
                for group in _grouped(trials, alike, _first_fit)
            ]
            for repeat, group in product(range(first.repeats), groups):
                recipes = list(dict.fromkeys(r for i in group for r in trials[i].model.recipes))
                tasks = [
                    Task(i, trials[i], repeat, self.study.exhibits(trials[i], repeat))
                    for i in group
                ]
                for start in range(0, len(tasks), size):
                    yield Job(
                        tasks[start : start + size], recipes, self.study.measures, run, number
                    )


def _grouped(
    trials: list[Trial], positions: Iterable[int], key: Callable[[Trial], Hashable]
) -> Iterable[list[int]]:
    groups = defaultdict(list)
    for position in positions:
        groups[key(trials[position])].append(position)
    return groups.values()


def _training_rows(trial: Trial) -> Hashable:
    recipe = trial.model.recipes[0]
    images = (trial.data, trial.split, trial.seed, trial.repeats, trial.degrade.of_training)
    return images, recipe.augment, recipe.operations


def _first_fit(trial: Trial) -> Hashable:
    step = trial.model.recipes[0].learners[0]
    return family_of(step) or step
