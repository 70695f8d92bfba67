"""Thresholds, `identify` and `verify`."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import facebench as fb

STORED = Path(__file__).parents[1] / "stored" / "models_1"
SFACE = {
    "data": {"align": True},
    "model": {"features": "sface", "classifier": {"kind": "nearest_mean", "metric": "cosine"}},
}
PERSON, PLACE = np.divmod(np.arange(400), 10)


@pytest.fixture(scope="module")
def small(orl_folder):
    return fb.Folder(orl_folder, size=(23, 28)).load()


def rates(model, faces, people, **options):
    """The share of known probes that are named, and of strangers that are accepted."""
    probes = faces.take(faces.metadata["index"].astype(int) > 3)
    decided, known = model.decide(probes, **options), probes.person < people
    return np.mean((decided == probes.labels)[known]), np.mean(decided[~known] != "")


def save(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels).astype(np.uint8)).save(path)
    return path


def csv(result):
    return pd.read_csv(io.StringIO(result.stdout), keep_default_na=False)


@pytest.mark.parametrize(
    "recipe",
    [
        {"classifier": "nearest_neighbor"},
        {"features": "fisherfaces", "classifier": "nearest_mean"},
        {"features": {"kind": "eigenfaces", "n_components": 85}, "classifier": "svm"},
        {"features": {"kind": "eigenfaces", "n_components": 30}, "classifier": "rda"},
    ],
    ids=str,
)
def test_any_classifier_turns_strangers_blanks_and_noise_away(small, recipe):
    model = fb.train({"model": recipe}, data=small.take((PERSON < 30) & (PLACE < 3)))
    named, accepted = rates(model, small, 30)
    assert named > 0.2
    assert accepted <= 0.05
    assert 0.1 < rates(model, small, 30, false_accept_rate=0.5)[1] < 0.75
    blanks = np.ones((3, 28, 23)) * np.array([0, 128, 255])[:, None, None]
    noise = np.random.default_rng(0).integers(0, 256, (20, 28, 23))
    assert set(model.decide([*blanks, *noise], false_accept_rate=1)) == {""}


@pytest.mark.parametrize(("people", "each"), [(2, 3), (2, 1), (3, 1)])
def test_too_few_people_name_nobody_and_say_so(small, people, each, caplog):
    recipe = {"features": ["gradients", "pclda"], "classifier": "nearest_mean"}
    with caplog.at_level("INFO", "facebench"):
        model = fb.train({"model": recipe}, data=small.take((people > PERSON) & (each > PLACE)))
    assert "reject everyone, as it has seen too few strangers" in caplog.text
    assert "train on 20 people or more" in caplog.text
    assert rates(model, small, people) == (0, 0)


def test_a_plugin_that_cannot_fit_fewer_people_still_gets_a_threshold(small):
    from sklearn.decomposition import PCA

    fb.register("wide_pca", PCA(n_components=29))
    recipe = {"features": "wide_pca", "classifier": "nearest_mean"}
    model = fb.train({"model": recipe}, data=small.take((PERSON < 10) & (PLACE < 3)))
    named, accepted = rates(model, small, 10)
    assert named > 0.05
    assert accepted <= 0.05


def test_identify_takes_folders_and_survives_bad_files(small, cli):
    fb.train({"model": {"classifier": "nearest_neighbor"}}, data=small.take(PERSON < 30), out="m")
    save("new/known.png", small.images[0])
    save("new/deeper/stranger.png", small.images[310])
    save("new/wide.png", np.ones((5, 50, 3)) * np.arange(3))
    Path("new/cut.png").write_bytes(b"\x89PNG")
    Path("empty").mkdir()
    result = cli("identify", "m", "new", "absent.png", "empty", "--csv", "--top", 1, fails=True)
    table = csv(result)
    assert list(table) == ["image", "rank", "person", "score", "decision"]
    assert dict(zip(table.image, table.decision, strict=True)) == {
        "new/deeper/stranger.png": "",
        "new/known.png": "s1",
        "new/wide.png": "",
    }
    assert "Error: could not use empty, new/cut.png, absent.png" in result.stderr
    anyone = csv(cli("identify", "m", "new/deeper", "--csv", "--false-accept-rate", 1))
    assert set(anyone.decision) == {anyone.person[0]}
    assert "data.align" in cli("identify", "m", "new", "--all-faces", fails=True).stderr
    with pytest.raises(fb.FacebenchError, match=r"cut\.png"):
        fb.identify("m", "new/cut.png")


def test_a_model_of_format_1_says_that_it_has_no_threshold(cli):
    model = STORED / "lbp_mean.model"
    image = save("a.png", np.random.default_rng(0).uniform(0, 255, fb.load_model(model).size[::-1]))
    result = cli("identify", model, image, "--csv")
    assert "no threshold" in result.stderr
    assert set(csv(result).decision) == {""}
    assert "no threshold" in cli("verify", model, image, image, fails=True).stderr
    assert (
        "train it again" in cli("enroll", model, "--remove", "x", "--out", "m", fails=True).stderr
    )


def test_sface_names_ten_people_in_photographs_and_few_strangers(orl, networks, cli):
    model = fb.train(SFACE, data=orl.take((PERSON < 10) & (PLACE < 3)), out="m")
    named, accepted = rates(model, orl.take(PLACE >= 8), 10)
    assert named >= 0.95
    assert accepted <= 0.03

    scene = np.full((300, 400), 60)
    scene[90:202, 150:242], scene[10:122, 10:102] = orl.images[15], orl.images[395]
    group, black = save("group.png", np.rot90(scene)), save("black.png", scene * 0)
    result = cli("identify", "m", group, black, "--csv", "--top", 1)
    assert csv(result).decision.tolist() == ["s2", ""]
    assert "no face in black.png" in result.stderr
    assert "several faces in group.png" in result.stderr
    table = fb.identify("m", [scene, black], top=1, all_faces=True)
    assert table.decision.tolist() == ["s2", "", ""]
    assert np.allclose((table.left + table.width / 2)[:2].astype(float), [196, 56], atol=10)

    one, other = save("one.png", orl.images[390]), save("other.png", orl.images[391])
    assert cli("verify", "m", one, other).stdout.split()[0] == "same"
    assert cli("verify", "m", one, group).stdout.split()[0] == "different"
    assert not fb.verify("m", black, black, false_accept_rate=1)


def test_sface_may_hold_one_person(orl, networks, here):
    fb.train(SFACE, data=orl.take((PERSON < 1) & (PLACE < 1)), out="m")
    named, accepted = rates(fb.load_model("m"), orl.take((PERSON < 1) | (PLACE == 9)), 1)
    assert named == 1
    assert accepted <= 0.03
    with pytest.raises(fb.FacebenchError, match="only person is 's1'"):
        fb.train(
            {"model": {"features": "eigenfaces", "classifier": "nearest_mean"}},
            data=orl.take(PERSON < 1),
        )


@pytest.mark.parametrize(
    ("name", "thresholds", "of_pairs", "likeness"),
    [
        ("models_2/experts", [0.92807, 0.88243, 0.69801], 0.90832, 0.99782),
        ("models_2/fisherfaces_rda_cv", [0.94258, 0.9388, 0.9306], 0.92954, 0.97372),
        ("models_2/normalised_crc", [0.41373, 0.36293, 0.2558], 0.3082, -0.01953),
        ("models_3/experts_enrolled", [0.99977, 0.99579, 0.88349], 1, 0.43201),
        ("models_3/restored_rda", [0.99992, 0.99768, 0.88819], 1, 0.60372),
    ],
)
def test_a_stored_model_decides_as_it_did(name, thresholds, of_pairs, likeness):
    """The figures are those that the release which wrote it gives."""
    model = fb.load_model(STORED.parent / f"{name}.model")
    images = np.random.default_rng(0).uniform(0, 255, (2, *model.size[::-1]))
    found = [model.threshold(rate) for rate in (0.001, 0.01, 0.3)]
    assert found == pytest.approx(thresholds, abs=1e-5)
    assert fb.verify(model, *images).threshold == pytest.approx(of_pairs, abs=1e-5)
    [batch] = model.batches(images)
    assert model.likeness.to_people(batch)[0, 0] == pytest.approx(likeness, abs=1e-5)


def test_verify_keeps_its_rate_for_people_whom_the_model_never_saw(small):
    recipe = {"features": ["gradients", "whiten"], "classifier": "svm"}
    model = fb.train({"model": recipe}, data=small.take((PERSON < 25) & (PLACE < 3)))
    unseen = small.take(PERSON >= 25)
    [images] = model.batches(unseen)
    likeness, same = model.likeness.between(images, images), unseen.person[:, None] == unseen.person
    result = fb.verify(model, unseen.images[0], unseen.images[1], false_accept_rate=0.05)
    assert result.likeness == pytest.approx(likeness[0, 1], abs=1e-5)
    assert 0.005 < np.mean(likeness[~same] > result.threshold) < 0.1
    assert np.mean(likeness[same] > result.threshold) > 0.6
