"""Likeness: the measure by which a match is accepted or rejected.

Classifiers' scores cannot serve, since votes, probabilities and distances change their scale with
the number of people. Likeness is the cosine between an image's features and a person's templates.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facebench.methods.distances import cosines
from facebench.methods.fusion import Fusion
from facebench.model.expert import Expert, cues_of
from facebench.model.image_sets import ImageSet


@dataclass(frozen=True, eq=False)
class Likeness:
    """A mean of the experts' cosines, weighted by how far each is trusted for the image."""

    experts: Sequence[Expert]
    fusion: Fusion | None = None

    def by(self, expert: int | None) -> "Likeness":
        """That of one of the experts alone, if one is given."""
        return self if expert is None else Likeness([self.experts[expert]])

    @property
    def people(self) -> np.ndarray:
        return np.array(self.experts[0].matcher.people)

    def to_people(self, images: ImageSet) -> np.ndarray:
        """Of each image to each person enrolled."""
        total = np.zeros((len(images.positions), len(self.people)))
        for expert, share in zip(self.experts, self._shares(images).T, strict=True):
            rows = expert.embedding.features(images)
            total += share[:, None] * expert.matcher.by_cosine.scores(rows)
        return total.clip(max=1)

    def between(self, first: ImageSet, second: ImageSet) -> np.ndarray:
        """Of each of the first images to each of the second."""
        total = np.zeros((len(first.positions), len(second.positions)))
        shares = zip(self._shares(first).T, self._shares(second).T, strict=True)
        for expert, (for_first, for_second) in zip(self.experts, shares, strict=True):
            rows = (expert.embedding.features(images) for images in (first, second))
            total += (for_first[:, None] + for_second) / 2 * cosines(*rows)
        return total.clip(max=1)

    def _shares(self, images: ImageSet) -> np.ndarray:
        """A fusion's weights suit the experts' own scores, so they serve if those are cosines."""
        weights = np.ones((len(images.positions), len(self.experts)))
        if self.fusion and all(expert.matcher.scores_cosines for expert in self.experts):
            weights = self.fusion.state_shares(cues_of(images)) @ self.fusion.weights
        return weights / weights.sum(axis=1, keepdims=True)
