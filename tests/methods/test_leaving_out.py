"""Fits that are derived from the whole set's, against a new fit to all rows but one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone

from facebench import Eigenfaces, Fisherfaces, PhotonCountingLDA
from facebench.methods.leave_one_out import PcldaFolds, Span

pytestmark = pytest.mark.filterwarnings("error")


@st.composite
def sets(draw):
    """Tall or wide, with duplicates and people of one image; and the row to leave out."""
    generator = np.random.default_rng(draw(st.integers(0, 999)))
    sizes = [4, 3, *draw(st.lists(st.integers(1, 5), min_size=2, max_size=4))]
    y, pixels = np.repeat(np.arange(len(sizes)), sizes), draw(st.sampled_from([4, 7, 60]))
    X = generator.uniform(90, 130, (len(sizes), pixels))[y] + generator.normal(
        0, 9, (len(y), pixels)
    )
    copies = draw(st.integers(0, 2))
    X, y = np.r_[X, X[:copies]], np.r_[y, y[:copies]]
    return X, y, draw(st.integers(0, len(y) - 1))


@given(sets())
def test_coordinates_keep_lengths_and_dot_products(problem):
    X = problem[0]
    span, probes = Span(X), np.random.default_rng(0).uniform(0, 255, (3, X.shape[1]))
    placed = span.transform(probes)
    assert_allclose(placed @ span.coordinates.T, probes @ X.T, rtol=1e-10)
    assert_allclose(np.vecdot(placed, placed), np.vecdot(probes, probes), rtol=1e-10)


@pytest.mark.parametrize("projection", [Eigenfaces(), Fisherfaces(center=False)], ids=repr)
@given(sets())
def test_a_derived_scatter_gives_the_features_of_a_refit(projection, problem):
    X, y, held = problem
    span, labels = Span(X), np.delete(y, held)
    kept = np.delete(span.coordinates, held, axis=0)
    scatter = span.scatter_without(held, kept)
    assert scatter is not None
    derived = clone(projection).fit(kept, labels, scatter).transform(span.coordinates)
    refitted = clone(projection).fit(np.delete(X, held, axis=0), labels).transform(X)
    signs = np.sign(np.sum(derived * refitted, axis=0))
    assert_allclose(derived * signs, refitted, atol=1e-6)


@pytest.mark.parametrize(
    "X",
    [np.eye(6), np.c_[np.random.default_rng(0).normal(size=(9, 3)), np.eye(9)[0]]],
    ids=["equal eigenvalues", "a feature that only this row has"],
)
def test_no_scatter_is_derived_where_rounding_would_decide(X):
    span = Span(X)
    assert span.scatter_without(0, span.coordinates[1:]) is None


@given(sets(), st.sampled_from([1e2, 1e4]), st.booleans())
def test_derived_pclda_is_a_refit(problem, n_photons, normalize):
    X, y, held = problem
    X, labels = np.c_[X, np.zeros(len(X))] / (1 if normalize else 1e3), np.delete(y, held)
    derived, refitted = (PhotonCountingLDA(n_photons, None, normalize, False) for _ in range(2))
    features = PcldaFolds(X, normalize).fit_without(held, derived, labels)
    expected = refitted.fit_transform(np.delete(X, held, axis=0), labels)
    assert_allclose(derived.components_, refitted.components_, atol=1e-6)
    assert_allclose(features, expected, atol=1e-7)
    assert_allclose(derived.mean_, refitted.mean_)


def test_pclda_is_not_derived_if_a_pixel_depends_on_the_row():
    X = np.c_[np.random.default_rng(0).uniform(1, 2, (9, 20)), np.eye(9)[0]]
    folds, labels = PcldaFolds(X, True), np.arange(8) % 3
    assert folds.fit_without(0, PhotonCountingLDA(), labels) is None
    assert folds.fit_without(1, PhotonCountingLDA(), labels) is not None
