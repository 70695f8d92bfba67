"""`measure`: other systems' scores, on the same path as a run's."""

import numpy as np
import pandas as pd
import pytest

import facebench as fb


def scores(people=8, each=3, lead=2.0, seed=0, strangers=0):
    generator = np.random.default_rng(seed)
    rows = [
        (f"p{who}/{n}", f"p{who}", f"p{other}", generator.normal(lead * (who == other)), who % 2)
        for who in range(people + strangers)
        for n in range(each)
        for other in range(people)
    ]
    return pd.DataFrame(rows, columns=["probe", "person", "reference", "score", "site"])


def scores_of_run(folder):
    saved = {name: np.load(folder / "scores.npz")[f"0/0/{name}"] for name in MEMBERS}
    probes = pd.DataFrame({"probe": saved["images"], "person": saved["labels"]})
    table = probes.merge(pd.DataFrame({"reference": saved["people"]}), how="cross")
    return table.assign(score=saved["scores"].ravel())


MEMBERS = ("scores", "images", "labels", "people")
BARE = {"figures": []}
BOB = {"person": "probe_subject_id", "reference": "bio_ref_subject_id", "site": "probe_site"}


def test_a_runs_own_scores_give_its_results_and_pair_with_it(run, here):
    asked = {"measures": {"fmr": [0.01]}, "figures": []}
    folder = run(**asked)
    fb.measure(scores_of_run(folder).sample(frac=1, random_state=0), config=asked, out="again")
    for name in ("results.csv", "summary.csv", "per_class.csv"):
        ran, measured = pd.read_csv(folder / name), pd.read_csv(here / "again" / name)
        pd.testing.assert_frame_equal(ran, measured)
    fb.compare([folder, "again"], "both")
    assert pd.read_csv("both/claims.csv")["estimate"].tolist() == [0]
    assert "conditions could not be checked" in (here / "both/summary.md").read_text()


def test_matching_by_name_hides_no_difference_that_is_recorded(run, make_faces):
    noise = {"kind": "gaussian_noise", "sigma": 30}
    clean, noisy = run("clean"), run("noisy", degrade={"test": noise})
    swept = run("swept", degrade={"test": noise | {"sigma": {"each": [10, 30]}}})
    fb.measure(scores_of_run(clean), config=BARE, out="outside")
    with pytest.raises(fb.FacebenchError, match="clean and noisy differ in their degradation"):
        fb.compare(["outside", clean, noisy], "both")
    with pytest.raises(fb.FacebenchError, match="cannot tell which sigma of swept"):
        fb.compare(["outside", swept], "both")
    faces = make_faces()
    vectors = run("vectors", data=fb.Faces(faces.images.reshape(len(faces), -1), faces.labels))
    fb.compare([clean, vectors], "both")
    assert pd.read_csv("both/claims.csv")["estimate"].tolist() == [0]


@pytest.mark.parametrize(
    "save",
    [
        lambda t, path: t.to_csv(path, index=False),
        lambda t, path: t.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig"),
        lambda t, path: t.rename(columns=BOB | {"probe": "probe_key"}).to_csv(path, index=False),
        lambda t, path: (
            t.rename(columns=BOB | {"probe": "probe_template_id"})
            .assign(probe_key="x", bio_ref_template_id=t["reference"])
            .to_csv(path, index=False)
        ),
        lambda t, path: t[["reference", "person", "probe", "score"]].to_csv(
            path, sep=" ", header=False, index=False, na_rep="nan"
        ),
        lambda t, path: t[["reference", "reference", "person", "probe", "score"]].to_csv(
            path, sep=" ", header=False, index=False, na_rep="None"
        ),
    ],
)
def test_every_form_of_file_gives_the_same_results(save, here):
    table = scores()
    table.loc[[0, 9], "score"] = np.nan, np.inf
    save(table, "scores.txt")
    pd.testing.assert_frame_equal(fb.measure("scores.txt"), fb.measure(table))


def test_a_first_row_that_counts_is_no_header(here):
    (here / "s.txt").write_text("0 0 a 1\n1 0 a 0\n0 1 b 2\n1 1 b 3\n")
    (here / "t.txt").write_text("0 1 b 2\n1 1 b 3\n0 0 a 1\n1 0 a 0\n")
    assert fb.measure(["s.txt", "t.txt"])["n_correct"].tolist() == [2, 2]


def test_the_best_of_a_persons_templates_counts(here):
    first, second = scores(seed=1).assign(template="a"), scores(seed=2).assign(template="b")
    best = scores().assign(score=np.maximum(first["score"], second["score"]))
    pd.testing.assert_frame_equal(fb.measure(pd.concat([first, second])), fb.measure(best))


def test_scores_that_are_lacking_are_failures_and_are_counted(here):
    table = scores(lead=100)
    table.loc[table["probe"] == "p1/0", "score"] = np.nan
    table.loc[0, "score"] = np.inf
    table = table.query("not (probe == 'p2/0' and reference == 'p2')")
    (row,) = fb.measure(table, config=BARE, out="out").to_dict("records")
    assert (row["n_test"], row["n_correct"]) == (24, 21)
    assert (row["fta"], row["fnmr_at_0.01"]) == pytest.approx((1 / 24, 3 / 24))
    assert "10 score(s) are missing or infinite" in (here / "out/report.html").read_text()
    probes = pd.read_csv("out/predictions.csv", index_col="image")
    assert probes.loc["p3/0", ["rank", "site"]].tolist() == [1, 1]
    assert probes.loc["p3/0", "genuine_score"] > 90
    assert probes.loc["p2/0", ["rank", "genuine_score"]].isna().all()


def test_scores_that_differ_only_in_late_digits_do_not_tie(here):
    table = scores()
    pd.testing.assert_frame_equal(
        fb.measure(table.eval("score = 1 + score / 1e9")), fb.measure(table)
    )


def test_a_sparse_list_is_measured_as_pairs(here):
    table = scores(people=20)
    same = table["person"] == table["reference"]
    table = pd.concat([table[same], table[~same].sample(200, random_state=0)])
    both = {"a": table, "b": table[::-1].assign(score=-table["score"])}
    results = fb.measure(both, settings={"scores.distance": ["b"], "by": "site"}, out="out")
    assert results["n_test"].sum() == 2 * len(table)
    assert results["auc"].tolist()[:2] == results["auc"].tolist()[2:]
    genuine, impostors = (table.loc[rows, "score"].to_numpy() for rows in (same, ~same))
    assert fb.measure(table)["auc"][0] == pytest.approx(np.mean(genuine[:, None] > impostors))
    fb.plot("out", {"tables": [{"value": "fmr_at_0.01"}]})
    assert "FMR at 1% overall FMR" in (here / "out/tables/table.md").read_text()


def test_files_are_a_sweep_that_compare_takes_for_methods(cli, here):
    for name, lead in (("a", 0), ("b", 3), ("c", 9)):
        (here / name).mkdir()
        scores(lead=lead, strangers=4).to_csv(f"{name}/dev.csv", index=False)
    cli("measure", "a/dev.csv", "b/dev.csv", "--out", "ab")
    assert pd.read_csv("ab/results.csv")["system"].tolist() == ["a/dev", "b/dev"]
    assert pd.read_csv("ab/results.csv")["fnir_at_0.1"].is_monotonic_decreasing
    fb.measure("c/dev.csv", config=BARE, out="new")
    cli("compare", "ab", "new", "--out", "all")
    claims = pd.read_csv("all/claims.csv")
    assert claims["says"].tolist() == ["new beats ab / a/dev", "new beats ab / b/dev"]
    assert claims["verdict"][0] == "supported"


HEADER = "probe,person,reference,score\n"
GOOD = "x,a,a,2\nx,a,b,1\ny,b,a,0\ny,b,b,3\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + GOOD + "\nx,a,b,5\n", "line 7 repeats line 3"),
        (HEADER + GOOD + "x,b,c,5\n", "line 6 says that probe 'x' shows 'b', but line 2 says 'a'"),
        (HEADER + GOOD + "z,a,a,high\n", "line 6: column score should be a number"),
        (HEADER + GOOD + "z,,a,1\n", "line 6 has no person"),
        (HEADER + "x,a,a,0\nx,a,b,1\ny,b,a,2\ny,b,b,0\n", "set scores.distance to true"),
        (HEADER + "x,A,a,2\nx,A,b,1\n", "no score whose person and reference are the same"),
        (HEADER.replace("reference", "gallery") + GOOD, "no column named reference"),
        (HEADER, "holds no scores"),
        ("", "holds no scores"),
    ],
)
def test_a_bad_file_is_refused_and_nothing_is_written(text, message, cli, here):
    (here / "bad.csv").write_text(text)
    assert message in cli("measure", "bad.csv", "--out", "out", fails=True).output
    assert not list(here.glob("out/*.csv"))


def test_a_system_may_not_leave_out_probes_that_another_has(here):
    with pytest.raises(fb.FacebenchError, match="b lacks probe 'p1/0' of p1, which a has"):
        fb.measure({"a": scores(), "b": scores().query("probe != 'p1/0'")})


def test_backward_scores_are_refused_but_those_at_chance_are_not(here):
    with pytest.raises(fb.FacebenchError, match=r"set scores\.distance to false"):
        fb.measure(scores(), settings={"scores.distance": True})
    assert len(fb.measure({str(seed): scores(lead=0, seed=seed) for seed in range(20)})) == 20
