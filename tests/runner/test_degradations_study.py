import numpy as np
import pandas as pd
import pytest

import facebench as fb

TWO_MODELS = {
    "each": {
        "paper": {"features": "pclda", "classifier": "nearest_mean"},
        "robust": {"features": "eigenfaces", "classifier": "nearest_neighbor"},
    }
}


def test_images_too_many_to_remember_are_degraded_once_and_models_fitted_once(calls, here):
    images = np.random.default_rng(0).integers(0, 256, (12, 900, 900), np.uint8)
    faces = fb.Faces(images, np.arange(12) // 4)
    config = {
        "split": {"kind": "first", "train": 1},
        "degrade": {"test": {"kind": "gaussian_noise", "sigma": {"each": [1, 300, 600, 900]}}},
        "model": TWO_MODELS,
        "figures": [],
    }
    degraded, fits = calls(fb.GaussianNoise, "transform"), calls(fb.Eigenfaces, "fit")
    fb.run(config, data=faces, out="together")
    assert (sum(len(images) for images, _ in degraded), len(fits)) == (4 * 9, 1)
    fb.run(config | {"model": TWO_MODELS["each"]["robust"]}, data=faces, out="alone", cache=False)
    with np.load("together/scores.npz") as together, np.load("alone/scores.npz") as alone:
        for condition in range(4):
            expected = alone[f"{condition}/0/scores"]
            np.testing.assert_array_equal(together[f"{2 * condition + 1}/0/scores"], expected)


def test_conditions_whose_scores_fill_several_jobs_share_one_fit(calls):
    faces = fb.Faces(np.random.default_rng(0).uniform(0, 255, (3000, 3, 3)), np.arange(3000) // 2)
    config = {
        "split": {"kind": "first", "train": 1},
        "degrade": {"test": {"kind": "gaussian_noise", "sigma": {"each": [10, 30]}}},
        "model": TWO_MODELS["each"]["robust"],
    }
    fits = calls(fb.Eigenfaces, "fit")
    assert (len(fb.run(config, data=faces)), len(fits)) == (2, 1)


def test_a_dry_run_counts_a_fit_once_for_all_conditions(study, cli):
    noise = "{test: {kind: gaussian_noise, sigma: {each: [10, 30, 60, 90]}}}"
    config = study(degrade=noise, model=str(TWO_MODELS), repeats=3)
    assert "from 6 fits" in cli("run", config, "--dry-run").output


def test_the_shipped_study_runs_on_other_images_and_models(write_faces):
    config = {"extends": "degradations", "model": TWO_MODELS, "repeats": 1, "figures": []}
    results = fb.run(config, data=write_faces(), out="out")
    counts = results.groupby("degradation").size()
    assert counts.pop("sharp") == 2
    assert counts.tolist() == [2 * 5] * 14
    averages = pd.read_csv("out/averages.csv").set_index("model")["error"]
    assert averages.to_dict() == pytest.approx(results.groupby("model")["error"].mean().to_dict())
    assert len(pd.read_csv("out/claims.csv")) == 8
