"""Runs a study's jobs: reuses finished work, hands out the rest, and saves every outcome."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from facebench.cache import OUTCOMES, is_caching
from facebench.digests import digest
from facebench.progress import progress
from facebench.results.outcome import Arrays, Outcome
from facebench.results.scores_file import ScoresWriter
from facebench.running.job import Job, Result, Task, Workers
from facebench.running.scheduling import FitCount, divided, whole_jobs
from facebench.study.study import Study
from facebench.study.trial import Trial

log = logging.getLogger("facebench")

NOTHING_TO_TEST = (
    "nothing is left to test: every test image copies a training image, "
    "or shows a person whom the model does not know"
)


@dataclass
class Engine:
    study: Study[Trial]
    vectors: dict[int, Arrays] = field(default_factory=dict)  # by trial, for figures

    def run(self, workers: Workers, scores: ScoresWriter) -> None:
        total = sum(trial.repeats for trial in self.study.trials)
        jobs = [self._unfinished(job, scores) for job in whole_jobs(self.study)]
        computed = sum(len(job.tasks) for job in jobs)
        for task, repeat, result in self._results([job for job in jobs if job.tasks], workers):
            if isinstance(result, str):
                scores.fail(task.position, result)
                continue
            outcome = self._without_vectors(task, result)
            OUTCOMES.put(self._key(task, repeat), outcome.plain())
            scores.add(task.position, repeat, outcome)
        log.info("Computed %d result(s), and reused %d from the cache.", computed, total - computed)

    @cached_property
    def trial_keys(self) -> list[str]:
        """For each trial, a digest of all that its scores depend on. Labels do not count."""
        once = cache(digest)

        def key(trial: Trial) -> str:
            faces = self.study.datasets.sample(trial)
            data = (faces.checksum, faces.names, trial.data.people, trial.seed)
            return digest(
                data, *map(once, (trial.split, trial.degrade, trial.model, trial.angle_to))
            )

        return [key(trial) for trial in self.study.trials]

    def _key(self, task: Task, repeat: int) -> object:
        return (self.trial_keys[task.position], repeat) if is_caching() else None

    def _unfinished(self, job: Job, scores: ScoresWriter) -> Job:
        """Save the job's cached outcomes, and give what is left of it."""
        missing = []
        for task in job.tasks:
            if task.shows_vectors or (outcome := self._cached(self._key(task, job.repeat))) is None:
                missing.append(task)
            else:
                scores.add(task.position, job.repeat, outcome)
        return job._replace(tasks=missing, may_cache=is_caching())

    def _cached(self, key: object) -> Outcome | None:
        entry = OUTCOMES.get(key)
        return entry and Outcome.from_plain(entry)

    def _results(self, jobs: list[Job], workers: Workers) -> Iterator[tuple[Task, int, Result]]:
        """Each task's repeat, in no fixed order, once all of its folds are in."""
        datasets = self.study.datasets
        parts = [(part, datasets[job.tasks[0].trial]) for job in jobs for part in divided(job)]
        folds = {(task.position, job.repeat): len(job.folds) for job in jobs for task in job.tasks}
        arrived: dict[tuple[int, int], dict[int, Result]] = defaultdict(dict)
        fits = FitCount(part for part, _ in parts)
        bar = progress(None, "Running", "fit", fits.total)
        with bar, closing(workers(parts)) as finished:
            for part, results in finished:
                bar.update(fits.after(part) - bar.n)
                for task, result in zip(part.tasks, results, strict=True):
                    whose = (task.position, part.repeat)
                    arrived[whose][part.folds.start] = result
                    folds[whose] -= len(part.folds)
                    if not folds[whose]:
                        yield task, part.repeat, _pooled(arrived.pop(whose))

    def _without_vectors(self, task: Task, outcome: Outcome) -> Outcome:
        """They look like faces, so they go to the results folder's photos and nowhere else."""
        exhibits = dict(outcome.exhibits)
        if "vectors/images" in exhibits:
            self.vectors[task.position] = {"vectors/images": exhibits.pop("vectors/images")}
        return replace(outcome, exhibits=exhibits)


def _pooled(parts: dict[int, Result]) -> Result:
    outcomes = []
    for _, result in sorted(parts.items()):
        if isinstance(result, str):
            return result
        outcomes.append(result)
    outcome = Outcome.joined(outcomes)
    return outcome if outcome.can_be_measured else NOTHING_TO_TEST
