"""Descriptors: each turns an image into a row of non-negative features on a grid of cells."""

import warnings
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field
from scipy import ndimage

from facebench.imaging.operation import ImageOperation, for_each
from facebench.parameters import Count, Fraction, Positive

Cells = Annotated[Count, Field(le=32)]
Grid = tuple[Cells, Cells]  # columns, rows


def _odd(value: int) -> int:
    if value % 2 == 0:
        raise ValueError("Input should be odd")
    return value


Window = Annotated[Count, Field(ge=3, le=31), AfterValidator(_odd)]


def cell_histograms(codes: np.ndarray, n_codes: int, grid: Grid) -> np.ndarray:
    """The share of each code in each cell, cell after cell. A cell with no pixel has zeros."""
    (height, width), (columns, rows) = codes.shape, grid
    cell = (np.arange(height) * rows // height)[:, None] * columns
    cell = cell + np.arange(width) * columns // width
    counts = np.bincount((cell * n_codes + codes).ravel(), minlength=rows * columns * n_codes)
    counts = counts.reshape(-1, n_codes)
    return (counts / counts.sum(axis=1, keepdims=True).clip(min=1)).ravel()


class LBP(ImageOperation):
    """Local binary patterns: a histogram of uniform patterns in each cell of a grid.

    A pattern says which of `points` neighbours on a circle of `radius` pixels are at least as
    bright as the centre. Those with at most two changes around the circle get a bin each and the
    rest share one: points (points - 1) + 3 bins (Ahonen, Hadid and Pietikainen 2006).
    """

    is_descriptor = True

    def __init__(
        self,
        points: Annotated[Count, Field(ge=4, le=24)] = 8,
        radius: Annotated[Positive, Field(le=32)] = 2,
        grid: Grid = (7, 7),
    ) -> None:
        self.points = points
        self.radius = radius
        self.grid = grid

    def _apply(self, image: np.ndarray) -> np.ndarray:
        from skimage.feature import local_binary_pattern

        # scikit-image would take everything outside the image to be black.
        margin = int(np.ceil(self.radius))
        padded = np.pad(image, margin, mode="edge")
        with warnings.catch_warnings():
            # It advises integers, but rounding would erase a standardised image.
            warnings.filterwarnings("ignore", "Applying `local_binary_pattern` to floating-point")
            codes = local_binary_pattern(padded, self.points, self.radius, "nri_uniform")
        codes = codes[margin:-margin, margin:-margin].astype(np.intp)
        return cell_histograms(codes, self.points * (self.points - 1) + 3, self.grid)


class LPQ(ImageOperation):
    """Local phase quantisation, which tolerates blur: a 256-bin histogram in each cell of a grid.

    A pixel's code holds the signs of the real and imaginary parts of four Fourier coefficients of
    the `window` around it, at the lowest frequencies. A symmetric blur that is small beside the
    window leaves those signs alone. The eight parts are first decorrelated, taking pixels d apart
    to have correlation `correlation`^d (Ojansivu and Heikkila 2008).
    """

    is_descriptor = True

    def __init__(
        self,
        window: Window = 7,
        correlation: Annotated[Fraction, Field(le=0.999)] = 0.9,
        grid: Grid = (4, 4),
    ) -> None:
        self.window = window
        self.correlation = correlation
        self.grid = grid

    def _transform(self, images: np.ndarray) -> np.ndarray:
        filters = phase_filters(self.window, self.correlation)

        def described(image: np.ndarray) -> np.ndarray:
            # A flat window has no phase: its responses are rounding noise, and count as zero.
            noise = 1e-10 * abs(image).max()
            codes = np.zeros(image.shape, np.intp)
            for bit, weights in enumerate(filters):
                codes += (ndimage.correlate(image, weights, mode="nearest") > noise) << bit
            return cell_histograms(codes, 256, self.grid)

        return for_each(described, images)


def phase_filters(window: int, correlation: float) -> np.ndarray:
    """LPQ's eight filters, of shape (8, window, window)."""
    y, x = np.indices((window, window)).reshape(2, -1) - window // 2
    waves = np.exp(-2j * np.pi / window * np.array([x, y, x + y, x - y]))
    filters = np.concatenate([waves.real, waves.imag])
    if correlation > 0:
        covariance = correlation ** np.hypot(x - x[:, None], y - y[:, None])
        # Symmetry makes eigenvalues equal. Slightly unequal scales settle the eigenvectors.
        filters *= 1 + 1e-6 * np.arange(8)[:, None]
        _, axes = np.linalg.eigh(filters @ covariance @ filters.T)
        # Signs follow a sum with unequal weights, since an axis's largest entries can tie.
        filters = (axes * np.sign(np.sqrt(np.arange(2, 10)) @ axes)).T @ filters
    return filters.reshape(8, window, window)


class GradientOrientations(ImageOperation):
    """Gradient strength in each of several directions, compressed and pooled on a grid."""

    is_descriptor = True

    def __init__(self, orientations: Cells = 8, grid: Grid = (8, 10)) -> None:
        self.orientations = orientations
        self.grid = grid

    def _apply(self, image: np.ndarray) -> np.ndarray:
        from facebench.imaging.resize import resized

        small = resized(image, (48, 56))
        down, right = ndimage.sobel(small, 0), ndimage.sobel(small, 1)
        angles = 2 * np.pi * np.arange(self.orientations) / self.orientations
        maps = [(np.cos(a) * right - np.sin(a) * down).clip(min=0) ** 0.5 for a in angles]
        return np.ravel([resized(strength, self.grid) for strength in maps])
