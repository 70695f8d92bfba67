"""Correct decisions on the real ORL faces, with each person's first three images for training."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from facebench import (
    Defocus,
    Eigenfaces,
    Fisherfaces,
    Motion,
    NearestMean,
    NearestNeighbor,
    PhotonCountingLDA,
)

EXPECTED = pd.read_csv(Path(__file__).parents[1] / "expected" / "pclda_orl.csv")
TRAIN = np.arange(400) % 10 < 3
FEATURES = {
    "Pc-LDA": lambda center: PhotonCountingLDA(center=center),
    "Fisherfaces": lambda center: Fisherfaces(center=center),
    "Eigenfaces": lambda center: Eigenfaces("c-1", center=center),
}
BLURS = {
    "defocus 4": Defocus(radius=4),
    "defocus 8": Defocus(radius=8),
    "motion 10": Motion(length=10, angle=22.5),
    "motion 20": Motion(length=20, angle=45),
}


@pytest.fixture(scope="module")
def probes(orl):
    sharp = orl.images[~TRAIN].astype(float)
    images = {"none": sharp} | {name: blur.transform(sharp) for name, blur in BLURS.items()}
    return {name: stack.reshape(len(sharp), -1) for name, stack in images.items()}


@pytest.mark.parametrize("people", EXPECTED.people.unique())
@pytest.mark.parametrize("features", EXPECTED.features.unique())
def test_counts_match_the_expected_table(orl, probes, people, features):
    X, y = orl.data[TRAIN][: 3 * people], orl.labels[TRAIN][: 3 * people]
    rows = EXPECTED[(EXPECTED.people == people) & (EXPECTED.features == features)]
    assert len(rows) == 15
    for (center, metric), cases in rows.groupby(["center", "metric"]):
        model = make_pipeline(FEATURES[features](center), NearestMean(metric)).fit(X, y)
        for case in cases.itertuples():
            decisions = model.predict(probes[case.blur][: case.n_test])
            correct = (decisions == orl.labels[~TRAIN][: case.n_test]).sum()
            assert abs(correct - case.n_correct) <= 1, case


def test_fisherfaces_match_the_phd_toolbox(orl):
    model = make_pipeline(Fisherfaces(), NearestNeighbor("cosine"))
    model.fit(orl.data[TRAIN], orl.labels[TRAIN])
    assert (model.predict(orl.data[~TRAIN]) == orl.labels[~TRAIN]).sum() == 241
