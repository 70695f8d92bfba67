"""Eigenfaces (Turk and Pentland, 1991)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from facebench.errors import FacebenchError
from facebench.methods.projection import Components, Projection, canonical
from facebench.methods.scatter import Scatter
from facebench.methods.validation import checked_unlabelled


class Eigenfaces(Projection):
    """Principal components: the directions in which the training images vary most.

    The leading eigenvectors of the covariance of X, shape (n, d); there are at most min(n - 1, d).
    Labels are needed only for `n_components="c-1"`. `center` affects `transform` alone.
    """

    def __init__(self, n_components: Components = None, center: bool = True) -> None:
        self.n_components = n_components
        self.center = center

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        rows = checked_unlabelled(self, X)
        if len(rows) < 2:
            raise FacebenchError("Eigenfaces needs at least two training images, not 1 sample")
        scatter = Scatter(rows)
        _, axes = scatter.spectrum
        wanted = self._wanted(axes, n_classes=0 if y is None else len(np.unique(np.asarray(y))))
        self.components_ = canonical(scatter.in_pixels(wanted))
        self.mean_ = scatter.mean
        return self
