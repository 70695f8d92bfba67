"""Resizing."""

import numpy as np
from PIL import Image

from facebench.imaging.operation import ImageOperation
from facebench.parameters import Size


def resized(image: np.ndarray, size: Size) -> np.ndarray:
    """One image at `size` (width, height): bicubic on floats, with the overshoot clipped."""
    width, height = size
    if image.shape == (height, width):
        return image
    floats = Image.fromarray(image.astype(np.float32))
    result = np.asarray(floats.resize((width, height), Image.Resampling.BICUBIC))
    # Standardised images and photon counts lie outside 0 to 255, and must stay there.
    return result.clip(min(0.0, float(image.min())), max(255.0, float(image.max())))


class Resize(ImageOperation):
    """Bicubic resizing to [width, height]."""

    def __init__(self, size: Size = (48, 48)) -> None:
        self.size = size

    def _transform(self, images: np.ndarray) -> np.ndarray:
        return np.array([resized(image, self.size) for image in images], dtype=np.float64)
