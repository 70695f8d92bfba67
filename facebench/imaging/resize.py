"""Resizing and cropping."""

import math
from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array

from facebench.errors import FacebenchError
from facebench.imaging.operation import ImageOperation, by_channel, clipped
from facebench.parameters import Fraction, Size

ROWS_AT_ONCE = 256  # so that a large photograph is never whole in floating point


def resized(image: np.ndarray, size: Size) -> np.ndarray:
    """One grey or RGB image at `size` (width, height): bicubic, with the overshoot clipped."""
    width, height = size
    if image.shape[:2] == (height, width):
        return image
    return clipped(by_channel(lambda channel: _bicubic(channel, width, height), image), image)


def _bicubic(channel: np.ndarray, width: int, height: int) -> np.ndarray:
    """What Pillow gives for an image of floats, in half the time.

    The passes come in its order too, since they round, and stored digests depend on every bit.
    """
    if channel.itemsize > 2:
        channel = channel.astype(np.float32, copy=False)
    if len(channel) - height > max(0, 2 * (channel.shape[1] - width)):
        return _across(_across(channel.T, height).T, width)
    return np.ascontiguousarray(_across(_across(channel, width).T, height).T)


def _across(channel: np.ndarray, width: int) -> np.ndarray:
    weights = _weights(channel.shape[1], width)
    result = np.empty((len(channel), width), np.float32)
    for start in range(0, len(channel), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        result[rows] = (weights @ channel[rows].T.astype(np.float64, order="C")).T
    return result


@lru_cache(maxsize=512)
def _weights(length: int, to_length: int) -> csr_array:
    """Keys's cubic kernel, widened when shrinking: a row of weights for each new pixel."""
    step = length / to_length
    widening = max(step, 1)
    centres = (np.arange(to_length)[:, None] + 0.5) * step
    taps = np.floor(centres - 2 * widening + 0.5) + np.arange(math.ceil(4 * widening))
    x = np.abs((taps - centres + 0.5) * (1 / widening))
    near, far = (1.5 * x - 2.5) * x * x + 1, (((x - 5) * x + 8) * x - 4) * -0.5
    is_used = (x < 2) & (taps >= 0) & (taps < length)
    weights = np.where(x < 1, near, far) * is_used
    weights /= weights.cumsum(axis=1)[:, -1:]  # added up in Pillow's order
    starts = np.append(0, is_used.sum(axis=1).cumsum())
    return csr_array((weights[is_used], taps[is_used].astype(int), starts), (to_length, length))


@lru_cache(maxsize=256)
def resizing_matrix(length: int, to_length: int) -> np.ndarray:
    """The same weights for a matrix product in float32: a column for each new pixel."""
    return _weights(length, to_length).toarray().T.astype(np.float32, order="C")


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
