"""Embed: from images to rows of features. An embedding is a chain, whose links trials share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import has_fit_parameter

from facebench.errors import FacebenchError
from facebench.imaging.operation import grey
from facebench.methods.moments import Means
from facebench.methods.nearest import MANY_ROWS
from facebench.model.images import ImageSet
from facebench.model.steps import Step, Steps
from facebench.randomness import Draw

KEPT_BYTES = 16 << 20  # of one batch of probes' features, for the trials that share them
MAX_TRAINING_BYTES = 16 << 30
Batches = Iterator[tuple[np.ndarray, np.ndarray]]  # rows, and each one's place in `images.people`


def fitted(
    step: Step,
    rows: np.ndarray,
    labels: np.ndarray,
    draw: Draw,
    originals: np.ndarray | None = None,
) -> Any:
    """The step's fitted estimator. `originals` says which image each row is a version of."""
    estimator = step.make()
    if not step.kind.is_built_in and hasattr(estimator, "get_params"):
        estimator.set_params(**_needed_settings(estimator, draw))
    groups = dict.fromkeys([] if originals is None else _group_parameters(estimator), originals)
    estimator.fit(lent(rows, estimator), labels, **groups)
    return estimator


def fitted_to(images: ImageSet, step: Step, rows: np.ndarray) -> Any:
    """The same, for `rows` that are the features of `images`."""
    originals = images.originals if images.augment else None
    return fitted(step, rows, images.labels, images.draw, originals)


def transformed(estimator: Any, rows: np.ndarray) -> np.ndarray:
    result = estimator.transform(lent(rows, estimator))
    return np.asarray(result.toarray() if sparse.issparse(result) else result, dtype=np.float64)


def lent(rows: np.ndarray, estimator: Any) -> np.ndarray:
    """Trials share their rows, and only our own estimators are known to leave them unchanged."""
    return rows if type(estimator).__module__.startswith("facebench.") else rows.astype(float)


def _needed_settings(estimator: Any, draw: Draw) -> dict[str, Any]:
    """A seed for what has none, and a score for each person where it would score pairs of them."""
    settings: dict[str, Any] = {}
    for name, value in estimator.get_params().items():
        own_name = name.split("__")[-1]
        if own_name == "random_state" and value is None:
            settings[name] = int(draw.generator("fit", name).integers(2**31))
        elif own_name == "decision_function_shape":
            settings[name] = "ovr"
    return settings


def _group_parameters(estimator: Any) -> list[str]:
    """Where to tell an estimator that cross-validates which rows must stay together."""
    if steps := getattr(estimator, "named_steps", None):  # a Pipeline
        return [f"{name}__{key}" for name in steps for key in _group_parameters(steps[name])]
    return ["groups"] if has_fit_parameter(estimator, "groups") else []


class _Link:
    """Gives features all at once or, since copies may be too many for that, a batch at a time."""

    def features(self, images: ImageSet) -> np.ndarray:
        raise NotImplementedError

    def batches(self, images: ImageSet) -> Batches:
        if self in images.features or not images.augment:
            parts = iter([(self.features(images), images.person)])
        else:
            parts = self._batches(images)
        # The pass that teaches the next link also gives the means, which saves another.
        gathered = Means(len(images.people))
        for rows, person in parts:
            gathered.add(rows, person)
            yield rows, person
        images.means[self] = gathered.means

    def means(self, images: ImageSet) -> np.ndarray:
        """The mean features of each of `images.people`, over their images and copies."""
        if self not in images.means:
            for _ in self.batches(images):
                pass
        return images.means[self]

    def _batches(self, images: ImageSet) -> Batches:
        raise NotImplementedError

    def _of_all_copies(self, images: ImageSet) -> np.ndarray:
        whole, done = np.empty(0), 0
        for rows, _ in self._batches(images):
            if not done:
                _check_room(8 * len(images.originals) * rows.shape[1])
                whole = np.empty((len(images.originals), rows.shape[1]))
            whole[done : done + len(rows)] = rows
            done += len(rows)
        return whole


@dataclass(frozen=True, eq=False)
class FixedFeatures(_Link):
    """The first link: pixels or descriptors, by operations that learn nothing."""

    operations: Steps

    @property
    def learnt(self) -> list["LearntFeatures"]:
        return []

    def features(self, images: ImageSet) -> np.ndarray:
        if self in images.features:
            return images.features[self]
        if images.augment:
            rows = self._of_all_copies(images)
        elif not self.operations and _are_many_vectors(images):
            rows = images.faces.images[images.positions, 0]  # in the precision that they came in
        else:
            pixels = images.pixels(self.operations)
            rows = (grey(pixels) if pixels.ndim == 4 else pixels).reshape(len(pixels), -1)
        if images.is_for_fitting:
            images.features[self] = rows
        return rows

    def _batches(self, images: ImageSet) -> Batches:
        person, done = images.person, 0
        for rows in images.copied_rows(self.operations):
            yield rows, person[done : done + len(rows)]
            done += len(rows)


@dataclass(frozen=True, eq=False)
class LearntFeatures(_Link):
    """A further link: a fitted transformer of the features before it."""

    before: "Embedding"
    step: Step
    estimator: Any
    whole: "LearntFeatures | None" = None  # a larger projection, whose leading features these are

    @property
    def operations(self) -> Steps:
        return self.before.operations

    @property
    def learnt(self) -> list["LearntFeatures"]:
        """The links that were fitted, from the first to this one."""
        return [*self.before.learnt, self]

    def features(self, images: ImageSet) -> np.ndarray:
        if self.whole is not None:
            return self.whole.features(images)[:, : len(self.estimator.components_)]
        if self in images.features:
            return images.features[self]
        if images.augment:
            rows = self._of_all_copies(images)
        else:
            rows = transformed(self.estimator, self.before.features(images))
        if images.is_for_fitting or rows.nbytes < KEPT_BYTES:
            images.features[self] = rows
        return rows

    def means(self, images: ImageSet) -> np.ndarray:
        if self.whole is not None:
            return self.whole.means(images)[:, : len(self.estimator.components_)]
        if getattr(self.estimator, "is_affine", False):
            return transformed(self.estimator, self.before.means(images))
        return super().means(images)

    def _batches(self, images: ImageSet) -> Batches:
        for rows, person in self.before.batches(images):
            yield transformed(self.estimator, rows), person


Embedding = FixedFeatures | LearntFeatures


def _are_many_vectors(images: ImageSet) -> bool:
    faces = images.faces
    is_single = faces.is_vectors and faces.images.dtype == np.float32
    return is_single and len(images.positions) > MANY_ROWS and not images.degradation


def _check_room(size: int) -> None:
    if size > MAX_TRAINING_BYTES:
        raise FacebenchError(
            f"the augmented training set needs {size >> 30} GB, and the limit is "
            f"{MAX_TRAINING_BYTES >> 30} GB; augment less, set data.size, or use whiten or pclda "
            "with nearest_mean, which never hold all copies at once"
        )
