"""What every image operation has in common."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from facebench.parameters import check_parameters


class ImageOperation(TransformerMixin, BaseEstimator):
    """Learns nothing and treats each image alone, so its results can be shared between splits.

    Takes grey levels of shape (n, height, width). Gives images again or, if it is a descriptor,
    rows of shape (n, features).
    """

    is_descriptor = False

    def fit(self, images: np.ndarray, y: object = None) -> Self:
        return self

    def transform(self, images: np.ndarray) -> np.ndarray:
        return self._transform(self._checked(images))

    def _transform(self, images: np.ndarray) -> np.ndarray:
        """The operation itself. It must leave `images` unchanged."""
        raise NotImplementedError

    def _checked(self, images: np.ndarray) -> np.ndarray:
        check_parameters(self)
        images = np.asarray(images, dtype=np.float64)
        if images.ndim != 3:
            raise ValueError(
                f"{type(self).__name__} needs images of shape (n, height, width), "
                f"not {images.shape}"
            )
        return images

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class RandomOperation(ImageOperation):
    """Draws from one generator for each image, so no image's draws depend on the others."""

    def transform(
        self, images: np.ndarray, generators: Sequence[np.random.Generator] | None = None
    ) -> np.ndarray:
        images = self._checked(images)
        generators = generators or np.random.default_rng().spawn(len(images))
        return np.stack([self._draw(*pair) for pair in zip(images, generators, strict=True)])

    def _draw(self, image: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        raise NotImplementedError


class Augmentation(BaseEstimator):
    """Makes altered copies of training images: each of its operations makes one copy of each."""

    def operations(self) -> list[ImageOperation]:
        raise NotImplementedError
