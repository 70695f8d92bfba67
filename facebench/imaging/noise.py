"""Sensor noise."""

from typing import Annotated

import numpy as np
from pydantic import Field

from facebench.imaging.operation import RandomOperation, clipped, require_non_negative
from facebench.parameters import NonNegative, Number

Photons = Annotated[Number, Field(ge=1e-6, le=1e15)]


class PhotonCounting(RandomOperation):
    """Poisson noise from an exposure of `n_photons` photons an image, on average.

    Draws counts y ~ Poisson(n_photons x / sum(x)) (Yeom 2012) and returns y sum(x) / n_photons,
    whose expectation is x. Nothing is clipped.
    """

    def __init__(self, n_photons: Photons = 1e4) -> None:
        self.n_photons = n_photons

    def _draw(self, image: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        require_non_negative(image, "photon_counting")
        total = image.sum()
        if total == 0:
            return image
        return generator.poisson(image / total * self.n_photons) * (total / self.n_photons)


class GaussianNoise(RandomOperation):
    """Independent Gaussian noise of `sigma` grey levels at each pixel, clipped to 0 to 255."""

    def __init__(self, sigma: NonNegative = 10) -> None:
        self.sigma = sigma

    def _draw(self, image: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        return clipped(generator.normal(image, self.sigma), image)
