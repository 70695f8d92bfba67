"""RDA against its literal formula, and RDACV against a refit for everything it holds out."""

from itertools import product
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.neighbors import NearestCentroid

from facebench import RDA, RDACV, FacebenchError
from facebench.methods.rda import holdout as rda_holdout
from facebench.methods.rda import statistics as rda_statistics
from facebench.methods.rda.covariances import Covariances
from facebench.methods.rda.downdates import full_distances, in_batches, quick_bounds

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

GRID = (0, 1e-4, 0.4, 1)


@pytest.fixture(params=["low rank", "rotated"], scope="module")
def each_solver(request):
    """Data this small would always get the first."""
    rotated = request.param == "rotated"
    with patch.object(Covariances, "_rotation_pays", lambda _, rank, __: rotated and rank > 0):
        yield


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
    """Equal classes or not, some of one or two rows, duplicates, priors; p either side of n."""
    balanced = st.builds(lambda size, c: [size] * c, st.integers(2, 6), st.integers(2, 4))
    counts = draw(balanced | st.lists(st.integers(1, 9), min_size=2, max_size=4))
    seed = draw(st.integers(0, 10**6))
    X, y = sample(counts, draw(st.sampled_from([1, 2, 3, 5, 9, 40])), seed)
    copies = draw(st.lists(st.integers(0, len(y) - 1), max_size=2))
    priors = np.random.default_rng(seed).uniform(0.1, 2, len(counts))
    return np.r_[X, X[copies]], np.r_[y, y[copies]], draw(st.sampled_from([None, priors]))


@given(problems())
def test_scores_are_the_literal_formula(each_solver, problem):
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


@given(problems())
def test_counts_equal_a_refit_without_each_row(each_solver, problem):
    X, y, priors = problem
    assert_counts_are_literal(X, y, priors=priors)


@given(problems(), st.integers(1, 4), st.sampled_from([0, 0.1, 1]), st.booleans())
def test_counts_equal_a_refit_without_each_group(each_solver, problem, copies, jitter, ragged):
    X, y, priors = problem
    generator = np.random.default_rng(0)
    sizes = generator.integers(1, copies + 2, len(y)) if ragged else copies + 1
    groups = generator.permutation(np.arange(len(y)).repeat(sizes))
    copied = X[groups] + jitter * generator.normal(size=X[groups].shape)
    assert_counts_are_literal(copied, y[groups], groups, priors)


def in_runs_of(g, y):
    """Groups of g rows, for classes whose sizes are multiples of g."""
    return np.argsort(y.argsort(kind="stable")) // g


@pytest.mark.parametrize("jitter", [1e-6, 1])
@pytest.mark.parametrize("g", [1, 2, 4])
@pytest.mark.parametrize("p", [2, 8, 40])
def test_bounds_and_full_distances_hold_the_literal_distances(each_solver, jitter, g, p):
    """A count hides any slip too small to change a winner, so look at the distances too."""
    X, y = sample([2 * g, 3 * g, 12], p)
    group = in_runs_of(g, y)
    X = X[group] + jitter * X
    statistics, deviations = rda_statistics.class_statistics(X, y)
    (groups,) = in_batches(statistics, deviations, y, group, 1)
    constant = 2 * p * np.log(statistics.unit) + 2 * np.log(len(y) - g)
    settings = [*product([1e-4, 0.4, 1], repeat=2), (1e-9, 1e-9)]
    scores = [
        [
            literal_scores(np.delete(X, out, axis=0), np.delete(y, out), X[out], *setting)
            for out in groups.members.T
        ]
        for setting in settings
    ]
    expected = -2 * np.transpose(scores, (2, 3, 0, 1)) - constant
    covariances = Covariances(statistics, settings, None)
    with np.errstate(all="ignore"):
        bounds = quick_bounds(covariances, groups)[:2]
        full = full_distances(covariances, groups, *np.indices(expected.shape[1:]).reshape(3, -1))
    full = np.reshape(full, (2, *expected.shape))
    for low, high in bounds, full:
        assert not ((expected < low) | (high < expected)).any()
    if jitter == 1:
        widths = np.median((full[1] - full[0]) / (abs(full[0]) + 1), axis=(0, 1, 3))
        assert (widths[:-1] < 1e-7).all()


@pytest.mark.parametrize("g", [1, 2])
@pytest.mark.parametrize("p", [3, 300])
def test_ordinary_data_needs_no_refit(g, p, monkeypatch):
    monkeypatch.delattr(rda_holdout, "_refitted_errors")
    X, y = sample([6, 8, 20], p, spread=0.1)
    group = in_runs_of(g, y)
    errors = RDACV(GRID, GRID).fit(X, y, group).loo_errors_
    assert (errors > 0).all()
    assert np.isinf(errors).sum() == (0 if p == 3 else len(GRID))


def test_large_groups_are_held_out_exactly():
    X, y = sample([140, 135], 3)
    assert_counts_are_literal(X, y, groups=in_runs_of(70, y))


def test_chunks_do_not_change_the_result(monkeypatch):
    X, y = sample([140, 3, 9, 2, 150, 12], 6)
    whole = RDACV().fit(X, y)
    scores = whole.class_scores(X)
    monkeypatch.setattr(rda_statistics, "CHUNK", 1)
    monkeypatch.setattr(rda_holdout, "FEW_CLASSES", 1)
    chunked = RDACV().fit(X, y)
    assert chunked.loo_errors_.tolist() == whole.loo_errors_.tolist()
    np.testing.assert_allclose(chunked.class_scores(X), scores)


HARD = {
    "an outlier": lambda X, y: np.r_[1e9 * X[:1], X[1:]],
    "a distant class": lambda X, y: X + 1e8 * (y == 0)[:, None],
    "a large offset": lambda X, y: X + 1e8,
    "a constant feature": lambda X, y: np.c_[X, np.full(len(y), 0.1)],
    "a feature that one row has": lambda X, y: np.c_[X, np.arange(len(y)) == 0],
    "a class of copies": lambda X, y: np.where((y == 0)[:, None], X[0], X),
    "exact ties": lambda X, y: np.sign(X),
}


@pytest.mark.parametrize("case", HARD)
@pytest.mark.parametrize("p", [2, 20])
def test_counts_equal_refits_of_rda_where_rounding_matters(each_solver, case, p):
    X, y = sample([3, 4, 4], p)
    X, grid = HARD[case](X, y), (0, 1e-9, 1)

    def refitted(setting):
        try:
            RDA(*setting).fit(X, y)
            return sum(
                RDA(*setting).fit(X[~out], y[~out]).predict(X[out])[0] != y[out][0]
                for out in np.eye(len(y), dtype=bool)
            )
        except FacebenchError:
            return np.inf

    expected = [refitted(setting) for setting in product(grid, grid)]
    assert RDACV(grid, grid).fit(X, y).loo_errors_.ravel().tolist() == expected


def test_near_duplicates_do_not_upset_a_small_ridge(each_solver):
    X, y = sample([3] * 5, 12)
    generator = np.random.default_rng(1)
    groups = np.arange(len(y)).repeat(generator.integers(1, 5, len(y)))
    X = X[groups] + 1e-6 * generator.normal(size=X[groups].shape)
    assert_counts_are_literal(X, y[groups], groups, grid=(0, 4e-11, 1e-10))


def test_a_distant_class_does_not_upset_a_small_ridge(each_solver):
    X, y = sample([4, 8, 6, 5], 60, spread=0.3)
    X = HARD["a distant class"](X, y)
    groups = np.arange(len(y)).repeat(2)
    assert_counts_are_literal(X[groups], y[groups], groups, grid=(1e-8, 1e-7, 1))


@pytest.mark.parametrize("p", [2, 20])
def test_a_distant_class_does_not_blur_the_others(each_solver, p):
    X, y = sample([4, 5, 6], p)
    X = HARD["a distant class"](X, y)
    expected = literal_scores(X, y, X, 0.5, 0.25)
    np.testing.assert_allclose(RDA().fit(X, y).class_scores(X), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("scale", [1e-90, 1e-8, 1e8, 1e90])
@pytest.mark.parametrize("p", [3, 30])
def test_a_common_scale_changes_nothing(scale, p):
    X, y = sample([3, 6, 9], p)
    plain, scaled = (RDACV(GRID, GRID).fit(X * factor, y) for factor in (1, scale))
    assert scaled.loo_errors_.tolist() == plain.loo_errors_.tolist()
    np.testing.assert_allclose(scaled.predict_proba(X * scale), plain.predict_proba(X), atol=1e-8)


@pytest.mark.parametrize(
    ("pooling", "peer"),
    [(1, LinearDiscriminantAnalysis(solver="lsqr")), (0, QuadraticDiscriminantAnalysis())],
)
def test_the_unshrunken_corners_are_lda_and_qda(pooling, peer):
    X, y = sample([20, 30, 45], 4)
    expected = peer.fit(X, y).predict_proba(X)
    np.testing.assert_allclose(RDA(pooling, 0).fit(X, y).predict_proba(X), expected, atol=1e-9)


def test_the_last_corner_is_the_nearest_mean():
    X, y = sample([20, 30, 45], 4)
    predicted = RDA(1, 1, priors=[1, 1, 1]).fit(X, y).predict(X)
    assert predicted.tolist() == NearestCentroid().fit(X, y).predict(X).tolist()


def test_ties_go_to_the_largest_pooling_then_the_largest_shrinkage():
    pooling, shrinkage, order_mattered = (0.2, 1, 0.001), (1, 0.01, 0.3), False
    for seed in range(40):
        X, y = np.random.default_rng(seed).normal(size=(10, 2)), np.arange(10) % 2
        model = RDACV(pooling, shrinkage).fit(X, y)
        fewest = np.argwhere(model.loo_errors_ == model.loo_errors_.min())
        tied = [(pooling[row], shrinkage[column]) for row, column in fewest]
        assert (model.pooling_, model.shrinkage_) == max(tied)
        assert model.class_scores(X).tolist() == RDA(*max(tied)).fit(X, y).class_scores(X).tolist()
        order_mattered |= max(tied) != max(tied, key=lambda setting: setting[::-1])
    assert order_mattered


@pytest.mark.parametrize(
    ("counts", "p", "setting", "advice"),
    [
        ([3, 3], 9, (0.5, 0), "raise shrinkage$"),
        ([1, 9], 2, (0, 0.5), "raise pooling$"),
        ([9, 2], 3, (0, 0), "raise pooling or shrinkage$"),
        ([1, 3], 9, (0, 0), "raise both pooling and shrinkage$"),
        ([1, 1], 2, (1, 1), "no class has two different rows"),
    ],
)
def test_a_singular_setting_says_what_to_raise(counts, p, setting, advice):
    X, y = sample(counts, p)
    with pytest.raises(FacebenchError, match=f"class '{np.argmin(counts)}'.*{advice}"):
        RDA(*setting).fit(X, y)
    with pytest.raises(FacebenchError, match=advice):
        RDACV(setting[:1], setting[1:]).fit(X, y)


@pytest.mark.parametrize(
    ("model", "groups", "message"),
    [
        (RDACV(), [0, 1], r"groups has shape \(2,\), but there are 6 rows"),
        (RDACV(), list("abccde"), "group 'c' holds rows of more than one class"),
        (RDACV(pooling=()), None, "pooling"),
        (RDACV(shrinkage=(0.5, 2)), None, "shrinkage"),
        (RDACV(priors=(1, 2, 3)), None, "priors has 3 value.*2 classes"),
        (RDACV(priors=(1, 0)), None, "priors"),
    ],
)
def test_bad_input_is_refused(model, groups, message):
    with pytest.raises(FacebenchError, match=message):
        model.fit(sample([6], 2)[0], [0, 0, 0, 1, 1, 1], groups)


def test_scores_that_would_overflow_are_refused():
    X, y = sample([4, 4], 2)
    with pytest.raises(FacebenchError, match="same scale"):
        RDA().fit(X * 1e-90, y).predict(X * 1e90)
