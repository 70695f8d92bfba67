"""Jobs in local processes.

Each process has a pipe to itself. It can then be given the jobs whose images it has already
processed, and if it dies, the job that killed it is known.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pickle import PicklingError

from facebench.child_process import ChildDied, ChildProcess
from facebench.errors import FacebenchError
from facebench.running.job import DIED, Finished, Job, Jobs, Result, Workspace, work
from facebench.study.datasets import Dataset


def in_processes(count: int, jobs: Jobs) -> Finished:
    groups: dict[int, deque[tuple[Job, Dataset]]] = defaultdict(deque)
    for job, dataset in jobs:
        groups[job.group].append((job, dataset))
    workers = [_Worker() for _ in range(count)]
    waiting = ThreadPoolExecutor(count)
    running: dict[Future[None], tuple[_Worker, Job, Dataset]] = {}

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
        worker.submit(job, dataset)
        running[waiting.submit(worker.process.wait)] = worker, job, dataset

    try:
        for worker in workers:
            occupy(worker)
        while running:
            finished = wait(running, return_when=FIRST_COMPLETED).done
            worker, job, dataset = running.pop(finished.pop())
            results = worker.results() or list(worker.one_by_one(job, dataset))
            occupy(worker)
            yield job, results
    finally:
        for worker in workers:
            worker.process.stop()
        waiting.shutdown()


class _Server:
    """Lives in a worker process, and keeps its data and processed images between jobs."""

    def __init__(self) -> None:
        self.datasets: dict[int, Dataset] = {}
        self.workspace = Workspace()

    def __call__(self, job: Job, key: int, news: dict[int, Dataset]) -> list[Result]:
        self.datasets |= news
        return work(job, self.datasets[key], self.workspace)


def _new_process() -> ChildProcess:
    return ChildProcess(f"{__name__}:{_Server.__name__}")


@dataclass
class _Worker:
    group: int = -1
    process: ChildProcess = field(default_factory=_new_process)
    sent: set[int] = field(default_factory=set)

    def submit(self, job: Job, dataset: Dataset) -> None:
        news = {} if id(dataset) in self.sent else {id(dataset): dataset}
        self.sent |= news.keys()
        try:
            self.process.ask(job, id(dataset), news)
        except (PicklingError, TypeError) as error:
            raise FacebenchError("a plug-in cannot be pickled, so run without -j") from error

    def results(self) -> list[Result] | None:
        """None if the process died. Another then takes its place."""
        try:
            return self.process.answer()
        except ChildDied:
            self.process, self.sent = _new_process(), set()
            return None

    def one_by_one(self, job: Job, dataset: Dataset) -> Iterator[Result]:
        for task in job.tasks:
            self.submit(job._replace(tasks=[task]), dataset)
            yield from self.results() or [DIED]
