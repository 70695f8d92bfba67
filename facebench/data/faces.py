"""A set of labelled face images, and the listing of one before its pixels are read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from facebench.data.decode import Stored
from facebench.data.duplicates import (
    DIGEST_BYTES,
    SEALED_BYTES,
    fingerprint,
    origins_of,
    photographs,
    sealed,
)
from facebench.data.labels import by_person
from facebench.data.preparation import Picture, Preparation
from facebench.data.record import UNTOUCHED, NoiseKey, Record, noise_keys
from facebench.digests import digest
from facebench.errors import FacebenchError, first_few

SIDES = ("train", "gallery", "val", "test")


class Listing:
    """Who and what each image is. Every array here holds text, and has an entry for each image."""

    def __init__(
        self,
        labels: ArrayLike,
        names: ArrayLike | None = None,
        sides: ArrayLike | None = None,
        metadata: Mapping[str, ArrayLike] | None = None,
        *,
        skipped: Sequence[str] = (),
    ) -> None:
        self.labels = _texts(labels, "labels")
        count = len(self.labels)
        if names is None:
            names = [f"image {position + 1}" for position in range(count)]
        self.names = _texts(names, "names", count)
        self.sides = None if sides is None else _texts(sides, "sides", count)
        if self.sides is not None and (unknown := set(self.sides.tolist()) - set(SIDES)):
            raise FacebenchError(f"a side is one of {first_few(SIDES)}, and not '{min(unknown)}'")
        columns = dict(metadata or {})
        if "index" not in columns:
            columns = {"index": _places(self.labels), **columns}
        self.metadata = {key: _texts(values, key, count) for key, values in columns.items()}
        self.skipped = tuple(skipped)  # files that are not faces

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def people(self) -> list[str]:
        return list(dict.fromkeys(self.labels.tolist()))

    @cached_property
    def person(self) -> np.ndarray:
        """For each image, its person's position in `people`."""
        return pd.factorize(self.labels)[0]

    def take(self, positions: ArrayLike) -> Self:
        """The images at some positions, or under a mask. Each keeps its `index`."""
        return type(self)(**self._contents(np.asarray(positions)))

    def afresh(self) -> Self:
        """The same images, with nothing remembered about them."""
        return type(self)(**self._contents(slice(None)))

    def with_labels(self, labels: ArrayLike) -> Self:
        """The same images under other labels, with `index` counted anew."""
        metadata = {key: values for key, values in self.metadata.items() if key != "index"}
        changed: dict[str, Any] = {"labels": labels, "metadata": metadata}
        return type(self)(**self._contents(slice(None)) | changed)

    def with_column(self, name: str, values: ArrayLike) -> Self:
        changed: dict[str, Any] = {"metadata": {**self.metadata, name: values}}
        return type(self)(**self._contents(slice(None)) | changed)

    def ordered(self) -> Self:
        """People in numeric order of label, and each one's images in their present order."""
        order = by_person(self.labels.tolist())
        return self if order == sorted(order) else self.take(order)

    def arguments(self, chosen: np.ndarray | slice = slice(None)) -> dict[str, Any]:
        """What a constructor needs to list the chosen images again."""
        return {
            "labels": self.labels[chosen],
            "names": self.names[chosen],
            "sides": None if self.sides is None else self.sides[chosen],
            "metadata": {key: values[chosen] for key, values in self.metadata.items()},
            "skipped": self.skipped,
        }

    def _contents(self, chosen: np.ndarray | slice) -> dict[str, Any]:
        return self.arguments(chosen)


Keep = Callable[[Listing], np.ndarray]  # gives a mask of the images to read


class Faces(Listing):
    """Images and whom they show, in the order given.

    `images` is (n, height, width) for grey, (n, height, width, 3) for RGB, with levels from 0 to
    255. Rows of ready-made features, (n, d), are kept as (n, 1, d), with `is_vectors` set.
    """

    def __init__(
        self,
        images: ArrayLike,
        labels: ArrayLike,
        names: ArrayLike | None = None,
        sides: ArrayLike | None = None,
        metadata: Mapping[str, ArrayLike] | None = None,
        *,
        skipped: Sequence[str] = (),
        is_vectors: bool = False,
        origins: np.ndarray | None = None,
        records: Sequence[Record] | None = None,
        other_faces: Sequence[Sequence[np.ndarray]] | None = None,
        photographs: Sequence[Picture] | None = None,
        preparation: Preparation | None = None,
    ) -> None:
        super().__init__(labels, names, sides, metadata, skipped=skipped)
        values = _numbers(images, self.names)
        self.is_vectors = is_vectors or values.ndim == 2
        self.images = values[:, None] if values.ndim == 2 else values
        self.records = records or [UNTOUCHED] * len(self)
        # For each image, the crops of the less prominent faces that alignment found.
        self.other_faces = other_faces or [()] * len(self)
        self.photographs = photographs  # that they were cropped from, if those are needed again
        self.preparation = preparation or Preparation(color=values.ndim == 4)
        self.recorded_origins = origins  # None while the images are their own originals
        if preparation is None and not self.is_vectors:  # loading settles the scale itself
            check_scale([self.images])

    def __repr__(self) -> str:
        return f"<Faces: {self.describe()}>"

    @property
    def data(self) -> np.ndarray:
        """A row of floats for each image: scikit-learn's X."""
        return self.images.reshape(len(self.images), -1).astype(np.float64)

    @property
    def nbytes(self) -> int:
        """The memory that its pixels take, with those of its photographs."""
        held = (each for picture in self.photographs or () for each in picture)
        return self.images.nbytes + sum(getattr(each, "nbytes", 0) for each in held)

    @property
    def target(self) -> np.ndarray:
        """The labels: scikit-learn's y."""
        return self.labels

    @cached_property
    def faceless(self) -> np.ndarray:
        """Where alignment found no face."""
        return np.array([record.n_faces == 0 for record in self.records])

    @cached_property
    def crowded(self) -> np.ndarray:
        """Where alignment found several faces."""
        return np.array([(record.n_faces or 0) > 1 for record in self.records])

    @cached_property
    def noise_keys(self) -> list[NoiseKey]:
        digests = (origin[:DIGEST_BYTES].tobytes().hex() for origin in self.origins)
        return noise_keys(self.labels.tolist(), digests, self.records)

    @cached_property
    def fingerprints(self) -> np.ndarray:
        """For each image, a digest of its levels as they are here."""
        return np.array([fingerprint(image) for image in self.images])

    @cached_property
    def origins(self) -> np.ndarray:
        """For each image, a row of bytes that tells which photograph it came from."""
        if self.recorded_origins is not None:
            return self.recorded_origins
        return origins_of(self.images)

    @cached_property
    def photograph(self) -> np.ndarray:
        """For each image, a number that it shares with its copies."""
        return photographs(self.origins)

    @cached_property
    def identity(self) -> str:
        """A digest of which photographs these are, and of whom, whatever was done to them."""
        return digest(self.labels.tolist(), self.origins[:, :DIGEST_BYTES].tobytes())

    @cached_property
    def checksum(self) -> str:
        """A digest of everything here that can change a result."""
        columns = [self.labels, self.sides, *(self.metadata[key] for key in sorted(self.metadata))]
        texts = [None if each is None else repr(each.tolist()) for each in columns]
        recorded = self.recorded_origins
        return digest(
            (self.images, self.is_vectors, sorted(self.metadata), texts),
            None if recorded is None else recorded[:, :SEALED_BYTES],
            [(at, each) for at, each in enumerate(self.records) if each is not UNTOUCHED],
            [(at, list(crops)) for at, crops in enumerate(self.other_faces) if len(crops)],
        )

    def pictures(self, white: float | None = 255) -> list[Stored]:
        """Each image as its file would give it, so that it can be prepared in the same way."""
        recorded = self.recorded_origins
        origins = [None] * len(self) if recorded is None else recorded
        parts = zip(self.images, origins, self.records, strict=True)
        return [Stored(image, white, origin, record) for image, origin, record in parts]

    def degraded(
        self, images: np.ndarray, steps: tuple[str, ...] = (), faceless: np.ndarray | None = None
    ) -> Self:
        """These faces with the `images` that the steps of these tags have made of them."""
        records = [replace(each, steps=each.steps + steps) for each in self.records]
        for position in () if faceless is None else np.flatnonzero(faceless):
            records[position] = replace(records[position], n_faces=0)
        changed: dict[str, Any] = {
            "images": images,
            "origins": sealed(self.origins, self.photograph, self.fingerprints),
            "records": records,
            "other_faces": None,
            "photographs": None,
        }
        return type(self)(**self._contents(slice(None)) | changed)

    def with_other_faces(self, chosen: Mapping[int, np.ndarray]) -> Self:
        """With one of its `other_faces` in the place of the image at each of these positions."""
        images = self.images.copy()
        for position, crop in chosen.items():
            images[position] = crop
        changed: dict[str, Any] = {"images": images, "origins": self.origins}
        return type(self)(**self._contents(slice(None)) | changed)

    def describe(self) -> str:
        count, height, width = self.images.shape[:3]
        noun = "vector" if self.is_vectors else "image"
        images = f"1 {noun}" if count == 1 else f"{count} {noun}s"
        people = "1 person" if len(self.people) == 1 else f"{len(self.people)} people"
        size = f"{width} values each" if self.is_vectors else f"{width}x{height}"
        color = " in colour" if self.images.ndim == 4 else ""
        notes = {
            "skipped {} other file(s)": len(self.skipped),
            "no face in {}": np.count_nonzero(self.faceless),
            "several faces in {}": np.count_nonzero(self.crowded),
        }
        noted = "".join(f"; {note.format(count)}" for note, count in notes.items() if count)
        return f"{images} of {people}, {size}{color}{noted}; people: {first_few(self.people, 4)}"

    def _contents(self, chosen: np.ndarray | slice) -> dict[str, Any]:
        origins, positions = self.recorded_origins, np.arange(len(self))[chosen].tolist()
        return self.arguments(chosen) | {
            "images": self.images[chosen],
            "is_vectors": self.is_vectors,
            "origins": None if origins is None else origins[chosen],
            "records": [self.records[position] for position in positions],
            "other_faces": [self.other_faces[position] for position in positions],
            "photographs": self.photographs and [self.photographs[at] for at in positions],
            "preparation": self.preparation,
        }


def _places(labels: np.ndarray) -> np.ndarray:
    """Each image's place among its person's images, from 1."""
    person = pd.Series(pd.factorize(labels)[0])
    places = person.groupby(person, sort=False).cumcount().to_numpy()
    return np.array([str(place + 1) for place in range(places.max() + 1)])[places]


def _texts(values: ArrayLike, name: str, count: int | None = None) -> np.ndarray:
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or not len(array) or count not in (None, len(array)):
        each = "each image" if count is None else f"each of the {count} images"
        raise FacebenchError(f"{name} should hold one value for {each}, and is {array.shape}")
    if array.dtype.kind == "U":
        return array
    texts = [as_text(value) for value in array]
    if "" in texts and name == "labels":
        raise FacebenchError(f"labels has no number or text for image {texts.index('') + 1}")
    return np.array(texts)


def as_text(value: object) -> str:
    """A value as a label or as metadata: 2.0 is "2", and a missing value is empty."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float | np.floating):
        if not np.isfinite(value):
            return ""
        return str(int(value)) if value == int(value) else str(value)
    return "" if value is None else str(value)


def _numbers(images: ArrayLike, names: np.ndarray) -> np.ndarray:
    try:
        values = np.asarray(images)
    except ValueError:
        raise FacebenchError("the images differ in size; resize them to one") from None
    is_shaped = values.ndim in (2, 3) or values.shape[3:] == (3,)
    if values.dtype.kind not in "uif" or not is_shaped or not values.size:
        raise FacebenchError(
            "images should be numbers of shape (n, height, width) or (n, height, width, 3), or "
            f"(n, d) for ready-made features, and are {values.dtype} of shape {values.shape}"
        )
    if len(values) != len(names):
        raise FacebenchError(f"there are {len(values)} images, but {len(names)} labels")
    if values.dtype.kind == "f" and not np.isfinite([values.min(), values.max()]).all():
        name = next(name for name, v in zip(names, values, strict=True) if not np.isfinite(v).all())
        raise FacebenchError(f"{name} has a value that is not finite")
    return values


def check_scale(arrays: Iterable[np.ndarray]) -> None:
    """Noise, lighting and networks work in levels, so another scale would give wrong results."""
    high = max((array.max(initial=0) for array in arrays if array.dtype != np.uint8), default=0)
    if 0 < high <= 1 or high >= 1024:
        raise FacebenchError(f"the images reach {high:g}; scale them so that white is 255")
