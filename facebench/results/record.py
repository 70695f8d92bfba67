"""What `run` and `evaluate` record alike: the scores, what they were made on, and a manifest."""

import json
import logging
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from facebench.data.faces import Faces
from facebench.digests import digest, imported_versions, source_digest, versions
from facebench.results.folder import PATHS, ResultsFolder
from facebench.results.saved import without_private_folders, write_json
from facebench.results.scores import (
    SCORES,
    SavedTrial,
    ScoresWriter,
    degradation_digest,
    reading_scores,
    writing_scores,
)
from facebench.results.tables import write_measures
from facebench.study.study import Study, has_random_fit, training_noise
from facebench.study.trials import Dataset, earlier_degradation, photographs_digest

log = logging.getLogger("facebench")

ALWAYS_WRITTEN = (
    *("results.csv", "summary.csv", "per_class.csv", "claims.csv", SCORES),
    *("summary.md", "summary.tex", "study.json", "data.json", "manifest.json", "report.html"),
)


@contextmanager
def results_folder(path: Path | None) -> Iterator[ResultsFolder]:
    """The folder, locked. Without a path, a temporary one."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = ResultsFolder(path or Path(temporary))
        with folder.locked():
            yield folder


@contextmanager
def recording(study: Study, staging: Path) -> Iterator[ScoresWriter]:
    """Yield a place for the study's outcomes, and then measure them."""
    settings = [trial.plain() for trial in study.trials]
    with writing_scores(staging / SCORES, list(_saved_trials(study))) as writer:
        yield writer
        for position, trial in enumerate(writer.trials):
            if trial.failure:
                cause = without_private_folders(trial.failure, settings[position])
                writer.trials[position] = trial._replace(failure=cause)
    layout = study.questions.layout
    notes = (*layout.notes, *_scaling_notes(study), *_split_notes(study))
    layout = replace(layout, notes=tuple(without_private_folders(notes, settings)))
    with reading_scores(staging / SCORES) as scores:
        write_measures(replace(study.questions, layout=layout), scores, staging)


def write_provenance(study: Study, staging: Path, **provenance: Any) -> None:
    manifest = {
        **provenance,
        "data": [_described(dataset) for dataset in study.datasets.loaded.values()],
        **software(),
        "trials": [trial.plain() for trial in study.trials],
    }
    write_manifest(manifest, staging)
    source, samples = study.trials[0].plain()["data"], study.datasets.samples
    data = {
        "name": Path(source.get("path", source["kind"])).stem,
        "digest": photographs_digest(*samples),
    }
    if degraded := earlier_degradation(*samples):
        data["degraded"] = degraded
    write_json(data, staging / "data.json")


def software() -> dict[str, Any]:
    """Libraries that only the workers import are among `versions`."""
    others = {name: v for name, v in imported_versions().items() if name not in versions()}
    return {"versions": versions() | others, "code": source_digest()}


def write_manifest(manifest: dict[str, Any], staging: Path) -> None:
    """People share it, so its paths are cut to names. A private file keeps those of the trials."""
    finished = {"finished": datetime.now(UTC).isoformat(timespec="seconds")}
    write_json(finished | without_private_folders(manifest, manifest), staging / "manifest.json")
    (staging / PATHS).parent.mkdir(exist_ok=True)
    (staging / PATHS).touch(mode=0o600)
    write_json({"trials": manifest.get("trials", [])}, staging / PATHS)


def keep_results_on_other_data(folder: ResultsFolder, staging: Path) -> None:
    """They may have taken hours, and the data may be gone, so they are never written over."""
    if not (intact := folder.intact()):
        return
    earlier = {"name": "results"}
    if "data.json" in intact:
        earlier = json.loads((folder.path / "data.json").read_bytes())
    now = json.loads((staging / "data.json").read_bytes())
    if all(earlier.get(key) == now.get(key) for key in ("digest", "degraded")):
        return
    place = folder.set_aside(re.sub(r"\W", "_", earlier["name"])[:40] or "results", staging)
    log.info("%s holds results that may be on other data; they move to %s.", folder.path, place)


def _saved_trials(study: Study) -> Iterator[SavedTrial]:
    populations = study.datasets.populations(study.trials)
    describe = cache(_what_images_are)
    for trial, population in zip(study.trials, populations, strict=True):
        plugins = [step for step in trial.degrade.steps if not step.kind.is_built_in]
        faces, degradation = study.datasets.sample(trial), degradation_digest(trial.degrade.plain())
        if faces.is_vectors and not trial.is_drawn:  # Nothing tells what images they came from.
            tested_on = {"degradation of vectors": digest(degradation, plugins)}
        else:
            tested_on = describe(faces) | {
                "degradation": degradation,
                "degrading plug-ins": digest(plugins),
            }
        yield SavedTrial(
            trial.labels,
            trial.repeats,
            trial.is_drawn,
            tested_on=tested_on,
            population=population,
            has_random_fit=has_random_fit(trial),
            training_noise=training_noise(trial),
        )


def _what_images_are(faces: Faces) -> dict[str, str]:
    return {
        "photographs": photographs_digest(faces),
        "earlier degradation": earlier_degradation(faces),
        "alignment": str(any(record.is_aligned for record in faces.records)),
        "image size": "{2}x{1}".format(*faces.images.shape),
    }


def _scaling_notes(study: Study) -> list[str]:
    scales = {trial.degrade.scale(study.datasets.sample(trial)) for trial in study.trials}
    return [
        f"Lengths in the degradations are scaled by {scale:.3g}, to suit the images' size."
        for scale in sorted(scales - {1})
    ]


def _split_notes(study: Study) -> list[str]:
    used = dict.fromkeys((trial.split, study.datasets.sample(trial)) for trial in study.trials)
    return list(dict.fromkeys(note for split, faces in used for note in split.notes(faces)))


def _described(dataset: Dataset) -> dict[str, Any]:
    if not isinstance(dataset, Faces):
        return {"contents": "Gaussian classes, drawn anew for each repeat"}
    return {"contents": dataset.describe(), "checksum": dataset.checksum}
