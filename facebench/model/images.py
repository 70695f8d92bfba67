"""Some of a data set's images, as a chain of operations leaves them. Pixels come on demand."""

import threading
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress, groupby
from math import prod
from typing import Any, Self, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import LRUCache

from facebench.data.faces import Faces
from facebench.imaging.augment import Mirror
from facebench.imaging.camera import Camera
from facebench.imaging.geometry import resized_stack
from facebench.imaging.operation import grey
from facebench.model.photographs import ALIGN, Align, altered, found_anew
from facebench.model.recipe import Rounds, copies_of, count_versions
from facebench.model.steps import Role, Step, Steps
from facebench.model.tracks import Tracks
from facebench.parameters import Size
from facebench.randomness import Draw

# Applies a step to some versions of the batch, one after another. Each has a stage of its own,
# which keys its randomness.
Applying = Callable[[np.ndarray, list[str], Step], np.ndarray]

STORE_BYTES = 176 << 20
COPIES_BYTES = 80 << 20  # Enough for a small set, whose inner folds then need no new copies.
Value = TypeVar("Value")
OPERATED_PIXELS = 1 << 20  # An operation gets this many at once, which stay near the processor.
COPIED_PIXELS = 1 << 22  # Copies are made of enough images to have this many.
SCORED_PIXELS = 1 << 23  # A model scores this many at once: 64 MB as floats.
Chain = tuple[tuple[str, Step], ...]  # operations, each with the stage that keys its randomness


def working_size(augment: Rounds, operations: Steps) -> Size | None:
    """The size that the first operation shrinks images to, if the copies can be made at it."""
    copies = [copy for steps in augment for copy in copies_of(steps)]
    if operations and all(getattr(copy.kind.maker, "is_relative", False) for copy in copies):
        return getattr(operations[0].make(), "working_size", None)
    return None


def versions_of(
    batch: np.ndarray, augment: Rounds, operations: Steps, applied: Applying
) -> np.ndarray:
    """Each image and its copies after `operations`, with shape (images, versions, ...)."""
    order = getattr(operations[0].make(), "mirror_order", None) if len(operations) == 1 else None
    others = _without_mirror(augment)
    if order is None or others is None:
        return _described(batch, augment, operations, applied)
    # A mirror image's features are the same ones in another order, which saves half of the work.
    rows = _described(batch, others, operations, applied)
    return np.concatenate([rows, rows.take(order, axis=2)], axis=1)


def _without_mirror(augment: Rounds) -> Rounds | None:
    """The other rounds, if one only mirrors and could as well come last."""
    for number, steps in reversed(list(enumerate(augment))):
        if [step.kind.maker for step in steps] == [Mirror]:
            return augment[:number] + augment[number + 1 :]
        if not all(getattr(step.make(), "is_symmetric", False) for step in steps):
            break
    return None


def _described(
    batch: np.ndarray, augment: Rounds, operations: Steps, applied: Applying
) -> np.ndarray:
    count, rounds = len(batch), [copies_of(steps) for steps in augment]
    if size := working_size(augment, operations):
        proportions = batch.shape[2] / batch.shape[1]
        rounds = [tuple(_told(copy, proportions) for copy in copies) for copies in rounds]
        batch = resized_stack(grey(batch), size)
    stacks = [batch]  # One, unless a copy has another shape.
    for number, copies in enumerate(rounds):
        made = []
        for copy, step in enumerate(copies):
            done = 0
            for stack in stacks:
                versions = range(done, done + len(stack) // count)
                made.append(
                    applied(stack, [f"augment {number} {copy} {v}" for v in versions], step)
                )
                done = versions.stop
        alike = groupby(stacks + made, key=lambda stack: stack.shape[1:])
        dtype = np.float32 if size else np.float64
        stacks = [np.concatenate(list(group), dtype=dtype) for _, group in alike]
    for position, step in enumerate(operations):
        stage = [f"model {position}"]
        stacks = [applied(stack, stage * (len(stack) // count), step) for stack in stacks]
    stacks = [grey(stack) if stack.ndim == 4 else stack for stack in stacks]
    result = np.concatenate(stacks) if stacks[1:] else stacks[0]
    return result.reshape(-1, count, *result.shape[1:]).swapaxes(0, 1)


def _told(copy: Step, proportions: float) -> Step:
    """Rotation and blur need to know the shape that the image had before it was shrunk."""
    if "proportions" not in copy.parameters:
        return copy
    return Step(copy.kind, copy.parameters | {"proportions": proportions})


class Memory(threading.local):
    """Processed images, up to a size, and the latest of each thing that is too large to collect.

    It belongs to one run. Each thread sees its own, so it needs no lock.
    """

    def __init__(self) -> None:
        self._draw: Draw | None = None
        self._latest: dict[str, tuple[Hashable, Any]] = {}
        # Degraded images are kept apart, or large ones would push out costly descriptors.
        sizes = {"degraded": STORE_BYTES, "described": STORE_BYTES, "copied": COPIES_BYTES}
        self._stores: dict[str, LRUCache] = {
            name: LRUCache(size, getsizeof=lambda image: image.nbytes + 400)
            for name, size in sizes.items()
        }

    def recall(
        self,
        store_name: str,
        key: Hashable,
        draw: Draw | None,
        positions: list[int],
        compute: Callable[[list[int]], np.ndarray],
    ) -> list[np.ndarray]:
        """The image at each position, computing those not held. With a `draw`, for one repeat."""
        if draw is not None and draw != self._draw:
            self._forget_repeat()
            self._draw = draw
        store = self._stores[store_name]
        held = (position for position in positions if (draw, key, position) in store)
        images = {position: store[draw, key, position] for position in held}
        if missing := [position for position in positions if position not in images]:
            for position, image in zip(missing, compute(missing), strict=True):
                images[position] = image
                if image.nbytes < store.maxsize // 2:
                    store[draw, key, position] = image.copy()
        return [images[position] for position in positions]

    def latest(self, name: str, key: Hashable, make: Callable[[], Value]) -> Value:
        """What `make` gives, kept under `name` until that is asked for with another key."""
        if name not in self._latest or self._latest[name][0] != key:
            self._latest.pop(name, None)  # First, so that the two are never in memory together.
            self._latest[name] = key, make()
        return self._latest[name][1]

    def forget_copies(self) -> None:
        self._stores["copied"].clear()

    def _forget_repeat(self) -> None:
        for store in self._stores.values():
            for key in [key for key in store if key[0] is not None]:
                del store[key]


def chain(stage: str, steps: Steps) -> Chain:
    return tuple((f"{stage} {position}", step) for position, step in enumerate(steps))


@dataclass(frozen=True, eq=False)
class ImageSet:
    faces: Faces
    positions: np.ndarray  # in `faces`
    draw: Draw = field(default=Draw(0, 0))
    memory: Memory | None = None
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
        is_shown = np.bincount(self.faces.person[self.positions]) > 0
        return list(compress(self.faces.people, is_shown.tolist()))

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
