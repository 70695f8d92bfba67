"""Checks on the arrays that estimators are given."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted, validate_data

from facebench.errors import FacebenchError
from facebench.parameters import check_parameters

LEAST_NORM, MOST_NORM = 1e-100, 1e100  # between these, squares neither underflow nor overflow
_AS_FLOATS = {"dtype": np.float64, "ensure_all_finite": False}  # _in_range does it faster


def checked_unlabelled(estimator: BaseEstimator, X: ArrayLike) -> np.ndarray:
    """Training rows in float64."""
    check_parameters(estimator)
    return _in_range(estimator, validate_data(estimator, X, **_AS_FLOATS))


def checked_training(
    estimator: BaseEstimator, X: ArrayLike, y: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Training rows in float64, the sorted classes, and each row's position among them."""
    check_parameters(estimator)
    rows, labels = validate_data(estimator, X, y, **_AS_FLOATS)
    # Doubled, since scikit-learn warns when most classes have one row. Here that is normal.
    check_classification_targets(labels.repeat(2))
    classes, person = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise FacebenchError(
            f"{type(estimator).__name__} needs at least two people, "
            f"but the training images hold one class, '{classes[0]}'"
        )
    if classes.dtype == object:  # text from pandas, which could not be saved without pickle
        classes = classes.astype(str)
    return _in_range(estimator, rows), classes, person


def checked_rows(estimator: BaseEstimator, X: ArrayLike) -> np.ndarray:
    """X in float64, with the features that `estimator` was fitted to."""
    check_is_fitted(estimator)
    rows = validate_data(estimator, X, reset=False, **_AS_FLOATS)
    return _in_range(estimator, rows)


def _in_range(estimator: BaseEstimator, rows: np.ndarray) -> np.ndarray:
    name = type(estimator).__name__
    with np.errstate(over="ignore"):
        norm = np.linalg.norm(rows)
    if not LEAST_NORM <= norm <= MOST_NORM and rows.any():
        assert_all_finite(rows, input_name="X")
        raise FacebenchError(
            f"{name} needs data whose norm is between {LEAST_NORM:g} and {MOST_NORM:g}; rescale it"
        )
    if estimator.__sklearn_tags__().input_tags.positive_only and rows.min() < 0:
        raise FacebenchError(
            f"Negative values in data passed to {name} (the least is {rows.min():.3g}), which "
            "needs intensities or counts; remove any earlier step that centres or standardises"
        )
    return rows
