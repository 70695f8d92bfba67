"""Testing a model on probes. `run` and `evaluate` both come through here."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from facebench.model.images import ImageSet
from facebench.model.model import Matches, Model
from facebench.results.judgement import Judgement
from facebench.results.outcome import Copy, Outcome, columns_of
from facebench.stats.searches import LARGE_GALLERY, Searches

_LARGEST = float(np.finfo(np.float32).max) / 2  # leaves room to step up or down
# Each block of probes reads the whole gallery, so smaller ones are slower.
BLOCK_PROBES, BLOCK_SCORES = 128, 2**27


def outcome_of(model: Model, probes: ImageSet, twins: Mapping[int, str]) -> Outcome:
    """`twins` names, for each image that was left out of `probes`, the image that it copies."""
    faces, positions = probes.faces, probes.positions
    genuine = columns_of(probes.labels, model.people)
    copies = [
        Copy(faces.names[at], twin, {name: values[at] for name, values in faces.metadata.items()})
        for at, twin in twins.items()
    ]
    people, shortlists = np.array(model.people), None
    if len(people) > LARGE_GALLERY and len(positions):
        shortlists, judgement = _shortlists(model, probes, genuine)
        named = np.union1d(genuine[genuine >= 0], shortlists.best_column)
        shortlists = replace(shortlists, best_column=named.searchsorted(shortlists.best_column))
        people, scores = people[named], np.empty((len(positions), 0), np.float32)
    else:
        scores, judgement = _scored(model, probes, genuine)
    return Outcome(
        scores=scores,
        images=faces.names[positions],
        labels=probes.labels,
        people=people,
        metadata={name: values[positions] for name, values in faces.metadata.items()},
        is_graded=model.is_graded,
        copies=copies,
        selected=[model.selected],
        judgement=judgement,
        shortlists=shortlists,
        counts_failures=faces.preparation.align,
    )


def _shortlists(
    model: Model, probes: ImageSet, genuine: np.ndarray
) -> tuple[Searches, Judgement | None]:
    """A few probes at a time, so that all of the scores are never in memory together."""
    room = BLOCK_SCORES // (8 if model.thresholds else 1)  # Likeness takes several copies.
    step = min(BLOCK_PROBES, max(1, room // len(model.people)))
    generator = probes.draw.generator("sample")
    searches, judgements = [], []
    for start in range(0, len(genuine), step):
        some = slice(start, start + step)
        scores, judgement = _scored(model, probes.at(probes.positions[some]), genuine[some])
        searches += [
            Searches.of(row[None], own[None]).shortened(generator)  # One row stays in the cache.
            for row, own in zip(scores, genuine[some], strict=True)
        ]
        del scores  # before the next are made
        judgements += [judgement] if judgement else []
    return Searches.joined(searches), Judgement.joined(judgements) if judgements else None


def _scored(
    model: Model, probes: ImageSet, genuine: np.ndarray
) -> tuple[np.ndarray, Judgement | None]:
    """`genuine` is the column of each probe's own person, or -1."""
    if model.thresholds is None:
        return in_single_precision(model.scores(probes), genuine), None
    matches, is_own = model.matches(probes), genuine[:, None] == np.arange(len(model.people))
    without_own = Matches(*(np.where(is_own, -np.inf, values) for values in matches))
    folds = [(model.thresholds.of_people.calibration, len(model.people))]
    fold = np.zeros(len(genuine), np.int32)
    scores = in_single_precision(matches.scores, genuine)
    return scores, Judgement(matches.of_best, without_own.of_best, fold, folds)


def in_single_precision(scores: np.ndarray, genuine: np.ndarray) -> np.ndarray:
    """Half the bytes, with each row's decision and the rank of its `genuine` column unchanged.

    A score that rounding would tie with one of those two moves one step to where it belongs.
    """
    if scores.dtype == np.float32:
        return scores
    single = np.empty(scores.shape, np.float32)
    np.clip(scores, -_LARGEST, _LARGEST, out=single, casting="unsafe")
    single[scores == -np.inf] = -np.inf
    rows, decided = np.arange(len(scores)), scores.argmax(axis=1)
    row, column = np.nonzero(single == single[rows, genuine][:, None])
    exact, anchor = scores[row, column], scores[row, genuine[row]]
    for moved, toward in ((exact > anchor, np.inf), (exact < anchor, -np.inf)):
        at = row[moved], column[moved]
        single[at] = np.nextafter(single[at], np.float32(toward))
    lost = single.argmax(axis=1) != decided
    single[lost, decided[lost]] = np.nextafter(single[lost].max(axis=1), np.float32(np.inf))
    return single
