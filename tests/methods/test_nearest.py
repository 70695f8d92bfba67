import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from facebench import FacebenchError, NearestMean, NearestNeighbor

pytestmark = pytest.mark.filterwarnings("error")

LITERAL = {
    "euclidean": lambda x, r: -np.linalg.norm(x - r),
    "cosine": lambda x, r: x @ r / (np.linalg.norm(x) * np.linalg.norm(r) or 1),
    "chi_square": lambda x, r: -np.sum((x - r) ** 2 / np.where(x + r, x + r, 1)),
}
# Only a probe's best chi-square is exact.
DIGITS = {"euclidean": 1e-7, "cosine": 1e-7, "chi_square": 1e-5}
each_metric = pytest.mark.parametrize("metric", LITERAL)
each_rule = pytest.mark.parametrize("kind", [NearestMean, NearestNeighbor])


def histograms(sizes=(1, 4, 2), bins=6, seed=0):
    """Training rows with empty bins and in no order, their labels, and probes."""
    generator = np.random.default_rng(seed)
    y = generator.permutation(np.repeat(list("edcba")[: len(sizes)], sizes))
    X = generator.poisson(1, (len(y) + 4, bins)) / 7
    return X[4:], y, np.r_[X[:6], np.zeros((1, bins))]


@each_metric
@given(st.lists(st.integers(1, 4), min_size=2, max_size=5), st.integers(1, 9), st.integers(0, 99))
def test_scores_match_the_formulas(metric, sizes, bins, seed):
    X, y, probes = histograms(sizes, bins, seed)
    score, groups = LITERAL[metric], [X[y == label] for label in np.unique(y)]
    to_means = [[score(x, group.mean(axis=0)) for group in groups] for x in probes]
    to_best = [[max(score(x, row) for row in group) for group in groups] for x in probes]
    for kind, expected in ((NearestMean, to_means), (NearestNeighbor, to_best)):
        scores = kind(metric).fit(X, y).class_scores(probes)
        assert_allclose(scores, expected, DIGITS[metric], atol=1e-12)
        assert_allclose(scores.max(axis=1), np.max(expected, axis=1), atol=1e-12)


@pytest.mark.parametrize("scale", [1e-80, 1, 1e80])
def test_chi_square_tells_apart_neighbours_that_float32_cannot(scale):
    X, _, probes = histograms((2, 3, 2))
    X = X.repeat(4, axis=0)
    X *= 1 + 1e-7 * np.random.default_rng(0).normal(size=X.shape)
    score = LITERAL["chi_square"]
    expected = np.array([[score(x, row) for row in X] for x in probes[:-1]])
    fitted = NearestNeighbor("chi_square").fit(X * scale, np.arange(len(X)))
    scores = fitted.class_scores(probes[:-1] * scale) / scale
    assert_allclose(scores.max(axis=1), expected.max(axis=1), rtol=0, atol=1e-13)
    assert_allclose(expected[range(6), scores.argmax(axis=1)], expected.max(axis=1), 0, 1e-13)


@each_rule
@each_metric
def test_a_person_scores_the_same_alone_as_among_others(kind, metric):
    X, y, probes = histograms()
    among, alone = kind(metric).fit(X, y), kind(metric).fit(X[y == "d"], y[y == "d"])
    expected = among.class_scores(probes)[:, [1]]
    assert_allclose(alone.class_scores(probes), expected, DIGITS[metric], atol=1e-12)


def test_means_follow_the_order_of_classes():
    fitted = NearestMean().fit([[0, 2], [5, 5], [2, 4]], ["b", "a", "b"])
    assert fitted.classes_.tolist() == ["a", "b"]
    assert fitted.means_.tolist() == [[5, 5], [1, 3]]


@each_rule
@each_metric
@pytest.mark.parametrize(("people", "count", "bins"), [(1100, 4000, 2), (3, 40, 70_000)])
def test_large_sets_match_the_formulas(kind, metric, people, count, bins):
    """Either the scores or the rows outgrow the blocks in which they are worked out."""
    generator = np.random.default_rng(0)
    X, probes = generator.random((4 * people, bins)), generator.random((count, bins))
    fitted, step = kind(metric).fit(X, np.arange(len(X)) % people), count // 5
    score, groups = LITERAL[metric], [X[person::people] for person in (0, 1, people - 1)]
    groups = [
        group.mean(axis=0, keepdims=True) if kind is NearestMean else group for group in groups
    ]
    expected = [[max(score(x, row) for row in group) for group in groups] for x in probes[::-step]]
    scores = fitted.class_scores(probes)[::-step, [0, 1, -1]]
    assert_allclose(scores, expected, DIGITS[metric], atol=1e-9)


@each_rule
def test_small_distances_between_long_vectors_are_exact(kind):
    X = 1e9 + np.array([[0, 0], [3, 4]])
    assert kind().fit(X, [0, 1]).class_scores(X).tolist() == [[0, -5], [-5, 0]]


@pytest.mark.parametrize("features", [2, 200])
@pytest.mark.parametrize("is_sorted", [True, False])
def test_short_and_long_rows_keep_small_distances(features, is_sorted):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(60, features)) + 1e9 * (np.arange(60) % 2)[:, None]
    y = np.arange(60) // 3 if is_sorted else np.arange(60) % 20
    probes = X[::2] + generator.normal(size=(30, features)) + 1e9 * (np.arange(30) % 2)[:, None]
    apart = np.linalg.norm(probes[:, None] - X, axis=2)
    expected = np.transpose([-apart[:, y == person].min(axis=1) for person in range(20)])
    assert_allclose(NearestNeighbor().fit(X, y).class_scores(probes), expected, rtol=1e-9)


@each_rule
@each_metric
def test_a_tie_goes_to_the_first_class(kind, metric):
    assert kind(metric).fit([[1, 0], [0, 1]], ["b", "a"]).predict([[1, 1]]).tolist() == ["a"]


def test_chi_square_treats_minus_zero_as_an_empty_bin():
    fitted = NearestNeighbor("chi_square").fit([[0.0, 1], [-0.0, 3]], [0, 1])
    assert_allclose(fitted.class_scores([[-0.0, 1], [0.0, 3]]), [[0, -1], [-1, 0]], atol=1e-15)


@each_rule
def test_chi_square_refuses_negative_probes(kind):
    X, y, probes = histograms()
    with pytest.raises(FacebenchError, match="Negative values"):
        kind("chi_square").fit(X, y).predict(probes - 1)


@each_rule
def test_one_image_each_is_enough(kind):
    X = np.eye(30)
    assert kind().fit(X, np.arange(30)).predict(X).tolist() == list(range(30))


@each_metric
def test_comparing_two_rows_gives_the_literal_score(metric):
    first, second = np.random.default_rng(0).integers(0, 3, (2, 30, 3))
    scores = NearestMean(metric).fit(first[:2], [0, 1]).compare(first, second)
    assert_allclose(scores, list(map(LITERAL[metric], first, second)))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("offset", [0, 100])
def test_many_rows_in_single_precision_score_as_in_double(metric, offset):
    generator = np.random.default_rng(0)
    rows = (offset + generator.normal(size=(12_000, 8))).astype(np.float32)
    labels, probes = generator.integers(5000, size=len(rows)), rows[:5] + np.float32(0.01)
    for kind in (NearestMean, NearestNeighbor):
        single, double = (kind(metric).fit(X, labels) for X in (rows, rows.astype(float)))
        scores = single.class_scores(probes)[:, np.argsort(single.classes_)]
        assert scores.dtype == np.float32
        np.testing.assert_allclose(scores, double.class_scores(probes), rtol=1e-4, atol=1e-4)
