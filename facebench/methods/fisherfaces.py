"""Fisherfaces (Belhumeur, Hespanha and Kriegman, 1997)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.lapack import dpotrf
from sklearn.utils import Tags

from facebench.errors import FacebenchError, first_few
from facebench.methods.base import Components, Projection, canonical, checked_training
from facebench.methods.discriminants import CROWDED, discriminants
from facebench.methods.scatter import Scatter, within_class
from facebench.parameters import Count


class Fisherfaces(Projection):
    """Principal components, then Fisher's linear discriminants among them.

    With P the leading `n_pca` principal axes of X, shape (n, d), the components are Pv for the
    leading eigenvectors v of (P'SwP)^-1 P'SbP; there are at most c - 1. `n_pca` is at most, and by
    default, the rank of Sw: n - c, unless duplicates or a small d lower it. It is kept as `n_pca_`.
    """

    def __init__(
        self, n_components: Components = None, n_pca: Count | None = None, center: bool = True
    ) -> None:
        self.n_components = n_components
        self.n_pca = n_pca
        self.center = center

    def fit(self, X: ArrayLike, y: ArrayLike, scatter: Scatter | None = None) -> Self:
        """`scatter` is that of X, if it is known already."""
        rows, classes, person = checked_training(self, X, y)
        scatter = scatter or Scatter(rows)
        most = _within_class_rank(scatter, rows, person)
        if most == 0:
            raise FacebenchError(
                "Fisherfaces needs two or more different training images of at least one person, "
                f"but has only one each of {first_few(classes)}; add images, or use Eigenfaces or "
                "photon-counting LDA"
            )
        self.n_pca_ = int(self.n_pca or most)
        if self.n_pca_ > most:
            raise FacebenchError(
                f"n_pca is {self.n_pca}, but can be at most {most} on these training images: "
                "the rank of their within-class scatter"
            )
        wanted = self._wanted(discriminants(scatter, person, n_pca=self.n_pca_), len(classes))
        self.components_ = canonical(scatter.in_pixels(wanted))
        self.mean_ = scatter.mean
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _within_class_rank(scatter: Scatter, rows: np.ndarray, person: np.ndarray) -> int:
    most = len(rows) - int(person.max() + 1)
    if most == 0 or scatter.rank == len(rows) - 1:  # independent rows lose one for each class mean
        return most
    if scatter.rank <= most and _varies_within_classes(scatter, person):
        return scatter.rank
    return min(most, scatter.rank, Scatter(within_class(rows, person), scatter.floor).rank)


def _varies_within_classes(scatter: Scatter, person: np.ndarray) -> bool:
    """Whether, in every direction, a clear share of the scatter lies within classes."""
    values, axes = scatter.spectrum
    whitened = scatter.between_class(person) @ axes.T / (1 if scatter.wide else np.sqrt(values))
    within = (1 - CROWDED) * np.eye(len(whitened)) - whitened @ whitened.T
    return dpotrf(within)[1] == 0  # Cholesky's factors exist only if it is positive definite.
