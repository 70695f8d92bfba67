"""Setting how like a person a face must be to be named. No probe has a part in it.

People whom the features were not learnt from play strangers, sharp, blurred and noisy. Each group
of their likenesses gives a tail, and the strictest tail gives the threshold.
"""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from facebench.errors import METHOD_ERRORS, described
from facebench.model.images import ImageSet
from facebench.model.likeness import Likeness, least_structure, roughness, structure
from facebench.model.plugins import find_kind
from facebench.model.rehearsal import Fitting, in_states, without_an_image, without_some_people
from facebench.model.steps import Step
from facebench.model.thresholds import (
    FALSE_ACCEPT_RATE,
    FEWEST_STRANGERS,
    MOST_KEPT,
    STATES,
    Damage,
    Impostors,
    Strangers,
    Thresholds,
    no_images,
)
from facebench.protocols.folds import Fold, spread
from facebench.stats.calibration import Calibration, Tail, unbounded

log = logging.getLogger("facebench")

MOST_IMAGES, MOST_PEOPLE = 200, 300  # A sample is enough, so the work does not grow with the data.
# Strangers to a pretrained network look much the same whoever is enrolled. Measured on LFW and ORL.
KNOWN_TAILS = {"sface": Tail(centre=0.12, spread=0.095, evidence=300)}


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

    folds, of_damaged = [], []
    for smaller in without_some_people(images.faces, fold, likeness.is_learnt):
        if own := fitted(smaller):
            states = _rehearsed(images, smaller.probes)
            folds.append(_Compared.of(own, states, own.people))
            if not images.faces.is_vectors:
                of_damaged.append(_damaged_pairs(own, states))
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
    damaged = _strangers(likeness, of_damaged).strictest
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
        to_people, between = _Compared.of(likeness, probes, np.array(newcomers))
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

    @classmethod
    def of(cls, likeness: Likeness, states: list[ImageSet], people: np.ndarray) -> Self:
        sharp, shown = states[0], states[0].labels
        columns = spread(np.flatnonzero(np.isin(likeness.people, people)), MOST_PEOPLE)
        to_people = [likeness.to_people(images)[:, columns] for images in states]
        return cls(
            Impostors.of(to_people, shown, likeness.people[columns]),
            _pairs(likeness, states, [sharp] * STATES),
        )


def _pairs(likeness: Likeness, firsts: list[ImageSet], seconds: list[ImageSet]) -> Impostors:
    """Each list has the same images in several states."""
    tables = [likeness.between(*both) for both in zip(firsts, seconds, strict=True)]
    found = Impostors.of(tables, firsts[0].labels, seconds[0].labels)
    return found.at(found.people[:, 0] < found.people[:, 1])


def _damaged_pairs(likeness: Likeness, states: list[ImageSet]) -> Impostors:
    """With both images blurred, both shaken, or both very noisy."""
    sharp, blurred, _ = states
    streak = {"length": sharp.size[0] / 5, "angle": 30}
    damaged = [blurred, *_altered(sharp, "motion", streak, n_photons=2e3)]
    return _pairs(likeness, damaged, damaged)


def _strangers(likeness: Likeness, folds: Iterable[Impostors]) -> Strangers:
    first, *others = likeness.experts
    known = None if others or likeness.is_learnt else KNOWN_TAILS.get(first.network)
    return Strangers.of(Impostors.joined(folds).tails(), known, Impostors())


def _rehearsed(images: ImageSet, positions: np.ndarray) -> list[ImageSet]:
    """A sample of these images in each state. One that cannot apply leaves them as they are."""
    sample = images.at(spread(positions, MOST_IMAGES))
    return [sample, *_altered(sample, "blur", {"widths": (0.035,)}, n_photons=3e4)]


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
