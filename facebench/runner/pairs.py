"""Testing a model on pairs. `run` and `evaluate` both come through here."""

from collections.abc import Sequence

import numpy as np

from facebench.errors import FacebenchError
from facebench.model.images import ImageSet
from facebench.model.model import Model
from facebench.model.pairs import compared
from facebench.protocols.folds import Fold, FoldPairs, is_same, lacking_kind, tested_metadata
from facebench.results.judgement import Judgement
from facebench.results.outcome import Copy, Outcome, ThresholdScores
from facebench.stats.calibration import Calibration, Tail, unbounded
from facebench.study.trials import DegradeStages


def outcome_of_pairs(
    model: Model, images: ImageSet, degrade: DegradeStages, folds: Sequence[Fold], has_learnt: bool
) -> Outcome:
    """Each pair is scored once, however many of the folds need it.

    A pair's first image is degraded as a gallery's would be, and its second as a probe.
    """
    faces, in_pairs = images.faces, [fold.pairs for fold in folds if fold.pairs]
    tested = np.concatenate([each.tested for each in in_pairs])
    calibrating = [each.held_out if has_learnt else each.others for each in in_pairs]
    wanted = np.concatenate([tested, *calibrating])
    _, first, place = np.unique(wanted @ [len(faces), 1], return_index=True, return_inverse=True)
    sides = images.then(degrade.of_training(faces)), images.then(degrade.of_testing(faces))
    order, scores = np.argsort(first), np.empty(len(first), np.float32)
    scores[order] = compared(model, *sides, wanted[first[order]])
    ends = np.cumsum([len(pairs) for pairs in (tested, *calibrating)])
    of_tested, *of_calibrating = np.split(scores[place], ends[:-1])
    metadata = [tested_metadata(faces, fold) for fold in folds]
    calibrations = [
        _calibration(model, faces.person[pairs], scores)
        for pairs, scores in zip(calibrating, of_calibrating, strict=True)
    ]
    fold_of = np.repeat(np.arange(len(in_pairs)), [len(each.tested) for each in in_pairs])
    return Outcome(
        scores=of_tested,
        images=faces.names[tested],
        labels=faces.labels[tested],
        people=np.empty(0, str),
        metadata={name: np.concatenate([each[name] for each in metadata]) for name in metadata[0]},
        copies=[
            Copy(faces.names[image], faces.names[twin], {})
            for fold in folds
            for image, twin in fold.copies.items()
        ],
        selected=[model.selected],
        calibrations=[
            _threshold_scores(each, is_same(faces, pairs), scores)
            for each, pairs, scores in zip(in_pairs, calibrating, of_calibrating, strict=True)
        ],
        judgement=Judgement(of_tested, of_tested, fold_of, [(each, 1) for each in calibrations]),
    )


def _calibration(model: Model, people: np.ndarray, scores: np.ndarray) -> Calibration:
    """`people` has the two of each pair."""
    is_impostor = (people[:, 0] != people[:, 1]) & (scores > -np.inf)
    if not is_impostor.any():
        return Calibration.of([])
    impostors = scores[is_impostor]
    pairs_of_people = len(np.unique(np.sort(people[is_impostor]), axis=0))
    if model.fusion is None and model.experts[0].matcher.scores_cosines:
        return Calibration.of([Tail.of(unbounded(impostors), pairs_of_people)]).as_cosines()
    return Calibration.of([Tail.of(impostors.astype(float), pairs_of_people)])


def _threshold_scores(pairs: FoldPairs, same: np.ndarray, scores: np.ndarray) -> ThresholdScores:
    if lacking := lacking_kind(same):
        raise FacebenchError(f"no pair of {lacking} is left to set fold {pairs.name}'s threshold")
    return ThresholdScores(pairs.name, scores[same], scores[~same])
