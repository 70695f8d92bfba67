import io

import numpy as np
import pandas as pd
import pytest
from tqdm import tqdm

import facebench as fb

TWO_MODELS = {
    "each": {
        "paper": {"features": "pclda", "classifier": "nearest_mean"},
        "robust": {"features": "eigenfaces", "classifier": "nearest_neighbor"},
    }
}


def test_models_take_turns_when_the_degraded_images_are_too_many_to_remember(
    study, calls, monkeypatch
):
    noise = "{test: {kind: gaussian_noise, sigma: {each: [10, 30, 60, 90]}}}"
    config = study(degrade=noise, model=str(TWO_MODELS))
    fb.run(config, out="remembered", cache=False)
    for module in ("running.scheduling", "model.image_memory"):
        monkeypatch.setattr(f"facebench.{module}.STORE_BYTES", 40_000)
    degraded, fits = calls(fb.GaussianNoise, "transform"), calls(fb.Eigenfaces, "fit")
    fb.run(config, out="in_turns", cache=False)
    assert (sum(len(images) for images, _ in degraded), len(fits)) == (4 * 15, 1)
    with np.load("remembered/scores.npz") as one, np.load("in_turns/scores.npz") as other:
        for trial in range(8):
            np.testing.assert_array_equal(one[f"{trial}/0/scores"], other[f"{trial}/0/scores"])


@pytest.mark.parametrize(
    "limits", [{"JOB_SCORES": 1}, {"MOST_CONDITIONS": 2, "FEWEST_CONDITIONS": 1, "STORE_BYTES": 1}]
)
def test_conditions_that_fill_several_jobs_share_one_fit_for_each_repeat(
    study, cli, calls, monkeypatch, limits
):
    noise = "{test: {kind: gaussian_noise, sigma: {each: [10, 30, 60, 90]}}}"
    config = study(
        degrade=noise, model=str(TWO_MODELS), split="{kind: random, train: 3}", repeats=3
    )
    whole = fb.run(config, cache=False)
    for name, limit in limits.items():
        monkeypatch.setattr(f"facebench.running.scheduling.{name}", limit)
    bar = tqdm(file=io.StringIO())

    def progress(items, what, unit, total):
        bar.total = total
        return bar

    monkeypatch.setattr("facebench.running.engine.progress", progress)
    fits = calls(fb.Eigenfaces, "fit")
    pd.testing.assert_frame_equal(fb.run(config, cache=False), whole)
    assert len(fits) == 3
    assert bar.n == bar.total == 3 * 2
    assert "from 6 fits" in cli("run", config, "--dry-run").output


def test_the_shipped_study_runs_on_other_images_and_models(write_faces):
    config = {"extends": "degradations", "model": TWO_MODELS, "figures": []}
    results = fb.run(config, data=write_faces(), out="out")
    counts = results.groupby("degradation").size()
    assert counts.pop("sharp") == 2
    assert counts.tolist() == [2 * 5] * 14
    averages = pd.read_csv("out/averages.csv").set_index("model")["error"]
    assert averages.to_dict() == pytest.approx(results.groupby("model")["error"].mean().to_dict())
    assert len(pd.read_csv("out/claims.csv")) == 8
