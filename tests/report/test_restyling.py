import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import facebench as fb
from facebench.digests import content_digest
from facebench.results.folder import ResultsFolder

STORED = Path(__file__).parents[1] / "stored/results_1"
BARS = {"kind": "bars", "name": "new", "x": "model", "formats": "png"}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_new_questions_give_what_a_run_would_and_fit_nothing(run, monkeypatch):
    questions = {
        "measures": {"ranks": [2], "false_accept_rate": 0.1},
        "by": "index",
        "figures": [{"kind": "roc", "where": {"index": 1}, "formats": "png"}],
        "tables": {"name": "t", "rows": "model", "columns": "index", "value": "rank_2"},
        "claims": {"says": "x", "over": "index", "better": {"model": "good"}}
        | {"than": {"model": "close"}, "measure": "verification_rate"},
    }
    expected, out = run(**questions), run()
    monkeypatch.setattr(fb.NearestMean, "fit", None)
    fb.plot(out, questions)
    for path in [*expected.rglob("*.csv"), expected / "figures/roc.png", expected / "study.json"]:
        assert (out / path.relative_to(expected)).read_bytes() == path.read_bytes(), path.name


def test_what_a_config_does_not_mention_stays(copy, cli, here):
    before = {name: (copy / name).read_bytes() for name in ("claims.csv", "tables/main.tex")}
    (here / "look.yaml").write_text("figures: [{kind: cmc, formats: png}]")
    assert "cmc.png" in cli("plot", copy, "--config", "look.yaml").stdout
    assert fb.plot(copy, {"figures": BARS}) == list((copy / "figures").iterdir())
    assert {name: (copy / name).read_bytes() for name in before} == before
    assert fb.plot(copy) == [copy / "figures/new.png"]


def test_figures_need_no_scores_but_claims_do(copy):
    (copy / "scores.npz").unlink()
    assert fb.plot(copy, {"figures": BARS | {"y": "eer"}})[0].exists()
    before = contents(copy)
    with pytest.raises(fb.FacebenchError, match=r"has no scores\.npz"):
        fb.plot(copy, {"claims": []})
    assert contents(copy) == before


def test_saved_claims_are_not_kept_for_other_cases(copy):
    with pytest.raises(fb.FacebenchError, match="give 'claims' too"):
        fb.plot(copy, {"by": "index", "tables": []})


def test_a_table_that_loses_its_measure_is_said(copy, cli):
    fb.plot(copy, {"tables": {"name": "t", "value": "rank_5"}})
    fb.plot(copy, {"measures": {"ranks": [2]}})
    assert "Table 't' is not written" in cli("plot", copy).stderr


def test_a_whole_config_restyles_a_run_on_other_data(study, cli, here):
    figures = "[{kind: bars, x: people, formats: png, name: %s}]"
    data = "{kind: orl, people: {each: [20, 40]}}"
    cli("run", study(data=data, figures=figures % "old"), "--data", "faces", "--out", "out")
    cli("plot", "out", "--config", study(data=data, figures=figures % "new"))
    assert [path.name for path in (here / "out/figures").iterdir()] == ["new.png"]


def test_faces_are_not_taken_from_images_that_have_changed(study, cli, here):
    cli("run", study(), "--out", "out")
    shutil.copy(here / "faces/ann/1.png", here / "faces/bob/6.png")
    with pytest.raises(fb.FacebenchError, match="they have changed"):
        fb.plot("out", {"figures": {"kind": "mistakes"}})


def test_an_evaluation_can_show_its_mistakes(study, cli, here):
    cli("train", study(), "--out", "model")
    cli("evaluate", "model", "--data", "faces", "--out", "out", "--set", "figures=[]")
    assert fb.plot("out", {"figures": {"kind": "mistakes", "formats": "png"}})[0].exists()


def photographs_in(folder):
    """The shapes of the arrays in a folder's file of faces."""
    with np.load(folder / "photos.npz") as arrays:
        return sorted(arrays[name].shape for name in arrays if name.startswith("arr_"))


@pytest.mark.parametrize("also", [{}, {"tables": []}], ids=["from tables", "from scores"])
def test_faces_go_with_the_figures_that_showed_them(run, also):
    def figure(kind, model):
        return {"kind": kind, "name": kind + model, "where": {"model": model}, "formats": "png"}

    kept = [figure("mistakes", "poor"), figure("vectors", "close")]
    others = [figure("mistakes", "close"), figure("vectors", "poor"), figure("gallery", "good")]
    out, fresh = run(repeats=1, figures=kept + others), run(repeats=1, figures=kept)
    assert len(photographs_in(out)) > len(photographs_in(fresh))
    for path in fb.plot(out, {"figures": kept} | also):
        assert path.read_bytes() == (fresh / "figures" / path.name).read_bytes()
    assert photographs_in(out) == photographs_in(fresh)

    fb.plot(out, {"figures": BARS} | also)
    assert list(out.rglob("photo*")) == []
    assert fb.plot(out, {"figures": figure("gallery", "good")})[0].exists()


def test_mistakes_follow_new_cases(run):
    figures = {"figures": {"kind": "mistakes", "where": {"model": "poor"}, "formats": "png"}}
    (path,) = fb.plot(run(repeats=1, **figures), figures | {"by": "index"})
    fresh = run(repeats=1, by="index", **figures)
    assert path.read_bytes() == (fresh / "figures" / path.name).read_bytes()


def test_a_saved_name_cannot_lead_out_of_its_folder(copy):
    layout = copy / "study.json"
    layout.write_text(layout.read_text().replace('"main"', '"../../main"'))
    with pytest.raises(fb.FacebenchError, match=r"study\.json is damaged"):
        fb.plot(copy)


def test_an_evaluation_as_format_1_described_it_still_shows_its_mistakes(study):
    fb.evaluate(fb.train(study(data="{path: faces, size: [8, 9]}")), data="faces", out="old")
    faces = fb.Folder("faces", size=(8, 9)).load()
    manifest = json.loads(Path("old/manifest.json").read_text())
    manifest["trials"][0]["split"] = None
    pixels = [hashlib.sha256(image.astype(float)).hexdigest()[:32] for image in faces.images]
    described = repr((faces.images.shape, faces.labels.tolist(), None, pixels))
    manifest["data"][0]["checksum"] = hashlib.sha256(described.encode()).hexdigest()
    Path("old/manifest.json").write_text(json.dumps(manifest))
    Path("old/data.json").unlink()
    folder = ResultsFolder(Path("old"))
    record = {**folder.written(), "manifest.json": content_digest(Path("old/manifest.json"))}
    (folder.own / "local.json").write_text(json.dumps(record))
    assert len(fb.plot("old", {"figures": [{"kind": "mistakes", "formats": "png"}]})) == 1


def test_format_1_answers_new_questions(here, drawn):
    old = Path(shutil.copytree(STORED, here / "old"))
    assert drawn(old).get_suptitle() == json.loads((old / "study.json").read_text())["title"]
    figures = [{"kind": kind, "formats": "png"} for kind in ("surface", "cmc")]
    assert (
        len(fb.plot(old, {"figures": figures, "tables": {"name": "t", "value": "accuracy"}})) == 2
    )
    assert pd.read_csv(old / "tables/t.csv").accuracy.tolist() == pytest.approx([18 / 21, 20 / 21])
    for name in ("results.csv", "summary.csv", "claims.csv"):
        stored = pd.read_csv(STORED / name)
        # Intervals are now found otherwise, and so few probes leave this rate blank.
        stored = stored.drop(columns=stored.filter(regex="verification_rate|(low|high)$").columns)
        pd.testing.assert_frame_equal(pd.read_csv(old / name)[stored.columns], stored)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("study.json", '{"format": 99}', "newer facebench"),
        ("study.json", "{", "study.json is damaged"),
        ("findings.json", "{}", "findings.json in .* missing or changed"),
        ("summary.csv", "a,b\n", "summary.csv in .* missing or changed"),
    ],
)
def test_a_damaged_results_folder_is_named(copy, name, text, message):
    (copy / name).write_text(text)
    with pytest.raises(fb.FacebenchError, match=message):
        fb.plot(copy)
