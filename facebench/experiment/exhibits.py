"""What figures show of a fitted model, besides its measures."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import subspace_angles

from facebench.errors import FacebenchError
from facebench.experiment import foreign
from facebench.experiment.kinds import Step
from facebench.experiment.training import Fit
from facebench.experiment.views import Chain

PICTURES = 10
MAP_SIDE = 300

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Exhibitor:
    """Each method is named after a kind of figure, and gives nothing for a model that lacks it."""

    fit: Fit
    test: np.ndarray
    degradation: Chain

    def arrays(self, kinds: tuple[str, ...]) -> Arrays:
        made = {kind: getattr(self, kind)() for kind in kinds}
        return {f"{kind}/{name}": array for kind in kinds for name, array in made[kind].items()}

    def gallery(self) -> Arrays:
        return self._one_of_each(self.fit.training.images, self.fit.training.degradation)

    def probes(self) -> Arrays:
        return self._one_of_each(self.test, self.degradation)

    def vectors(self) -> Arrays:
        training, vectors = self.fit.training, getattr(self.fit.estimators[0], "components_", None)
        sample = training.images[:1]
        shape = training.views.stacked(sample, training.degradation, [self.fit.operations]).shape
        if vectors is None or len(shape) != 3:
            return {}
        return {"images": vectors[:PICTURES].reshape(-1, *shape[1:]).astype(np.float32)}

    def surface(self) -> Arrays:
        classifier = self.fit.estimators[-1]
        if not hasattr(classifier, "loo_errors_"):
            return {}
        errors = np.asarray(classifier.loo_errors_, dtype=float)
        return {
            "errors": np.where(np.isfinite(errors) & (errors >= 0), errors, np.nan),
            "pooling": np.atleast_1d(classifier.pooling),
            "shrinkage": np.atleast_1d(classifier.shrinkage),
            "chosen": np.array([classifier.pooling_, classifier.shrinkage_]),
        }

    def projection(self) -> Arrays:
        training = self.fit.training
        faces, points = training.views.faces, self.fit.features(self.test, self.degradation)
        if points.shape[1] < 2:
            return {}
        trained = self.fit.training_features()
        person = np.resize(faces.person[training.images], len(trained))
        means = np.array([trained[person == each, :2].mean(axis=0) for each in training.enrolled])
        known = np.isin(faces.person[self.test], training.enrolled)
        arrays = {
            "points": points[known, :2],
            "person": training.enrolled.searchsorted(faces.person[self.test][known]),
            "means": means,
            "people": np.array(training.people),
        }
        if points.shape[1] > 2:  # Then decisions are not a map of the plane.
            return arrays
        low, high = np.r_[points, means].min(axis=0), np.r_[points, means].max(axis=0)
        x, y = np.linspace(low - 0.1 * (high - low), high + 0.1 * (high - low), MAP_SIDE).T
        plane = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
        scores = foreign.class_scores(self.fit.estimators[-1], plane, training.people)
        decided = scores.argmax(axis=1).reshape(MAP_SIDE, MAP_SIDE)
        return arrays | {"x": x, "y": y, "decided": decided.astype(np.min_scalar_type(len(means)))}

    def _one_of_each(self, images: np.ndarray, degradation: Chain) -> Arrays:
        views = self.fit.training.views
        _, first = np.unique(views.faces.person[images], return_index=True)
        shown = views.stacked(images[first[:PICTURES]], degradation, [()])
        return {"images": shown.astype(np.float32)}


def angle_between(fit: Fit, reference: Step) -> float:
    """The largest principal angle, in degrees, from the model's projection to `reference`."""
    other = fit.training.fit_alone(reference, fit.training_features(depth=1))
    vectors = [getattr(each, "components_", None) for each in (fit.estimators[0], other)]
    if vectors[0] is None or vectors[1] is None:
        raise FacebenchError(
            "measures.angle_to compares two projections, and needs one as features"
        )
    # Rounded, since the last digits depend on how many threads did the sums.
    return round(float(np.degrees(subspace_angles(vectors[0].T, vectors[1].T).max())), 6)
