"""Rehearsal: some training images or people are held out, and experts fitted without them score
them, as they are and degraded. That sets the experts' weights, and the thresholds.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np

from facebench.data.faces import Faces
from facebench.errors import FacebenchError
from facebench.methods.fusion import Fusion, Rehearsal
from facebench.model.images import ImageSet, Memory, chain
from facebench.model.matcher import Expert, cues_of
from facebench.model.recipe import Ensemble, copies_of
from facebench.model.steps import Steps
from facebench.protocols.folds import NO_IMAGES, Fold, inner_folds, places, spread

# A sample of the training images is enough, so the cost does not grow with their number.
MOST_PEOPLE, MOST_IMAGES_EACH = 40, 4
ENOUGH_HELD_OUT, LEAST_HELD_OUT = 40, 10
MOST_FITTED_PEOPLE, ENOUGH_STRANGERS, MOST_STRANGERS_AT_ONCE = 100, 50, 25
GROUPS = 8  # of people. With fewer, a fit without one of them is too unlike the whole fit.
# With no image to hold out, a rehearsal cannot see how much better a pretrained network is.
NETWORK_LEAD = 4

Fitting = Callable[[Fold], list[Expert]]


class HeldOut(NamedTuple):
    """The folds that a fusion is learnt from."""

    folds: list[Fold]
    are_unseen: bool  # whether their probes are other images than those fitted


def rehearsal_folds(faces: Faces, train: np.ndarray) -> HeldOut:
    """With too few people who have a second photograph, the probes are the fitted images."""
    sample = _sample(faces, train)
    whole = Fold(sample, sample, sample, {})
    folds: list[Fold] = []
    held_out = 0
    for fold in inner_folds(faces, whole, MOST_IMAGES_EACH):
        if held_out < ENOUGH_HELD_OUT and len(fold.probes):
            folds.append(fold)
            held_out += len(fold.probes)
    if held_out < min(LEAST_HELD_OUT, len(np.unique(faces.person[sample]))):
        return HeldOut([whole], are_unseen=False)
    return HeldOut(folds, are_unseen=True)


def without_some_people(faces: Faces, fold: Fold, learns: bool) -> Iterator[Fold]:
    """Folds whose probes show people whom the features are not learnt from.

    Their images are those of the `val` side or, without one, of the gallery.
    """
    person = faces.person
    images = fold.validation if len(set(person[fold.validation])) > 1 else fold.gallery
    if not (learns and np.isin(person[images], person[fold.train]).any()):
        yield fold._replace(probes=images)
        return
    people = np.unique(person[images])
    # Two are held out together if four remain, since pairs of strangers must be compared too.
    groups = len(people) if len(people) < 6 else min(GROUPS, len(people) // 2)
    groups = max(groups, ceil(len(people) / MOST_STRANGERS_AT_ONCE))
    for start in range(min(groups, ceil(ENOUGH_STRANGERS * groups / len(people)))):
        is_held = np.isin(person, people[start::groups])
        yield _without(faces, fold, is_held)._replace(probes=images[is_held[images]])


def without_an_image(faces: Faces, fold: Fold) -> Fold:
    """A fold whose probes are the last photograph of each enrolled person who has several."""
    gallery = _distinct(faces, _of_few_people(faces, fold.gallery))
    person = faces.person[gallery]
    probes = gallery[(places(person) > 0) & np.r_[person[1:] != person[:-1], True]]
    is_held = np.isin(faces.photograph, faces.photograph[probes])
    return _without(faces, fold, is_held)._replace(probes=probes)


def in_states(images: ImageSet, states: Sequence[Steps]) -> list[list[ImageSet]]:
    """The images as they are, and then in each state: once for each copy that its steps make."""
    altered = [
        [
            images.then(chain(f"rehearse {number} {copy}", (step,)))
            for copy, step in enumerate(copies_of(steps))
        ]
        for number, steps in enumerate(states, start=1)
    ]
    return [[images], *altered]


def fusion_of(images: ImageSet, held_out: HeldOut, ensemble: Ensemble, fit: Fitting) -> Fusion:
    """`fit` gives the experts of one fold. Images are tried as they are, and in each state."""
    parts: list[list[Rehearsal]] = [[] for _ in range(1 + len(ensemble.states))]
    images = replace(images, memory=Memory())  # No trial needs these altered images.
    for fold in held_out.folds:
        experts, states = fit(fold), in_states(images.at(fold.probes), ensemble.states)
        for part, copies in zip(parts, states, strict=True):
            part += [_rehearsal(experts, probes) for probes in copies]
    emphasis = [
        given * (NETWORK_LEAD if expert.network and not held_out.are_unseen else 1)
        for given, expert in zip(ensemble.emphasis, experts, strict=True)
    ]
    return Fusion.learnt([_joined(each) for each in parts], held_out.are_unseen, emphasis)


def _without(faces: Faces, fold: Fold, is_held: np.ndarray) -> Fold:
    train, gallery = (_of_few_people(faces, each[~is_held[each]]) for each in fold[:2])
    return Fold(train, gallery, NO_IMAGES, {})


def _of_few_people(faces: Faces, images: np.ndarray) -> np.ndarray:
    person = faces.person[images]
    return images[np.isin(person, spread(np.unique(person), MOST_FITTED_PEOPLE))]


def _distinct(faces: Faces, images: np.ndarray) -> np.ndarray:
    """Without those that repeat a photograph of their person."""
    _, firsts = np.unique(np.c_[faces.person, faces.photograph][images], axis=0, return_index=True)
    return images[np.sort(firsts)]


def _sample(faces: Faces, train: np.ndarray) -> np.ndarray:
    """People spread through the list, those with several photographs first; a few of each."""
    images = _distinct(faces, train)
    people, counts = np.unique(faces.person[images], return_counts=True)
    several = spread(people[counts > 1], MOST_PEOPLE)
    chosen = np.r_[several, spread(people[counts == 1], MOST_PEOPLE - len(several))]
    person = faces.person[images]
    return images[np.isin(person, chosen) & (places(person) < MOST_IMAGES_EACH)]


def _rehearsal(experts: list[Expert], probes: ImageSet) -> Rehearsal:
    scores = np.array([expert.scores(probes) for expert in experts])
    for expert, own in zip(experts, scores, strict=True):
        if not np.isfinite(own).all():
            raise FacebenchError(f"the expert '{expert.name}' gave infinite scores")
    is_genuine = probes.labels[:, None] == np.array(experts[0].matcher.people)
    genuine, impostor = scores[:, is_genuine], scores[:, ~is_genuine]
    return Rehearsal(genuine, impostor, scores.max(axis=2), cues_of(probes))


def _joined(parts: list[Rehearsal]) -> Rehearsal:
    genuine, impostor, best, cues = zip(*parts, strict=True)
    return Rehearsal(np.hstack(genuine), np.hstack(impostor), np.hstack(best), np.vstack(cues))
