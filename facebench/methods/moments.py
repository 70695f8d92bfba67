"""People's means and the scatter about them, gathered from one batch of rows after another."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from scipy.sparse import csc_array
from sklearn.base import BaseEstimator

from facebench.methods.base import checked_unlabelled

Batches = Iterable[tuple[np.ndarray, np.ndarray]]  # rows, and the number of each row's person


class Means:
    """The mean row of each person, in memory that does not grow with the number of rows."""

    def __init__(self, n_people: int) -> None:
        self.counts = np.zeros(n_people)
        self._sums = np.zeros((n_people, 0))

    @classmethod
    def of(cls, batches: Batches, n_people: int) -> Self:
        gathered = cls(n_people)
        for rows, person in batches:
            gathered.add(rows, person)
        return gathered

    def add(self, rows: np.ndarray, person: np.ndarray) -> None:
        if not self.counts.any():
            self._sums = np.zeros((len(self.counts), rows.shape[1]))
        present, place, counts = np.unique(person, return_inverse=True, return_counts=True)
        adding = csc_array((np.ones(len(rows), rows.dtype), place, np.arange(len(rows) + 1)))
        self._sums[present] += adding @ rows
        self.counts[present] += counts

    @property
    def means(self) -> np.ndarray:
        return self._sums / self.counts[:, None]

    @property
    def mean(self) -> np.ndarray:
        """Of all rows."""
        return self.counts @ self.means / self.counts.sum()


class Moments(Means):
    """Means, and scatter. Products have the rows' own precision, so float32 is twice as fast."""

    def add(self, rows: np.ndarray, person: np.ndarray) -> None:
        if not self.counts.any():
            # Measured from near their mean, rows lose no digits to it.
            self._origin = rows.mean(axis=0)
            self._products = np.zeros((rows.shape[1], rows.shape[1]))
        shifted = rows - self._origin
        super().add(shifted, person)
        self._products += shifted.T @ shifted

    @property
    def means(self) -> np.ndarray:
        return super().means + self._origin

    @property
    def within(self) -> np.ndarray:
        """Sw: the sum over rows of the scatter about their own person's mean."""
        weighted = super().means * np.sqrt(self.counts)[:, None]
        return self._products - weighted.T @ weighted

    @property
    def between(self) -> np.ndarray:
        """Rows B, at most one for each person, such that B'B is the between-class scatter."""
        factor = (self.means - self.mean) * np.sqrt(self.counts)[:, None]
        return factor if len(factor) <= factor.shape[1] else np.linalg.qr(factor).R

    @property
    def rounding(self) -> np.ndarray:
        """For each feature, a bound on the error of its scatter."""
        return 64 * float(np.finfo(self._origin.dtype).eps) * self._products.diagonal()


def checked_batches(estimator: BaseEstimator, batches: Batches) -> Batches:
    """The same, checked as `fit` would. Whatever is wrong with rows shows in their extremes."""
    for rows, person in batches:
        checked_unlabelled(estimator, np.array([rows.min(axis=0), rows.max(axis=0)]))
        yield rows, person
