"""A results folder's config.yaml runs the same study again."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import facebench as fb

PLUGIN = """
from pathlib import Path
import numpy as np, hypothesis, facebench

@facebench.register("weighted")
def weighted(image, weights: Path):
    return image.ravel() * np.load(weights)
"""


def shared_files(folder):
    """The digests of all that does not hold times or photographs."""
    return json.loads(Path(folder, ".facebench/shared.json").read_text())


def test_a_changed_study_of_other_data_gives_the_same_bytes(cli, write_faces, here):
    data = write_faces("secret/faces")
    (here / "look.mplstyle").write_text("font.size: 7")
    (here / "base.yaml").write_text("""
        data: {each: {one: {kind: orl}, other: {kind: orl, people: 5}}}
        split: {kind: random, train: 3}
        repeats: 2
        style: look.mplstyle
        model:
          features: {kind: eigenfaces, n_components: {each: [2, 4]}}
          classifier: {kind: nearest_mean, metric: cosine}
        figures: [{kind: bars, x: data}]
        claims: [{says: more, better: {n_components: 4}, than: {n_components: 2}, over: data}]
    """)
    (here / "mine.yaml").write_text("extends: base.yaml")
    changes = ("--set", "model.features.n_components=3", "--set", "model.classifier.kind=svm")
    cli("run", "mine.yaml", "--data", data, *changes)
    text = (here / "results/mine/config.yaml").read_text()
    assert "secret" not in text
    for name in ("base.yaml", "look.mplstyle"):
        (here / name).unlink()
    data.parent.rename(here / "moved")
    cli("run", "results/mine/config.yaml", "--data", "moved/faces", "--no-cache")
    assert shared_files("results/mine_rerun") == shared_files("results/mine")


def test_the_data_is_asked_for_and_checked(cli, study, write_faces, here):
    cli("run", study(data="{path: faces, exclude: ['ed/*']}"), "--out", "first")
    rerun = ("run", "first/config.yaml", "--out", "second")
    assert "give that with --data" in cli(*rerun, fails=True).output
    write_faces("others", seed=1)
    assert "ran on other images" in cli(*rerun, "--data", "others", fails=True).output
    assert not (here / "second/results.csv").exists()
    cli(*rerun, "--data", "others", "--set", "record.data=null")
    cli(*rerun, "--data", "faces")
    assert shared_files("second") == shared_files("first")


@pytest.mark.parametrize("options", [(), ("--data", "sided")])
def test_data_with_sides_keeps_the_split_that_it_had(options, cli, study, write_faces):
    write_faces("sided/train")
    write_faces("sided/test", seed=1, each=2)
    cli("run", study(data="{path: sided}"), *options, "--out", "first")
    cli("run", "first/config.yaml", "--data", "sided", "--out", "second")
    assert shared_files("second") == shared_files("first")


def test_several_data_sets_are_given_as_one_folder(cli, study, write_faces):
    write_faces("secret/a")
    write_faces("secret/b", seed=1)
    paths = [str(Path("secret", name).absolute()) for name in "ab"]
    cli("run", study(data=f"{{path: {{each: {paths}}}}}"), "--out", "first")
    assert "secret" not in Path("first/config.yaml").read_text()
    cli("run", "first/config.yaml", "--data", "secret", "--out", "second")
    assert shared_files("second") == shared_files("first")


def test_faces_in_memory_and_drawn_data_run_again(run, make_faces):
    fb.run(run("first") / "config.yaml", data=make_faces(), out="second")
    assert shared_files("second") == shared_files("first")
    fb.run("gaussians", settings={"repeats": 2, "figures": []}, out="drawn")
    fb.run("drawn/config.yaml", out="again")
    assert shared_files("again") == shared_files("drawn")


def test_plugins_weights_and_packages_are_recorded(cli, study, here):
    (here / "secret").mkdir()
    plugin, weights = here / "secret/mine.py", here / "secret/weights.npy"
    plugin.write_text(PLUGIN)
    np.save(weights, np.arange(120))
    model = "{features: {kind: weighted, weights: secret/weights.npy}, classifier: nearest_mean}"
    cli("run", study(model=model), "--plugin", plugin, "--out", "first")
    manifest = json.loads((here / "first/manifest.json").read_text())
    for key, file in (("plugins", plugin), ("files", weights)):
        assert manifest[key] == {file.name: hashlib.sha256(file.read_bytes()).hexdigest()}
    assert "hypothesis" in manifest["versions"]
    assert "secret" not in (here / "first/config.yaml").read_text()

    rerun = ("run", "first/config.yaml", "--data", "faces", "--plugin", plugin, "--out", "second")
    cli(*rerun)
    assert shared_files("second") == shared_files("first")
    shutil.move(weights, here)
    assert "Not as in" not in cli(*rerun).output
    np.save("weights.npy", np.ones(120))
    assert "may differ: weights.npy" in cli(*rerun).output


def test_scores_are_measured_again(cli, here):
    (here / "s.csv").write_text("probe,person,reference,score\nx,a,a,1\nx,a,b,2\ny,b,a,3\ny,b,b,0")
    cli(
        "measure", "s.csv", "--set", "scores.distance=true", "--set", "figures=[]", "--out", "first"
    )
    cli("measure", "s.csv", "--config", "first/config.yaml", "--out", "second")
    assert shared_files("second") == shared_files("first")
    assert "facebench measure" in cli("run", "first/config.yaml", fails=True).output


def test_a_config_of_the_users_is_not_written_over(cli, study, here):
    text = (here / study()).rename("config.yaml").read_text()
    assert "config.yaml" in cli("run", "config.yaml", "--out", ".", fails=True).output
    assert (here / "config.yaml").read_text() == text
