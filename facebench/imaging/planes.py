"""Fast filters for stacks of small grey images, of shape (n, height, width).

A separable filter is two matrix products. NumPy makes them image by image, so an image's result
does not depend on the rest of its stack.
"""

from functools import lru_cache

import numpy as np
import scipy

from facebench.imaging.resize import bicubic
from facebench.parameters import Size


def within_range(result: np.ndarray, images: np.ndarray) -> np.ndarray:
    """Each of `result` clipped, in place, to its image's range: a constant image stays constant."""
    np.maximum(result, images.min(axis=(1, 2), keepdims=True), out=result)
    return np.minimum(result, images.max(axis=(1, 2), keepdims=True), out=result)


def resized_stack(images: np.ndarray, size: Size) -> np.ndarray:
    """In float32 at `size`, by Pillow's bicubic filter, with the overshoot clipped."""
    levels = images.astype(np.float32, copy=False)
    return within_range(np.array([bicubic(image, size) for image in levels]), levels)


def smoothed(images: np.ndarray, down: float, across: float) -> np.ndarray:
    """Gaussian blur with these deviations, in pixels. Edge pixels repeat."""
    height, width = images.shape[1:]
    return _gaussian(height, down, images.dtype).T @ images @ _gaussian(width, across, images.dtype)


def pooled(images: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """Means about the centre of each cell, with Gaussian weights whose deviation is half a cell."""
    (height, width), (columns, rows) = images.shape[-2:], grid
    return _soft_cells(height, rows).T @ images @ _soft_cells(width, columns)


# Each of these matrices has a row for each pixel along one side, and a column for each result.


@lru_cache(maxsize=32)
def _gaussian(side: int, sigma: float, dtype: np.dtype) -> np.ndarray:
    return scipy.ndimage.gaussian_filter(np.eye(side, dtype=dtype), (0, sigma), mode="nearest")


@lru_cache(maxsize=32)
def _soft_cells(side: int, cells: int) -> np.ndarray:
    pixel_centres, cell_centres = (np.arange(side) + 0.5) * cells / side, np.arange(cells) + 0.5
    weights = np.exp(-0.5 * ((pixel_centres[:, None] - cell_centres) / 0.5) ** 2)
    weights[weights < 1e-12] = 0  # Products of such tails would be subnormal, which is slow.
    return (weights / weights.sum(axis=0)).astype(np.float32)
