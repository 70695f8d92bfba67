"""Descriptors of a small copy of an image: its gradients, its edges, and cues to its state."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from math import comb, pi
from typing import Annotated

import numpy as np
from pydantic import Field

from facebench.imaging.blur import smoothed
from facebench.imaging.geometry import resized_stack
from facebench.imaging.operation import ImageOperation, for_every_few, within_range
from facebench.imaging.patterns import Grid
from facebench.parameters import Count, NonNegative, Positive, Size

Side = Annotated[Count, Field(ge=2, le=512)]

_TINY = 1e-20  # It stands in for a divisor of zero.
# arctan(t) = t pi / 4 + t (1 - t^2) p(t^2) between -1 and 1. These are p's, highest power first.
_ARCTANGENT = (-0.00653542, 0.02620122, -0.05237624, 0.07935239, -0.11855605, 0.21459725)
_CUE_SIGMAS = (0.5, 1, 2)
_CUE_QUANTILES = np.array([0.1, 0.5, 0.9, 0.99])
_LEAST_DETAIL = 1e-3  # Weaker detail than this share of the mean level counts as none.


class SmallDescriptor(ImageOperation):
    """Starts by resizing the image to `working_size`, and works in float32."""

    is_descriptor = True
    keeps_float32 = True

    @property
    def working_size(self) -> Size:
        raise NotImplementedError

    @property
    def mirror_order(self) -> np.ndarray | None:
        """The order of an image's features that gives those of its mirror image, if one does."""
        return None

    def _described(self, levels: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _transform(self, images: np.ndarray) -> np.ndarray:
        def shrunk(few: np.ndarray) -> np.ndarray:
            # Signed images count up from their darkest.
            darkest = few.min(axis=(1, 2), keepdims=True).clip(max=0).astype(np.float32)
            return resized_stack(few, self.working_size) - darkest

        small = for_every_few(shrunk, images)
        return for_every_few(self._described, small).astype(images.dtype, copy=False)


class GradientOrientations(SmallDescriptor):
    """Gradient strength in each direction, and brightness, pooled on a grid of soft cells.

    1. Resize to four pixels a cell, so that the image's size does not matter. Take square roots.
    2. Share each pixel's gradient strength between the two nearest of `orientations` directions.
    3. Pool each direction with Gaussian weights whose deviation is half a cell. Take square
       roots, so that one strong edge cannot outweigh the rest, and scale the whole to sum 1.
    4. Append the image of step 1, pooled likewise and scaled to sum `brightness`, unless that is 0.

    A change of gain leaves the result unchanged.
    """

    def __init__(
        self,
        orientations: Annotated[Count, Field(ge=2, le=32)] = 8,
        grid: Grid = (8, 12),
        brightness: Annotated[NonNegative, Field(le=100)] = 0.5,
    ) -> None:
        self.orientations = orientations
        self.grid = grid
        self.brightness = brightness

    @property
    def working_size(self) -> Size:
        return 4 * self.grid[0], 4 * self.grid[1]

    @property
    def mirror_order(self) -> np.ndarray | None:
        if self.orientations % 2:  # Then a direction's reflection is not among them.
            return None
        maps = _reflected(self.orientations) + [self.orientations] * (self.brightness > 0)
        return _mirror_order(maps, self.grid)

    def _described(self, levels: np.ndarray) -> np.ndarray:
        roots = np.sqrt(levels)
        cells = pooled(_by_direction(roots, self.orientations), self.grid)
        edges = _summing_to(1, np.sqrt(cells).swapaxes(0, 1))
        if self.brightness == 0:
            return edges
        return np.hstack([edges, _summing_to(self.brightness, pooled(roots, self.grid))])


class Edges(SmallDescriptor):
    """Derivatives divided by the contrast around them, so that lit and shaded parts count alike.

    1. Resize to `size`, blur by `sigma` of those pixels, and take square roots.
    2. Differentiate along each of `axes` evenly spread lines, up to `orders` times. The first
       derivative marks edges, the second ridges and valleys, and the third where those meet.
    3. Divide each derivative by the mean strength of those of its order around it (Gaussian
       weights, with a deviation of one pixel) plus `floor` times their mean strength in the
       image. The floor keeps noise in flat parts small.
    4. Pool the positive and the negative parts on a grid of soft cells, as `gradients` does, and
       raise them to `power`.

    A change of gain leaves the result unchanged.
    """

    def __init__(
        self,
        grid: Grid = (12, 18),
        size: tuple[Side, Side] = (32, 48),
        sigma: Annotated[NonNegative, Field(le=32)] = 0,
        floor: Annotated[Positive, Field(le=100)] = 0.5,
        power: Annotated[Positive, Field(le=1)] = 0.5,
        orders: Annotated[Count, Field(le=4)] = 1,
        axes: Annotated[Count, Field(ge=2, le=16)] = 2,
    ) -> None:
        self.grid = grid
        self.size = size
        self.sigma = sigma
        self.floor = floor
        self.power = power
        self.orders = orders
        self.axes = axes

    @property
    def working_size(self) -> Size:
        return self.size

    @property
    def mirror_order(self) -> np.ndarray:
        maps = np.arange(self.orders * 2 * self.axes).reshape(self.orders, 2, self.axes)
        mirrored = maps[:, :, -np.arange(self.axes)]
        # The level axis is its own mirror image, but runs the other way: odd orders change sign.
        mirrored[::2, :, 0] = maps[::2, ::-1, 0]
        return _mirror_order(mirrored.ravel().tolist(), self.grid)

    def _described(self, levels: np.ndarray) -> np.ndarray:
        if self.sigma:
            levels = within_range(smoothed(levels, self.sigma, self.sigma), levels)
        cells = []
        for partials in partial_derivatives(np.sqrt(levels), self.orders):
            derivatives = along_axes(partials, self.axes)
            strength = np.sqrt(np.einsum("nayx,nayx->nyx", derivatives, derivatives))
            contrast = smoothed(strength, 1, 1)
            contrast += self.floor * contrast.mean(axis=(1, 2), keepdims=True) + _TINY
            derivatives /= contrast[:, None]
            positive = np.maximum(derivatives, np.zeros_like(contrast[:, None]))
            negative = np.subtract(positive, derivatives, out=derivatives)
            cells += [pooled(positive, self.grid), pooled(negative, self.grid)]
        return np.concatenate(cells, axis=1).reshape(len(levels), -1) ** self.power


def _reflected(orientations: int) -> list[int]:
    """What each direction becomes when left and right swap."""
    return [(orientations // 2 - direction) % orientations for direction in range(orientations)]


def _mirror_order(maps: list[int], grid: Grid) -> np.ndarray:
    columns, rows = grid
    return np.arange(len(maps) * rows * columns).reshape(-1, rows, columns)[maps, :, ::-1].ravel()


def _by_direction(levels: np.ndarray, orientations: int) -> np.ndarray:
    """The gradient's length, shared linearly between directions: (orientations, *levels.shape)."""
    down, right = slopes(levels)
    length = np.sqrt(down * down + right * right)
    # How many directions the gradient lies past the current one, times its length.
    past = _angles(down, right)
    past *= length * (orientations / (2 * pi))
    # One more than there are directions, since the first is also a full turn.
    shares = np.empty((orientations + 1, *levels.shape), np.float32)
    zeros = np.zeros_like(levels)  # NumPy compares with these much faster than with a number.
    for share in shares:
        np.subtract(length, np.abs(past, out=share), out=share)
        np.maximum(share, zeros, out=share)
        past -= length
    shares[0] += shares[-1]
    return shares[:-1]


def _angles(down: np.ndarray, right: np.ndarray) -> np.ndarray:
    """arctan2 from 0 to 2 pi, to float32's precision. NumPy's own takes four times as long."""
    rise, run = abs(down), abs(right)
    tangent = (run - rise) / (run + rise + _TINY)  # of the angle from the diagonal
    square = tangent * tangent
    series = _ARCTANGENT[0] * square
    for coefficient in _ARCTANGENT[1:-1]:
        series += coefficient
        series *= square
    from_vertical = pi / 4 + tangent * (pi / 4 + (1 - square) * (series + _ARCTANGENT[-1]))
    from_left = pi / 2 + np.copysign(from_vertical, right)
    return pi - np.copysign(from_left, down)


def _summing_to(total: float, values: np.ndarray) -> np.ndarray:
    rows = values.reshape(len(values), -1)
    return rows * (total / (rows.sum(axis=1, keepdims=True) + _TINY))


class Cues(SmallDescriptor):
    """The strength of fine, middling and coarse detail, from the flattest parts to the sharpest.

    Twelve numbers: the logarithms of four quantiles of three differences of Gaussians. Noise
    raises the low quantiles, blur lowers the fine band, and a block spreads the quantiles apart.
    """

    @property
    def working_size(self) -> Size:
        return 32, 48

    def _described(self, levels: np.ndarray) -> np.ndarray:
        levels = levels / (levels.mean(axis=(1, 2), keepdims=True) + 1e-20)
        scales = [levels, *(smoothed(levels, sigma, sigma) for sigma in _CUE_SIGMAS)]
        bands = np.stack([abs(fine - coarse) for fine, coarse in pairwise(scales)], axis=1)
        ordered = np.sort(bands.reshape(-1, levels[0].size))
        quantiles = ordered[:, (_CUE_QUANTILES * levels[0].size).astype(int)]
        return np.log(quantiles + _LEAST_DETAIL).reshape(len(levels), -1)


def pooled(images: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """Means about the centre of each cell, with Gaussian weights whose deviation is half a cell."""
    (height, width), (columns, rows) = images.shape[-2:], grid
    return _soft_cells(height, rows).T @ images @ _soft_cells(width, columns)


@lru_cache(maxsize=32)
def _soft_cells(side: int, cells: int) -> np.ndarray:
    pixel_centres, cell_centres = (np.arange(side) + 0.5) * cells / side, np.arange(cells) + 0.5
    weights = np.exp(-0.5 * ((pixel_centres[:, None] - cell_centres) / 0.5) ** 2)
    weights[weights < 1e-12] = 0  # Products of such tails would be subnormal, which is slow.
    return (weights / weights.sum(axis=0)).astype(np.float32)


def slopes(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Downwards, and to the right."""
    return _slope(images, axis=1), _slope(images, axis=2)


def partial_derivatives(images: np.ndarray, orders: int) -> Iterator[np.ndarray]:
    """Those of each order in turn. In each, `[:, i]` was differentiated i times downwards."""
    partials = [images]
    for _ in range(orders):
        partials = [*(_slope(each, axis=2) for each in partials), _slope(partials[-1], axis=1)]
        yield np.stack(partials, axis=1)


def along_axes(partials: np.ndarray, axes: int) -> np.ndarray:
    """The derivative of that order along each of `axes` lines, of which the first is level."""
    n, count, height, width = partials.shape
    derivatives = _steering(count - 1, axes) @ partials.reshape(n, count, -1)
    return derivatives.reshape(n, axes, height, width)


@cache
def _steering(order: int, axes: int) -> np.ndarray:
    """For each axis, the terms of (cos d/dx + sin d/dy) to the power of `order`."""
    angles = pi * np.arange(axes) / axes
    cos, sin = np.cos(angles).round(12), np.sin(angles)  # A right angle's cosine must be zero.
    terms = [comb(order, i) * cos ** (order - i) * sin**i for i in range(order + 1)]
    return np.column_stack(terms).astype(np.float32)


def _slope(images: np.ndarray, axis: int) -> np.ndarray:
    slope, step = np.empty(images.shape, images.dtype), images.shape[2] if axis == 1 else 1
    # As one long run, which is much faster. What wraps round the edges is then replaced.
    flat = images.ravel()
    np.subtract(flat[2 * step :], flat[: -2 * step], out=slope.ravel()[step:-step])
    edges, values = slope.swapaxes(1, axis), images.swapaxes(1, axis)
    edges[:, 0] = 2 * (values[:, 1] - values[:, 0])
    edges[:, -1] = 2 * (values[:, -1] - values[:, -2])
    return slope
