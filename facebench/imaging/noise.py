"""Sensor noise. Each channel of a colour image draws its own, as a sensor's do."""

from typing import Annotated

import numpy as np
from pydantic import Field

from facebench.imaging.operation import (
    WHITE,
    Degradation,
    RandomOperation,
    Seed,
    clipped,
    require_non_negative,
)
from facebench.parameters import Fraction, NonNegative, Number

Photons = Annotated[Number, Field(ge=1e-6, le=1e15)]


class PhotonCounting(RandomOperation, Degradation):
    """Poisson noise from an exposure of `n_photons` photons an image, on average.

    Draws counts y ~ Poisson(n_photons x / sum(x)) (Yeom 2012) and returns y sum(x) / n_photons,
    whose expectation is x. Nothing is clipped. The channels of a colour image share the photons.
    """

    def __init__(self, n_photons: Photons = 1e4, random_state: Seed = None) -> None:
        self.n_photons = n_photons
        self.random_state = random_state

    def _draw(self, image: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        require_non_negative(image, "photon_counting")
        total = image.sum()
        if total == 0:
            return image
        return generator.poisson(image / total * self.n_photons) * (total / self.n_photons)


class GaussianNoise(RandomOperation, Degradation):
    """Independent Gaussian noise of `sigma` grey levels at each pixel, clipped to 0 to 255."""

    def __init__(self, sigma: NonNegative = 10, random_state: Seed = None) -> None:
        self.sigma = sigma
        self.random_state = random_state

    def _draw(self, image: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        noise = self.sigma * generator.standard_normal(image.shape)
        return clipped(image + noise, image)


class SaltAndPepper(RandomOperation, Degradation):
    """Each pixel turns black or white, either as likely, with a probability of `fraction`."""

    def __init__(self, fraction: Fraction = 0.1, random_state: Seed = None) -> None:
        self.fraction = fraction
        self.random_state = random_state

    def _draw(self, image: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        # From the two ends of one draw, so a larger fraction only adds to the spoilt pixels.
        chance = generator.random(image.shape)
        spoilt = image.copy()
        spoilt[chance < self.fraction / 2] = 0
        spoilt[chance >= 1 - self.fraction / 2] = WHITE
        return spoilt
