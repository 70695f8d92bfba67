"""Measuring the scores that other systems gave."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import pandas as pd

from facebench.config.config import Config, ConfigLike, Settings
from facebench.errors import FacebenchError
from facebench.report.render import render
from facebench.results.compare import distinct_names
from facebench.results.record import ALWAYS_WRITTEN, keep_results_on_other_data, results_folder
from facebench.results.saved import Saved
from facebench.results.systems import Source, Systems
from facebench.storage import PathLike, user_path

ScoresLike: TypeAlias = PathLike | pd.DataFrame


def measure(
    scores: ScoresLike | Sequence[ScoresLike] | Mapping[str, ScoresLike],
    *,
    config: ConfigLike | None = None,
    out: PathLike | None = None,
    settings: Settings = (),
) -> pd.DataFrame:
    """Measure score files or DataFrames as a run's scores are measured, and give results.csv.

    Each has the columns probe, person, reference and score, or is in one of bob's forms. Several
    are a sweep named `system`, and a dict gives them their names. A results folder is written
    only if `out` is given.
    """
    asked = Config.open(config or {}, settings=settings)
    with results_folder(None if out is None else user_path(out)) as folder:
        with folder.writing(ALWAYS_WRITTEN) as staging:
            Systems.read(_named(scores), asked).write(asked, staging)
            if out is not None:
                render(Saved(staging), staging)
                keep_results_on_other_data(folder, staging)
        return Saved(folder.path).results


def _named(scores: object) -> dict[str, Source]:
    if isinstance(scores, Mapping):
        sources = {str(name): _source(each) for name, each in scores.items()}
    else:
        listed = list(map(_source, scores if isinstance(scores, list | tuple) else [scores]))
        paths = {at: each for at, each in enumerate(listed) if not isinstance(each, pd.DataFrame)}
        if len({path.resolve() for path in paths.values()}) < len(paths):
            raise FacebenchError("one score file is named twice")
        stems = [path.with_suffix("") for path in paths.values()]
        names = distinct_names(stems if len(set(stems)) == len(stems) else list(paths.values()))
        of_files = dict(zip(paths, names, strict=True))
        sources = {of_files.get(at, f"system {at + 1}"): each for at, each in enumerate(listed)}
    if not sources or "" in sources:
        raise FacebenchError("measure needs one or more systems' scores, each with a name")
    return sources


def _source(scores: object) -> Source:
    if isinstance(scores, pd.DataFrame):
        return scores
    if not isinstance(scores, PathLike):
        raise FacebenchError(f"scores should be a path or a DataFrame, not {scores!r:.40}")
    if not user_path(scores).is_file():
        raise FacebenchError(f"there is no score file at {scores}")
    return user_path(scores)
