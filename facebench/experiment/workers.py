"""Where jobs run: here, in local processes, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from functools import partial
from itertools import groupby

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from threadpoolctl import threadpool_limits

from facebench.data.faces import Faces
from facebench.errors import FacebenchError
from facebench.experiment import views
from facebench.experiment.job import Dataset, Job, work
from facebench.experiment.outcome import Outcome

THREADED_PIXELS = 1 << 24  # On less data, BLAS threads cost more than they save.
RERUN = "finished work is cached, so run the command again to finish"

Jobs = Sequence[tuple[Job, Dataset]]
Finished = Iterator[tuple[Job, list[Outcome | str]]]
Workers = Callable[[Jobs], Finished]


def choose_workers(jobs: int, scheduler: str | None) -> Workers:
    if scheduler is not None:
        if jobs != 1:
            raise FacebenchError("-j is for this machine and --scheduler for a cluster; give one")
        try:
            from facebench.experiment.cluster import on_cluster
        except ModuleNotFoundError:
            raise FacebenchError(
                "--scheduler needs the cluster extra; in a checkout, pip install '.[cluster]'"
            ) from None
        return partial(on_cluster, scheduler)
    if jobs == 0:
        raise FacebenchError("-j should be a number of processes, or -1 for every core")
    return partial(_in_processes, effective_n_jobs(jobs))


def threads_for(dataset: Dataset) -> threadpool_limits:
    is_large = isinstance(dataset, Faces) and dataset.images.size > THREADED_PIXELS
    return threadpool_limits(None if is_large else 1)


def _here(jobs: Jobs) -> Finished:
    try:
        for _, group in groupby(jobs, key=lambda pair: id(pair[1])):
            pairs = list(group)
            with threads_for(pairs[0][1]):
                yield from ((job, work(job, dataset)) for job, dataset in pairs)
    finally:
        views.forget()


def _in_processes(count: int, jobs: Jobs) -> Finished:
    count = min(count, len(jobs))
    if count < 2:
        yield from _here(jobs)
        return
    # joblib writes each large array to shared memory once, and the workers map it.
    with parallel_config("loky", inner_max_num_threads=1):
        parallel = Parallel(count, return_as="generator_unordered")
        try:
            calls = (delayed(_numbered)(number, *pair) for number, pair in enumerate(jobs))
            for number, results in parallel(calls):
                yield jobs[number][0], results
        except BrokenExecutor:
            raise FacebenchError(f"a worker died, perhaps for lack of memory; {RERUN}") from None


def _numbered(number: int, job: Job, dataset: Dataset) -> tuple[int, list[Outcome | str]]:
    return number, work(job, dataset)
