"""Running a study."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from facebench.cache import caching
from facebench.config.config import Config, ConfigLike, DataLike, Settings
from facebench.config.studies import check_splits, read_study
from facebench.config.trials import read_trials
from facebench.errors import FacebenchError
from facebench.model.plugins import Plugins, load_plugins
from facebench.report.render import render
from facebench.results.folder import ResultsFolder
from facebench.results.record import (
    ALWAYS_WRITTEN,
    keep_results_on_other_data,
    recording,
    results_folder,
    write_provenance,
)
from facebench.results.rerun import (
    CONFIG,
    check_unchanged,
    code_and_weights,
    restored,
    write_config,
)
from facebench.results.saved import Saved
from facebench.results.scores import SCORES, failures_among, reading_scores
from facebench.runner.engine import score_study
from facebench.runner.executors import OpenExecutor, choose_executor
from facebench.runner.photos import write_photos
from facebench.storage import PathLike, user_path
from facebench.study.study import Study
from facebench.study.trials import Trial

MOST_CAUSES = 10


@dataclass(frozen=True)
class Plan:
    """A study that has passed every check, and where its results go."""

    config: Config
    study: Study[Trial]
    out: Path | None

    @classmethod
    def of(cls, config: Config, out: PathLike | None) -> "Plan":
        if section := config.sections().get("scores"):
            raise section.error("this is for `facebench measure`, which reads score files")
        study = read_study(config)
        if config.data is not None and read_trials(config)[0].split != study.trials[0].split:
            config = config.with_defaults({"split": "listed"})  # The data has sides of its own.
        check_splits(config, study.trials, study.datasets)
        if out is not None:
            return cls(config, study, user_path(out))
        return cls(config, study, Path("results", config.name) if config.path else None)


def run(
    config: ConfigLike,
    *,
    data: DataLike | None = None,
    out: PathLike | None = None,
    settings: Settings = (),
    plugins: Plugins = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: bool = True,
) -> pd.DataFrame:
    """Run a study, write its results folder, and give results.csv.

    A config that is a dict writes a folder only if `out` is given. If some trials fail, the others
    are written first, and then FacebenchError names them.
    """
    plans = plan_all([config], data, out, settings, plugins)
    tables = [saved.results for saved in carry_out(plans, jobs, scheduler, cache)]
    return tables[0]


def plan_all(
    configs: Sequence[ConfigLike],
    data: DataLike | None,
    out: PathLike | None,
    settings: Settings,
    plugins: Plugins,
) -> list[Plan]:
    """Check every study before any of them runs."""
    load_plugins(plugins)
    opened = [restored(Config.open(config, data, settings)) for config in configs]
    name, uses = Counter(config.name.casefold() for config in opened).most_common(1)[0]
    if uses > 1:
        raise FacebenchError(f"two configs are named '{name}', and would share a results folder")
    if out is not None and len(opened) > 1:
        return [Plan.of(config, user_path(out) / config.name) for config in opened]
    return [Plan.of(config, out) for config in opened]


def carry_out(
    plans: Sequence[Plan], jobs: int | None, scheduler: str | None, cache: bool
) -> Iterator[Saved]:
    """Give each study's results, in order. Failed trials are raised after the last."""
    open_executor, failures = choose_executor(jobs, scheduler), []
    for plan in plans:
        with results_folder(plan.out) as folder:
            with caching(cache):
                failures += _write_results(plan, open_executor, folder)
            yield Saved(folder.path)
    if failures:
        raise FacebenchError("\n".join(failures))


def _write_results(plan: Plan, open_executor: OpenExecutor, folder: ResultsFolder) -> list[str]:
    """Gives a message, in lines, about any trials that failed."""
    study, started = plan.study, time.perf_counter()
    for trial in study.trials:
        study.datasets.sample(trial)
    check_unchanged(plan.config, study)
    loaded = time.perf_counter()
    with folder.writing([*ALWAYS_WRITTEN, CONFIG]) as staging:
        with recording(study, staging) as scores:
            vectors = score_study(study, open_executor, scores)
        if plan.out is not None:
            timings = {"loading": loaded - started, "trials": time.perf_counter() - loaded}
            with reading_scores(staging / SCORES) as saved:
                write_photos(study, saved, vectors, staging)
            config = plan.config.document.plain()
            write_provenance(
                study, staging, config=config, timings=timings, **code_and_weights(study)
            )
            write_config(plan.config, study, staging)
            render(Saved(staging), staging)
            keep_results_on_other_data(folder, staging)
    study.datasets.unload()
    if not (causes := failures_among(scores.trials)):
        return []
    count = sum(bool(trial.failure) for trial in scores.trials)
    heading = f"{count} trial(s) failed" + (f"; the others are in {plan.out}" if plan.out else "")
    if len(causes) > MOST_CAUSES:
        causes[MOST_CAUSES:] = [f"and {len(causes) - MOST_CAUSES} more"]
    return [heading, *(f"  {cause}" for cause in causes)]
