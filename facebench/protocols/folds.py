"""The roles that images play in one fit, and folds within the training images for tuning."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from facebench.data.faces import Faces, Listing
from facebench.data.labels import numeric_order
from facebench.errors import FacebenchError

NO_IMAGES = np.empty(0, dtype=int)


class FoldPairs(NamedTuple):
    """Each array has a row for each pair, with the positions of its two images."""

    name: str  # of the fold
    tested: np.ndarray
    others: np.ndarray  # of the other folds: they set the threshold of a model that learns nothing
    held_out: np.ndarray  # of other folds' people who do not train: they set that of the rest


class Fold(NamedTuple):
    """Positions of images, ascending. `gallery is train` when the training images are enrolled."""

    train: np.ndarray  # teach the features
    gallery: np.ndarray  # are enrolled in the classifier
    probes: np.ndarray  # are scored
    copies: dict[int, int]  # probes left out, each with the fitted image that it copies
    validation: np.ndarray = NO_IMAGES  # choose among a model's candidates
    unenrolled: np.ndarray = NO_IMAGES  # gallery images in which no face was found
    pairs: FoldPairs | None = None  # If given, probes are compared in pairs, and nobody is named.

    def keeping(self, allowed: np.ndarray) -> Self:
        """With nothing fitted to the images that this mask forbids. The probes stay."""
        train, gallery, validation = (
            images[allowed[images]] for images in (self.train, self.gallery, self.validation)
        )
        gallery = train if self.gallery is self.train else gallery
        return self._replace(train=train, gallery=gallery, validation=validation)

    def with_faces(self, has_face: np.ndarray) -> Self:
        """With nothing fitted to the images in which no face is found."""
        return self.keeping(has_face)._replace(unenrolled=self.gallery[~has_face[self.gallery]])

    @property
    def seen(self) -> np.ndarray:
        """Every image that a model is given, in order."""
        return np.flatnonzero(np.bincount(np.r_[self.train, self.gallery, self.validation]))

    def with_unenrolled(self) -> Self:
        """With those back in the gallery, since their faces are searched for again."""
        gallery = np.union1d(self.gallery, self.unenrolled)
        return self._replace(
            train=gallery if self.gallery is self.train else self.train, gallery=gallery
        )


def without_copies(faces: Faces, fold: Fold) -> Fold:
    """Leave out probes that copy an image which the model saw: recognising them proves nothing."""
    seen = np.concatenate([fold.validation, fold.train, fold.gallery])
    twin = dict(zip(faces.photograph[seen].tolist(), seen.tolist(), strict=True))
    probes = zip(fold.probes.tolist(), faces.photograph[fold.probes].tolist(), strict=True)
    copies = {probe: twin[photograph] for probe, photograph in probes if photograph in twin}
    return fold._replace(probes=fold.probes[~np.isin(fold.probes, list(copies))], copies=copies)


def inner_folds(faces: Faces, fold: Fold, count: int) -> Iterator[Fold]:
    """Folds for tuning. They pose the task that `fold` poses, and hold none of its probes."""
    if fold.pairs:
        return iter([fold._replace(probes=np.unique(fold.pairs.held_out))])
    if len(fold.validation):
        folds = _on_validation(faces, fold)
    elif fold.gallery is fold.train:
        folds = _holding_out_images(faces, fold.train, count)
    else:
        folds = _holding_out_people(faces, fold, count)
    return (without_copies(faces, each) for each in folds)


def tested_metadata(faces: Faces, fold: Fold) -> dict[str, np.ndarray]:
    """That of each probe or pair. A pair has its fold, and the values of both of its images."""
    if fold.pairs is None:
        return {name: values[fold.probes] for name, values in faces.metadata.items()}
    tested = fold.pairs.tested
    columns = {
        name: np.array([_joined(two) for two in values[tested].tolist()], str)
        for name, values in faces.metadata.items()
    }
    return columns | {"fold": np.full(len(tested), fold.pairs.name)}


def _joined(values: list[str]) -> str:
    return " & ".join(sorted(set(values), key=numeric_order))


def is_same(images: Listing, pairs: np.ndarray) -> np.ndarray:
    return images.person[pairs[:, 0]] == images.person[pairs[:, 1]]


def lacking_kind(same: np.ndarray) -> str:
    """The kind of pair of which there is none, if any."""
    if not same.any():
        return "one person"
    return "two people" if same.all() else ""


def places(person: np.ndarray) -> np.ndarray:
    """Each image's position among its person's images. `person` ascends."""
    return np.arange(len(person)) - person.searchsorted(person)


def evenly_mixed(kind: np.ndarray) -> np.ndarray:
    """Positions in an order that keeps each kind's own, and spreads it from start to end."""
    progress = np.zeros(len(kind))
    for each, count in zip(*np.unique(kind, return_counts=True), strict=True):
        progress[kind == each] = (np.arange(count) + 0.5) / count
    return np.argsort(progress, kind="stable")


def spread(items: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the items, at even steps."""
    return items[np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]


def _holding_out_images(faces: Faces, images: np.ndarray, count: int) -> Iterator[Fold]:
    """A person's only image always trains."""
    person = faces.person[images]
    tested_in = np.where(np.bincount(person)[person] > 1, places(person) % count, -1)
    for number in range(tested_in.max() + 1):
        train = images[tested_in != number]
        yield Fold(train, train, images[tested_in == number], {})


def _holding_out_people(faces: Faces, fold: Fold, count: int) -> Iterator[Fold]:
    person = faces.person[fold.train]
    testable = _with_several_images(person)
    if len(testable) < 4:
        raise FacebenchError(
            "tuning holds out people, so it needs at least 4 training people with 2 images each, "
            f"and there are {len(testable)}"
        )
    count = min(count, len(testable) // 2)
    for number in range(count):
        held_out = np.isin(person, testable[number::count])
        yield Fold(fold.train[~held_out], *_enrolled_alike(faces, fold, fold.train[held_out]), {})


def _on_validation(faces: Faces, fold: Fold) -> Iterator[Fold]:
    person = faces.person[fold.validation]
    enrolled = np.isin(person, faces.person[fold.gallery])
    if enrolled.any():
        yield Fold(fold.train, fold.gallery, fold.validation[enrolled], {})
    elif len(_with_several_images(person)) >= 2:
        yield Fold(fold.train, *_enrolled_alike(faces, fold, fold.validation), {})
    else:
        raise FacebenchError(
            "tuning needs 'val' images of people in the gallery, or 2 each of at least 2 others"
        )


def _enrolled_alike(faces: Faces, fold: Fold, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A gallery with as many images a person as `fold` enrols, and the rest as probes."""
    usual = int(np.median(np.unique(faces.person[fold.gallery], return_counts=True)[1]))
    person = faces.person[images]
    enrolled = places(person) < np.clip(np.bincount(person)[person] - 1, 1, usual)
    return images[enrolled], images[~enrolled]


def _with_several_images(person: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.bincount(person) > 1)
