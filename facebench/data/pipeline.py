"""The steps from config keys to faces, which all sources share: find, read, prepare and check."""

import logging
import re
from dataclasses import dataclass, field, fields, replace
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator

from facebench.data.criteria import Derivations, with_derived
from facebench.data.faces import Faces, Keep, Listing
from facebench.data.inventory import Inventory
from facebench.data.labels import Lookalikes, spellings
from facebench.data.levels import WHITE_16_BIT
from facebench.data.loading import read_faces
from facebench.data.origins import SMALLEST_SIDE
from facebench.data.people import check_against_faces
from facebench.data.preparation import Preparation
from facebench.errors import FacebenchError
from facebench.parameters import Count, Positive, Size, checked

log = logging.getLogger("facebench")

_MISSING = re.compile(r"nan|inf|null|#?n/a|#[a-z/0]+[!?]", re.IGNORECASE)

Globs = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)
]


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
