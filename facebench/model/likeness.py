"""Likeness: the measure by which a match is accepted or rejected.

Classifiers' scores cannot serve, since votes, probabilities and distances change their scale with
the number of people. Likeness is the cosine between an image's features and a person's templates.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from facebench.imaging.operation import for_every_few, grey
from facebench.methods.distances import cosines
from facebench.methods.fusion import Fusion
from facebench.model.features import FixedFeatures
from facebench.model.images import ImageSet
from facebench.model.matcher import Expert, Matcher, Templates, cues_of

FEWEST_CELLS, MOST_CELLS, CELL_PIXELS = 4, 8, 8  # along a side
FAINTEST = 1e-9  # Variation below this share of the levels is rounding.
PLAINEST = 0.05  # Enrolled images with less structure are too like noise to set a limit.
NEEDED_SHARE = 1 / 8  # of the structure that the plainest enrolled images have


@dataclass(frozen=True, eq=False)
class Likeness:
    """A mean of the experts' cosines, weighted by how far each is trusted for the image."""

    experts: Sequence[Expert]
    fusion: Fusion | None = None

    def by(self, expert: int | None, templates: Templates | None = None) -> "Likeness":
        """That of one expert, if one is given. With `templates`, of its bare network."""
        if expert is None:
            return self
        chosen = self.experts[expert]
        if templates:
            matcher = Matcher.of_templates(templates, chosen.matcher.people)
            embedding = FixedFeatures(chosen.embedding.operations)
            chosen = replace(chosen, augment=(), embedding=embedding, matcher=matcher)
        return Likeness([chosen])

    @property
    def is_learnt(self) -> bool:
        return any(expert.embedding.learnt for expert in self.experts)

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


def structure(images: np.ndarray) -> np.ndarray:
    """The share of each image's variation that survives averaging over the cells of a grid.

    What noise could reach by chance is taken off. So a face has about a half, noise has less than
    0, and a blank image has -inf.
    """
    return for_every_few(_structure, images)


def _structure(images: np.ndarray) -> np.ndarray:
    images = grey(images).astype(np.float64, copy=False)
    count, height, width = images.shape
    down, across = _averages(height), _averages(width)
    centred = images - images.mean(axis=(1, 2), keepdims=True)
    spread = centred.std(axis=(1, 2))
    varies = spread > FAINTEST * abs(images).max(axis=(1, 2))
    surviving = (down @ centred @ across.T).var(axis=(1, 2))
    share = np.divide(surviving, spread**2, out=np.full(count, -np.inf), where=varies)
    return share - 3 * len(down) * len(across) / (height * width)


def roughness(images: np.ndarray) -> np.ndarray:
    """The logarithm of fine detail over contrast, which noise raises and blur lowers."""
    images = grey(images).astype(np.float64, copy=False)
    detail = np.array([abs(scipy.ndimage.laplace(image)).mean() for image in images])
    return np.log((detail + FAINTEST) / (images.std(axis=(1, 2)) + FAINTEST))


def least_structure(enrolled: np.ndarray) -> float:
    """The limit for new images, from the structure of those enrolled, less stray ones."""
    plainest = float(np.quantile(enrolled, 0.05, method="higher"))
    return NEEDED_SHARE * plainest if plainest > PLAINEST else -np.inf


def _averages(pixels: int) -> np.ndarray:
    """A row of weights for each cell along one side."""
    cells = min(pixels, MOST_CELLS, max(FEWEST_CELLS, pixels // CELL_PIXELS))
    member = np.arange(pixels) * cells // pixels == np.arange(cells)[:, None]
    return member / member.sum(axis=1, keepdims=True)
