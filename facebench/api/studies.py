"""Running a study."""

import logging
import time
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from facebench.api.inputs import Datasets, PathLike, Settings, open_config
from facebench.api.outputs import ALWAYS_WRITTEN, finish
from facebench.data.sources import ORL
from facebench.errors import FacebenchError
from facebench.experiment.cache import Cache
from facebench.experiment.config import Config
from facebench.experiment.engine import Engine
from facebench.experiment.fingerprint import digest
from facebench.experiment.job import sample_of
from facebench.experiment.plugins import Plugins
from facebench.experiment.study import Study, read_study
from facebench.experiment.workers import choose_workers
from facebench.files import user_path
from facebench.results.folder import ResultsFolder
from facebench.results.saved import Saved

log = logging.getLogger("facebench")

_CHOOSING_A_SPLIT = {"split", "split.kind", "split.train", "split.folds"}


def run(
    config: PathLike,
    *,
    data: PathLike | None = None,
    out: PathLike | None = None,
    settings: Settings = (),
    plugins: Plugins = (),
    jobs: int = 1,
    scheduler: str | None = None,
    cache: bool = True,
) -> pd.DataFrame:
    """Run a study, write its results folder, and give results.csv.

    If some trials fail, the others are written first, and then FacebenchError names them.
    """
    plan = Plan.of(open_config(config, data, settings, plugins), out)
    raise_for(plan.carry_out(jobs, scheduler, cache), plan.out)
    return Saved(plan.out).results


def raise_for(failures: list[str], out: Path) -> None:
    if failures:
        more = [f"and {len(failures) - 10} more"] * (len(failures) > 10)
        start = f"{len(failures)} trial(s) failed; the others are in {out}"
        raise FacebenchError("\n  ".join([start, *failures[:10], *more]))


@dataclass(frozen=True)
class Plan:
    config: Config
    study: Study
    datasets: Datasets
    out: Path

    @classmethod
    def of(cls, config: Config, out: PathLike | None) -> "Plan":
        study, datasets = read_study(config), Datasets()
        # The config's split was written for other data, and must not train on listed test images.
        keys = {setting.partition("=")[0].strip() for setting in config.settings}
        may_follow = config.data and not keys & _CHOOSING_A_SPLIT
        if may_follow and getattr(datasets[study.trials[0].data.source], "sides", None) is not None:
            log.info("Using the data's own training and test sides; --set split=... overrides it.")
            config = replace(config, settings=["split=listed", *config.settings])
            study = read_study(config)
        folder = Path("results", config.name) if out is None else user_path(out)
        return cls(config, study, datasets, folder)

    def check(self, fetching: bool = True) -> None:
        """Refuse a split that the data cannot give."""
        sections = self.config.sections()
        for data, split in dict.fromkeys((each.data, each.split) for each in self.study.trials):
            if fetching or not isinstance(data.source, ORL):
                faces = sample_of(self.datasets[data.source])
                too_many = (data.people or 0) > len(faces.people)
                with sections["data" if too_many else "split"].blamed():
                    split.check(faces, data.people)

    def carry_out(self, jobs: int, scheduler: str | None, use_cache: bool) -> list[str]:
        """Write the results folder, and say which trials failed."""
        workers, folder = choose_workers(jobs, scheduler), ResultsFolder(self.out)
        started = time.perf_counter()
        self.check()
        engine = Engine(self.study, self.datasets, Cache(use_cache))
        document = self.config.document.plain()
        key = digest(engine.trial_keys, document, self.study.layout)
        loaded = time.perf_counter()
        with folder.locked():
            if (digests := engine.cache.get(key)) and digests == folder.intact():
                log.info("Nothing has changed since these results were written.")
                return []
            with folder.writing(ALWAYS_WRITTEN) as staging:
                failures = engine.record(workers, staging)
                timings = {"loading": loaded - started, "trials": time.perf_counter() - loaded}
                finish(staging, self.study, self.datasets, config=document, timings=timings)
            if not failures:
                engine.cache.put(key, folder.written())
        return failures
