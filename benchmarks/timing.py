"""What the benchmarks share: best-of timing and Markdown tables."""

import time
from collections.abc import Callable, Iterable, Sequence


def best_time(work: Callable[[], object], repeats: int = 7, budget: float = 2.0) -> float:
    """Seconds of the fastest of `repeats` calls; fewer calls once `budget` seconds are spent.

    Other load on the machine only ever adds time, so the minimum is the steadiest estimate.
    """
    times: list[float] = []
    while len(times) < repeats and sum(times) <= budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table whose columns also line up as plain text."""
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
