"""Descriptors: each turns an image into a row of non-negative features on a grid of cells."""

import warnings
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field
from scipy import ndimage

from facebench.imaging.operation import ImageOperation, for_each
from facebench.imaging.resize import resized
from facebench.parameters import Count, Fraction, NonNegative, Positive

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
        axes = decorrelating_axes(self.window, self.correlation)

        def described(image: np.ndarray) -> np.ndarray:
            parts = axes @ _fourier_parts(image, self.window).reshape(8, -1)
            # A flat window has no phase: its coefficients are rounding noise, and count as zero.
            codes = 2 ** np.arange(8, dtype=np.uint8) @ (parts > 1e-10 * abs(image).max())
            return cell_histograms(codes.reshape(image.shape), 256, self.grid)

        return for_each(described, images)


def _fourier_parts(image: np.ndarray, window: int) -> np.ndarray:
    """Real, then imaginary, parts at the frequencies (1, 0), (0, 1), (1, 1), (1, -1) / window."""
    phase = 2 * np.pi / window * (np.arange(window) - window // 2)
    flat, cos, sin = np.ones(window), np.cos(phase), np.sin(phase)

    def filtered(values: np.ndarray, axis: int, *waves: np.ndarray) -> list[np.ndarray]:
        return [ndimage.correlate1d(values, wave, axis, mode="nearest") for wave in waves]

    # The waves are separable. A name's first letter is the wave along x, its second along y.
    f, c, s = filtered(image, 1, flat, cos, sin)
    fc, fs = filtered(f, 0, cos, sin)
    cf, cc, cs = filtered(c, 0, flat, cos, sin)
    sf, sc, ss = filtered(s, 0, flat, cos, sin)
    return np.array([cf, fc, cc - ss, cc + ss, -sf, -fs, -sc - cs, cs - sc])


def decorrelating_axes(window: int, correlation: float) -> np.ndarray:
    """Eight rows that turn LPQ's eight parts into uncorrelated ones."""
    if correlation == 0:
        return np.eye(8)
    y, x = np.indices((window, window)).reshape(2, -1) - window // 2
    waves = np.exp(-2j * np.pi / window * np.array([x, y, x + y, x - y]))
    # Symmetry makes eigenvalues equal. Slightly unequal scales settle the eigenvectors.
    scales = 1 + 1e-6 * np.arange(8)
    filters = np.concatenate([waves.real, waves.imag]) * scales[:, None]
    covariance = correlation ** np.hypot(x - x[:, None], y - y[:, None])
    _, axes = np.linalg.eigh(filters @ covariance @ filters.T)
    # Signs follow a sum with unequal weights, since an axis's largest entries can tie.
    return (axes * np.sign(np.sqrt(np.arange(2, 10)) @ axes)).T * scales


class GradientOrientations(ImageOperation):
    """Gradient strength in each direction, and brightness, pooled on a grid of soft cells.

    1. Resize to four pixels a cell, so that the image's size does not matter. Take square roots.
    2. Share each pixel's gradient strength between the two nearest of `orientations` directions.
    3. Pool each direction with Gaussian weights whose deviation is half a cell. Take square
       roots, so that one strong edge cannot outweigh the rest, and scale the whole to sum 1.
    4. Append the image of step 1, pooled likewise and scaled to sum `brightness`, unless that is 0.

    A change of gain leaves the result unchanged.
    """

    is_descriptor = True

    def __init__(
        self,
        orientations: Annotated[Count, Field(ge=2, le=32)] = 8,
        grid: Grid = (8, 12),
        brightness: Annotated[NonNegative, Field(le=100)] = 0.5,
    ) -> None:
        self.orientations = orientations
        self.grid = grid
        self.brightness = brightness

    def _transform(self, images: np.ndarray) -> np.ndarray:
        across, down = (_soft_cells(cells) for cells in self.grid)

        def described(image: np.ndarray) -> np.ndarray:
            low, high = image.min(), image.max()
            # Clipping keeps a constant image constant. Signed images count up from their darkest.
            small = resized(image, (across.shape[1], down.shape[1])).astype(np.float64)
            levels = np.sqrt(small.clip(low, high) - min(low, 0))
            strengths = _by_direction(levels, self.orientations)
            edges = _summing_to(1, np.sqrt(down @ strengths @ across.T))
            if self.brightness == 0:
                return edges
            return np.concatenate([edges, _summing_to(self.brightness, down @ levels @ across.T)])

        return for_each(described, images)


def _soft_cells(cells: int) -> np.ndarray:
    """Gaussian pooling weights along one side, of shape (cells, 4 cells)."""
    pixel_centres, cell_centres = (np.arange(4 * cells) + 0.5) / 4, np.arange(cells) + 0.5
    weights = np.exp(-0.5 * ((pixel_centres - cell_centres[:, None]) / 0.5) ** 2)
    weights[weights < 1e-30] = 0  # Products of such tails would be subnormal, which is slow.
    return weights / weights.sum(axis=1, keepdims=True)


def _by_direction(levels: np.ndarray, orientations: int) -> np.ndarray:
    """The gradient's length, shared linearly between directions: (orientations, height, width)."""
    down, right = np.gradient(levels)
    length = np.sqrt(down**2 + right**2).ravel()
    position = np.arctan2(down, right).ravel() * (orientations / (2 * np.pi))
    before = np.floor(position).astype(np.intp)
    share = length * (position - before)
    strengths, pixels = np.zeros((orientations, down.size)), np.arange(down.size)
    # Directions past half a turn have negative positions, which index from the end.
    strengths[before, pixels] = length - share
    strengths[(before + 1) % orientations, pixels] = share
    return strengths.reshape(orientations, *down.shape)


def _summing_to(total: float, values: np.ndarray) -> np.ndarray:
    return values.ravel() * (total / (values.sum() or 1))
