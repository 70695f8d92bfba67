"""Projections of a set of rows less any one, found from the principal axes of the whole set.

Leave-one-out fits to n sets that each lack one row. All of them lie in the span of the whole set,
so they can be written once in at most n coordinates, where their scatters are nearly diagonal.
`Span` does that for Eigenfaces, Fisherfaces and classifiers, and `PcldaFolds` for Pc-LDA.

Pc-LDA divides each pixel by the root of its mean, and every fold has its own mean. So rows are
scaled once, by the whole set's mean, and a fold weighs each pixel by w = that mean / its own. With
Q the axes, and T and B the fold's total and between-class scatter along them (see
discriminants.py), the solutions in pixels are S Q diag(w), where

    S (T + ridge I) = B - S E T,        E = Q diag(w - 1) Q'

E is of the order of 1/n, so each round of this equation gains about three digits. Rounds after
the first are corrections, for which float32 is enough.
"""

import numpy as np
from scipy.linalg.lapack import dlasd4

from facebench.methods.base import checked_unlabelled
from facebench.methods.distances import reciprocal_or_zero, squared_lengths
from facebench.methods.pclda import PhotonCountingLDA
from facebench.methods.scatter import EPSILON, Scatter, class_averages, descending_eigh, mean_row

RESOLVED = 1e-10  # An eigenvalue this far below the rows' energy keeps six digits.
VANISHED = 100 * EPSILON  # One this far below the largest is a zero, rounded.
ORTHOGONAL = 1e-9

MOST_CHANGE = 0.25  # in a pixel's weight; beyond it, rounds are slower than a new fit
CONVERGED = 1e-9  # the size of the next correction, beside the solution
DISTINCT = 1e-5  # Shares nearer than this to 0 or to 1 need the care that a new fit takes.


class Span:
    """Coordinates that keep every row's length, and its dot product with each row of the set.

    They are: one for each principal axis, one for what the mean has beyond those, and the length
    of whatever is left, which is zero within the set.
    """

    def __init__(self, rows: np.ndarray) -> None:
        scatter = Scatter(rows)
        self.values, short = scatter.spectrum
        self.axes = scatter.in_pixels(short)
        self.axes /= np.sqrt(squared_lengths(self.axes))[:, None]
        self.is_resolved = len(short) > 2 and self.values[-1] > RESOLVED * scatter.energy
        self._floor, self._wide = scatter.floor, scatter.wide

        beyond = scatter.mean
        for _ in range(2):  # Rounding leaves a trace of the axes after one pass.
            beyond = beyond - self.axes @ beyond @ self.axes
        length = np.linalg.norm(beyond)
        self._beyond = beyond / length if length > scatter.floor else np.zeros_like(beyond)
        self.coordinates = np.c_[rows @ self.axes.T, rows @ self._beyond, np.zeros(len(rows))]
        self._mean = self.coordinates.mean(axis=0)

    def transform(self, rows: np.ndarray) -> np.ndarray:
        """The coordinates of any rows."""
        inside = np.c_[rows @ self.axes.T, rows @ self._beyond]
        left = squared_lengths(rows) - squared_lengths(inside)
        return np.c_[inside, np.sqrt(left.clip(0))]

    def loss(self, held: int) -> np.ndarray:
        """The vector z, along the axes, such that the scatter loses zz' with this row."""
        n = len(self.coordinates)
        return np.sqrt(n / (n - 1)) * (self.coordinates[held] - self._mean)[:-2]

    def scatter_without(self, held: int, kept: np.ndarray) -> Scatter | None:
        """The scatter of the `kept` coordinates, which are all but one. None, if in doubt."""
        values, vectors = _downdated_eigh(self.values, self.loss(held))
        if self._wide and values[-1] < VANISHED * values[0]:  # The row took an axis with it.
            count = len(values) - 1
        elif values[-1] > RESOLVED * self.values[0]:
            count = len(values)
        else:
            return None
        # Equal eigenvalues, or an axis that the row has no part in, leave vectors undetermined.
        if not np.allclose(vectors.sum(axis=1) @ vectors, 1, rtol=0, atol=ORTHOGONAL):
            return None
        spectrum = values[:count], np.pad(vectors[:count], [(0, 0), (0, 2)])
        return Scatter.with_spectrum(kept, spectrum, self._floor)


@np.errstate(all="ignore")
def _downdated_eigh(values: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `descending_eigh` of diag(values) - zz', in n^2 steps where that takes n^3.

    Each new eigenvalue m is a root of the secular equation, sum(z^2 / (values - m)) = 1, and its
    eigenvector is z / (values - m). LAPACK finds the roots for values[0] I less this matrix.
    """
    poles, size = np.sqrt(values[0] - values), z @ z
    direction = z / np.sqrt(size)
    gaps = np.empty((len(values), len(values)))  # m - values
    for index, gap in enumerate(gaps):
        differences, _, sums, failed = dlasd4(index, poles, direction, size)
        np.multiply(differences, np.nan if failed else sums, out=gap)
    roots = values + gaps.diagonal()
    vectors = np.divide(z, gaps, out=gaps)
    vectors /= np.sqrt(squared_lengths(vectors))[:, None]
    return roots, vectors


class PcldaFolds:
    """Serves every `n_photons`, `n_components` and `center`, but one value of `normalize`."""

    def __init__(self, rows: np.ndarray, normalize: bool) -> None:
        like = PhotonCountingLDA(normalize=normalize)
        self._rows = checked_unlabelled(like, rows)
        self._gains = like.gains(rows)
        scaled = rows * self._gains[:, None]
        self._mean = mean_row(scaled)
        self._scales = reciprocal_or_zero(np.sqrt(self._mean))
        scaled *= self._scales
        self._span = Span(scaled)
        self._single_axes = self._span.axes.astype(np.float32)

    def fit_without(
        self, held: int, estimator: PhotonCountingLDA, labels: np.ndarray
    ) -> np.ndarray | None:
        """`estimator.fit_transform` of the other rows, with these labels. None, if in doubt."""
        n, person = len(labels), np.unique(labels, return_inverse=True)[1]
        ridge = n / estimator.n_photons  # It keeps shares from 1.
        if not self._span.is_resolved or ridge < DISTINCT * self._span.values[0]:
            return None
        mean = self._mean + (self._mean - self._rows[held] * self._gains[held]) / n
        if (abs(self._mean - mean) > MOST_CHANGE * mean).any() or not person.any():
            return None
        changes = (self._mean - mean) * reciprocal_or_zero(mean)  # w - 1

        centred = np.delete(self._span.coordinates[:, :-2], held, axis=0)
        centred -= mean_row(centred)
        between = np.sqrt(np.bincount(person))[:, None] * (class_averages(person) @ centred)
        in_pixels, on_axes = self._solve(between, held, ridge, changes)
        shares, mixtures = descending_eigh(on_axes @ between.T)
        count = min(person.max(), centred.shape[1])
        if shares[count - 1] < DISTINCT:
            return None

        vectors = mixtures[:count] @ in_pixels
        vectors *= (1 + changes) * self._scales
        components = estimator.adopt(vectors.copy(), mean, len(between)).components_
        kept = len(components)
        lengths = np.vecdot(components, vectors[:kept])[:, None]  # with their signs
        features = centred @ (mixtures[:kept] @ on_axes / lengths).T
        return features if estimator.center else features + components @ mean

    def _solve(
        self, between: np.ndarray, held: int, ridge: float, changes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """S Q, and S (I + E): the solutions' products with the axes."""
        inverses, z = 1 / (self._span.values + ridge), self._span.loss(held)
        whitened = z * inverses

        def divided(rows: np.ndarray) -> np.ndarray:
            """rows (T + ridge I)^-1, by the Sherman-Morrison formula."""
            return rows * inverses + np.outer(rows @ whitened / (1 - z @ whitened), whitened)

        on_axes = divided(between)
        in_pixels = on_axes @ self._span.axes
        size = np.linalg.norm(in_pixels)  # Corrections are relative to it, to fit in float32.
        correction, changes = (in_pixels / size).astype(np.float32), changes.astype(np.float32)
        while np.linalg.norm(weighted := correction * changes) > CONVERGED:
            leak = weighted @ self._single_axes.T
            kept = ridge * divided(leak)  # leak T (T + ridge I)^-1 is leak less this
            correction = (kept - leak).astype(np.float32) @ self._single_axes
            on_axes += size * kept
            in_pixels += size * correction
        return in_pixels, on_axes
