"""Compare: a score for two images, with nobody enrolled."""

from collections.abc import Callable

import numpy as np

from facebench.errors import FacebenchError
from facebench.model.images import ImageSet
from facebench.model.matcher import cues_of
from facebench.model.model import Model
from facebench.model.recipe import Candidates, Ensemble
from facebench.model.steps import Step
from facebench.protocols.folds import is_same
from facebench.stats.thresholds import most_accurate_threshold

COMPARED_VALUES = 1 << 23  # features on each side of the pairs that are compared at once


def check_compares(classifier: Step) -> None:
    if not hasattr(classifier.kind.maker, "compare"):
        raise FacebenchError(
            f"the classifier '{classifier.kind.name}' cannot compare two images, since it must be "
            "fitted to the people whom it names; use nearest_mean or nearest_neighbor"
        )


def learns(model: Candidates | Ensemble) -> bool:
    """Whether the score of two images depends on the training images."""
    return (
        isinstance(model, Ensemble) or len(model.recipes) > 1 or bool(model.recipes[0].transformers)
    )


def compared(model: Model, first: ImageSet, second: ImageSet, pairs: np.ndarray) -> np.ndarray:
    """A score for each pair: a position in the data as `first` has it, and one as `second` has."""

    def for_pairs(rows_of: Callable[[ImageSet], np.ndarray], some: np.ndarray) -> list[np.ndarray]:
        if first.degradation == second.degradation:
            return np.split(_rows(model, rows_of, first, some.T.ravel()), 2)
        return [_rows(model, rows_of, first, some[:, 0]), _rows(model, rows_of, second, some[:, 1])]

    by_expert = []
    for expert in model.experts:
        check_compares(expert.matcher.step)
        features, compare = expert.embedding.features, expert.matcher.classifier.compare
        width = _rows(model, features, first, pairs[0, :1]).size
        parts = np.array_split(pairs, -(-len(pairs) * width // COMPARED_VALUES))
        by_expert.append(np.concatenate([compare(*for_pairs(features, part)) for part in parts]))
    scores = by_expert[0]
    if model.fusion is not None:  # Each image's state has an equal say in the weights.
        columns = [each[:, None] for each in by_expert]
        shares = np.mean([model.fusion.state_shares(c) for c in for_pairs(cues_of, pairs)], axis=0)
        scores = model.fusion.fused(columns, shares)[:, 0]
    faceless = [
        _rows(model, lambda images: images.faceless, side, positions)
        for side, positions in zip((first, second), pairs.T, strict=True)
    ]
    return np.where(np.any(faceless, axis=0), -np.inf, scores)


def fewest_errors(model: Model, images: ImageSet, pairs: np.ndarray) -> int:
    """On these pairs, at the threshold that suits them best."""
    scores, same = compared(model, images, images, pairs), is_same(images.faces, pairs)
    return int(np.sum((scores > most_accurate_threshold(scores[same], scores[~same])) != same))


def _rows(
    model: Model, rows_of: Callable[[ImageSet], np.ndarray], images: ImageSet, positions: np.ndarray
) -> np.ndarray:
    distinct, place = np.unique(positions, return_inverse=True)
    batches = model.intake.prepared(images.at(distinct)).batches()
    return np.concatenate([rows_of(batch) for batch in batches])[place]
