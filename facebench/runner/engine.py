"""Scoring a study: finished work comes from the cache, and the rest from an executor."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import fields, replace
from functools import cache

from facebench.cache import OUTCOMES, is_caching
from facebench.digests import digest
from facebench.progress import progress
from facebench.results.outcome import Arrays, Outcome
from facebench.results.scores import ScoresWriter
from facebench.runner.executors import OpenExecutor, Work, filtering_log, results_of
from facebench.runner.jobs import Job, jobs_of
from facebench.runner.score import Result
from facebench.study.study import Study
from facebench.study.trials import Trial

log = logging.getLogger("facebench")

VECTORS = "vectors/images"
NOTHING_TO_TEST = (
    "nothing is left to test: every test image copies a training image, "
    "or shows a person whom the model does not know"
)


def score_study(
    study: Study[Trial], open_executor: OpenExecutor, scores: ScoresWriter
) -> dict[int, Arrays]:
    """Write every outcome to `scores`, and give the vectors that figures show, by trial.

    Those look like faces, so they are neither cached nor saved with the scores.
    """
    keys = _keys(study) if is_caching() else [""] * len(study.trials)
    unfinished = [_without_cached(job, keys, scores) for job in jobs_of(study)]
    vectors = {}
    with closing(_computed(study, unfinished, open_executor)) as results:
        for position, repeat, result in results:
            if isinstance(result, str):
                scores.fail(position, result)
                continue
            exhibits = dict(result.exhibits)
            if VECTORS in exhibits:
                vectors[position] = {VECTORS: exhibits.pop(VECTORS)}
            outcome = replace(result, exhibits=exhibits)
            OUTCOMES.put((keys[position], repeat), outcome.plain())
            scores.add(position, repeat, outcome)
    computed = sum(len(job.tasks) for job in unfinished)
    reused = sum(trial.repeats for trial in study.trials) - computed
    log.info("Computed %d result(s), and reused %d from the cache.", computed, reused)
    return vectors


def _keys(study: Study[Trial]) -> list[str]:
    """For each trial, a digest of all that its scores depend on.

    Its data counts as it was loaded, wherever that came from. More repeats change no earlier one.
    """
    names = [each.name for each in fields(Trial) if each.name not in ("labels", "data", "repeats")]
    of_setting = cache(digest)
    of_faces = cache(lambda faces: digest(faces.checksum, faces.names))
    of_photographs = cache(lambda faces: digest(faces.photographs))
    return [
        digest(
            of_faces(study.datasets.sample(trial)),
            trial.needs_photographs and of_photographs(study.datasets.sample(trial)),
            trial.data.people,
            [of_setting(getattr(trial, name)) for name in names],
        )
        for trial in study.trials
    ]


def _without_cached(job: Job, keys: list[str], scores: ScoresWriter) -> Job:
    """Write the job's cached outcomes to `scores`, and give what is left of it."""
    missing = []
    for task in job.tasks:
        if not task.shows_vectors and (entry := OUTCOMES.get((keys[task.position], job.repeat))):
            scores.add(task.position, job.repeat, Outcome.from_plain(entry))
        else:
            missing.append(task)
    return job._replace(tasks=missing)


def _computed(
    study: Study[Trial], jobs: list[Job], open_executor: OpenExecutor
) -> Generator[tuple[int, int, Result], None, None]:
    """A trial's position, a repeat and its result, as soon as all of its folds are in."""
    folds_due = {(task.position, job.repeat): len(job.folds) for job in jobs for task in job.tasks}
    if not folds_due:
        return
    work = [
        Work(part, study.datasets[study.trials[job.tasks[0].position]])
        for job in jobs
        if job.tasks
        for part in job.parts()
    ]
    arrived: dict[tuple[int, int], dict[int, Result]] = defaultdict(dict)
    bar = progress(None, "Running", "test", sum(folds_due.values()))
    with bar, filtering_log(_first_time_only()), closing(open_executor(work)) as executor:
        for part, results in results_of(work, executor):
            bar.update(part.n_tests)
            for task, result in zip(part.tasks, results, strict=True):
                whose = (task.position, part.repeat)
                arrived[whose][part.folds.start] = result
                folds_due[whose] -= len(part.folds)
                if not folds_due[whose]:
                    yield *whose, _pooled(arrived.pop(whose))


def _first_time_only() -> Callable[[logging.LogRecord], bool]:
    """Each fold and each worker may have the same thing to say."""
    said: Counter[str] = Counter()

    def is_new(record: logging.LogRecord) -> bool:
        said[record.getMessage()] += 1
        return said[record.getMessage()] == 1

    return is_new


def _pooled(parts: dict[int, Result]) -> Result:
    outcomes = []
    for _, result in sorted(parts.items()):
        if isinstance(result, str):
            return result
        outcomes.append(result)
    outcome = Outcome.joined(outcomes)
    return outcome if outcome.can_be_measured else NOTHING_TO_TEST
