"""The value of a sweep at which a measure passes a level."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import facebench as fb
from facebench.results.claims import Tests as Cases
from facebench.results.crossings import crossing_rows
from facebench.stats.tally import Tally
from facebench.study.questions import Crossing, Series


def noise(*sigmas):
    return {"kind": "gaussian_noise", "sigma": {"each": list(sigmas), "as": "severity"}}


def test_a_crossing_lies_on_the_line_between_two_swept_values(run, cli):
    branches = {
        "clean": [],
        "wide": noise(400, 0, 50, 100),
        "mild": noise(0, 1),
        "harsh": noise(2000, 3000),
        "photons": {
            "kind": "photon_counting",
            "n_photons": {"each": [10, 1e3, 1e6], "as": "severity"},
        },
    }
    asked = [
        {"x": "severity", "level": 0.4},
        {"x": "severity", "level": 0.6, "measure": "accuracy"},
    ]
    folder = run(degrade={"test": {"each": branches}}, crossings=asked)
    table, summary = (pd.read_csv(folder / f"{name}.csv") for name in ("crossings", "summary"))
    error, accuracy = (table.query(f"crossing_measure == '{m}'") for m in ("error", "accuracy"))
    assert list(error["test"]) == ["wide", "mild", "harsh", "photons"]
    assert list(error["crossing_lies"]) == ["within", "beyond", "below", "within"]
    for name in ("wide", "photons"):
        curve, row = summary[summary["test"] == name], error.set_index("test").loc[name]
        curve = curve.sort_values("severity")
        assert np.interp(row["crossing"], curve["severity"], curve["error"]) == pytest.approx(0.4)
        assert row["crossing_low"] < row["crossing"] < row["crossing_high"]
    assert list(accuracy["crossing"]) == pytest.approx(list(error["crossing"]))
    page = (folder / "report.html").read_text()
    assert "beyond 1" in page
    assert "below 2000" in page


def test_plot_adds_keeps_and_removes_crossings(run, cli, here):
    folder = run(degrade={"test": noise(0, 100, 400)})
    (here / "ask.yaml").write_text("crossings: [{x: severity, level: 0.4}]")
    assert "Error passes 40% at this severity" in cli("plot", folder, "--config", "ask.yaml").output
    found = (folder / "crossings.csv").read_bytes()
    for other in ({"title": "Another"}, {"claims": []}):
        fb.plot(folder, other)
        assert (folder / "crossings.csv").read_bytes() == found
    fb.plot(folder, {"crossings": []})
    assert not (folder / "crossings.csv").exists()


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"x": "severity", "level": 10}, "write 10% as 0.1"),
        ({"x": "test", "level": 0.1}, "'clean' is not a number"),
        ({"x": "severty", "level": 0.1}, "did you mean 'severity'"),
        ({"x": "severity", "level": 0.1, "where": {"severity": 0}}, "two or more values"),
    ],
)
def test_a_crossing_that_cannot_be_found_is_refused(run, asked, message):
    with pytest.raises(fb.FacebenchError, match=message):
        run(degrade={"test": {"each": {"clean": [], "noise": noise(0, 9)}}}, crossings=[asked])


@pytest.mark.parametrize("level", [0.1, 0.5])
def test_the_interval_covers_the_true_crossing_when_people_differ(level):
    generator, x, people, probes = np.random.default_rng(0), np.arange(-4, 3.0), 40, 5
    truth = np.interp(level, norm.cdf(x / np.sqrt(2)), x)
    crossing = Crossing("x", "error", level, [Series({}, list(x), list(range(len(x))))])
    ends = []
    for _ in range(600):
        fails_at = generator.normal(generator.normal(size=(people, 1)), 1, (people, probes))
        errors = (Tally.rate((fails_at < at).sum(axis=1), np.full(people, probes)) for at in x)
        cases = {at: SimpleNamespace(tallies={"error": each}) for at, each in enumerate(errors)}
        (row,) = crossing_rows(crossing, [], Cases([], cases))
        ends.append((row["crossing_low"], row["crossing_high"]))
    low, high = np.transpose(ends)
    assert 0.92 <= np.mean((low <= truth) & (truth <= high)) <= 0.99
