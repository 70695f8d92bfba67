import io
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import facebench as fb
from facebench import catalog
from facebench.model.plugins import find_kind
from facebench.model.steps import Role
from facebench.packing import pack, unpack

STORED = Path(__file__).parents[1] / "stored"
TEST = np.arange(30) % 6 >= 3
TEMPLATES = {
    Role.IMAGE: "{preprocess: %s, classifier: nearest_mean}",
    Role.RANDOM: "{augment: %s, classifier: nearest_neighbor}",
    Role.AUGMENTATION: "{augment: %s, features: pclda, classifier: nearest_neighbor}",
    Role.DESCRIPTOR: "{features: %s, classifier: {kind: nearest_neighbor, metric: cosine}}",
    Role.TRANSFORMER: "{features: {kind: %s, n_components: 3}, classifier: svm}",
    Role.CLASSIFIER: "{classifier: %s}",
}


def table(name):
    return pd.read_csv(f"out/{name}.csv", dtype={"person": str}, keep_default_na=False)


@pytest.fixture
def model(study):
    fb.train(study(), out="model")
    return "model"


@pytest.mark.parametrize("kind", [kind for kind in catalog.STEPS if kind != "onnx"])
def test_every_kind_reloads_with_the_scores_of_run(study, kind, request):
    if kind == "sface":
        request.getfixturevalue("networks")
    (role,) = find_kind(kind).roles
    template = TEMPLATES[role]
    if "n_components" not in find_kind(kind).defaults:
        template = template.replace(", n_components: 3", "")
    config = study(model=template % kind)
    fb.run(config)
    fb.train(config, out="model")
    scores = fb.load_model("model").scores(fb.Folder("faces").load().images[TEST])
    assert scores == pytest.approx(np.load("results/study/scores.npz")["0/0/scores"], rel=1e-5)


def test_evaluate_and_degrade_agree_with_run(study, cli):
    degrade = "{all: lighting, test: {as: noise, each: [[], {kind: gaussian_noise, sigma: 70}]}}"
    config = study(degrade=degrade, split="{kind: random, train: 3}")
    ran = fb.run(config)
    cli("train", config, "--out", "model")
    pd.testing.assert_frame_equal(fb.evaluate("model", config=config), ran)
    assert "--pick noise=" in cli("degrade", config, "--out", "noisy", fails=True).stderr
    cli("degrade", config, "--pick", "noise=gaussian_noise", "--out", "noisy")
    cli("evaluate", "model", "--data", "noisy", "--out", "out")
    assert table("results").n_correct[0] == ran.n_correct[1]
    predictions, confusion = table("predictions"), table("confusion").set_index("person")
    assert np.trace(confusion) == sum(predictions.result == "correct") == ran.n_correct[1]
    assert np.diag(confusion).tolist() == table("per_class").n_correct.tolist()


def test_unknown_people_and_training_images_are_reported_apart(model, cli, write_faces):
    closed = fb.evaluate(model, config="study.yaml")
    write_faces(people=["aa"], seed=3)
    printed = cli("evaluate", model, "--data", "faces", "--out", "out").stdout
    results = table("results")
    assert "aa." in printed
    assert results[["n_test", "n_unknown", "n_duplicates"]].to_numpy().tolist() == [[15, 6, 15]]
    resolved = closed.dropna(axis=1)  # So few probes leave some rates blank.
    pd.testing.assert_frame_equal(results[resolved.columns], resolved)
    assert set(table("predictions").query("person == 'aa'").result) == {"unknown"}
    assert "aa" not in table("per_class").person.tolist()


def test_evaluating_on_the_training_images_must_be_asked_for(study, cli):
    cli("train", study(), "--data", "faces", "--out", "model")
    assert "--keep-duplicates" in cli("evaluate", "model", "--data", "faces", fails=True).stderr
    assert fb.evaluate("model", data="faces", keep_duplicates=True).n_test[0] == 30


def test_labels_stay_distinct_text(study, cli, write_faces):
    people = ["7", "007", "=1+1", "NA"]
    write_faces("odd", people, noise=5)
    write_faces("more", people, noise=5, seed=1)
    cli("train", study(), "--data", "odd", "--out", "model")
    printed = cli("identify", "model", *(f"more/{who}/1.png" for who in people), "--csv").stdout
    matches = pd.read_csv(io.StringIO(printed), dtype={"person": str}, keep_default_na=False)
    assert matches.query("rank == 1").person.tolist() == ["7", "007", "'=1+1", "NA"]
    assert (matches.groupby("image").score.diff().dropna() < 0).all()
    cli("evaluate", "model", "--data", "more", "--out", "out")
    assert sorted(table("confusion").columns[1:]) == ["'=1+1", "007", "7", "NA"]


def test_identify_scales_images_and_stretches_them_only_if_training_did(model, cli):
    Image.open("faces/cy/1.png").resize((40, 48)).save("large.png")
    Image.open("faces/cy/1.png").resize((48, 40)).save("wide.png")
    assert fb.identify(model, "large.png", top=1).person.tolist() == ["cy"]
    assert "wide.png is 48x40" in cli("identify", model, "wide.png", fails=True).stderr
    sized = fb.train("study.yaml", settings={"data.size": [10, 12]})
    assert fb.identify(sized, ["wide.png"], top=1).person.tolist() == ["cy"]


def test_nothing_but_a_model_is_written_over(model, cli, here):
    before = {path: path.read_bytes() for path in here.rglob("*") if path.is_file()}
    cli("train", "study.yaml", "--out", model)
    assert "no model" in cli("train", "study.yaml", "--out", "study.yaml", fails=True).stderr
    for folder in ("faces", "faces/new", "."):
        cli("degrade", "study.yaml", "--out", folder, fails=True)
    assert {path: path.read_bytes() for path in here.rglob("*") if path.is_file()} == before


def newer(path):
    pack(unpack(path) | {"version": 99}, path)


def pickled_arrays(path):
    with path.open("wb") as file:
        np.savez(file, header=np.array([print], dtype=object))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-200]), "cut off"),
        (lambda path: path.write_bytes(pickle.dumps({"a": 1})), "not a facebench model"),
        (lambda path: pack({"format": "other", "version": 1}, path), "not a facebench model"),
        (lambda path: pack(unpack(path) | {"experts": []}, path), "damaged"),
        (pickled_arrays, "not a facebench model"),
        (newer, "newer facebench"),
        (Path.unlink, "no model file"),
    ],
)
def test_a_bad_model_file_says_so(model, cli, spoil, message):
    spoil(Path(model))
    assert message in cli("identify", model, "faces/cy/1.png", fails=True).stderr


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("models_*/*.model")), ids=lambda path: path.stem
)
def test_models_of_every_format_still_give_their_scores(path):
    probes = np.arange(2 * 12 * 10).reshape(2, 12, 10) * 37 % 256
    expected = np.loadtxt(path.with_suffix(".txt"))
    assert fb.load_model(path).scores(probes) == pytest.approx(expected, rel=1e-6, abs=1e-5)


def test_results_of_every_format_still_open(here):
    folders = sorted(STORED.glob("results_*"))
    assert folders
    for folder in folders:
        figures = fb.plot(shutil.copytree(folder, here / folder.name))
        assert [path.stem for path in figures] == ["bars", "roc", "surface", "projection"]
        assert "Stored claim" in (here / folder.name / "report.html").read_text()


@pytest.mark.parametrize(
    ("setting", "test"),
    [
        ("data.size=[5, 6]", {"config": "study.yaml", "data": "faces"}),
        ("data.size=[5, 6]", {"data": "faces"}),
        ("degrade.all={kind: resize, size: [5, 6]}", {"data": "faces"}),
    ],
)
def test_training_images_are_recognised_at_another_size(study, setting, test):
    fb.train(study(), settings=[setting], out="model")
    assert fb.evaluate("model", **test).n_duplicates[0] == 15


def test_evaluate_takes_the_settings_that_its_errors_suggest(model, cli):
    Image.open("faces/cy/6.png").resize((40, 48)).save("faces/cy/6.png")
    assert "data.size" in cli("evaluate", model, "--data", "faces", fails=True).stderr
    assert fb.evaluate(model, data="faces", settings="data.size=[10, 12]").n_test[0] == 15
