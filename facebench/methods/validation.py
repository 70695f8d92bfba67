"""Checks on the arrays that estimators are given."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from facebench.errors import FacebenchError
from facebench.parameters import check_parameters


def checked_training(
    estimator: BaseEstimator, X: ArrayLike, y: ArrayLike
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """X in float64, the sorted classes, and each row's position among them."""
    check_parameters(estimator)
    rows, labels = validate_data(estimator, X, y, dtype=np.float64)
    classes, person = _classes(labels)
    if len(classes) < 2:
        raise FacebenchError(
            f"{type(estimator).__name__} needs at least two people, "
            f"but the training images hold one class, '{classes[0]}'"
        )
    return rows, classes, person


def _classes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # Only labels of doubtful type go to scikit-learn, which warns when most classes have one
    # or two rows. Here that is the normal case.
    if labels.dtype.kind not in "biuU":
        kind = type_of_target(labels[:, None].repeat(3), input_name="y")
        if kind not in ("binary", "multiclass"):
            raise FacebenchError(f"Unknown label type: {kind}; labels are text or whole numbers")
    classes, person = np.unique(labels, return_inverse=True)
    # Text from pandas comes as objects, which cannot be saved without pickle.
    return classes.astype(str) if classes.dtype == object else classes, person


def checked_rows(estimator: BaseEstimator, X: ArrayLike) -> np.ndarray:
    """X in float64, with the features that `estimator` was fitted to."""
    check_is_fitted(estimator)
    return validate_data(estimator, X, dtype=np.float64, reset=False)
