"""Resizing."""

import numpy as np
from PIL import Image

from facebench.imaging.operation import ImageOperation, clipped
from facebench.parameters import Size


def resized(image: np.ndarray, size: Size) -> np.ndarray:
    """One image at `size` (width, height): bicubic on floats, with the overshoot clipped."""
    width, height = size
    if image.shape == (height, width):
        return image
    floats = Image.fromarray(image.astype(np.float32))
    result = np.asarray(floats.resize((width, height), Image.Resampling.BICUBIC))
    return clipped(result, image)


class Resize(ImageOperation):
    """Bicubic resizing to [width, height]."""

    def __init__(self, size: Size = (48, 48)) -> None:
        self.size = size

    def _apply(self, image: np.ndarray) -> np.ndarray:
        return resized(image, self.size)
