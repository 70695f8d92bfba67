"""What figures show of a trial besides its measures. Each array is named `<figure kind>/<name>`."""

import numpy as np
from scipy.linalg import subspace_angles

from facebench.errors import FacebenchError
from facebench.model.features import fitted_to
from facebench.model.images import ImageSet
from facebench.model.model import Model
from facebench.model.steps import Step
from facebench.results.outcome import Arrays

PICTURES = 10
MAP_SIDE = 300
MAX_MAPPED_PEOPLE = 40
FEW_VALUES = 100  # Data this small is cheap to project even where no transformer has done so.


def exhibits_of(model: Model, gallery: ImageSet, probes: ImageSet, with_vectors: bool) -> Arrays:
    """Small exhibits are made whether or not a figure asks, so that adding one fits nothing."""
    if model.fusion is not None:  # Its experts have no one space of features.
        return {}
    exhibits = _named("surface", _surface(model))
    if len(probes.positions) and (
        model.experts[0].embedding.learnt or np.prod(model.size) <= FEW_VALUES
    ):
        exhibits |= _named("projection", _projection(model, gallery, probes))
    return exhibits | (_named("vectors", _vectors(model, gallery)) if with_vectors else {})


def _named(kind: str, arrays: Arrays) -> Arrays:
    return {f"{kind}/{name}": array for name, array in arrays.items()}


def angle_between(model: Model, train: ImageSet, reference: Step) -> float:
    """The largest principal angle, in degrees, from the model's projection to `reference`."""
    own, other = None if model.fusion else _components(model), None
    if own is not None:
        rows = model.experts[0].embedding.learnt[0].before.features(train)
        other = getattr(fitted_to(train, reference, rows), "components_", None)
    if own is None or other is None:
        raise FacebenchError(
            "measures.angle_to compares two projections, and needs one as features"
        )
    # Rounded, since the last digits depend on how many threads did the sums.
    return round(float(np.degrees(subspace_angles(own.T, other.T).max())), 6)


def _components(model: Model) -> np.ndarray | None:
    learnt = model.experts[0].embedding.learnt
    return getattr(learnt[0].estimator, "components_", None) if learnt else None


def _vectors(model: Model, gallery: ImageSet) -> Arrays:
    shape = gallery.at(gallery.positions[:1]).pixels(model.experts[0].embedding.operations).shape
    if (vectors := _components(model)) is None or len(shape) < 3:
        return {}
    return {"images": vectors[:PICTURES].reshape(-1, *shape[1:3]).astype(np.float32)}


def _surface(model: Model) -> Arrays:
    classifier = model.experts[0].matcher.classifier
    if not hasattr(classifier, "loo_errors_"):
        return {}
    errors = np.asarray(classifier.loo_errors_, dtype=float)
    return {
        "errors": np.where(np.isfinite(errors) & (errors >= 0), errors, np.nan),
        "pooling": np.atleast_1d(classifier.pooling),
        "shrinkage": np.atleast_1d(classifier.shrinkage),
        "chosen": np.array([classifier.pooling_, classifier.shrinkage_]),
    }


def _projection(model: Model, gallery: ImageSet, probes: ImageSet) -> Arrays:
    probes = model.intake.prepared(probes).batches()[0]
    embedding = model.experts[0].embedding
    points = embedding.features(probes)
    if points.shape[1] < 2:
        return {}
    column = {label: index for index, label in enumerate(model.people)}
    shown = np.array([column.get(label, -1) for label in probes.labels.tolist()])
    means = embedding.means(gallery)[:, :2]
    arrays = {
        "points": points[shown >= 0, :2],
        "person": shown[shown >= 0],
        "means": means,
        "people": np.array(model.people),
    }
    if points.shape[1] > 2 or len(means) > MAX_MAPPED_PEOPLE:  # Then decisions are no map.
        return arrays
    low, high = np.r_[points, means].min(axis=0), np.r_[points, means].max(axis=0)
    margin = 0.1 * (high - low)
    # Where no feature is negative, the classifier may refuse one that is.
    start = np.where(low >= 0, np.maximum(low - margin, 0), low - margin)
    x, y = np.linspace(start, high + margin, MAP_SIDE).T
    plane = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    decided = model.experts[0].matcher.scores(plane).argmax(axis=1).reshape(MAP_SIDE, MAP_SIDE)
    return arrays | {"x": x, "y": y, "decided": decided.astype(np.uint8)}
