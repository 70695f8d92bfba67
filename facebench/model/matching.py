"""Match: from features to a score for each enrolled person."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from facebench.errors import FacebenchError
from facebench.methods.nearest import NearestMean, NearestNeighbor
from facebench.model.embedding import Embedding
from facebench.model.estimators import fitted, fitted_to, lent
from facebench.model.image_sets import ImageSet
from facebench.model.recipe import selects
from facebench.model.registry import find_kind
from facebench.model.steps import Step
from facebench.model.templates import Templates

_SCORING_METHODS = ("class_scores", "decision_function", "predict_proba")
_HOLDING_TEMPLATES = (NearestMean, NearestNeighbor)


def cosine_step(of_means: bool) -> Step:
    return Step(find_kind("nearest_mean" if of_means else "nearest_neighbor"), {"metric": "cosine"})


@dataclass(frozen=True, eq=False)
class Matcher:
    """A classifier, fitted on the gallery."""

    step: Step
    classifier: Any
    people: list[str]
    gallery: Templates | None = None  # for a classifier that holds none; model format 1 lacks it

    @classmethod
    def of(cls, step: Step, embedding: Embedding, images: ImageSet) -> Self:
        if images.augment and step.kind.maker is NearestMean:
            classifier = fitted(step, embedding.means(images), np.array(images.people), images.draw)
            return cls(step, classifier, images.people)
        rows = embedding.features(images)
        is_held = step.kind.maker in _HOLDING_TEMPLATES
        gallery = None if is_held else Templates.of_gallery(rows, images.labels)
        return cls(step, fitted_to(images, step, rows), images.people, gallery)

    @property
    def templates(self) -> Templates:
        own = self.classifier
        if self.step.kind.maker is NearestMean:
            return Templates(own.means_, own.classes_, are_means=True)
        if self.step.kind.maker is NearestNeighbor:
            return Templates(own.rows_, own.classes_[own.person_], are_means=False)
        assert self.gallery is not None
        return self.gallery

    @property
    def scores_cosines(self) -> bool:
        return self.step.kind.maker in _HOLDING_TEMPLATES and self.classifier.metric == "cosine"

    @cached_property
    def by_cosine(self) -> "Matcher":
        """One whose score for a person is the highest cosine with their templates."""
        if self.scores_cosines:
            return self
        rows, labels, _ = self.templates
        step = cosine_step(of_means=False)
        return Matcher(step, step.make().fit(rows, labels), self.people)

    @property
    def is_graded(self) -> bool:
        """Whether scores say how good each match is. If not, they only mark the decision."""
        return any(hasattr(self.classifier, method) for method in _SCORING_METHODS)

    @property
    def selected(self) -> dict[str, float]:
        return {name: float(getattr(self.classifier, f"{name}_")) for name in selects(self.step)}

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """A column for each of `people`, with the classifier's own decision highest."""
        scores = self._own_scores(rows)
        if self.step.kind.maker not in _HOLDING_TEMPLATES:  # Those choose their own precision.
            scores = scores.astype(np.float64, order="C")
        if self._order is not None:
            scores = scores.take(self._order, axis=1)
        if np.isnan(scores.max(initial=0)):
            raise FacebenchError(f"{self.step.kind.name} gave NaN scores")
        if not hasattr(self.classifier, "class_scores"):
            column = {label: index for index, label in enumerate(self.people)}
            decided = np.array([column[label] for label in self.classifier.predict(rows.copy())])
            differs = scores.argmax(axis=1) != decided
            best = scores.max(axis=1)[differs]
            scores[differs, decided[differs]] = np.where(best == 0, 1, np.nextafter(best, np.inf))
        return scores

    @cached_property
    def _order(self) -> np.ndarray | None:
        """The classifier's column for each of `people`, unless they are in order already."""
        classes = np.asarray(getattr(self.classifier, "classes_", sorted(self.people))).tolist()
        if classes == self.people:
            return None
        place = {label: index for index, label in enumerate(classes)}
        return np.array([place[label] for label in self.people])

    def _own_scores(self, rows: np.ndarray) -> np.ndarray:
        if not self.is_graded:
            return np.zeros((len(rows), len(self.people)))
        for method in _SCORING_METHODS:
            if hasattr(self.classifier, method):
                scores = np.asarray(getattr(self.classifier, method)(lent(rows, self.classifier)))
                scores = np.c_[-scores, scores] if scores.ndim == 1 else scores
                if scores.shape[1] == len(self.people):
                    return scores
        raise FacebenchError(
            f"{self.step.kind.name} gave {scores.shape[1]} scores an image for "
            f"{len(self.people)} people; its decision_function should give one for each"
        )
