"""A trained model: the whole pipeline from an image to a score for each person."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from facebench.data.faces import fingerprint
from facebench.errors import FacebenchError
from facebench.experiment import foreign
from facebench.experiment.kinds import Step
from facebench.experiment.training import Fit
from facebench.imaging.resize import resized

ASPECT_TOLERANCE = 0.05


@dataclass(frozen=True)
class Model:
    size: tuple[int, int]  # width and height
    stretches: bool  # whether training images were resized to it, whatever their shape
    loaded_at: tuple[int, int] | None  # the data.size of training
    operations: tuple[Step, ...]
    learners: tuple[Step, ...]
    estimators: list[Any]  # one for each learner
    people: list[str]
    trained_on: dict[str, str]  # the name of each training image, by its fingerprint
    selected: dict[str, Any]

    @classmethod
    def of(cls, fit: Fit, loaded_at: tuple[int, int] | None) -> Self:
        training = fit.training
        faces, images = training.views.faces, training.images
        shape = training.views.stacked(images[:1], training.degradation, [()]).shape[1:]
        names = zip(faces.fingerprints[images].tolist(), faces.names[images].tolist(), strict=True)
        return cls(
            size=(shape[1], shape[0]),
            stretches=bool(loaded_at) or shape != faces.images.shape[1:],
            loaded_at=loaded_at,
            operations=fit.recipe.operations,
            learners=fit.recipe.learners,
            estimators=fit.estimators,
            people=training.people,
            trained_on=dict(names),
            selected=fit.selected,
        )

    def scores(self, images: Iterable[np.ndarray]) -> np.ndarray:
        """For grey images, 0 to 255, a row of scores in the order of `people`. Higher is better."""
        rows = np.array([self.conformed(np.asarray(image)) for image in images], dtype=np.float64)
        for step in self.operations:
            rows = step.make().transform(rows)
        rows = rows.reshape(len(rows), -1)
        for transformer in self.estimators[:-1]:
            rows = foreign.transformed(transformer, rows)
        return foreign.class_scores(self.estimators[-1], rows, self.people)

    def predict(self, images: Iterable[np.ndarray]) -> np.ndarray:
        return np.array(self.people)[self.scores(images).argmax(axis=1)]

    def twin(self, image: np.ndarray) -> str | None:
        """The name of the training image that this one equals, if any."""
        return self.trained_on.get(fingerprint(resized(image, self.loaded_at or image.shape[::-1])))

    def conformed(self, image: np.ndarray, name: str = "an image") -> np.ndarray:
        """The image at the model's size. It is stretched only if the training images were."""
        if image.ndim != 2:
            raise FacebenchError(f"{name} should have shape (height, width), not {image.shape}")
        (height, width), (to_width, to_height) = image.shape, self.size
        distortion = abs(np.log(width * to_height / (height * to_width)))
        if distortion > ASPECT_TOLERANCE and not self.stretches:
            raise FacebenchError(
                f"{name} is {width}x{height}, and the model takes {to_width}x{to_height}; crop to "
                "that shape, or train with data.size set so that any shape is resized"
            )
        return resized(image, self.size)
