"""What every classifier has in common."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin

from facebench.methods.validation import checked_rows, checked_training


class Classifier(ClassifierMixin, BaseEstimator):
    """Decides by the highest of `class_scores`; a tie goes to the first of `classes_`."""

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
        rows, self.classes_, person = checked_training(self, X, y)
        return rows, person

    def _test_data(self, X: ArrayLike) -> np.ndarray:
        """X in float64, checked against the fit."""
        return checked_rows(self, X)
