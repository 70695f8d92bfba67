"""Runs a study's jobs: reuses finished work, hands out the rest, and saves every outcome."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

from facebench.data.faces import Faces
from facebench.errors import FacebenchError
from facebench.files import content_digest, digest
from facebench.model.steps import Step
from facebench.progress import progress
from facebench.protocols.splits import Split
from facebench.results.outcome import Arrays, Outcome
from facebench.results.scores_file import ScoresWriter, reading_scores
from facebench.running.cache import Cache
from facebench.running.code_digests import foreign_code, scoring_code
from facebench.running.job import Job, Result, Task, Workers
from facebench.running.scheduling import FitCount, divided, whole_jobs
from facebench.study.study import Study
from facebench.study.trial import Trial

log = logging.getLogger("facebench")

LARGE_BYTES = 8 << 20  # Scores this large are kept once, in the results folder.
NOTHING_TO_TEST = (
    "nothing is left to test: every test image copies a training image, "
    "or shows a person whom the model does not know"
)


@dataclass
class Engine:
    study: Study[Trial]
    cache: Cache
    vectors: dict[int, Arrays] = field(default_factory=dict)  # by trial, for figures
    _large_keys: list[str] = field(default_factory=list)

    def run(self, workers: Workers, scores: ScoresWriter) -> None:
        total = sum(trial.repeats for trial in self.study.trials)
        jobs = [self._unfinished(job, scores) for job in whole_jobs(self.study)]
        computed = sum(len(job.tasks) for job in jobs)
        for task, repeat, result in self._results([job for job in jobs if job.tasks], workers):
            if isinstance(result, str):
                scores.fail(task.position, result)
                continue
            outcome = self._without_vectors(task, result)
            self.cache.put(self._key(task, repeat), outcome.plain())
            self._save(task, repeat, outcome, scores)
        self.cache.trim()
        log.info("Computed %d result(s), and reused %d from the cache.", computed, total - computed)

    def refer_to(self, scores_file: Path) -> None:
        """Now that the results are in place, let large entries point there."""
        for key in self._large_keys:
            self.cache.put(key, {"held_in": scores_file.resolve()})

    @cached_property
    def trial_keys(self) -> list[str]:
        """For each trial, a digest of all that its scores depend on. Labels do not count."""
        kind_code, file_digest, of_model = cache(foreign_code), cache(content_digest), cache(digest)

        @cache
        def step_code(step: Step) -> str:
            return digest(kind_code(step.kind), [file_digest(file) for file in step.files()])

        @cache
        def of_split(split: Split) -> str:
            files = (value for value in vars(split).values() if isinstance(value, Path))
            return digest(split, [file_digest(file) for file in files])

        @cache
        def of_faces(faces: Faces) -> str:
            return digest(faces.checksum, faces.names.tolist())

        def key(trial: Trial) -> str:
            data = (of_faces(self.study.datasets.sample(trial)), trial.data.people, trial.seed)
            settings = (of_split(trial.split), trial.degrade, of_model(trial.model), trial.angle_to)
            return digest(scoring_code(), data, settings, *map(step_code, sorted(trial.steps)))

        return [key(trial) for trial in self.study.trials]

    def _key(self, task: Task, repeat: int) -> str:
        return digest(self.trial_keys[task.position], repeat) if self.cache.is_on else ""

    def _unfinished(self, job: Job, scores: ScoresWriter) -> Job:
        """Save the job's cached outcomes, and give what is left of it."""
        missing = []
        for task in job.tasks:
            if task.shows_vectors or (outcome := self._cached(self._key(task, job.repeat))) is None:
                missing.append(task)
            else:
                self._save(task, job.repeat, outcome, scores)
        return job._replace(tasks=missing, may_cache=self.cache.is_on)

    def _cached(self, key: str) -> Outcome | None:
        if (entry := self.cache.get(key)) is None:
            return None
        if "held_in" not in entry:
            return Outcome.from_plain(entry)
        with suppress(FacebenchError, OSError), reading_scores(Path(entry["held_in"])) as scores:
            return scores.with_key(key)
        return None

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

    def _save(self, task: Task, repeat: int, outcome: Outcome, scores: ScoresWriter) -> None:
        key = self._key(task, repeat) if outcome.scores.nbytes > LARGE_BYTES else ""
        scores.add(task.position, repeat, outcome, key)
        if key:
            self._large_keys.append(key)


def _pooled(parts: dict[int, Result]) -> Result:
    outcomes = []
    for _, result in sorted(parts.items()):
        if isinstance(result, str):
            return result
        outcomes.append(result)
    outcome = Outcome.joined(outcomes)
    return outcome if outcome.can_be_measured else NOTHING_TO_TEST
