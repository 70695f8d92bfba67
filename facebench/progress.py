"""Progress bars on standard error, for work that lasts long enough to need one."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any] | None, what: str, unit: str, total: int | None = None) -> tqdm:
    # A log file keeps every redraw, so it gets few.
    interval = 0.1 if sys.stderr.isatty() else 1.0
    return tqdm(items, what, total, unit=unit, delay=0.5, mininterval=interval, leave=False)
