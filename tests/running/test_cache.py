import ast
import errno
import os
import re
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import facebench as fb
from facebench.packing import unpack
from facebench.running import cache, code_digests, engine
from facebench.source import PACKAGE, PROSE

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


def test_extending_a_sweep_computes_only_what_is_new(study, cli):
    cli("run", study(model=SIZES % "[2, 3]"))
    extended = cli("run", study(model=SIZES % "[5, 2, 3]", repeats=2))
    assert "Computed 4 result(s), and reused 2" in extended.stderr
    assert "reused 0" in cli("run", "study.yaml", "--no-cache", "--out", "fresh").stderr
    assert results() == results("fresh")


def test_an_unchanged_rerun_does_nothing_unless_a_file_is_gone(study, cli, here):
    first, second = cli("run", study()), cli("run", "study.yaml")
    assert "Nothing has changed" in second.stderr
    assert second.stdout == first.stdout
    (here / "results/study/report.html").unlink()
    assert "reused 1" in cli("run", "study.yaml").stderr
    assert (here / "results/study/report.html").exists()


def test_changed_pixels_code_or_libraries_are_never_reused(study, cli, here, monkeypatch):
    cli("run", study())
    (here / "faces/ann/4.png").write_bytes((here / "faces/bob/4.png").read_bytes())
    assert "reused 0" in cli("run", "study.yaml").stderr
    monkeypatch.setattr(engine, "scoring_code", lambda: "edited")
    assert "reused 0" in cli("run", "study.yaml").stderr
    monkeypatch.setattr(code_digests, "versions", lambda: defaultdict(lambda: "99"))
    monkeypatch.setattr(engine, "scoring_code", code_digests.scoring_code.__wrapped__)
    assert "reused 0" in cli("run", "study.yaml").stderr


def test_an_edited_plugin_is_never_reused(study, cli, here):
    config = study(degrade="{test: mine}")
    (here / "plugin.py").write_text(PLUGIN % "* 1")
    cli("run", config, "--plugin", "plugin.py")
    assert "reused 1" in cli("run", config, "--plugin", "plugin.py", "--out", "again").stderr
    (here / "plugin.py").write_text(PLUGIN % "* 0")
    cli("run", config, "--plugin", "plugin.py")
    assert results() != results("again")


def test_a_redefined_function_is_never_reused(study):
    config, correct = study(degrade="{test: notebook}"), []
    for factor in (1, 0):
        fb.register("notebook", lambda image: image * factor)  # noqa: B023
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
    for path in cache.entries():
        path.write_bytes(damage(path.read_bytes()))
    assert "reused 0" in cli("run", "study.yaml", "--out", "again").stderr
    assert results() == results("again")


def test_failures_are_not_cached(study, cli):
    cli("run", study(model=SIZES % "[2, 500]"), fails=True)
    assert "Computed 1 result(s), and reused 1" in cli("run", "study.yaml", fails=True).stderr


def test_a_full_cache_does_not_stop_a_run(study, cli, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(cache, "pack", full)
    assert cli("run", study(repeats=3)).stderr.count("No space left") == 1


def test_clearing_removes_only_the_caches_own_files(study, cli):
    cli("run", study(), "--no-cache")
    assert ": 0 entries" in cli("cache").stdout
    cli("run", study(), "--out", "again")
    (notes := next(iter(cache.entries())).with_name("notes.txt")).write_text("mine")
    assert "cleared 2 entries" in cli("cache", "--clear").stdout
    assert list(notes.parent.iterdir()) == [notes]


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
    strict = fb.run(study()).verification_rate[0]
    assert "Computed 0" in cli("run", study(measures="{false_accept_rate: 0.5}")).stderr
    assert pd.read_csv("results/study/results.csv").verification_rate[0] > strict


def test_prose_and_the_report_are_no_part_of_the_key_but_code_is(tmp_path, monkeypatch):
    key = code_digests.scoring_code()
    package = shutil.copytree(Path(fb.__file__).parent, tmp_path / "facebench")
    monkeypatch.setattr(code_digests, "PACKAGE", package)

    def key_after(file, old, new):
        text = (package / file).read_text()
        assert old in text
        (package / file).write_text(text.replace(old, new, 1))
        return code_digests.scoring_code.__wrapped__()

    assert key_after("methods/eigenfaces.py", '"""', '"""Reworded.\n\n') == key
    assert key_after("methods/eigenfaces.py", "\nclass ", "\n# Why.\nclass ") == key
    assert key_after("report/report.html.jinja", "<h1>", "<h1>A ") == key
    assert key_after("methods/eigenfaces.py", "center: bool = True", "center: bool = False") != key


def test_the_key_covers_all_that_scoring_imports():
    package = Path(fb.__file__).parent
    files = {file.relative_to(package) for file in package.rglob("*.py")}
    inner = [file for file in files if file.parts[0] not in ("running", "results", "study")]
    for file in filter(code_digests._can_change_scores, inner):
        imported = re.findall(r"from facebench\.(\w+)\.(\w+) import", (package / file).read_text())
        for folder, module in imported if len(file.parts) > 1 else []:
            assert code_digests._can_change_scores(Path(folder, f"{module}.py")), file


def test_another_opencv_changes_the_results_of_networks_alone(study, cli, networks, monkeypatch):
    model = "{features: {each: [sface, lbp]}, classifier: nearest_mean}"
    config = study(model=model, data="{path: faces, people: 2}")
    cli("run", config)
    monkeypatch.setattr(code_digests, "opencv_version", lambda: "99")
    assert "Computed 1 result(s), and reused 1" in cli("run", config).stderr


def test_what_the_key_ignores_is_only_prose():
    def texts(source):
        nodes = list(ast.walk(ast.parse(source)))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        constants = (node for node in nodes if isinstance(node, ast.Constant))
        return [node.value for node in constants if node not in docstrings]

    for file in set(PACKAGE.rglob("*.py")) - {PACKAGE / "source.py"}:
        # A docstring may be all of a body, so something else takes its place.
        source = file.read_bytes()
        stripped = PROSE.sub(lambda m: b"..." * (m[0][:1] == b'"'), source)
        assert texts(stripped) == texts(source), file


def test_the_oldest_entries_go_when_the_cache_is_full(study, cli, monkeypatch):
    for seed in range(3):
        fb.run({**SMALL, "seed": seed})
        for path, status in cache.entries().items():
            os.utime(path, (status.st_mtime - 10,) * 2)
    fb.run({**SMALL, "seed": 0})  # Used again, so now the newest.
    size = max(status.st_size for status in cache.entries().values())
    monkeypatch.setenv("FACEBENCH_CACHE_GB", str(3.5 * size / 1e9))
    fb.run({**SMALL, "seed": 3})
    assert len(cache.entries()) == 3
    monkeypatch.delenv("FACEBENCH_CACHE_GB")
    reused = ["reused 1" in cli("run", study(seed=seed)).stderr for seed in range(4)]
    assert reused == [True, False, True, True]


def test_large_scores_are_stored_once(study, cli, monkeypatch):
    monkeypatch.setattr(engine, "LARGE_BYTES", 10)
    cli("run", study())
    assert not any("scores" in unpack(path)["value"] for path in cache.entries())
    assert "reused 1" in cli("run", study(measures="{ranks: 2}")).stderr
    shutil.rmtree("results")
    assert "reused 0" in cli("run", "study.yaml").stderr


def test_no_photograph_is_cached(study, cli, here):
    cli("run", study(figures="[{kind: gallery}, {kind: probes}, {kind: vectors}]"))
    assert len(list(here.glob("results/study/figures/photo-*.png"))) == 3
    for path in [*cache.entries(), here / "results/study/scores.npz"]:
        assert all(array.ndim < 3 for array in np.load(path).values())
    assert next(iter(cache.entries())).parent.stat().st_mode & 0o077 == 0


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
