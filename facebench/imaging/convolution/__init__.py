"""Convolution of a batch of images, by whichever of three methods is quickest for the kernel.

No product or transform holds two images, so an image's rounding does not depend on its batch.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from facebench.imaging.convolution.borders import Border, Filter, Shape
from facebench.imaging.convolution.fourier import fourier_filter
from facebench.imaging.convolution.separable import separable_filter
from facebench.imaging.convolution.strands import Strands
from facebench.imaging.operation import few_at_once
from facebench.threads import share_out

Method = Callable[[Shape, Border], Filter]

_FFT_COST = 110  # The FFT takes about as long as strands of this cost.


def convolved(images: np.ndarray, kernel: np.ndarray, border: Border = "edge") -> np.ndarray:
    """Grey `images` blurred with `kernel`, which is odd in size, symmetric and sums to 1."""
    if kernel.size == 1:
        return images.copy()
    n, height, width = images.shape
    kernel = _folded(_folded(kernel, height).T, width).T
    method, result = _quickest_method(kernel, width), np.empty(images.shape)

    def convolve(part: slice) -> None:
        _convolve(images[part], method, border, result[part])

    share_out(convolve, n, least=2 * few_at_once(images))
    return result


def _convolve(images: np.ndarray, method: Method, border: Border, result: np.ndarray) -> None:
    n, height, width = images.shape
    count = few_at_once(images)
    blurred = method((count, height, width), border)

    # Rounding noise is removed, so that black stays zero and no later step finds texture in a
    # flat region. Adding a large power of two, and taking it away again, drops a dozen bits.
    limits = _limits(images, border)
    large = np.ldexp(2.0**12, np.frexp(abs(limits).max(axis=0))[1])
    for start in range(0, n, count):
        # The last part overlaps the one before it, since the filter takes a fixed number.
        part = slice(min(start, n - count), start + count)
        np.add(blurred(images[part]), large[part], out=result[part])
        result[part] -= large[part]
    # That rounding cannot cross limits that it leaves alone, such as whole levels.
    if (limits + large - large != limits).any():
        result.clip(*limits, out=result)


def _folded(kernel: np.ndarray, side: int) -> np.ndarray:
    """`kernel` with its rows `side` or more from the centre merged: all of them see the border."""
    excess = len(kernel) // 2 - side
    if excess <= 0:
        return kernel
    return np.add.reduceat(kernel, np.r_[0, excess + 1 : len(kernel) - excess])


def _quickest_method(kernel: np.ndarray, width: int) -> Method:
    down, across = kernel.sum(axis=1), kernel.sum(axis=0)
    if abs(np.outer(down, across) - kernel).sum() < 1e-13:
        return partial(separable_filter, down, across)
    # Strands cost at least half a multiplication for each weight.
    if np.count_nonzero(kernel) < 2 * _FFT_COST:
        strands = Strands.cheapest(kernel, width)
        if strands.cost < _FFT_COST:
            return strands.filter
    return partial(fourier_filter, kernel)


def _limits(images: np.ndarray, border: Border) -> np.ndarray:
    """The lowest and the highest level that each blurred image can have: shape (2, n, 1, 1)."""
    low, high = images.min(axis=(1, 2), keepdims=True), images.max(axis=(1, 2), keepdims=True)
    return np.array([low, high] if border == "edge" else [low.clip(max=0), high.clip(min=0)])
