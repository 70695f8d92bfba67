"""Blur: convolution with a point spread function (PSF), turbulence and low resolution.

A PSF is odd in size, is symmetric about its centre, and sums to 1.
"""

import math
from functools import lru_cache
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field
from scipy import fft, ndimage

from facebench.imaging.geometry import resized, sampled_at
from facebench.imaging.noise import smooth_noise
from facebench.imaging.operation import (
    Degradation,
    Extent,
    RandomOperation,
    Seed,
    by_channel,
    for_each,
)
from facebench.parameters import NonNegative, Number, Positive

Sigma = Annotated[NonNegative, Field(le=250)]
Reduction = Annotated[Number, Field(ge=1)]
Border = Literal["edge", "zero"]


class _Convolution(Degradation):
    border: Border

    def psf(self) -> np.ndarray:
        raise NotImplementedError

    def _transform(self, images: np.ndarray) -> np.ndarray:
        return convolved(images, self.psf(), self.border)


class Defocus(_Convolution):
    """Out-of-focus blur: a uniform disk of `radius` pixels."""

    pixel_lengths = ("radius",)

    def __init__(self, radius: Extent = 4, border: Border = "edge") -> None:
        self.radius = radius
        self.border = border

    def psf(self) -> np.ndarray:
        return disk(self.radius)


class Motion(_Convolution):
    """Motion blur: a stroke of `length` pixels at `angle` degrees counter-clockwise."""

    pixel_lengths = ("length",)

    def __init__(self, length: Extent = 9, angle: Number = 0, border: Border = "edge") -> None:
        self.length = length
        self.angle = angle
        self.border = border

    def psf(self) -> np.ndarray:
        return line(self.length, self.angle)


class GaussianBlur(_Convolution):
    """Gaussian blur with a standard deviation of `sigma` pixels."""

    pixel_lengths = ("sigma",)

    def __init__(self, sigma: Sigma = 2, border: Border = "edge") -> None:
        self.sigma = sigma
        self.border = border

    def psf(self) -> np.ndarray:
        return gaussian(self.sigma)


class Turbulence(RandomOperation, Degradation):
    """Air between the camera and a distant face: a smooth random warp, then a Gaussian blur.

    Along each axis, a pixel moves by a normal amount with a deviation of `warp` pixels. Pixels d
    apart move alike, with a correlation of about exp(-d² / 2 grain²). `sigma` is the blur's.
    It is a simple stand-in, and not a physical model of the atmosphere.
    """

    pixel_lengths = ("warp", "grain", "sigma")

    def __init__(
        self,
        warp: Extent = 1.5,
        grain: Positive = 8,
        sigma: Sigma = 1.5,
        random_state: Seed = None,
    ) -> None:
        self.warp = warp
        self.grain = grain
        self.sigma = sigma
        self.random_state = random_state

    def _draw(self, image: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        height, width = shape = image.shape[:2]
        grain = max(self.grain, 1)  # Pixels cannot show a finer one.
        grains = height / grain, width / grain
        y = np.arange(height)[:, None] + self.warp * smooth_noise(shape, grains, generator)
        x = np.arange(width) + self.warp * smooth_noise(shape, grains, generator)
        return GaussianBlur(self.sigma).transform(sampled_at(image, y, x)[None])[0]


class LowResolution(Degradation):
    """Shrinks each side by `factor`, then enlarges the image to its old size."""

    def __init__(self, factor: Reduction = 4) -> None:
        self.factor = factor

    def at_scale(self, factor: float) -> Self:
        # The small image keeps its size. An image that is smaller already has nothing to lose.
        return type(self)(max(1.0, self.factor * factor))

    def _apply(self, image: np.ndarray) -> np.ndarray:
        height, width = image.shape[:2]
        small = max(1, round(width / self.factor)), max(1, round(height / self.factor))
        return resized(resized(image, small), (width, height))


def disk(radius: float) -> np.ndarray:
    """Each weight is the area that the pixel shares with the circle, as in MATLAB's `fspecial`."""
    reach = math.ceil(radius - 0.5)
    if reach <= 0:
        return np.ones((1, 1))

    def height(x: np.ndarray) -> np.ndarray:
        return np.sqrt((radius - x) * (radius + x))

    def area_under_arc(x: np.ndarray) -> np.ndarray:
        return (x * height(x) + radius**2 * np.arctan2(x, height(x))) / 2

    # 1. The circle's area inside [0, x] x [0, y]: a rectangle up to where the arc drops below y,
    #    then the area under the arc.
    edges = np.r_[0, np.arange(reach + 1) + 0.5]
    x, y = np.meshgrid(edges.clip(max=radius), edges.clip(max=radius))
    corner = np.minimum(x, height(y))
    area = corner * y + area_under_arc(x) - area_under_arc(corner)
    # 2. Differences give one quadrant's pixels. Those on an axis have another half beyond it.
    quadrant = np.diff(np.diff(area, axis=0), axis=1)
    quadrant[0] *= 2
    quadrant[:, 0] *= 2
    quadrant[np.hypot(edges[:-1, None], edges[:-1]) >= radius] = 0
    weights = np.pad(quadrant.clip(min=0), (reach, 0), mode="reflect")
    return weights / weights.sum()


def line(length: float, angle: float) -> np.ndarray:
    """Each weight is max(0, 1 - distance to the stroke), as in MATLAB's `fspecial`.

    The distance is to the line through the centre at `angle` degrees counter-clockwise or, for a
    pixel (length - 1) / 2 or more from the centre, to the nearer end point. Octave's differs.
    """
    half = (max(length, 1) - 1) / 2
    turn = math.radians(angle % 180)
    cos, sin = math.cos(turn), math.sin(turn)
    # The allowance stops cos(90 degrees) = 6e-17 from adding a column.
    columns, rows = (math.ceil(half * abs(part) - 1e-9) for part in (cos, sin))
    y, x = np.ogrid[rows : -rows - 1 : -1, -columns : columns + 1]
    across, past_end = y * cos - x * sin, abs(x * cos + y * sin) - half
    distance = np.where(np.hypot(x, y) >= half, np.hypot(across, past_end), abs(across))
    weights = (1 - distance).clip(min=0)
    return weights / weights.sum()


def bell(sigma: float) -> np.ndarray:
    """A Gaussian in one dimension, cut off at four standard deviations like scipy.ndimage's."""
    reach = int(4 * sigma + 0.5)
    if reach == 0:
        return np.ones(1)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return weights / weights.sum()


def gaussian(sigma: float) -> np.ndarray:
    return np.outer(bell(sigma), bell(sigma))


def convolved(images: np.ndarray, kernel: np.ndarray, border: Border = "edge") -> np.ndarray:
    """Grey or RGB `images` blurred, by FFT, with a `kernel` that is odd in size and sums to 1."""
    if kernel.size == 1:
        return images.copy()
    height, width = images.shape[1:3]
    kernel = _folded(_folded(kernel, height).T, width).T
    down, across = (side // 2 for side in kernel.shape)
    margins = (down, down), (across, across)
    shape = [fft.next_fast_len(side, real=True) for side in (height + 2 * down, width + 2 * across)]
    response = fft.rfft2(kernel, shape)

    def blurred(channel: np.ndarray) -> np.ndarray:
        padded = np.pad(channel, margins, "edge") if border == "edge" else np.pad(channel, margins)
        result = fft.irfft2(fft.rfft2(padded, shape) * response, shape)
        result = result[2 * down : 2 * down + height, 2 * across : 2 * across + width]
        return without_rounding_noise(result, padded.min(), padded.max())

    return for_each(lambda image: by_channel(blurred, image), images)


def _folded(kernel: np.ndarray, side: int) -> np.ndarray:
    """`kernel` with its rows `side` or more from the centre merged: all of them see the border."""
    excess = len(kernel) // 2 - side
    if excess <= 0:
        return kernel
    return np.add.reduceat(kernel, np.r_[0, excess + 1 : len(kernel) - excess])


def without_rounding_noise(levels: np.ndarray, lowest: float, highest: float) -> np.ndarray:
    """So that black stays zero, and no later step finds texture in a flat region."""
    # Adding a large power of two, and taking it away again, drops the last dozen bits.
    _, exponent = np.frexp(max(-lowest, highest))
    large = np.ldexp(2.0**12, exponent)
    return (levels + large - large).clip(lowest, highest)


def smoothed(images: np.ndarray, down: float, across: float) -> np.ndarray:
    """Gaussian blur of small grey images, as two matrix products in their own precision.

    The deviations are in pixels, and edge pixels repeat.
    """
    height, width = images.shape[1:]
    return (
        _gaussian_matrix(height, down, images.dtype).T
        @ images
        @ _gaussian_matrix(width, across, images.dtype)
    )


@lru_cache(maxsize=32)
def _gaussian_matrix(side: int, sigma: float, dtype: np.dtype) -> np.ndarray:
    return ndimage.gaussian_filter(np.eye(side, dtype=dtype), (0, sigma), mode="nearest")
