"""What every image operation has in common: grey and colour, batches, and the base classes.

A batch has shape (n, height, width), or (n, height, width, 3) for RGB.
"""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Annotated, Self

import numpy as np
from pydantic import Field
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from facebench.errors import FacebenchError
from facebench.parameters import NonNegative, Whole, check_parameters

Seed = Whole | None
Extent = Annotated[NonNegative, Field(le=1000)]

# ITU-R 601 luma in Pillow's fixed point. Green has the rest of the weight.
_RED, _BLUE = 19595 / 2**16, 7471 / 2**16
WHITE = 255.0


def luma(pixels: np.ndarray) -> np.ndarray:
    """The unrounded brightness of pixels of shape (..., 3). A grey pixel keeps its exact level."""
    red, green, blue = np.moveaxis(np.asarray(pixels, dtype=np.float64), -1, 0)
    return green + _RED * (red - green) + _BLUE * (blue - green)


def grey(images: np.ndarray) -> np.ndarray:
    """The brightness of a batch of images, in the same dtype. Grey images are returned as they are.

    An image of whole levels is rounded as Pillow does it, so it equals the file read as grey.
    """
    if images.ndim == 3:
        return images
    result = np.empty(images.shape[:3], images.dtype)
    for index, image in enumerate(images):
        is_whole = np.array_equal(image, image.round())
        result[index] = np.floor(luma(image) + 0.5) if is_whole else luma(image)
    return result


def rgb(images: np.ndarray) -> np.ndarray:
    """A batch of images with three channels. RGB images are returned as they are."""
    return images if images.ndim == 4 else np.stack([images] * 3, axis=-1)


def for_all_channels(values: np.ndarray, image: np.ndarray) -> np.ndarray:
    """One value for each pixel, shaped to combine with one grey or RGB `image`."""
    return values if image.ndim == 2 else values[:, :, None]


def for_each(
    function: Callable[..., np.ndarray], images: np.ndarray, *others: Sequence
) -> np.ndarray:
    """`function` of each image, and of its item in each of `others`, stacked.

    Taking images one at a time keeps temporaries in the processor's cache, and keeps rounding
    from depending on an image's place in the batch.
    """
    results = (function(*items) for items in zip(images, *others, strict=True))
    first = next(results)
    stack = np.empty((len(images), *first.shape))
    stack[0] = first
    for index, result in enumerate(results, start=1):
        stack[index] = result
    return stack


def for_every_few(function: Callable[[np.ndarray], np.ndarray], images: np.ndarray) -> np.ndarray:
    """`function` of a few images at a time, joined. It must treat each image alone."""
    count = max(1, 2**16 // images[0].size)  # More would leave the processor's cache.
    first = function(images[:count])
    result = np.empty((len(images), *first.shape[1:]), first.dtype)
    result[:count] = first
    for start in range(count, len(images), count):
        result[start : start + count] = function(images[start : start + count])
    return result


def by_channel(function: Callable[[np.ndarray], np.ndarray], image: np.ndarray) -> np.ndarray:
    """`function` of one grey image, or of each channel of an RGB one."""
    if image.ndim == 2:
        return function(image)
    return np.stack([function(channel) for channel in np.moveaxis(image, -1, 0)], axis=-1)


def clipped(result: np.ndarray, source: np.ndarray) -> np.ndarray:
    """`result` kept between black and white, or within the range of `source` where that is wider.

    Standardised images and photon counts lie outside 0 to 255, and must stay there.
    """
    return result.clip(min(0.0, float(source.min())), max(WHITE, float(source.max())))


def require_non_negative(image: np.ndarray, kind: str) -> None:
    if image.min() < 0:
        raise FacebenchError(
            f"{kind} needs grey levels of 0 or more, not {image.min():.3g}: "
            "put it before standardize or tan_triggs"
        )


class ImageOperation(TransformerMixin, BaseEstimator):
    """Learns nothing and treats each image alone, so its results can be shared between splits.

    Takes grey levels of shape (n, height, width), or RGB of shape (n, height, width, 3). Gives
    images again or, if it is a descriptor, rows of shape (n, features).
    """

    is_descriptor = False
    is_degradation = False  # It mimics a camera or a scene.
    needs_color = False  # It is always given RGB.
    keeps_color = False  # It is given grey or RGB, as they come. Any other is given grey.
    keeps_float32 = False  # It is given float32 as it comes. All else is given as float64.
    is_relative = False  # Its lengths are fractions of the image, so it can follow a shrinking.
    pixel_lengths: tuple[str, ...] = ()  # The parameters that `at_scale` multiplies.

    def fit(self, images: np.ndarray, y: object = None) -> Self:
        return self

    def transform(self, images: np.ndarray) -> np.ndarray:
        return self._transform(self._checked(images))

    def at_scale(self, factor: float) -> Self:
        """A copy that does the same to a face whose image has sides `factor` times as long."""
        check_parameters(self)
        lengths = {name: getattr(self, name) * factor for name in self.pixel_lengths}
        scaled = copy(self).set_params(**lengths)
        try:
            check_parameters(scaled)
        except FacebenchError as error:
            raise FacebenchError(
                f"on images {factor:.3g} times as large, {error}; set data.size to shrink them"
            ) from None
        return scaled

    def _transform(self, images: np.ndarray) -> np.ndarray:
        """The operation on a batch. Override this or `_apply`, and leave the input unchanged."""
        return for_each(self._apply, images)

    def _apply(self, image: np.ndarray) -> np.ndarray:
        """The operation on one image."""
        raise NotImplementedError

    def _checked(self, images: np.ndarray) -> np.ndarray:
        check_parameters(self)
        is_single = self.keeps_float32 and getattr(images, "dtype", None) == np.float32
        images = np.asarray(images, dtype=np.float32 if is_single else np.float64, order="C")
        if images.ndim < 3 or images.shape[3:] not in ((), (3,)) or images.size == 0:
            raise FacebenchError(
                f"{type(self).__name__} needs images of shape (n, height, width) or "
                f"(n, height, width, 3), not {images.shape}"
            )
        # Any such level spoils the sum of squares, as does one too large to work with.
        if not np.isfinite(np.vdot(images, images)):
            raise FacebenchError(f"{type(self).__name__} was given NaN or infinite grey levels")
        if self.needs_color:
            return rgb(images)
        return images if self.keeps_color else grey(images)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class Degradation(ImageOperation):
    """Mimics a camera or a scene, and keeps an image's colour."""

    is_degradation = True
    keeps_color = True


class RandomOperation(ImageOperation):
    """Draws from one generator for each image, so no image's draws depend on the others.

    Unless `generators` are given, they are spawned from `random_state`, in the images' order.
    """

    random_state: Seed = None

    def transform(
        self, images: np.ndarray, generators: Sequence[np.random.Generator] | None = None
    ) -> np.ndarray:
        images = self._checked(images)
        generators = generators or np.random.default_rng(self.random_state).spawn(len(images))
        return for_each(self._draw, images, generators)

    def _draw(self, image: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        raise NotImplementedError


class Augmentation(BaseEstimator):
    """Makes altered copies of training images: each of its operations makes one copy of each."""

    def operations(self) -> list[ImageOperation]:
        check_parameters(self)
        return self._operations()

    def _operations(self) -> list[ImageOperation]:
        raise NotImplementedError


def within_range(result: np.ndarray, images: np.ndarray) -> np.ndarray:
    """Each of `result` clipped, in place, to its image's range: a constant image stays constant."""
    np.maximum(result, images.min(axis=(1, 2), keepdims=True), out=result)
    return np.minimum(result, images.max(axis=(1, 2), keepdims=True), out=result)
