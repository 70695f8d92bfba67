"""What a worker remembers for the trials, splits and repeats that need it again."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache

from facebench.randomness import Draw

STORE_BYTES = 176 << 20
COPIES_BYTES = 80 << 20  # Enough for a small set, whose inner folds then need no new copies.

Value = TypeVar("Value")


class ImageMemory(threading.local):
    """Processed images, up to a size, and the latest of each thing that is too large to collect.

    It belongs to one run. Each thread sees its own, so it needs no lock.
    """

    def __init__(self) -> None:
        self._draw: Draw | None = None
        self._latest: dict[str, tuple[Hashable, Any]] = {}
        # Degraded images are kept apart, or large ones would push out costly descriptors.
        sizes = {"degraded": STORE_BYTES, "described": STORE_BYTES, "copied": COPIES_BYTES}
        self._stores: dict[str, LRUCache] = {
            name: LRUCache(size, getsizeof=lambda image: image.nbytes + 400)
            for name, size in sizes.items()
        }

    def recall(
        self,
        store_name: str,
        key: Hashable,
        draw: Draw | None,
        positions: list[int],
        compute: Callable[[list[int]], np.ndarray],
    ) -> list[np.ndarray]:
        """The image at each position, computing those not held. With a `draw`, for one repeat."""
        if draw is not None and draw != self._draw:
            self._forget_repeat()
            self._draw = draw
        store = self._stores[store_name]
        held = (position for position in positions if (draw, key, position) in store)
        images = {position: store[draw, key, position] for position in held}
        if missing := [position for position in positions if position not in images]:
            for position, image in zip(missing, compute(missing), strict=True):
                images[position] = image
                if image.nbytes < store.maxsize // 2:
                    store[draw, key, position] = image.copy()
        return [images[position] for position in positions]

    def latest(self, name: str, key: Hashable, make: Callable[[], Value]) -> Value:
        """What `make` gives, kept under `name` until that is asked for with another key."""
        if name not in self._latest or self._latest[name][0] != key:
            self._latest.pop(name, None)  # First, so that the two are never in memory together.
            self._latest[name] = key, make()
        return self._latest[name][1]

    def forget_copies(self) -> None:
        self._stores["copied"].clear()

    def _forget_repeat(self) -> None:
        for store in self._stores.values():
            for key in [key for key in store if key[0] is not None]:
                del store[key]
