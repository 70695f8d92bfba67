"""Splits in which the features can be learnt on other images, or people, than are enrolled."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from facebench.data.criteria import Criterion, check_values, columns_of, holds
from facebench.data.faces import Listing
from facebench.errors import FacebenchError, first_few
from facebench.parameters import Count
from facebench.protocols.folds import Fold, evenly_mixed, places
from facebench.protocols.splits import CountOrPart, Split, among_first, how_many, shuffled_places
from facebench.randomness import Draw

_TESTING_ON_VAL = (
    "; 'val' is for tuning. To test on it all the same, pass "
    "--set 'split={kind: where, train: {side: train}, test: {side: val}}'"
)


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
        # Who is unknown does not depend on the draw here.
        fold = self._without_strangers(images, fold, Draw(0, 0))
        for role, members in (("training", fold.train), ("gallery", fold.gallery)):
            if len(shown := set(images.labels[members].tolist())) < 2:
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

    train_people: CountOrPart
    gallery: CountOrPart = 1
    shuffle: bool = True

    @property
    def may_set_threshold(self) -> bool:
        return self.threshold is not False

    def check(self, images: Listing, people: int | None) -> None:
        super().check(images, people)
        counts = np.bincount(images.person)[: people or len(images.people)]
        trained = int(how_many(self.train_people, len(counts)))
        if trained < 2 or len(counts) - trained - self.unknown < 2:
            raise FacebenchError(
                f"split.train_people is {self.train_people}, but of the {len(counts)} people at "
                f"least 2 must train and at least {2 + self.unknown} must be left"
            )
        (fold,) = self._folds(images, among_first(images, people), Draw(0, 0))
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
        yield Fold(chosen[trains], chosen[~trains & enrols], chosen[~trains & ~enrols], {})

    def _strangers(self, candidates: np.ndarray, draw: Draw) -> np.ndarray:
        if self.shuffle:
            candidates = draw.generator("strangers").permutation(candidates)
        return super()._strangers(candidates, draw)


def _keeping_count(images: Listing, people: int | None) -> np.ndarray:
    """An image of each person if `people` is given, so that the first people stay the same."""
    return (places(images.person) == 0) & (people is not None)


def _in_both(role: str, names: np.ndarray) -> str:
    return f"a test image cannot also have the role '{role}', but these do: {first_few(names)}"
