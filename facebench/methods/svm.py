"""Support vector machines, one for each pair of people."""

import warnings
from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.sparse import csr_array

from facebench.errors import FacebenchError
from facebench.methods.base import Classifier
from facebench.methods.distances import in_blocks, squared_distances, squared_lengths
from facebench.methods.scatter import mean_row
from facebench.parameters import Positive

# Where classes overlap, libsvm's time grows with C.
Penalty = Annotated[Positive, Field(le=1e6)]

KERNEL_ROWS = 3000  # the side of the largest kernel matrix that is formed: 72 MB
PRIMES = (7, 11, 17, 29, 47)  # see _batches
MOST_PEOPLE = 2000  # two million machines


class SVM(Classifier):
    """A linear or RBF support vector machine for each pair of people, and a vote among them.

    The kernel is x.z or exp(-gamma |x - z|^2); "scale" sets gamma to 1 / (d var(X)). The scores are
    those of scikit-learn's SVC(break_ties=True), which does the training: a person's votes, plus
    their summed margins squeezed into (-1/3, 1/3).

    Fitted attributes:
        support_vectors_: shape (s, d), by class; `n_support_` counts those of each class.
        weights_: shape (s, c), each vector's dual weight for its own class against each other.
        intercepts_: shape (c, c), antisymmetric, in favour of the row's class against the column's.
        gamma_: the gamma in use.
    """

    def __init__(
        self,
        kernel: Literal["linear", "rbf"] = "linear",
        C: Penalty = 1.0,
        gamma: Positive | Literal["scale"] = "scale",
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.gamma = gamma

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, person = self._training_data(X, y)
        count = len(self.classes_)
        if count > MOST_PEOPLE:
            raise FacebenchError(
                f"SVM trains a machine for each pair of people, and takes at most {MOST_PEOPLE} "
                f"people, not {count}; use a nearest mean or nearest neighbour"
            )
        self.gamma_ = self._gamma(rows)
        order = np.argsort(person, kind="stable")
        weights, self.intercepts_ = np.zeros((len(rows), count)), np.zeros((count, count))
        for people in _batches(np.bincount(person)):
            members = order[np.isin(person[order], people)]
            support, duals, intercepts = self._train(rows[members], person[members])
            weights[np.ix_(members[support], people)] = duals
            self.intercepts_[np.ix_(people, people)] = intercepts
        support = order[np.count_nonzero(weights, axis=1)[order] > 0]
        self.weights_ = weights = weights[support]
        self.support_vectors_ = rows[support]
        self.n_support_ = np.bincount(person[support], minlength=count)
        return self

    def class_scores(self, X: ArrayLike) -> np.ndarray:
        probes = self._test_data(X)
        return in_blocks(self._scores, probes, len(self.weights_) + 6 * len(self.classes_))

    def _gamma(self, rows: np.ndarray) -> float:
        if self.kernel == "linear":
            return 0.0
        if self.gamma != "scale":
            return float(self.gamma)
        squares, mean = squared_lengths(rows).mean(), mean_row(rows).mean()
        spread = float(squares - rows.shape[1] * mean**2)  # d var(X), with no copy of X
        if spread < 1e-3 * squares:  # Too many digits cancelled.
            spread = rows.shape[1] * float(rows.var())
        return 1 / spread if spread >= np.finfo(np.float64).tiny else 1.0

    def _kernel(self, probes: np.ndarray, references: np.ndarray) -> np.ndarray:
        if self.kernel == "linear":
            return probes @ references.T
        exponents = squared_distances(probes, references)
        exponents *= -self.gamma_
        return np.exp(exponents, out=exponents)

    def _train(self, rows: np.ndarray, person: np.ndarray) -> tuple[np.ndarray, ...]:
        """The support vectors' positions, `weights_` and `intercepts_`, among these people."""
        from sklearn.svm import SVC

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes")
            if len(rows) <= KERNEL_ROWS:  # one matrix product is far faster than libsvm's kernel
                machine = SVC(kernel="precomputed", C=self.C).fit(self._kernel(rows, rows), person)
            else:
                machine = SVC(kernel=self.kernel, C=self.C, gamma=self.gamma_).fit(rows, person)
        count = len(machine.classes_)
        # SVC leaves out each vector's own class, and reverses the signs if there are two classes.
        others = machine.classes_ != person[machine.support_, None]
        weights, intercepts = np.zeros(others.shape), np.zeros((count, count))
        weights[others] = np.abs(machine.dual_coef_).T.ravel()
        intercepts[np.triu_indices(count, 1)] = machine.intercept_ * (-1 if count == 2 else 1)
        return machine.support_, weights, intercepts - intercepts.T

    def _scores(self, probes: np.ndarray) -> np.ndarray:
        kernel = self._kernel(self.support_vectors_, probes)
        count, ends = len(self.classes_), np.r_[0, self.n_support_.cumsum()]
        vectors = np.arange(ends[-1])
        # A margin is what one person's vectors give against the other, less the reverse.
        own = csr_array((self.weights_.sum(axis=1), vectors, ends), shape=(count, ends[-1]))
        sums = own @ kernel - self.weights_.T @ kernel + self.intercepts_.sum(axis=1, keepdims=True)
        if count == 2:
            return sums.T / 2  # so that decision_function is the one margin

        # Each person starts with the votes against all earlier ones, and gives back those lost.
        votes = np.arange(count, dtype=np.int16)[:, None].repeat(len(probes), axis=1)
        for one, (start, stop) in enumerate(pairwise(ends[:-1])):
            later = slice(one + 1, None)
            rivals = csr_array(
                (self.weights_[stop:, one], vectors[stop:], ends[later] - stop),
                shape=(count - one - 1, ends[-1]),
            )
            margins = self.weights_[start:stop, later].T @ kernel[start:stop]
            margins -= rivals @ kernel
            wins = margins >= -self.intercepts_[one, later, None]
            votes[one] += wins.sum(axis=0, dtype=np.int16)
            votes[later] -= wins
        return (votes + sums / (3 * (np.abs(sums) + 1))).T


def _batches(sizes: np.ndarray) -> Iterator[np.ndarray]:
    """Sets of people, each small enough for a kernel matrix, that between them hold every pair.

    A pair's machine depends on those two people alone, so batches do not change it. People are put
    at the points of a q x q grid, and each line (modulo the prime q) is a batch. Two points lie on
    exactly one line, so only the few pairs that share a point are trained twice or more.
    """
    people = np.arange(len(sizes))
    if sizes.sum() <= KERNEL_ROWS:
        yield people
        return
    for q in PRIMES:
        x, y = people % q, (people**2 + people // q) % q  # A line meets a parabola at most twice.
        directions = [x, *((y - slope * x) % q for slope in range(q))]
        if max(np.bincount(line, sizes).max() for line in directions) <= KERNEL_ROWS:
            break
    for line in directions:
        yield from (people[line == each] for each in np.flatnonzero(np.bincount(line) > 1))
