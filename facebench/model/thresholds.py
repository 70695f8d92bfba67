"""What a model knows of strangers, and the thresholds that follow. `calibrate` measures it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from facebench.model.images import ImageSet
from facebench.model.likeness import roughness, structure
from facebench.model.matcher import Templates
from facebench.protocols.folds import spread
from facebench.stats.calibration import Calibration, Tail, best_attested, unbounded

FALSE_ACCEPT_RATE = 0.01
MOST_KEPT = 4000  # comparisons, so that the model file does not grow with the data
STATES = 3  # sharp, blurred and noisy
FEWEST_STRANGERS = 5  # Fewer people cannot show how alike those of their kind are.
OWN_LIKENESS_FACTOR = 1.5  # Chosen on AR, with women enrolled in models of men.


def no_images() -> np.ndarray:
    return np.empty((0, STATES), np.float32)


class Impostors(NamedTuple):
    """Comparisons between different people."""

    likeness: np.ndarray = no_images()  # with the image in each state
    people: np.ndarray = np.empty((0, 2), str)  # whose image it was, and to whom it was compared

    @classmethod
    def of(cls, likeness: Sequence[np.ndarray], shown: np.ndarray, others: np.ndarray) -> Self:
        """From a table for each state, whose rows are of `shown` and columns of `others`."""
        row, column = np.nonzero(shown[:, None] != others)
        values = np.stack(likeness, axis=-1, dtype=np.float32)[row, column]
        return cls(values, np.c_[shown[row], others[column]])

    @classmethod
    def joined(cls, parts: Iterable["Impostors"]) -> Self:
        return cls(*map(np.concatenate, zip(cls(), *parts, strict=True)))

    def at(self, kept: np.ndarray) -> "Impostors":
        return Impostors(self.likeness[kept], self.people[kept])

    def tails(self) -> list[Tail]:
        pairs = len(set(map(tuple, self.people.tolist())))
        return [Tail.of(unbounded(state), pairs) for state in self.likeness.T if pairs]


@dataclass(frozen=True, eq=False)
class Strangers:
    """What is known of one kind of comparison with strangers, and the thresholds that follow."""

    calibration: Calibration  # for the people who were trained on
    strictest: Calibration  # for anyone: it allows for the newcomers too
    tails: list[Tail]  # from training
    known: Tail | None = None  # from before training, for a pretrained network
    # Among those enrolled later. They keep their names, so that they go when someone is removed.
    newcomers: Impostors = field(default_factory=Impostors)

    @classmethod
    def of(cls, tails: list[Tail], known: Tail | None, newcomers: Impostors) -> Self:
        later = newcomers.tails()
        if known:  # A smaller spread than a network is known to have is the luck of the sample.
            tails = [tail._replace(spread=max(tail.spread, known.spread)) for tail in tails]
        calibration = Calibration.of(tails, best_attested([known, *later]))
        strictest = Calibration.of([*tails, *later], known)
        return cls(calibration.as_cosines(), strictest.as_cosines(), tails, known, newcomers)

    def changed(self, removed: Collection[str], added: Impostors) -> Self:
        stays = np.flatnonzero(~np.isin(self.newcomers.people, list(removed)).any(axis=1))
        newcomers = Impostors.joined([self.newcomers.at(stays), added])
        sample = spread(np.arange(len(newcomers.people)), MOST_KEPT)
        return self.of(self.tails, self.known, newcomers.at(sample))

    def levelled(self, likeness: np.ndarray) -> np.ndarray:
        """What likeness to someone who was trained on is as rare as this is to a newcomer."""
        return self.strictest.converted(likeness, to=self.calibration)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        return cls(
            Calibration(*plain["calibration"]),
            Calibration(*plain["strictest"]),
            [Tail(*tail) for tail in plain["tails"]],
            plain["known"] and Tail(*plain["known"]),
            Impostors(*plain["newcomers"]),
        )


class Damage(NamedTuple):
    """Two strangers are more alike if both images are blurred or noisy than if one is sharp."""

    calibration: Calibration  # for such pairs
    # Four values, ascending. Images between the middle two are undamaged, and those beyond the
    # outer two count as fully blurred or fully noisy.
    roughness: np.ndarray

    def raised(self, threshold: float, rate: float, pair: Sequence[ImageSet]) -> float:
        """Towards that for damaged pairs, as far as the better image is damaged."""
        share = min(np.interp(roughness(x.pixels())[0], self.roughness, [1, 0, 0, 1]) for x in pair)
        rise = np.clip(self.calibration.threshold(rate) - threshold, 0, 2) if share else 0
        return float(threshold + share * rise)


@dataclass(frozen=True, eq=False)
class Thresholds:
    of_people: Strangers  # an image against a person's templates
    of_pairs: Strangers  # an image against another
    # (images, states): held-out images' likeness to their own person, or -inf if another's is more
    genuine: np.ndarray
    least_structure: float  # Images with no more than this are blank or noise.
    expert: int | None = None  # whose likeness decides, if not that of all the experts
    templates: Templates | None = None  # in its network's embedding, if it learns other features
    newcomers: tuple[str, ...] = ()  # those whose templates `enroll` has made or changed
    of_newcomers: np.ndarray = field(default_factory=no_images)  # as `genuine`, and theirs
    damage: Damage | None = None
    # For each person whom learnt features never saw, how alike their own images are, unbounded.
    own_likeness: dict[str, float] = field(default_factory=dict)

    @property
    def unvouched(self) -> dict[str, float]:
        """The newcomers who are too few to show how alike the features find their kind."""
        return self.own_likeness if len(self.own_likeness) < FEWEST_STRANGERS else {}

    def levelled(self, likeness: np.ndarray, people: Sequence[str]) -> np.ndarray:
        """With likeness to newcomers on the scale of the others, so that one threshold serves.

        Whatever a newcomer shares with their kind also makes their own images more alike. So where
        nobody can vouch for them, the threshold rises beyond that likeness.
        """
        is_new, levelled = np.isin(people, self.newcomers), likeness.copy()
        levelled[:, is_new] = self.of_people.levelled(likeness[:, is_new])
        usual = self.of_people.calibration.threshold(FALSE_ACCEPT_RATE, len(people))
        for name, own in self.unvouched.items():
            at = people.index(name)
            rise = OWN_LIKENESS_FACTOR * (own - unbounded(np.array(usual)))
            lowered = np.tanh(unbounded(likeness[:, at]) - rise)
            levelled[:, at] = np.minimum(levelled[:, at], lowered)
        return levelled

    def for_pair(self, pair: Sequence[ImageSet], rate: float) -> float:
        """The likeness that this share of pairs of strangers, in images like these, exceed."""
        threshold = self.of_pairs.strictest.threshold(rate)
        if self.damage is None or not np.isfinite(threshold):
            return threshold
        return self.damage.raised(threshold, rate, pair)

    def false_rejects(self, rate: float, people: int) -> np.ndarray | None:
        """For each state, the share of known people's images to expect to go unnamed."""
        threshold = self.of_people.calibration.threshold(rate, people)
        if threshold >= 1:
            return np.ones(STATES)
        groups = [
            (self.genuine, people - len(self.newcomers)),
            (self.of_people.levelled(self.of_newcomers), len(self.newcomers)),
        ]
        shares = [np.mean(rows <= threshold, axis=0) for rows, size in groups if len(rows) * size]
        sizes = [size for rows, size in groups if len(rows) * size]
        return np.average(shares, axis=0, weights=sizes) if sizes else None

    def turns_away(self, images: ImageSet) -> np.ndarray:
        """Which of these prepared images show no face, whatever their features are like."""
        faceless = images.faceless
        if images.faces.is_vectors:
            return faceless
        return faceless | (structure(images.pixels()) <= self.least_structure)

    def plain(self) -> dict[str, Any]:
        return vars(self) | {
            "of_people": vars(self.of_people),
            "of_pairs": vars(self.of_pairs),
            "own_likeness": list(self.own_likeness.items()),
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        damage = plain["damage"]
        return cls(
            Strangers.from_plain(plain["of_people"]),
            Strangers.from_plain(plain["of_pairs"]),
            plain["genuine"],
            float(plain["least_structure"]),
            plain["expert"],
            plain["templates"] and Templates(*plain["templates"]),
            tuple(plain["newcomers"]),
            plain["of_newcomers"],
            damage and Damage(Calibration(*damage[0]), damage[1]),
            dict(plain["own_likeness"]),
        )
