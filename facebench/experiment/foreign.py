"""Fitting and scoring any scikit-learn estimator, not only ours."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from facebench.errors import FacebenchError
from facebench.experiment.kinds import Step
from facebench.randomness import Draw


def fitted(step: Step, rows: np.ndarray, labels: np.ndarray, images: np.ndarray, draw: Draw) -> Any:
    """`images` says which image each row is a copy of."""
    estimator = step.make()
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    for name, value in parameters.items():
        if name.split("__")[-1] == "random_state" and value is None:
            estimator.set_params(**{name: int(draw.generator("fit", name).integers(2**31))})
    has_copies = len(np.unique(images)) < len(images)
    groups = dict.fromkeys(_group_parameters(estimator) if has_copies else [], images)
    estimator.fit(_lent(rows, estimator), labels, **groups)
    return estimator


def transformed(estimator: Any, rows: np.ndarray) -> np.ndarray:
    result = estimator.transform(_lent(rows, estimator))
    return np.asarray(result.toarray() if sparse.issparse(result) else result, dtype=np.float64)


def class_scores(classifier: Any, rows: np.ndarray, people: list[str]) -> np.ndarray:
    """A column for each of `people`, with the classifier's own decision highest."""
    column = {label: index for index, label in enumerate(people)}
    classes = getattr(classifier, "classes_", sorted(people))
    scores = np.empty((len(rows), len(people)))
    scores[:, [column[label] for label in classes]] = _own_scores(classifier, rows, len(people))
    if np.isnan(scores).any():
        raise FacebenchError(f"{type(classifier).__name__} gave NaN scores")
    if not hasattr(classifier, "class_scores"):
        decided = np.array([column[label] for label in classifier.predict(rows.copy())])
        differs = scores.argmax(axis=1) != decided
        best = scores.max(axis=1)[differs]
        scores[differs, decided[differs]] = np.where(best == 0, 1, np.nextafter(best, np.inf))
    return scores


def _group_parameters(estimator: Any) -> list[str]:
    """Where to tell an estimator that cross-validates which rows must stay together."""
    if isinstance(estimator, Pipeline):
        return [
            f"{name}__{key}" for name, step in estimator.steps for key in _group_parameters(step)
        ]
    return ["groups"] if has_fit_parameter(estimator, "groups") else []


def _own_scores(classifier: Any, rows: np.ndarray, people: int) -> np.ndarray:
    for method in ("class_scores", "decision_function", "predict_proba"):
        if hasattr(classifier, method):
            scores = np.asarray(getattr(classifier, method)(_lent(rows, classifier)))
            scores = np.c_[-scores, scores] if scores.ndim == 1 else scores
            if scores.shape[1] == people:
                return scores
    return np.zeros((len(rows), people))


def _lent(rows: np.ndarray, estimator: Any) -> np.ndarray:
    """Trials share their rows, and only our own estimators are known to leave them unchanged."""
    return rows if type(estimator).__module__.startswith("facebench.") else rows.copy()
