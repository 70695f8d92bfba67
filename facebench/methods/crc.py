"""Collaborative representation (Zhang, Yang and Feng, 2011)."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.utils import Tags

from facebench.methods.base import Classifier
from facebench.methods.distances import in_blocks, reciprocal_or_zero, squared_lengths
from facebench.methods.scatter import EPSILON
from facebench.parameters import Positive

# Rows have unit length, so below this range the ridge is lost in the rounding of their products.
Ridge = Annotated[Positive, Field(ge=1e-6, le=1e6)]


class CRC(Classifier):
    """Rebuilds a probe from everyone's images, and chooses the person whose part does most.

    The rows of X, shape (n, d), and each probe x are scaled to unit length. The probe's code is

        a = (XX' + ridge I)^-1 X x

    With X_k and a_k the parts of person k, the least |x - X_k' a_k| / |a_k| wins. The score is
    the reciprocal of that ratio, which is finite even for a person with no part in the code.

    Fitted attributes:
        rows_: X's rows at unit length, in order of how many their person has, then of person.
        person_: each row's position in `classes_`.
        inverse_: (XX' + ridge I)^-1 or, if it is smaller, (X'X + ridge I)^-1.
    """

    def __init__(self, ridge: Ridge = 1e-3) -> None:
        self.ridge = ridge

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        given, person = self._training_data(X, y)
        order = np.lexsort((person, np.bincount(person)[person]))
        rows = given[order]
        rows *= _inverse_lengths(rows)[:, None]
        self.rows_, self.person_ = rows, person[order]
        products = rows @ rows.T if len(rows) <= rows.shape[1] else rows.T @ rows
        products[np.diag_indices_from(products)] += self.ridge
        self.inverse_ = np.linalg.inv(products)
        return self

    def class_scores(self, X: ArrayLike) -> np.ndarray:
        return in_blocks(self._scores, self._test_data(X), 5 * len(self.rows_))

    def _scores(self, probes: np.ndarray) -> np.ndarray:
        scales = _inverse_lengths(probes)
        overlaps = self.rows_ @ probes.T * scales
        if len(self.inverse_) == len(self.rows_):
            codes = self.inverse_ @ overlaps
        else:  # (XX' + rI)^-1 X = X (X'X + rI)^-1
            codes = self.rows_ @ (self.inverse_ @ probes.T * scales)

        scores = np.empty((len(self.classes_), len(probes)))
        sizes = np.bincount(self.person_)
        for size in np.unique(sizes):  # people with equally many images go together
            part = slice(*sizes[self.person_].searchsorted([size, size + 1]))
            rows, own, overlap = (
                whole[part].reshape(-1, size, whole.shape[1])
                for whole in (self.rows_, codes, overlaps)
            )
            # |x - X_k' a_k|^2, multiplied out so that no image is rebuilt.
            misses = 1 - 2 * _dots(own, overlap) + _rebuilt(rows, own)
            scores[sizes == size] = np.sqrt(_dots(own, own) / misses.clip(EPSILON))
        return scores.T

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on two features, where any two rows rebuild all
        return tags


def _inverse_lengths(rows: np.ndarray) -> np.ndarray:
    return reciprocal_or_zero(np.sqrt(squared_lengths(rows)))


def _rebuilt(rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """|X_k' a_k|^2, from shapes (people, size, d) and (people, size, probes)."""
    if rows.shape[1] > rows.shape[2]:  # so that no matrix is larger than the rows
        images = rows.mT @ codes
        return _dots(images, images)
    return _dots(codes, rows @ rows.mT @ codes)


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("kim,kim->km", first, second)
