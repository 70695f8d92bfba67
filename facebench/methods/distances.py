"""Comparisons of every probe, shape (m, d), with every reference, shape (n, d). All give (m, n)."""

from collections.abc import Callable

import numpy as np

BLOCK = 2**24  # floats of working memory for one block of probes: 128 MB
# A squared distance this far below the squared lengths has lost too many digits to cancellation.
CANCELLED = {np.float64: 1e-6, np.float32: 1e-2}

CACHED_BYTES = 2**20  # in one array of terms: enough to outweigh a call, and still in the cache
ROUGH = 1e-5  # bounds the error in float32, relative to the sum of the bins; under 1e-6 is usual

_quietly = np.errstate(divide="ignore", over="ignore")


def in_blocks(
    score: Callable[[np.ndarray], np.ndarray], probes: np.ndarray, floats_each: int
) -> np.ndarray:
    """`score(probes)`, in bounded memory, when it needs `floats_each` for each probe."""
    count = min(len(probes), -(-len(probes) * floats_each // BLOCK))
    if count <= 1:
        return score(probes)
    return np.concatenate([score(block) for block in np.array_split(probes, count)])


def reciprocal_or_zero(values: np.ndarray) -> np.ndarray:
    usable = values >= np.finfo(values.dtype).tiny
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
    cancelled = CANCELLED[squares.dtype.type] * own
    for index in np.flatnonzero(squares.min(axis=1) <= cancelled):
        near = squares[index] <= cancelled[index]
        squares[index, near] = squared_lengths(references[near] - probes[index])
    return squares


def cosines(probes: np.ndarray, references: np.ndarray) -> np.ndarray:
    """x.r / (|x| |r|), and 0 if either is zero."""
    products = probes @ references.T
    products *= reciprocal_or_zero(np.sqrt(squared_lengths(references)))
    products *= reciprocal_or_zero(np.sqrt(squared_lengths(probes)))[:, None]
    return products


@_quietly
def chi_squares(probes: np.ndarray, references: np.ndarray) -> np.ndarray:
    """The sum of (x - r)^2 / (x + r), where two empty bins add nothing.

    A term equals x + r - 4 / (1/x + 1/r). That takes two operations for each probe and reference,
    and an empty bin needs no branch, since its reciprocal is infinite. Float32 is twice as fast,
    and gives five digits or more. Where it would not, or a reference may be a probe's nearest,
    the sum is taken again in float64.
    """
    totals = probes.sum(axis=1, keepdims=True) + references.sum(axis=1)
    rough = totals - 4 * _roughly_shared(probes, references)
    nearest = (rough + ROUGH * totals).min(axis=1, keepdims=True)
    in_doubt = (rough - ROUGH * totals <= nearest) | (rough < CANCELLED[np.float32] * totals)
    step = max(1, CACHED_BYTES // probes[0].nbytes)
    rows, columns = np.nonzero(in_doubt)
    for start in range(0, len(rows), step):
        row, column = rows[start : start + step], columns[start : start + step]
        terms = _inverses(probes[row], 1, np.float64) + _inverses(references[column], 1, np.float64)
        rough[row, column] = totals[row, column] - 4 * _shared(terms)
    return rough.clip(0)


def _roughly_shared(probes: np.ndarray, references: np.ndarray) -> np.ndarray:
    # A power of two brings the bins within the range of float32, and changes no digit.
    unit = np.ldexp(1.0, np.frexp(probes.max())[1])
    inverse_probes = _inverses(probes, unit, np.float32)
    shared = np.empty((len(probes), len(references)))
    step = max(1, CACHED_BYTES // inverse_probes[0].nbytes)
    for start in range(0, len(references), step):
        inverses = _inverses(references[start : start + step], unit, np.float32)
        terms = np.empty_like(inverses)
        for inverse, result in zip(inverse_probes, shared, strict=True):
            result[start : start + step] = _shared(np.add(inverses, inverse, out=terms))
    return unit * shared


def _inverses(rows: np.ndarray, unit: float, dtype: type) -> np.ndarray:
    inverses = (unit / rows).astype(dtype, copy=False)
    return np.abs(inverses, out=inverses)  # -0.0 is an empty bin too


def _shared(terms: np.ndarray) -> np.ndarray:
    """Each row's sum of reciprocals. It overwrites the terms."""
    # np.reciprocal is half as fast, and a BLAS sum would share the terms between cores.
    return np.einsum("ij->i", np.divide(1.0, terms, out=terms))
