"""Keyed randomness: a draw depends on what it is for, never on what was drawn before it."""

import hashlib
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Draw:
    """The source of every random choice in one repeat of a study."""

    seed: int
    repeat: int

    def generator(self, *purpose: str | int) -> np.random.Generator:
        key = repr((self.seed, self.repeat, *purpose)).encode()
        return np.random.default_rng(int.from_bytes(hashlib.sha256(key).digest()[:16]))
