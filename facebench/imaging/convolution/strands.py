"""A small or thin kernel as a few parallel strands, each of them a filter in one dimension.

In a flattened image, a step in any direction is a fixed stride. Cut into rows of that length, the
image has that direction as its columns, and a diagonal stroke becomes a narrow upright one.
"""

import math
from dataclasses import dataclass
from threading import Lock
from typing import Self

import numpy as np
from cachetools import LRUCache, cached
from numpy.lib.stride_tricks import sliding_window_view

from facebench.imaging.convolution.borders import Border, Filter, Shape, fill_margins

# Steps (down, right) along which strands may run.
_DIRECTIONS = [
    *((1, right) for right in (0, -1, 1, -2, 2, -3, 3, -4, 4)),
    *((down, right) for down in (2, 3) for right in (-1, 1)),
]
_BLOCK = 8  # rows of the result from one matrix product
_COPY_COST = 4  # Copying a pixel takes about as long as this many multiplications.
_PLANS: LRUCache = LRUCache(32)  # Choosing strands takes as long as blurring several images.


@dataclass(frozen=True)
class Strands:
    """The pixel at `starts[j] + i stride` from the centre has weight `weights[i + reach, j]`.

    Distances are counted in the flattened image, padded on each side by the kernel's `margins`.
    """

    margins: tuple[int, int]
    stride: int
    starts: np.ndarray
    weights: np.ndarray
    is_mirrored: bool = False  # Each strand stands also for its like at minus its start.

    @classmethod
    @cached(_PLANS, lambda _, kernel, width: (kernel.tobytes(), kernel.shape, width), Lock())
    def cheapest(cls, kernel: np.ndarray, width: int) -> Self:
        pitch = width + kernel.shape[1] - 1
        strides = [down * pitch + right for down, right in _DIRECTIONS]
        choices = [cls._along(stride, kernel, pitch) for stride in strides if stride > 0]
        return min(choices, key=lambda strands: strands.cost)

    @classmethod
    def _along(cls, stride: int, kernel: np.ndarray, pitch: int) -> Self:
        top, left = (side // 2 for side in kernel.shape)
        if stride == pitch and np.array_equal(kernel, kernel[:, ::-1]):
            return cls((top, left), stride, np.arange(left + 1), kernel[:, left:], is_mirrored=True)
        y, x = np.nonzero(kernel)
        step, start = np.divmod((y - top) * pitch + x - left + stride // 2, stride)
        starts, strand = np.unique(start - stride // 2, return_inverse=True)
        reach = abs(step).max()
        weights = np.zeros((2 * reach + 1, len(starts)))
        weights[step + reach, strand] = kernel[y, x]
        return cls((top, left), stride, starts, weights)

    @property
    def cost(self) -> int:
        """About how many multiplications a pixel takes."""
        return len(self.starts) * (len(self.weights) + _BLOCK + _COPY_COST)

    def filter(self, shape: Shape, border: Border) -> Filter:
        (n, height, width), (top, left), stride = shape, self.margins, self.stride
        pitch, reach, count = width + 2 * left, len(self.weights) // 2, len(self.starts)
        rows = _BLOCK * math.ceil(height * pitch / stride / _BLOCK)

        # 1. The padded images lie in `flat`, with room on both sides for all that a strand reads.
        first_pixel = (reach + 1) * stride + top * pitch + left
        flat = np.zeros((n, 2 * first_pixel + rows * stride))
        padded = _cut(flat, first_pixel - top * pitch - left, height + 2 * top, pitch)
        middle = padded[:, top : top + height]

        # 2. Each strand gets a shifted copy, and the rows of all copies take turns in `stack`.
        def shifted(start: int) -> np.ndarray:
            return _cut(flat, first_pixel - reach * stride + start, rows + 2 * reach, stride)

        stack = np.empty((n, (rows + 2 * reach) * count, stride))

        # 3. One product then filters a block of rows along every strand, and adds them up.
        band = self._band()
        windows = sliding_window_view(stack, band.shape[1], axis=1)[:, :: _BLOCK * count].mT
        sums = np.empty((n, rows // _BLOCK, _BLOCK, stride))

        def filtered(images: np.ndarray) -> np.ndarray:
            middle[:, :, left : left + width] = images
            fill_margins(middle.mT, left, width, border)
            fill_margins(padded, top, height, border)
            for strand, start in enumerate(self.starts.tolist()):
                if self.is_mirrored and start:
                    np.add(shifted(start), shifted(-start), out=stack[:, strand::count])
                else:
                    stack[:, strand::count] = shifted(start)
            np.matmul(band, windows, out=sums)
            return _cut(sums.reshape(n, -1), 0, height, pitch)[:, :, :width]

        return filtered

    def _band(self) -> np.ndarray:
        taps, count = self.weights.shape
        band = np.zeros((_BLOCK, _BLOCK + taps - 1, count))
        for row in range(_BLOCK):
            band[row, row : row + taps] = self.weights
        return band.reshape(_BLOCK, -1)


def _cut(flat: np.ndarray, start: int, rows: int, length: int) -> np.ndarray:
    """A view of each flattened image from `start` on, as `rows` rows of `length`."""
    return flat[:, start : start + rows * length].reshape(-1, rows, length)
