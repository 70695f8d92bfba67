"""Gaussian classes, for checking a method where the answer is known."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from facebench.data import limits
from facebench.data.faces import Faces
from facebench.data.pipeline import Settings
from facebench.parameters import Count, Number, Positive


def _equally_long(means: tuple[tuple[float, ...], ...]) -> tuple[tuple[float, ...], ...]:
    if len({len(mean) for mean in means}) > 1:
        raise ValueError("every mean should have the same number of coordinates")
    return means


_Mean = Annotated[tuple[Number, ...], Field(min_length=1)]
_Means = Annotated[tuple[_Mean, ...], Field(min_length=2), AfterValidator(_equally_long)]


@dataclass(frozen=True)
class Gaussians(Settings):
    """Random points around class means, by default those of Yeom 2012, section 3.1.

    A point of class k is `means[k] + offset + spread * z`, with z standard normal. The offset
    makes coordinates positive, as Poisson rates must be, and leaves Fisher LDA unchanged.
    """

    means: _Means = ((5, 0, 5), (-5, -5, 0), (5, -5, 0))
    per_class: Count = 100
    offset: Number = 10
    spread: Positive = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        count, advice = len(self.means) * self.per_class, "lower per_class"
        limits.check_limit(count, limits.MAX_FILES, "the draw", "points", advice)
        values = count * len(self.means[0])
        limits.check_limit(values, limits.MAX_TOTAL_PIXELS, "the draw", "coordinates", advice)

    def draw(self, generator: np.random.Generator) -> Faces:
        """Fresh points, as images of shape (1, dimensions) labelled "1", "2" and so on."""
        centres = np.repeat(self.means, self.per_class, axis=0) + self.offset
        points = generator.normal(centres, self.spread)
        classes = [str(number + 1) for number in range(len(self.means))]
        names = [f"{label}/{point + 1}" for label in classes for point in range(self.per_class)]
        return Faces(points, np.repeat(classes, self.per_class), names)
