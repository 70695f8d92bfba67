"""A model of several experts, whose weights come from the training images and the probe."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

import facebench as fb
from facebench import FacebenchError
from facebench.model.rehearsal import rehearsal_folds

MEAN = {"kind": "nearest_mean", "metric": "cosine"}


def half(side):
    """An expert that sees only the left or right half."""
    crop = {"kind": "crop", "left": 0, "right": 0, "top": 0, "bottom": 0}
    other = {"left": "right", "right": "left"}[side]
    return {"preprocess": [crop | {other: 0.5}, "standardize"], "classifier": MEAN}


HALVES = {"experts": {"left": half("left"), "right": half("right")}}


def faces_of(each=4, n_people=8, spoilt=slice(0), seed=0):
    """In the `spoilt` columns a person's images have nothing in common."""
    people = np.random.default_rng(0).uniform(60, 200, (n_people, 12, 10))
    generator = np.random.default_rng([seed, 1])
    images = generator.normal(people.repeat(each, axis=0), 15).clip(0, 255)
    images[:, :, spoilt] = generator.uniform(0, 255, images[:, :, spoilt].shape)
    return fb.Faces(images, np.repeat([f"p{each:02}" for each in range(n_people)], each))


def trained(model, faces, **others):
    return fb.train({"split": {"kind": "first", "train": 1}, "model": model}, data=faces, **others)


def error(model, faces):
    return np.mean(model.predict(faces) != faces.labels)


@pytest.mark.parametrize(("spoilt", "trusted"), [(slice(5), 1), (slice(5, 10), 0)])
def test_the_training_images_decide_whom_to_trust(spoilt, trusted):
    model = trained(HALVES, faces_of(spoilt=spoilt))
    (weights,) = model.fusion.weights
    assert weights[trusted] > 4 * weights[1 - trusted]
    assert error(model, faces_of(spoilt=spoilt, seed=1)) == 0


def test_the_probe_decides_too():
    def spoil_left(image, generator):
        image[:, :5] = generator.choice([0, 255], (12, 5))
        return image

    fb.register("spoil_left", spoil_left)
    fixed, rehearsed = (trained(HALVES | {"rehearse": r}, faces_of()) for r in ([], "spoil_left"))
    probes = faces_of(seed=1)
    generator = np.random.default_rng(0)
    spoilt = [spoil_left(image.copy(), generator) for image in probes.images]

    def lead(model, images):
        return model.scores(images)[np.arange(len(probes)), probes.person].mean()

    assert lead(rehearsed, spoilt) > 1.2 * lead(fixed, spoilt)
    assert lead(rehearsed, probes) == pytest.approx(lead(fixed, probes), rel=0.05)


def test_any_steps_and_plug_ins_are_tuned_saved_and_scored_alike(here):
    fb.register("knn", KNeighborsClassifier)
    sizes = {"kind": "eigenfaces", "n_components": {"tune": [1, 6]}}
    experts = {
        "tuned": {"features": sizes, "classifier": "svm"},
        "copied": {"augment": ["cover", "mirror"], "features": "whiten", "classifier": MEAN},
        "votes": {"classifier": {"kind": "knn", "n_neighbors": 2}},
        "left out": "none",
    }
    model = trained({"experts": experts, "rehearse": "grain"}, faces_of(), out="model")
    probes = faces_of(seed=1)
    scores = fb.load_model("model").scores(probes)
    assert repr(model) == "<Model: experts tuned, copied, votes; 8 people; 10x12>"
    assert model.selected == {"tuned.n_components": "6"}
    assert error(model, probes) == 0
    assert scores == pytest.approx(model.scores(probes))
    assert scores[5] == pytest.approx(model.scores(probes.images[5:6])[0])


def test_experts_enrol_other_people_than_they_learnt_from(here):
    experts = {
        "a": {"augment": "shift", "features": "whiten", "classifier": MEAN},
        "b": half("left"),
    }
    split = {"kind": "disjoint", "train_people": 6, "gallery": 1}
    config = {"split": split, "model": {"experts": experts}, "figures": []}
    results = fb.run(config, data=faces_of(n_people=11), out="out")
    assert (results.n_test[0], results.error[0]) == (15, 0)


@pytest.mark.parametrize(("n_people", "each"), [(2, 1), (2, 2), (8, 1)])
def test_the_least_data_is_enough(n_people, each):
    model = trained(HALVES | {"rehearse": "blur"}, faces_of(each, n_people))
    assert error(model, faces_of(3, n_people, seed=1)) == 0


def test_rehearsal_holds_out_a_bounded_sample_of_the_training_images():
    faces = faces_of(each=7, n_people=90)
    train = np.flatnonzero(faces.metadata["index"] != "1")
    ((fold,), are_unseen) = rehearsal_folds(faces, train)
    assert (len(fold.train), len(fold.probes), are_unseen) == (120, 40, True)
    assert not set(fold.train) & set(fold.probes)
    assert {*fold.train, *fold.probes} <= set(train)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"experts": {}}, "model.experts: should name from 1 to 32 models"),
        ({"experts": [half("left")]}, "model.experts: should"),
        ({"rehearse": "blur"}, "'experts' is missing"),
        (HALVES | {"emphasis": {"nobody": 2}}, "model.emphasis.nobody: unknown key"),
        (HALVES | {"classifier": MEAN}, "unknown key 'classifier'"),
        ({"experts": {"a": HALVES}}, "model.experts.a.experts: unknown key"),
        (HALVES | {"rehearse": "pclda"}, "model.rehearse.*this stage takes"),
        (
            {
                "experts": {
                    "a": {
                        "features": {"kind": "eigenfaces", "n_components": 30},
                        "classifier": MEAN,
                    }
                }
            },
            "the expert 'a', rehearsing on 24 images: n_components is 30",
        ),
    ],
)
def test_a_bad_ensemble_names_its_cause(model, message):
    with pytest.raises(FacebenchError, match=message):
        trained(model, faces_of())
