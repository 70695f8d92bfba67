"""Derivatives of stacks of small grey images, by central differences that are not halved."""

from collections.abc import Iterator
from functools import cache
from math import comb, pi

import numpy as np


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
