"""Match: from features to a score for each enrolled person.

An expert is one fitted recipe: an embedding and a matcher. A model has one, or fuses several.
"""

import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from facebench.errors import FacebenchError
from facebench.imaging.descriptors import Cues
from facebench.methods.distances import cosines
from facebench.methods.nearest import NearestMean, NearestNeighbor
from facebench.methods.scatter import class_averages
from facebench.model.features import Embedding, fitted, fitted_to, lent
from facebench.model.images import ImageSet
from facebench.model.plugins import find_kind
from facebench.model.recipe import Rounds, selects
from facebench.model.steps import Kind, Step, Steps
from facebench.networks.embed import Onnx, SFace

MOST_BYTES = 64 << 20  # of the gallery's features, kept beside a classifier that has none

_SCORING_METHODS = ("class_scores", "decision_function", "predict_proba")
_HOLDING_TEMPLATES = (NearestMean, NearestNeighbor)
log = logging.getLogger("facebench")
CHECKED_IMAGES = 200
_CUES = Step(Kind("cues", Cues), {})


class Templates(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray
    are_means: bool  # whether there is a row for each person, and not for each image and copy

    @classmethod
    def of_gallery(cls, rows: np.ndarray, labels: np.ndarray) -> Self:
        """Every row if there is room, since the classifier can then be fitted again."""
        if rows.nbytes <= MOST_BYTES:
            return cls(rows, labels, are_means=False)
        people, person = np.unique(labels, return_inverse=True)
        return cls(class_averages(person) @ rows, people, are_means=True)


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

    @classmethod
    def of_templates(cls, templates: Templates, people: list[str]) -> Self:
        """One whose score for a person is the highest cosine with their templates."""
        step = cosine_step(templates.are_means)
        return cls(step, step.make().fit(templates.rows, templates.labels), people)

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
        return self if self.scores_cosines else self.of_templates(self.templates, self.people)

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


@dataclass(frozen=True, eq=False)
class Expert:
    name: str  # empty in a model that has no other
    augment: Rounds  # the copies with which an image is enrolled
    embedding: Embedding
    matcher: Matcher

    def scores(self, images: ImageSet) -> np.ndarray:
        return self.matcher.scores(self.embedding.features(images))

    @property
    def steps(self) -> Steps:
        """From a prepared image to its scores."""
        learnt = (link.step for link in self.embedding.learnt)
        return (*self.embedding.operations, *learnt, self.matcher.step)

    @property
    def network(self) -> str:
        """The kind of pretrained network whose embeddings its features start from, if any."""
        kinds = [step.kind for step in self.embedding.operations]
        return kinds[-1].name if kinds and kinds[-1].maker in (SFace, Onnx) else ""


def check_network(expert: Expert, gallery: ImageSet) -> None:
    """Point out a user's network whose embeddings do not tell the gallery's people apart.

    A network that is given levels on the wrong scale runs without complaint.
    """
    operations = expert.embedding.operations
    networks = [step for step in operations if step.kind.maker is Onnx]
    if not networks:
        return
    sample = gallery.at(gallery.positions[:CHECKED_IMAGES])
    person, rows = sample.faces.person[sample.positions], sample.pixels(operations)
    has_mate = np.bincount(person)[person] > 1
    if has_mate.any():
        nearest = (cosines(rows, rows) - 2 * np.eye(len(rows))).argmax(axis=1)
        share = np.mean((person[nearest] == person)[has_mate])
        is_blind = share < 0.5
        evidence = f"only {share:.0%} of their images are most like another of the same person"
    else:
        typical = np.median(cosines(rows, rows)[np.triu_indices(len(rows), 1)])
        is_blind = typical > 0.9
        evidence = f"different people typically have a cosine of {typical:.2f}"
    if is_blind:
        log.warning(
            "%s cannot tell the training people apart: %s. Check its preset, or its mean, scale "
            "and channels, and whether it expects data.align.",
            Path(networks[0].parameters["path"]).name,
            evidence,
        )


def cues_of(images: ImageSet) -> np.ndarray:
    """What a fusion is told of each image."""
    return images.pixels((_CUES,))
