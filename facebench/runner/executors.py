"""Where jobs run: here, in local processes or on a cluster. `results_of` hands them out."""

import gc
import logging
import os
import signal
import sys
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from pickle import PicklingError
from typing import Any, NamedTuple, Protocol

import cloudpickle
from joblib import effective_n_jobs
from joblib.externals.loky.backend.context import LokyContext
from threadpoolctl import threadpool_limits

from facebench.cache import caching, is_caching
from facebench.data.faces import Faces
from facebench.errors import FacebenchError
from facebench.model.images import Memory
from facebench.runner.jobs import Job
from facebench.runner.score import Result, score
from facebench.study.trials import Dataset

log = logging.getLogger("facebench")

DIED = "its worker process died, perhaps for lack of memory"
THREADED_PIXELS = 1 << 23  # On less data, BLAS threads cost more than they save.
# Workers take seconds to start, and each has its own copy of the data.
SAMPLE_SECONDS, LONG_SECONDS, MOST_WORKERS, COPIED_BYTES = 1, 20, 8, 2 << 30
WAKE_SECONDS = 0.2  # On Windows, Ctrl-C does not end a wait that has no limit.
ONE_THREAD = dict.fromkeys(
    [
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
    ],
    "1",
)


class Work(NamedTuple):
    job: Job
    dataset: Dataset
    is_retry: bool = False  # of a task whose job killed its worker


class Executor(Protocol):
    """Workers that each do one job at a time, and remember what the next may need again."""

    def workers(self) -> Sequence[Hashable]:
        """Those that there are now."""

    def start(self, worker: Any, job: Job, dataset: Dataset) -> Future:
        """Begin a job on a worker that has none."""

    def finish(self, worker: Any, done: Future) -> list[Result] | None:
        """The job's results, or None if it killed its worker."""

    def close(self) -> None:
        """Stop at once, whatever is running."""


OpenExecutor = Callable[[Sequence[Work]], Executor]


def choose_executor(jobs: int | None, scheduler: str | None) -> OpenExecutor:
    if scheduler is not None:
        if jobs not in (None, 1):
            raise FacebenchError("-j is for this machine and --scheduler for a cluster; give one")
        try:
            from facebench.runner.cluster import Cluster
        except ModuleNotFoundError:
            raise FacebenchError(
                "--scheduler needs the cluster extra; in a checkout, pip install '.[cluster]'"
            ) from None
        return lambda _: Cluster(scheduler)
    if jobs is None:
        return _AsNeeded
    if jobs == 0:
        raise FacebenchError("-j should be a number of processes, or -1 for every core")
    count = effective_n_jobs(jobs)
    return lambda _: _Processes(count) if count > 1 else _ThisProcess()


def results_of(work: Sequence[Work], executor: Executor) -> Iterator[tuple[Job, list[Result]]]:
    """Each job as it finishes.

    Neighbouring jobs share images and fits, so each worker goes through a stretch of them. One that
    has none left takes the later half of the longest. If a job kills its worker, its tasks are
    tried one by one, and only a task that kills a worker alone fails.
    """
    stretches: dict[Hashable, deque[Work]] = defaultdict(deque)
    stretches["no worker's yet"].extend(work)
    running: dict[Future, tuple[Hashable, Work]] = {}
    while running or any(stretches.values()):
        busy = {worker for worker, _ in running.values()}
        for worker in executor.workers():
            if worker not in busy and (stretch := _stretch_for(worker, stretches)):
                begun = stretch.popleft()
                running[executor.start(worker, begun.job, begun.dataset)] = worker, begun
        for done in wait(running, WAKE_SECONDS, FIRST_COMPLETED).done:
            worker, (job, dataset, is_retry) = running.pop(done)
            if (results := executor.finish(worker, done)) is not None:
                yield job, results
            elif is_retry:
                yield job, [DIED]
            else:
                alone = (job._replace(tasks=[task]) for task in reversed(job.tasks))
                stretches[worker].extendleft(Work(each, dataset, is_retry=True) for each in alone)


def _stretch_for(worker: Hashable, stretches: dict[Hashable, deque[Work]]) -> deque[Work]:
    own = stretches[worker]
    if not own:
        longest = max(stretches.values(), key=len)
        for _ in range((len(longest) + 1) // 2):
            own.appendleft(longest.pop())
    return own


def threads_for(dataset: Dataset) -> threadpool_limits:
    is_large = isinstance(dataset, Faces) and dataset.images.size > THREADED_PIXELS
    return threadpool_limits(None if is_large else 1)


def packed(job: Job) -> bytes:
    """The job as `score_packed` takes it, with the code of any plug-in."""
    try:
        return cloudpickle.dumps((job, is_caching()))
    except (PicklingError, TypeError) as error:
        raise FacebenchError(
            f"a plug-in cannot be sent to workers ({error}), so run without -j or --scheduler"
        ) from None


class Reply(NamedTuple):
    """What a worker sends back."""

    results: list[Result]
    messages: list[tuple[int, str]]  # that it logged, with their levels

    def received(self) -> list[Result]:
        """The results, once the messages are logged here, where the user sees them."""
        for level, message in self.messages:
            log.log(level, "%s", message)
        return self.results


def score_packed(payload: bytes, dataset: Dataset, memory: Memory) -> Reply:
    job, may_cache = cloudpickle.loads(payload)
    messages, thread = [], threading.get_ident()

    def divert(record: logging.LogRecord) -> bool:
        if record.thread == thread:  # A cluster's worker may run other jobs in other threads.
            messages.append((record.levelno, record.getMessage()))
        return record.thread != thread

    log.setLevel(logging.INFO)
    with caching(may_cache), filtering_log(divert):
        return Reply(score(job, dataset, memory), messages)


@contextmanager
def filtering_log(may_pass: Callable[[logging.LogRecord], bool]) -> Iterator[None]:
    log.addFilter(may_pass)
    try:
        yield
    finally:
        log.removeFilter(may_pass)


class _ThisProcess:
    def __init__(self) -> None:
        self._memory = Memory()
        self._limited_for: Dataset | None = None
        self._limit = ExitStack()

    def workers(self) -> list[int]:
        return [0]

    def start(self, worker: int, job: Job, dataset: Dataset) -> Future:
        if dataset is not self._limited_for:  # Setting the limit takes longer than some jobs.
            self._limit.close()
            self._limit.enter_context(threads_for(dataset))
            self._limited_for = dataset
        done: Future = Future()
        done.set_result(score(job, dataset, self._memory))
        return done

    def finish(self, worker: int, done: Future) -> list[Result]:
        return done.result()

    def close(self) -> None:
        self._limit.close()


class _Launcher(LokyContext):
    """Starts one worker as joblib does, since the standard library would run the user's script
    again. joblib's own pools would replace the worker, with all it remembers, whenever it grows.
    """

    def Process(self, **options: Any) -> Any:
        # With a safe path, no file in the user's folder is taken for a library.
        self.process = super().Process(**options, env=ONE_THREAD | {"PYTHONSAFEPATH": "1"})
        return self.process


class _Worker:
    """A pool of one process, so that its death costs no other worker's job."""

    def __init__(self) -> None:
        self._launcher, self._sent = _Launcher(), set[int]()
        self._pool = ProcessPoolExecutor(1, self._launcher, _become_worker, (os.getpid(),))
        with _ignoring_ctrl_c():
            self._pool.submit(os.getpid)  # The first call starts the process.

    def start(self, job: Job, dataset: Dataset) -> Future:
        key = id(dataset)
        new = {} if key in self._sent else {key: dataset}
        self._sent.add(key)
        return self._pool.submit(_score_in_worker, packed(job), key, new)

    def stop(self) -> None:
        self._launcher.process.terminate()
        self._pool.shutdown()


class _Processes:
    def __init__(self, count: int) -> None:
        self._count = count
        self._started: dict[int, _Worker] = {}

    def workers(self) -> range:
        return range(self._count)

    def start(self, worker: int, job: Job, dataset: Dataset) -> Future:
        if worker not in self._started:
            self._started[worker] = _Worker()
        try:
            return self._started[worker].start(job, dataset)
        except BrokenExecutor:  # It died while it had no job.
            self._started.pop(worker).stop()
            return self.start(worker, job, dataset)

    def finish(self, worker: int, done: Future) -> list[Result] | None:
        try:
            return done.result().received()
        except BrokenExecutor:
            self._started.pop(worker).stop()
            return None

    def close(self) -> None:
        for worker in self._started.values():
            worker.stop()


class _AsNeeded:
    """This process, until the work turns out to be long, and then a process for each core.

    A plug-in stays in this process, since it may hold a GPU or state of its own.
    """

    def __init__(self, work: Sequence[Work]) -> None:
        self._executor: Executor = _ThisProcess()
        self._began, self._done = time.perf_counter(), 0
        self._total = sum(each.job.n_tests for each in work)
        steps = {step for each in work for task in each.job.tasks for step in task.trial.steps}
        faces = {each.dataset for each in work if isinstance(each.dataset, Faces)}
        room = COPIED_BYTES // (1 + sum(each.nbytes for each in faces))
        is_ours = all(step.kind.is_built_in for step in steps)
        self._cores = min(effective_n_jobs(-1), MOST_WORKERS, room) if is_ours else 1

    def workers(self) -> Sequence[Hashable]:
        elapsed = time.perf_counter() - self._began
        is_long = elapsed * (self._total - self._done) > LONG_SECONDS * self._done > 0
        if self._cores > 1 and elapsed > SAMPLE_SECONDS and is_long:
            self._executor.close()
            self._executor, self._cores = _Processes(self._cores), 1
        return self._executor.workers()

    def start(self, worker: Any, job: Job, dataset: Dataset) -> Future:
        self._done += job.n_tests
        return self._executor.start(worker, job, dataset)

    def finish(self, worker: Any, done: Future) -> list[Result] | None:
        return self._executor.finish(worker, done)

    def close(self) -> None:
        self._executor.close()


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """A new process inherits this, so Ctrl-C during its imports prints no traceback."""
    if threading.current_thread() is not threading.main_thread():  # No other may set a handler.
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler or signal.SIG_DFL)


# What a worker process keeps from job to job.
_datasets: dict[int, Dataset] = {}
_memory = Memory()


def _become_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    os.dup2(2, 1)  # What a plug-in prints is no part of the results.
    sys.stdout = sys.stderr
    gc.freeze()  # The libraries' own objects hold no garbage.


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers. On POSIX, they then get another."""
    while os.name != "posix" or os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _score_in_worker(payload: bytes, key: int, new: dict[int, Dataset]) -> Reply:
    _datasets.update(new)
    return score_packed(payload, _datasets[key], _memory)
