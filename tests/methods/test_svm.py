import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from facebench import SVM, FacebenchError
from facebench.methods import svm

each_kernel = pytest.mark.parametrize("kernel", ["linear", "rbf"])


def assert_same_as_svc(sizes, seed=0, **parameters):
    generator = np.random.default_rng(seed)
    person = generator.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = generator.normal(size=(len(sizes), 5))[person] + generator.normal(size=(len(person), 5))
    y, probes = np.char.add("s", person.astype(str)), generator.normal(size=(100, 5))
    ours, theirs = SVM(**parameters).fit(X, y), SVC(break_ties=True, **parameters).fit(X, y)
    assert ours.predict(probes).tolist() == theirs.predict(probes).tolist()
    assert_allclose(ours.decision_function(probes), theirs.decision_function(probes), atol=5e-3)


@each_kernel
@given(
    st.lists(st.integers(1, 8), min_size=2, max_size=6),
    st.integers(0, 99),
    st.sampled_from([0.1, 1.0, 30.0]),
    st.sampled_from(["scale", 0.05]),
)
def test_matches_scikit_learn(kernel, sizes, seed, C, gamma):
    assert_same_as_svc(sizes, seed, kernel=kernel, C=C, gamma=gamma)


@each_kernel
@pytest.mark.parametrize("sizes", [(700, 400, 900, 1, 600, 200, 300), (3001, 2, 3), (1501, 1500)])
def test_sets_too_large_for_one_kernel_matrix_give_the_same_machines(kernel, sizes):
    assert_same_as_svc(sizes, kernel=kernel)


@pytest.mark.parametrize(("people", "each"), [(10, 1000), (60, 60), (1000, 20), (2000, 3)])
def test_batches_hold_every_pair_and_few_twice(people, each):
    meetings = np.zeros((people, people))
    for batch in svm._batches(np.full(people, each)):
        assert each * len(batch) <= svm.KERNEL_ROWS
        meetings[np.ix_(batch, batch)] += 1
    meetings = meetings[np.triu_indices(people, 1)]
    assert meetings.min() == 1
    assert meetings.mean() < 1.2


@each_kernel
def test_matches_scikit_learn_on_orl(kernel, orl):
    X, y = orl.images[:, ::3, ::3].reshape(400, -1).astype(float), orl.labels
    train = np.arange(400) % 10 < 3
    theirs = SVC(kernel=kernel, break_ties=True).fit(X[train], y[train]).predict(X[~train])
    assert SVM(kernel).fit(X[train], y[train]).predict(X[~train]).tolist() == theirs.tolist()


@pytest.mark.parametrize("offset", [0, 5, 1e9])
def test_scale_sets_gamma_by_the_variance(offset):
    X = offset + np.random.default_rng(0).normal(size=(6, 4))
    assert_allclose(SVM("rbf").fit(X, [0, 1] * 3).gamma_, 1 / (4 * X.var()), rtol=1e-12)


@pytest.mark.filterwarnings("error")
def test_takes_one_image_of_each_person():
    X = np.eye(30)
    assert SVM().fit(X, np.arange(30)).predict(X).tolist() == list(range(30))


def test_refuses_too_many_people():
    with pytest.raises(FacebenchError, match="at most 2000 people, not 2001"):
        SVM().fit(np.ones((2001, 1)), np.arange(2001))
