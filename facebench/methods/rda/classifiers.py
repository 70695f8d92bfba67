"""RDA at one setting, and RDACV, which chooses the setting by leave-one-out."""

from itertools import product
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.special import log_softmax

from facebench.errors import FacebenchError
from facebench.methods.base import Classifier
from facebench.methods.rda.covariances import Covariances, Setting
from facebench.methods.rda.holdout import held_out_errors
from facebench.methods.rda.statistics import Statistics, class_statistics
from facebench.parameters import Fraction, Positive

GridAxis = Annotated[tuple[Fraction, ...], Field(min_length=1, max_length=101)]
Priors = tuple[Positive, ...] | None
DEFAULT_GRID = (1e-4, 0.25, 0.5, 0.75, 1)


class _Discriminant(Classifier):
    """A fitted RDA: `pooling_`, `shrinkage_`, `priors_` and an attribute for each statistic."""

    priors: Priors

    def class_scores(self, X: ArrayLike) -> np.ndarray:
        """-D_k / 2, shape (n, classes): the log posterior, up to a constant for each row."""
        rows = self._test_data(X)
        statistics = Statistics(*(getattr(self, f"{name}_") for name in Statistics._fields))
        covariances = Covariances(statistics, [(self.pooling_, self.shrinkage_)], self.priors_)
        with np.errstate(over="ignore", invalid="ignore"):
            scores = covariances.scores(rows)
        if not np.isfinite(scores).all():
            raise FacebenchError("X is too large beside the training rows; use the same scale")
        return scores

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        return log_softmax(self.class_scores(X), axis=1)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return np.exp(self.predict_log_proba(X))

    def _given_priors(self) -> np.ndarray | None:
        if self.priors is None:
            return None
        priors = np.array(self.priors, dtype=np.float64)
        if len(priors) != len(self.classes_):
            raise FacebenchError(
                f"priors has {len(priors)} value(s), but there are {len(self.classes_)} classes"
            )
        return priors / priors.sum()

    def _keep(self, statistics: Statistics, setting: Setting, priors: np.ndarray | None) -> Self:
        self.pooling_, self.shrinkage_ = setting
        self.priors_ = statistics.counts / statistics.counts.sum() if priors is None else priors
        for name, value in statistics._asdict().items():
            setattr(self, f"{name}_", value)
        return self


class RDA(_Discriminant):
    """Regularised discriminant analysis: Gaussian classes with blended, shrunken covariances.

    With S_k the scatter of class k's n_k rows, S and n their sums, and X of shape (n, p),

        C_k     = [(1 - pooling) S_k + pooling S] / [(1 - pooling) n_k + pooling n]
        Sigma_k = (1 - shrinkage) C_k + shrinkage trace(C_k) I / p
        D_k(x)  = (x - mean_k)' Sigma_k^-1 (x - mean_k) + ln |Sigma_k| - 2 ln prior_k

    and the smallest D_k wins (Friedman, 1989). `priors` are weights in the order of `classes_`;
    by default, the class sizes. No p x p matrix is formed when n < p.
    """

    def __init__(
        self, pooling: Fraction = 0.5, shrinkage: Fraction = 0.25, priors: Priors = None
    ) -> None:
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.priors = priors

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, person = self._training_data(X, y)
        priors = self._given_priors()
        statistics, _ = class_statistics(rows, person)
        setting = float(self.pooling), float(self.shrinkage)
        if (singular := _singular(statistics, setting)).any():
            raise FacebenchError(
                f"RDA's covariance for class '{self.classes_[singular.argmax()]}' is "
                f"singular at pooling {self.pooling:g} and shrinkage {self.shrinkage:g}: "
                + _remedy(statistics, setting)
            )
        return self._keep(statistics, setting, priors)


class RDACV(_Discriminant):
    """RDA with its pooling and shrinkage chosen by exact leave-one-out.

    `loo_errors_[i, j]` counts the rows that `RDA(pooling[i], shrinkage[j], priors)` gets wrong when
    it is fitted without them. It is `inf` where any of those fits is singular. `pooling_` and
    `shrinkage_` have the fewest errors; ties go to the largest pooling, then the largest shrinkage.
    """

    # The parameters that `fit` chooses. Each choice is kept under that name and an underscore.
    selects: tuple[str, ...] = ("pooling", "shrinkage")

    def __init__(
        self,
        pooling: GridAxis = DEFAULT_GRID,
        shrinkage: GridAxis = DEFAULT_GRID,
        priors: Priors = None,
    ) -> None:
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.priors = priors

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows that share a value of `groups`, as an image and its copies do, leave together."""
        rows, person = self._training_data(X, y)
        priors = self._given_priors()
        group = np.arange(len(rows)) if groups is None else _numbered(groups, person)
        settings = list(product(map(float, self.pooling), map(float, self.shrinkage)))
        errors, statistics = held_out_errors(rows, person, group, settings, priors)
        if errors.min() == np.inf:
            raise FacebenchError(
                "RDACV's covariances are singular at every grid point once an image is held out: "
                + _grid_remedy(statistics, max(settings))
            )
        self.loo_errors_ = errors.reshape(len(self.pooling), len(self.shrinkage))
        best = max(settings[point] for point in np.flatnonzero(errors == errors.min()))
        return self._keep(statistics, best, priors)


def _numbered(groups: ArrayLike, person: np.ndarray) -> np.ndarray:
    """Each row's group, numbered from 0."""
    groups = np.asarray(groups)
    if groups.shape != person.shape:
        raise FacebenchError(f"groups has shape {groups.shape}, but there are {len(person)} rows")
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    if (mixed := person != person[first][group]).any():
        raise FacebenchError(f"group '{groups[mixed][0]}' holds rows of more than one class")
    return group


def _singular(statistics: Statistics, setting: Setting) -> np.ndarray:
    """For each class, whether its covariance is singular."""
    return Covariances(statistics, [setting], None).singular[:, 0]


def _remedy(statistics: Statistics, setting: Setting) -> str:
    """Which parameter to raise, found by trying each at its largest."""
    if _singular(statistics, (1, 1)).any():
        return "no class has two different rows, so use the nearest mean instead"
    pooling, shrinkage = setting
    raised = {"pooling": (1, shrinkage), "shrinkage": (pooling, 1)}
    enough = [name for name, cure in raised.items() if not _singular(statistics, cure).any()]
    return f"raise {' or '.join(enough) or 'both pooling and shrinkage'}"


def _grid_remedy(statistics: Statistics, most_regular: Setting) -> str:
    if _singular(statistics, most_regular).any():
        return _remedy(statistics, most_regular)
    return "raise pooling and shrinkage, or give more people a second image"
