import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.random_projection import GaussianRandomProjection

import facebench as fb

NEAREST = {"classifier": "nearest_mean"}
POOR = {"features": {"kind": "eigenfaces", "n_components": 1}} | NEAREST
NOISE = {"kind": "gaussian_noise", "sigma": 150}
PROJECTION = {"kind": "random_projection", "n_components": 2}

fb.register("random_projection", GaussianRandomProjection)


def beats(column, better, worse, **more):
    return {"says": "x", "better": {column: better}, "than": {column: worse}} | more


def first_claim(folder):
    return pd.read_csv(folder / "claims.csv").iloc[0]


def marks(folder):
    return [cell["mark"] for cell in json.loads((folder / "findings.json").read_text())["main"]]


def error_rates(folder):
    table = pd.read_csv(folder / "per_class.csv")
    return table.assign(error=1 - table.n_correct / table.n_test)


def write_matrix(path, faces, kept=slice(None)):
    np.savez(path, images=faces.images[kept], labels=faces.labels[kept])
    return {"path": str(path)}


@pytest.mark.parametrize(
    "lucky",
    [{"features": PROJECTION} | NEAREST, {"augment": [NOISE]} | POOR],
    ids=["seeded estimator", "random augmentation"],
)
def test_a_random_fit_needs_three_repeats_for_a_verdict_or_a_mark(run, lucky):
    study = {
        "model": {"each": {"plain": NEAREST, "lucky": lucky}},
        "claims": beats("model", "plain", "lucky"),
        "tables": {"name": "main", "rows": "model"},
        "figures": [
            {"kind": "bars", "x": "model", "formats": "png"},
            {"kind": "roc", "formats": "png"},
        ],
    }
    twice = run(repeats=2, **study)
    claim = first_claim(twice)
    assert claim.verdict == "inconclusive" and "3 repeats" in claim.reason
    assert claim.estimate > 0.2 and np.isnan(claim.low)
    assert marks(twice) == ["best", "tied"]
    assert pd.read_csv(twice / "summary.csv").error_low.isna().tolist() == [False, True]
    enough = run(repeats=6, **study | {"figures": []})
    assert pd.read_csv(enough / "summary.csv").error_low.notna().all()
    assert first_claim(enough).verdict == "supported" and marks(enough) == ["best", "behind"]


def test_a_seed_that_the_config_fixes_is_part_of_the_method(run):
    fixed = {"features": PROJECTION | {"random_state": 1}} | NEAREST
    folder = run(model={"each": {"a": NEAREST, "b": fixed}}, claims=beats("model", "a", "b"))
    assert first_claim(folder).verdict == "supported"


def test_noise_on_training_images_is_luck_only_where_the_sides_differ_in_it(run):
    folder = run(
        model={"each": {"good": NEAREST, "poor": POOR}},
        degrade={"train": NOISE | {"sigma": {"each": [1, 150]}}},
        claims=[
            beats("model", "good", "poor", where={"sigma": 1}),
            beats("sigma", 1, 150, where={"model": "good"}),
        ],
    )
    claims = pd.read_csv(folder / "claims.csv")
    assert claims.verdict.tolist() == ["supported", "inconclusive"]
    assert "3 repeats" in claims.reason[1]


def test_groups_of_different_people_get_a_two_sample_test(run, make_faces):
    noise = np.r_[[20, 25, 30, 35, 50, 70], np.full(54, 30)]
    faces = make_faces(60, 13, noise, group=["few"] * 6 + ["many"] * 54)
    folder = run(data=faces, by="group", claims=beats("group", "many", "few"))
    claim, errors = first_claim(folder), error_rates(folder).query("n_test > 0")
    samples = [own.error for _, own in errors.groupby("group")]
    welch, student = (stats.ttest_ind(*samples, equal_var=same).pvalue for same in (False, True))
    assert student < welch / 5
    assert claim.p_value == pytest.approx(welch, rel=0.15) and claim.test == "two-sample"


def test_people_of_other_data_are_not_paired_by_their_labels(run, make_faces, here):
    noise = np.linspace(20, 60, 30)  # Equal labels are equally hard, which pairing would exploit.
    sets = {
        "a": write_matrix(here / "a.npz", make_faces(30, 20, noise)),
        "b": write_matrix(here / "b.npz", make_faces(30, 20, noise + 8, seed=1)),
    }
    table = {"name": "main", "rows": "data"}
    folder = run(data={"each": sets}, claims=beats("data", "a", "b"), tables=table)
    samples = [own.error.to_numpy() for _, own in error_rates(folder).groupby("data")]
    assert stats.ttest_rel(*samples).pvalue < 0.05
    claim = first_claim(folder)
    assert claim.p_value == pytest.approx(stats.ttest_ind(*samples).pvalue, abs=0.02)
    assert (claim.verdict, claim.test, marks(folder)) == ("inconclusive", "two-sample", ["", ""])
    fb.plot(folder, {"claims": beats("data", "a", "b")})
    assert first_claim(folder).equals(claim)


def test_the_same_photographs_stay_paired_across_sizes_files_and_numbers_of_people(
    run, make_faces, here
):
    faces = make_faces()
    whole = write_matrix(here / "whole.npz", faces)
    others = {
        "small": whole | {"size": [5, 6]},
        "fewer images": write_matrix(here / "part.npz", faces, np.arange(len(faces)) % 8 > 0),
        "fewer people": whole | {"people": 8},
    }
    claims = [beats("data", "whole", other) for other in others]
    folder = run(data={"each": {"whole": whole} | others}, claims=claims)
    assert pd.read_csv(folder / "claims.csv").test.tolist() == ["lead"] * 3


def test_a_mark_agrees_with_a_claim_that_makes_the_same_test(run):
    study = {
        "model": {"each": {"good": NEAREST, "poor": POOR}},
        "tables": {"name": "main", "rows": "model", "value": "accuracy"},
    }
    alone = run(claims=beats("model", "good", "poor"), **study)
    p_value = first_claim(alone).p_value
    assert marks(alone) == ["best", "behind"]
    crowd = [beats("model", "good", "poor")] * int(0.06 / p_value)
    assert len(crowd) < 200
    corrected = run(claims=crowd, **study)
    assert first_claim(corrected).verdict == "inconclusive"
    assert marks(corrected) == ["best", "tied"]


def test_draws_of_many_kinds_of_gaussians_are_compared_draw_by_draw(run):
    data = {"kind": "gaussians", "spread": {"each": list(range(1, 11))}}
    claim = first_claim(run(data=data, repeats=10, claims=beats("spread", 1, 10)))
    assert (claim.verdict, claim.test) == ("supported", "lead")
