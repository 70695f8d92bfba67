"""Turning, scaling and shifting an image so that a face's landmarks fall on a template.

A point is a complex number x + iy, in pixels from the centre of the top left pixel.
"""

from typing import NamedTuple

import numpy as np

from facebench.networks.download import opencv

SIDE = 112
MOST_SAMPLES = 5  # along each side of a pixel
# Where ArcFace, and SFace after it, expect the eyes, the nose's tip and the mouth's corners.
TEMPLATE = np.array([38.2946, 73.5318, 56.0252, 41.5493, 70.7299]) + 1j * np.array(
    [51.6963, 51.5014, 71.7366, 92.3655, 92.2041]
)


class Similarity(NamedTuple):
    """The map z -> factor * z + shift. The factor's length scales, and its angle turns."""

    factor: complex
    shift: complex

    @classmethod
    def between(cls, points: np.ndarray, targets: np.ndarray) -> "Similarity":
        """The one with the least squared error."""
        centred = points - points.mean()
        factor = complex(np.vdot(centred, targets) / np.vdot(centred, centred))
        return cls(factor, targets.mean() - factor * points.mean())

    def undone(self, points: np.ndarray) -> np.ndarray:
        return (points - self.shift) / self.factor

    def view(
        self, image: np.ndarray, width: int, height: int, fill: int | None = None
    ) -> np.ndarray:
        """The mapped image. Beyond its edges lies the level `fill`, or else their pixels repeat."""
        # A shrunken image is sampled several times a pixel, or fine detail would become noise.
        samples = min(MOST_SAMPLES, max(1, round(1 / abs(self.factor))))
        a = samples * self.factor
        b = samples * self.shift + (samples - 1) / 2 * (1 + 1j)
        matrix = np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])
        with opencv() as cv2:
            size = (samples * width, samples * height)
            border = cv2.BORDER_REPLICATE if fill is None else cv2.BORDER_CONSTANT
            levels = (fill or 0,) * 3
            sampled = cv2.warpAffine(image, matrix, size, borderMode=border, borderValue=levels)
            return cv2.resize(sampled, (width, height), interpolation=cv2.INTER_AREA)
