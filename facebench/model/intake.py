"""Prepare: bring any image into the form that the training images had."""

import json
import zlib
from dataclasses import dataclass, replace
from math import log
from typing import Self

import numpy as np

from facebench.data.preparation import Preparation, Prepared
from facebench.errors import FacebenchError
from facebench.model.image_sets import ImageSet, chain
from facebench.model.registry import find_kind
from facebench.model.steps import Role, Step, Steps, plain_steps
from facebench.parameters import Size

ASPECT_TOLERANCE = 0.05


@dataclass(frozen=True)
class Intake:
    size: Size
    stretches: bool  # whether training images were resized to it, whatever their shape
    preparation: Preparation  # how their files were read
    # Steps that a study put all of its images through, and that mimic no camera or scene.
    framing: Steps = ()  # those up to the last that changes an image's size
    normalising: Steps = ()  # the rest

    @classmethod
    def of(cls, images: ImageSet, common: Steps) -> Self:
        """For the training `images`, whose degradation starts with the `common` steps."""
        needed = _remembered(common)
        loaded = replace(images, degradation=())
        sizes = [loaded.then(chain("all", needed[:count])).size for count in range(len(needed) + 1)]
        framed = sizes.index(sizes[-1])
        preparation = images.faces.preparation
        stretches = bool(preparation.size) or images.size != loaded.size
        return cls(images.size, stretches, preparation, needed[:framed], needed[framed:])

    def taken(self, given: np.ndarray | Prepared) -> Prepared:
        """An array, as loading would have left it."""
        if isinstance(given, Prepared):
            return given
        image = np.asarray(given)
        if image.ndim == 1 and self.size[1] == 1:  # ready-made features
            image = image[None]
        if image.ndim != 2 and image.shape[2:] != (3,):
            raise FacebenchError(f"an image should have shape (height, width), not {image.shape}")
        is_sized = image.shape[1::-1] == self.size and not self.preparation.align
        preparation = replace(self.preparation, size=None) if is_sized else self.preparation
        return preparation.shaped(image, origin=np.empty(0, np.uint8))

    def prepared(self, images: ImageSet) -> ImageSet:
        """The images after whatever part of this they have not been through already."""
        done = {step for _, step in images.degradation} | self._in_files(images)
        if images.size != self.size and (framing := [s for s in self.framing if s not in done]):
            loading = [_resizing(self.preparation.size)] if self.preparation.size else []
            images = images.then(chain("frame", (*loading, *framing)))
        if images.size != self.size:
            self.check_size(images.size, images.faces.names[images.positions[0]])
            images = images.then(chain("resize", (_resizing(self.size),)))
        return images.then(chain("prepare", tuple(s for s in self.normalising if s not in done)))

    def _in_files(self, images: ImageSet) -> set[Step]:
        """Its steps, if `degrade` has put the images through them."""
        steps = self.framing + self.normalising
        if not steps:
            return set()
        has_form = images.faces.forms[images.positions] == form_number(steps)
        if has_form.any() and not has_form.all():
            names = images.faces.names[images.positions]
            raise FacebenchError(
                f"degrade has put {names[has_form][0]} through the model's degrade.all, but not "
                f"{names[~has_form][0]}; give the two kinds of image in separate commands"
            )
        return set(steps) if has_form.all() else set()

    def check_size(self, size: tuple[int, ...], name: str) -> None:
        """An image is stretched only if the training images were."""
        (width, height), (to_width, to_height) = size, self.size
        if 1 in (height, to_height) and size != self.size:
            raise FacebenchError(
                f"{name} has {width * height} values, and the model takes {to_width * to_height}"
            )
        distortion = abs(log(width * to_height / (height * to_width)))
        if distortion > ASPECT_TOLERANCE and not self.stretches:
            raise FacebenchError(
                f"{name} is {width}x{height}, and the model takes {to_width}x{to_height}; crop to "
                "that shape, or train with data.size set so that any shape is resized"
            )


def form_number(common: Steps) -> int:
    """Stands for those of these steps that a model would remember. With none, it is 0."""
    needed = _remembered(common)
    return zlib.crc32(json.dumps(plain_steps(needed), default=str).encode()) if needed else 0


def _remembered(common: Steps) -> Steps:
    on_images = (step for step in common if Role.IMAGE in step.kind.roles)
    return tuple(
        step for step in on_images if not getattr(step.kind.maker, "is_degradation", False)
    )


def _resizing(size: Size) -> Step:
    return Step(find_kind("resize"), {"size": size})
