"""The projections against their literal, dense formulas."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.decomposition import PCA

from facebench import Eigenfaces, FacebenchError, Fisherfaces, PhotonCountingLDA

pytestmark = pytest.mark.filterwarnings("error")

each_projection = pytest.mark.parametrize("kind", [Eigenfaces, Fisherfaces, PhotonCountingLDA])
each_route = pytest.mark.parametrize("pixels", [8, 60], ids=["tall", "wide"])


def people(pixels, sizes=(1, 3, 4, 5, 7), seed=0, spread=10.0):
    generator = np.random.default_rng(seed)
    y = generator.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = generator.uniform(50, 200, (len(sizes), pixels))
    return centres[y] + spread * generator.uniform(-1, 1, (len(y), pixels)), y


@st.composite
def face_sets(draw):
    sizes = [3, *draw(st.lists(st.integers(1, 6), min_size=1, max_size=7))]
    X, y = people(draw(st.integers(3, 40)), sizes, draw(st.integers(0, 1000)))
    copies = draw(st.integers(0, 3))
    return np.r_[X, X[:copies]], np.r_[y, y[:copies]]


def scatters(X, y):
    """Sw and Sb, as maximum-likelihood covariances."""
    means = np.array([X[y == label].mean(axis=0) for label in y])
    within, between = X - means, means - X.mean(axis=0)
    return within.T @ within / len(X), between.T @ between / len(X)


def leading(between, within, count):
    return scipy.linalg.eigh(between, within)[1].T[::-1][:count]


def literal_eigenfaces(X):
    centred = X - X.mean(axis=0)
    return leading(centred.T @ centred, None, np.linalg.matrix_rank(centred, rtol=1e-10))


def literal_fisherfaces(X, y, n_pca=None):
    within, between = scatters(X, y)
    axes = literal_eigenfaces(X)[: n_pca or np.linalg.matrix_rank(within, rtol=1e-12)]
    return leading(axes @ between @ axes.T, axes @ within @ axes.T, y.max()) @ axes


def literal_pclda(X, y, n_photons, normalize=True):
    X = X / X.sum(axis=1, keepdims=True) if normalize else X
    within, between = scatters(X, y)
    count = min(y.max(), X.shape[1] - normalize)
    return leading(between, np.diag(X.mean(axis=0)) / n_photons + within, count)


def assert_same_vectors(components, expected, tolerance=1e-6):
    assert components.shape == expected.shape
    expected = expected / np.linalg.norm(expected, axis=1, keepdims=True)
    signs = np.sign(np.vecdot(components, expected))
    assert_allclose(components, signs[:, None] * expected, atol=tolerance, rtol=0)


@given(face_sets())
def test_eigenfaces_match_the_formula(faces):
    assert_same_vectors(Eigenfaces().fit(*faces).components_, literal_eigenfaces(faces[0]))


@given(face_sets(), st.sampled_from([None, 1, 2]))
def test_fisherfaces_match_the_formula(faces, n_pca):
    fitted = Fisherfaces(n_pca=n_pca).fit(*faces)
    assert_same_vectors(fitted.components_, literal_fisherfaces(*faces, n_pca))


@pytest.mark.parametrize("n_photons", [1e-3, 10, 1e5, 1e9])
@given(faces=face_sets(), normalize=st.booleans())
def test_pclda_matches_the_formula(faces, n_photons, normalize):
    fitted = PhotonCountingLDA(n_photons, normalize=normalize).fit(*faces)
    expected = literal_pclda(*faces, n_photons, normalize)
    # The dense formula's own matrix is nearly singular at 1e9 photons.
    assert_same_vectors(fitted.components_, expected, 1e-6 if n_photons < 1e9 else 1e-4)


def test_pclda_tends_to_fisher_lda():
    X, y = people(8)
    limit = PhotonCountingLDA(1e30, normalize=False).fit(X, y)
    assert_allclose(limit.components_, Fisherfaces().fit(X, y).components_, atol=1e-9)


@pytest.mark.parametrize("n_photons", [1e16, 1e22, 1e30])
def test_wide_pclda_tends_to_the_null_space_of_the_within_class_scatter(n_photons):
    X, y = people(60)
    X /= X.sum(axis=1, keepdims=True)
    within, between = scatters(X, y)
    null = scipy.linalg.null_space(within, rcond=1e-12).T
    expected = leading(null @ between @ null.T, null * X.mean(axis=0) @ null.T, 4) @ null
    assert_same_vectors(PhotonCountingLDA(n_photons).fit(X, y).components_, expected, 1e-9)


@each_route
def test_pclda_gives_no_weight_to_a_pixel_that_is_always_black(pixels):
    X, y = people(pixels)
    padded = PhotonCountingLDA().fit(np.c_[np.zeros(len(X)), X], y).components_
    assert not padded[:, 0].any()
    assert_same_vectors(padded[:, 1:], literal_pclda(X, y, 1e5))


def test_pclda_ignores_brightness_and_is_orthogonal_to_the_mean():
    X, y = people(60)
    gains = np.linspace(0.1, 9, len(X))[:, None]
    features = PhotonCountingLDA(center=False).fit(X * gains, y).transform(X / gains)
    assert_allclose(features, PhotonCountingLDA().fit_transform(X, y), atol=1e-11)


def test_pclda_takes_one_image_of_each_person():
    X, y = people(60, sizes=[1] * 5)
    assert_same_vectors(PhotonCountingLDA().fit(X, y).components_, literal_pclda(X, y, 1e5))


@each_route
def test_pclda_makes_no_component_out_of_rounding(pixels):
    X, y = people(pixels)
    one_face = np.outer(np.linspace(0.3, 2, len(X)), X[0])
    with pytest.raises(FacebenchError, match="finds no component"):
        PhotonCountingLDA().fit(one_face, y)


def test_pclda_refuses_negative_probes():
    X, y = people(8)
    with pytest.raises(FacebenchError, match="Negative values"):
        PhotonCountingLDA().fit(X, y).transform(X - 100)


@each_projection
@pytest.mark.parametrize("center", [True, False])
def test_transform_applies_the_components(kind, center):
    X, y = people(60)
    probes, _ = people(60, seed=1)
    fitted = kind(center=center).fit(X, y)
    features = fitted.transform(probes)
    if kind is PhotonCountingLDA:
        X, probes = (rows / rows.sum(axis=1, keepdims=True) for rows in (X, probes))
    assert_allclose(features, (probes - center * X.mean(axis=0)) @ fitted.components_.T, atol=1e-10)


@each_projection
@each_route
@pytest.mark.parametrize("mirrored", [False, True])
def test_signs_follow_the_rule_in_any_order_of_images(kind, pixels, mirrored):
    X, y = people(pixels)
    if mirrored:  # the largest weights then come in pairs, of opposite sign in some vectors
        X, y = np.r_[X, X[:, ::-1]], np.r_[y, y + 5]
    components = kind().fit(X, y).components_
    assert_allclose(kind().fit(X[::-1], y[::-1]).components_, components, atol=1e-7)
    largest = np.abs(components).round(7).argmax(axis=1)
    assert (components[np.arange(len(components)), largest] > 0).all()


@each_projection
@each_route
@pytest.mark.parametrize("n_components", [1, np.int64(3), "c-1", None])
def test_truncating_equals_fitting_again(kind, pixels, n_components):
    X, y = people(pixels)
    full = kind().fit(X, y)
    smaller, refit = full.truncated(n_components), kind(n_components=n_components).fit(X, y)
    assert smaller.get_params() == refit.get_params()
    assert_allclose(smaller.transform(X), refit.transform(X), atol=1e-10)
    assert len(smaller.get_feature_names_out()) == len(refit.components_)
    assert (full.n_components, len(full.components_)) == (None, full.max_components_)


@pytest.mark.parametrize(
    ("projection", "pixels", "n_components", "message"),
    [
        (Eigenfaces(), 60, 20, "at most 19"),
        (Eigenfaces(), 8, 9, "at most 8"),
        (Eigenfaces(), 3, "c-1", "c-1 = 4, but Eigenfaces has at most 3"),
        (Fisherfaces(), 60, 5, "at most 4"),
        (Fisherfaces(n_pca=2), 60, 3, "at most 2"),
        (PhotonCountingLDA(), 60, 5, "at most 4"),
        (PhotonCountingLDA(), 3, 3, "at most 2"),
        (Eigenfaces(), 8, 0, "n_components is 0"),
        (Eigenfaces(), 8, 0.95, "n_components is 0.95"),
        (Eigenfaces(), 8, True, "n_components is True"),
    ],
)
def test_fit_and_truncated_refuse_alike(projection, pixels, n_components, message):
    X, y = people(pixels)
    with pytest.raises(FacebenchError, match=message) as from_fit:
        clone(projection).set_params(n_components=n_components).fit(X, y)
    with pytest.raises(FacebenchError) as from_truncated:
        clone(projection).fit(X, y).truncated(n_components)
    assert str(from_truncated.value) == str(from_fit.value)


@each_route
@pytest.mark.parametrize("center", [True, False])
def test_eigenfaces_reconstruct_and_explain_as_pca_does(pixels, center):
    X, probes = people(pixels)[0], people(pixels, seed=1)[0]
    theirs = PCA(3).fit(X)
    expected = theirs.inverse_transform(theirs.transform(probes))
    for ours in Eigenfaces(3, center).fit(X), Eigenfaces(None, center).fit(X).truncated(3):
        assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)
        assert_allclose(ours.inverse_transform(ours.transform(probes)), expected)
    with pytest.raises(FacebenchError, match=r"2 features.*3 components"):
        ours.inverse_transform([[1, 2]])


def test_truncating_cannot_add_components():
    with pytest.raises(FacebenchError, match="kept only 2 of its 8"):
        Eigenfaces(2).fit(*people(8)).truncated(3)


def test_c_minus_one_needs_labels():
    with pytest.raises(FacebenchError, match="needs the labels"):
        Eigenfaces("c-1").fit(people(8)[0])


@each_route
@pytest.mark.parametrize("copies", [1, 3])
def test_fisherfaces_need_a_second_image_of_someone(pixels, copies):
    X, _ = people(pixels, sizes=[1, 1, 1])
    with pytest.raises(FacebenchError, match=r"two or more different .* one each of a, b, c"):
        Fisherfaces().fit(X.repeat(copies, axis=0), np.repeat(["a", "b", "c"], copies))


def test_fisherfaces_break_ties_as_a_vanishing_ridge_would():
    X, y = people(60)
    X += 2 * X[:, ::-1]  # nearly symmetric, like a face
    X, y = np.r_[X, X[:, ::-1]], np.r_[y, y]
    fitted = Fisherfaces().fit(X, y)
    axes = literal_eigenfaces(X)[: fitted.n_pca_]
    within, between = (axes @ scatter @ axes.T for scatter in scatters(X, y))
    null = scipy.linalg.null_space(within, rcond=1e-12).T
    assert len(null) == 4
    expected = leading(null @ between @ null.T, None, 4) @ null @ axes
    assert_same_vectors(fitted.components_, expected)


def test_duplicates_lower_the_most_that_n_pca_can_be():
    X, y = people(60)
    with pytest.raises(FacebenchError, match="n_pca is 16, but can be at most 15"):
        Fisherfaces(n_pca=16).fit(np.r_[X, X[:2]], np.r_[y, y[:2]])


@each_route
@pytest.mark.parametrize(
    "projection", [Fisherfaces(), *map(PhotonCountingLDA, [1e-3, 1e5, 9e6, 1e9])], ids=repr
)
def test_twins_add_no_discriminant(projection, pixels):
    X, y = people(pixels)
    twin = X[y == 2]
    assert clone(projection).fit(np.r_[X, twin], np.r_[y, [5] * len(twin)]).max_components_ == 4


@pytest.mark.parametrize("shape", [(12, 50), (50, 11)], ids=["wide", "tall"])
def test_eigenfaces_resolve_singular_values_ten_orders_apart(shape):
    generator = np.random.default_rng(0)
    left = np.linalg.qr(np.c_[np.ones(shape[0]), generator.normal(size=(shape[0], 11))])[0][:, 1:]
    axes = np.linalg.qr(generator.normal(size=(shape[1], 11)))[0].T
    components = Eigenfaces().fit(left * np.logspace(0, -10, 11) @ axes).components_
    assert_same_vectors(components, axes, 1e-5)
    assert_same_vectors(components[:7], axes[:7], 1e-8)


@each_route
@pytest.mark.parametrize("kind", [Eigenfaces, Fisherfaces])
@pytest.mark.parametrize(("scale", "offset"), [(1e-60, 0), (1e60, 0), (1, 1e10)])
def test_units_and_origin_do_not_matter(kind, pixels, scale, offset):
    X, y = people(pixels)
    X = X.round()  # exact after the offset too
    moved = kind().fit(X * scale + offset, y)
    assert_allclose(moved.components_, kind().fit(X, y).components_, atol=1e-9)


def test_fisherfaces_separate_very_tight_classes():
    X, y = people(4, spread=1e-4)
    assert_same_vectors(Fisherfaces().fit(X, y).components_, literal_fisherfaces(X, y))


def test_fisherfaces_keep_a_feature_that_is_a_million_times_smaller():
    X, y = people(8)
    units = np.logspace(0, -6, 8)
    rescaled = Fisherfaces().fit(X * units, y).components_ * units
    assert_same_vectors(Fisherfaces().fit(X, y).components_, rescaled)


@pytest.mark.parametrize("shape", [(150, 80), (80, 150)])
def test_a_few_of_many_eigenfaces_are_the_same_as_the_first_of_all(shape, monkeypatch):
    monkeypatch.setattr("facebench.methods.scatter.LARGE_SIDE", 50)
    X = np.random.default_rng(0).uniform(0, 255, shape)
    few, whole = Eigenfaces(6).fit(X), Eigenfaces().fit(X)
    assert len(few.variance_shares_) == 6
    assert few.max_components_ == whole.max_components_
    assert_allclose(few.components_, whole.components_[:6], atol=1e-10)
    assert_allclose(few.explained_variance_ratio_, whole.variance_shares_[:6])
    with pytest.raises(FacebenchError, match="at most 3"):
        Eigenfaces(6).fit(X[np.arange(len(X)) % 4])
