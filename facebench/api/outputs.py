"""Finishing a results folder: provenance, then everything drawn from the tables."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from facebench.api.inputs import Datasets
from facebench.data.faces import Faces
from facebench.experiment.fingerprint import own_code, versions
from facebench.experiment.job import Dataset
from facebench.experiment.study import Study
from facebench.results.saved import Saved, write_json

ALWAYS_WRITTEN = (
    *("results.csv", "summary.csv", "per_class.csv", "claims.csv", "scores.npz"),
    *("summary.md", "summary.tex", "study.json", "manifest.json", "report.html"),
)


def finish(folder: Path, study: Study, datasets: Datasets, **provenance: Any) -> None:
    from facebench.report.render import render  # Slow to import, and a dry run needs none of it.

    manifest = {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        **provenance,
        "data": [_described(dataset) for dataset in datasets.values()],
        "versions": versions(),
        "code": own_code(),
        "trials": [trial.plain() for trial in study.trials],
    }
    write_json(manifest, folder / "manifest.json")
    render(Saved(folder), folder)


def _described(dataset: Dataset) -> dict[str, Any]:
    if not isinstance(dataset, Faces):
        return {"contents": "Gaussian classes, drawn anew for each repeat"}
    return {"contents": dataset.describe(), "checksum": dataset.checksum}
