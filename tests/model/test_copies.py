"""The short cuts in making and learning from copies give what the literal way gives."""

from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose

import facebench as fb
from facebench import FacebenchError, Whitening
from facebench.config.config import Config
from facebench.config.schema import read_model
from facebench.methods.moments import Means
from facebench.model.features import FixedFeatures
from facebench.model.images import ImageSet
from facebench.model.recipe import copies_of

COSINE = {"kind": "nearest_mean", "metric": "cosine"}


def recipe_of(augment, features):
    model = {"augment": augment, "features": features, "classifier": COSINE}
    config = Config.open({"data": {"kind": "orl"}, "split": "first", "model": model})
    return read_model(config.document.mapping()["model"]).recipes[0]


def literal_rows(recipe, images):
    """Each copy at full size, then described: shape (images, versions, features)."""
    versions = [images.astype(float)]
    for steps in recipe.augment:
        versions += [copy.make().transform(each) for copy in copies_of(steps) for each in versions]
    operations = [step.make() for step in recipe.operations]
    rows = [reduce(lambda done, step: step.transform(done), operations, each) for each in versions]
    return np.stack([each.reshape(len(images), -1) for each in rows], axis=1)


def engine_rows(recipe, faces):
    rows = FixedFeatures(recipe.operations).features(ImageSet.of(faces).for_fitting(recipe.augment))
    return rows.reshape(len(faces), -1, rows.shape[1])


def distances_to_nearest(rows, others):
    """Versions may come in another order."""
    return np.linalg.norm(rows[:, :, None] - others[:, None], axis=3).min(axis=2)


@pytest.mark.parametrize(
    ("augment", "features"),
    [
        (["mirror", ["shift", "rotate", "yaw", "shade"], "blur"], "gradients"),
        (["scale", "mirror"], {"kind": "gradients", "orientations": 6, "brightness": 0}),
        (["mirror"], {"kind": "gradients", "orientations": 5}),
        (["mirror", {"kind": "rotate", "degrees": [20]}], "gradients"),
        (["shade", "mirror"], "edges"),
    ],
)
def test_small_and_reordered_copies_are_those_of_the_full_image(augment, features, orl):
    faces, recipe = orl.take(np.array([3, 77])), recipe_of(augment, features)
    found, expected = engine_rows(recipe, faces), literal_rows(recipe, faces.images)
    assert found.shape == expected.shape
    between_faces = np.linalg.norm(expected[0, 0] - expected[1, 0])
    for one, other in ((found, expected), (expected, found)):
        assert distances_to_nearest(one, other).max() < 0.3 * between_faces


@pytest.mark.parametrize("features", ["gradients", {"kind": "resize", "size": [9, 9]}])
def test_copies_with_lengths_in_pixels_are_made_at_full_size(features, orl):
    faces = orl.take(np.array([3, 77]))
    recipe = recipe_of([["crop", "defocus"], "shift"], features)
    assert_allclose(engine_rows(recipe, faces), literal_rows(recipe, faces.images), rtol=1e-6)


def test_an_images_random_copies_do_not_depend_on_its_batch(orl):
    recipe = recipe_of([["cover", "grain"], "mirror"], "edges")
    images = ImageSet.of(orl).for_fitting(recipe.augment)
    together, alone = (
        FixedFeatures(recipe.operations).features(images.at(np.array(positions)))
        for positions in ([0, 1, 15], [15])
    )
    assert np.array_equal(together[-26:], alone)
    assert len(np.unique(alone, axis=0)) == 26


def trained(faces, augment, features, classifier=COSINE):
    model = {"augment": augment, "features": features, "classifier": classifier}
    return fb.train({"split": {"kind": "first", "train": 1}, "model": model}, data=faces)


def noise(n_people):
    images = np.random.default_rng(0).integers(0, 256, (3 * n_people, 8, 6), dtype=np.uint8)
    return fb.Faces(images, np.repeat([f"p{each:03}" for each in range(n_people)], 3))


@pytest.mark.parametrize("classifier", ["nearest_mean", "nearest_neighbor"])
@pytest.mark.parametrize(
    ("kind", "transformer"), [("whiten", Whitening()), ("pclda", fb.PhotonCountingLDA())]
)
def test_streaming_gives_the_model_of_all_copies(kind, transformer, classifier, monkeypatch):
    monkeypatch.setattr("facebench.model.images.COPIED_PIXELS", 1000)
    faces, augment = noise(5), ["mirror", "shift"]
    rows = literal_rows(recipe_of(augment, kind), faces.images).reshape(-1, 48)
    labels, probes = faces.labels.repeat(10), noise(6).images[-3:]
    plain = {"nearest_mean": fb.NearestMean, "nearest_neighbor": fb.NearestNeighbor}[classifier]()
    plain.fit(transformer.fit_transform(rows, labels), labels)
    expected = plain.class_scores(transformer.transform(probes))
    assert_allclose(trained(faces, augment, kind, classifier).scores(probes), expected, rtol=1e-5)


@pytest.mark.parametrize("kind", ["whiten", "pclda"])
def test_memory_does_not_grow_with_copies_times_images(kind, monkeypatch):
    sizes, add = [], Means.add
    monkeypatch.setattr(Means, "add", lambda *given: (sizes.append(given[1].size), add(*given)))
    monkeypatch.setattr("facebench.model.images.COPIED_PIXELS", 2000)
    monkeypatch.setattr("facebench.model.features.MAX_TRAINING_BYTES", 0)
    trained(noise(6), ["shift", "mirror"], kind)
    assert max(sizes) <= 2000 < 18 * 10 * 48 <= sum(sizes)


def test_too_many_copies_to_hold_are_refused_with_the_way_out(monkeypatch):
    monkeypatch.setattr("facebench.model.features.MAX_TRAINING_BYTES", 1000)
    with pytest.raises(
        FacebenchError, match=r"augment less, set data\.size, or use whiten or pclda"
    ):
        trained(noise(3), "shift", "eigenfaces")


def test_running_out_of_memory_gives_one_message_with_advice(study, cli, monkeypatch):
    monkeypatch.setattr(Whitening, "_fit", lambda *_: np.empty(1 << 58))
    config = study(model="{experts: {only: {features: whiten, classifier: nearest_mean}}}")
    for command in (["train", config, "--out", "model"], ["run", config]):
        output = cli(*command, fails=True).stderr
        assert output.count("out of memory; shrink the images with data.size") == 1
