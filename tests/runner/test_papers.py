"""The shipped studies, end to end, against counts from an independent implementation."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import facebench as fb

EXPECTED = Path(__file__).parents[1] / "expected"
QUICK = ["figures=[]", "claims=[]"]

pytestmark = pytest.mark.usefixtures("cached_orl", "here")


@pytest.mark.parametrize(
    ("name", "fixed", "rows"),
    [("pclda_blur", {"metric": "cosine"}, 30), ("pclda_classes", {"blur": "none"}, 24)],
)
def test_photon_counting_studies(name, fixed, rows):
    expected = pd.read_csv(EXPECTED / "pclda_orl.csv").query("not center")
    both = fb.run(name).assign(**fixed).merge(expected, on=["people", "blur", "features", "metric"])
    assert len(both) == rows
    assert (both.n_test_x == both.n_test_y).all()
    assert (both.n_correct_x - both.n_correct_y).abs().max() <= 1


@pytest.mark.parametrize("features", ["PCA", "LDA"])
def test_rda_studies_without_lighting_change(features):
    expected = pd.read_csv(EXPECTED / "rda_orl_unlit.csv").query(f"features == '{features}'")
    sizes = f"model.features.n_components.each={sorted(set(expected.n_components))}"
    results = fb.run(f"rda_{features.lower()}", settings=["degrade.all=[]", sizes, *QUICK])
    results = results.set_index(["preprocess", "n_components", "classifier"]).sort_index()
    assert len(expected) >= 6
    for row in expected.itertuples():
        found = results.loc[row.preprocess, row.n_components].loc[["RDA", "L2", "angle"]]
        errors = (found.n_test - found.n_correct).tolist()
        assert errors == pytest.approx([row.rda_errors, row.l2_errors, row.angle_errors], abs=1)
        assert (found.pooling["RDA"], found.shrinkage["RDA"]) == (row.pooling, row.shrinkage)


def test_the_angle_to_fisher_lda_falls_as_photons_grow():
    only = "model.features.each.Pc-LDA.n_photons.each=[10, 100, 1000]"
    results = fb.run("gaussians", settings=["repeats=100", only, "model.features=Pc-LDA", *QUICK])
    medians = results.groupby("n_photons").angle.median()
    assert medians.tolist() == pytest.approx([9.4, 1.7, 0.19], rel=0.15)


def test_photon_limited_probes_follow_equation_5(orl):
    picks = ["degrade.test.n_photons=1000", "model.features=Pc-LDA"]
    config = [*picks, "model.classifier.metric=euclidean", "data.people=5"]
    counts = 1000 * fb.degrade("pclda_probes", out="probes", settings=config).data
    assert counts == pytest.approx(counts.round())
    fb.run("pclda_probes", settings=[*config, "repeats=1", *QUICK], out="out")
    train = orl.data[:50].reshape(5, 10, -1)[:, :3]
    train /= train.sum(axis=2, keepdims=True)
    vectors = fb.PhotonCountingLDA().fit(train.reshape(15, -1), np.arange(15) // 3).components_
    literal = -np.linalg.norm((counts[:, None] - 1000 * train.mean(axis=1)) @ vectors.T, axis=2)
    assert 1000 * np.load("out/scores.npz")["0/0/scores"] == pytest.approx(literal, rel=1e-5)
