"""Work that the folds of a leave-one-out split share. Their scores are a refit's, to rounding.

Each fold still gets its own fitted estimators. Only their fit is derived, from one decomposition
of all the images, and a fold for which that is in doubt is fitted as usual.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Self

import numpy as np

from facebench.methods.base import checked_unlabelled
from facebench.methods.crc import CRC
from facebench.methods.eigenfaces import Eigenfaces
from facebench.methods.fisherfaces import Fisherfaces
from facebench.methods.leave_one_out import PcldaFolds, Span
from facebench.methods.nearest import NearestMean, NearestNeighbor
from facebench.methods.pclda import PhotonCountingLDA
from facebench.methods.rda import RDA, RDACV
from facebench.methods.svm import SVM
from facebench.model.features import FixedFeatures, LearntFeatures
from facebench.model.images import ImageSet
from facebench.model.recipe import Recipe
from facebench.model.steps import Step, Steps
from facebench.protocols.folds import Fold

_PROJECTIONS = (Eigenfaces, Fisherfaces)  # Turning the rows only turns their components.


class _Table:
    """A row for each image of the whole set."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows, self._held = rows, 0

    def without(self, held: int) -> np.ndarray:
        """All rows but one, in an array that the next fold reuses: copying can outlast a fit."""
        start, stop = sorted((self._held, held))
        skipped = int(held == start)
        self._kept[start:stop] = self.rows[start + skipped : stop + skipped]
        self._held = held
        return self._kept

    @cached_property
    def _kept(self) -> np.ndarray:
        return self.rows[1:].copy()


class _WholeSet:
    """The rows of all the images that take turns to be left out."""

    def __init__(self, images: ImageSet, operations: Steps) -> None:
        self.positions, self.degradation = images.positions, images.degradation
        self.rows = FixedFeatures(operations).features(images)
        self.pclda_folds = cache(partial(PcldaFolds, self.rows))  # by `normalize`
        self._tables: dict[Span | None, _Table] = {}

    def table(self, span: Span | None) -> _Table:
        """The rows, or their coordinates."""
        return self._tables.setdefault(span, _Table(span.coordinates if span else self.rows))

    @cached_property
    def span(self) -> Span | None:
        span = Span(checked_unlabelled(Eigenfaces(), self.rows))
        return span if span.is_resolved else None


@dataclass(frozen=True, eq=False)
class LeftOut(FixedFeatures):
    """The first link for one fold. It gives the whole set's rows, or their coordinates."""

    whole: _WholeSet
    held: int  # the row that this fold lacks
    span: Span | None = None

    @classmethod
    def of(cls, images: ImageSet, fold: Fold, recipes: Sequence[Recipe]) -> Self | None:
        """None, unless the fold tests one image on all the others, and the recipes start alike."""
        if len(fold.probes) + len(fold.copies) != 1 or fold.gallery is not fold.train:
            return None
        tested = [*fold.probes.tolist(), *fold.copies][0]
        augment, operations = recipes[0][:2]
        if augment or any(recipe[:2] != recipes[0][:2] for recipe in recipes):
            return None
        if images.memory is None or images.at(np.array([tested])).faceless[0]:
            return None
        everyone = np.union1d(fold.train, [tested])
        processing = repr((images.degradation, operations))
        key = images.faces.checksum, everyone.tobytes(), processing, images.draw
        whole = images.memory.latest(
            "whole set", key, partial(_WholeSet, images.at(everyone), operations)
        )
        return cls(operations, whole, int(everyone.searchsorted(tested)))

    def for_recipe(self, recipe: Recipe) -> "LeftOut":
        """The link that gives coordinates, if they save work and give the same scores."""
        n, d = self.whole.rows.shape
        saves_work = n < d or bool(recipe.transformers)
        return self._in_span if saves_work and _needs_only_dot_products(recipe) else self

    @cached_property
    def _in_span(self) -> Self:
        return replace(self, span=self.whole.span)

    def features(self, images: ImageSet) -> np.ndarray:
        if self in images.features:
            return images.features[self]
        if images.degradation == self.whole.degradation:
            table = self.whole.table(self.span)
            places = self.whole.positions.searchsorted(images.positions)
            is_training = len(places) == len(table.rows) - 1 and self.held not in places
            rows = table.without(self.held) if is_training else table.rows[places]
        else:
            rows = super().features(images)
            rows = rows if self.span is None else self.span.transform(rows)
        images.features[self] = rows
        return rows

    def derived(self, step: Step, train: ImageSet) -> LearntFeatures | None:
        """The next link, if its fit to `train` follows from the whole set's."""
        link = LearntFeatures(self, step, step.make())
        if self.span is not None:
            rows = self.features(train)
            link.estimator.fit(rows, train.labels, self.span.scatter_without(self.held, rows))
            return link
        if step.kind.maker is PhotonCountingLDA:
            folds = self.whole.pclda_folds(link.estimator.normalize)
            features = folds.fit_without(self.held, link.estimator, train.labels)
            if features is not None:
                train.features[link] = features
                return link
        return None


def _needs_only_dot_products(recipe: Recipe) -> bool:
    """Whether its scores depend on its rows through their dot products alone."""
    if any(step.kind.maker not in _PROJECTIONS for step in recipe.transformers):
        return False
    maker, parameters = recipe.classifier.kind.maker, recipe.classifier.parameters
    if maker in (NearestMean, NearestNeighbor):
        return parameters["metric"] != "chi_square"
    if maker is SVM:
        return parameters["kernel"] == "linear" or parameters["gamma"] != "scale"
    # RDA's ridge depends on the number of features too, which only a projection keeps the same.
    return maker is CRC or (maker in (RDA, RDACV) and bool(recipe.transformers))
