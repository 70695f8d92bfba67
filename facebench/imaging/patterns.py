"""Descriptors that count local patterns in each cell of a grid: LBP and LPQ."""

import math
from functools import lru_cache
from typing import Annotated

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import AfterValidator, Field

from facebench.imaging.operation import ImageOperation, for_each, for_every_few
from facebench.parameters import Count, Fraction, Positive


def _odd(value: int) -> int:
    if value % 2 == 0:
        raise ValueError("Input should be odd")
    return value


Window = Annotated[Count, Field(ge=3, le=31), AfterValidator(_odd)]
Cells = Annotated[Count, Field(le=32)]
Grid = tuple[Cells, Cells]  # columns, rows

_BITS = 2 ** np.arange(8, dtype=np.uint8)


class LBP(ImageOperation):
    """Local binary patterns: a histogram of uniform patterns in each cell of a grid.

    A pattern says which of `points` neighbours on a circle of `radius` pixels are at least as
    bright as the centre. Those with at most two changes around the circle get a bin each and the
    rest share one: points (points - 1) + 3 bins (Ahonen, Hadid and Pietikainen 2006). They are the
    bins of scikit-image's `nri_uniform`. Edge pixels repeat, and each histogram sums to 1.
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

    def _transform(self, images: np.ndarray) -> np.ndarray:
        bins, n_bins = _bins(self.points), self.points * (self.points - 1) + 3

        def histograms(patterns: np.ndarray) -> np.ndarray:
            return cell_histograms(bins.take(patterns), n_bins, self.grid)

        return for_every_few(lambda few: for_each(histograms, self._patterns(few)), images)

    def _patterns(self, images: np.ndarray) -> np.ndarray:
        """For each pixel, a bit for each neighbour, counter-clockwise from the one on its right."""
        _, height, width = images.shape
        margin = math.ceil(self.radius)
        padded = np.pad(images, ((0, 0), (margin, margin), (margin, margin)), mode="edge")
        angles = 2 * np.pi * np.arange(self.points) / self.points
        # Rounded as scikit-image does it, which puts the neighbours on the axes on whole pixels.
        offsets = np.round(self.radius * np.c_[-np.sin(angles), np.cos(angles)], 5)
        patterns = np.zeros(images.shape, np.min_scalar_type(2**self.points - 1))
        for down, right in offsets[::-1]:
            columns = _interpolated(padded.mT, margin, right, width).mT
            patterns += patterns
            patterns += _interpolated(columns, margin, down, height) >= images
        return patterns


def _interpolated(images: np.ndarray, margin: int, offset: float, count: int) -> np.ndarray:
    """The `count` rows from row `margin` on, each read `offset` rows further down."""
    first = margin + math.floor(offset)
    before = images[:, first : first + count]
    if offset.is_integer():
        return before
    share = (np.arange(margin, margin + count) + offset)[:, None] % 1
    result = (1 - share) * before
    result += share * images[:, first + 1 : first + 1 + count]
    return result


@lru_cache(maxsize=1)
def _bins(points: int) -> np.ndarray:
    """The bin of every pattern: none set, each run of each length, all set, then the rest."""
    everyone = 2**points - 1
    runs = [
        ((run >> turn) | (run << (points - turn))) & everyone
        for run in (2**length - 1 for length in range(1, points))
        for turn in range(points)
    ]
    uniform = [0, *runs, everyone]
    bins = np.full(2**points, len(uniform), np.uint16)
    bins[uniform] = range(len(uniform))
    return bins


class LPQ(ImageOperation):
    """Local phase quantisation, which tolerates blur: a 256-bin histogram in each cell of a grid.

    A pixel's code holds the signs of the real and imaginary parts of four Fourier coefficients of
    the `window` around it, at the lowest frequencies. A symmetric blur that is small beside the
    window leaves those signs alone. The eight parts are first decorrelated, taking pixels d apart
    to have correlation `correlation`^d (Ojansivu and Heikkila 2008); 0 turns that off.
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
        waves, weights = _filters(self.window, decorrelating_axes(self.window, self.correlation))
        reach = self.window // 2

        def described(few: np.ndarray) -> np.ndarray:
            padded = np.pad(few, ((0, 0), (reach, reach), (reach, reach)), mode="edge")
            return for_each(histograms, sliding_window_view(padded, few.shape[2], axis=2))

        def histograms(shifted: np.ndarray) -> np.ndarray:
            rows = (waves @ shifted.copy()).reshape(-1, shifted.shape[2])
            parts = weights @ sliding_window_view(rows, weights.shape[1], axis=0)[:: len(waves)].mT
            # A flat window has no phase: its coefficients are rounding noise, and count as zero.
            signs = parts > 1e-10 * abs(shifted[:, reach]).max()
            codes = np.einsum("ybx,b->yx", signs.view(np.uint8), _BITS)
            return cell_histograms(codes, 256, self.grid)

        return for_every_few(described, images)


def _filters(window: int, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Three waves to filter each row with, and the weights that turn a window of those into parts.

    All eight filters are, along a row, a mixture of a constant, a cosine and a sine.
    """
    phase = 2 * np.pi / window * (np.arange(window) - window // 2)
    waves = np.array([np.ones(window), np.cos(phase), np.sin(phase)])
    filters = (axes @ _fourier_filters(window)).reshape(8, window, window)
    return waves, (filters @ waves.T / (waves**2).sum(axis=1)).reshape(8, -1)


def _fourier_filters(window: int) -> np.ndarray:
    """Real, then imaginary, parts at the frequencies (1, 0), (0, 1), (1, 1), (1, -1) / window."""
    y, x = np.indices((window, window)).reshape(2, -1) - window // 2
    waves = np.exp(-2j * np.pi / window * np.array([x, y, x + y, x - y]))
    return np.concatenate([waves.real, waves.imag])


def decorrelating_axes(window: int, correlation: float) -> np.ndarray:
    """Eight rows that turn LPQ's eight parts into uncorrelated ones."""
    if correlation == 0:
        return np.eye(8)
    y, x = np.indices((window, window)).reshape(2, -1) - window // 2
    # Symmetry makes eigenvalues equal. Slightly unequal scales settle the eigenvectors.
    scales = 1 + 1e-6 * np.arange(8)
    filters = _fourier_filters(window) * scales[:, None]
    covariance = correlation ** np.hypot(x - x[:, None], y - y[:, None])
    _, axes = np.linalg.eigh(filters @ covariance @ filters.T)
    # Signs follow a sum with unequal weights, since an axis's largest entries can tie.
    return (axes * np.sign(np.sqrt(np.arange(2, 10)) @ axes)).T * scales


def cell_histograms(codes: np.ndarray, n_codes: int, grid: Grid) -> np.ndarray:
    """The share of each code in each cell, cell after cell. A cell with no pixel has zeros."""
    cell, sizes = _cells(*codes.shape, *grid)
    counts = np.bincount((cell * n_codes + codes).ravel(), minlength=len(sizes) * n_codes)
    return (counts.reshape(-1, n_codes) / sizes[:, None]).ravel()


@lru_cache(maxsize=2)
def _cells(height: int, width: int, columns: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's cell, and each cell's number of pixels, which is taken to be at least 1."""
    cell = (np.arange(height) * rows // height)[:, None] * columns
    cell = cell + np.arange(width) * columns // width
    return cell, np.bincount(cell.ravel(), minlength=rows * columns).clip(min=1)
