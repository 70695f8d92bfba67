import shutil
from pathlib import Path

import pandas as pd
import pytest

import facebench as fb

NEAREST = {"classifier": "nearest_mean"}
POOR = {"features": {"kind": "eigenfaces", "n_components": 1}} | NEAREST
NOISE = {"kind": "gaussian_noise", "sigma": {"each": [1, 40, 80]}}


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    """Drawing is tested elsewhere, and would be most of the work here."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **__: path.touch())


def test_separate_runs_get_the_test_that_one_run_would(run, noisy, cli, here):
    folders = [
        run(name, model=model, degrade={"test": NOISE})
        for name, model in (("=<b>", POOR), ("good", NEAREST))
    ]
    printed = cli("compare", *folders, "--out", "both").stdout
    assert "good beats =<b>, over 3 conditions" in printed
    numbers = ["estimate", "low", "high", "p_value", "verdict"]
    expected = pd.read_csv(noisy / "claims.csv")[numbers]
    pd.testing.assert_frame_equal(pd.read_csv("both/claims.csv")[numbers], expected)
    table = pd.read_csv("both/tables/main.csv", index_col="study")
    assert table["40_mark"].to_dict() == {"'=<b>": "behind", "good": "best"}
    assert "<b>" not in (here / "both/report.html").read_text(encoding="utf-8")
    fb.plot("both", {"tables": {"name": "eer", "rows": "study", "value": "eer"}})
    assert len(pd.read_csv("both/tables/eer.csv")) == 6


def test_one_condition_finds_its_place_in_a_sweep(run, noisy, here):
    mine = run("mine", model=NEAREST, degrade={"test": NOISE | {"sigma": 40}})
    summary = fb.compare([noisy, mine], "both").set_index(["study", "model", "sigma"])
    assert summary.error["mine", "", "40"] == summary.error["noisy", "good", "40"]
    assert "Mean" not in pd.read_csv("both/tables/main.csv")
    assert pd.read_csv("both/claims.csv").verdict.tolist()[::2] == ["inconclusive", "supported"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, r"differ in their splits \(other probes or people, such as .*png"),
        ({"repeats": 2}, "3 repeat.* against 2 repeat"),
        ({"split": {"kind": "random", "train": 4}}, "48 probes against .* 36 probes"),
    ],
)
def test_other_splits_are_refused(run, here, change, message):
    with pytest.raises(fb.FacebenchError, match=f"{message}.*--unpaired"):
        fb.compare([run("a", model=NEAREST), run("b", model=NEAREST, **change)], "both")
    assert not (here / "both").exists()


def test_other_images_with_the_same_names_are_never_paired(run, faces, here):
    other = Path(shutil.copytree(faces, here / "other"))
    (other / "p1").rename(other / "spare")
    (other / "p2").rename(other / "p1")
    (other / "spare").rename(other / "p2")
    folders = [run("a"), run("b", data={"path": str(other)})]
    with pytest.raises(fb.FacebenchError, match="a and b were run on different images"):
        fb.compare(folders, "both")
    fb.compare(folders, "both", paired=False)
    assert pd.read_csv("both/claims.csv").empty
    table = pd.read_csv("both/tables/main.csv", index_col="model")
    assert table.a_mark["poor"] == table.b_mark["poor"] == "behind"
    claim = {"says": "x", "over": "model", "better": {"study": "a"}, "than": {"study": "b"}}
    fb.plot("both", {"claims": claim})
    assert pd.read_csv("both/claims.csv").test.tolist() == ["two-sample"]


def test_a_study_is_not_written_over(noisy, copy):
    with pytest.raises(fb.FacebenchError, match="holds the results of a study"):
        fb.compare([noisy, copy], copy)
    with pytest.raises(fb.FacebenchError, match="named twice"):
        fb.compare([noisy, noisy], "both")


def test_format_1_can_be_compared(here):
    stored = Path(__file__).parents[1] / "stored/results_1"
    summary = fb.compare([stored, shutil.copytree(stored, here / "again")], "both")
    assert summary.n_correct.tolist() == [18, 20, 18, 20]
