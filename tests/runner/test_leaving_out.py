"""Leave-one-out with work shared between folds, against a refit for every fold."""

import numpy as np
import pytest

import facebench as fb
from facebench import Model
from facebench.methods.scatter import Scatter
from facebench.model.leave_one_out import LeftOut

NOISE = {"kind": "gaussian_noise", "sigma": 9}
COSINE = {"kind": "nearest_neighbor", "metric": "cosine"}
SHARING = {
    "eigenfaces": {"features": {"kind": "eigenfaces", "n_components": {"each": [2, "c-1", None]}}},
    "uncentred": {"features": {"kind": "eigenfaces", "center": False}, "classifier": COSINE},
    "fisherfaces": {"features": "fisherfaces", "classifier": "rda"},
    "pclda": {"features": {"kind": "pclda", "n_components": {"each": [1, None]}}},
    "raw pclda": {
        "features": {"kind": "pclda", "normalize": False, "n_photons": 10, "center": False}
    },
    "pixels": {"classifier": {"each": {"a": "nearest_mean", "b": COSINE, "c": "crc"}}},
}
# Coordinates would change these scores.
REFITTING = {
    "rda": {"classifier": "rda"},
    "chi-square": {"classifier": {"kind": "nearest_neighbor", "metric": "chi_square"}},
    "rbf": {
        "features": {"kind": "eigenfaces", "center": False},
        "classifier": {"kind": "svm", "kernel": "rbf"},
    },
}


def faces(side):
    generator = np.random.default_rng(0)
    person = np.repeat([0, 1, 2], [3, 4, 5])
    images = generator.normal(generator.uniform(110, 140, (3, side, side))[person], 25)
    return fb.Faces(images.clip(1, 255), person)


def all_scores(data, model, training, monkeypatch):
    """What each model gave each probe, in double precision."""
    given, scores = [], Model.scores

    def recorded(self, images):
        given.append(scores(self, images))
        return given[-1]

    config = {
        "split": "leave_one_out",
        "degrade": {"train": training, "test": {"each": {"sharp": [], "noisy": NOISE}}},
        "model": {"classifier": "nearest_mean"} | model,
    }
    with monkeypatch.context() as patch:
        patch.setattr(Model, "scores", recorded)
        fb.run(config, data=data, cache=False)
    return np.concatenate(given)


@pytest.mark.parametrize(("side", "training"), [(2, NOISE), (6, [])], ids=["tall", "wide"])
@pytest.mark.parametrize("name", SHARING | REFITTING)
def test_scores_are_those_of_a_refit(name, side, training, monkeypatch):
    data, model = faces(side), (SHARING | REFITTING)[name]
    decomposed, decompose = [], Scatter.__init__
    with monkeypatch.context() as patch:
        patch.setattr(Scatter, "__init__", lambda *given: decomposed.append(decompose(*given)))
        shared = all_scores(data, model, training, monkeypatch)
    if name in SHARING:
        assert len(decomposed) <= 3  # for the first fold, which figures show, and for the whole set
    monkeypatch.setattr(LeftOut, "of", lambda *_: None)
    np.testing.assert_allclose(
        shared, all_scores(data, model, training, monkeypatch), rtol=1e-7, atol=1e-9
    )
