"""Decide: how like a person a face must be to be named. No probe has a part in it.

People whom the features were not learnt from play strangers, sharp, blurred and noisy. Each group
of their likenesses gives a tail, and the strictest tail gives the threshold.
"""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from facebench.errors import METHOD_ERRORS, described
from facebench.model.images import ImageSet
from facebench.model.likeness import Likeness, least_structure, roughness, structure
from facebench.model.matcher import Templates
from facebench.model.plugins import find_kind
from facebench.model.rehearsal import Fitting, in_states, without_an_image, without_some_people
from facebench.model.steps import Step
from facebench.protocols.folds import Fold, spread
from facebench.stats.calibration import Calibration, Tail, best_attested, unbounded

log = logging.getLogger("facebench")

FALSE_ACCEPT_RATE = 0.01
# A sample is enough, so neither the work nor the model file grows with the data.
MOST_IMAGES, MOST_PEOPLE, MOST_KEPT = 200, 300, 4000
STATES = 3  # sharp, blurred and noisy
FEWEST_STRANGERS = 5  # Fewer people cannot show how alike those of their kind are.
OWN_LIKENESS_FACTOR = 1.5  # Chosen on AR, with women enrolled in models of men.

# Strangers to a pretrained network look much the same whoever is enrolled. Measured on LFW and ORL.
KNOWN_TAILS = {"sface": Tail(centre=0.12, spread=0.095, evidence=300)}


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


def thresholds_of(likeness: Likeness, images: ImageSet, fold: Fold, refit: Fitting) -> Thresholds:
    """For experts that were fitted to `fold`. `refit` gives them for another fold."""
    failures = []

    def fitted(smaller: Fold) -> Likeness | None:
        try:
            is_whole = smaller.gallery is fold.gallery
            return likeness if is_whole else Likeness(refit(smaller), likeness.fusion)
        except METHOD_ERRORS as error:  # Too few people or images are left, most likely.
            failures.append(described(error))
            return None

    folds = [
        _Compared.of(own, _rehearsed(images, smaller.probes), own.people)
        for smaller in without_some_people(images.faces, fold, likeness.is_learnt)
        if (own := fitted(smaller))
    ]
    if not folds and len(likeness.people) > FEWEST_STRANGERS:
        log.warning(
            "Nobody can play a stranger, since the features cannot be fitted without some of the "
            "people (%s). To set a threshold, give the split a val side of other people.",
            failures[0],
        )
    smaller, genuine = without_an_image(images.faces, fold), no_images()
    if len(smaller.probes) and (own := fitted(smaller)):
        genuine = _genuine(own, _rehearsed(images, smaller.probes))
    to_people = _strangers(likeness, (each.to_people for each in folds))
    between = _strangers(likeness, (each.between for each in folds))
    if images.faces.is_vectors:
        return Thresholds(to_people, between, genuine, least_structure=-np.inf)
    damaged = _strangers(likeness, (each.damaged for each in folds)).strictest
    states = _rehearsed(images, fold.gallery)
    least = least_structure(_measured(structure, states[0]))
    return Thresholds(to_people, between, genuine, least, damage=_damage(damaged, states))


def rejecting_fewest(choices: Sequence[Thresholds], people: int) -> Thresholds:
    """The first, unless another is seen to reject fewer known people."""
    rejects = [each.false_rejects(FALSE_ACCEPT_RATE, people) for each in choices]
    if any(each is None for each in rejects):
        return choices[0]
    return choices[int(np.argmin(np.mean(np.array(rejects), axis=1)))]


def after_enrolling(
    before: Thresholds,
    likeness: Likeness,
    removed: Collection[str],
    images: ImageSet | None,
    unseen: Sequence[str],
    refit: Fitting,
) -> Thresholds:
    """Newcomers are strangers to each other, and may be more alike than those trained on were.

    `unseen` are those in `images` who were not enrolled yet. `refit` gives the experts with some
    of `images` enrolled.
    """
    newcomers = [name for name in before.newcomers if name not in removed]
    to_people, between, genuine = Impostors(), Impostors(), before.of_newcomers
    own_likeness = {name: own for name, own in before.own_likeness.items() if name not in removed}
    if images:
        newcomers = list(dict.fromkeys([*newcomers, *images.people]))
        probes = _rehearsed(images, images.positions)
        to_people, between, _ = _Compared.of(likeness, probes, np.array(newcomers))
        if any(each.embedding.learnt and not each.network for each in likeness.experts):
            own_likeness |= dict.fromkeys(unseen, np.inf)
            own_likeness |= _own_likeness(likeness, probes[0], own_likeness)
        added = Fold(images.positions, images.positions, images.positions, {})
        if len((smaller := without_an_image(images.faces, added)).probes):
            own = Likeness(refit(smaller), likeness.fusion)
            genuine = np.r_[genuine, _genuine(own, _rehearsed(images, smaller.probes))]
    return replace(
        before,
        of_people=before.of_people.changed(removed, to_people),
        of_pairs=before.of_pairs.changed(removed, between),
        templates=before.templates and likeness.experts[0].matcher.templates,
        of_newcomers=genuine[-MOST_KEPT:],
        newcomers=tuple(newcomers),
        own_likeness=own_likeness,
    )


class _Compared(NamedTuple):
    """Strangers' images, compared with some of the people enrolled and with each other."""

    to_people: Impostors
    between: Impostors  # with one of the two images sharp
    damaged: Impostors  # with both blurred, both shaken, or both very noisy

    @classmethod
    def of(cls, likeness: Likeness, states: list[ImageSet], people: np.ndarray) -> Self:
        sharp, shown = states[0], states[0].labels
        columns = spread(np.flatnonzero(np.isin(likeness.people, people)), MOST_PEOPLE)
        to_people = [likeness.to_people(images)[:, columns] for images in states]

        def pairs(firsts: list[ImageSet], seconds: list[ImageSet]) -> Impostors:
            tables = [likeness.between(*both) for both in zip(firsts, seconds, strict=True)]
            found = Impostors.of(tables, shown, shown)
            return found.at(found.people[:, 0] < found.people[:, 1])

        damaged = [states[1], *_badly_damaged(sharp)]
        return cls(
            Impostors.of(to_people, shown, likeness.people[columns]),
            pairs(states, [sharp] * STATES),
            pairs(damaged, damaged),
        )


def _strangers(likeness: Likeness, folds: Iterable[Impostors]) -> Strangers:
    first, *others = likeness.experts
    known = None if others or likeness.is_learnt else KNOWN_TAILS.get(first.network)
    return Strangers.of(Impostors.joined(folds).tails(), known, Impostors())


def _rehearsed(images: ImageSet, positions: np.ndarray) -> list[ImageSet]:
    """A sample of these images in each state. One that cannot apply leaves them as they are."""
    sample = images.at(spread(positions, MOST_IMAGES))
    return [sample, *_altered(sample, "blur", {"widths": (0.035,)}, n_photons=3e4)]


def _badly_damaged(images: ImageSet) -> list[ImageSet]:
    return _altered(images, "motion", {"length": images.size[0] / 5, "angle": 30}, n_photons=2e3)


def _altered(images: ImageSet, kind: str, keys: dict[str, Any], n_photons: float) -> list[ImageSet]:
    """After a `kind` of blur, and with so few photons."""
    if images.faces.is_vectors:
        return [images, images]
    blur = Step(find_kind(kind), keys)
    grain = Step(find_kind("grain"), {"copies": 1, "n_photons": n_photons})
    are_levels = all(each.pixels().min() >= 0 for each in images.batches())
    _, [blurred], [noisy] = in_states(images, [(blur,), (grain if are_levels else blur,)])
    return [blurred, noisy]


def _genuine(likeness: Likeness, states: list[ImageSet]) -> np.ndarray:
    columns = []
    for images in states:
        values = likeness.to_people(images)
        is_right = likeness.people[values.argmax(axis=1)] == images.labels
        columns.append(np.where(is_right, values.max(axis=1), -np.inf))
    return np.stack(columns, axis=1, dtype=np.float32)


def _own_likeness(likeness: Likeness, images: ImageSet, names: Iterable[str]) -> dict[str, float]:
    """The mean between different images, for each of these people who has several."""
    table, means = unbounded(likeness.between(images, images)), {}
    for name in names:
        theirs = np.flatnonzero(images.labels == name)
        if len(theirs) > 1:
            first, second = np.triu_indices(len(theirs), 1)
            means[name] = float(table[theirs[first], theirs[second]].mean())
    return means


def _damage(calibration: Calibration, states: list[ImageSet]) -> Damage:
    """Damage has done most of its harm halfway from the enrolled images to the rehearsed ones."""
    sharp, blurred, noisy = (_measured(roughness, images) for images in states)
    usual = np.quantile(sharp, [0.05, 0.95])
    halfway = (usual + np.median([blurred, noisy], axis=1)) / 2
    return Damage(calibration, np.sort(np.r_[usual, halfway]))


def _measured(measure: Callable[[np.ndarray], np.ndarray], images: ImageSet) -> np.ndarray:
    return np.concatenate([measure(each.pixels()) for each in images.batches()])
