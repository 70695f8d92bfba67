"""Where jobs run: here, in local processes, or on a Dask cluster."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from functools import partial
from itertools import groupby
from pickle import PicklingError

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from threadpoolctl import threadpool_limits

from facebench.data.faces import Faces
from facebench.errors import FacebenchError
from facebench.experiment import views
from facebench.experiment.job import Dataset, Job, work
from facebench.experiment.outcome import Outcome

THREADED_PIXELS = 1 << 24  # On less data, BLAS threads cost more than they save.
DIED = "its worker process died, perhaps for lack of memory"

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
    left = dict(enumerate(jobs))
    while left:
        try:
            for number, results in _spread(count, dict(left)):
                yield left.pop(number)[0], results
        except BrokenExecutor:
            # Jobs start in order, so one of the first few may be the cause. Try each trial alone.
            for number in list(left)[:count]:
                job, dataset = left.pop(number)
                yield (
                    job,
                    [_alone(count, job._replace(tasks=[task]), dataset) for task in job.tasks],
                )


def _alone(count: int, job: Job, dataset: Dataset) -> Outcome | str:
    try:
        ((_, (result,)),) = _spread(count, {0: (job, dataset)})
    except BrokenExecutor:
        return DIED
    return result


def _spread(
    count: int, jobs: dict[int, tuple[Job, Dataset]]
) -> Iterator[tuple[int, list[Outcome | str]]]:
    # joblib writes each large array to shared memory once, and the workers map it.
    with parallel_config("loky", inner_max_num_threads=1, initializer=_end_with_parent):
        calls = (delayed(_numbered)(number, *pair) for number, pair in jobs.items())
        try:
            yield from Parallel(count, return_as="generator_unordered")(calls)
        except PicklingError as error:
            raise FacebenchError(
                "cannot send the study to the workers: a plug-in cannot be pickled, or the "
                "temporary folder is full; run without -j"
            ) from error


def _numbered(number: int, job: Job, dataset: Dataset) -> tuple[int, list[Outcome | str]]:
    return number, work(job, dataset)


def _end_with_parent() -> None:
    """A run that is killed cannot stop its workers."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
