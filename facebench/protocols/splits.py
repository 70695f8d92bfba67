"""Splits, which give images their roles: by count, by their metadata, or by person."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from facebench.data.criteria import Criterion, check_values, columns_of, holds
from facebench.data.faces import Faces, Listing
from facebench.errors import FacebenchError, first_few, suggestion
from facebench.parameters import Count, Whole
from facebench.protocols.folds import Fold, evenly_mixed, places, without_copies
from facebench.randomness import Draw
from facebench.stats.searches import LARGE_GALLERY

Part = Annotated[float, Field(gt=0, lt=1)]
CountOrPart = Annotated[Count, Field(strict=True)] | Part  # strict, so that 1.0 is not a count

_TESTING_ON_VAL = (
    "; 'val' is for tuning. To test on it all the same, pass "
    "--set 'split={kind: where, train: {side: train}, test: {side: val}}'"
)


@dataclass(frozen=True, kw_only=True)
class Split:
    """In each method, `people` is how many of the data's first people take part; None is all."""

    unknown: Whole = 0
    duplicates: Literal["drop", "keep"] = "drop"
    threshold: bool | None = None  # whether to set one for strangers; by default, where it matters
    tracks: str | None = None  # A person's images that share this column's value are one track.

    is_stated: ClassVar[bool] = False  # whether the data, or a list beside it, gives the roles
    compares_pairs: ClassVar[bool] = False

    @property
    def may_have_strangers(self) -> bool:
        """Whether a probe can show a person who is not enrolled."""
        return self.unknown > 0

    @property
    def may_set_threshold(self) -> bool:
        return self.may_have_strangers if self.threshold is None else self.threshold

    def sets_threshold(self, images: Listing, fold: Fold) -> bool:
        """It takes further fits, so by default a closed set or a large gallery goes without."""
        if not self.may_set_threshold or fold.pairs:
            return False
        if self.threshold is None and len(images.people) > LARGE_GALLERY:
            return False
        has_strangers = not np.isin(images.person[fold.probes], images.person[fold.gallery]).all()
        return bool(self.threshold or has_strangers)

    def uses(self, images: Listing, people: int | None) -> np.ndarray:
        """Which images to load. A split that they cannot give is refused before any is read."""
        self.check(images, people)
        return images.person < (people or len(images.people))

    def check(self, images: Listing, people: int | None) -> None:
        """Refuse a split that these images cannot give."""
        people = _taking_part(images, people)
        if people < 2:
            raise only_person(images.people[0])
        if people - self.unknown < 2:
            raise FacebenchError(
                f"split.unknown is {self.unknown}, which leaves fewer than 2 of the {people} people"
            )
        counts, needs = np.bincount(images.person[self._dealt(images, people)]), self._needs()
        too_few = np.flatnonzero(counts < needs)
        if short := [f"'{images.people[i]}' has {counts[i]}" for i in too_few]:
            way_out = "data.exclude" if self.tracks else f"data.min_images: {needs}"
            raise FacebenchError(
                f"the split needs at least {needs} {'tracks' if self.tracks else 'images'} of each "
                f"person, but {first_few(short)}; leave them out with {way_out}"
            )

    def track_of(self, images: Listing) -> np.ndarray:
        """For each image, the position of the first in its track. One with no value is alone."""
        positions = np.arange(len(images))
        if self.tracks is None:
            return positions
        if self.tracks not in images.metadata:
            hint = suggestion(self.tracks, images.metadata)
            raise FacebenchError(f"tracks: the images have no '{self.tracks}'; {hint}")
        values = images.metadata[self.tracks]
        keys = np.c_[images.person, np.unique(values, return_inverse=True)[1]]
        _, first, track = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return np.where(values == "", positions, first[track])

    def fold_count(self, images: Listing, people: int | None) -> int:
        return 1

    def notes(self, faces: Faces) -> list[str]:
        """What a reader of the results should know."""
        return []

    def divide(
        self, faces: Faces, people: int | None, draw: Draw, only: range | None = None
    ) -> Iterator[Fold]:
        """The folds of one repeat, or `only` some of them. No image is a probe twice."""
        self.check(faces, people)
        for number, fold in enumerate(self._folds(faces, self._dealt(faces, people), draw)):
            if only is not None and number not in only:
                continue
            fold = self._without_strangers(faces, self._with_whole_tracks(faces, fold), draw)
            fold = fold.with_faces(~faces.faceless)
            yield fold if self.duplicates == "keep" else without_copies(faces, fold)

    def _dealt(self, images: Listing, people: int | None) -> np.ndarray:
        """The images that get roles. A track's first stands for it, unless roles are stated."""
        chosen = among_first(images, people)
        return chosen if self.is_stated else chosen[self.track_of(images)[chosen] == chosen]

    def _with_whole_tracks(self, images: Listing, fold: Fold) -> Fold:
        if self.tracks is None or self.is_stated:
            return fold
        track = self.track_of(images)
        train, gallery, probes = (np.flatnonzero(np.isin(track, each)) for each in fold[:3])
        return Fold(train, train if fold.gallery is fold.train else gallery, probes, {})

    def _needs(self) -> int:
        """How many images each person must have."""
        return 1

    def _folds(self, images: Listing, chosen: np.ndarray, draw: Draw) -> Iterator[Fold]:
        """The roles of the chosen images, before any is left out."""
        raise NotImplementedError

    def _without_strangers(self, images: Listing, fold: Fold, draw: Draw) -> Fold:
        if not self.unknown:
            return fold
        candidates = np.unique(images.person[np.concatenate([fold.gallery, fold.probes])])
        strangers = self._strangers(candidates, draw)
        return fold.keeping(~np.isin(images.person, strangers))

    def _strangers(self, candidates: np.ndarray, draw: Draw) -> np.ndarray:
        return candidates[-self.unknown :]


class _WithinPeople(Split):
    """Everyone both trains and is tested, and the training images are the gallery."""

    def fold_count(self, images: Listing, people: int | None) -> int:
        person = images.person[self._dealt(images, people)]
        return int(self._tested_in(person, Draw(0, 0)).max()) + 1

    def _needs(self) -> int:
        return 2

    def _folds(self, images: Listing, chosen: np.ndarray, draw: Draw) -> Iterator[Fold]:
        tested_in = self._tested_in(images.person[chosen], draw)
        for number in range(tested_in.max() + 1):
            train = chosen[tested_in != number]
            yield Fold(train, train, chosen[tested_in == number], {})

    def _tested_in(self, person: np.ndarray, draw: Draw) -> np.ndarray:
        """For each image, the fold that tests it, or -1 if it always trains."""
        raise NotImplementedError


@dataclass(frozen=True)
class First(_WithinPeople):
    """Train on each person's first images: a number of them, or a fraction."""

    train: CountOrPart

    def _needs(self) -> int:
        return int(self.train) + 1 if self.train >= 1 else 2

    def _tested_in(self, person: np.ndarray, draw: Draw) -> np.ndarray:
        train = how_many(self.train, np.bincount(person)[person])
        return np.where(self._places(person, draw) < train, -1, 0)

    def _places(self, person: np.ndarray, draw: Draw) -> np.ndarray:
        return places(person)


@dataclass(frozen=True)
class Random(First):
    """Train on images drawn anew for each repeat: a number for each person, or a fraction."""

    def _places(self, person: np.ndarray, draw: Draw) -> np.ndarray:
        return shuffled_places(person, draw)

    def _strangers(self, candidates: np.ndarray, draw: Draw) -> np.ndarray:
        return draw.generator("strangers").permutation(candidates)[: self.unknown]


@dataclass(frozen=True)
class KFold(_WithinPeople):
    """Deal each person's images at random into folds, and test each fold on the others."""

    folds: Annotated[Count, Field(ge=2)] = 5

    def _needs(self) -> int:
        return self.folds

    def _tested_in(self, person: np.ndarray, draw: Draw) -> np.ndarray:
        return (shuffled_places(person, draw) + person) % self.folds


@dataclass(frozen=True)
class LeaveOneOut(_WithinPeople):
    """Test each image on a model trained on all of the others."""

    def _tested_in(self, person: np.ndarray, draw: Draw) -> np.ndarray:
        return np.arange(len(person))


class _Stated(Split):
    """The data or the config states each image's role, so every repeat has the same fold."""

    is_stated = True

    @property
    def may_have_strangers(self) -> bool:
        return True

    def uses(self, images: Listing, people: int | None) -> np.ndarray:
        chosen = super().uses(images, people)
        used = np.any(list(self._roles(images).values()), axis=0)
        return chosen & (used | _keeping_count(images, people))

    def check(self, images: Listing, people: int | None) -> None:
        super().check(images, people)
        fold = self._fold(images, among_first(images, people))
        self._check_apart(images, fold)
        self._check_tracks_apart(images, fold)
        # Who is unknown does not depend on the draw here.
        fold = self._without_strangers(images, fold, Draw(0, 0))
        for role, members in (("training", fold.train), ("gallery", fold.gallery)):
            if np.count_nonzero(np.bincount(images.person[members])) < 2:
                shown = images.labels[members[:1]].tolist()
                raise FacebenchError(
                    f"the split has {role} images of {first_few(shown) or 'nobody'} only; "
                    "at least 2 people are needed"
                )
        if not len(fold.probes):
            hint = _TESTING_ON_VAL if len(fold.validation) else ""
            raise FacebenchError(f"no image has the role 'test'{hint}")
        if not np.isin(images.person[fold.probes], images.person[fold.gallery]).any():
            raise FacebenchError(
                "no test image shows a person who is enrolled; give some images of those people "
                "the role 'gallery', or use `split: disjoint`"
            )

    def _roles(self, images: Listing) -> dict[str, np.ndarray]:
        """A mask for each of 'train', 'gallery', 'val' and 'test' that is stated."""
        raise NotImplementedError

    def _check_tracks_apart(self, images: Listing, fold: Fold) -> None:
        track, fitted = self.track_of(images), np.r_[fold.train, fold.gallery, fold.validation]
        if self.tracks and len(both := fold.probes[np.isin(track[fold.probes], track[fitted])]):
            raise FacebenchError(
                f"{images.names[both[0]]} is tested, but its track, {self.tracks} "
                f"'{images.metadata[self.tracks][both[0]]}', is also trained on or enrolled; "
                "give all of a track's images one role"
            )

    def _check_apart(self, images: Listing, fold: Fold) -> None:
        roles = {"train": fold.train, "gallery": fold.gallery, "val": fold.validation}
        for role, members in roles.items():
            if len(both := members[np.isin(members, fold.probes)]):
                raise FacebenchError(_in_both(role, images.names[both]))

    def _folds(self, images: Listing, chosen: np.ndarray, draw: Draw) -> Iterator[Fold]:
        yield self._fold(images, chosen)

    def _fold(self, images: Listing, chosen: np.ndarray) -> Fold:
        roles = {role: chosen[mask[chosen]] for role, mask in self._roles(images).items()}
        nothing = chosen[:0]
        train = roles.get("train", roles.get("gallery", nothing))
        gallery = roles.get("gallery", train)
        gallery = train if np.array_equal(train, gallery) else gallery
        return Fold(train, gallery, roles.get("test", nothing), {}, roles.get("val", nothing))


@dataclass(frozen=True)
class Listed(_Stated):
    """Follow the data's own sides: a list's column, or folders such as train and test."""

    def _roles(self, images: Listing) -> dict[str, np.ndarray]:
        if images.sides is None:
            raise FacebenchError("split 'listed' needs a train/test column, or such folders")
        return {side: images.sides == side for side in set(images.sides.tolist())}

    def _check_apart(self, images: Listing, fold: Fold) -> None:
        """A list can name one file in two rows. As a training image, it is left out as a copy."""
        enrolled = images.names[images.sides == "gallery"]
        both = np.intersect1d(enrolled, images.names[fold.probes])
        if len(both) and self.duplicates == "drop":
            raise FacebenchError(_in_both("gallery", both))


@dataclass(frozen=True, kw_only=True)
class Where(_Stated):
    """Give images their roles by their metadata."""

    # Criteria are dicts, which do not hash.
    train: Criterion = field(hash=False)
    test: Criterion = field(hash=False)
    gallery: Criterion | None = field(default=None, hash=False)
    val: Criterion | None = field(default=None, hash=False)
    images_each: Count | None = None  # An `index` may mean what it should only with this many.

    def uses(self, images: Listing, people: int | None) -> np.ndarray:
        for label, count in Counter(images.labels.tolist()).items():
            if self.images_each not in (None, count):
                raise FacebenchError(
                    f"this split is written for {self.images_each} images of each person "
                    f"(images_each), and '{label}' has {count}"
                )
        # Not in `check`, since a value may be gone once the unused images are.
        for role, criterion in self._criteria().items():
            try:
                check_values(criterion, columns_of(images))
            except FacebenchError as error:
                raise FacebenchError(f"in '{role}', {error}") from None
        return super().uses(images, people)

    def _criteria(self) -> dict[str, Criterion]:
        stated = {"train": self.train, "gallery": self.gallery, "val": self.val, "test": self.test}
        return {role: criterion for role, criterion in stated.items() if criterion is not None}

    def _roles(self, images: Listing) -> dict[str, np.ndarray]:
        columns = columns_of(images)
        return {role: holds(criterion, columns) for role, criterion in self._criteria().items()}


@dataclass(frozen=True)
class Disjoint(Split):
    """Learn the features on some people. Enrol each other person, and test their other images."""

    train_people: Annotated[Whole, Field(strict=True)] | Part  # With none, the gallery trains.
    gallery: CountOrPart = 1
    shuffle: bool = True

    @property
    def may_set_threshold(self) -> bool:
        return self.threshold is not False

    def check(self, images: Listing, people: int | None) -> None:
        super().check(images, people)
        counts = np.bincount(images.person)[: people or len(images.people)]
        trained = int(how_many(self.train_people, len(counts)))
        if trained == 1 or len(counts) - trained - self.unknown < 2:
            raise FacebenchError(
                f"split.train_people is {self.train_people}, but of the {len(counts)} people "
                f"none or at least 2 must train, and at least {2 + self.unknown} must be left"
            )
        (fold,) = self._folds(images, self._dealt(images, people), Draw(0, 0))
        if not len(fold.probes):
            raise FacebenchError(
                f"split.gallery is {self.gallery}, which leaves nothing to test: "
                "nobody who is enrolled has another image"
            )

    def _folds(self, images: Listing, chosen: np.ndarray, draw: Draw) -> Iterator[Fold]:
        person = images.person[chosen]
        counts = np.bincount(person)
        order, place = np.arange(len(counts)), places(person)
        if self.shuffle:
            order, place = (
                draw.generator("people").permutation(order),
                shuffled_places(person, draw),
            )
            # People who could be tested are spread evenly, so that each side gets its share.
            order = order[evenly_mixed((counts > how_many(self.gallery, counts))[order])]
        trains = np.isin(person, order[: how_many(self.train_people, len(counts))])
        enrols = place < how_many(self.gallery, counts[person])
        gallery = chosen[~trains & enrols]
        yield Fold(
            chosen[trains] if trains.any() else gallery, gallery, chosen[~trains & ~enrols], {}
        )

    def _strangers(self, candidates: np.ndarray, draw: Draw) -> np.ndarray:
        if self.shuffle:
            candidates = draw.generator("strangers").permutation(candidates)
        return super()._strangers(candidates, draw)


@dataclass(frozen=True)
class Everything(Split):
    """For `train`, `evaluate` and `degrade`: every image is a probe, and trains unless it has
    another side.
    """

    @property
    def may_have_strangers(self) -> bool:
        return True

    def check(self, images: Listing, people: int | None) -> None:
        _taking_part(images, people)

    def divide(
        self, faces: Faces, people: int | None, draw: Draw, only: range | None = None
    ) -> Iterator[Fold]:
        chosen = among_first(faces, people)
        sides = np.full(len(faces), "train") if faces.sides is None else faces.sides
        train, gallery, validation = (
            chosen[sides[chosen] == side] for side in ("train", "gallery", "val")
        )
        train, gallery = (train if len(train) else gallery), (gallery if len(gallery) else train)
        yield Fold(train, gallery, chosen, {}, validation).with_faces(~faces.faceless)


def _taking_part(images: Listing, people: int | None) -> int:
    available = len(images.people)
    if people and people > available:
        raise FacebenchError(f"data.people is {people}, but the data has {available} people")
    return people or available


def among_first(images: Listing, people: int | None) -> np.ndarray:
    """The positions of the first people's images."""
    return np.flatnonzero(images.person < (people or len(images.people)))


def how_many(wanted: float, available: np.ndarray | int) -> np.ndarray:
    """A count as it is; a fraction rounded, so that something is taken and something is left."""
    if not 0 < wanted < 1:
        return np.asarray(int(wanted))
    return np.maximum(np.minimum(np.floor(wanted * available + 0.5), available - 1), 1).astype(int)


def shuffled_places(person: np.ndarray, draw: Draw) -> np.ndarray:
    counts = enumerate(np.bincount(person))
    return np.concatenate([draw.generator("split", who).permutation(n) for who, n in counts])


def only_person(label: str) -> FacebenchError:
    return FacebenchError(
        f"the only person is '{label}'; at least 2 are needed. If the files are numbered person "
        "by person, set data.per_person to the number of images of each"
    )


def _keeping_count(images: Listing, people: int | None) -> np.ndarray:
    """An image of each person if `people` is given, so that the first people stay the same."""
    return (places(images.person) == 0) & (people is not None)


def _in_both(role: str, names: np.ndarray) -> str:
    return f"a test image cannot also have the role '{role}', but these do: {first_few(names)}"
