import shutil
import stat
from pathlib import Path

import pandas as pd
import pytest

import facebench as fb

STORED = Path(__file__).parents[1] / "stored"
NOISE = {"kind": "gaussian_noise", "sigma": 80}


def blurred(radius):
    return {
        "test": {"as": "blur", "each": {"none": [], "heavy": {"kind": "defocus", "radius": radius}}}
    }


def shared_files(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.name: path.read_bytes() for path in files if path.name != "paths.json"}


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({}, {"degrade": {"test": NOISE}}, "a and b differ in their degradation,"),
        ({"degrade": blurred(1)}, {"degrade": blurred(3)}, "degradation at blur=heavy"),
        ({"degrade": blurred(1)}, {"degrade": {"test": NOISE}}, "differ in their degradation"),
        (
            {"degrade": blurred(1)},
            {"degrade": blurred(1) | {"at_size": [5, 6]}},
            "degradation at blur=heavy",
        ),
    ],
)
def test_runs_under_other_conditions_are_not_paired(run, first, second, message):
    folders = [run("a", **first), run("b", **second)]
    with pytest.raises(fb.FacebenchError, match=message):
        fb.compare(folders, "both")


def test_runs_at_other_sizes_or_on_a_degraded_copy_are_not_paired(run, write_faces):
    data = {"path": str(write_faces())}
    fb.degrade({"degrade": {"test": NOISE}}, data="faces", out="noisy")
    plain = run("plain", data=data)
    others = {"image size": data | {"size": [5, 6]}, "earlier degradation": {"path": "noisy"}}
    for difference, other in others.items():
        with pytest.raises(fb.FacebenchError, match=f"differ in their {difference}"):
            fb.compare([plain, run("other", data=other)], "both")


def test_a_folder_of_format_2_is_paired_with_a_new_run_under_its_conditions(run):
    data = {"kind": "gaussians", "per_class": 12, "spread": 2, "offset": 30}
    study = {"data": data, "split": {"kind": "first", "train": 5}}
    fb.compare([STORED / "results_2", run("new", **study)], "both")
    assert pd.read_csv("both/claims.csv").test.tolist() == ["lead", "lead"]
    with pytest.raises(fb.FacebenchError, match="differ in their degradation"):
        fb.compare([STORED / "results_2", run("noisy", degrade={"test": NOISE}, **study)], "other")


def test_results_on_a_degraded_copy_do_not_replace_those_on_the_original(write_faces, here):
    write_faces(), write_faces("probes", seed=1)
    fb.train({"model": {"classifier": "nearest_mean"}}, data="faces", out="faces.model")
    errors = [fb.evaluate("faces.model", data="probes", out="out").error[0]]
    for sigma in (80, 200):
        degrade = {"test": NOISE | {"sigma": sigma}}
        fb.degrade({"degrade": degrade}, data="probes", out=f"noisy{sigma}")
        errors.append(fb.evaluate("faces.model", data=f"noisy{sigma}", out="out").error[0])
    places = ("out/earlier/probes", "out/earlier/noisy80", "out")
    assert [pd.read_csv(f"{place}/results.csv").error[0] for place in places] == errors


def test_files_that_people_share_hold_no_private_path(write_faces, here, monkeypatch):
    private = here / "Ann's sécret project"
    faces = write_faces(private / "faces")
    (private / "weights.txt").touch()
    (here / "elsewhere").mkdir()
    monkeypatch.chdir(here / "elsewhere")

    @fb.register("quotes_its_file")
    def quotes_its_file(image, file=""):
        raise ValueError(f"cannot read {file}")

    failing = {"kind": "quotes_its_file", "file": str(private / "weights.txt")}
    model = {"classifier": "nearest_mean"}
    study = {"split": {"kind": "first", "train": 3}, "figures": [], "model": model}
    fb.run(study, data=faces, out="first")
    with pytest.raises(fb.FacebenchError, match="failed"):
        models = {"each": {"sound": model, "failing": model | {"preprocess": failing}}}
        fb.run(study | {"model": models}, data=faces, out="second")
    fb.train({"model": model}, data=faces, out=private / "faces.model")
    fb.evaluate(private / "faces.model", data=faces, out="third", keep_duplicates=True)
    fb.compare(["first", "second"], "both")
    assert b"cannot read weights.txt" in shared_files(Path("second"))["study.json"]
    for folder in map(Path, ("first", "second", "third", "both")):
        files = shared_files(folder).items()
        assert [name for name, content in files if b"cret project" in content] == []
        assert stat.S_IMODE((folder / ".facebench/paths.json").stat().st_mode) == 0o600
    moved = Path(shutil.copytree("both", "moved"))
    assert fb.plot(moved, {"figures": {"kind": "gallery", "formats": "png"}})
