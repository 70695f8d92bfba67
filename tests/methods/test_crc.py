import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from facebench import CRC

pytestmark = pytest.mark.filterwarnings("error")


def literal_ratios(X, y, probes, ridge):
    """The paper's regularised residuals, with a column of the dictionary for each image."""
    dictionary = (X / np.linalg.norm(X, axis=1, keepdims=True)).T
    coder = np.linalg.solve(dictionary.T @ dictionary + ridge * np.eye(len(X)), dictionary.T)

    def ratio(probe, own):
        code = (coder @ probe)[own]
        return np.linalg.norm(probe - dictionary[:, own] @ code) / np.linalg.norm(code)

    return np.array([[ratio(probe, y == label) for label in np.unique(y)] for probe in probes])


@given(
    st.lists(st.integers(1, 6), min_size=2, max_size=5),
    st.sampled_from([2, 4, 9, 40]),
    st.sampled_from([1e-3, 0.1, 50]),
    st.integers(0, 99),
)
def test_scores_are_the_reciprocals_of_the_papers_ratios(sizes, pixels, ridge, seed):
    generator = np.random.default_rng(seed)
    y = generator.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = generator.uniform(0, 255, (len(y), pixels))
    probes = np.r_[X[:2], generator.uniform(0, 9, (5, pixels))]
    scores = CRC(ridge).fit(X, y).class_scores(probes)
    assert_allclose(1 / scores, literal_ratios(X, y, probes, ridge), rtol=1e-6)


@pytest.mark.parametrize("each", [1, 3])
def test_decisions_on_orl_are_the_literal_ones(orl, each):
    X, y = orl.images[:, ::4, ::4].reshape(400, -1).astype(float), orl.person
    gallery = np.arange(400) % 10 < each
    probes = X[~gallery][::4]
    expected = literal_ratios(X[gallery], y[gallery], probes, 1e-3).argmin(axis=1)
    assert CRC().fit(X[gallery], y[gallery]).predict(probes).tolist() == expected.tolist()


def test_a_person_with_no_part_in_the_code_scores_zero():
    scores = CRC(1e-6).fit(np.eye(3), [0, 1, 2]).class_scores([[5, 0, 0], [0, 0, 0]])
    assert_allclose(scores, [[1e6, 0, 0], [0, 0, 0]], rtol=1e-3)
