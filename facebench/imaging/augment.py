"""Altered copies of training images.

Distances are fractions of the image's size, so one setting suits every resolution.
"""

import math
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy import sparse

from facebench.imaging import psf
from facebench.imaging.blur import convolver
from facebench.imaging.operation import Augmentation, ImageOperation, for_each
from facebench.parameters import Number, Positive

_FEW = Field(min_length=1, max_length=16)
Distance = Annotated[Positive, Field(le=0.5)]
Width = Annotated[Positive, Field(le=0.1)]
Factor = Annotated[Number, Field(ge=0.25, le=4)]
Degrees = Annotated[Number, Field(ge=-180, le=180)]


class Flip(ImageOperation):
    """Swaps left and right."""

    def _apply(self, image: np.ndarray) -> np.ndarray:
        return image[:, ::-1]


class _Resampling(ImageOperation):
    """Moves pixels about. Values between pixels are bilinear, and edge pixels repeat."""

    def _sources(self, points: np.ndarray, height: int, width: int) -> np.ndarray:
        """Where each point takes its value from. A point is right + i down, from the centre."""
        raise NotImplementedError

    def _transform(self, images: np.ndarray) -> np.ndarray:
        height, width = images.shape[1:]
        y, x = np.indices((height, width)).reshape(2, -1)
        centre = complex(width - 1, height - 1) / 2
        sources = centre + self._sources(x + 1j * y - centre, height, width)
        sampling = _bilinear(sources.imag, sources.real, height, width)

        def resampled(image: np.ndarray) -> np.ndarray:
            # The weights sum to 1 only up to rounding, which must not ripple a constant image.
            return (sampling @ image.ravel()).clip(image.min(), image.max()).reshape(image.shape)

        return for_each(resampled, images)


def _bilinear(y: np.ndarray, x: np.ndarray, height: int, width: int) -> sparse.csr_array:
    """The matrix that samples a flattened image at the points (y, x)."""
    (rows, row_weights), (columns, column_weights) = _neighbours(y, height), _neighbours(x, width)
    pixels = rows[:, :, None] * width + columns[:, None]
    weights = row_weights[:, :, None] * column_weights[:, None]
    starts = np.arange(0, weights.size + 1, 4)
    return sparse.csr_array((weights.ravel(), pixels.ravel(), starts), (len(y), height * width))


def _neighbours(position: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    share, before = np.modf(position.clip(0, side - 1))
    return np.c_[before, before + 1].clip(max=side - 1).astype(int), np.c_[1 - share, share]


class Warp(_Resampling):
    """Magnifies and rotates the image about its centre, then moves it."""

    def __init__(
        self, right: Number = 0, down: Number = 0, factor: Factor = 1, degrees: Degrees = 0
    ) -> None:
        self.right = right
        self.down = down
        self.factor = factor
        self.degrees = degrees

    def _sources(self, points: np.ndarray, height: int, width: int) -> np.ndarray:
        unmoved = points - complex(self.right * width, self.down * height)
        return unmoved * np.exp(1j * math.radians(self.degrees)) / self.factor


class Turn(_Resampling):
    """Slides the middle of the image `right` by a fraction of the width, while its sides stay."""

    def __init__(self, right: Number = 0.1) -> None:
        self.right = right

    def _sources(self, points: np.ndarray, height: int, width: int) -> np.ndarray:
        across = 2 * points.real / max(width - 1, 1)
        return points - self.right * width * (1 - across**2)


class SideLight(ImageOperation):
    """Dims one side, so that the right edge has `ratio` times the left's light."""

    def __init__(self, ratio: Positive = 8) -> None:
        self.ratio = ratio

    def _apply(self, image: np.ndarray) -> np.ndarray:
        light = self.ratio ** np.linspace(0, 1, image.shape[1])
        return image * (light / light.max())


class RelativeBlur(ImageOperation):
    """Gaussian blur with a standard deviation of `width` times sqrt(the number of pixels)."""

    def __init__(self, width: Width = 0.02) -> None:
        self.width = width

    def _transform(self, images: np.ndarray) -> np.ndarray:
        kernel = psf.gaussian(self.width * math.sqrt(images[0].size))
        return for_each(convolver(kernel, images.shape[1:]), images)


class Mirror(Augmentation):
    """One copy with left and right swapped."""

    def _operations(self) -> list[ImageOperation]:
        return [Flip()]


class Shift(Augmentation):
    """Four copies, moved left, right, up and down by `fraction` of the width or height."""

    def __init__(self, fraction: Distance = 0.04) -> None:
        self.fraction = fraction

    def _operations(self) -> list[ImageOperation]:
        steps = (-self.fraction, self.fraction)
        return [Warp(right=step) for step in steps] + [Warp(down=step) for step in steps]


class Scale(Augmentation):
    """One copy for each of `factors`, magnified about the centre."""

    def __init__(self, factors: Annotated[tuple[Factor, ...], _FEW] = (0.92, 1.08)) -> None:
        self.factors = factors

    def _operations(self) -> list[ImageOperation]:
        return [Warp(factor=factor) for factor in self.factors]


class Rotate(Augmentation):
    """One copy for each of `degrees`, turned counter-clockwise about the centre."""

    def __init__(self, degrees: Annotated[tuple[Degrees, ...], _FEW] = (-8, 8)) -> None:
        self.degrees = degrees

    def _operations(self) -> list[ImageOperation]:
        return [Warp(degrees=degrees) for degrees in self.degrees]


class Yaw(Augmentation):
    """Two copies that mimic a head turned left and right: the middle moves by `fraction`."""

    def __init__(self, fraction: Annotated[Positive, Field(le=0.2)] = 0.1) -> None:
        self.fraction = fraction

    def _operations(self) -> list[ImageOperation]:
        return [Turn(-self.fraction), Turn(self.fraction)]


class Shade(Augmentation):
    """Two copies, lit from the left and from the right: the far edge is `ratio` times darker."""

    def __init__(self, ratio: Annotated[Number, Field(gt=1, le=1000)] = 8) -> None:
        self.ratio = ratio

    def _operations(self) -> list[ImageOperation]:
        return [SideLight(1 / self.ratio), SideLight(self.ratio)]


class Blur(Augmentation):
    """One Gaussian-blurred copy for each of `widths`: sigma as a fraction of the image's size."""

    def __init__(self, widths: Annotated[tuple[Width, ...], _FEW] = (0.035,)) -> None:
        self.widths = widths

    def _operations(self) -> list[ImageOperation]:
        return [RelativeBlur(width) for width in self.widths]
