"""RDA's distances for rows that are held out, found from the fit to all the rows.

A group is g rows of class j. Their deviations from its mean are d_i, with the mean d. The other
symbols are those of covariances.py, and a star marks a value without the group.

9.  What the scatters lose. With tau = sqrt(n_j / (n_j - g)), both S_j and S lose V'V, and the mean
    of class j moves away from the group:

        v_i = d_i + (tau - 1) d          the rows of V
        z_i = d_i + (tau^2 - 1) d        row i less the new mean of class j

    For any other class, z_i = d_i + mean_j - mean_k as before.
10. The held-out matrix. Counts and priors lose g, and traces lose trace(V'V). So

        M_k* = M_k - beta V'V - delta I
        beta = a + b,  delta = shrinkage trace(V'V) / p                for k = j
        beta = a,      delta = shrinkage pooling trace(V'V) / p        otherwise

    Every eigenvalue of M_k* is at least m = a e* + b f_k* + r_k - delta. Here e* = min(e) (1 - h),
    where h, the group's leverage, is the largest eigenvalue of V S^-1 V'; e* is 0 if S is singular.
    f_j* follows from S_j in the same way, and the other f_k do not change.
11. Downdate. Take out one v at a time. By the Sherman-Morrison formula, with the pivot
    pi = 1 - beta v'M^-1 v, each form u'M^-1 w gains beta (u'M^-1 v) (v'M^-1 w) / pi, and ln |M|
    gains ln pi. Only forms are touched, never vectors of length s.
12. Bound, then verify. The term delta I alone gives each class and group a diagonal of its own,
    which would rule out step 6. So first leave it out, and let N = M_k - beta V'V give the distance
    E, with the quadratic part Q. With eps = delta / m, N / (1 + eps) <= M_k* <= N, and therefore

        E - s eps  <=  D_k  <=  E + Q eps

    The bounds are widened to allow for rounding. A row is right if its own class's upper bound is
    below every other lower bound, and wrong if some other upper bound is below its own lower bound.
    That settles most rows. For the rest, the classes that could still win go through step 7 or 8,
    and then step 11, with the true ridge r_k - delta.

Shapes: c classes, q settings, s axes, t groups of g rows.
"""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from facebench.methods.rda.covariances import Covariances, Forms, blend
from facebench.methods.rda.statistics import Statistics, slices

ROUNDING = 1e-15  # error in a matrix, relative to its trace
QUICK_ROUNDING = 1e-13  # least error in a quick form, relative to its terms; generous
TIE = 1e-10  # distances this close, relatively, are left to a refit
LEAST_HELD = 100  # rows in a batch, however many classes there are
LARGEST_DOWNDATE = 64  # the cost of a downdate grows as g^3, so larger groups are refitted


class Groups(NamedTuple):
    """Groups of equal size, and what holding out each one does to the scatters."""

    members: np.ndarray  # (g, t) positions in X
    person: np.ndarray  # (t,)
    deviations: np.ndarray  # (g, t, s) from the class mean
    stretch: np.ndarray  # (t,) see _stretched; the pooled and the own scatter both lose V'V
    lost_trace: np.ndarray  # (t,)
    pooled_floor: np.ndarray  # (t,) at most the least eigenvalue of S - V'V
    own_floor: np.ndarray  # (t,) the same for the own class's scatter

    def own_places(self, shape: tuple[int, ...]) -> np.ndarray:
        """For `take` and `put` on shape (..., c, q, t): the own classes, as (..., 1, q, t)."""
        *outer, c, q, t = shape
        first = np.arange(prod(outer)).reshape(*outer, 1, 1, 1) * c + self.person
        return first * (q * t) + np.arange(q * t).reshape(q, t)


def in_batches(
    statistics: Statistics,
    deviations: np.ndarray,
    person: np.ndarray,
    group: np.ndarray,
    n_settings: int,
) -> Iterator[Groups]:
    """Every group that is small enough to downdate, a chunk at a time."""
    sizes = np.bincount(group)[group]
    order = np.lexsort((group, person))
    for g in np.unique(sizes[sizes <= LARGEST_DOWNDATE]):
        members = order[sizes[order] == g].reshape(-1, g).T
        own = person[members[0]]

        # 9. Write what a group takes from the scatters as V'V.
        count = statistics.counts[own]
        stretch = np.sqrt(count / np.maximum(count - g, 1))
        v = _stretched(deviations[members], stretch[:, None])
        own_floor = np.zeros(len(own))
        for k in np.intersect1d(own, np.flatnonzero(statistics.floors)):
            of_class = deviations[person == k]
            values, vectors = np.linalg.eigh(of_class.T @ of_class)
            own_floor[own == k] = _floor_without(values, v[:, own == k] @ vectors)
        lost_trace, pooled_floor = (
            np.vecdot(v, v).sum(axis=0),
            _floor_without(statistics.spectrum, v),
        )

        width = g * g * max(3 * n_settings * len(statistics.counts), len(statistics.spectrum))
        for part in slices(len(own), width, least=LEAST_HELD // g):
            yield Groups(
                members[:, part],
                own[part],
                deviations[members[:, part]],
                stretch[part],
                lost_trace[part],
                pooled_floor[part],
                own_floor[part],
            )


def _stretched(vectors: np.ndarray, stretch: np.ndarray, axis: int = 0) -> np.ndarray:
    """A group's vectors with their mean stretched. Once turns deviations to V, and twice to z."""
    if vectors.shape[axis] == 1:
        return vectors * stretch
    return vectors + (stretch - 1) / vectors.shape[axis] * vectors.sum(axis=axis, keepdims=True)


def _floor_without(values: np.ndarray, v: np.ndarray) -> np.ndarray:
    """A lower bound on the eigenvalues of diag(values) - V'V, for ascending values."""
    if values[0] <= ROUNDING * values[-1]:
        return np.zeros(v.shape[1])
    whitened = (v / np.sqrt(values)).swapaxes(0, 1)
    leverage = np.linalg.eigvalsh(whitened @ whitened.mT)[:, -1]
    return values[0] * (1 - leverage).clip(0)


class _Downdated:
    """Matrices as they stand without a group.

    The index arrays `classes`, `setting` and `held` broadcast, and so does `own`, which says
    whether the group is of that class.
    """

    def __init__(
        self,
        covariances: Covariances,
        groups: Groups,
        classes: np.ndarray,
        setting: np.ndarray,
        held: np.ndarray,
        own: np.ndarray | bool,
    ) -> None:
        # 10. Counts, priors and traces lose the group too, and the ridge follows the trace.
        statistics, g = covariances.statistics, len(groups.members)
        a, b, pooling = covariances.a[setting], covariances.b[setting], covariances.pooling[setting]
        self.covariances, self._matrices = covariances, classes * len(covariances.a) + setting
        self.share = a + b * own
        counts = statistics.counts[classes] - g * own
        self.weight = blend(counts, statistics.counts.sum() - g, pooling)
        self.prior = counts if covariances.priors is None else covariances.priors[classes]
        lost_trace = blend(own, 1, pooling) * groups.lost_trace[held]
        lost_ridge = covariances.shrinkage[setting] / covariances.n_features * lost_trace
        self.ridge = self.among(covariances.ridges) - lost_ridge
        floors = statistics.floors[classes]
        if np.any(own):
            floors = np.where(own, groups.own_floor[held], floors)
        self.least = self.ridge + a * groups.pooled_floor[held] + b * floors
        self.excess = lost_ridge / self.least
        resolution = np.where(counts > 0, self.among(covariances.resolution), -np.inf)
        self.maybe_singular = self.least <= 2 * resolution

    def among(self, values: np.ndarray) -> np.ndarray:
        """Each matrix's entry among `values`, which have the shape (c, q)."""
        return values.take(self._matrices)

    def distances(self, forms: Forms) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """D_k less a constant, and its quadratic part, for each row; and the pivots.

        `forms` are under the matrices that still hold V'V, and are overwritten.
        """
        # 11. Take V'V out one row at a time, by the Sherman-Morrison formula.
        covariances, (vv, vz, zz, log_det) = self.covariances, forms
        constant = log_det - covariances.n_features * np.log(self.weight) - 2 * np.log(self.prior)
        constant = constant + covariances.log_det_outside(self.ridge)
        pivots = np.empty_like(zz)
        for i in range(len(vv)):
            pivots[i], rest = 1 - self.share * vv[i, i], slice(i + 1, None)
            gain = self.share / pivots[i]
            zz += gain * vz[i] ** 2
            vz[rest] += gain * vv[rest, i, None] * vz[i]
            vv[rest, rest] += gain * vv[rest, i, None] * vv[i, rest]
            constant = constant + np.log(pivots[i])
        quadratic = self.weight * zz
        return quadratic + constant, quadratic, pivots

    def bounds(self, forms: Forms, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Bounds on distances, shape (g, c, q, t), from quick forms with the full fit's ridges."""
        distance, quadratic, pivots = self.distances(forms)

        def worst(values: np.ndarray) -> np.ndarray:  # one allowance serves all classes
            return values.max(axis=-3, keepdims=True)

        pivot, strain = pivots.min(axis=(0, 1)), worst(self.among(self.covariances.strain))
        error = (QUICK_ROUNDING + ROUNDING * np.sqrt(strain)) / pivot  # the root bounds cond(L)
        cancellation = error * strain
        size = worst(abs(quadratic)) + self.covariances.n_features
        slack = (worst(self.rounding) + cancellation) * size
        slack += error * worst(self.weight) * worst(terms)

        # 12. The true matrix has a little less ridge: it lies between M / (1 + excess) and M.
        low = distance - slack - self.covariances.n_axes * self.excess
        high = distance + slack + (quadratic + slack) * self.excess
        trusted = (pivot > 0) & (cancellation < 0.1)
        low[..., ~trusted[0]], high[..., ~trusted[0]] = -np.inf, np.inf
        return low, high

    @property
    def rounding(self) -> np.ndarray:
        """How far, relatively, rounding can move a distance in a refit."""
        return TIE + ROUNDING * self.among(self.covariances.traces) / self.least


def quick_bounds(
    covariances: Covariances, groups: Groups
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Bounds on every distance, shape (g, c, q, t), and where no matrix can be singular, (q, t)."""
    statistics, stretch = covariances.statistics, groups.stretch
    present, place = np.unique(groups.person, return_inverse=True)
    dd, dm, mm, terms = covariances.quick_products(
        groups.deviations, statistics.centres[present], place
    )
    # Stretching is linear, so it can be done to the products, which are smaller than the vectors.
    vv = _stretched(_stretched(dd, stretch), stretch, axis=1)
    classes, setting, held = np.ix_(*map(np.arange, mm.shape))

    # For its own class, a row's z is its v stretched again.
    own = groups.own_places(terms.shape)
    owners = _Downdated(covariances, groups, groups.person[held], setting, held, own=True)
    own_vv = vv.take(groups.own_places(vv.shape))
    own_vz = _stretched(own_vv, stretch, axis=1)
    own_zz = np.einsum("jj...->j...", _stretched(own_vz, stretch))
    forms = Forms(own_vv, own_vz, own_zz, owners.among(covariances.log_det))
    own_low, own_high = owners.bounds(forms, terms.take(own))

    # For the others, z = d + m. The own class goes through this too, and is then overwritten.
    dz = dd + dm[:, None]
    zz = np.einsum("jj...->j...", dz) + dm + mm
    forms = Forms(vv, _stretched(dz, stretch), zz, covariances.log_det[..., None])
    rivals = _Downdated(covariances, groups, classes, setting, held, own=False)
    low, high = rivals.bounds(forms, terms)
    low.put(own, own_low)
    high.put(own, own_high)
    return low, high, ~(owners.maybe_singular[0] | rivals.maybe_singular.any(axis=0))


def full_distances(
    covariances: Covariances,
    groups: Groups,
    classes: np.ndarray,
    setting: np.ndarray,
    held: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Chosen distances, with their true ridges, less and plus their rounding."""
    own, centres = classes == groups.person[held], covariances.statistics.centres
    downdated = _Downdated(covariances, groups, classes, setting, held, own)
    deviations, stretch = groups.deviations[:, held], groups.stretch[held, None]
    v = _stretched(deviations, stretch)
    between = centres[groups.person[held]] - centres[classes]
    z = np.where(own[:, None], _stretched(v, stretch), deviations + between)
    forms = covariances.precise_forms(classes, setting, downdated.ridge, v, z)
    distance, quadratic, pivots = downdated.distances(forms)
    # QR works on square roots, so it magnifies rounding by only the root of the strain.
    strain = covariances.strain[classes, setting] * (1 + downdated.excess)
    relative = downdated.rounding + ROUNDING * np.sqrt(strain) / pivots.min(axis=0)
    slack = relative * (abs(quadratic) + covariances.n_features)
    return distance - slack, distance + slack
