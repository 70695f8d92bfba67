"""Photon-counting linear discriminant analysis (Yeom, 2012)."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.utils import Tags

from facebench.methods.base import Components, Projection, canonical, checked_training
from facebench.methods.discriminants import discriminants, discriminants_of_scatters
from facebench.methods.distances import reciprocal_or_zero
from facebench.methods.moments import Batches, Moments, checked_batches
from facebench.methods.scatter import Scatter
from facebench.parameters import Positive

Photons = Annotated[Positive, Field(ge=1e-30, le=1e30)]


class PhotonCountingLDA(Projection):
    """Fisher's criterion on Poisson photon counts, which needs no reduction of dimension first.

    Each row of X, shape (n, d), is scaled to sum 1 if `normalize`, in `fit` and in `transform`.
    The components are the leading eigenvectors of [diag(mean) / n_photons + Sw]^-1 Sb (Yeom's
    equation 3); there are at most c - 1. A pixel that is zero in every training image gets weight
    zero, and an all-black image stays black.
    """

    def __init__(
        self,
        n_photons: Photons = 1e5,
        n_components: Components = None,
        normalize: bool = True,
        center: bool = True,
    ) -> None:
        self.n_photons = n_photons
        self.n_components = n_components
        self.normalize = normalize
        self.center = center

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, classes, person = checked_training(self, X, y)
        gains = self.gains(rows)
        self.mean_ = gains @ rows / len(rows)
        # In units of each pixel's shot noise, diag(mean) is the identity: a plain ridge.
        pixel_scales = reciprocal_or_zero(np.sqrt(self.mean_))
        scaled = rows * gains[:, None]
        scaled *= pixel_scales
        scatter = Scatter(scaled)
        found = discriminants(scatter, person, ridge=len(rows) / float(self.n_photons))
        vectors = scatter.in_pixels(self._wanted(found, len(classes)))
        vectors *= pixel_scales
        self.components_ = canonical(vectors)
        return self

    def fit_batches(self, batches: Batches, n_people: int) -> Self:
        """As `fit`, for more rows than features, which are never all in memory."""
        moments = Moments(n_people)
        for rows, person in checked_batches(self, batches):
            moments.add(rows * self.gains(rows)[:, None].astype(rows.dtype), person)
        self.mean_ = moments.mean.clip(min=0)
        pixel_scales = reciprocal_or_zero(np.sqrt(self.mean_))
        rounding = moments.rounding @ pixel_scales**2 / np.sqrt(len(pixel_scales))
        found = discriminants_of_scatters(
            moments.within * np.outer(pixel_scales, pixel_scales),
            moments.between * pixel_scales,
            ridge=max(moments.counts.sum() / float(self.n_photons), rounding),
        )
        self.components_ = canonical(self._wanted(found[: n_people - 1], n_people) * pixel_scales)
        return self

    def _project(self, rows: np.ndarray) -> np.ndarray:
        return super()._project(rows) * self.gains(rows)[:, None]

    def gains(self, rows: np.ndarray) -> np.ndarray:
        """What each row is multiplied by."""
        if not self.normalize:
            return np.ones(len(rows))
        return reciprocal_or_zero(rows @ np.ones(rows.shape[1], rows.dtype))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.positive_only = True
        return tags
