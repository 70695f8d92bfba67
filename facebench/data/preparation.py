"""The one place that settles an image's scale, colour, alignment and size."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from facebench.cache import CROPS
from facebench.data.decode import Stored, decode, has_record
from facebench.data.duplicates import in_grey, origin_of, sizes_of
from facebench.data.files import File, disk_file
from facebench.data.levels import Scale, extremes, grey_levels, has_unit_length, scale_of_one
from facebench.data.record import UNTOUCHED, Record
from facebench.errors import FacebenchError
from facebench.imaging.geometry import resized
from facebench.networks.align import SIDE, TEMPLATE, Similarity
from facebench.networks.detect import FINE_SIDE, Face, find_faces
from facebench.parameters import Size

MOST_DISTORTION = 1.1  # Proportions within this factor of each other count as alike.

ENOUGH_PIXELS = FINE_SIDE**2  # for finding faces. A JPEG with many more is decoded smaller.
NO_FACE = np.zeros((SIDE, SIDE), np.uint8)
EYE_SPAN = float(abs(TEMPLATE[1] - TEMPLATE[0])) / SIDE  # in a crop
MOST_FACES = 12  # Beyond the most prominent of a crowd, none is the photograph's subject.

Box = tuple[int, int, int, int]  # left, top, width, height
Read = Callable[[int | None], Stored]  # gives a file's levels, from how many pixels are enough
Result = TypeVar("Result")


class Encoded(NamedTuple):
    """A file's bytes, held in memory."""

    name: str
    content: np.ndarray

    def read(self) -> bytes:
        return self.content.tobytes()


Picture = File | Encoded | Stored


class Restorer(Protocol):
    """Mends a photograph before its face is searched for."""

    @property
    def tags(self) -> tuple[str, ...]: ...

    def __call__(self, image: np.ndarray) -> np.ndarray: ...


class Search(NamedTuple):
    """What the search for faces found in one photograph."""

    crops: list[np.ndarray]  # uint8, grey or RGB as the image was; the most prominent face first
    eye_span: float | None = None  # of that face


class Prepared(NamedTuple):
    image: np.ndarray
    origin: np.ndarray | None  # None while the image is its own original
    record: Record
    proportions: float  # its width over its height, before it was resized
    other_faces: tuple[np.ndarray, ...] = ()


class ScaleNeeded(Exception):
    """An image does not say what white is, so all such images of its set must be looked at."""


@dataclass(frozen=True)
class Preparation:
    """What happens to each image as it loads. A model keeps this, to treat new images alike."""

    size: Size | None = None
    align: bool = False
    color: bool = False
    white: float | None = None
    proportions: float | None = None  # width over height; with `size`, others are cropped to them
    found_scale: Scale | None = None  # of the set's images that do not say what white is

    @property
    def scale(self) -> Scale | None:
        """Of the images that do not say what white is, if there were any."""
        return (0, self.white) if self.white else self.found_scale

    def read(self, path: str | Path, restorer: Restorer | None = None) -> Prepared:
        """One image file, exactly as it would load in the set."""
        return self._on_any_scale(path, partial(Preparation.prepared, restorer=restorer))

    def read_whole(self, path: str | Path) -> np.ndarray:
        """The levels of one image file, before it is aligned or resized."""
        return self._on_any_scale(path, Preparation.levels).values

    def prepared(
        self, picture: Picture, name: str, thorough: bool = False, restorer: Restorer | None = None
    ) -> Prepared:
        """With `thorough`, alignment looks for every face, and not only the most prominent."""
        encoded = held(picture) if self.align else picture
        if not isinstance(encoded, Encoded) or has_record(encoded.read()):
            return self.shaped(self.levels(encoded, name), thorough, restorer)
        key = encoded.content, self.white, self.found_scale
        read = partial(self.levels, encoded, name)
        return self.of_search(*crops_of_file(key, read, thorough, restorer), restorer=restorer)

    def stored(self, picture: Picture, enough: int | None = None) -> Stored:
        if isinstance(picture, Stored):
            return picture
        # Faces are found in colour, so that the crop is the same whether or not it is kept.
        return decode(picture.read(), picture.name, self.color or self.align, enough)

    def levels(self, picture: Picture, name: str, enough: int | None = None) -> Stored:
        """The picture with levels from 0 to 255."""
        stored = self.stored(picture, enough)
        values = grey_levels(stored.values, *self._scale(stored, name))
        return stored._replace(values=values, white=255)

    def shaped(
        self, levels: Stored, thorough: bool = False, restorer: Restorer | None = None
    ) -> Prepared:
        """The image aligned and resized, unless its record says that it has been."""
        image, _, origin, record = levels
        aligns = self.align and not record.is_aligned
        resizes = self.size not in (None, record.size)
        if origin is None and (aligns or resizes):
            origin = origin_of(image)
        if aligns:
            search = crops_of(restorer(image) if restorer else image, thorough)
            return self.of_search(search, origin, record, restorer)
        proportions = image.shape[1] / image.shape[0]
        if not resizes:
            return Prepared(self._colored(image), origin, record, proportions)
        return Prepared(self.finished(image), origin, replace(record, size=self.size), proportions)

    def of_search(
        self,
        search: Search,
        origin: np.ndarray | None = None,
        record: Record = UNTOUCHED,
        restorer: Restorer | None = None,
    ) -> Prepared:
        image, *others = (self.finished(crop) for crop in search.crops or [NO_FACE])
        steps = record.steps + (restorer.tags if restorer else ())
        record = Record(len(search.crops), search.eye_span, self.size, steps)
        return Prepared(image, origin, record, 1, tuple(others))

    def finished(self, image: np.ndarray) -> np.ndarray:
        """All that comes after alignment."""
        image = self._colored(image)
        return image if self.size is None else resized(self._cropped(image), self.size)

    def _colored(self, image: np.ndarray) -> np.ndarray:
        """RGB if colour is wanted and the image has any, and otherwise grey."""
        if image.ndim == 2:
            return image
        return image if self.color and (image != image[..., :1]).any() else in_grey(image)

    def _on_any_scale(
        self, path: str | Path, read: Callable[["Preparation", Picture, str], Result]
    ) -> Result:
        file = disk_file(str(path), path)
        picture = file if self.align else self.stored(file)  # A cached crop needs no decoding.
        try:
            return read(replace(self, found_scale=None), picture, file.name)
        except ScaleNeeded:
            scale = scale_of_one(file.name, self.stored(picture).values, self.found_scale)
            return read(replace(self, found_scale=scale), picture, file.name)

    def _scale(self, stored: Stored, name: str) -> Scale:
        # An 8-bit file may hold fewer bits too, but never more, and never fractions.
        has_fewer_bits = stored.white == 255 and self.white is not None and 1 < self.white < 255
        if stored.white is not None and not has_fewer_bits:
            return 0, stored.white
        low, high = extremes(stored.values, name)
        if self.white is None:
            if not self.found_scale or low < self.found_scale[0]:
                raise ScaleNeeded
            if high > self.found_scale[1] and not has_unit_length(stored.values):
                raise ScaleNeeded
            return self.found_scale
        if high > self.white:
            raise FacebenchError(f"white is {self.white:g}, but {name} has values up to {high:g}")
        if low < 0:
            raise FacebenchError(
                f"data.white makes 0 black, but {name} has values down to {low:g}. For features "
                "made elsewhere, set data.kind to vectors; for images, remove data.white"
            )
        return 0, self.white

    def _cropped(self, image: np.ndarray) -> np.ndarray:
        """The middle of an image whose proportions are unlike the set's."""
        height, width = image.shape[:2]
        if self.proportions is None or are_alike(width / height, self.proportions):
            return image
        to_width = max(1, min(width, round(height * self.proportions)))
        to_height = max(1, min(height, round(width / self.proportions)))
        left, top = (width - to_width) // 2, (height - to_height) // 2
        return image[top : top + to_height, left : left + to_width]


def are_alike(proportions: float, others: float) -> bool:
    return 1 / MOST_DISTORTION <= proportions / others <= MOST_DISTORTION


def usual_proportions(proportions: list[float], size: Size) -> float:
    """Those of the images that resizing would not distort, if there are many, or else of most."""
    undistorted = [each for each in proportions if are_alike(each, size[0] / size[1])]
    usual = undistorted if 5 * len(undistorted) >= len(proportions) else proportions
    return sorted(usual)[len(usual) // 2]


def held(picture: Picture) -> Encoded | Stored:
    """In memory, from where it can go to another thread or process."""
    if isinstance(picture, File):
        return Encoded(picture.name, np.frombuffer(picture.read(), np.uint8))
    return picture


def crops_of(image: np.ndarray, thorough: bool) -> Search:
    """Of a grey or RGB image. Unless the search is `thorough`, only the first is to be used."""
    image = _whole_levels(image)
    found = CROPS.value((image, thorough), lambda: _search(find_faces(image, thorough), image))
    return Search(*found)


def crops_of_file(
    content: object, read: Read, thorough: bool, restorer: Restorer | None
) -> tuple[Search, np.ndarray]:
    """The same for a file, and its origin. If its `content` was met before, it is not decoded."""

    def searched(levels: np.ndarray) -> tuple[list[Face], np.ndarray]:
        image = _whole_levels(restorer(levels) if restorer else levels)
        return find_faces(image, thorough), image

    def compute() -> tuple[Search, np.ndarray]:
        levels, _, origin, _ = read(ENOUGH_PIXELS)
        origin = origin_of(levels) if origin is None else origin
        faces, image = searched(levels)
        is_reduced = sizes_of(origin[None])[0, 0] > levels.shape[1]
        if is_reduced and faces and faces[0].diagonal < SIDE:  # Its crop needs every pixel.
            faces, image = searched(read(None).values)
        return _search(faces, image), origin

    search, origin = CROPS.value((content, thorough, restorer), compute)
    return Search(*search), origin


def every_face(image: np.ndarray) -> list[tuple[Box, np.ndarray]]:
    """The box and crop of each face, the most prominent first."""
    image = _whole_levels(image)
    return [(_box(face, image), _crop(face, image)) for face in find_faces(image, thorough=True)]


def _whole_levels(image: np.ndarray) -> np.ndarray:
    return image if image.dtype == np.uint8 else image.clip(0, 255).round().astype(np.uint8)


def _box(face: Face, image: np.ndarray) -> Box:
    across = face.outline.real.clip(0, image.shape[1]).round()
    down = face.outline.imag.clip(0, image.shape[0]).round()
    return int(across.min()), int(down.min()), int(np.ptp(across)), int(np.ptp(down))


def _search(faces: list[Face], image: np.ndarray) -> Search:
    if not faces:
        return Search([])
    # By the whole face's size, since a head that turns brings its eyes together.
    zoom = abs(Similarity.between(faces[0].landmarks, TEMPLATE).factor)
    eye_span = min(1.0, EYE_SPAN * SIDE / zoom / image.shape[1])
    return Search([_crop(face, image) for face in faces[:MOST_FACES]], eye_span)


def _crop(face: Face, image: np.ndarray) -> np.ndarray:
    return Similarity.between(face.landmarks, TEMPLATE).view(image, SIDE, SIDE)
