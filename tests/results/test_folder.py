import errno
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facebench import FacebenchError
from facebench.results.folder import ResultsFolder
from facebench.results.saved import csv_text, read_table, write_table


def write(folder, **files):
    results = ResultsFolder(folder)
    with results.locked(), results.writing() as staging:
        for name, text in files.items():
            (staging / name).write_text(text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def test_a_rerun_replaces_its_own_files_and_no_others(tmp_path):
    write(tmp_path, kept="1", stale="1", edited="1")
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "edited").write_text("mine")
    write(tmp_path, kept="2", new="2")
    assert contents(tmp_path) == {"kept": "2", "new": "2", "notes": "mine", "edited": "mine"}


@pytest.mark.parametrize("name", ["ours", "theirs"])
def test_a_foreign_or_edited_file_is_never_overwritten(tmp_path, name):
    write(tmp_path, ours="1", other="1")
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(FacebenchError, match=f"holds {name}, which facebench did not write"):
        write(tmp_path, ours="2", other="2", theirs="2")
    assert contents(tmp_path) == before


def test_a_run_killed_while_moving_files_is_completed_by_the_next(tmp_path, monkeypatch):
    write(tmp_path / "out", a="1", b="1", stale="1")
    replace = Path.replace

    def copy_midway(source, target):
        if source.name == "b":
            shutil.copytree(tmp_path / "out", tmp_path / "killed")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copy_midway)
        write(tmp_path / "out", a="2", b="2")
    assert contents(tmp_path / "killed")["b"] == "1"
    with ResultsFolder(tmp_path / "killed").locked():
        assert contents(tmp_path / "killed") == {"a": "2", "b": "2"}


def test_a_second_run_is_refused_while_the_first_writes(tmp_path):
    with ResultsFolder(tmp_path).locked(), pytest.raises(FacebenchError, match="another run"):
        write(tmp_path, a="1")


def test_a_full_disk_leaves_earlier_results_whole(study, cli, here, monkeypatch):
    cli("run", study())
    before = {path: path.read_bytes() for path in here.glob("results/**/*.*") if path.is_file()}

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("facebench.report.render._write", full)
    assert "No space left" in cli("run", study(repeats=2), fails=True).stderr
    assert {
        path: path.read_bytes() for path in here.glob("results/**/*.*") if path.is_file()
    } == before
    cli("run", "study.yaml", "--out", "new/folder", fails=True)
    assert not (here / "new").exists()


def test_a_checkout_without_the_local_files_can_be_rerun(study, cli, here):
    cli("run", study())
    for name in ("manifest.json", "report.html", "scores.npz", ".facebench/local.json"):
        (here / "results/study" / name).unlink()
    cli("plot", "results/study")
    cli("run", study(repeats=2))
    assert len(pd.read_csv("results/study/results.csv")) == 2


@given(st.lists(st.text("'=+-@ ,\"\n1eNA.", max_size=5), min_size=1, max_size=5))
def test_labels_come_back_from_csv_unchanged(tmp_path_factory, labels):
    path = tmp_path_factory.getbasetemp() / "labels.csv"
    write_table(pd.DataFrame({"=label": labels, "n": 1}), path)
    assert read_table(path, ["=label"])["=label"].tolist() == labels


def test_formulas_are_disarmed_and_numbers_are_not():
    table = pd.DataFrame({"label": ["=1+1", "@x", "-2+3", "-2.5", "007"], "n": -1})
    assert csv_text(table) == "label,n\n'=1+1,-1\n'@x,-1\n'-2+3,-1\n-2.5,-1\n007,-1\n"
