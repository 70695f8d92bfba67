"""Jobs on dask.distributed. Data and plug-ins travel with them, so workers need no shared disk."""

import logging
import os
import sys
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from functools import cache
from typing import Any

import cloudpickle
import dask
from distributed import Client, KilledWorker
from threadpoolctl import threadpool_limits

from facebench.digests import source_digest, versions
from facebench.errors import FacebenchError, described
from facebench.model.images import Memory
from facebench.runner.executors import ONE_THREAD, Reply, packed, score_packed
from facebench.runner.jobs import Job
from facebench.runner.score import Result
from facebench.study.trials import Dataset

log = logging.getLogger("facebench")

CONNECT_SECONDS = 10

Thread = tuple[str, int]  # a Dask worker's address, and a number for each of its threads


class Cluster:
    def __init__(self, address: str) -> None:
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # It logs tracebacks.
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise FacebenchError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._sent: dict[int, Any] = {}  # Dask's future of each data set

    def workers(self) -> list[Thread]:
        with _explained():
            if not (threads := self._client.nthreads()):
                log.info("Waiting for a worker to join the cluster.")
                self._client.wait_for_workers(1)
        return [(address, number) for address, count in threads.items() for number in range(count)]

    def start(self, worker: Thread, job: Job, dataset: Dataset) -> Future:
        with _explained():
            if id(dataset) not in self._sent:
                self._sent[id(dataset)] = self._send(dataset)
            # If that worker is lost, Dask gives the job to another.
            executor = self._client.get_executor(
                pure=False, workers=[worker[0]], allow_other_workers=True
            )
            return executor.submit(_score, packed(job), self._sent[id(dataset)], _code())

    def finish(self, worker: Thread, done: Future) -> list[Result] | None:
        with _explained():
            try:
                return done.result().received()
            except KilledWorker:
                return None

    def close(self) -> None:
        self._client.close()

    def _send(self, dataset: Dataset) -> Any:
        # Checked before any data is sent. Each job checks again, for workers that join later.
        self._client.run(_check_code, _code())
        # As a task, which the scheduler can run again if it loses the workers that held its result.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            return self._client.submit(_unpacked, cloudpickle.dumps(dataset), pure=False)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (CancelledError, OSError) as error:
        cause = described(error).splitlines()[0]
        raise FacebenchError(
            f"the cluster lost its work ({cause}); "
            "finished work is cached, so run the command again to finish"
        ) from None
    except ImportError as error:
        raise FacebenchError(f"a worker lacks a module that the study needs: {error}") from None


class _RemoteData:
    """A data set on a worker, with what has been made from it there. Both go when the run ends."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.memory = dataset, Memory()

    def __reduce__(self) -> tuple[type, tuple[Dataset]]:
        return _RemoteData, (self.dataset,)


def _unpacked(payload: bytes) -> _RemoteData:
    return _RemoteData(cloudpickle.loads(payload))


def _score(payload: bytes, data: _RemoteData, code: dict[str, str]) -> Reply:
    _check_code(code)
    _use_one_thread()
    return score_packed(payload, data.dataset, data.memory)


@cache
def _use_one_thread() -> None:
    """The variables hold for the libraries that load later, and the calls for the others."""
    os.environ.update(ONE_THREAD)
    threadpool_limits(1)
    if opencv := sys.modules.get("cv2"):
        opencv.setNumThreads(1)


def _code() -> dict[str, str]:
    return versions() | {"facebench's source": source_digest()[:12]}


def _check_code(expected: dict[str, str]) -> None:
    for name, found in _code().items():
        if found != expected.get(name, found):  # Some libraries are optional.
            raise FacebenchError(
                f"a worker has {name} {found}, and this machine {expected[name]}; "
                "install the same versions everywhere"
            )
