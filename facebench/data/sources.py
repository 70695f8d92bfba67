"""What all sources share, from config keys to faces, and the two that read no file."""

import logging
import re
from dataclasses import dataclass, field, fields, replace
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from facebench.data import limits
from facebench.data.criteria import Derivations, with_derived
from facebench.data.duplicates import SMALLEST_SIDE
from facebench.data.faces import Faces, Keep, Listing
from facebench.data.inventory import Inventory
from facebench.data.labels import Lookalikes, spellings
from facebench.data.levels import WHITE_16_BIT
from facebench.data.loading import read_faces
from facebench.data.people import check_against_faces
from facebench.data.preparation import Picture, Preparation, held
from facebench.errors import FacebenchError
from facebench.parameters import Count, Number, Positive, Size, checked

log = logging.getLogger("facebench")

_MISSING = re.compile(r"nan|inf|null|#?n/a|#[a-z/0]+[!?]", re.IGNORECASE)

Globs = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)
]

_Mean = Annotated[tuple[Number, ...], Field(min_length=1)]


@dataclass(frozen=True)
class Settings:
    """Checks each field and converts it to its annotated type, as the config reader does."""

    def __post_init__(self) -> None:
        for key in fields(self):
            value = checked(type(self), key.name, getattr(self, key.name))
            object.__setattr__(self, key.name, value)


@dataclass(frozen=True, kw_only=True)
class Source(Settings):
    """A subclass only finds images, labels and metadata. Its fields are its config keys."""

    min_images: Count = 1
    lookalikes: Lookalikes = "refuse"
    metadata: Derivations | None = field(default=None, hash=False)

    def find(self) -> Inventory:
        """Every image, in order, with no image file read yet."""
        inventory = self._find()
        if not inventory.is_own:
            _check_none_missing(inventory.listing)
            spelling = spellings(inventory.listing.people, self.lookalikes)
            if len(set(spelling.values())) < len(spelling):
                inventory = inventory.relabelled(
                    np.array([spelling[x] for x in inventory.listing.labels])
                )
        inventory = inventory._replace(listing=with_derived(inventory.listing, self.metadata or {}))
        counts = np.bincount(inventory.listing.person)
        if counts.min() >= self.min_images:
            return inventory
        if counts.max() < self.min_images:
            raise FacebenchError(f"min_images is {self.min_images}, and nobody has so many images")
        short = np.count_nonzero(counts < self.min_images)
        log.info("Left out %d people with fewer than %d images.", short, self.min_images)
        return inventory.take(np.flatnonzero(counts[inventory.listing.person] >= self.min_images))

    def listing(self) -> Listing:
        return self.find().listing

    def load(self, keep: Keep | None = None, inventory: Inventory | None = None) -> Faces:
        """The faces, or those under the mask that `keep` gives. `inventory` spares finding them."""
        inventory = inventory or self.find()
        if keep is not None and not (mask := keep(inventory.listing)).all():
            inventory = inventory.take(np.flatnonzero(mask))
        return self._read(inventory)

    def _find(self) -> Inventory:
        raise NotImplementedError

    def _read(self, inventory: Inventory) -> Faces:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class ImageSource(Source):
    size: Size | None = None
    proportions: Positive | None = None  # by default, those usual in the set
    align: bool = False
    color: bool | None = None  # by default, as `align` is
    white: Positive | None = None

    @property
    def preparation(self) -> Preparation:
        color = self.align if self.color is None else self.color
        return Preparation(self.size, self.align, color, self.white, self.proportions)

    def photographs(self, inventory: Inventory) -> list[Picture]:
        """The images as they are before alignment, in a form that can go to a worker."""
        return [held(each) for each in inventory.pictures]

    def _read(self, inventory: Inventory) -> Faces:
        # Trees from before origins were recorded do not say that their 16 bits are all used.
        scale = (0, WHITE_16_BIT) if inventory.is_own else None
        preparation = replace(self.preparation, found_scale=scale)
        faces = read_faces(
            inventory.listing, inventory.pictures, preparation, inventory.model_scale
        )
        if not inventory.is_own:
            _check_brightness(faces)
        if inventory.is_guessed:
            check_against_faces(faces)
        return faces


def check_one_way(key: str, value: str | None, per_person: int | None) -> None:
    if value is not None and per_person is not None:
        raise FacebenchError(f"{key} and per_person both say who is who; remove one")


def _check_none_missing(images: Listing) -> None:
    """Among numbers, a spreadsheet's mark for a missing value is no person."""
    words = [label for label in images.people if not label.replace(".", "", 1).isdigit()]
    if 0 < len(words) < len(images.people) and all(map(_MISSING.fullmatch, words)):
        name = images.names[images.labels == words[0]][0]
        raise FacebenchError(f"{name} has '{words[0]}' for a label; name its person, or remove it")


def _check_brightness(faces: Faces) -> None:
    """8-bit files may hold the top of a deeper image, or 4-bit values."""
    images = faces.images
    if faces.preparation.white is not None or images[0].max() > 15 or images.max() > 15:
        return
    if min(images.shape[1:3]) >= SMALLEST_SIDE and images[0].std() > 0:
        raise FacebenchError(
            f"every image is nearly black, with levels up to {images.max():g} of 255; set "
            "data.white to the value of white, or to 255 if they are meant to be so"
        )


@dataclass(frozen=True)
class InMemory(ImageSource):
    """The faces keep their colour unless `color` is false."""

    faces: Faces

    def _find(self) -> Inventory:
        # A new object, since the program may have changed its images after they were digested.
        return Inventory(self.faces.afresh().ordered(), range(len(self.faces)))

    def photographs(self, inventory: Inventory) -> list[Picture]:
        assert isinstance(inventory.listing, Faces)
        return list(inventory.listing.pictures(None if self.white else 255))

    def _read(self, found: Inventory) -> Faces:
        faces = found.listing
        assert isinstance(faces, Faces)
        before, has_color = faces.preparation, faces.images.ndim == 4
        color = (has_color or self.align) if self.color is None else self.color
        now = replace(self.preparation, align=self.align and not before.align, color=color)
        if not (now.size or now.align or now.white or has_color > color):
            return faces
        if faces.is_vectors:
            raise FacebenchError("vectors cannot be resized, aligned or scaled")
        result = read_faces(faces, faces.pictures(None if now.white else 255), now)
        if not now.align:
            result.other_faces = [
                [result.preparation.finished(crop) for crop in crops] for crops in faces.other_faces
            ]
        size, align = self.size or before.size, self.align or before.align
        result.preparation = replace(result.preparation, size=size, align=align)
        return result


def _equally_long(means: tuple[tuple[float, ...], ...]) -> tuple[tuple[float, ...], ...]:
    if len({len(mean) for mean in means}) > 1:
        raise ValueError("every mean should have the same number of coordinates")
    return means


_Means = Annotated[tuple[_Mean, ...], Field(min_length=2), AfterValidator(_equally_long)]


@dataclass(frozen=True)
class Gaussians(Settings):
    """Random points around class means, by default those of Yeom 2012, section 3.1.

    A point of class k is `means[k] + offset + spread * z`, with z standard normal. The offset
    makes coordinates positive, as Poisson rates must be, and leaves Fisher LDA unchanged.
    """

    means: _Means = ((5, 0, 5), (-5, -5, 0), (5, -5, 0))
    per_class: Count = 100
    offset: Number = 10
    spread: Positive = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        count, advice = len(self.means) * self.per_class, "lower per_class"
        limits.check_limit(count, limits.MAX_FILES, "the draw", "points", advice)
        values = count * len(self.means[0])
        limits.check_limit(values, limits.MAX_TOTAL_PIXELS, "the draw", "coordinates", advice)

    def draw(self, generator: np.random.Generator) -> Faces:
        """Fresh points, as images of shape (1, dimensions) labelled "1", "2" and so on."""
        centres = np.repeat(self.means, self.per_class, axis=0) + self.offset
        points = generator.normal(centres, self.spread)
        classes = [str(number + 1) for number in range(len(self.means))]
        names = [f"{label}/{point + 1}" for label in classes for point in range(self.per_class)]
        return Faces(points, np.repeat(classes, self.per_class), names)
