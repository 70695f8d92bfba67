"""Classifiers that choose the nearest class mean, or the nearest training image."""

from collections.abc import Callable
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from facebench.methods.base import Classifier, checked_training
from facebench.methods.distances import (
    chi_squares,
    cosines,
    in_blocks,
    reciprocal_or_zero,
    squared_distances,
    squared_lengths,
)
from facebench.methods.scatter import class_averages

CACHED = 2**15  # floats in an array that, with one like it, stays in a core's own cache
MANY_ROWS = 10_000

Metric = Literal["euclidean", "cosine", "chi_square"]
Comparison = Callable[[np.ndarray, np.ndarray], np.ndarray]
Best = Callable[[np.ufunc, np.ndarray], np.ndarray]


class _Nearest(Classifier):
    """Scores a person by their best reference: its cosine, or minus its distance.

    More than MANY_ROWS references in float32 stay so, which halves both memory and time. Their
    `classes_` come in the order of their first rows, so that scores need no rearranging.
    """

    _needs_two = False  # A template can be compared with nobody else enrolled.

    def __init__(self, metric: Metric = "euclidean") -> None:
        self.metric = metric

    def compare(self, first: ArrayLike, second: ArrayLike) -> np.ndarray:
        """For each row of `second`, its score if that row of `first` alone were enrolled."""
        a, b = self._test_data(first), self._test_data(second)
        if self.metric == "cosine":
            lengths = np.sqrt(squared_lengths(a)) * np.sqrt(squared_lengths(b))
            return np.vecdot(a, b) * reciprocal_or_zero(lengths)
        if self.metric == "chi_square":
            return -np.vecdot((a - b) ** 2, reciprocal_or_zero(a + b))
        return -np.sqrt(squared_lengths(a - b))

    def _training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        if self.metric == "chi_square" or not _stays_single(X):
            return super()._training_data(X, y)
        rows, classes, person = checked_training(self, X, y, self._needs_two, np.float32)
        order = np.argsort(np.unique(person, return_index=True)[1])
        self.classes_ = classes[order]
        return rows, np.argsort(order)[person]

    def _scores(self, X: np.ndarray, references: np.ndarray, person: np.ndarray) -> np.ndarray:
        best, has_choice = _best_of_each(person), len(person) > len(self.classes_)

        def compared(by: Comparison, probes: np.ndarray) -> np.ndarray:
            # `best` is quickest where each reference's values lie together in memory.
            return by(references, probes).T if has_choice else by(probes, references)

        def score(probes: np.ndarray) -> np.ndarray:
            if self.metric == "cosine":
                return best(np.maximum, compared(cosines, probes))
            if self.metric == "chi_square":
                return -best(np.minimum, chi_squares(probes, references))
            squares = best(np.minimum, compared(squared_distances, probes))
            return np.negative(np.sqrt(squares, out=squares), out=squares)

        copied = references.shape[1] + 3 * len(references) if self.metric == "chi_square" else 0
        floats_each = len(references) * has_choice + copied  # beside those of the result
        return in_blocks(score, X.astype(references.dtype, copy=False), floats_each)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.metric == "chi_square"
        return tags


class NearestMean(_Nearest):
    """The person whose mean is nearest, by Euclidean distance, cosine or chi-square.

    `means_` has a row for each of `classes_`.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, person = self._training_data(X, y)
        if rows.dtype == np.float32 and len(rows) == len(self.classes_):
            self.means_ = rows  # Many people with a row each, in order, need no copy.
        else:
            self.means_ = class_averages(person).astype(rows.dtype, copy=False) @ rows
        return self

    def class_scores(self, X: ArrayLike) -> np.ndarray:
        return self._scores(self._test_data(X), self.means_, np.arange(len(self.means_)))


class NearestNeighbor(_Nearest):
    """The person with the nearest training image, by Euclidean distance, cosine or chi-square.

    As in scikit-learn's neighbours, `rows_` is X itself, not a copy, when X is float64.
    `person_` gives each row's position in `classes_`.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.rows_, self.person_ = self._training_data(X, y)
        return self

    def class_scores(self, X: ArrayLike) -> np.ndarray:
        return self._scores(self._test_data(X), self.rows_, self.person_)


def _stays_single(X: ArrayLike) -> bool:
    if not isinstance(X, np.ndarray) or X.dtype != np.float32 or len(X) <= MANY_ROWS:
        return False
    return bool(1e-9 < max(X.max(), -X.min()) < 1e9)  # Squares must be within its range too.


def _best_of_each(person: np.ndarray) -> Best:
    """A function that reduces a column for each reference to a column for each person."""
    if np.array_equal(person, np.arange(len(person))):
        return lambda better, values: values
    order, counts = np.argsort(person, kind="stable"), np.bincount(person)
    starts = counts.cumsum() - counts

    def best(better: np.ufunc, values: np.ndarray) -> np.ndarray:
        result = np.empty((len(values), len(counts)), values.dtype)
        for count in np.unique(counts).tolist():  # People with as many references go together.
            people = np.flatnonzero(counts == count)
            step = max(16, CACHED // (count * len(values)))
            for some in np.split(people, range(step, len(people), step)):
                theirs = order[starts[some, None] + np.arange(count)]
                result[:, some] = better.reduce(_rows_at(values.T, theirs), axis=1).T
        return result

    return best


def _rows_at(rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`rows[places]`, with no copy if the places follow one another."""
    if (np.diff(places.ravel()) == 1).all():
        return rows[places.flat[0] : places.flat[-1] + 1].reshape(*places.shape, -1)
    return rows[places]
