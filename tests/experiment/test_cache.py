import errno
from pathlib import Path

import pytest

import facebench as fb
from facebench.experiment import cache, engine

SIZES = "{features: {kind: eigenfaces, n_components: {each: %s}}, classifier: nearest_mean}"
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
    monkeypatch.setattr(engine, "own_code", lambda: "edited")
    assert "reused 0" in cli("run", "study.yaml").stderr
    monkeypatch.setattr(engine, "versions", lambda: {"numpy": "99"})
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
        lambda data: data.replace(b"0.", b"1."),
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
    (notes := next(cache.entries()).with_name("notes.txt")).write_text("mine")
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
