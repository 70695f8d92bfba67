"""Resizing and cropping."""

from functools import lru_cache

import numpy as np
from PIL import Image

from facebench.errors import FacebenchError
from facebench.imaging.operation import ImageOperation, by_channel, clipped
from facebench.parameters import Fraction, Size

ROWS_AT_ONCE = 256  # so that a large photograph is never whole in floating point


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


@lru_cache(maxsize=256)
def resizing_matrix(length: int, to_length: int) -> np.ndarray:
    """The filter's weights for a matrix product in float32: a column for each new pixel."""
    return bicubic(np.eye(length, dtype=np.float32), (to_length, length))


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
