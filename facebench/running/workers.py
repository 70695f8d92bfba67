"""Where jobs run: here, in local processes, or on a Dask cluster."""

from functools import partial
from itertools import groupby

from joblib import effective_n_jobs
from threadpoolctl import threadpool_limits

from facebench.data.faces import Faces
from facebench.errors import FacebenchError
from facebench.running.job import Finished, Jobs, Workers, Workspace, work
from facebench.running.processes import in_processes
from facebench.study.datasets import Dataset

THREADED_PIXELS = 1 << 23  # On less data, BLAS threads cost more than they save.


def choose_workers(jobs: int, scheduler: str | None) -> Workers:
    if scheduler is not None:
        if jobs != 1:
            raise FacebenchError("-j is for this machine and --scheduler for a cluster; give one")
        try:
            from facebench.running.cluster import on_cluster
        except ModuleNotFoundError:
            raise FacebenchError(
                "--scheduler needs the cluster extra; in a checkout, pip install '.[cluster]'"
            ) from None
        return partial(on_cluster, scheduler)
    if jobs == 0:
        raise FacebenchError("-j should be a number of processes, or -1 for every core")
    return partial(_on_this_machine, effective_n_jobs(jobs))


def threads_for(dataset: Dataset) -> threadpool_limits:
    is_large = isinstance(dataset, Faces) and dataset.images.size > THREADED_PIXELS
    return threadpool_limits(None if is_large else 1)


def _here(jobs: Jobs) -> Finished:
    workspace = Workspace()
    for _, group in groupby(jobs, key=lambda pair: id(pair[1])):
        pairs = list(group)
        with threads_for(pairs[0][1]):
            yield from ((job, work(job, dataset, workspace)) for job, dataset in pairs)


def _on_this_machine(count: int, jobs: Jobs) -> Finished:
    count = min(count, len(jobs))
    return in_processes(count, jobs) if count > 1 else _here(jobs)
