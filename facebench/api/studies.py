"""Running a study."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from facebench.api.inputs import Datasets, PathLike, Settings, open_config
from facebench.api.outputs import ALWAYS_WRITTEN, finish
from facebench.errors import FacebenchError
from facebench.experiment.cache import Cache
from facebench.experiment.config import Config
from facebench.experiment.engine import Engine
from facebench.experiment.fingerprint import digest
from facebench.experiment.study import Study, read_study
from facebench.experiment.workers import choose_workers
from facebench.results.folder import ResultsFolder
from facebench.results.tables import read_table

log = logging.getLogger("facebench")


def run(
    config: PathLike,
    *,
    data: PathLike | None = None,
    out: PathLike | None = None,
    settings: Settings = (),
    plugins: Sequence[PathLike] = (),
    jobs: int = 1,
    scheduler: str | None = None,
    cache: bool = True,
) -> pd.DataFrame:
    """Run a study, write its results folder, and give results.csv.

    If some trials fail, the others are written first, and then FacebenchError names them.
    """
    plan = Plan.of(open_config(config, data, settings, plugins), out)
    raise_for(plan.carry_out(jobs, scheduler, cache), plan.out)
    return read_table(plan.out / "results.csv")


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
        may_follow = config.data and not any(text.startswith("split") for text in config.settings)
        if may_follow and getattr(datasets[study.trials[0].data.source], "sides", None) is not None:
            log.info("Using the data's own training and test sides; --set split=... overrides it.")
            config = replace(config, settings=[*config.settings, "split=listed"])
            study = read_study(config)
        folder = Path("results", config.path.stem) if out is None else Path(out).expanduser()
        return cls(config, study, datasets, folder)

    def carry_out(self, jobs: int, scheduler: str | None, use_cache: bool) -> list[str]:
        """Write the results folder, and say which trials failed."""
        workers, folder = choose_workers(jobs, scheduler), ResultsFolder(self.out)
        started = time.perf_counter()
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
