"""What has been done to an image travels with it, and its noise is its own."""

import shutil

import numpy as np
import pytest
from PIL import Image

import facebench as fb

COSINE = {"kind": "nearest_mean", "metric": "cosine"}
NOISY = {"degrade": {"test": {"kind": "gaussian_noise", "sigma": 10}}}


def noise_by_name(data, **keys):
    degraded = fb.degrade(NOISY | {"data": {"path": data, **keys}, "split": "leave_one_out"})
    return dict(zip(degraded.names.tolist(), degraded.images, strict=True))


def test_no_two_images_get_the_same_noise_even_if_they_are_alike():
    grey = fb.Faces(np.full((6, 8, 8), 128), list("aaabbb"))
    noisy = fb.degrade(NOISY, data=grey).images.reshape(6, -1)
    assert np.abs(np.corrcoef(noisy) - np.eye(6)).max() < 0.5


@pytest.mark.parametrize("indices", ["12", "ab"])
def test_an_index_that_recurs_between_sessions_does_not_repeat_the_noise(here, indices):
    (here / "flat").mkdir()
    names = [f"{who}_{day}_{at}.png" for who in "xy" for day in ("mon", "tue") for at in indices]
    for level, name in enumerate(names, start=100):
        Image.new("L", (10, 10), level).save(here / "flat" / name)
    pattern = r"(?P<person>\w)_(?P<session>\w+)_(?P<index>\w)\.png"
    noisy = np.array(list(noise_by_name("flat", pattern=pattern).values())).reshape(8, -1)
    assert np.abs(np.corrcoef(noisy) - np.eye(8)).max() < 0.5


@pytest.mark.parametrize("excluded", ["ann", "1.png"])
def test_noise_does_not_depend_on_the_rest_of_the_set(write_faces, excluded):
    write_faces()
    whole, part = noise_by_name("faces"), noise_by_name("faces", exclude=excluded)
    assert len(part) < len(whole)
    assert all(np.array_equal(whole[name], image) for name, image in part.items())


def test_orl_gets_the_same_noise_in_any_container_and_any_company(orl):
    few = fb.Faces(orl.images[33:60], [f"person {label}" for label in orl.labels[33:60]])
    whole = fb.degrade(NOISY, data=orl.take(np.arange(60))).images
    assert np.array_equal(fb.degrade(NOISY, data=few).images, whole[33:])


def test_an_image_that_is_degraded_again_gets_new_noise():
    grey = fb.Faces(np.full((2, 30, 30), 128), list("ab"))
    once = fb.degrade(NOISY, data=grey)
    twice = fb.degrade(NOISY, data=once)
    assert twice.images.std() == pytest.approx(10 * 2**0.5, rel=0.1)


@pytest.mark.parametrize("size", [None, [64, 64]])
def test_crops_are_never_aligned_again(here, orl, networks, size):
    config = {
        "data": {"path": orl.take(np.arange(50)), "align": True, "size": size},
        "split": {"kind": "first", "train": 5},
        "degrade": {"test": {"kind": "defocus", "radius": 9}},
        "model": {"features": "eigenfaces", "classifier": COSINE},
    }
    ran, model = fb.run(config), fb.train(config)
    in_memory = fb.degrade(config, out="tree")
    assert ran.n_correct[0] > 20
    assert fb.evaluate(model, data="tree").n_correct[0] == ran.n_correct[0]
    for faces in (in_memory, fb.Folder("tree").load()):
        assert np.sum(model.predict(faces) == faces.labels) == ran.n_correct[0]
        assert fb.evaluate(model, data=faces).n_correct[0] == ran.n_correct[0]


def test_an_image_with_no_face_is_nobody_even_under_noise(here, orl, networks):
    known = orl.take(np.arange(20))
    model = fb.train(
        {"data": {"path": known, "align": True}, "split": {"kind": "first", "train": 5}}
        | {"model": {"classifier": COSINE}}
    )
    probes = fb.Faces([orl.images[19], np.full((112, 92), 90)], ["s2", "s1"])
    assert model.predict(probes.images).tolist() == ["s2", ""]
    fb.degrade(NOISY, data=probes, settings={"data.align": True}, out="tree")
    assert model.predict(fb.Folder("tree").load()).tolist() == ["", "s2"]


def test_faces_that_are_changed_in_place_give_the_new_result(here, orl):
    faces = fb.Faces(orl.images[:50].copy(), orl.labels[:50])
    config = {"split": {"kind": "first", "train": 5}, "model": {"classifier": COSINE}}
    clean = fb.run(config, data=faces).error[0]
    faces.images[:] = np.random.default_rng(0).integers(0, 256, faces.images.shape)
    assert fb.run(config, data=faces).error[0] > clean + 0.4
    assert fb.run(config, data=fb.Faces(orl.images[:50], orl.labels[:50])).error[0] == clean


@pytest.mark.parametrize("scaled", [lambda x: x / 255, lambda x: x.astype(np.uint16) * 257])
def test_a_model_refuses_arrays_on_another_scale(orl, scaled):
    model = fb.train({"model": {"classifier": COSINE}}, data=orl.take(np.arange(20)))
    images = scaled(orl.images[:2])
    uses = (model.predict, model.scores, model.decide, lambda x: fb.identify(model, x))
    for use in (*uses, lambda x: fb.verify(model, *x)):
        with pytest.raises(fb.FacebenchError, match="white is 255"):
            use(images)


def test_a_step_that_degrade_has_applied_among_others_is_not_applied_again(study):
    config = study(degrade="{all: {kind: crop, left: 0.2}}")
    model = fb.train(config)
    steps = "degrade.all=[{kind: crop, left: 0.2}, {kind: resize, size: [7, 10]}]"
    fb.degrade(config, settings=[steps, "data.size=[10, 12]"], out="tree")
    shutil.copy("tree/bob/4.png", "moved.png")
    table = fb.identify(model, ["faces/bob/4.png", "moved.png"], top=1)
    assert table.score[1] == pytest.approx(table.score[0])


def test_data_keeps_a_configs_kind_of_vectors(here):
    rows = np.random.default_rng(0).normal(np.eye(3).repeat(4, axis=0).repeat(5, axis=1), 0.1)
    np.savez("rows.npz", X=rows, y=np.arange(12) // 4)
    config = {
        "data": {"kind": "vectors", "path": "other.npz"},
        "split": {"kind": "first", "train": 2},
        "model": {"classifier": COSINE},
    }
    assert fb.run(config, data="rows.npz").n_correct[0] == 6
