"""What each probe was taken for: predictions.csv, and its counts in confusion.csv and a figure."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from facebench.data.labels import numeric_order
from facebench.results.outcome import NOBODY, Arrays, Outcome
from facebench.results.saved import escaped, write_table
from facebench.results.scores import SavedScores
from facebench.stats.pairs import decided_rightly
from facebench.stats.thresholds import most_accurate_threshold
from facebench.study.questions import Labels

FILE_NAME = "predictions.csv"
MAX_ROWS = 500_000  # some 40 MB
MAX_SQUARE = 300  # people. A square table of more is nearly all zeros.
MAX_DRAWN = 50
NO_FACE = "(no face)"  # the heading of those who were taken for nobody

Confusions = Counter[tuple[str, str]]  # probes, by whom they show and whom they were taken for


@dataclass
class Predictions:
    """Each trial has an equal share of MAX_ROWS, which takes whole repeats from the first on."""

    sweeps: Sequence[str]
    by: Sequence[str]
    trials: int
    is_cut: bool = False
    _room: int = 0
    _parts: list[tuple[Labels, int, Arrays]] = field(default_factory=list)
    _text: Any = field(default_factory=lambda: cache(escaped))

    @property
    def share(self) -> int:
        return MAX_ROWS // self.trials

    def add(self, labels: Labels, number: int, outcome: Outcome) -> None:
        """`number` is the repeat's. They must come in order, one trial after another."""
        self._room = self._room if number else self.share
        is_too_long = len(outcome.labels) > self._room
        self.is_cut |= is_too_long
        self._room -= len(outcome.labels)
        if is_too_long and number:
            return
        own = _pairs(outcome) if outcome.is_pairs else _probes(outcome)
        kept = np.sort(np.argsort(own["result"] != "wrong", kind="stable")[: self.share])
        columns = {name: outcome.metadata[name] for name in self.by}
        others = {name: cells for name, cells in outcome.metadata.items() if name not in self.by}
        for name, cells in (*own.items(), *others.items()):
            while name in (*self.sweeps, "repeat", *columns):
                name += "_"
            columns[name] = cells
        self._parts.append((labels, number, {name: columns[name][kept] for name in columns}))

    def write(self, folder: Path) -> None:
        """Trials on other data may have other metadata, so the header waits for them all."""
        header = list(dict.fromkeys(name for *_, columns in self._parts for name in columns))
        with (folder / FILE_NAME).open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(map(escaped, (*self.sweeps, "repeat", *header)))
            for labels, number, columns in self._parts:
                start = (*(escaped(labels.get(sweep, "")) for sweep in self.sweeps), number)
                cells = (self._cells(columns.get(name)) for name in header)
                writer.writerows(zip(*map(repeat, start), *cells, strict=False))

    @property
    def notes(self) -> list[str]:
        return [
            f"{FILE_NAME} has room for {self.share:,} rows of each trial: its first repeats or, of "
            "a longer repeat, the mistakes first. scores.npz has every probe."
        ] * self.is_cut

    def _cells(self, array: np.ndarray | None) -> Iterator[str]:
        if array is None:
            return repeat("")
        return map(_score_text if array.dtype.kind == "f" else self._text, array.tolist())


def _score_text(score: float) -> str:
    return f"{score:.6g}" if score > -np.inf else ""


def _probes(outcome: Outcome) -> dict[str, np.ndarray]:
    predicted = outcome.predicted
    result = np.where(outcome.labels == predicted, "correct", "wrong")
    return {
        "image": outcome.images,
        "person": outcome.labels,
        "predicted": predicted,
        "score": outcome.best_scores,
        "result": np.where(outcome.is_known, result, "unknown"),
        "rank": np.where(outcome.ranks > 0, list(map(str, outcome.ranks)), ""),
        "genuine_score": outcome.genuine_scores,
    }


def _pairs(outcome: Outcome) -> dict[str, np.ndarray]:
    thresholds = outcome.thresholds(most_accurate_threshold)
    is_right = decided_rightly(outcome.scores, outcome.same, thresholds)
    return {
        "image": outcome.images[:, 0],
        "other_image": outcome.images[:, 1],
        "same": outcome.same,
        "score": outcome.scores,
        "result": np.where(is_right, "correct", "wrong"),
    }


def confusions_in(outcome: Outcome) -> Confusions:
    known = outcome.is_known
    return Counter(
        zip(outcome.labels[known].tolist(), outcome.predicted[known].tolist(), strict=True)
    )


def write_confusion(scores: SavedScores, columns: Sequence[str], folder: Path) -> None:
    """A row for each enrolled person or, when they are many, for each count above zero."""
    sweeps = [column for column in columns if any(column in t.labels for t in scores.trials)]
    tables = []
    for position, trial in enumerate(scores.trials):
        for outcome in scores.outcomes(position):
            if outcome.is_pairs:
                return
            table = _table(confusions_in(outcome), outcome.people.tolist())
            labels = {column: trial.labels.get(column, "") for column in sweeps}
            tables.append(pd.concat([pd.DataFrame(labels, index=table.index), table], axis=1))
    write_table(pd.concat(tables), folder / "confusion.csv")


def confusion_exhibit(confusions: Confusions) -> Arrays:
    """Of many people, it keeps the pairs who are confused most often."""
    tested = Counter[str]()
    for (person, _), count in confusions.items():
        tested[person] += count
    worst_first = sorted(confusions, key=lambda pair: (pair[0] == pair[1], -confusions[pair]))
    everyone = list(dict.fromkeys(person for pair in worst_first for person in pair))
    everyone = [person for person in everyone if person != NOBODY]
    people = sorted(everyone[:MAX_DRAWN], key=numeric_order)
    return {
        "confusion/people": np.array(people),
        "confusion/counts": _square(confusions, people),
        "confusion/tested": np.array([tested[person] for person in people]),
        "confusion/everyone": np.array(len(everyone)),
    }


def _table(confusions: Confusions, people: list[str]) -> pd.DataFrame:
    if len(people) > MAX_SQUARE:
        rows = [(*pair, count) for pair, count in confusions.items()]
        return pd.DataFrame(rows, columns=["person", "predicted", "count"])
    table = pd.DataFrame(_square(confusions, people), columns=people)
    if any(chosen == NOBODY for _, chosen in confusions):
        counts = [confusions[person, NOBODY] for person in people]
        table.insert(len(people), NO_FACE, counts, allow_duplicates=True)
    table.insert(0, "person", people, allow_duplicates=True)
    return table


def _square(confusions: Confusions, people: list[str]) -> np.ndarray:
    return np.array([[confusions[shown, chosen] for chosen in people] for shown in people])
