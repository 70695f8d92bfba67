"""Two ways to take products under the inverses of RDA's matrices M = a S + b R'R + level I.

`LowRank` serves small classes. Write Delta for the diagonal part of M.

5. Inverse. By Woodbury's identity, with the small matrix K = I + b R Delta^-1 R' = LL',

       M^-1 = Delta^-1 - F'F        F = sqrt(b) L^-1 R Delta^-1        ln |M| = ln |Delta| + ln |K|

6. Quick forms. Multiplied out, a form is a sum of terms that each pair something of the class with
   something of the row. A few matrix products give it for all classes and rows.
7. Precise forms. Step 6 subtracts, and can lose digits. For a chosen class and vectors U, factorise

       [ sqrt(b) Delta^-1/2 R'    Delta^-1/2 U' ]  =  Q [ T1  T2 ]
       [           I                   0        ]       [ 0   T3 ]

   Then K = T1'T1, and U M^-1 U' = T3'T3, a sum of squares. Each U may have its own ridge.
   Prediction uses step 6, and this step where six digits or more would cancel.

`Rotated` serves large classes, as Friedman does.

8. Rotation. The eigenvectors of pooling S + (1 - pooling) S_k make M diagonal for every shrinkage
   and every ridge, so its forms are weighted sums of products.

A solver serves k classes at q settings. It is made from the class means (k, s), the diagonal of
a S (q, s), b (q,), each class's R (k, r, s) and the levels (k, q). Its vectors lie along the s
axes, where S is diagonal, and come in t sets of g.
"""

from typing import NamedTuple

import numpy as np

from facebench.methods.rda.statistics import slices


class Products(NamedTuple):
    """Products under M^-1 of vectors v_1..v_g, and of m = the set's anchor less the class mean."""

    vv: np.ndarray  # (g, g, k, q, t)
    vm: np.ndarray  # (g, k, q, t)
    mm: np.ndarray  # (k, q, t)
    terms: np.ndarray  # (g, k, q, t) the size of what was added and subtracted to get them


class LowRank:
    """For small classes: M is a diagonal plus a few rows, and so is its inverse."""

    def __init__(
        self,
        centres: np.ndarray,
        pooled: np.ndarray,
        b: np.ndarray,
        roots: np.ndarray,
        levels: np.ndarray,
    ) -> None:
        # 5. By Woodbury's identity, M^-1 = diag(weights) - F'F, through K = LL'.
        self._centres, self._pooled, self._b, self._roots = centres, pooled, b, roots
        self._weights = 1 / (pooled + levels[..., None])
        weighted = roots[:, None] * self._weights[:, :, None]
        capacitance = np.eye(roots.shape[1]) + b[:, None, None] * (weighted @ roots[:, None].mT)
        lower = np.linalg.cholesky(capacitance)
        self._factors = np.sqrt(b)[:, None, None] * np.linalg.inv(lower) @ weighted
        self.log_det = _log_det_from_triangle(lower) - np.log(self._weights).sum(axis=-1)
        # How much larger than a product its diagonal part can be.
        self.strain = np.linalg.trace(capacitance).clip(1)

    def quick(self, v: np.ndarray, anchors: np.ndarray, place: np.ndarray) -> Products:
        """Of v, shape (g, t, s), where set i has the anchor `anchors[place[i]]`."""
        # 6. Multiply each out, so that matrix products serve all classes and sets at once.
        weights, centres = self._weights, self._centres[:, None]
        weighted_centres = weights * centres
        vv = _each_with_each(weights, v[:, None] * v)
        vm = _each_with_each(weights, v * anchors[place])
        vm -= _each_with_each(weighted_centres, v)
        sizes = _each_with_each(weights, anchors**2)
        sizes += np.vecdot(weighted_centres, centres)[..., None]
        mm = sizes - 2 * _each_with_each(weighted_centres, anchors)
        terms = np.einsum("jj...->j...", vv) + sizes.take(place, axis=-1)

        if width := self._factors[0, ..., 0].size * len(v) * len(place):
            for part in slices(len(weights), width, least=1):
                factors = self._factors[part]
                fm = _each_with_each(factors, anchors) - factors @ centres[part, ..., None]
                fv = _each_with_each(factors, v)
                vv[:, :, part] -= _grams(fv)
                vm[:, part] -= np.einsum("ikqrt,kqrt->ikqt", fv, fm.take(place, axis=-1))
                mm[part] -= np.einsum("kqrj,kqrj->kqj", fm, fm)
        return Products(vv, vm, mm.take(place, axis=-1), terms)

    def precise(
        self, which: np.ndarray, setting: np.ndarray, levels: np.ndarray, vectors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Products among vectors (t, h, s), and ln |M|. Each set has its own matrix and level."""
        # 7. A QR factorisation gives the products as sums of squares, with no subtraction.
        diagonals = self._pooled[setting] + levels[:, None]
        scales, log_det = 1 / np.sqrt(diagonals[:, None]), np.log(diagonals).sum(axis=1)
        (count, h, s), rank = vectors.shape, self._roots.shape[1]
        gram = np.empty((count, h, h))
        for part in slices(count, (rank + h) * (s + rank), least=1):
            root_scales = np.sqrt(self._b[setting[part], None, None]) * scales[part]
            stacked = np.zeros((len(root_scales), rank + h, s + rank))
            stacked[:, :rank, :s] = self._roots[which[part]] * root_scales
            stacked[:, :rank, s:] = np.eye(rank)
            stacked[:, rank:, :s] = vectors[part] * scales[part]
            triangle = np.asarray(np.linalg.qr(stacked.mT, mode="r"))
            log_det[part] += _log_det_from_triangle(triangle[:, :rank, :rank])
            gram[part] = triangle[:, rank:, rank:].mT @ triangle[:, rank:, rank:]
        return gram, log_det


class Rotated:
    """For large classes: M is diagonal along its own eigenvectors.

    The settings must share a pooling, and so the ratio of a to b. They then share the eigenvectors.
    """

    def __init__(
        self,
        centres: np.ndarray,
        pooled: np.ndarray,
        b: np.ndarray,
        roots: np.ndarray,
        levels: np.ndarray,
    ) -> None:
        # 8. One eigendecomposition for each class serves every shrinkage.
        values, self._axes = np.linalg.eigh(np.diag(pooled[0]) + b[0] * (roots.mT @ roots))
        self._centres = centres
        self._values = values.clip(pooled[0, 0])[:, None] * (b / b[0])[:, None]
        self._weights = 1 / (self._values + levels[..., None])
        self.log_det = -np.log(self._weights).sum(axis=-1)
        self.strain = np.ones_like(self.log_det)

    def quick(self, v: np.ndarray, anchors: np.ndarray, place: np.ndarray) -> Products:
        """As for `LowRank`."""
        g, shape = len(v), (*self.log_det.shape, len(place))
        vv, vm, mm = np.empty((g, g, *shape)), np.empty((g, *shape)), np.empty(shape)
        for part in slices(len(self._axes), 4 * g * v.size, least=1):
            weights, axes = self._weights[part], self._axes[part]
            u, m = v[:, None] @ axes, (anchors - self._centres[part, None]) @ axes
            vv[:, :, part] = weights @ (u[:, None] * u).mT
            vm[:, part] = weights @ (u * m.take(place, axis=1)).mT
            mm[part] = (weights @ (m * m).mT).take(place, axis=-1)
        return Products(vv, vm, mm, np.einsum("jj...->j...", vv) + mm)

    def precise(
        self, which: np.ndarray, setting: np.ndarray, levels: np.ndarray, vectors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """As for `LowRank`."""
        diagonals = self._values[which, setting] + levels[:, None]
        rotated = np.empty_like(vectors)
        for k in np.unique(which):
            rotated[which == k] = np.tensordot(vectors[which == k], self._axes[k], axes=1)
        return rotated / diagonals[:, None] @ rotated.mT, np.log(diagonals).sum(axis=1)


def _each_with_each(rows: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Dot products of (*A, s) with (*B, t, s), in the shape (*B, *A, t)."""
    flat = rows.reshape(-1, rows.shape[-1]) @ vectors.reshape(-1, vectors.shape[-1]).T
    by_vector = flat.reshape(len(flat), -1, vectors.shape[-2]).swapaxes(0, 1)
    return by_vector.reshape(*vectors.shape[:-2], *rows.shape[:-1], -1)


def _grams(fv: np.ndarray) -> np.ndarray:
    """Dot products among each set's vectors, from (g, k, q, r, t) to (g, g, k, q, t)."""
    if len(fv) < 4:  # too small to repay a BLAS call for each set
        return np.einsum("ikqrt,jkqrt->ijkqt", fv, fv)
    sets = np.ascontiguousarray(fv.transpose(1, 2, 4, 3, 0))
    return (sets.mT @ sets).transpose(3, 4, 0, 1, 2)


def _log_det_from_triangle(triangle: np.ndarray) -> np.ndarray:
    """ln |TT'| for a stack of triangular T."""
    return 2 * np.log(abs(np.linalg.diagonal(triangle))).sum(axis=-1)
