"""What RDA keeps of its training rows, whatever the pooling and shrinkage.

1. Span. If n < p, a QR factorisation rewrites the centred rows on n orthonormal axes, so no p x p
   matrix is formed. Every scatter is zero outside them.
2. Pooled scatter. Rotate to the eigenvectors of S, which becomes diag(e).
3. Class scatters. Write S_k = f_k I + R_k'R_k, where f_k is the least eigenvalue of S_k, and R_k
   has min(n_k, s) - 1 rows. For a small class f_k = 0, and R_k is its deviations with the
   redundant one folded into the others.

Shapes: n rows, c classes, p features, s = min(n, p) axes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.linalg

from facebench.methods.scatter import class_averages, within_class

CHUNK = 2**18  # numbers in a working array; few enough to stay in cache
LEAST_ROWS = 128  # matrix products on fewer rows are slow


class Statistics(NamedTuple):
    """Class statistics along the eigenvectors of the pooled scatter S, in multiples of `unit`.

    There S = diag(spectrum), and class k's scatter is S_k = floors[k] I + R_k' R_k.
    """

    origin: np.ndarray  # (p,) the mean row
    unit: float
    axes: np.ndarray  # (p, s) orthonormal
    spectrum: np.ndarray  # (s,) ascending
    counts: np.ndarray  # (c,)
    centres: np.ndarray  # (c, s) class means
    traces: np.ndarray  # (c,) trace of S_k
    floors: np.ndarray  # (c,) least eigenvalue of S_k
    ranks: np.ndarray  # (c,) rows in R_k
    roots: np.ndarray  # (sum of ranks + 1, s) each R_k in turn, then a row of zeros

    def padded_roots(self, classes: np.ndarray, rank: int) -> np.ndarray:
        """R_k for each of `classes`, padded with zero rows to the shape (classes, rank, s)."""
        first, row = (self.ranks.cumsum() - self.ranks)[classes, None], np.arange(rank)
        return self.roots[np.where(row < self.ranks[classes, None], first + row, -1)]


def class_statistics(X: np.ndarray, person: np.ndarray) -> tuple[Statistics, np.ndarray]:
    """The statistics of X, shape (n, p), and each row less its class's mean, shape (n, s).

    `person` numbers the classes from 0, with no gaps.
    """
    # 1. Work in the span of the centred rows.
    origin = X.mean(axis=0)
    rows = np.subtract(X, origin, order="C")
    unit = float(max(rows.max(), -rows.min())) or 1.0
    rows /= unit
    span = None
    if len(rows) < len(origin):
        span, triangle = scipy.linalg.qr(rows.T, overwrite_a=True, mode="economic")
        rows = triangle.T

    # 2. Turn to the eigenvectors of the pooled scatter.
    # A second pass makes even a distant class's deviations sum to zero.
    deviations = within_class(within_class(rows, person), person)
    spectrum, axes = np.linalg.eigh(deviations.T @ deviations)
    deviations, centres = deviations @ axes, class_averages(person) @ rows @ axes
    if span is not None:
        for part in slices(len(span), len(axes)):  # in place, since the span is as large as X
            span[part] = span[part] @ axes
        axes = span

    # 3. Write each class's scatter as a multiple of I plus a few rows.
    counts = np.bincount(person)
    by_class = np.split(deviations[person.argsort(kind="stable")], counts.cumsum()[:-1])
    floors, roots = zip(*map(_floor_and_root, by_class), strict=True)
    statistics = Statistics(
        origin=origin,
        unit=unit,
        axes=axes,
        spectrum=spectrum.clip(0),
        counts=counts,
        centres=centres,
        traces=np.bincount(person, np.vecdot(deviations, deviations)),
        floors=np.array(floors),
        ranks=np.array([len(root) for root in roots]),
        roots=np.vstack([*roots, np.zeros_like(spectrum)]),
    )
    return statistics, deviations


def _floor_and_root(deviations: np.ndarray) -> tuple[float, np.ndarray]:
    count, size = deviations.shape
    if count <= size:  # rows that sum to zero have one to spare
        return 0.0, deviations[1:] - deviations[0] / (np.sqrt(count) + 1)
    values, vectors = np.linalg.eigh(deviations.T @ deviations)
    values = values.clip(0)
    return values[0], (vectors * np.sqrt(values - values[0])).T[1:]


def slices(count: int, width: int, least: int = LEAST_ROWS) -> Iterator[slice]:
    """Cut `count` rows of `width` numbers into chunks."""
    step = max(least, CHUNK // width)
    return (slice(start, start + step) for start in range(0, count, step))
