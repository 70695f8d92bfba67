"""Convolution by FFT."""

from typing import Literal

import numpy as np
from scipy import fft

from facebench.imaging.operation import by_channel, for_each

Border = Literal["edge", "zero"]


def convolved(images: np.ndarray, kernel: np.ndarray, border: Border = "edge") -> np.ndarray:
    """Grey or RGB `images` blurred, by FFT, with a `kernel` that is odd in size and sums to 1."""
    if kernel.size == 1:
        return images.copy()
    height, width = images.shape[1:3]
    kernel = _folded(_folded(kernel, height).T, width).T
    down, across = (side // 2 for side in kernel.shape)
    margins = (down, down), (across, across)
    shape = [fft.next_fast_len(side, real=True) for side in (height + 2 * down, width + 2 * across)]
    response = fft.rfft2(kernel, shape)

    def blurred(channel: np.ndarray) -> np.ndarray:
        padded = np.pad(channel, margins, "edge") if border == "edge" else np.pad(channel, margins)
        result = fft.irfft2(fft.rfft2(padded, shape) * response, shape)
        result = result[2 * down : 2 * down + height, 2 * across : 2 * across + width]
        return _without_rounding_noise(result, padded.min(), padded.max())

    return for_each(lambda image: by_channel(blurred, image), images)


def _folded(kernel: np.ndarray, side: int) -> np.ndarray:
    """`kernel` with its rows `side` or more from the centre merged: all of them see the border."""
    excess = len(kernel) // 2 - side
    if excess <= 0:
        return kernel
    return np.add.reduceat(kernel, np.r_[0, excess + 1 : len(kernel) - excess])


def _without_rounding_noise(levels: np.ndarray, lowest: float, highest: float) -> np.ndarray:
    """So that black stays zero, and no later step finds texture in a flat region."""
    # Adding a large power of two, and taking it away again, drops the last dozen bits.
    _, exponent = np.frexp(max(-lowest, highest))
    large = np.ldexp(2.0**12, exponent)
    return (levels + large - large).clip(lowest, highest)
