"""Prepare: bring any image into the form that the training images had."""

import json
import zlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from facebench.data.decode import Stored
from facebench.data.preparation import Preparation, Prepared, are_alike
from facebench.errors import FacebenchError
from facebench.model.images import ImageSet, chain
from facebench.model.photographs import applied
from facebench.model.plugins import find_kind
from facebench.model.steps import Role, Step, Steps, plain_steps
from facebench.parameters import Size


@dataclass(frozen=True)
class Restorer:
    steps: Steps

    @property
    def tags(self) -> tuple[str, ...]:
        return tuple(map(tag_of, self.steps))

    def __call__(self, image: np.ndarray) -> np.ndarray:
        for step in self.steps:
            image = applied(step, image)
        return image


@dataclass(frozen=True)
class Intake:
    size: Size
    stretches: bool  # whether training images were resized to it, whatever their shape
    preparation: Preparation  # how their files were read
    # Steps that a study put all of its images through, and that mimic no camera or scene.
    framing: Steps = ()  # those up to the last that changes an image's size
    normalising: Steps = ()  # the rest
    restore: Steps = ()

    @classmethod
    def of(cls, images: ImageSet, common: Steps, restore: Steps = ()) -> Self:
        """For the training `images`, whose degradation starts with the `common` steps."""
        needed = remembered(common)
        loaded = replace(images, degradation=())
        sizes = [loaded.then(chain("all", needed[:count])).size for count in range(len(needed) + 1)]
        framed = sizes.index(sizes[-1])
        preparation = images.faces.preparation
        stretches = bool(preparation.size) or images.size != loaded.size
        return cls(images.size, stretches, preparation, needed[:framed], needed[framed:], restore)

    @property
    def restorer(self) -> Restorer | None:
        """For photographs. If other steps must come first, the crop is restored after those."""
        comes_first = self.restore and not (self.framing or self.normalising)
        return Restorer(self.restore) if comes_first else None

    def taken(self, given: np.ndarray | Stored | Prepared) -> Prepared:
        """An image in memory, as loading would have left it."""
        if isinstance(given, Prepared):
            return given
        picture = given if isinstance(given, Stored) else Stored(np.asarray(given))
        image, record = picture.values, picture.record
        if image.ndim == 1 and self.size[1] == 1:  # ready-made features
            image = image[None]
        if image.ndim != 2 and image.shape[2:] != (3,):
            raise FacebenchError(f"an image should have shape (height, width), not {image.shape}")
        if image.shape[1::-1] == self.size:  # It has been framed, so data.size would undo that.
            record = replace(record, size=self.preparation.size)
        return self.preparation.shaped(
            picture._replace(values=image, record=record), restorer=self.restorer
        )

    def prepared(self, images: ImageSet) -> ImageSet:
        """The images after whatever part of this they have not been through already."""
        done = {step for _, step in images.degradation} | self._recorded(images)
        restore = tuple(step for step in self.restore if step not in done)
        if self.restorer and self.preparation.align:
            images, restore = images.restored(restore), ()
        if images.size != self.size and (framing := [s for s in self.framing if s not in done]):
            loading = [_resizing(self.preparation.size)] if self.preparation.size else []
            images = images.then(chain("frame", (*loading, *framing)))
        if images.size != self.size:
            self.check_size(images.size, images.faces.names[images.positions[0]])
            images = images.then(chain("resize", (_resizing(self.size),)))
        images = images.then(chain("prepare", tuple(s for s in self.normalising if s not in done)))
        return images.restored(restore)

    def _recorded(self, images: ImageSet) -> set[Step]:
        """Those of its steps that `degrade` has put the images through."""
        steps, faces, done = self.framing + self.normalising, images.faces, set()
        for step in steps + self.restore:
            tags = {tag_of(step), tag_of(*steps)}  # Earlier files have one for all steps.
            is_done = np.array([bool(tags & {*faces.records[at].steps}) for at in images.positions])
            if is_done.all():
                done.add(step)
            elif is_done.any():
                names = faces.names[images.positions]
                raise FacebenchError(
                    f"degrade has put {names[is_done][0]} through the model's degrade.all, but not "
                    f"{names[~is_done][0]}; give the two kinds of image in separate commands"
                )
        return done

    def check_size(self, size: tuple[int, ...], name: str) -> None:
        """An image is stretched only if the training images were."""
        (width, height), (to_width, to_height) = size, self.size
        if 1 in (height, to_height) and size != self.size:
            raise FacebenchError(
                f"{name} has {width * height} values, and the model takes {to_width * to_height}"
            )
        if not (self.stretches or are_alike(width / height, to_width / to_height)):
            raise FacebenchError(
                f"{name} is {width}x{height}, and the model takes {to_width}x{to_height}; crop to "
                "that shape, or train with data.size set so that any shape is resized"
            )


def tag_of(*steps: Step) -> str:
    """Stands for these steps in an image's record. It is short, and gives no file's path away."""
    return f"{zlib.crc32(json.dumps(plain_steps(steps), default=str).encode()):08x}"


def remembered(common: Steps) -> Steps:
    """Those of the steps under `degrade.all` that a model applies to new images too."""
    on_images = (step for step in common if Role.IMAGE in step.kind.roles)
    return tuple(
        step for step in on_images if not getattr(step.kind.maker, "is_degradation", False)
    )


def _resizing(size: Size) -> Step:
    return Step(find_kind("resize"), {"size": size})
