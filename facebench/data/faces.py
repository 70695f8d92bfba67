"""A set of labelled face images."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Faces:
    """Images in numeric order of person, and in each person's own order within that."""

    images: np.ndarray  # (n, height, width) grey levels, 0 to 255, in the smallest exact dtype
    labels: np.ndarray  # (n,) text: who each image shows
    names: np.ndarray  # (n,) text: the file or row that each image came from
    sides: np.ndarray | None = None  # (n,) "train" or "test", if the source says
    skipped: tuple[str, ...] = ()  # files that are not images

    @property
    def data(self) -> np.ndarray:
        """A row of floats for each image: scikit-learn's X."""
        return self.images.reshape(len(self.images), -1).astype(np.float64)

    @property
    def target(self) -> np.ndarray:
        """The labels: scikit-learn's y."""
        return self.labels

    @cached_property
    def people(self) -> list[str]:
        return list(dict.fromkeys(self.labels.tolist()))

    @cached_property
    def person(self) -> np.ndarray:
        """For each image, its person's position in `people`."""
        position = {label: index for index, label in enumerate(self.people)}
        return np.array([position[label] for label in self.labels.tolist()])

    @cached_property
    def fingerprints(self) -> np.ndarray:
        """For each image, a digest of its grey levels, whatever dtype holds them."""
        return np.array([fingerprint(image) for image in self.images])

    @cached_property
    def checksum(self) -> str:
        """A digest of everything here that can change a result."""
        sides = None if self.sides is None else self.sides.tolist()
        content = (self.images.shape, self.labels.tolist(), sides, self.fingerprints.tolist())
        return hashlib.sha256(repr(content).encode()).hexdigest()

    def describe(self) -> str:
        count, height, width = self.images.shape
        skipped = f"; skipped {len(self.skipped)} other file(s)" if self.skipped else ""
        images = "1 image" if count == 1 else f"{count} images"
        people = "1 person" if len(self.people) == 1 else f"{len(self.people)} people"
        return f"{images} of {people}, {width}x{height}{skipped}"


def fingerprint(image: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(image, dtype=np.float64).data).hexdigest()[:32]
