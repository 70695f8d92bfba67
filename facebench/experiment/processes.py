"""Jobs in local processes, on joblib's executors.

Each process has an executor to itself. It can then be given the jobs whose images it has already
processed, and if it dies, the job that killed it is known.
"""

import gc
import os
import signal
import sys
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass, field
from pickle import PicklingError

from joblib.externals.loky import ProcessPoolExecutor, process_executor

from facebench.errors import FacebenchError
from facebench.experiment.job import DIED, Dataset, Finished, Job, Jobs, work
from facebench.experiment.outcome import Outcome

_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)

_datasets: dict[int, Dataset] = {}  # In a worker: what it has been sent.


def in_processes(count: int, jobs: Jobs) -> Finished:
    groups: dict[int, deque[tuple[Job, Dataset]]] = defaultdict(deque)
    for job, dataset in jobs:
        groups[job.group].append((job, dataset))
    workers = [_Worker() for _ in range(count)]
    running: dict[Future, tuple[_Worker, Job, Dataset]] = {}

    def occupy(worker: _Worker) -> None:
        """Stay in its group, or else start a new one, or else help with the longest."""
        if not groups:
            return
        if worker.group not in groups:
            taken = {other.group for other in workers}
            untouched = (group for group in groups if group not in taken)
            worker.group = next(untouched, -1)
        if worker.group not in groups:
            worker.group = max(groups, key=lambda group: len(groups[group]))
        job, dataset = groups[worker.group].popleft()
        if not groups[worker.group]:
            del groups[worker.group]
        running[worker.submit(job, dataset)] = worker, job, dataset

    try:
        for worker in workers:
            occupy(worker)
        while running:
            future = wait(running, return_when=FIRST_COMPLETED).done.pop()
            worker, job, dataset = running.pop(future)
            results = worker.results(future) or list(worker.one_by_one(job, dataset))
            occupy(worker)
            yield job, results
    finally:
        for worker in workers:
            worker.stop()


@dataclass
class _Worker:
    group: int = -1
    executor: ProcessPoolExecutor | None = None
    sent: set[int] = field(default_factory=set)

    def submit(self, job: Job, dataset: Dataset) -> Future:
        if self.executor is None:
            self.executor = ProcessPoolExecutor(
                1, initializer=_prepare, initargs=(os.getpid(),), env=_ONE_THREAD
            )
        news = {} if id(dataset) in self.sent else {id(dataset): dataset}
        self.sent |= news.keys()
        return self.executor.submit(_work, job, id(dataset), news)

    def results(self, future: Future) -> list[Outcome | str] | None:
        """None if the process died."""
        try:
            return future.result()
        except BrokenExecutor:
            self.stop()
            return None
        except PicklingError as error:
            raise FacebenchError("a plug-in cannot be pickled, so run without -j") from error

    def one_by_one(self, job: Job, dataset: Dataset) -> Iterator[Outcome | str]:
        for task in job.tasks:
            yield from self.results(self.submit(job._replace(tasks=[task]), dataset)) or [DIED]

    def stop(self) -> None:
        if self.executor is not None:
            self.executor.shutdown(kill_workers=True)
        self.executor, self.sent = None, set()


def _work(job: Job, key: int, news: dict[int, Dataset]) -> list[Outcome | str]:
    _datasets.update(news)
    return work(job, _datasets[key])


def _prepare(parent: int) -> None:
    def end_with_parent() -> None:
        """A run that is killed cannot stop its workers."""
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=end_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    gc.freeze()
    # loky would take the images that a worker keeps for a leak, and restart it without them.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
