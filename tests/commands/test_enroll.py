import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeClassifier

import facebench as fb
from facebench.model import matcher as templates

MEANS = {"classifier": "nearest_mean"}
EXPERTS = {
    "experts": {
        "plain": {"classifier": {"kind": "nearest_mean", "metric": "cosine"}},
        "mirrored": {"augment": ["mirror"], "features": "whiten", "classifier": "nearest_mean"},
    }
}


@pytest.fixture
def faces(write_faces):
    return fb.Folder(write_faces(noise=10)).load()


@pytest.mark.parametrize("augment", [[], ["mirror"]], ids=str)
@pytest.mark.parametrize(
    "classifier", ["nearest_mean", "nearest_neighbor", "rda_cv", "svm", "crc", "ridge"]
)
def test_enrolling_equals_training_when_no_features_are_learnt(faces, here, classifier, augment):
    fb.register("ridge", RidgeClassifier)
    config = {"model": {"augment": augment, "classifier": classifier}}
    is_late = (faces.labels == "ann") | ((faces.labels == "cy") & (faces.metadata["index"] > "4"))
    fb.train(config, data=faces.take(~is_late), out="m")
    fb.enroll("m", data=faces.take(is_late), remove="di", out="m")
    enrolled, trained = fb.load_model("m"), fb.train(config, data=faces.take(faces.labels != "di"))
    assert enrolled.people == trained.people == ["ann", "bob", "cy", "ed"]
    probes = np.random.default_rng(0).normal(faces.images, 20)
    np.testing.assert_allclose(enrolled.scores(probes), trained.scores(probes), 1e-3, 1e-3)


@pytest.mark.parametrize(
    "recipe", [EXPERTS, {"features": "fisherfaces", "classifier": "svm"}, MEANS], ids=str
)
def test_a_removed_person_leaves_no_template_name_or_origin(write_faces, cli, recipe):
    write_faces(people=("ann", "bob", "cy", "Zebedee"), noise=10)
    model = fb.train({"model": recipe}, data="faces", out="m")
    owned = [each.matcher.templates for each in model.experts]
    theirs = [rows[labels == "Zebedee"][0] for rows, labels, _ in owned]
    traces = [b"Zebedee", "Zebedee".encode("utf-32-le"), model.seen.origins[-1, :16].tobytes()]

    def found():
        content = Path("m").read_bytes()
        rows = [
            row.tobytes() in content or repr(float(row[0])).encode() in content for row in theirs
        ]
        return [trace in content for trace in traces] + rows

    assert all(found())
    shutil.move("faces/Zebedee", "Zebedee")
    shutil.rmtree("faces")
    result = cli("enroll", "m", "--remove", "Zebedee", "--out", "m")
    assert not any(found())
    assert ("still reflect" in result.stderr) == (recipe is not MEANS)
    assert "Zebedee" not in fb.identify("m", "Zebedee").person.tolist()
    cli("enroll", "m", "--data", "Zebedee", "--person", "Zed", "--out", "m")
    assert set(fb.identify("m", "Zebedee", top=1).person) == {"Zed"}


def test_a_removed_newcomer_leaves_no_name_and_no_mark_on_the_threshold(faces):
    model = fb.train({"model": MEANS}, data=faces.take(faces.person < 3))
    twins = faces.take(faces.labels == "di").with_labels(["Zebedee"] * 3 + ["twin"] * 3)
    fb.enroll(model, data=twins, out="m")
    after = fb.enroll("m", remove=["Zebedee", "twin"], out="m")
    assert after.threshold() == model.threshold()
    assert b"Zebedee" not in Path("m").read_bytes().replace(b"\0", b"")


def test_one_file_is_enrolled_and_a_name_spelt_otherwise_is_refused_or_merged(write_faces, cli):
    write_faces(people=("Ann_Lee", "bob", "cy"))
    one = write_faces("new", people=("x",), seed=1) / "x" / "1.png"
    fb.train({"model": MEANS}, data="faces", out="m")
    assert fb.enroll("m", data=one, person="Di").people == ["Ann_Lee", "bob", "cy", "Di"]
    with pytest.raises(fb.FacebenchError, match="differ only in case or punctuation"):
        fb.enroll("m", data=one, person="Ann Lee")
    merged = fb.enroll("m", data=one, person="Ann Lee", settings=["data.lookalikes=merge"])
    assert fb.inspect(merged).table.images.tolist() == [7, 6, 6]


def test_a_folder_of_one_new_person_and_images_enrolled_already(write_faces, cli):
    write_faces(noise=10)
    Path("new").mkdir()
    shutil.move("faces/ed", "new/ed")
    fb.train({"model": MEANS}, data="faces", out="m")
    assert "5 people" in cli("enroll", "m", "--data", "new", "--out", "more").stdout
    assert "6 image(s) are enrolled" in cli("enroll", "more", "--data", "new", "--out", "m").stderr
    again, once = (fb.load_model(name).experts[0].matcher.templates.rows for name in ("m", "more"))
    np.testing.assert_array_equal(again, once)
    assert "trained on every one" in cli("evaluate", "m", "--data", "new", fails=True).stderr


def test_what_cannot_be_done_is_refused_and_writes_nothing(faces, cli, monkeypatch):
    def refusal(*arguments):
        message = cli("enroll", "m", *arguments, "--out", "out", fails=True).stderr
        assert not Path("out").exists()
        return message

    fb.train({"model": MEANS}, data=faces.take(faces.person < 2), out="m")
    Path("blank").mkdir()
    Image.new("L", (10, 12)).save("blank/1.png")
    assert "--data or --remove" in refusal()
    assert "did you mean 'ann'" in refusal("--remove", "anne")
    assert "would leave nobody" in refusal("--remove", "ann", "--remove", "bob")
    assert "give --person" in refusal("--data", "faces/cy")
    assert "only in case" in refusal("--data", "faces/cy", "--person", "Ann")
    assert "enrolled as 'ann'" in refusal("--data", "faces/ann", "--person", "zed")
    assert "no image of zed shows a face" in refusal("--data", "blank", "--person", "zed")

    fb.register("sklearn_lda", LinearDiscriminantAnalysis)
    fb.train({"model": {"features": "sklearn_lda"} | MEANS}, data=faces, out="m")
    assert "keeps something of each person" in refusal("--remove", "ann")
    monkeypatch.setattr(templates, "MOST_BYTES", 1000)
    fb.train({"model": {"classifier": "svm"}}, data=faces, out="m")
    assert "does not hold them" in refusal("--remove", "ann")
