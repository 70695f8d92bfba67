"""False accepts and rejects, at a threshold that no probe had a part in."""

import logging
import re
import runpy
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

import facebench as fb

SCRIPT = Path(__file__).parents[2] / "scripts" / "calibrate_thresholds.py"
calibration = SimpleNamespace(**runpy.run_path(str(SCRIPT)))
Gallery, RECIPES = calibration.Gallery, calibration.CLASSICAL
PERSON, PLACE = np.divmod(np.arange(400), 10)
MODEL = {"features": "eigenfaces", "classifier": "nearest_mean"}
FIRST_THREE = {"index": [1, 2, 3]}
KNOWN = {"person": [f"s{number}" for number in range(1, 26)]}
STRANGERS = {"kind": "first", "train": 3, "unknown": 10}
SPLITS = {
    "strangers": STRANGERS,
    "gallery": {
        "kind": "disjoint",
        "train_people": 20,
        "gallery": 3,
        "shuffle": False,
        "threshold": True,
    },
    "val": {
        "kind": "where",
        "train": FIRST_THREE | KNOWN,
        "val": FIRST_THREE | {"person": [f"s{number}" for number in range(26, 36)]},
        "test": {"index": {"from": 4, "to": 10}},
    },
}


@pytest.fixture(scope="module")
def small(orl_folder):
    return fb.Folder(orl_folder, size=(23, 28)).load()


def config(split, **sections):
    return {"split": split, "model": MODEL, "figures": []} | sections


def scrambled(faces, chosen):
    images = faces.images.copy()
    images[chosen] = images[chosen][::-1, ::-1]
    return fb.Faces(images, faces.labels)


@pytest.mark.parametrize("name", SPLITS)
def test_probes_change_the_rates_and_never_the_threshold(small, here, name):
    is_probe = (np.arange(400) % 10 >= 3) & (small.person >= (20 if name == "gallery" else 0))
    [before], [after] = (
        fb.run(config(SPLITS[name]), data=faces).to_dict("records")
        for faces in (small, scrambled(small, is_probe))
    )
    assert after["threshold"] == before["threshold"]
    assert before["false_accepts"] <= 0.05
    assert before["error"] <= before["false_rejects"] < after["false_rejects"]


def test_a_val_side_sets_the_threshold(small, here):
    is_val = (small.person >= 25) & (small.person < 35) & (np.arange(400) % 10 < 3)
    before, after = (
        fb.run(config(SPLITS["val"]), data=faces) for faces in (small, scrambled(small, is_val))
    )
    assert after.error[0] == before.error[0]
    assert after.threshold[0] != before.threshold[0]


def test_run_evaluate_and_decide_agree_and_a_new_rate_fits_nothing(small, here, caplog):
    fb.run(config(STRANGERS), data=small)
    asked = config(STRANGERS, measures={"false_accept_rate": 0.3})
    with caplog.at_level(logging.INFO, "facebench"):
        [ran] = fb.run(asked, data=small).to_dict("records")
    assert "Computed 0 result(s)" in caplog.text

    is_probe = np.arange(400) % 10 >= 3
    model = fb.train({"model": MODEL}, data=small.take(~is_probe & (small.person < 30)))
    probes = small.take(is_probe)
    decided, known = model.decide(probes, 0.3), probes.person < 30
    assert ran["threshold"] == pytest.approx(model.threshold(0.3))
    assert 0.1 < ran["false_accepts"] == pytest.approx(np.mean(decided[~known] != ""))
    assert ran["false_rejects"] == pytest.approx(np.mean((decided != probes.labels)[known]))
    [evaluated] = fb.evaluate(model, config=asked, data=probes).to_dict("records")
    for name in ("threshold", "false_accepts", "false_rejects"):
        assert evaluated[name] == pytest.approx(ran[name])


def test_a_closed_set_has_one_only_if_it_asks(small, here):
    split = {"kind": "k_fold", "folds": 2}
    assert "threshold" not in fb.run(config(split), data=small)
    asked = config(split | {"threshold": True}, by="index")
    results = fb.run(asked, data=small, out="out")
    assert results.threshold.nunique() > 1
    assert results.false_accepts.mean() < 0.05
    summary = (here / "out" / "summary.md").read_text()
    assert "False rejects at 1% FAR" in summary
    assert "stands in" in summary


def test_a_watch_list_with_no_strangers_gets_no_unasked_false_rejects(small, here):
    split = {"kind": "where", "train": KNOWN | FIRST_THREE, "gallery": {"index": [1]}}
    split["test"] = {"index": [9]}
    assert "false_rejects" not in fb.run(config(split), data=small)


def test_an_image_with_no_face_never_trains_and_is_an_error(orl, networks, here, caplog):
    faces = orl.take((orl.person < 3) & (np.arange(400) % 10 < 4))
    images = faces.images.copy()
    images[[0, 3]] = [[[40]], [[90]]]
    settings = {
        "data": {"align": True},
        "split": {"kind": "first", "train": 2, "threshold": True},
        "model": {"features": "sface", "classifier": {"kind": "nearest_mean", "metric": "cosine"}},
        "figures": [],
    }
    blanked = fb.Faces(images, faces.labels, faces.names)
    [row] = fb.run(settings, data=blanked).to_dict("records")
    assert (row["n_test"], row["n_correct"], row["false_rejects"]) == (6, 5, pytest.approx(1 / 6))
    assert "s1/1.pgm, s1/4.pgm" in caplog.text
    assert fb.train(settings, data=blanked).seen.names.tolist()[:2] == ["s1/2.pgm", "s1/3.pgm"]


@pytest.fixture(scope="module")
def synthetic():
    return calibration.synthetic_faces(people=100)


def assert_promises_are_kept(rows):
    means = pd.DataFrame(rows).mean()
    assert means.filter(like="at 1.0%").max() <= 0.015
    assert means.filter(like="at 0.1%").max() <= 0.0015


@pytest.mark.parametrize("model", ["Pc-LDA", "Eigenfaces"])
@pytest.mark.parametrize("gallery", [Gallery(2, 3), Gallery(5, 1), Gallery(5, 3)], ids=str)
def test_small_galleries_keep_the_rate(synthetic, model, gallery):
    assert_promises_are_kept(
        [calibration.trial(synthetic, RECIPES[model], gallery, seed) for seed in range(4)]
    )


@pytest.mark.parametrize("gallery", [Gallery(25, 3), Gallery(20, 3, enrolled=5)], ids=str)
def test_eigenfaces_keep_the_rate_under_changing_light_and_still_name_people(synthetic, gallery):
    rows = [calibration.trial(synthetic, RECIPES["Eigenfaces"], gallery, seed) for seed in range(6)]
    assert_promises_are_kept(rows)
    assert pd.DataFrame(rows).named.mean() > 0.3


def test_pairs_among_few_people_keep_the_rate(small):
    assert_promises_are_kept(
        [calibration.pairs_trial(small, RECIPES["Pc-LDA"], 15, seed) for seed in range(3)]
    )


def test_twenty_people_keep_the_rate_under_blur(orl_folder):
    blurred = {
        "data": {"size": [46, 56]},
        "repeats": 4,
        "split": {"kind": "random", "train": 3, "unknown": 20},
        "degrade": {"test": {"kind": "defocus", "radius": 4}},
        "model": RECIPES["Pc-LDA"],
        "figures": [],
    }
    results = fb.run(blurred, data=orl_folder)
    assert results.false_accepts.mean() <= 0.015
    assert results.false_rejects.mean() < 0.9


@pytest.mark.parametrize(
    "calls",
    [[[50]], [[50, 51]], [range(50, 55)], [range(50, 75)], [[n] for n in range(50, 58)]],
    ids=["one", "two", "five", "many", "one by one"],
)
def test_newcomers_who_are_unlike_those_trained_on_let_no_strangers_in(synthetic, calls):
    """The second half of the people share a pattern that the features never saw."""
    person, is_enrolled = synthetic.person, np.arange(len(synthetic)) % 7 < 3
    pattern = np.random.default_rng(1).normal(0, 10, synthetic.images.shape[1:])
    images = synthetic.images + (person >= 50)[:, None, None] * pattern
    faces = fb.Faces(images.clip(0, 255), synthetic.labels)
    recipe = {
        "features": [{"kind": "resize", "size": [14, 16]}, "whiten"],
        "classifier": calibration.COSINE,
    }
    model = fb.train({"model": recipe}, data=faces.take(is_enrolled & (person < 30)))
    known = faces.take(~is_enrolled & (person < 30))
    named = np.mean(model.decide(known) == known.labels)
    for people in calls:
        model = fb.enroll(model, data=faces.take(is_enrolled & np.isin(person, people)))
    strangers = faces.take(person >= 75)
    assert np.mean(model.decide(strangers) != "") <= 0.015
    assert np.mean(model.decide(known) == known.labels) > 0.9 * named > 0.5
    assert not fb.verify(model, strangers.images[0], strangers.images[7])


def test_a_lone_newcomer_is_named_from_several_images_and_not_from_one(small, here, caplog):
    recipe = {"features": ["gradients", "whiten"], "classifier": calibration.COSINE}
    model = fb.train({"model": recipe}, data=small.take((PLACE < 3) & (PERSON < 25)))

    def named(person, images):
        fb.enroll(model, data=small.take((person == PERSON) & (images > PLACE)), out="m")
        probes = small.take((person == PERSON) & (PLACE >= 5))
        return np.mean(fb.load_model("m").decide(probes) == probes.labels)

    assert np.mean([named(person, 5) for person in range(25, 33)]) > 0.25
    with caplog.at_level(logging.INFO, "facebench"):
        assert named(25, 1) == 0
    assert "not learnt from s26" in caplog.messages[-1]
    fb.enroll("m", remove="s26", out="m")
    assert b"s26" not in Path("m").read_bytes().replace(b"\0", b"")


def test_verify_tells_two_noisy_strangers_apart_and_still_matches_sharp_images(orl_folder, here):
    faces = fb.Folder(orl_folder, size=(46, 56)).load()
    fb.train({"model": RECIPES["lbp"]}, data=faces.take((PLACE < 2) & (PERSON < 25)), out="m")
    model, sharp = fb.load_model("m"), faces.images.reshape(40, 10, 56, 46)[25:]
    noisy = np.random.default_rng(0).normal(sharp[:, 0], 20).clip(0, 255)
    assert not any(fb.verify(model, *pair) for pair in pairwise(noisy))
    assert np.mean([fb.verify(model, *own[:2]).same for own in sharp]) > 0.3


def test_features_that_need_everyone_say_why_they_have_no_threshold(small, caplog):
    class Fussy(PCA):
        def fit(self, X, y=None):
            assert len(set(y)) == 20, "it takes twenty people"
            return super().fit(X)

    fb.register("fussy", Fussy)
    settings = {"model": {"features": "fussy", "classifier": calibration.COSINE}}
    model = fb.train(settings, data=small.take((PLACE < 3) & (PERSON < 20)))
    assert model.threshold() == 1
    assert re.search("it takes twenty people.*a val side", caplog.text, re.DOTALL)
    sides = np.select([PLACE >= 3, PERSON < 20], ["test", "train"], "val")
    listed = fb.Faces(small.images, small.labels, small.names, sides)
    assert fb.train(settings | {"split": "listed", "data": {"path": listed}}).threshold() < 1


def test_hybrid_names_two_people_and_a_newcomer_by_its_network(orl, networks, here):
    settings = {"data": {"align": True}, "model": calibration.NETWORKS["hybrid"]}
    model = fb.train(settings, data=orl.take((PLACE == 0) & (PERSON < 2)))
    fb.enroll(model, data=orl.take((PLACE == 0) & (PERSON == 2)), out="m")
    probes = orl.take((PLACE == 1) & (PERSON < 6))
    assert fb.load_model("m").decide(probes).tolist() == ["s1", "s2", "s3", "", "", ""]


def test_train_enroll_and_inspect_foretell_the_share_rejected(small, caplog):
    def check(model, text):
        probes = small.take((PLACE >= 5) & (len(model.people) > PERSON))
        foretold = int(re.search(r"reject about (\d+)%", " ".join(text.split()))[1]) / 100
        assert foretold == pytest.approx(np.mean(model.decide(probes) != probes.labels), abs=0.25)

    recipe = {"features": ["gradients", "whiten"], "classifier": calibration.COSINE}
    with caplog.at_level(logging.INFO, "facebench"):
        model = fb.train({"model": recipe}, data=small.take((PLACE < 5) & (PERSON < 10)))
        check(model, caplog.messages[-1])
        model = fb.enroll(model, data=small.take((PLACE < 5) & (PERSON >= 10) & (PERSON < 29)))
        check(model, caplog.messages[-1])
    assert "train again with everyone" in caplog.messages[-1]
    check(model, str(fb.inspect(model)))


def test_with_one_photograph_each_hybrid_accepts_whom_its_network_does(orl, networks):
    enrolled, probes = (orl.take((place == PLACE) & (PERSON < 8)) for place in (0, 1))
    sface, hybrid = (
        fb.train({"data": {"align": True}, "model": recipe}, data=enrolled)
        for recipe in calibration.NETWORKS.values()
    )
    assert hybrid.matches(probes).likeness == pytest.approx(sface.matches(probes).likeness)


def test_two_very_noisy_strangers_are_no_match(synthetic):
    is_enrolled = (synthetic.person < 25) & (np.arange(len(synthetic)) % 7 < 3)
    model = fb.train({"model": RECIPES["lbp"]}, data=synthetic.take(is_enrolled))
    noisy = np.random.default_rng(0).normal(synthetic.images[7 * 25 :: 7][:60], 25).clip(0, 255)
    assert sum(fb.verify(model, *pair).same for pair in pairwise(noisy)) <= 1


def test_with_one_photograph_each_the_network_decides_for_the_other_experts(orl, networks):
    experts = {"network": calibration.NETWORKS["sface"]}
    for name in "abc":
        experts[name] = {"classifier": calibration.COSINE}
    settings = {"data": {"align": True}, "model": {"experts": experts}}
    is_enrolled = (PLACE == 0) & (PERSON < 12)
    model = fb.train(settings, data=orl.take(is_enrolled))
    probes = orl.take((PLACE >= 8) & (PERSON < 24))
    side_lit = probes.images * np.linspace(0.3, 1, probes.images.shape[2])
    decided, is_known = model.decide(side_lit), probes.person < 12
    assert np.mean(decided[is_known] == probes.labels[is_known]) >= 0.9
    assert np.sum(decided[~is_known] != "") <= 1
    alone = fb.train(settings | {"model": experts["network"]}, data=orl.take(is_enrolled))
    scores = [each.scores(probes).ravel() for each in (model, alone)]
    assert np.corrcoef(scores)[0, 1] > 0.95
