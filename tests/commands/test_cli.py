import errno
import os
import subprocess
import sys

import pytest

import facebench as fb
from facebench import catalog


def test_help_imports_no_heavy_library():
    code = "import sys, facebench.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "click" in loaded
    assert not {"numpy", "pandas", "sklearn", "matplotlib", "pydantic"} & set(loaded)


def test_every_public_name_exists():
    assert all(callable(getattr(fb, name)) for name in fb.__all__)


def test_list_shows_studies_and_every_kind_with_its_keys(cli):
    printed = cli("list").stdout
    for name in ("pclda_blur", *catalog.SOURCES, *catalog.SPLITS, *catalog.STEPS):
        assert f"\n  {name} " in printed
    assert "n_photons=" in printed


def test_a_dry_run_lists_trials_and_writes_nothing(cli, here):
    printed = cli("run", "pclda_blur", "--dry-run", "--set", "repeats=2").stdout
    assert "30 trials and 60 results" in printed
    assert "defocus 8" in printed
    assert not list(here.iterdir())


def test_list_groups_the_studies_by_what_they_are_for(cli):
    methods, papers, further = cli("list").stdout.split("\n\n")[:3]
    assert "compare methods" in methods and "\n  degradations " in methods
    assert "reproduce" in papers and "\n  pclda_blur " in papers
    assert "further" in further and "\n  rda_pca_random " in further


def test_a_dry_run_needs_no_sweep(study, cli):
    assert cli("run", study(), "--dry-run").stdout.startswith("1 trials and 1 results, from 1 fits")


def test_too_few_images_for_fisherfaces_are_foreseen_and_said_once(study, cli):
    sections = {
        "degrade": "{test: {kind: defocus, radius: {each: [1, 2, 3]}}}",
        "model": "{features: {each: [eigenfaces, fisherfaces]}, classifier: nearest_mean}",
    }
    config = study(split="{kind: first, train: 1}", **sections)
    for options in (["--dry-run"], []):
        assert cli("run", config, *options, fails=True).stderr.count("Fisherfaces needs two") == 1
    cli("run", config, "--dry-run", "--set", "model.augment=mirror")
    cli("run", config, "--dry-run", "--set", "split.train=2")


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_flock_takes_results_from_one_run_at_a_time(
    study, cli, here, monkeypatch, number
):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    def second_run(image):
        with pytest.raises(fb.FacebenchError, match="another run is writing"):
            fb.run(config, settings=["degrade={}"])
        return image

    monkeypatch.setattr("fcntl.flock", refuse)
    fb.register("second_run", second_run, batch=True)
    config = study(degrade="{test: second_run}")
    for _ in range(2):
        cli("run", config, "--no-cache")
    assert (here / "results/study/results.csv").exists()


def test_results_go_to_standard_output_and_messages_do_not(study, cli):
    result = cli("run", study())
    assert "Error (%)" in result.stdout
    assert "Loaded 30 images of 5 people" in result.stderr
    assert "Loaded" not in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "pclda_blurr"], "did you mean 'pclda_blur'"),
        (["run", "study.yaml", "--data", "nowhere"], "no folder or file at nowhere"),
        (["run", "study.yaml", "--out", "study.yaml"], "is a file"),
        (["run", "study.yaml", "--set", "split.train=6"], "'ann' has 6"),
        (["run", "study.yaml", "--dry-run", "--set", "data.people=9"], "line 1: data: data.people"),
        (["run", "study.yaml", "--data", ""], "a path is empty"),
        (["run", "study.yaml", "-j", "0"], "number of processes"),
        (["run", "study.yaml", "-j", "2", "--scheduler", "x"], "give one"),
        (["run", "faces/ann/1.png"], "not valid YAML"),
        (["train", "pclda_blur", "--pick", "features=PcLDA", "--out", "m"], "'Pc-LDA'"),
        (["train", "study.yaml", "--set", "split=leave_one_out", "--out", "m"], "many training"),
        (["plot", "faces"], "not a results folder"),
        (["plot", "nowhere"], "no results folder"),
    ],
)
def test_bad_input_is_explained_and_leaves_nothing(study, cli, here, arguments, message):
    study()
    before = sorted(here.rglob("*"))
    assert message in cli(*arguments, fails=True).stderr
    assert sorted(here.rglob("*")) == before


def test_output_that_lacks_a_letter_still_prints(study):
    config = study(model="{features: {kind: eigenfaces, n_components: 3}, classifier: rda_cv}")
    line = [sys.executable, "-m", "facebench", "run", config]
    done = subprocess.run(
        line, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert done.returncode == 0, done.stderr
    assert b"Pooling" in done.stdout


def test_a_dry_run_counts_a_fit_for_each_fold(study, cli):
    config = study(split="leave_one_out", degrade="{test: {each: [[], defocus]}}")
    assert "2 trials and 2 results, from 30 fits" in cli("run", config, "--dry-run").stdout


@pytest.mark.parametrize("name", ["summary.csv", "claims.csv"])
def test_plot_never_draws_from_tables_that_are_cut_short_or_gone(study, cli, here, name):
    cli("run", study(seed="{each: [1, 2]}", claims="[{says: x, over: seed, between: [0, 1]}]"))
    path, report = here / "results/study" / name, here / "results/study/report.html"
    before = report.read_bytes()
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    assert name in cli("plot", "results/study", fails=True).stderr
    path.unlink()
    assert name in cli("plot", "results/study", fails=True).stderr
    assert report.read_bytes() == before


def test_a_plugin_finds_scipys_statistics_as_they_are(here):
    (here / "plugin.py").write_text(
        "import importlib.util, facebench\n"
        "assert importlib.util.find_spec('scipy.stats').origin\n"
        "facebench.register('mine', lambda image: image)\n"
    )
    line = [sys.executable, "-m", "facebench", "list", "--plugin", "plugin.py"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
