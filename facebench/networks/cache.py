"""`facebench.cache`, for callers whose keys and values are bytes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from facebench import cache
from facebench.cache import caching as caching


def key_of(*parts: bytes) -> list[np.ndarray]:
    return [np.frombuffer(part, np.uint8) for part in parts]


class _OfBytes(NamedTuple):
    kept: cache.Cache

    def value(self, key: object, compute: Callable[[], bytes]) -> bytes:
        return self.kept.value(key, lambda: np.frombuffer(compute(), np.uint8)).tobytes()


CROPS, EMBEDDINGS = _OfBytes(cache.CROPS), _OfBytes(cache.EMBEDDINGS)
