"""Resizing, cropping and moving an image."""

import math
from functools import lru_cache
from typing import Annotated

import numpy as np
from PIL import Image
from pydantic import Field
from scipy import ndimage

from facebench.errors import FacebenchError
from facebench.imaging.operation import (
    Degradation,
    Extent,
    ImageOperation,
    RandomOperation,
    Seed,
    by_channel,
    clipped,
    within_range,
)
from facebench.parameters import Fraction, NonNegative, Size


def resized(image: np.ndarray, size: Size) -> np.ndarray:
    """One grey or RGB image at `size` (width, height): bicubic, with the overshoot clipped."""
    width, height = size
    if image.shape[:2] == (height, width):
        return image
    return clipped(by_channel(lambda channel: bicubic(channel, size), image), image)


def bicubic(channel: np.ndarray, size: Size) -> np.ndarray:
    """Pillow's filter on floats, so that levels are not rounded."""
    picture = Image.fromarray(channel.astype(np.float32, copy=False))
    return np.asarray(picture.resize(size, Image.Resampling.BICUBIC))


class Resize(ImageOperation):
    """Bicubic resizing to [width, height]."""

    keeps_color = True

    def __init__(self, size: Size = (48, 48)) -> None:
        self.size = size

    def _apply(self, image: np.ndarray) -> np.ndarray:
        return resized(image, self.size)


class Crop(ImageOperation):
    """Cuts a fraction of the width or height off each edge, to the nearest pixel."""

    keeps_color = True

    def __init__(
        self,
        left: Fraction = 0.1,
        top: Fraction = 0.1,
        right: Fraction = 0.1,
        bottom: Fraction = 0.1,
    ) -> None:
        self.left = left
        self.top = top
        self.right = right
        self.bottom = bottom

    def _transform(self, images: np.ndarray) -> np.ndarray:
        rows = _kept(images.shape[1], self.top, self.bottom, "top and bottom")
        columns = _kept(images.shape[2], self.left, self.right, "left and right")
        return images[:, rows, columns].copy()


def _kept(side: int, before: float, after: float, names: str) -> slice:
    start, stop = round(side * before), side - round(side * after)
    if start >= stop:
        raise FacebenchError(
            f"crop: {names} are {before} and {after}, which leaves none of {side} pixels"
        )
    return slice(start, stop)


def resized_stack(images: np.ndarray, size: Size) -> np.ndarray:
    """In float32 at `size`, by Pillow's bicubic filter, with the overshoot clipped."""
    levels = images.astype(np.float32, copy=False)
    (width, height), small = size, levels
    if small.shape[1] != height:
        small = _resizing_matrix(small.shape[1], height).T @ small
    if small.shape[2] != width:
        small = small @ _resizing_matrix(small.shape[2], width)
    return levels if small is levels else within_range(small, levels)


@lru_cache(maxsize=64)
def _resizing_matrix(side: int, new_side: int) -> np.ndarray:
    """A column of the filter's weights for each new pixel. Products with it are far faster."""
    return bicubic(np.eye(side, dtype=np.float32), (new_side, side))


class Misalign(RandomOperation, Degradation):
    """A face detector's errors: a random magnification and turn about the centre, then a shift.

    The magnification is 1 + U(-zoom, zoom), the turn is U(-degrees, degrees), and the shift is
    U(-shift, shift) pixels along each axis.
    """

    pixel_lengths = ("shift",)

    def __init__(
        self,
        shift: Extent = 4,
        degrees: Annotated[NonNegative, Field(le=180)] = 5,
        zoom: Annotated[NonNegative, Field(le=0.9)] = 0.05,
        random_state: Seed = None,
    ) -> None:
        self.shift = shift
        self.degrees = degrees
        self.zoom = zoom
        self.random_state = random_state

    def _draw(self, image: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        limits = [self.shift, self.shift, math.radians(self.degrees), self.zoom]
        right, down, angle, zoom = generator.uniform(-1, 1, 4) * limits
        height, width = image.shape[:2]
        # A point is right + i down.
        points = np.arange(width) + 1j * np.arange(height)[:, None]
        centre = complex(width - 1, height - 1) / 2
        sources = centre + (points - centre - complex(right, down)) * (
            np.exp(1j * angle) / (1 + zoom)
        )
        return sampled_at(image, sources.imag, sources.real)


def sampled_at(image: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    def sampled(channel: np.ndarray) -> np.ndarray:
        values = ndimage.map_coordinates(channel, [y, x], order=1, mode="nearest")
        # The weights sum to 1 only up to rounding, which must not ripple a constant image.
        return values.clip(channel.min(), channel.max())

    return by_channel(sampled, image)
