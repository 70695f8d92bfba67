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


def test_images_too_many_to_remember_are_degraded_once_and_models_fitted_once(calls):
    images = np.random.default_rng(0).integers(0, 256, (12, 900, 900), np.uint8)
    faces = fb.Faces(images, np.arange(12) // 4)
    config = {
        "split": {"kind": "first", "train": 1},
        "degrade": {"test": {"kind": "gaussian_noise", "sigma": {"each": [1, 300, 600, 900]}}},
        "model": TWO_MODELS,
    }
    degraded, fits = calls(fb.GaussianNoise, "transform"), calls(fb.Eigenfaces, "fit")
    together = fb.run(config, data=faces)
    assert (sum(len(images) for images, _ in degraded), len(fits)) == (4 * 9, 1)
    alone = fb.run(config | {"model": TWO_MODELS["each"]["robust"]}, data=faces, cache=False)
    assert together[together.model == "robust"].auc.tolist() == alone.auc.tolist()


def test_conditions_that_fill_several_jobs_share_one_fit_for_each_repeat(calls):
    faces = fb.Faces(np.random.default_rng(0).uniform(0, 255, (2400, 3, 3)), np.arange(2400) // 2)
    config = {
        "split": {"kind": "first", "train": 1},
        "data": {"people": 30},
        "degrade": {"test": {"kind": "gaussian_noise", "sigma": {"each": [10, 30, 60]}}},
        "model": TWO_MODELS["each"]["robust"],
        "repeats": 2,
    }
    fits = calls(fb.Eigenfaces, "fit")
    assert len(fb.run(config, data=faces)) == 6
    assert len(fits) == 2


def test_a_dry_run_counts_a_fit_once_for_all_conditions(study, cli):
    noise = "{test: {kind: gaussian_noise, sigma: {each: [10, 30, 60, 90]}}}"
    config = study(degrade=noise, model=str(TWO_MODELS), repeats=3)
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
