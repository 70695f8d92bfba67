import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import facebench as fb
from facebench.results.outcome import Outcome
from facebench.results.predictions import confusion_exhibit, write_confusion
from facebench.results.saved import Saved, read_table
from facebench.results.scores import SavedTrial, reading_scores, writing_scores


def predictions_in(folder):
    return read_table(folder / "predictions.csv")


def test_predictions_add_up_to_the_results(noisy):
    table, results = predictions_in(noisy), pd.read_csv(noisy / "results.csv")
    right = table.result.eq("correct").groupby([table.sigma, table.model, table.repeat], sort=False)
    assert right.sum().tolist() == results.n_correct.tolist()
    assert right.size().tolist() == results.n_test.tolist()
    assert (table.result.eq("correct") == (table.person == table.predicted)).all()
    assert "'=<b>$x^$" in pd.read_csv(noisy / "predictions.csv").person.tolist()


@pytest.mark.parametrize(("share", "repeats"), [(100, {0, 1}), (45, {0})])
def test_predictions_stay_within_their_limit(copy, monkeypatch, share, repeats):
    whole = predictions_in(copy)
    monkeypatch.setattr("facebench.results.predictions.MAX_ROWS", 9 * share)
    fb.plot(copy, {"claims": []})
    table = predictions_in(copy)
    assert len(table) <= 9 * share and set(table.repeat) == repeats
    wrong = "result == 'wrong' and repeat == 0 and model == 'good'"
    assert table.query(wrong).to_numpy().tolist() == whole.query(wrong).to_numpy().tolist()
    assert f"room for {share} rows" in Saved(copy).layout.notes[-1]


def test_mistakes_and_confusions_show_what_happened(copy, faces):
    where = {"model": "poor", "sigma": 80}
    figures = [
        {"kind": kind, "where": where, "formats": "png"} for kind in ("mistakes", "confusion")
    ]
    assert [path.stem for path in fb.plot(copy, {"figures": figures})] == [
        *("photo-mistakes", "confusion")
    ]
    arrays = {name: array for _, own in Saved(copy).exhibits for name, array in own.items()}
    table = predictions_in(copy).query("model == 'poor' and sigma == 80")
    people = arrays["confusion/people"]
    counts = pd.crosstab(table.person, table.predicted).reindex(
        people, columns=people, fill_value=0
    )
    assert arrays["confusion/counts"].tolist() == counts.to_numpy().tolist()

    first = table.query("repeat == 0")
    wrong = first.query("result == 'wrong'")[["image", "person", "predicted"]].to_numpy().tolist()
    assert arrays["mistakes/count"] == len(wrong)
    for names, (probe, *others) in zip(
        arrays["mistakes/names"].tolist(), arrays["mistakes/images"], strict=True
    ):
        assert names in wrong
        clean = fb.read_image(faces / names[0])
        assert 30 < np.std(probe - clean) < 90  # It has the noise that it was tested with.
        for person, shown in zip(names[1:], others, strict=True):
            files = (f"{person}/{path.name}" for path in (faces / person).iterdir())
            enrolled = [fb.read_image(faces / name) for name in files if name not in {*first.image}]
            assert any(np.array_equal(shown, image) for image in enrolled)


def test_confusions_among_many_people_are_compact(here):
    people = np.array([f"p{number}" for number in range(1000)])
    scores = np.eye(1000, dtype=np.float32)
    scores[998, 999] = 2
    with writing_scores(here / "scores.npz", [SavedTrial({}, 1, False)]) as writer:
        writer.add(0, 0, Outcome(scores, people, people, people))
    with reading_scores(here / "scores.npz") as saved:
        write_confusion(saved, (), here)
    table = pd.read_csv(here / "confusion.csv")
    assert len(table) == 1000
    assert table.query("person != predicted").to_numpy().tolist() == [["p998", "p999", 1]]
    shown = confusion_exhibit(Counter(zip(table.person, table.predicted, strict=True)))
    assert len(shown["confusion/people"]) == 50
    assert shown["confusion/counts"][-2, -1] == 1


def test_a_probe_with_no_face_is_nobody_and_an_error_in_every_table(networks, orl_folder, here):
    for person in ("s1", "s2", "s3", "s4"):
        shutil.copytree(orl_folder / person, here / "faces" / person)
    for person in ("s1", "s2"):
        Image.linear_gradient("L").resize((92, 112)).rotate(90 * int(person[1])).save(
            here / "faces" / person / "9.pgm"
        )
    study = {
        "data": {"path": "faces", "align": True},
        "split": {"kind": "first", "train": 3},
        "model": {"classifier": "nearest_mean"},
        "figures": [],
    }
    results = fb.run(study, out="named")
    table = pd.read_csv("named/predictions.csv")
    faceless = table[table.image.str.endswith(("s1/9.pgm", "s2/9.pgm"))]
    assert faceless.result.tolist() == ["wrong", "wrong"]
    assert faceless.predicted.isna().all() and faceless.score.isna().all()
    assert table.result.eq("correct").sum() == results.n_correct[0]

    fb.train(study, out="faces.model")
    fb.evaluate("faces.model", config=study, out="evaluated")
    confusion = pd.read_csv("evaluated/confusion.csv", index_col="person")
    assert confusion["(no face)"].tolist() == [1, 1, 0, 0]
    assert np.trace(confusion) == results.n_correct[0]

    others = [("s1/1", "s2/1"), ("s3/1", "s4/1"), ("s3/2", "s1/9"), ("s4/2", "s2/9")]
    pairs = [(f"s{n}/3", f"s{n}/4") for n in range(1, 5)] + others
    rows = (f"{first},{second},{n % 2}\n" for n, (first, second) in enumerate(pairs))
    (here / "pairs.csv").write_text("image1,image2,fold\n" + "".join(rows))
    results = fb.run(study | {"split": {"kind": "pairs", "path": "pairs.csv"}}, out="pairs")
    table = pd.read_csv("pairs/predictions.csv")
    faceless = table[table.score.isna()]
    assert faceless[["same", "result"]].to_numpy().tolist() == [[False, "wrong"]] * 2
    assert table.result.eq("correct").mean() == pytest.approx(results.accuracy[0])
