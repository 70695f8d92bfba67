"""scores.npz: every outcome of a study. All tables and charts can be made from it alone."""

import json
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from facebench.data.labels import numeric_order
from facebench.digests import digest
from facebench.errors import FacebenchError
from facebench.packing import (
    DAMAGED,
    open_archive,
    read_array,
    read_values,
    write_array,
    write_values,
)
from facebench.results.outcome import Outcome
from facebench.study.questions import Labels

SCORES = "scores.npz"
MEMBERS = ("scores", "images", "labels", "people")  # stored by name, for NumPy's users to read


class SavedTrial(NamedTuple):
    labels: Labels
    repeats: int
    is_drawn: bool
    failure: str = ""  # why it has no scores
    # Which photographs, and what was done to them. What is not known is left out.
    tested_on: Mapping[str, str] = {}
    population: str = ""  # Only within one does a label mean the same person.
    has_random_fit: bool = False  # whether its model draws random numbers
    training_noise: str = ""  # a digest of the random degradation of its training images, if any

    @property
    def name(self) -> str:
        labels = (f"{column}={label}" for column, label in self.labels.items())
        return ", ".join(labels) or "the trial"


def failures_among(trials: Sequence[SavedTrial]) -> list[str]:
    """A line for each cause, which names the first trial that it stopped."""
    stopped, lines = defaultdict(list), []
    for trial in trials:
        if trial.failure:
            stopped[trial.failure].append(trial.name)
    for cause, (first, *others) in stopped.items():
        lines.append(f"{first} and {len(others)} more: {cause}" if others else f"{first}: {cause}")
    return lines


def degradation_digest(stages: Mapping[str, Any]) -> str:
    """Of a trial's `degrade` settings, as they are before or after a manifest has held them."""
    steps = [stages[stage] for stage in ("all", "train", "test")]
    at_size = stages.get("at_size") if any(steps) else None
    return digest(json.dumps([steps, at_size], default=str, sort_keys=True))


@dataclass
class ScoresWriter:
    """Scores go straight to disk, so memory does not grow with repeats."""

    archive: zipfile.ZipFile
    trials: list[SavedTrial]
    people: set[str] = field(default_factory=set)

    def add(self, trial: int, repeat: int, outcome: Outcome) -> None:
        for name in MEMBERS:
            write_array(self.archive, f"{trial}/{repeat}/{name}", getattr(outcome, name))
        rest = {name: value for name, value in outcome.plain().items() if name not in MEMBERS}
        write_values(self.archive, rest, f"{trial}/{repeat}/")
        self.people.update(outcome.labels.ravel().tolist(), outcome.people.tolist())

    def fail(self, trial: int, cause: str) -> None:
        self.trials[trial] = self.trials[trial]._replace(
            failure=self.trials[trial].failure or cause
        )


@contextmanager
def writing_scores(path: Path, trials: Sequence[SavedTrial]) -> Iterator[ScoresWriter]:
    with zipfile.ZipFile(path, "w") as archive:
        writer = ScoresWriter(archive, list(trials))
        yield writer
        people = sorted(writer.people, key=numeric_order)
        write_values(archive, {"trials": writer.trials, "people": people})


@dataclass(frozen=True)
class SavedScores:
    archive: zipfile.ZipFile

    @cached_property
    def trials(self) -> list[SavedTrial]:
        return [SavedTrial(*trial) for trial in self._index["trials"]]

    @property
    def people(self) -> list[str]:
        """Everyone who is enrolled or tested in any trial."""
        return self._index["people"]

    def outcomes(self, trial: int) -> Iterator[Outcome]:
        """One for each repeat, or none if the trial failed."""
        saved = self.trials[trial]
        return (self.outcome(trial, repeat) for repeat in range(saved.repeats) if not saved.failure)

    def outcome(self, trial: int, repeat: int) -> Outcome:
        prefix = f"{trial}/{repeat}/"
        with blamed(self.archive.filename):
            arrays = {name: read_array(self.archive, prefix + name) for name in MEMBERS}
            return self._outcome_from(arrays | read_values(self.archive, prefix))

    def _outcome_from(self, plain: dict[str, Any]) -> Outcome:
        return Outcome.from_plain(plain)

    @cached_property
    def _index(self) -> dict[str, Any]:
        with blamed(self.archive.filename):
            return read_values(self.archive)


@contextmanager
def reading_scores(path: Path) -> Iterator[SavedScores]:
    with blamed(path):
        archive = open_archive(path)
    with archive:
        yield SavedScores(archive)


@contextmanager
def blamed(path: object) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (FileNotFoundError, *DAMAGED):
        raise FacebenchError(f"{path} is missing or damaged; run the study again") from None
