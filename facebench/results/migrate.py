"""Results folders of earlier formats, converted as they are read. No other module knows of them.

`plot --config` rewrites some files of a folder and leaves others, so each file is known by what
it holds, and not by the folder's format.
"""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from facebench.data.labels import numeric_order
from facebench.digests import digest
from facebench.errors import FacebenchError
from facebench.packing import read_array
from facebench.results.judgement import Judgement
from facebench.results.outcome import Copy, Outcome
from facebench.results.scores import MEMBERS, SavedScores, SavedTrial, blamed, degradation_digest
from facebench.stats.calibration import Calibration

if TYPE_CHECKING:
    from facebench.data.faces import Faces
    from facebench.results.saved import Saved


def layout(stored: dict[str, Any]) -> dict[str, Any]:
    """In format 1, a figure's empty text asked for the default."""
    if stored.get("format") != 1:
        return stored
    figures = [
        {key: value for key, value in dict(figure).items() if value != ""}
        for figure in stored.get("figures", ())
    ]
    return stored | {"figures": figures}


def trial_settings(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 recorded no split for `evaluate --data`, which tests every image."""
    return stored | {"split": stored["split"] or {"kind": "Everything"}}


def checksum(faces: "Faces", saved: "Saved") -> str:
    """As `saved` recorded it. Formats 1 and 2 had a formula of their own, and the first, which has
    no data.json, knew no origins or metadata.
    """
    from facebench.data.duplicates import SEALED_BYTES  # Slow to import.

    if any(each.get("checksum") == faces.checksum for each in saved.manifest.get("data", ())):
        return faces.checksum
    sides = None if faces.sides is None else faces.sides.tolist()
    content = (faces.images.shape, faces.labels.tolist(), sides, faces.fingerprints.tolist())
    earlier = hashlib.sha256(repr(content).encode())
    if saved.data:
        metadata = sorted((key, values.tolist()) for key, values in faces.metadata.items())
        if metadata != [("index", faces.with_labels(faces.labels).metadata["index"].tolist())]:
            earlier.update(repr(metadata).encode())
        if faces.recorded_origins is not None:
            earlier.update(faces.recorded_origins[:, :SEALED_BYTES].tobytes())
        earlier.update(np.flatnonzero(faces.faceless).tobytes() + b"vectors" * faces.is_vectors)
    return earlier.hexdigest()


def scores(stored: SavedScores, saved: "Saved") -> SavedScores:
    if "header.npy" not in stored.archive.namelist():
        return _Format1(stored.archive, saved)
    return stored if stored.trials[0].population else _Format2(stored.archive, saved)


@dataclass(frozen=True)
class _Format2(SavedScores):
    """Its trials do not say what they were tested on. The folder's other files tell some of it."""

    saved: "Saved"

    @cached_property
    def trials(self) -> list[SavedTrial]:
        trials, settings = self._bare_trials(), self.saved.trial_settings
        if len(settings) != len(trials):
            settings = [{}] * len(trials)
        with blamed(self.saved.folder / "manifest.json"):
            sources = [_source(each) for each in settings]
            return [
                self._completed(trial, own, source * (len(set(sources)) > 1))
                for trial, own, source in zip(trials, settings, sources, strict=True)
            ]

    def _outcome_from(self, plain: dict[str, Any]) -> Outcome:
        """Its thresholds had other rules, which are restated so that every decision stands."""
        from facebench.model.migrate import calibration_of_format_2  # Slow to import.

        plain = {"calibrations": [], "judgement": None} | plain
        if judgement := plain["judgement"]:
            folds = judgement["folds"]
            judgement["folds"] = [(calibration_of_format_2(**each), n) for each, n in folds]
        outcome = Outcome.from_plain(plain)
        return _with_judgement(outcome) if outcome.is_pairs else outcome

    def _bare_trials(self) -> list[SavedTrial]:
        return SavedScores(self.archive).trials

    def _completed(self, trial: SavedTrial, settings: dict[str, Any], source: str) -> SavedTrial:
        """`source` tells apart the data sets of a study that has several."""
        photographs, tested_on = self.saved.data.get("digest", ""), {}
        if photographs and not source:
            tested_on["photographs"] = photographs
        if settings:
            tested_on["degradation"] = degradation_digest(settings["degrade"])
        population = photographs or digest(str(self.saved.manifest.get("data")))
        return trial._replace(tested_on=tested_on, population=population + source)


@dataclass(frozen=True)
class _Format1(_Format2):
    """Its archive has no index either, and holds only each outcome's arrays."""

    @cached_property
    def people(self) -> list[str]:
        members = (name.removesuffix(".npy") for name in self.archive.namelist())
        with blamed(self.archive.filename):
            lists = [
                read_array(self.archive, m) for m in members if m.endswith(("labels", "people"))
            ]
        return sorted({who for labels in lists for who in labels.tolist()}, key=numeric_order)

    def outcome(self, trial: int, repeat: int) -> Outcome:
        labels = self.trials[trial].labels
        with blamed(self.archive.filename):
            arrays: Any = {m: read_array(self.archive, f"{trial}/{repeat}/{m}") for m in MEMBERS}
            row = self._rows[self._key(labels)][repeat]
        shown = (own for whose, own in self.saved.exhibits if self._key(whose) == self._key(labels))
        outcome = Outcome(
            **arrays,
            copies=[Copy("", "", {})] * int(row.get("n_duplicates", 0)),
            selected=[{name: row[name] for name in self.saved.selected if pd.notna(row[name])}],
            angles=[row["angle"]] if "angle" in row else [],
            exhibits={name: array for own in shown for name, array in own.items() if not repeat},
        )
        if (outcome.labels == outcome.predicted).sum() != row["n_correct"]:
            raise FacebenchError(
                f"{self.archive.filename} does not give the decisions in results.csv, as can "
                "happen in format 1; run the study again"
            )
        return outcome

    def _bare_trials(self) -> list[SavedTrial]:
        is_drawn = self.saved.layout.units == "draws"
        with blamed(self.saved.folder / "manifest.json"):
            planned = [(each["labels"], each["repeats"]) for each in self.saved.manifest["trials"]]
        return [
            SavedTrial(labels, repeats, is_drawn, self._failure(labels))
            for labels, repeats in planned
        ]

    @cached_property
    def _rows(self) -> dict[tuple[str, ...], list[Any]]:
        rows: dict[tuple[str, ...], list[Any]] = {}
        for row in self.saved.table("results").to_dict("records"):
            rows.setdefault(self._key(row), []).append(row)
        return rows

    def _key(self, labels: Any) -> tuple[str, ...]:
        return tuple(labels.get(column, "") for column in self.saved.layout.columns)

    def _failure(self, labels: dict[str, str]) -> str:
        if self._key(labels) in self._rows:
            return ""
        start = f"Failed: {SavedTrial(labels, 0, False).name}: "
        notes = (note for note in self.saved.layout.notes if note.startswith(start))
        return next(notes, "it gave no result").removeprefix(start)


def _with_judgement(pairs: Outcome) -> Outcome:
    place = {each.fold: number for number, each in enumerate(pairs.calibrations)}
    fold = np.array([place[name] for name in pairs.metadata["fold"].tolist()])
    folds = [(_ranked(each.impostors), 1) for each in pairs.calibrations]
    return replace(pairs, judgement=Judgement(pairs.scores, pairs.scores, fold, folds))


def _ranked(impostors: np.ndarray) -> Calibration:
    """A threshold was the r-th highest of n impostor scores, from the rate r / (n + 1) on."""
    steps = (np.arange(2, len(impostors) + 1) - 1e-9) / (len(impostors) + 1)
    starts, ends = np.r_[0, steps], np.r_[np.nextafter(steps, 0), 1]
    descending = np.sort(impostors)[::-1].astype(float)
    return Calibration(np.c_[starts, ends].ravel(), descending.repeat(2))


def _source(settings: dict[str, Any]) -> str:
    data = settings.get("data", {})
    return digest(data.get("kind"), data.get("path"))
