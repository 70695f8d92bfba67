"""Sharing work between cores, as far as the limit on BLAS threads allows."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_SHARING = Lock()  # Two callers at once could leave each other's limit in place.


def share_out(work: Callable[[slice], None], count: int, least: int) -> None:
    """Calls `work` on parts of `range(count)` at the same time. No part is shorter than `least`.

    If several parts fail, the first one's error is raised.
    """
    threads = min(count // least, _allowed()) if count >= 2 * least else 1
    if threads == 1:
        work(slice(0, count))
        return
    first, *others = (
        slice(count * n // threads, count * (n + 1) // threads) for n in range(threads)
    )
    # BLAS's own threads would compete with these.
    with _SHARING, _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        finished = pool.map(work, others)
        work(first)
        list(finished)  # This raises what another thread raised.


def _allowed() -> int:
    """So `threadpool_limits` and OMP_NUM_THREADS hold here too, and workers stay on one core."""
    return min((library["num_threads"] for library in _blas().info()), default=1)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
