"""Testing a model that is already fitted."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from facebench.config.config import QUESTION_SECTIONS, Config, ConfigLike, DataLike, Settings
from facebench.config.studies import check_splits, picked_conditions, study_of
from facebench.errors import FacebenchError, blaming_methods, first_few
from facebench.model.file import open_model
from facebench.model.model import Model
from facebench.model.pairs import check_compares
from facebench.model.plugins import Plugins
from facebench.model.steps import plain_steps
from facebench.progress import progress
from facebench.report.render import render
from facebench.results.outcome import Outcome
from facebench.results.predictions import write_confusion
from facebench.results.record import (
    ALWAYS_WRITTEN,
    keep_results_on_other_data,
    recording,
    results_folder,
    write_provenance,
)
from facebench.results.saved import Saved
from facebench.results.scores import SCORES, reading_scores
from facebench.runner.evaluation import outcome_of
from facebench.runner.executors import threads_for
from facebench.runner.pairs import outcome_of_pairs
from facebench.runner.score import images_of
from facebench.storage import PathLike, user_path
from facebench.study.layout import varying
from facebench.study.study import Study
from facebench.study.trials import Condition, Datasets

_ABOUT_OTHER_MODELS = set(QUESTION_SECTIONS) - {"measures", "by"}


def evaluate(
    model: PathLike | Model,
    *,
    data: DataLike | None = None,
    config: ConfigLike | None = None,
    out: PathLike | None = None,
    pick: Settings = (),
    settings: Settings = (),
    plugins: Plugins = (),
    keep_duplicates: bool = False,
) -> pd.DataFrame:
    """Test a model on all of `data`, or on each test condition of `config`, and give results.csv.

    A model file gets a results folder. A model in memory gets one only if `out` is given.
    """
    if config is None and data is None:
        raise FacebenchError("evaluate needs --data or --config")
    opened, path = open_model(model, plugins), folder_for(model, out)
    name = "a model" if isinstance(model, Model) else Path(model).name
    defaults = {"title": f"Evaluation of {name}", "figures": [{"kind": "cmc"}, {"kind": "roc"}]}
    defaults |= loading_like(
        opened, has_config=config is not None, is_path=isinstance(data, PathLike)
    )
    datasets = Datasets(opened.intake)
    study = _study(Config.open(config or {}, data, settings), defaults, pick, datasets)
    with results_folder(path) as folder:
        with folder.writing(ALWAYS_WRITTEN) as staging:
            with recording(study, staging) as scores:
                for position, condition in enumerate(
                    progress(study.trials, "Testing", "condition")
                ):
                    keeps = keep_duplicates or condition.split.duplicates == "keep"
                    test = _outcome_of_pairs if condition.split.compares_pairs else _outcome
                    scores.add(position, 0, test(opened, condition, study.datasets, keeps))
            if path is not None:
                with reading_scores(staging / SCORES) as saved:
                    write_confusion(saved, study.questions.layout.columns, staging)
                write_provenance(
                    study, staging, config={"model": str(model), "steps": plain_steps(opened.steps)}
                )
                render(Saved(staging), staging)
                keep_results_on_other_data(folder, staging)
        return Saved(folder.path).results


def folder_for(model: PathLike | Model, out: PathLike | None) -> Path | None:
    if out is not None:
        return user_path(out)
    return None if isinstance(model, Model) else Path("results", f"{Path(model).stem}_evaluation")


def loading_like(model: Model, has_config: bool, is_path: bool) -> dict[str, Any]:
    """Settings that load the data as the training images were. A config keeps its own size."""
    preparation = model.intake.preparation
    if model.size[1] == 1:
        return {"data.kind": "vectors"} if is_path else {}
    settings = {
        "data.size": None if has_config else preparation.size,
        "data.proportions": None if has_config else preparation.proportions,
        "data.align": preparation.align,
        "data.color": preparation.color,
    }
    return {key: value for key, value in settings.items() if value}


def _study(
    config: Config, defaults: dict[str, Any], pick: Settings, datasets: Datasets
) -> Study[Condition]:
    config = config.without(_ABOUT_OTHER_MODELS).with_defaults(defaults)
    conditions = picked_conditions(config, pick)
    if conditions[0].split.compares_pairs:  # which have no ranks
        config = config.without({"figures"}).with_defaults({"figures": [{"kind": "roc"}]})
    check_splits(config, conditions, datasets)
    rows = [condition.labels for condition in conditions]
    columns = varying(rows, list(dict.fromkeys(column for row in rows for column in row)))
    return study_of(config, conditions, columns, datasets)


def _outcome(model: Model, condition: Condition, datasets: Datasets, keeps_seen: bool) -> Outcome:
    images = images_of(condition, datasets[condition], 0)
    faces = images.faces
    folds = condition.split.divide(faces, condition.data.people, images.draw)
    probes = np.sort([image for fold in folds for image in (*fold.probes, *fold.copies)])
    if set(model.people).isdisjoint(faces.labels[probes].tolist()):
        raise FacebenchError(
            f"the model knows {first_few(model.people, 4)}, "
            f"and none of these people: {first_few(faces.people, 4)}"
        )
    twins = {} if keeps_seen else _seen_by(model, condition, datasets, probes)
    probes = probes[~np.isin(probes, list(twins))]
    if set(model.people).isdisjoint(faces.labels[probes].tolist()):
        raise FacebenchError(
            "the model was trained on every one of these images, so they test nothing; "
            "give other images, or pass --keep-duplicates to score them all the same"
        )
    if not condition.split.may_set_threshold:  # Then `run` reports none either.
        model = model.without_thresholds()
    with threads_for(faces), blaming_methods():
        return replace(outcome_of(model, condition.probes(images, probes), twins), selected=[])


def _outcome_of_pairs(
    model: Model, condition: Condition, datasets: Datasets, keeps_seen: bool
) -> Outcome:
    for expert in model.experts:
        check_compares(expert.matcher.step)
    images = images_of(condition, datasets[condition], 0)
    folds = list(condition.split.divide(images.faces, None, images.draw))
    twins = {} if keeps_seen else _seen_by(model, condition, datasets, images.positions)
    if twins:
        raise FacebenchError(
            f"the model was trained on {len(twins)} of the pairs' images, such as "
            f"{images.faces.names[min(twins)]}, so the pairs would flatter it; train on other "
            "images, or pass --keep-duplicates to score them all the same"
        )
    with threads_for(images.faces), blaming_methods():
        outcome = outcome_of_pairs(model, images, condition.degrade, folds, has_learnt=False)
    return replace(outcome, selected=[])


def _seen_by(
    model: Model, condition: Condition, datasets: Datasets, probes: np.ndarray
) -> dict[int, str]:
    source, size = condition.data.source, model.intake.preparation.size
    if model.seen.are_as_loaded and getattr(source, "size", size) != size:
        condition = replace(
            condition, data=condition.data._replace(source=replace(source, size=size))
        )
        datasets = Datasets(datasets.model)
    return model.seen.twins(images_of(condition, datasets[condition], 0).faces, probes)
