"""Some of a data set's images, as a chain of operations leaves them. Pixels come on demand."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import prod
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from facebench.data.faces import Faces
from facebench.imaging.camera import Camera
from facebench.model.augmenting import versions_of, working_size
from facebench.model.image_memory import STORE_BYTES, ImageMemory
from facebench.model.photographs import ALIGN, Align, altered, found_anew
from facebench.model.recipe import Rounds, count_versions
from facebench.model.steps import Role, Step, Steps
from facebench.model.tracks import Tracks
from facebench.randomness import Draw

OPERATED_PIXELS = 1 << 20  # An operation gets this many at once, which stay near the processor.
COPIED_PIXELS = 1 << 22  # Copies are made of enough images to have this many.
SCORED_PIXELS = 1 << 23  # A model scores this many at once: 64 MB as floats.

Chain = tuple[tuple[str, Step], ...]  # operations, each with the stage that keys its randomness


def chain(stage: str, steps: Steps) -> Chain:
    return tuple((f"{stage} {position}", step) for position, step in enumerate(steps))


@dataclass(frozen=True, eq=False)
class ImageSet:
    faces: Faces
    positions: np.ndarray  # in `faces`
    draw: Draw = field(default=Draw(0, 0))
    memory: ImageMemory | None = None
    degradation: Chain = ()
    augment: Rounds = ()  # Each image has a row for itself, then one for each of these copies.
    tracks: Tracks | None = None  # If given, each of `positions` stands for a track.
    is_for_fitting: bool = False  # Then every stage needs it whole, so its features are all kept.
    # What each embedding made of it. An entry goes when its embedding does.
    features: WeakKeyDictionary[Any, np.ndarray] = field(
        default_factory=WeakKeyDictionary, init=False
    )
    means: WeakKeyDictionary[Any, np.ndarray] = field(default_factory=WeakKeyDictionary, init=False)

    @classmethod
    def of(cls, faces: Faces) -> Self:
        return cls(faces, np.arange(len(faces.images)))

    def at(self, positions: np.ndarray) -> Self:
        return replace(self, positions=positions)

    def then(self, operations: Chain) -> Self:
        return replace(self, degradation=self.degradation + operations) if operations else self

    def restored(self, steps: Steps) -> Self:
        """After steps that mend what has degraded it: before the search for faces, if they can."""
        restoring = chain("restore", steps)
        if searched := self._searched:
            before, after = self.degradation[: searched - 1], self.degradation[searched - 1 :]
            return replace(self, degradation=before + restoring + after) if steps else self
        if steps and self.faces.photographs and not self.degradation:
            return self.then(restoring + chain("align", (Step(ALIGN, {"same_face": True}),)))
        return self.then(restoring)

    def in_tracks(self, track: np.ndarray) -> Self:
        """With an entry for each track. `track` has a number for each of the data's images."""
        _, first, place = np.unique(track[self.positions], return_index=True, return_inverse=True)
        if len(first) == len(self.positions) and self.n_frames == 1:
            return self
        tracks = Tracks(self.positions, self.positions[first[place]])
        return replace(self, positions=self.positions[np.sort(first)], tracks=tracks)

    @property
    def n_frames(self) -> int:
        """How many frames a camera takes of each image."""
        cameras = (step for _, step in self.degradation if step.kind.maker is Camera)
        return max((step.parameters["frames"] for step in cameras), default=1)

    def frames(self) -> tuple[list[Self], np.ndarray]:
        """Every frame of every track, and for each, in that order, its track's place."""
        images, place = self, np.arange(len(self.positions))
        if self.tracks:
            kept = np.isin(self.tracks.first, self.positions)
            images = replace(self, positions=self.tracks.positions[kept], tracks=None)
            place = self.positions.searchsorted(self.tracks.first[kept])
        later = [
            replace(
                images,
                degradation=tuple((f"{stage} frame {n}", s) for stage, s in self.degradation),
            )
            for n in range(1, self.n_frames)
        ]
        return [images, *later], np.tile(place, self.n_frames)

    def for_fitting(self, augment: Rounds) -> Self:
        return replace(self, augment=augment, is_for_fitting=True)

    @cached_property
    def originals(self) -> np.ndarray:
        """For each row of features, the position of the image that it is a version of."""
        return self.positions.repeat(count_versions(self.augment))

    @property
    def person(self) -> np.ndarray:
        """For each row of features, its person's place in `people`."""
        return np.unique(self.faces.person[self.originals], return_inverse=True)[1]

    @property
    def labels(self) -> np.ndarray:
        return self.faces.labels[self.originals]

    @property
    def is_searched_anew(self) -> bool:
        return self._searched > 0

    @property
    def faceless(self) -> np.ndarray:
        """Where no face is found."""
        if not self.is_searched_anew:
            return self.faces.faceless[self.positions]
        return np.array([not self._crops([at])[0].any() for at in self.positions.tolist()], bool)

    @cached_property
    def people(self) -> list[str]:
        return [self.faces.people[each] for each in np.unique(self.faces.person[self.positions])]

    @cached_property
    def size(self) -> tuple[int, int]:
        """The width and height that the degradation leaves."""
        height, width = self._degraded(self.positions[:1].tolist())[0].shape[:2]
        return width, height

    def batches(self) -> list[Self]:
        """Parts small enough to score at once. Each call gives the same, with their features."""
        return self._parts or [self]

    def pixels(self, operations: Steps = ()) -> np.ndarray:
        """The images, without their copies, after the degradation and then `operations`."""
        result = np.empty(0)
        step = max(1, OPERATED_PIXELS // self.faces.images[0].size)
        for start in range(0, len(self.positions), step):
            batch = self.positions[start : start + step].tolist()
            images = self._described(batch, chain("model", operations))
            if not result.size:
                result = np.empty((len(self.positions), *images[0].shape))
            np.stack(images, out=result[start : start + len(batch)])
        return result

    def photograph(self, position: int) -> np.ndarray:
        """One of the data's photographs, as the search for its face meets it."""
        return altered(self.faces, position, *self._up_to_search(position))[1]

    def copied_rows(self, operations: Steps) -> Iterator[np.ndarray]:
        """A row for each image and copy after `operations`, a few images at a time."""

        def compute(wanted: list[int]) -> np.ndarray:
            batch = np.array(self._degraded(wanted))
            return versions_of(batch, self.augment, operations, partial(self._applied, wanted))

        pixels = prod(working_size(self.augment, operations) or self.size)
        copied = COPIED_PIXELS // (pixels * count_versions(self.augment))
        step = max(1, min(copied, SCORED_PIXELS // prod(self.size)))
        copying = tuple(
            link for n, steps in enumerate(self.augment) for link in chain(f"augment {n}", steps)
        )
        whole = self.degradation + copying + chain("model", operations)
        for start in range(0, len(self.positions), step):
            batch = self.positions[start : start + step].tolist()
            versions = np.concatenate(self._recalled("copied", whole, batch, compute))
            yield versions.reshape(len(versions), -1)

    @cached_property
    def _parts(self) -> list[Self]:
        count = -(-len(self.positions) * self.faces.images[0].size // SCORED_PIXELS)
        parts = np.array_split(self.positions, min(count, len(self.positions)))
        return [self.at(part) for part in parts] if count > 1 else []

    @cached_property
    def _searched(self) -> int:
        """How many steps of the degradation come up to the search for faces, and with it."""
        places = (
            at for at, (_, step) in enumerate(self.degradation, 1) if step.kind.maker is Align
        )
        return next(places, 0)

    def _crops(self, positions: list[int]) -> list[np.ndarray]:
        """The images as they were loaded, or as the search finds them in degraded photographs."""
        if not self.is_searched_anew:
            return [self.faces.images[position] for position in positions]

        def compute(wanted: list[int]) -> list[np.ndarray]:
            return [found_anew(self.faces, at, *self._up_to_search(at)) for at in wanted]

        return self._recalled("degraded", self.degradation[: self._searched], positions, compute)

    def _up_to_search(self, position: int) -> tuple[Steps, list[np.random.Generator]]:
        stages, steps = zip(*self.degradation[: self._searched], strict=True)
        key = self.faces.noise_keys[position]
        return steps, [self.draw.generator(stage, *key) for stage in stages]

    def _degraded(self, positions: list[int]) -> list[np.ndarray]:
        before, after = self.degradation[: self._searched], self.degradation[self._searched :]
        return self._after("degraded", before, after, positions, self._crops)

    def _described(self, positions: list[int], operations: Chain) -> list[np.ndarray]:
        return self._after("described", self.degradation, operations, positions, self._degraded)

    def _after(
        self, store: str, earlier: Chain, operations: Chain, positions: list[int], source: Any
    ) -> list[np.ndarray]:
        """`operations` applied to `source(positions)`, which has been through `earlier`."""

        def compute(wanted: list[int]) -> np.ndarray:
            batch = np.array(source(wanted))
            for stage, step in operations:
                batch = self._applied(wanted, batch, [stage], step)
            return batch

        if not operations:
            return source(positions)
        return self._recalled(store, earlier + operations, positions, compute)

    def _recalled(
        self, store: str, whole: Chain, positions: list[int], compute: Any
    ) -> list[np.ndarray]:
        """What `compute` gives, which is the images after the `whole` chain."""
        if self.memory is None:
            return list(compute(positions))
        is_random = any(Role.RANDOM in copy.kind.roles for _, s in whole for copy in s.copies())
        # Degraded images of a large set last one repeat, or memory would grow with each new split.
        is_bulky = store == "degraded" and 8 * self.faces.images.size > STORE_BYTES // 4
        draw = self.draw if is_random or is_bulky else None
        key = (self.faces.checksum, repr(whole))
        return self.memory.recall(store, key, draw, positions, compute)

    def _applied(
        self, wanted: list[int], batch: np.ndarray, stages: list[str], step: Step
    ) -> np.ndarray:
        """`batch` holds a version of the `wanted` images for each of `stages`."""
        if Role.RANDOM not in step.kind.roles:
            return step.make().transform(batch)
        keys = [self.faces.noise_keys[position] for position in wanted]
        generators = [self.draw.generator(stage, *key) for stage in stages for key in keys]
        return step.make().transform(batch, generators)
