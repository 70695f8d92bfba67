"""Seeing what a data set, a model or a results folder holds."""

import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from facebench.data.faces import Faces
from facebench.errors import FacebenchError, first_few
from facebench.report.facts import facts_of, facts_text, image_rows
from facebench.storage import PathLike, user_path

if TYPE_CHECKING:
    import pandas as pd

    from facebench.config.config import Settings
    from facebench.model.model import Model
    from facebench.model.plugins import Plugins
    from facebench.model.steps import Steps


@dataclass(frozen=True, repr=False)
class Inspection:
    """It prints as a description. Its `table` has a row for each image, person or case."""

    describe: Callable[[], str]
    rows: Callable[[], Any]

    def __repr__(self) -> str:
        return self.describe()

    @cached_property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.rows())


def inspect(
    subject: "PathLike | Faces | Model",
    *,
    settings: "Settings" = (),
    sheet: PathLike | None = None,
    plugins: "Plugins" = (),
) -> Inspection:
    """Describe a data set as a study would load it, or a model, or a results folder.

    For a data set, `settings` are keys such as `data.size`, and `sheet` is a PNG file to draw.
    """
    path = user_path(subject) if isinstance(subject, PathLike) else None
    is_results = path is not None and (path / "study.json").is_file()
    if isinstance(subject, Faces) or (path and not is_results and not _is_model(path)):
        return _of_data(path or subject, settings, None if sheet is None else user_path(sheet))
    if settings or sheet is not None:
        raise FacebenchError("--set and --sheet are for data sets, and not for models or results")
    if path and is_results:
        return _of_results(path)
    from facebench.model.file import open_model

    return _of_model(open_model(subject, plugins))


def _is_model(path: Path) -> bool:
    if path.is_file() and zipfile.is_zipfile(path):
        try:
            with zipfile.ZipFile(path) as archive:
                return "header.npy" in archive.namelist()
        except zipfile.BadZipFile:
            pass
    return path.suffix == ".model" and not path.is_dir()


def _of_data(data: Any, settings: "Settings", sheet: Path | None) -> Inspection:
    from facebench.config.config import Config
    from facebench.config.trials import read_data

    if sheet is not None:
        from facebench.report.photos import check_sheet_target, draw_sheet

        check_sheet_target(sheet)
        if isinstance(data, Path) and sheet.resolve().is_relative_to(data.resolve()):
            raise FacebenchError(f"{sheet} would lie among the faces; draw it outside {data}")
    source, people = read_data(Config.open({}, data, settings).sections()["data"])
    faces = source.load(lambda found: found.person < (people or np.inf))
    if sheet is not None:
        draw_sheet(faces, sheet)
    return Inspection(lambda: facts_text(facts_of(faces)), lambda: image_rows(faces))


def _of_model(model: "Model") -> Inspection:
    counts = Counter(model.seen.labels.tolist())
    rows = {"person": model.people, "images": [counts.get(name) for name in model.people]}
    return Inspection(lambda: facts_text(_model_facts(model)), lambda: rows)


def _model_facts(model: "Model") -> Iterator[tuple[str, str]]:
    intake, preparation = model.intake, model.intake.preparation
    yield "People", f"{len(model.people):,}: {first_few(model.people, 60)}"
    yield "Fitted to", f"{len(model.seen.names):,} images"
    ways = {"aligned": preparation.align, "in colour": preparation.color}
    size = f"{model.size[0]}x{model.size[1]}"
    yield "Images", ", ".join([size, *(way for way, is_so in ways.items() if is_so)])
    if intake.framing or intake.normalising:
        yield "First", _steps((*intake.framing, *intake.normalising))
    if intake.restore:
        yield "Restores", _steps(intake.restore)
    for expert in model.experts:
        steps = _steps(expert.steps)
        yield ("Expert", f"{expert.name}: {steps}") if expert.name else ("Steps", steps)
    if model.thresholds is None:
        yield "Threshold", "none, since an earlier facebench saved it"
    else:
        yield "Threshold", f"{model.threshold():.4g}. {model.outlook()}"
    if model.selected:
        yield "Chose", ", ".join(f"{name} = {value}" for name, value in model.selected.items())


def _steps(steps: "Steps") -> str:
    def written(name: str, values: dict[str, Any]) -> str:
        return f"{name} ({', '.join(f'{k} {v}' for k, v in values.items())})" if values else name

    return " > ".join(written(step.kind.name, step.parameters) for step in steps)


def _of_results(folder: Path) -> Inspection:
    from facebench.report.terminal import summary_text
    from facebench.results.saved import Saved

    saved = Saved(folder)

    def describe() -> str:
        data = saved.manifest.get("data", [])
        facts = [
            ("Finished", str(saved.manifest.get("finished", "not recorded"))),
            *(("Data", each.get("contents", "")) for each in data if isinstance(each, dict)),
            ("Files", first_few(sorted(each.name for each in folder.glob("[!.]*")), 30)),
        ]
        return f"{summary_text(saved)}\n\n{facts_text(facts)}"

    return Inspection(describe, lambda: saved.summary)
