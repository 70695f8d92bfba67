"""Altered copies of training images: the augmentations, and the operations that make each copy.

Distances are fractions of the image's size, so one setting suits every resolution.
"""

import math
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy import sparse

from facebench.imaging.blur import smoothed
from facebench.imaging.operation import (
    WHITE,
    Augmentation,
    ImageOperation,
    RandomOperation,
    Seed,
    for_every_few,
    require_non_negative,
    within_range,
)
from facebench.parameters import Count, Fraction, Number, Positive

Distance = Annotated[Positive, Field(le=0.5)]
Copies = Annotated[Count, Field(le=32)]
Width = Annotated[Positive, Field(le=0.1)]
Factor = Annotated[Number, Field(ge=0.25, le=4)]
Degrees = Annotated[Number, Field(ge=-180, le=180)]
# Width over height before the image was shrunk, so that a circle stays one. None is as it is now.
Proportions = Positive | None

_FEW = Field(min_length=1, max_length=16)


class _Symmetric(Augmentation):
    @property
    def is_symmetric(self) -> bool:
        """Whether the copies of a mirror image are the mirror images of the copies."""
        return True


class Mirror(Augmentation):
    """One copy with left and right swapped."""

    def _operations(self) -> list[ImageOperation]:
        return [Flip()]


class Shift(_Symmetric):
    """Four copies, moved left, right, up and down by `fraction` of the width or height."""

    def __init__(self, fraction: Distance = 0.04) -> None:
        self.fraction = fraction

    def _operations(self) -> list[ImageOperation]:
        steps = (-self.fraction, self.fraction)
        return [Warp(right=step) for step in steps] + [Warp(down=step) for step in steps]


class Scale(_Symmetric):
    """One copy for each of `factors`, magnified about the centre."""

    def __init__(self, factors: Annotated[tuple[Factor, ...], _FEW] = (0.92, 1.08)) -> None:
        self.factors = factors

    def _operations(self) -> list[ImageOperation]:
        return [Warp(factor=factor) for factor in self.factors]


class Rotate(Augmentation):
    """One copy for each of `degrees`, turned counter-clockwise about the centre."""

    def __init__(self, degrees: Annotated[tuple[Degrees, ...], _FEW] = (-8, 8)) -> None:
        self.degrees = degrees

    @property
    def is_symmetric(self) -> bool:
        return sorted(self.degrees) == sorted(-degrees for degrees in self.degrees)

    def _operations(self) -> list[ImageOperation]:
        return [Warp(degrees=degrees) for degrees in self.degrees]


class Yaw(_Symmetric):
    """Two copies that mimic a head turned left and right: the middle moves by `fraction`."""

    def __init__(self, fraction: Annotated[Positive, Field(le=0.2)] = 0.1) -> None:
        self.fraction = fraction

    def _operations(self) -> list[ImageOperation]:
        return [Turn(-self.fraction), Turn(self.fraction)]


class Shade(_Symmetric):
    """Two copies, lit from the left and from the right: the far edge is `ratio` times darker."""

    def __init__(self, ratio: Annotated[Number, Field(gt=1, le=1000)] = 8) -> None:
        self.ratio = ratio

    def _operations(self) -> list[ImageOperation]:
        return [SideLight(1 / self.ratio), SideLight(self.ratio)]


class Blur(_Symmetric):
    """One Gaussian-blurred copy for each of `widths`: sigma as a fraction of the image's size."""

    def __init__(self, widths: Annotated[tuple[Width, ...], _FEW] = (0.035,)) -> None:
        self.widths = widths

    def _operations(self) -> list[ImageOperation]:
        return [RelativeBlur(width) for width in self.widths]


class Cover(_Symmetric):
    """`copies` copies, each with up to `fraction` of the face hidden by a random block."""

    def __init__(self, copies: Copies = 6, fraction: Fraction = 0.36) -> None:
        self.copies = copies
        self.fraction = fraction

    def _operations(self) -> list[ImageOperation]:
        return [Block(self.fraction) for _ in range(self.copies)]


class Grain(_Symmetric):
    """`copies` copies, each as noisy as an exposure of `n_photons` photons."""

    def __init__(self, copies: Copies = 6, n_photons: Positive = 5e3) -> None:
        self.copies = copies
        self.n_photons = n_photons

    def _operations(self) -> list[ImageOperation]:
        return [ShotNoise(self.n_photons) for _ in range(self.copies)]


class _Alteration(ImageOperation):
    """Makes one copy. It does the same to a face at any size, so it can work on a small one."""

    keeps_float32 = True
    is_relative = True


class Flip(_Alteration):
    """Swaps left and right."""

    def _transform(self, images: np.ndarray) -> np.ndarray:
        return images[:, :, ::-1].copy()


class _Resampling(_Alteration):
    """Moves pixels about. Values between pixels are bilinear, and edge pixels repeat."""

    def _sources(self, points: np.ndarray, height: int, width: int) -> np.ndarray:
        """Where each point takes its value from. A point is right + i down, from the centre."""
        raise NotImplementedError

    def _transform(self, images: np.ndarray) -> np.ndarray:
        height, width = images.shape[1:]
        y, x = np.indices((height, width)).reshape(2, -1)
        centre = complex(width - 1, height - 1) / 2
        sources = centre + self._sources(x + 1j * y - centre, height, width)
        sampling = _bilinear(sources.imag, sources.real, height, width, images.dtype)

        def resampled(few: np.ndarray) -> np.ndarray:
            columns = sampling @ few.reshape(len(few), -1).T
            # The weights sum to 1 only up to rounding, which must not ripple a constant image.
            return within_range(columns.T.copy().reshape(few.shape), few)

        return for_every_few(resampled, images)


def _bilinear(
    y: np.ndarray, x: np.ndarray, height: int, width: int, dtype: np.dtype
) -> sparse.csr_array:
    """The matrix that samples a flattened image at the points (y, x)."""
    (rows, row_weights), (columns, column_weights) = _neighbours(y, height), _neighbours(x, width)
    pixels = rows[:, :, None] * width + columns[:, None]
    weights = (row_weights[:, :, None] * column_weights[:, None]).astype(dtype)
    starts = np.arange(0, weights.size + 1, 4)
    return sparse.csr_array((weights.ravel(), pixels.ravel(), starts), (len(y), height * width))


def _neighbours(position: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    share, before = np.modf(position.clip(0, side - 1))
    return np.c_[before, before + 1].clip(max=side - 1).astype(int), np.c_[1 - share, share]


def _pixel_width(proportions: Proportions, height: int, width: int) -> float:
    """How much wider than high a pixel is, on the face."""
    return 1 if proportions is None else proportions * height / width


class Warp(_Resampling):
    """Magnifies and rotates the image about its centre, then moves it."""

    def __init__(
        self,
        right: Number = 0,
        down: Number = 0,
        factor: Factor = 1,
        degrees: Degrees = 0,
        proportions: Proportions = None,
    ) -> None:
        self.right = right
        self.down = down
        self.factor = factor
        self.degrees = degrees
        self.proportions = proportions

    def _sources(self, points: np.ndarray, height: int, width: int) -> np.ndarray:
        wide = _pixel_width(self.proportions, height, width)
        unmoved = points - complex(self.right * width, self.down * height)
        unmoved.real *= wide
        sources = unmoved * np.exp(1j * math.radians(self.degrees)) / self.factor
        sources.real /= wide
        return sources


class Turn(_Resampling):
    """Slides the middle of the image `right` by a fraction of the width, while its sides stay.

    A column moves by `right` x width x (1 - u^2), where u runs from -1 to 1 across the image.
    """

    def __init__(self, right: Number = 0.1) -> None:
        self.right = right

    def _sources(self, points: np.ndarray, height: int, width: int) -> np.ndarray:
        across = 2 * points.real / max(width - 1, 1)
        return points - self.right * width * (1 - across**2)


class SideLight(_Alteration):
    """Dims one side, so that the right edge has `ratio` times the left's light."""

    def __init__(self, ratio: Positive = 8) -> None:
        self.ratio = ratio

    def _transform(self, images: np.ndarray) -> np.ndarray:
        light = self.ratio ** np.linspace(0, 1, images.shape[2])
        return images * (light / light.max()).astype(images.dtype)


class RelativeBlur(_Alteration):
    """Gaussian blur with a standard deviation of `width` times sqrt(the number of pixels)."""

    def __init__(self, width: Width = 0.02, proportions: Proportions = None) -> None:
        self.width = width
        self.proportions = proportions

    def _transform(self, images: np.ndarray) -> np.ndarray:
        wide = _pixel_width(self.proportions, *images.shape[1:])
        down = self.width * math.sqrt(images[0].size * wide)
        return for_every_few(
            lambda few: within_range(smoothed(few, down, down / wide), few), images
        )


class Block(RandomOperation, _Alteration):
    """Hides up to `fraction` of the image behind a block of random size, place and grey level."""

    def __init__(self, fraction: Fraction = 0.36, random_state: Seed = None) -> None:
        self.fraction = fraction
        self.random_state = random_state

    def _draw(self, image: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        size, down, across, level = generator.random(4).tolist()
        share = math.sqrt(self.fraction) * (0.6 + 0.4 * size)
        height, width = (round(side * share) for side in image.shape)
        top = int(down * (image.shape[0] - height + 1))
        left = int(across * (image.shape[1] - width + 1))
        covered = image.copy()
        # Mostly dark, which changes gradients most.
        covered[top : top + height, left : left + width] = WHITE * level**2
        return covered


class ShotNoise(RandomOperation, _Alteration):
    """Gaussian noise with the variance of an exposure of `n_photons`, clipped at black."""

    def __init__(self, n_photons: Positive = 5e3, random_state: Seed = None) -> None:
        self.n_photons = n_photons
        self.random_state = random_state

    def _draw(self, image: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        require_non_negative(image, "grain")
        spread = np.sqrt(image * (image.sum() / self.n_photons))
        return np.maximum(image + spread * generator.standard_normal(image.shape, np.float32), 0)
