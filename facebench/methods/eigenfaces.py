"""Eigenfaces (Turk and Pentland, 1991)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array, check_is_fitted

from facebench.errors import FacebenchError
from facebench.methods.base import Components, Projection, canonical, checked_unlabelled
from facebench.methods.scatter import Scatter


class Eigenfaces(Projection):
    """Principal components: the directions in which the training images vary most.

    The leading eigenvectors of the covariance of X, shape (n, d); there are at most min(n - 1, d).
    Labels are needed only for `n_components="c-1"`. `center` affects `transform` alone.
    `variance_shares_` holds each of the `max_components_` components' share of the variance.
    When few of thousands are wanted, only those are found, and `max_components_` is that limit.
    """

    def __init__(self, n_components: Components = None, center: bool = True) -> None:
        self.n_components = n_components
        self.center = center

    def fit(self, X: ArrayLike, y: ArrayLike | None = None, scatter: Scatter | None = None) -> Self:
        """`scatter` is that of X, if it is known already."""
        rows = checked_unlabelled(self, X)
        if len(rows) < 2:
            raise FacebenchError("Eigenfaces needs at least two training images, not 1 sample")
        leading = None
        if scatter is None:
            scatter = Scatter(rows)
            leading = (
                scatter.leading(self.n_components) if isinstance(self.n_components, int) else None
            )
        values, axes = leading or scatter.spectrum
        wanted = self._wanted(axes, n_classes=0 if y is None else len(np.unique(np.asarray(y))))
        self.components_ = canonical(scatter.in_pixels(wanted))
        self.mean_ = scatter.mean
        self.variance_shares_ = values / (scatter.matrix.trace() if leading else values.sum())
        if leading:
            self.max_components_ = scatter.most_rank
        return self

    @property
    def explained_variance_ratio_(self) -> np.ndarray:
        """The share of the training images' variance that lies along each of `components_`."""
        return self.variance_shares_[: len(self.components_)]

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """The images that these features describe, as rows: from shape (n, k) to (n, d)."""
        check_is_fitted(self)
        features = check_array(X, dtype=np.float64)
        if features.shape[1] != len(self.components_):
            raise FacebenchError(
                f"X has {features.shape[1]} features, but this Eigenfaces has "
                f"{len(self.components_)} components"
            )
        if not self.center:
            features = features - self.components_ @ self.mean_
        return features @ self.components_ + self.mean_
