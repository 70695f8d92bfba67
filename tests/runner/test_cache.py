import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import facebench as fb

SIZES = "{features: {kind: eigenfaces, n_components: {each: %s}}, classifier: nearest_mean}"
SMALL = {
    "data": {"path": "faces"},
    "split": {"kind": "first", "train": 3},
    "model": {"features": "eigenfaces", "classifier": "nearest_mean"},
}
PLUGIN = """import facebench
facebench.register("mine", lambda image: image %s)
"""


def results(folder="results/study"):
    return Path(folder, "results.csv").read_bytes()


def entries(kind="outcomes"):
    return list(Path(os.environ["FACEBENCH_CACHE"], kind).glob("*.npz"))


def test_extending_a_sweep_computes_only_what_is_new(study, cli):
    cli("run", study(model=SIZES % "[2, 3]"))
    extended = cli("run", study(model=SIZES % "[5, 2, 3]", repeats=2))
    assert "Computed 4 result(s), and reused 2" in extended.stderr
    assert "reused 0" in cli("run", "study.yaml", "--no-cache", "--out", "fresh").stderr
    assert results() == results("fresh")


def test_an_unchanged_rerun_computes_nothing_and_restores_a_file_that_is_gone(study, cli, here):
    first = cli("run", study())
    (here / "results/study/report.html").unlink()
    second = cli("run", "study.yaml")
    assert "Computed 0 result(s), and reused 1" in second.stderr
    assert second.stdout == first.stdout
    assert (here / "results/study/report.html").exists()


def test_changed_pixels_are_never_reused(study, cli, here):
    cli("run", study())
    (here / "faces/ann/4.png").write_bytes((here / "faces/bob/4.png").read_bytes())
    assert "reused 0" in cli("run", "study.yaml").stderr


def test_another_process_reuses_work_unless_our_code_or_a_library_has_changed(study, here):
    shutil.copytree(Path(fb.__file__).parent, here / "code/facebench")
    (here / "plugin.py").write_text(PLUGIN % "* 1")
    line = [sys.executable, "-m", "facebench", "run", study(degrade="{test: {each: [[], mine]}}")]

    def messages():
        environment = os.environ | {"PYTHONPATH": "code"}
        return subprocess.run(
            [*line, "--plugin", "plugin.py"], env=environment, capture_output=True, text=True
        ).stderr

    assert "reused 0" in messages()
    assert "reused 2" in messages()
    with (here / "code/facebench/methods/eigenfaces.py").open("a") as source:
        source.write("EDITED = True\n")
    assert "reused 0" in messages()
    (here / "code/opencv_python-99.dist-info").mkdir()
    (here / "code/opencv_python-99.dist-info/METADATA").write_text(
        "Name: opencv-python\nVersion: 99"
    )
    assert "reused 0" in messages()


@pytest.mark.parametrize("name", ["mine", "lbp:mine"])
def test_an_edited_plugin_is_never_reused(study, cli, here, name):
    config, plugin = study(degrade=f"{{test: '{name}'}}"), PLUGIN.replace("mine", name)
    (here / "plugin.py").write_text(plugin % "* 1")
    cli("run", config, "--plugin", "plugin.py")
    assert "reused 1" in cli("run", config, "--plugin", "plugin.py", "--out", "again").stderr
    (here / "plugin.py").write_text(plugin % "* 0")
    cli("run", config, "--plugin", "plugin.py")
    assert results() != results("again")


def test_a_redefined_function_is_never_reused(study):
    config, correct = study(degrade="{test: notebook}"), []
    for factor in (1, 0):
        fb.register("notebook", lambda image: image * factor)  # noqa: B023
        correct.append(fb.run(config).n_correct[0])
    assert correct[0] > correct[1] == 3


def test_a_redefined_dataclass_is_never_reused(study):
    def brightness(factor):
        @dataclass(frozen=True)
        class Brightness:
            def __call__(self, image):
                return image * factor

        return Brightness()

    config, correct = study(degrade="{test: notebook}"), []
    for factor in (1, 0):
        fb.register("notebook", brightness(factor))
        correct.append(fb.run(config).n_correct[0])
    assert correct[0] > correct[1] == 3


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: b"",
        lambda data: data.replace(b"ann", b"bob"),
    ],
)
def test_a_damaged_entry_is_recomputed(study, cli, damage):
    cli("run", study())
    for path in entries():
        path.write_bytes(damage(path.read_bytes()))
    assert "reused 0" in cli("run", "study.yaml", "--out", "again").stderr
    assert results() == results("again")


def test_failures_are_not_cached(study, cli):
    cli("run", study(model=SIZES % "[2, 500]"), fails=True)
    assert "Computed 1 result(s), and reused 1" in cli("run", "study.yaml", fails=True).stderr


def test_a_cache_that_cannot_be_written_does_not_stop_a_run(study, cli):
    Path(os.environ["FACEBENCH_CACHE"], "outcomes").write_text("a file is in the way")
    assert cli("run", study(repeats=3)).stderr.count("Cannot write to the cache") == 1


def test_many_runs_can_share_the_cache_at_once(study, cli, caplog):
    with ThreadPoolExecutor(3) as pool:
        tables = list(pool.map(fb.run, [SMALL | {"repeats": 4}] * 3))
    assert all(table.equals(tables[0]) for table in tables)
    assert (len(entries()), "Cannot" in caplog.text) == (4, False)


def test_clearing_removes_only_the_caches_own_files_and_those_of_earlier_releases(study, cli):
    cli("run", study(), "--no-cache")
    folder = Path(os.environ["FACEBENCH_CACHE"])
    assert not list(folder.iterdir())
    cli("run", study(), "--out", "again")
    (notes := folder / "outcomes/notes.txt").write_text("mine")
    (folder / "biometric").mkdir()
    for name in ("crops.sqlite", "crops.sqlite-journal", "embeddings.sqlite"):
        (folder / "biometric" / name).write_text("faces")
    assert f"{folder}: cleared 1 entries" in cli("cache", "--clear").stdout
    assert [path for path in folder.rglob("*") if path.is_file()] == [notes]


@pytest.mark.parametrize("jobs", [1, 2])
def test_embeddings_are_private_counted_and_cleared(study, cli, networks, jobs):
    model = "{features: sface, classifier: nearest_mean}"
    config = study(model=model, data="{path: faces, people: 2}", repeats=2)
    cli("run", config, "--no-cache", "-j", jobs)
    assert not list(Path(os.environ["FACEBENCH_CACHE"]).rglob("*.npz"))
    cli("run", config)
    kept = entries("biometric/embeddings")
    assert {stat.S_IMODE(path.stat().st_mode) for path in kept} == {0o600}
    assert stat.S_IMODE(kept[0].parent.stat().st_mode) == 0o700
    assert "embeddings, which are biometric data: 12 entries" in cli("cache").stdout
    cli("cache", "--clear")
    assert not entries("biometric/embeddings")


def test_crops_are_private_counted_and_cleared(orl_folder, here, cli, networks):
    for person in ("s1", "s2"):
        (here / "faces" / person).mkdir(parents=True)
        shutil.copy(next((orl_folder / person).iterdir()), here / "faces" / person)
    first, second = (fb.Folder("faces", align=True).load() for _ in range(2))
    assert np.array_equal(first.images, second.images)
    kept = entries("biometric/crops")
    assert {stat.S_IMODE(path.stat().st_mode) for path in kept} == {0o600}
    assert f"crops, which are biometric data: {len(kept)} entries" in cli("cache").stdout
    cli("cache", "--clear")
    assert not entries("biometric/crops")


def test_plugins_in_one_folder_are_told_apart(study, here):
    for name, change in (("one", "* 1"), ("two", "* 0")):
        (here / f"{name}.py").write_text(PLUGIN % change)
    one, two = (
        fb.run(study(degrade="{test: mine}"), plugins=name) for name in ("one.py", "two.py")
    )
    assert one.n_correct[0] > two.n_correct[0] == 3


def test_an_edited_module_beside_a_plugin_is_read_anew(study, here):
    (here / "parts").mkdir()
    (here / "plugin.py").write_text("from parts.gain import GAIN\n" + PLUGIN % "* GAIN")
    correct = []
    for gain in (1, 0):
        (here / "parts/gain.py").write_text(f"GAIN = {gain}")
        correct.append(fb.run(study(degrade="{test: mine}"), plugins="plugin.py").n_correct[0])
    assert correct[0] > correct[1] == 3


@pytest.mark.parametrize(
    ("change", "file", "text"),
    [
        ({"figures": "[{kind: roc}]"}, "curves.csv", "roc"),
        ({"figures": "[{kind: surface}, {kind: projection}]"}, "report.html", "surface.png"),
        ({"figures": "[{kind: gallery}, {kind: probes}]"}, "report.html", "photo-probes.png"),
        ({"measures": "{ranks: 2, false_accept_rate: 0.3}"}, "results.csv", "rank_2"),
        ({"claims": "[{says: Few errors, between: [0, 0.5]}]"}, "claims.csv", "Few errors"),
        ({"by": "index"}, "results.csv", "index"),
    ],
)
def test_a_new_question_fits_nothing_and_is_answered(study, cli, here, change, file, text):
    model = "{features: {kind: eigenfaces, n_components: 4}, classifier: rda_cv}"
    cli("run", study(model=model))
    assert "Computed 0 result(s)" in cli("run", study(model=model, **change)).stderr
    assert text in (here / "results/study" / file).read_text()
    cli("run", "study.yaml", "--no-cache", "--out", "fresh")
    assert results() == results("fresh")


def test_another_false_accept_rate_changes_the_measure_without_a_fit(study, cli):
    strict = fb.run(study(measures="{false_accept_rate: 0.1}")).verification_rate[0]
    assert "Computed 0" in cli("run", study(measures="{false_accept_rate: 0.5}")).stderr
    assert pd.read_csv("results/study/results.csv").verification_rate[0] > strict


def test_the_oldest_entries_go_when_the_cache_is_full(study, cli, monkeypatch):
    monkeypatch.setenv("FACEBENCH_CACHE_GB", str(3.5 * 4096 / 1e9))  # A small entry takes a block.
    small = {**SMALL, "data": {"path": "faces", "people": 2}}
    for seed in (0, 1, 2, 0, 3):  # The first is used again, and is then not the oldest.
        fb.run({**small, "seed": seed})
        for path in entries():
            os.utime(path, (path.stat().st_mtime - 10,) * 2)
    assert len(entries()) == 3
    configs = (study(seed=seed, data="{path: faces, people: 2}") for seed in (0, 2, 3, 1))
    assert ["reused 1" in cli("run", each).stderr for each in configs] == [True, True, True, False]


def test_no_photograph_is_cached(study, cli, here):
    cli("run", study(figures="[{kind: gallery}, {kind: probes}, {kind: vectors}]"))
    assert len(list(here.glob("results/study/figures/photo-*.png"))) == 3
    for path in [*entries(), here / "results/study/scores.npz"]:
        assert all(array.ndim < 3 for array in np.load(path).values())
    assert entries()[0].parent.stat().st_mode & 0o077 == 0


WEIGHTED = """import facebench, numpy, pathlib
@facebench.register("weighted")
def weighted(image, weights%s):
    return image * numpy.loadtxt(weights)
"""


@pytest.mark.parametrize("annotation", [": pathlib.Path", ""])
def test_a_file_that_a_step_names_is_part_of_its_key_and_its_model(study, cli, here, annotation):
    (here / "plugin.py").write_text(WEIGHTED % annotation)
    config = study(model="{preprocess: {kind: weighted, weights: w.txt}, classifier: nearest_mean}")
    (here / "w.txt").write_text("1")
    before = fb.run(config, plugins="plugin.py").n_correct[0]
    fb.train(config, plugins="plugin.py", out="model")
    fb.load_model("model", "plugin.py")
    (here / "w.txt").write_text("0")
    assert before > fb.run(config, plugins="plugin.py").n_correct[0] == 3
    with pytest.raises(fb.FacebenchError, match=r"w.txt, which has changed"):
        fb.load_model("model", "plugin.py")


CHECKPOINTED = """import facebench, numpy
@facebench.register("weighted")
def weighted(image, checkpoint="none"):
    return image * numpy.loadtxt(f"{checkpoint}/layers/w.txt")
"""


def test_a_folder_that_a_step_names_in_text_is_part_of_its_key_and_its_model(study, here):
    (here / "plugin.py").write_text(CHECKPOINTED)
    config = study(
        model="{preprocess: {kind: weighted, checkpoint: net}, classifier: nearest_mean}"
    )
    (here / "net/layers").mkdir(parents=True)
    (here / "net/layers/w.txt").write_text("1")
    before = fb.run(config, plugins="plugin.py").n_correct[0]
    fb.train(config, plugins="plugin.py", out="model")
    (here / "net/layers/w.txt").write_text("0")
    assert before > fb.run(config, plugins="plugin.py").n_correct[0] == 3
    with pytest.raises(fb.FacebenchError, match=r"net, which has changed"):
        fb.load_model("model", "plugin.py")


REFERRING = """import facebench, numpy, pathlib
from sklearn.base import BaseEstimator

@facebench.register("weighted")
class Weighted(BaseEstimator):
    def __init__(self, index="index.txt", separator="."):
        self.index, self.separator = index, separator

    def files(self):
        return [pathlib.Path(self.index).read_text()]

    def fit(self, X, y):
        return self

    def transform(self, X):
        return X * numpy.loadtxt(self.files()[0])
"""


def test_the_files_that_an_estimator_says_it_reads_are_part_of_its_key(study, cli, here):
    (here / "plugin.py").write_text(REFERRING)
    config = study(model="{features: weighted, classifier: nearest_mean}")
    (here / "index.txt").write_text("w.txt")
    (here / "w.txt").write_text("1")
    before = fb.run(config, plugins="plugin.py").n_correct[0]
    # The separator is not taken for the working folder, which now holds results.
    assert "reused 1" in cli("run", config, "--plugin", "plugin.py").stderr
    (here / "w.txt").write_text("0")
    assert before > fb.run(config, plugins="plugin.py").n_correct[0] == 3


@pytest.mark.parametrize(
    "setting",
    [
        "seed=1",
        "data.people=4",
        "data.size=[5, 6]",
        "split.train=2",
        "split.duplicates=keep",
        "degrade.test.sigma=6",
        "degrade.train=defocus",
        "degrade.at_size=[20, 24]",
        "model.augment=mirror",
        "model.preprocess=equalize",
        "model.features.n_components=3",
        "model.classifier.metric=cosine",
    ],
)
def test_each_setting_that_can_change_a_score_is_part_of_the_key(study, setting):
    config = SMALL | {
        "degrade": {"test": {"kind": "gaussian_noise", "sigma": 5}},
        "model": {"features": {"kind": "eigenfaces"}, "classifier": {"kind": "nearest_mean"}},
    }
    fb.run(config)
    fb.run(config)
    assert len(entries()) == 1
    fb.run(config, settings=[setting])
    assert len(entries()) == 2
