"""Telling blank images and noise from pictures, whatever a model's features make of them."""

import numpy as np

from facebench.imaging.color import grey
from facebench.imaging.operation import for_every_few

FEWEST_CELLS, MOST_CELLS, CELL_PIXELS = 4, 8, 8  # along a side
FAINTEST = 1e-9  # Variation below this share of the levels is rounding.
PLAINEST = 0.05  # Enrolled images with less structure are too like noise to set a limit.
NEEDED_SHARE = 1 / 8  # of the structure that the plainest enrolled images have


def structure(images: np.ndarray) -> np.ndarray:
    """The share of each image's variation that survives averaging over the cells of a grid.

    What noise could reach by chance is taken off. So a face has about a half, noise has less than
    0, and a blank image has -inf.
    """
    return for_every_few(_structure, images)


def _structure(images: np.ndarray) -> np.ndarray:
    images = grey(images).astype(np.float64, copy=False)
    count, height, width = images.shape
    down, across = _averages(height), _averages(width)
    centred = images - images.mean(axis=(1, 2), keepdims=True)
    spread = centred.std(axis=(1, 2))
    varies = spread > FAINTEST * abs(images).max(axis=(1, 2))
    surviving = (down @ centred @ across.T).var(axis=(1, 2))
    share = np.divide(surviving, spread**2, out=np.full(count, -np.inf), where=varies)
    return share - 3 * len(down) * len(across) / (height * width)


def least_structure(enrolled: np.ndarray) -> float:
    """The limit for new images, from the structure of those enrolled, less stray ones."""
    plainest = float(np.quantile(enrolled, 0.05, method="higher"))
    return NEEDED_SHARE * plainest if plainest > PLAINEST else -np.inf


def _averages(pixels: int) -> np.ndarray:
    """A row of weights for each cell along one side."""
    cells = min(pixels, MOST_CELLS, max(FEWEST_CELLS, pixels // CELL_PIXELS))
    member = np.arange(pixels) * cells // pixels == np.arange(cells)[:, None]
    return member / member.sum(axis=1, keepdims=True)
