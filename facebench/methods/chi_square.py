"""The chi-square distance: the sum of (x - r)^2 / (x + r), where two empty bins add nothing.

A term equals x + r - 4 / (1/x + 1/r). That takes two operations for each probe and reference, and
an empty bin needs no branch, since its reciprocal is infinite.
"""

import numpy as np

CACHED_BYTES = 2**20  # in one array of terms: enough to outweigh a call, and still in the cache
ROUGH = 1e-5  # bounds the error in float32, relative to the sum of the bins; under 1e-6 is usual

_quietly = np.errstate(divide="ignore", over="ignore")


@_quietly
def chi_squares(probes: np.ndarray, references: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """From shapes (m, d) and (n, d) to (m, n), with terms worked out in `dtype`."""
    unit = probes.max() or 1.0  # so that float32 has the range
    inverse_probes = _inverses(probes, unit, dtype)
    shared = np.empty((len(probes), len(references)))
    step = max(1, CACHED_BYTES // inverse_probes[0].nbytes)
    for start in range(0, len(references), step):
        inverses = _inverses(references[start : start + step], unit, dtype)
        terms = np.empty_like(inverses)
        for inverse, result in zip(inverse_probes, shared, strict=True):
            result[start : start + step] = _shared(np.add(inverses, inverse, out=terms))
    return (totals(probes, references) - 4 * unit * shared).clip(0)


@_quietly
def chosen_chi_squares(
    probes: np.ndarray, references: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    """The same where the (m, n) mask `chosen` is true, and infinity elsewhere."""
    inverse_probes = _inverses(probes, 1.0, np.float64)
    shared = np.full(chosen.shape, -np.inf)
    step = max(1, CACHED_BYTES // inverse_probes[0].nbytes)
    for column in np.flatnonzero(chosen.any(axis=0)):
        inverse = _inverses(references[column], 1.0, np.float64)
        rows = np.flatnonzero(chosen[:, column])
        for start in range(0, len(rows), step):
            terms = inverse_probes[rows[start : start + step]]
            terms += inverse
            shared[rows[start : start + step], column] = _shared(terms)
    return (totals(probes, references) - 4 * shared).clip(0)


def totals(probes: np.ndarray, references: np.ndarray) -> np.ndarray:
    """The sum of x + r, which is the greatest that a distance can be."""
    return probes.sum(axis=1, keepdims=True) + references.sum(axis=1)


def _inverses(rows: np.ndarray, unit: float, dtype: type) -> np.ndarray:
    inverses = (unit / rows).astype(dtype, copy=False)
    return np.abs(inverses, out=inverses)  # -0.0 is an empty bin too


def _shared(terms: np.ndarray) -> np.ndarray:
    """Each row's sum of reciprocals. It overwrites the terms."""
    # np.reciprocal is half as fast, and a BLAS sum would share the terms between cores.
    return np.einsum("ij->i", np.divide(1.0, terms, out=terms))
