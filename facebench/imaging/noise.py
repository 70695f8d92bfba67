"""Noise, compression and occlusion: what puts wrong levels in an image.

Each channel of a colour image draws noise of its own, as a sensor's do.
"""

import io
import math
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from PIL import Image
from pydantic import Field

from facebench.imaging.operation import (
    WHITE,
    Degradation,
    RandomOperation,
    Seed,
    clipped,
    for_all_channels,
    require_non_negative,
)
from facebench.parameters import Count, Fraction, NonNegative, Number

Photons = Annotated[Number, Field(ge=1e-6, le=1e15)]
Quality = Annotated[Count, Field(le=100)]
GreyLevel = Annotated[NonNegative, Field(le=WHITE)]

# A texture has the same contrast at each of these scales, as natural scenes roughly do.
_GRAINS_ACROSS = (4, 8, 16, 32)
_CONTRAST = 60

_MARGIN = 2  # grains of white noise beyond each edge, so that the edges are like the middle


class PhotonCounting(RandomOperation, Degradation):
    """Poisson noise from an exposure of `n_photons` photons an image, on average.

    Draws counts y ~ Poisson(n_photons x / sum(x)) (Yeom 2012) and returns y sum(x) / n_photons,
    whose expectation is x. Nothing is clipped. The channels of a colour image share the photons.

    Yeom classifies the raw counts. Scaling them back makes no difference to Pc-LDA, and keeps
    them comparable with the training images for every other method.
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
    """Each level turns to 0 or 255, either as likely, with a probability of `fraction`."""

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


class Jpeg(Degradation):
    """Rounds to 8 bits, compresses as JPEG at `quality` (1 to 100) and decodes again."""

    def __init__(self, quality: Quality = 10) -> None:
        self.quality = quality

    def _apply(self, image: np.ndarray) -> np.ndarray:
        file = io.BytesIO()
        levels = image.clip(0, WHITE).round().astype(np.uint8)
        Image.fromarray(levels).save(file, "JPEG", quality=self.quality)
        return np.asarray(Image.open(file))


class Occlusion(RandomOperation, Degradation):
    """Covers `fraction` of the image with a block, at a random place.

    The block has the image's proportions, to the nearest pixel, and lies wholly inside it. `fill`
    is its grey level, or `texture` for a cloudy pattern that differs from image to image: the sum
    of four smooth fields, from 1/4 to 1/32 of the block in grain, of mean 127.5 and deviation 60.
    """

    def __init__(
        self,
        fraction: Fraction = 0.2,
        fill: GreyLevel | Literal["texture"] = 0,
        random_state: Seed = None,
    ) -> None:
        self.fraction = fraction
        self.fill = fill
        self.random_state = random_state

    def _draw(self, image: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        shape = image.shape[:2]
        height, width = (round(side * math.sqrt(self.fraction)) for side in shape)
        top, left = generator.integers(np.subtract(shape, (height, width)), endpoint=True)
        covered = image.copy()
        block = covered[top : top + height, left : left + width]
        if self.fill == "texture":
            block[:] = for_all_channels(_texture((height, width), generator), image)
        else:
            block[:] = self.fill
        return covered


def _texture(shape: tuple[int, int], generator: np.random.Generator) -> np.ndarray:
    layers = [smooth_noise(shape, (grains, grains), generator) for grains in _GRAINS_ACROSS]
    pattern = np.sum(layers, axis=0) / math.sqrt(len(layers))
    return (WHITE / 2 + _CONTRAST * pattern).clip(0, WHITE)


def smooth_noise(
    shape: tuple[int, ...], grains: tuple[float, float], generator: np.random.Generator
) -> np.ndarray:
    """A standard normal value for each pixel, with `grains` (down, across) grains along the sides.

    Values d grains apart have a correlation of about exp(-d²/2). The draws depend on `grains`
    and not on `shape`, so the same generator gives the same field at any resolution.
    """
    down, across = map(_smoothing, shape, grains)
    return down @ generator.standard_normal((down.shape[1], across.shape[1])) @ across.T


@lru_cache(maxsize=16)
def _smoothing(side: int, grains: float) -> np.ndarray:
    """Gaussian weights from white noise, one value a grain, to pixels. Each row has length 1."""
    pixels = np.linspace(0, grains, 2 * side + 1)[1::2]
    lattice = np.arange(-_MARGIN, math.ceil(grains - 1e-9) + _MARGIN + 1)
    distance = abs(pixels[:, None] - lattice)
    # Far tails are dropped, since products of them would be subnormal, which is slow.
    weights = np.where(distance < 6, np.exp(-(distance**2)), 0)
    return weights / np.linalg.norm(weights, axis=1, keepdims=True)
