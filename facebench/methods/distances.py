"""Comparisons of every probe, shape (m, d), with every reference, shape (n, d). All give (m, n)."""

from collections.abc import Callable

import numpy as np

BLOCK = 2**24  # floats of working memory for one block of probes: 128 MB
# A squared distance this far below the squared lengths has lost six digits to cancellation.
CANCELLED = 1e-6


def in_blocks(
    score: Callable[[np.ndarray], np.ndarray], probes: np.ndarray, floats_each: int
) -> np.ndarray:
    """`score(probes)`, in bounded memory, when it needs `floats_each` for each probe."""
    count = min(len(probes), -(-len(probes) * floats_each // BLOCK))
    if count == 1:
        return score(probes)
    return np.concatenate([score(block) for block in np.array_split(probes, count)])


def reciprocal_or_zero(values: np.ndarray) -> np.ndarray:
    usable = values >= np.finfo(np.float64).tiny
    return np.divide(1.0, values, out=np.zeros_like(values), where=usable)


def squared_lengths(rows: np.ndarray) -> np.ndarray:
    return np.vecdot(rows, rows)


def squared_distances(probes: np.ndarray, references: np.ndarray) -> np.ndarray:
    """|x - r|^2, as |x|^2 + |r|^2 - 2x.r except where that would cancel."""
    own, others = squared_lengths(probes), squared_lengths(references)
    if probes.size + references.size < len(probes) * len(references):
        # The result outweighs the rows, so it pays to copy them and let the product add up all.
        left = np.column_stack([probes, own, np.ones_like(own)])
        right = np.column_stack([-2 * references, np.ones_like(others), others])
        squares = left @ right.T
    else:
        squares = probes @ references.T
        squares *= -2
        squares += others
        squares += own[:, None]
    for index in np.flatnonzero(squares.min(axis=1) <= CANCELLED * own):
        near = squares[index] <= CANCELLED * own[index]
        squares[index, near] = squared_lengths(references[near] - probes[index])
    return squares


def cosines(probes: np.ndarray, references: np.ndarray) -> np.ndarray:
    """x.r / (|x| |r|), and 0 if either is zero."""
    products = probes @ references.T
    products *= reciprocal_or_zero(np.sqrt(squared_lengths(references)))
    products *= reciprocal_or_zero(np.sqrt(squared_lengths(probes)))[:, None]
    return products
