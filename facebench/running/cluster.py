"""Jobs on dask.distributed. Data and plug-ins travel with them, so workers need no shared disk."""

import logging
from concurrent.futures import CancelledError
from functools import cache
from itertools import islice
from pickle import PicklingError
from typing import Any

import cloudpickle
import dask
from distributed import Client, KilledWorker, as_completed
from threadpoolctl import threadpool_limits

from facebench.digests import source_digest, versions
from facebench.errors import FacebenchError, described
from facebench.running.job import DIED, Finished, Job, Jobs, Result, Workspace, work
from facebench.study.datasets import Dataset

log = logging.getLogger("facebench")

CONNECT_SECONDS = 10
RERUN = "finished work is cached, so run the command again to finish"


def on_cluster(address: str, jobs: Jobs) -> Finished:
    if not jobs:
        return
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # It logs tracebacks.
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FacebenchError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            yield from _finished(client, jobs)
        except FacebenchError:
            raise
        except (CancelledError, OSError) as error:
            cause = described(error).splitlines()[0]
            raise FacebenchError(f"the cluster lost its work ({cause}); {RERUN}") from None
        except (PicklingError, TypeError) as error:
            raise FacebenchError(f"cannot send the study to the workers: {error}") from error
        except ImportError as error:
            raise FacebenchError(f"a worker lacks a module that the study needs: {error}") from None


def _finished(client: Any, jobs: Jobs) -> Finished:
    if not client.nthreads():
        log.info("Waiting for a worker to join the cluster.")
        client.wait_for_workers(1)
    # Checked before any data is sent. Each job checks again, for workers that join later.
    client.run(_check_code, _code())
    distinct = {id(dataset): dataset for _, dataset in jobs}
    # As tasks, which the scheduler can run again if it loses the workers that held their result.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        remote = {
            key: client.submit(_unpacked, cloudpickle.dumps(dataset), pure=False)
            for key, dataset in distinct.items()
        }
    waiting = iter(jobs)
    running: dict[Any, Job] = {}
    completed = as_completed(loop=client.loop)

    def top_up() -> None:
        """Keep every thread busy, without piling up results on the workers."""
        room = 2 * sum(client.nthreads().values()) + 1 - len(running)
        for job, dataset in islice(waiting, max(0, room)):
            # As bytes, since Dask would take a job's tuples for tasks of its own.
            payload = cloudpickle.dumps(job)
            future = client.submit(_work, payload, remote[id(dataset)], _code(), pure=False)
            running[future] = job
            completed.add(future)

    top_up()
    for future in completed:
        job = running.pop(future)
        try:
            results: list[Result] = future.result()
        except KilledWorker:
            results = [DIED] * len(job.tasks)
        top_up()
        yield job, results


class _Held:
    """A data set on a worker, with what has been made from it there. Both go when the run ends."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.workspace = dataset, Workspace()

    def __reduce__(self) -> tuple[type, tuple[Dataset]]:
        return _Held, (self.dataset,)


def _unpacked(payload: bytes) -> _Held:
    return _Held(cloudpickle.loads(payload))


def _work(payload: bytes, held: _Held, code: dict[str, str]) -> list[Result]:
    _check_code(code)
    _use_one_thread()
    return work(cloudpickle.loads(payload), held.dataset, held.workspace)


@cache
def _use_one_thread() -> None:
    threadpool_limits(1)


def _code() -> dict[str, str]:
    return versions() | {"facebench's source": source_digest()[:12]}


def _check_code(expected: dict[str, str]) -> None:
    for name, found in _code().items():
        if found != expected.get(name, found):  # Some libraries are optional.
            raise FacebenchError(
                f"a worker has {name} {found}, and this machine {expected[name]}; "
                "install the same versions everywhere"
            )
