"""Changing an image's lighting at random, and taking the lighting out of it."""

from typing import Annotated

import numpy as np
from pydantic import Field

from facebench.errors import FacebenchError
from facebench.imaging.blur import Sigma, smoothed, without_rounding_noise
from facebench.imaging.operation import (
    WHITE,
    Degradation,
    ImageOperation,
    RandomOperation,
    Seed,
    for_all_channels,
    require_non_negative,
)
from facebench.parameters import Fraction, NonNegative, Positive

Exponent = Annotated[Fraction, Field(ge=0.01)]


class Lighting(RandomOperation, Degradation):
    """A random gain, directional ramp and offset for each image, clipped to 0 to 255.

    y = g (1 + r t) x + b, with g ~ U(1 - gain, 1 + gain), r ~ U(0, ramp) and
    b ~ U(-offset, offset). t runs from -1 to 1 across the image in a uniformly random direction.

    Pima and Aladjem say only that lighting was changed randomly. A gain of 0.5 is our reading.
    """

    def __init__(
        self,
        gain: Fraction = 0.5,
        ramp: Fraction = 0,
        offset: NonNegative = 0,
        random_state: Seed = None,
    ) -> None:
        self.gain = gain
        self.ramp = ramp
        self.offset = offset
        self.random_state = random_state

    def _draw(self, image: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        # All four are always drawn, so sweeping one setting leaves the others' draws alone.
        gain = generator.uniform(1 - self.gain, 1 + self.gain)
        slope = generator.uniform(0, self.ramp)
        direction = generator.uniform(0, 2 * np.pi)
        offset = self.offset * generator.uniform(-1, 1)
        shading = 1 + slope * _position_along(direction, image) if slope else 1
        return (gain * shading * image + offset).clip(0, WHITE)


def _position_along(direction: float, image: np.ndarray) -> np.ndarray:
    """Each pixel's position in `direction`, from -1 at one corner to 1 at the opposite one."""
    y, x = (np.arange(side) - (side - 1) / 2 for side in image.shape[:2])
    position = np.cos(direction) * x - np.sin(direction) * y[:, None]
    return for_all_channels(position / (position.max() or 1), image)


def _as_bytes(image: np.ndarray) -> np.ndarray | None:
    """The image in 8 bits, if that loses nothing. A table of 256 results then serves all pixels."""
    levels = image.clip(0, 255).astype(np.uint8)
    return levels if np.array_equal(levels, image) else None


class Standardize(ImageOperation):
    """Gives each image zero mean and unit variance. A constant image becomes zero."""

    def _apply(self, image: np.ndarray) -> np.ndarray:
        # A constant image's mean can be off by rounding; its minimum cannot.
        centred = image - image.min()
        centred -= centred.mean()
        return centred / (np.sqrt(np.mean(centred**2)) or 1)


class Equalize(ImageOperation):
    """Replaces each pixel by the fraction of that image's pixels that are at most as bright."""

    def _apply(self, image: np.ndarray) -> np.ndarray:
        if (levels := _as_bytes(image)) is None:
            levels = np.unique(image, return_inverse=True)[1].reshape(image.shape)
        return (np.bincount(levels.ravel()).cumsum() / image.size).take(levels)


class UnitSum(ImageOperation):
    """Scales each image to sum to 1. A black image stays black."""

    def _apply(self, image: np.ndarray) -> np.ndarray:
        require_non_negative(image, "unit_sum")
        return image / (image.sum() or 1)


class TanTriggs(ImageOperation):
    """Tan and Triggs's lighting normalisation: gamma, band-pass and contrast equalisation.

    From Tan and Triggs (2010), with their defaults. The result lies between -tau and tau.

    1. x <- x^gamma
    2. x <- G(inner) * x - G(outer) * x, with Gaussians of those standard deviations in pixels
    3. x <- x / mean(|x|^alpha)^(1 / alpha), then x <- x / mean(min(tau, |x|)^alpha)^(1 / alpha)
    4. x <- tau tanh(x / tau)
    """

    pixel_lengths = ("inner", "outer")

    def __init__(
        self,
        gamma: Exponent = 0.2,
        inner: Sigma = 1,
        outer: Sigma = 2,
        alpha: Exponent = 0.1,
        tau: Positive = 10,
    ) -> None:
        self.gamma = gamma
        self.inner = inner
        self.outer = outer
        self.alpha = alpha
        self.tau = tau

    def _transform(self, images: np.ndarray) -> np.ndarray:
        if self.inner >= self.outer:
            raise FacebenchError(f"inner is {self.inner}: should be less than outer, {self.outer}")
        return super()._transform(images)

    def _apply(self, image: np.ndarray) -> np.ndarray:
        levels = self._compressed(image)[None]
        fine, coarse = (smoothed(levels, sigma, sigma)[0] for sigma in (self.inner, self.outer))
        brightest = levels.max()
        return self._equalised(without_rounding_noise(fine - coarse, -brightest, brightest))

    def _compressed(self, image: np.ndarray) -> np.ndarray:
        require_non_negative(image, "tan_triggs")
        if (levels := _as_bytes(image)) is None:
            powers = image**self.gamma
        else:
            powers = (np.arange(256.0) ** self.gamma).take(levels)
        # Measured from the darkest level, so that a constant image is exactly zero.
        return powers - powers.min()

    def _equalised(self, detail: np.ndarray) -> np.ndarray:
        # Both divisions of step 3 are found from one set of powers, which are slow to compute.
        powers = abs(detail) ** self.alpha
        contrast = np.minimum(powers, powers.mean() * self.tau**self.alpha).mean()
        return self.tau * np.tanh(detail / (self.tau * contrast ** (1 / self.alpha) or 1))
