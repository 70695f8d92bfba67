"""RDA at one pooling and shrinkage: each class's matrix is a diagonal plus a few rows.

Steps are numbered as in docs/rda.md. Shapes: c classes, p features, s axes, t sets of vectors.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from facebench.methods.rda_summary import LEAST_ROWS, Summary, slices

SINGULAR = 1e-13  # an eigenvalue this far below its matrix's trace is not told from zero
CANCELLED = 1e-6  # a difference this far below its terms is worked out again


class Forms(NamedTuple):
    """Products under M^-1 of vectors v_1..v_h and z_1..z_g; the last axes index M and the set."""

    vv: np.ndarray  # (h, h, ...) v_i' M^-1 v_j
    vz: np.ndarray  # (h, g, ...) v_i' M^-1 z_j
    zz: np.ndarray  # (g, ...) z_j' M^-1 z_j
    log_det: np.ndarray  # (...) ln |M| along the s axes


class _Inverses(NamedTuple):
    """M_k^-1 = diag(weights[k]) - F_k' F_k for every class."""

    weights: np.ndarray  # (c, s)
    blocks: list[tuple[np.ndarray, np.ndarray]]  # classes of like rank, and their F_k, padded
    log_det: np.ndarray  # (c,)
    strain: np.ndarray  # (c,) how much larger than M_k^-1 its two terms can be


class Model:
    """The matrices M_k = W_k Sigma_k(pooling, shrinkage) = a S + b S_k + r_k I."""

    def __init__(
        self, summary: Summary, pooling: float, shrinkage: float, priors: np.ndarray | None
    ) -> None:
        self.summary, self.pooling, self.shrinkage = summary, pooling, shrinkage
        self.priors = priors
        self.n_features, self.n_axes = summary.axes.shape
        # 4. Split M_k into a diagonal, which takes the ridge r_k, and b R_k' R_k.
        self.a = (1 - shrinkage) * pooling
        self.b = (1 - shrinkage) * (1 - pooling)
        self.traces = self.blend(summary.traces, summary.traces.sum())
        self.ridges = self.ridge(self.traces)
        self._ranks = summary.ranks * (self.b > 0)

    def blend(self, own: np.ndarray, pooled: np.ndarray | float) -> np.ndarray:
        return (1 - self.pooling) * own + self.pooling * pooled

    def ridge(self, trace: np.ndarray) -> np.ndarray:
        return self.shrinkage / self.n_features * trace

    def _diagonals(self, classes: np.ndarray, ridges: np.ndarray) -> np.ndarray:
        level = self.b * self.summary.floors[classes] + ridges
        return self.a * self.summary.spectrum + level[:, None]

    @cached_property
    def resolution(self) -> np.ndarray:
        """For each class, the eigenvalue of M_k at or below which it counts as singular."""
        summary = self.summary
        # The second term is the scatter that rounding leaves among identical rows.
        between = summary.counts @ np.vecdot(summary.centres, summary.centres)
        return SINGULAR * self.traces + SINGULAR**2 * between

    @property
    def singular(self) -> np.ndarray:
        """For each class, whether M_k is singular."""
        least = self.a * self.summary.spectrum[0] + self.b * self.summary.floors + self.ridges
        return least <= self.resolution

    def scores(self, X: np.ndarray) -> np.ndarray:
        """-D_k / 2, from shape (n, p) to (n, c)."""
        summary = self.summary
        weights = self.blend(summary.counts, summary.counts.sum())
        priors = summary.counts if self.priors is None else self.priors
        constants = (
            self._inverses.log_det
            + self.log_det_outside(self.ridges)
            + self.n_features * (2 * np.log(summary.unit) - np.log(weights))
            - 2 * np.log(priors / priors.sum())
        )
        scores = np.empty((len(X), len(weights)))
        for part in slices(len(X), max(len(weights), self.n_features)):
            centred = (X[part] - summary.origin) / summary.unit
            rows = centred @ summary.axes
            distances = self._distances(rows)
            if self.n_axes < self.n_features:
                centred -= rows @ summary.axes.T
                distances += np.vecdot(centred, centred)[:, None] / self.ridges
            scores[part] = -(weights * distances + constants) / 2
        return scores

    def log_det_outside(self, ridges: np.ndarray) -> np.ndarray | float:
        """The part of ln |M| from outside the span of the data, where M is its ridge alone."""
        outside = self.n_features - self.n_axes
        return outside * np.log(ridges) if outside else 0.0

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        forms, terms = self.quick_forms(np.empty((0, *rows.shape)), rows[None])
        distances = forms.zz[0]
        classes, which = np.nonzero(distances < CANCELLED * terms[0])
        for part in slices(len(classes), self.n_axes):
            k, i = classes[part], which[part]
            z = rows[i] - self.summary.centres[k]
            precise = self.precise_forms(k, self.ridges[k], np.empty((0, *z.shape)), z[None])
            distances[k, i] = precise.zz[0]
        return distances.T

    @cached_property
    def _inverses(self) -> _Inverses:
        # 5. Invert by Woodbury's identity, through K = I + b R diag(w) R' = LL'.
        everyone = np.arange(len(self.ridges))
        diagonals = self._diagonals(everyone, self.ridges)
        weights, log_det = 1 / diagonals, np.log(diagonals).sum(axis=1)
        blocks, strain = [], np.ones(len(everyone))
        for classes, rank in _batches(self._ranks, lambda rank: 4 * rank * LEAST_ROWS):
            if rank:
                roots = np.sqrt(self.b) * self.summary.padded_roots(classes, rank)
                weighted = roots * weights[classes, None]
                capacitance = np.eye(rank) + weighted @ roots.mT
                lower = np.linalg.cholesky(capacitance)
                blocks.append((classes, np.linalg.inv(lower) @ weighted))
                log_det[classes] += _log_det_from_triangle(lower)
                strain[classes] = np.linalg.trace(capacitance)
        return _Inverses(weights, blocks, log_det, strain)

    @property
    def strain(self) -> np.ndarray:
        """For each class, the factor by which `quick_forms` can magnify rounding."""
        return self._inverses.strain

    def quick_forms(self, v: np.ndarray, x: np.ndarray) -> tuple[Forms, np.ndarray]:
        """Forms of v, shape (h, t, s), and z = x - mean_k, x of shape (g, t, s), for every class.

        The last axes are (c, t). Also gives the size of the terms that were subtracted to get `zz`.
        """
        # 6. Multiply out each form, so that matrix products serve all classes and rows at once.
        weights, blocks, log_det, _ = self._inverses
        centres = self.summary.centres
        pulls = weights * centres
        terms = weights @ (x * x).mT + np.vecdot(pulls, centres)[:, None]
        zz = terms - 2 * pulls @ x.mT
        vz = weights @ (v[:, None] * x).mT - (pulls @ v.mT)[:, None]
        vv = weights @ (v[:, None] * v).mT
        for classes, factors in blocks:
            fv, fz = _products(factors, v), _products(factors, x)
            fz -= np.vecdot(factors, centres[classes, None])[..., None, None]
            zz[:, classes] -= np.einsum("krjt,krjt->jkt", fz, fz)
            vz[:, :, classes] -= np.einsum("krit,krjt->ijkt", fv, fz)
            vv[:, :, classes] -= np.einsum("krit,krjt->ijkt", fv, fv)
        return Forms(vv, vz, zz, log_det[:, None]), terms

    def precise_forms(
        self, classes: np.ndarray, ridges: np.ndarray, v: np.ndarray, z: np.ndarray
    ) -> Forms:
        """Forms of v, shape (h, t, s), and z, (g, t, s), each set with its own class and ridge."""
        # 7. A QR factorisation gives the same forms as sums of squares, with no subtraction.
        diagonals = self._diagonals(classes, ridges)
        scales, log_det = diagonals[:, None] ** -0.5, np.log(diagonals).sum(axis=1)
        vectors = np.concatenate([v, z]).swapaxes(0, 1) * scales
        h, count, s = len(v), vectors.shape[1], self.n_axes
        gram = np.empty((len(classes), count, count))
        for sets, rank in _batches(self._ranks[classes], lambda rank: (rank + count) * (s + rank)):
            whitened = vectors[sets]
            if rank:
                roots = np.sqrt(self.b) * self.summary.padded_roots(classes[sets], rank)
                stacked = np.zeros((len(sets), rank + count, s + rank))
                stacked[:, :rank, :s], stacked[:, :rank, s:] = roots * scales[sets], np.eye(rank)
                stacked[:, rank:, :s] = whitened
                triangle = np.linalg.qr(stacked.mT, mode="r")
                log_det[sets] += _log_det_from_triangle(triangle[:, :rank, :rank])
                whitened = triangle[:, rank:, rank:].mT
            gram[sets] = whitened @ whitened.mT
        gram = gram.T
        return Forms(gram[:h, :h], gram[:h, h:], np.einsum("jjt->jt", gram[h:, h:]), log_det)


def _batches(ranks: np.ndarray, width: Callable[[int], int]) -> Iterator[tuple[np.ndarray, int]]:
    """Positions whose ranks are within a factor of two, a chunk at a time, and their highest rank.

    `width(rank)` is how many numbers one position needs.
    """
    octaves = np.frexp(ranks)[1]
    for octave in np.unique(octaves):
        alike = np.flatnonzero(octaves == octave)
        rank = int(ranks[alike].max())
        for part in slices(len(alike), width(rank) or 1, least=1):
            yield alike[part], rank


def _products(factors: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """(k, r, s) by (g, t, s) to (k, r, g, t), as one matrix product."""
    size = factors.shape[-1]
    flat = factors.reshape(-1, size) @ vectors.reshape(-1, size).T
    return flat.reshape(*factors.shape[:-1], *vectors.shape[:-1])


def _log_det_from_triangle(triangle: np.ndarray) -> np.ndarray:
    """ln |TT'| for a stack of triangular T."""
    return 2 * np.log(abs(np.linalg.diagonal(triangle))).sum(axis=-1)
