import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import facebench as fb

UNKNOWN = {"kind": "first", "train": 3, "unknown": 8}


def test_groups_share_one_threshold_and_show_their_own_false_accepts(run, make_faces):
    faces = make_faces(24, 10, [25, 45] * 12, sex=["f", "m"] * 12)
    folder = run(data=faces, split=UNKNOWN, by="sex", measures={"false_accept_rate": 0.1})
    saved = np.load(folder / "scores.npz")
    scores, labels, people = (saved[f"0/0/{name}"] for name in ("scores", "labels", "people"))
    is_own = labels[:, None] == people
    known, named = is_own.any(axis=1), people[scores.argmax(axis=1)] == labels
    is_impostor, best = known[:, None] & ~is_own, scores.max(axis=1)

    def threshold(impostors):
        return np.sort(impostors)[::-1][len(impostors) // 10]

    verified, accepted = scores > threshold(scores[is_impostor]), best > threshold(best[~known])
    summary = pd.read_csv(folder / "summary.csv", index_col="sex")
    for sex, parity in (("f", 1), ("m", 0)):
        group = labels.astype(int) % 2 == parity
        expected = {
            "verification_rate": verified[is_own & group[:, None]].mean(),
            "open_set_rate": (accepted & named)[known & group].mean(),
            "verification_false_accepts": verified[is_impostor & group[:, None]].mean(),
            "open_set_false_accepts": accepted[~known & group].mean(),
        }
        for name, rate in expected.items():
            assert summary.loc[sex, name] == pytest.approx(rate), name
    assert summary.verification_false_accepts["f"] > 0.15


def test_groups_of_pairs_share_one_threshold(run, make_faces):
    faces = make_faces(24, 10, [25, 45] * 12, sex=["f", "m"] * 12)
    pairs = [((who, 1), (who, index)) for who in range(1, 25) for index in range(2, 11)]
    pairs += [((a, 1), (b, 2)) for a, b in permutations(range(1, 25), 2) if (a - b) % 2 == 0]
    rows = (f"{a}/{i},{b}/{j},{n % 2}\n" for n, ((a, i), (b, j)) in enumerate(pairs))
    Path("pairs.csv").write_text("image1,image2,fold\n" + "".join(rows))
    split = {"kind": "pairs", "path": "pairs.csv", "duplicates": "keep"}
    study = {"data": faces, "split": split, "measures": {"false_accept_rate": 0.1}}
    whole = pd.read_csv(run(**study) / "summary.csv").iloc[0]
    groups = pd.read_csv(run(by="sex", **study) / "summary.csv")
    assert np.ptp(groups.verification_false_accepts) > 0.05
    assert groups.verification_rate.min() < whole.verification_rate < groups.verification_rate.max()


def test_a_rate_that_the_data_cannot_resolve_is_blank_and_says_what_it_takes(run):
    claim = {"says": "x", "measure": "open_set_rate", "between": [0, 0.9]}
    folder = run(split=UNKNOWN, measures={"false_accept_rate": 0.0001}, claims=claim)
    summary = pd.read_csv(folder / "summary.csv").iloc[0]
    assert summary.filter(regex="^(open_set|verification)_rate").isna().tolist() == [True] * 6
    notes = " ".join(json.loads((folder / "study.json").read_text())["notes"])
    assert "10,000 probes of strangers, and there are 40" in notes
    assert "3,334 probes, and there are 20" in notes
    verdict = pd.read_csv(folder / "claims.csv").iloc[0]
    assert verdict.verdict == "inconclusive" and "10,000 probes" in verdict.reason
    fb.plot(folder, {"measures": {"false_accept_rate": 1 / 40}, "claims": []})
    assert pd.read_csv(folder / "summary.csv").open_set_rate.notna().all()


@pytest.mark.parametrize("name", ["score", "result", "image", "predicted", "same"])
def test_no_column_can_take_a_heading_of_the_predictions(run, make_faces, name):
    with pytest.raises(fb.FacebenchError, match=f"already have a column named '{name}'"):
        run(data=make_faces(**{name: ["a", "b"] * 6}), by=name)
    with pytest.raises(fb.FacebenchError, match=f"their own '{name}' column"):
        run(seed={"as": name, "each": [0, 1]})


def test_standard_rates_follow_their_definitions(run, make_faces):
    faces = make_faces(24, 10, [25, 45] * 12, sex=["f", "m"] * 12)
    measures = {"fmr": [0.1, 0.01, 0.00001], "fpir": [0.2, 0.001]}
    folder = run(data=faces, split=UNKNOWN, by="sex", measures=measures)
    saved = np.load(folder / "scores.npz")
    scores, labels, people = (saved[f"0/0/{name}"] for name in ("scores", "labels", "people"))
    is_own, women = labels[:, None] == people, labels.astype(int) % 2 == 1
    known, best = is_own.any(axis=1), scores.max(axis=1)
    is_impostor = known[:, None] & ~is_own

    def threshold(impostors, rate):
        return min(each for each in impostors if np.mean(impostors > each) <= rate)

    row = pd.read_csv(folder / "summary.csv", index_col="sex").loc["f"]
    expected = {}
    for rate in (0.1, 0.01):
        matches = scores > threshold(scores[is_impostor], rate)
        expected[f"fnmr_at_{rate}"] = 1 - matches[is_own & women[:, None]].mean()
        expected[f"fmr_at_{rate}"] = matches[is_impostor & women[:, None]].mean()
    found = (people[scores.argmax(axis=1)] == labels) & (best > threshold(best[~known], 0.2))
    expected["fnir_at_0.2"] = 1 - found[known & women].mean()
    for name, rate in expected.items():
        assert row[name] == pytest.approx(rate), name
        assert row[f"{name}_low"] <= row[name] < row[f"{name}_high"]
    assert row[["fnmr_at_0.00001", "fnir_at_0.001", "fnir_at_0.001_high"]].isna().all()
    assert row.fta == 0
