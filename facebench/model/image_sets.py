"""Some of a data set's images, as a chain of operations leaves them. Pixels come on demand."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import prod
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from facebench.data.faces import Faces
from facebench.model.augmenting import versions_of, working_size
from facebench.model.image_memory import STORE_BYTES, ImageMemory
from facebench.model.recipe import Rounds, count_versions
from facebench.model.steps import Role, Step, Steps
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

    def _degraded(self, positions: list[int]) -> list[np.ndarray]:
        def originals(wanted: list[int]) -> list[np.ndarray]:
            return [self.faces.images[position] for position in wanted]

        return self._after("degraded", (), self.degradation, positions, originals)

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
