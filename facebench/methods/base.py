"""What estimators have in common: checks on their arrays, and the bases of their two families."""

import copy
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    assert_all_finite,
    check_array,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from facebench.errors import FacebenchError
from facebench.parameters import Count, check_parameters, checked

Components = Count | Literal["c-1"] | None  # None is all that exist; c is the number of people

# Weights this close in size count as equal. Mirrored images give exact ties.
TIE = 1e-6

LEAST_NORM, MOST_NORM = 1e-100, 1e100  # between these, squares neither underflow nor overflow


class Classifier(ClassifierMixin, BaseEstimator):
    """Decides by the highest of `class_scores`; a tie goes to the first of `classes_`."""

    _needs_two = True  # people

    def class_scores(self, X: ArrayLike) -> np.ndarray:
        """Shape (n, classes), in the order of `classes_`. Higher is better."""
        raise NotImplementedError

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.class_scores(X).argmax(axis=1)
        return self.classes_[best]

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The class scores or, as scikit-learn expects of two classes, the second's lead."""
        scores = self.class_scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def _training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Check the parameters and data, and set `classes_`.

        Gives X in float64 and, for each row, its class's position in `classes_`.
        """
        rows, self.classes_, person = checked_training(self, X, y, self._needs_two)
        return rows, person

    def _test_data(self, X: ArrayLike) -> np.ndarray:
        """X in float64, checked against the fit."""
        return checked_rows(self, X)


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Maps a row x to W(x - mean) or, without `center`, to Wx.

    Fitted attributes:
        components_: W, shape (k, d), best first. Rows have unit length, and the weight of largest
            size in each is positive (the first such weight, in a tie).
        mean_: the training mean, shape (d,).
        max_components_: how many components the training data has.
        n_classes_: the number of people, or 0 if no labels were given.
    """

    n_components: Components
    center: bool
    components_: np.ndarray
    mean_: np.ndarray
    max_components_: int
    n_classes_: int

    def transform(self, X: ArrayLike) -> np.ndarray:
        features = self._project(checked_rows(self, X))
        if self.center:
            features -= self.components_ @ self.mean_
        return features

    def truncated(self, n_components: Components) -> Self:
        """A fitted copy, the same as fitting again with this `n_components`."""
        check_is_fitted(self)
        smaller = copy.copy(self)
        smaller.n_components = n_components
        count = smaller._count()
        if count > len(self.components_):
            raise FacebenchError(
                f"n_components is {n_components}, but this {type(self).__name__} kept only "
                f"{len(self.components_)} of its {self.max_components_}; fit it again"
            )
        smaller.components_ = self.components_[:count]
        return smaller

    def adopt(self, vectors: np.ndarray, mean: np.ndarray, n_classes: int) -> Self:
        """Become fitted, from all the vectors that a fit would find. They are scaled in place."""
        self.components_ = canonical(self._wanted(vectors, n_classes))
        self.mean_, self.n_features_in_ = mean, len(mean)
        return self

    def _project(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self.components_.T

    def _wanted(self, vectors: np.ndarray, n_classes: int) -> np.ndarray:
        """Of all the vectors that a fit found, the leading `n_components`."""
        if not len(vectors):
            raise FacebenchError(
                f"{type(self).__name__} finds no component: the training images, "
                "or the people's mean images, are all the same"
            )
        self.max_components_, self.n_classes_ = len(vectors), n_classes
        return vectors[: self._count()]

    def _count(self) -> int:
        count = checked(type(self), "n_components", self.n_components)
        asked = f"n_components is {count}"
        if count == "c-1":
            if self.n_classes_ < 2:
                raise FacebenchError(f"{asked}, which needs the labels of at least two people")
            count = self.n_classes_ - 1
            asked += f" = {count}"
        if count is not None and count > self.max_components_:
            raise FacebenchError(
                f"{asked}, but {type(self).__name__} has at most {self.max_components_} "
                "on these training images"
            )
        return int(count or self.max_components_)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)


def canonical(vectors: np.ndarray) -> np.ndarray:
    """Give each row unit length and the sign that `Projection` describes, in place."""
    highest, lowest = vectors.max(axis=1), vectors.min(axis=1)
    signs = np.where(highest > -lowest, 1.0, -1.0)
    for row in np.flatnonzero(np.abs(highest + lowest) < TIE * highest):
        first = np.argmax(np.abs(vectors[row]) > (1 - TIE) * highest[row])
        signs[row] = np.sign(vectors[row, first])
    vectors *= (signs / np.sqrt(np.vecdot(vectors, vectors)))[:, None]
    return vectors


def checked_unlabelled(estimator: BaseEstimator, X: ArrayLike) -> np.ndarray:
    """Training rows in float64."""
    check_parameters(estimator)
    return _in_range(estimator, _as_rows(estimator, X, reset=True))


def checked_training(
    estimator: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike | None,
    needs_two: bool = True,
    dtype: type = np.float64,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Training rows, the sorted classes, and each row's position among them."""
    check_parameters(estimator)
    rows = _as_rows(estimator, X, reset=True, dtype=dtype)
    labels = _as_labels(estimator, y)
    if len(labels) != len(rows):
        raise FacebenchError(
            f"{type(estimator).__name__} was given {len(rows)} images but {len(labels)} labels"
        )
    classes, person = np.unique(labels, return_inverse=True)
    if needs_two and len(classes) < 2:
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
    return _in_range(estimator, _as_rows(estimator, X, reset=False))


def _as_rows(
    estimator: BaseEstimator, X: ArrayLike, reset: bool, dtype: type = np.float64
) -> np.ndarray:
    """A row for each image. A stack of images, such as (n, h, w), is flattened."""
    if type(X) is np.ndarray and X.dtype == dtype and X.ndim > 1 and X.size:
        array = X  # check_array would find nothing to do, and takes longer than a small fit
    else:
        array = check_array(
            X, dtype=dtype, allow_nd=True, ensure_all_finite=False, estimator=estimator
        )
    rows = array.reshape(len(array), -1) if array.ndim > 2 else array
    # This counts the features, and reads their names if X is a data frame.
    validate_data(estimator, rows if array.ndim > 2 else X, reset=reset, skip_check_array=True)
    return rows


def _as_labels(estimator: BaseEstimator, y: ArrayLike | None) -> np.ndarray:
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "iuU":
        return y
    if y is None:
        raise FacebenchError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None"
        )
    labels = column_or_1d(y, warn=True)
    assert_all_finite(labels, input_name="y")
    # Doubled, since scikit-learn warns when most classes have one row. Here that is normal.
    check_classification_targets(labels.repeat(2))
    return labels


def _in_range(estimator: BaseEstimator, rows: np.ndarray) -> np.ndarray:
    name = type(estimator).__name__
    with np.errstate(over="ignore"):
        norm = float(np.linalg.norm(rows))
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
