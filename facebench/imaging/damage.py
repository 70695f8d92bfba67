"""Loss of detail or of part of the face."""

import io
import math
from typing import Annotated

import numpy as np
from PIL import Image
from pydantic import Field

from facebench.imaging.operation import WHITE, ImageOperation, RandomOperation
from facebench.imaging.resize import resized
from facebench.parameters import Count, Fraction, NonNegative, Number

Reduction = Annotated[Number, Field(ge=1)]
Quality = Annotated[Count, Field(le=100)]
GreyLevel = Annotated[NonNegative, Field(le=WHITE)]


class LowResolution(ImageOperation):
    """Shrinks each side by `factor`, then enlarges the image to its old size."""

    def __init__(self, factor: Reduction = 4) -> None:
        self.factor = factor

    def _apply(self, image: np.ndarray) -> np.ndarray:
        height, width = image.shape
        small = max(1, round(width / self.factor)), max(1, round(height / self.factor))
        return resized(resized(image, small), (width, height))


class Jpeg(ImageOperation):
    """Rounds to 8 bits, compresses as JPEG at `quality` (1 to 100) and decodes again."""

    def __init__(self, quality: Quality = 10) -> None:
        self.quality = quality

    def _apply(self, image: np.ndarray) -> np.ndarray:
        file = io.BytesIO()
        levels = image.clip(0, WHITE).round().astype(np.uint8)
        Image.fromarray(levels).save(file, "JPEG", quality=self.quality)
        return np.asarray(Image.open(file))


class Occlusion(RandomOperation):
    """Covers `fraction` of the image with a block of grey level `fill`, at a random place.

    The block has the image's proportions, to the nearest pixel, and lies wholly inside it.
    """

    def __init__(self, fraction: Fraction = 0.2, fill: GreyLevel = 0) -> None:
        self.fraction = fraction
        self.fill = fill

    def _draw(self, image: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        height, width = (round(side * math.sqrt(self.fraction)) for side in image.shape)
        top, left = generator.integers(np.subtract(image.shape, (height, width)), endpoint=True)
        covered = image.copy()
        covered[top : top + height, left : left + width] = self.fill
        return covered
