"""RDA against its literal formula, and RDACV against a refit for everything it holds out."""

import tracemalloc
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NearestCentroid

from facebench.errors import FacebenchError
from facebench.methods import rda_holdout
from facebench.methods.rda import RDA, RDACV

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

GRID = (0, 1e-4, 0.4, 1)


def sample(counts, p, seed=0, spread=0.7):
    """Overlapping classes of different sizes and shapes, in no order."""
    generator = np.random.default_rng(seed)
    y = generator.permutation(np.repeat(np.arange(len(counts)), counts))
    scales = generator.uniform(0.5, 2, (len(counts), p))
    centres = generator.normal(0, spread, (len(counts), p))
    return centres[y] + scales[y] * generator.normal(size=(len(y), p)), y


def literal_scores(X, y, probes, pooling, shrinkage, priors=None):
    """-D_k / 2 by Pima and Aladjem's formulas, or None if a covariance is singular."""
    classes, counts = np.unique(y, return_counts=True)
    shares, p = counts / len(y), X.shape[1]
    priors = shares if priors is None else priors / np.sum(priors)
    covariances = [np.cov(X[y == k].T, bias=True).reshape(p, p) for k in classes]
    pooled = sum(share * own for share, own in zip(shares, covariances, strict=True))
    columns = []
    for k, share, own, prior in zip(classes, shares, covariances, priors, strict=True):
        blend = ((1 - pooling) * share * own + pooling * pooled) / ((1 - pooling) * share + pooling)
        sigma = (1 - shrinkage) * blend + shrinkage / p * np.trace(blend) * np.eye(p)
        if np.linalg.eigvalsh(sigma)[0] <= 1e-13 * np.trace(sigma) + 1e-26 * X.var():
            return None
        z = probes - X[y == k].mean(axis=0)
        quadratic = np.sum(z * np.linalg.solve(sigma, z.T).T, axis=1)
        columns.append(quadratic + np.linalg.slogdet(sigma)[1] - 2 * np.log(prior))
    return -np.transpose(columns) / 2


def literal_errors(X, y, groups, pooling, shrinkage, priors):
    errors = 0
    for held in np.unique(groups)[:, None] == groups:
        classes = np.unique(y[~held])
        kept = None if priors is None else priors[classes]
        scores = literal_scores(X[~held], y[~held], X[held], pooling, shrinkage, kept)
        if scores is None:
            return np.inf
        errors += np.sum(classes[scores.argmax(axis=1)] != y[held])
    return errors


def assert_counts_are_literal(X, y, groups=None, priors=None, grid=GRID):
    each = np.arange(len(y)) if groups is None else groups
    expected = [[literal_errors(X, y, each, a, b, priors) for b in grid] for a in grid]
    if np.min(expected) == np.inf:
        with pytest.raises(FacebenchError, match="every grid point"):
            RDACV(grid, grid, priors).fit(X, y, groups)
    else:
        assert RDACV(grid, grid, priors).fit(X, y, groups).loo_errors_.tolist() == expected


@st.composite
def problems(draw):
    """Balanced or not, with classes of one or two rows, duplicates and priors; p either side of n."""
    balanced = st.builds(lambda size, c: [size] * c, st.integers(2, 6), st.integers(2, 4))
    counts = draw(balanced | st.lists(st.integers(1, 9), min_size=2, max_size=4))
    seed = draw(st.integers(0, 10**6))
    X, y = sample(counts, draw(st.sampled_from([1, 2, 3, 5, 9, 40])), seed)
    copies = draw(st.lists(st.integers(0, len(y) - 1), max_size=2))
    priors = np.random.default_rng(seed).uniform(0.1, 2, len(counts))
    return np.r_[X, X[copies]], np.r_[y, y[copies]], draw(st.sampled_from([None, priors]))


@given(problems())
def test_scores_are_the_literal_formula(problem):
    X, y, priors = problem
    probes = np.r_[X, np.random.default_rng(0).normal(size=(5, X.shape[1]))]
    for setting in product(GRID, GRID):
        expected = literal_scores(X, y, probes, *setting, priors)
        if expected is None:
            with pytest.raises(FacebenchError, match="singular"):
                RDA(*setting, priors).fit(X, y)
        else:
            scores = RDA(*setting, priors).fit(X, y).class_scores(probes)
            np.testing.assert_allclose(scores, expected, rtol=1e-6, atol=1e-7)


@settings(max_examples=40)
@given(problems())
def test_counts_equal_a_refit_without_each_row(problem):
    X, y, priors = problem
    assert_counts_are_literal(X, y, priors=priors)


@settings(max_examples=40)
@given(problems(), st.integers(1, 4), st.sampled_from([0, 0.1, 1]), st.booleans())
def test_counts_equal_a_refit_without_each_group(problem, copies, jitter, ragged):
    X, y, priors = problem
    generator = np.random.default_rng(0)
    sizes = generator.integers(1, copies + 2, len(y)) if ragged else copies + 1
    groups = generator.permutation(np.arange(len(y)).repeat(sizes))
    copied = X[groups] + jitter * generator.normal(size=X[groups].shape)
    assert_counts_are_literal(copied, y[groups], groups, priors)
