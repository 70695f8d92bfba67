"""RDA's class covariances at a few settings, and the distances under them.

A *setting* is a pooling and a shrinkage.

4. Diagonal plus low rank. With z = x - mean_k,

       a   = (1 - shrinkage) pooling
       b   = (1 - shrinkage) (1 - pooling)
       W_k = (1 - pooling) n_k + pooling n
       r_k = shrinkage [(1 - pooling) trace(S_k) + pooling trace(S)] / p        the ridge
       M_k = W_k Sigma_k = a S + b S_k + r_k I = Delta_k + b R_k'R_k
       Delta_k = diag(a e + b f_k + r_k)
       D_k = W_k z' M_k^-1 z + ln |M_k| - p ln W_k - 2 ln prior_k

   A *form* is a product u' M_k^-1 w. Outside the span M_k is r_k I, which adds (p - s) ln r_k to
   ln |M_k|, and |z outside|^2 / r_k to the form. When b = 0, M_k is diagonal. A rough count of
   multiplications chooses which of the two solvers finds a class's forms.

Shapes: c classes, q settings, p features, s axes, t sets of vectors.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from facebench.methods.rda.solvers import LowRank, Products, Rotated
from facebench.methods.rda.statistics import Statistics, slices

Setting = tuple[float, float]

SINGULAR = 1e-13  # an eigenvalue this far below its matrix's trace is not told from zero
CANCELLED = 1e-6  # a difference this far below its terms is worked out again
EIGH_ROWS = 2000  # an eigendecomposition takes as long as rotating this many rows


class Forms(NamedTuple):
    """Products under M^-1 of vectors v_1..v_h and z_1..z_g; the last axes index M and the set."""

    vv: np.ndarray  # (h, h, ...) v_i' M^-1 v_j
    vz: np.ndarray  # (h, g, ...) v_i' M^-1 z_j
    zz: np.ndarray  # (g, ...) z_j' M^-1 z_j
    log_det: np.ndarray  # (...) ln |M| along the s axes


class _Part(NamedTuple):
    """Some classes at some settings, and their solver."""

    classes: np.ndarray
    settings: np.ndarray
    solver: LowRank | Rotated


class Covariances:
    """The matrices M = W_k Sigma_k = a S + b S_k + r I, for each class k and each setting."""

    def __init__(
        self, statistics: Statistics, settings: Sequence[Setting], priors: np.ndarray | None
    ) -> None:
        self.statistics, self.priors = statistics, priors
        self.pooling, self.shrinkage = np.array(settings, dtype=np.float64).T
        self.n_features, self.n_axes = statistics.axes.shape
        # 4. Split M into a S, b R'R and a multiple of I, which takes the ridge r.
        self.a = (1 - self.shrinkage) * self.pooling
        self.b = (1 - self.shrinkage) * (1 - self.pooling)
        self.traces = blend(statistics.traces[:, None], statistics.traces.sum(), self.pooling)
        self.ridges = self.shrinkage / self.n_features * self.traces  # (c, q), like the traces
        self._levels = self.b * statistics.floors[:, None] + self.ridges

    @cached_property
    def resolution(self) -> np.ndarray:
        """The eigenvalue of M at or below which it counts as singular, shape (c, q)."""
        counts, centres = self.statistics.counts, self.statistics.centres
        # The second term is the scatter that rounding leaves among identical rows.
        return SINGULAR * self.traces + SINGULAR**2 * (counts @ np.vecdot(centres, centres))

    @property
    def singular(self) -> np.ndarray:
        """Whether M is singular, shape (c, q)."""
        return self.a * self.statistics.spectrum[0] + self._levels <= self.resolution

    def scores(self, X: np.ndarray) -> np.ndarray:
        """-D_k / 2 at the only setting, from shape (n, p) to (n, c)."""
        statistics, counts = self.statistics, self.statistics.counts
        weights = blend(counts[:, None], counts.sum(), self.pooling)
        priors = counts if self.priors is None else self.priors
        constants = (
            self.log_det
            + self.log_det_outside(self.ridges)
            + self.n_features * (2 * np.log(statistics.unit) - np.log(weights))
            - 2 * np.log(priors / priors.sum())[:, None]
        )
        scores = np.empty((len(X), len(counts)))
        for part in slices(len(X), max(4 * len(counts), self.n_features)):
            centred = (X[part] - statistics.origin) / statistics.unit
            rows = centred @ statistics.axes
            distances = self._distances(rows)
            if self.n_axes < self.n_features:
                centred -= rows @ statistics.axes.T
                distances += np.vecdot(centred, centred) / self.ridges
            scores[part] = -(weights * distances + constants).T / 2
        return scores

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        """z' M^-1 z for z = row - mean_k, from shape (n, s) to (c, n)."""
        origin = np.zeros((1, self.n_axes))
        vv, vm, mm, terms = self.quick_products(rows[None], origin, np.zeros(len(rows), int))
        distances = vv[0, 0] + 2 * vm[0] + mm
        cancelled = np.argwhere(distances < CANCELLED * terms[0])
        for part in slices(len(cancelled), self.n_axes):
            k, setting, i = cancelled[part].T
            z = (rows[i] - self.statistics.centres[k])[None]
            forms = self.precise_forms(k, setting, self.ridges[k, setting], z[:0], z)
            distances[k, setting, i] = forms.zz[0]
        return distances[:, 0]

    @cached_property
    def log_det(self) -> np.ndarray:
        """ln |M| along the s axes, shape (c, q)."""
        return self._joined([part.solver.log_det[..., None] for part in self._parts])[..., 0]

    def log_det_outside(self, ridges: np.ndarray) -> np.ndarray | float:
        """The part of ln |M| from outside the span of the data, where M is its ridge alone."""
        outside = self.n_features - self.n_axes
        return outside * np.log(ridges) if outside else 0.0

    @cached_property
    def strain(self) -> np.ndarray:
        """How much larger than a quick product its terms can be, shape (c, q)."""
        return self._joined([part.solver.strain[..., None] for part in self._parts])[..., 0]

    def quick_products(self, v: np.ndarray, anchors: np.ndarray, place: np.ndarray) -> Products:
        """Of v, shape (g, t, s), under every matrix. Set i has the anchor `anchors[place[i]]`."""
        products = [part.solver.quick(v, anchors, place) for part in self._parts]
        return Products(*map(self._joined, zip(*products, strict=True)))

    def precise_forms(
        self,
        classes: np.ndarray,
        setting: np.ndarray,
        ridges: np.ndarray,
        v: np.ndarray,
        z: np.ndarray,
    ) -> Forms:
        """Of v, shape (h, t, s), and z, (g, t, s). Each set has its class, setting and ridge."""
        levels = self.b[setting] * self.statistics.floors[classes] + ridges
        vectors = np.concatenate([v, z]).swapaxes(0, 1)
        h, count = len(v), len(v) + len(z)
        gram, log_det = np.empty((len(classes), count, count)), np.empty(len(classes))
        owner = self._owners[classes, setting]
        for number in np.unique(owner):
            part, sets = self._parts[number], owner == number
            within = (
                part.classes.searchsorted(classes[sets]),
                part.settings.searchsorted(setting[sets]),
            )
            gram[sets], log_det[sets] = part.solver.precise(*within, levels[sets], vectors[sets])
        gram = gram.T
        return Forms(gram[:h, :h], gram[:h, h:], np.einsum("jjt->jt", gram[h:, h:]), log_det)

    @cached_property
    def _parts(self) -> list[_Part]:
        """Every matrix, shared out among solvers."""
        ranks, everyone = self.statistics.ranks, np.arange(len(self.ridges))
        diagonal, others = np.flatnonzero(self.b == 0), np.flatnonzero(self.b)
        parts = [self._part(LowRank, everyone, diagonal, rank=0)] if len(diagonal) else []
        poolings = [
            others[self.pooling[others] == each] for each in np.unique(self.pooling[others])
        ]
        octaves = np.frexp(ranks)[1]  # ranks within a factor of two are cheap to pad
        for octave in np.unique(octaves) if poolings else ():
            classes = np.flatnonzero(octaves == octave)
            rank = int(ranks[classes].max())
            if self._rotation_pays(rank, len(others) / len(poolings)):
                parts += [self._part(Rotated, classes, settings, rank) for settings in poolings]
            else:
                parts.append(self._part(LowRank, classes, others, rank))
        return parts

    def _part(
        self, kind: type[LowRank | Rotated], classes: np.ndarray, settings: np.ndarray, rank: int
    ) -> _Part:
        statistics, a, b = self.statistics, self.a[settings], self.b[settings]
        roots, levels = statistics.padded_roots(classes, rank), self._levels[classes][:, settings]
        pooled = np.outer(a, statistics.spectrum)
        return _Part(classes, settings, kind(statistics.centres[classes], pooled, b, roots, levels))

    def _rotation_pays(self, rank: int, shrinkages: float) -> bool:
        """By rough costs of holding out every row. The low-rank QR steps grow as rank^2."""
        n = self.statistics.counts.sum()
        return self.n_axes * (n + EIGH_ROWS) < shrinkages * rank * (n + 50 * rank)

    @cached_property
    def _owners(self) -> np.ndarray:
        """Which of the parts holds each matrix, shape (c, q)."""
        owners = np.empty(self.ridges.shape, int)
        for number, part in enumerate(self._parts):
            owners[part.classes[:, None], part.settings] = number
        return owners

    def _joined(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """An array from each part, as one of shape (..., c, q, t)."""
        whole = np.empty((*arrays[0].shape[:-3], *self.ridges.shape, arrays[0].shape[-1]))
        for part, array in zip(self._parts, arrays, strict=True):
            whole[..., part.classes[:, None], part.settings, :] = array
        return whole


def blend(own: np.ndarray | float, pooled: np.ndarray | float, pooling: np.ndarray) -> np.ndarray:
    return (1 - pooling) * own + pooling * pooled
