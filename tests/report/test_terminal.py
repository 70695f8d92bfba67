import html
import re
import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facebench as fb
from facebench.report.tables import Entry, TextTable, entry
from facebench.study.layout import Finding

NEAREST = {"classifier": "nearest_mean"}


def shown(folder):
    return str(fb.inspect(folder))


def test_a_wide_study_is_pivoted_within_100_columns(run):
    noise = {"kind": "gaussian_noise", "sigma": {"each": [10, 20, 30, 40, 50]}}
    claim = {"says": "long words " * 30, "over": ["sigma", "model"], "between": [0, 1]}
    text = shown(run(degrade={"test": noise}, repeats=1, claims=[claim]))
    assert max(map(len, text.splitlines())) <= 100
    assert re.search(r"^Sigma +good +close +poor$|^Model +10 +20", text, re.MULTILINE)
    assert "P_D" not in text and "Accuracy" not in text


@given(st.integers(1, 4), st.integers(0, 30), st.lists(st.text("ab 李", max_size=150), min_size=1))
def test_any_table_fits_and_keeps_its_numbers(labels, values, texts):
    entries = [Entry(f"{number}.5", "[10.0, 20.0]") for number in range(values)]
    header = [texts[at % len(texts)] for at in range(labels + values)]
    text = TextTable(header, [[*header[:labels], *entries]], labels).plain(100)
    assert max(len(line) + line.count("李") for line in text.split("\n")) <= 100
    assert re.findall(r"\d+\.5", text) == [entry.value for entry in entries]


def test_measures_that_are_asked_for_are_shown_with_their_false_accept_rate(run):
    claim = {"says": "x", "measure": "p_fa", "between": [0, 1]}
    level = {"says": "y", "measure": "verification_rate", "between": [0, 1]}
    out = run(model=NEAREST, measures={"false_accept_rate": 0.05}, claims=[claim, level])
    text = shown(out)
    assert "P_FA" in text and "P_D" not in text
    assert re.search(r"verification_rate .* at 5% FAR", text)
    assert "Verification rate at 5% FAR (%)" in (out / "summary.md").read_text()


def test_means_show_no_counts_or_selected_values(run, faces):
    model = {"features": "fisherfaces", "classifier": "rda_cv"}
    data = {"path": str(faces), "people": {"each": [4, 12]}}
    figures = [{"kind": "bars", "y": "pooling"}]
    out = run(data=data, model=model, repeats=1, average="people", figures=figures)
    each, averaged = shown(out).split("Averaged over people")
    averages = pd.read_csv(out / "averages.csv")
    assert averages.n_correct.isna().all() and "pooling" not in averages
    assert averages.mean_pooling[0] == pytest.approx(
        pd.read_csv(out / "summary.csv").pooling.mean()
    )
    assert (out / "figures/bars.png").exists()
    repeated = shown(run(model=model, repeats=2))
    for word in ("Tested", "Correct", "Pooling"):
        assert word in each and word not in averaged + repeated


def test_a_rate_that_the_data_cannot_resolve_is_blank_and_says_why(run, faces, drawn):
    rate, data = "verification_rate", {"path": str(faces), "people": {"each": [3, 12]}}
    claim = {"says": "few", "measure": rate, "where": {"people": 3}, "between": [0, 1]}
    out = run(
        data=data,
        model=NEAREST,
        repeats=1,
        figures={"kind": "bars", "x": "people", "y": rate, "formats": "png"},
        tables={"name": "t", "value": ["error", rate], "spread": "none", "best": "none"},
        claims=claim,
    )
    (reason,) = pd.read_csv(out / "claims.csv").reason
    text, page = " ".join(shown(out).split()), (out / "report.html").read_text(encoding="utf-8")
    assert f"inconclusive few not measured; {reason}" in text and "p (Holm)" not in text
    assert f"Not tested: {reason}" in html.unescape(page)
    rows = (out / "tables/t.md").read_text(encoding="utf-8").splitlines()[2:4]
    assert [bool(row.split("|")[3].strip()) for row in rows] == [False, True]
    (axis,) = drawn(out).axes
    assert len(axis.collections[0].get_paths()) == 1
    assert [(text.get_text(), text.get_position()[0]) for text in axis.texts] == [("n/a", 0)]

    assert fb.plot(out, {"measures": {"false_accept_rate": 1e-5}, "claims": []}) == []
    assert "Figure 'bars' is not drawn: no case" in shown(out)


def test_equal_rates_print_alike():
    assert len({entry(Finding({}, "error", 0.9375 + slip)).value for slip in (-1e-16, 1e-16)}) == 1


def test_many_failures_do_not_bury_the_results(study, cli, here):
    features = f"{{kind: fisherfaces, n_components: {{each: {[2, *range(90, 98)]}}}}}"
    config = study(model=f"{{features: {features}, classifier: nearest_mean}}")
    said = cli("run", config, "--out", "failed", fails=True).stdout
    assert said.count("Failed:") == 5 and "3 more failures" in said
    assert (here / "failed/summary.md").read_text().count("Failed:") == 8


def test_failures_and_figures_that_are_not_drawn_are_said(study, cli, here):
    model = (
        "{features: {kind: fisherfaces, n_components: {each: [2, 99]}}, classifier: nearest_mean}"
    )
    said = [cli("run", study(model=model), "--out", "failed", fails=True).stdout]
    said += [(here / "failed" / name).read_text() for name in ("summary.md", "report.html")]
    assert all("Failed: n_components=99" in text for text in said)

    labels = f"{{each: {dict.fromkeys((f'n{seed}' for seed in range(101)), 0)}}}"
    said = [cli("run", study(seed=labels, figures=None), "--out", "large").stdout]
    said += [cli("plot", "large").stderr, (here / "large/report.html").read_text()]
    assert all("is not drawn: it would have 101 labels" in text for text in said)


@pytest.mark.parametrize(
    ("module", "slow"), [("report.terminal", {"matplotlib", "sklearn"}), ("api.plot", {"sklearn"})]
)
def test_showing_results_waits_for_no_slow_library(module, slow):
    code = f"import sys, facebench.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert slow.isdisjoint(loaded)
