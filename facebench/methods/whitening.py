"""Within-class covariance normalisation."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy import linalg
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from facebench.errors import FacebenchError
from facebench.methods.base import checked_rows, checked_training
from facebench.methods.moments import Batches, Moments, checked_batches
from facebench.parameters import Positive

MAX_FEATURES = 5000


class Whitening(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Rescales features so that one person's images vary equally in every direction.

    Maps a row x to L^-1 (x - mean), where LL' = C + ridge mean(diag(C)) I and C is the covariance
    of rows about their own person's mean. Unlike a discriminant analysis it keeps every direction,
    so it also suits people who are enrolled later, and its size does not depend on their number.

    Fitted attributes:
        components_: L^-1 times `scale_`, shape (d, d), in float32.
        scale_: the root of mean(diag(C)).
        mean_: the training mean, shape (d,).
    """

    is_affine = True  # So the mean of its results is its result for the mean.

    def __init__(self, ridge: Annotated[Positive, Field(ge=1e-4, le=1e6)] = 0.1) -> None:
        self.ridge = ridge

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, classes, person = checked_training(self, X, y)
        _check_width(rows)
        return self._fit(Moments.of([(rows, person)], len(classes)))

    def fit_batches(self, batches: Batches, n_people: int) -> Self:
        """As `fit`, for rows that are never all in memory."""
        moments = Moments(n_people)
        for rows, person in checked_batches(self, batches):
            _check_width(rows)
            moments.add(rows, person)
        return self._fit(moments)

    def transform(self, X: ArrayLike) -> np.ndarray:
        rows = (checked_rows(self, X) - self.mean_) / self.scale_
        return rows @ self.components_.astype(np.float64).T

    def _fit(self, moments: Moments) -> Self:
        within, identity = moments.within, np.eye(self.n_features_in_)
        spread, rounding = within.diagonal().mean(), moments.rounding.mean()
        if spread > rounding:
            covariance = within / spread + max(self.ridge, rounding / spread) * identity
            self.scale_ = float(np.sqrt(spread / moments.counts.sum()))
        else:  # One image of each person, and no copies: there is nothing to learn.
            covariance, self.scale_ = identity, 1.0
        inverse, _ = linalg.lapack.dtrtri(linalg.cholesky(covariance, lower=True), lower=True)
        self.components_ = inverse.astype(np.float32)
        self.mean_ = moments.mean
        return self

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _check_width(rows: np.ndarray) -> None:
    if rows.shape[1] > MAX_FEATURES:
        raise FacebenchError(
            f"whiten takes at most {MAX_FEATURES:,} features, not {rows.shape[1]:,}; "
            "put resize, a descriptor or eigenfaces before it"
        )
