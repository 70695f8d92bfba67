"""RDA on the real ORL faces."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import NearestCentroid

from facebench import RDA, RDACV, Eigenfaces, Equalize, Fisherfaces, Resize, Standardize


def test_raw_pixels_need_no_matrix_of_pixels_by_pixels(orl):
    train = np.arange(400) % 10 < 5
    X, y, probes = orl.data[train], orl.labels[train], orl.data[~train]
    tracemalloc.start()
    model = RDACV().fit(X, y)
    predicted = model.predict(probes)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5 * X.nbytes  # that matrix would be 51 times as large as X
    assert np.mean(predicted == orl.labels[~train]) > 0.85
    nearest = [NearestCentroid().fit(X, y), RDA(1, 1).fit(X, y)]
    np.testing.assert_array_equal(*(rule.predict(probes) for rule in nearest))


EXPECTED = pd.read_csv(Path(__file__).parents[1] / "expected" / "rda_orl_unlit.csv")
PREPROCESS = {"none": Resize(), "standardize": Standardize(), "equalize": Equalize()}


@pytest.mark.parametrize("preprocess", PREPROCESS)
@pytest.mark.parametrize(("name", "projection"), [("PCA", Eigenfaces()), ("LDA", Fisherfaces())])
def test_orl_counts(orl, preprocess, name, projection):
    images = PREPROCESS[preprocess].transform(Resize((48, 48)).transform(orl.images))
    X, y, train = images.reshape(400, -1), orl.labels, np.arange(400) % 10 < 5
    features = projection.fit(X[train], y[train]).transform(X)
    cases = EXPECTED[(EXPECTED.preprocess == preprocess) & (EXPECTED.features == name)]
    assert len(cases) >= 2
    for case in cases.itertuples():
        leading = features[:, : case.n_components]
        model = RDACV().fit(leading[train], y[train])
        assert (model.pooling_, model.shrinkage_) == (case.pooling, case.shrinkage)
        assert abs(model.loo_errors_.min() - case.loo_errors) <= 1
        assert abs(np.sum(model.predict(leading[~train]) != y[~train]) - case.rda_errors) <= 1
