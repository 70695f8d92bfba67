"""The walk-through from two score files to a figure, a table and a verdict."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd

PAGE = (Path(__file__).parents[2] / "docs/scores.md").read_text(encoding="utf-8")
STEP = r"(?:Save this as `([^`]+)`:\s+)?^```(\w+)\n(.*?)^```"


def write_scores(name, lead):
    """Thirty people, who are harder to know outdoors."""
    generator = np.random.default_rng(lead)
    rows = [
        (f"{who}/{n}.jpg", who, other, generator.normal((lead - n % 2) * (who == other)), site)
        for who in range(30)
        for n, site in enumerate(["indoors", "outdoors"] * 3)
        for other in range(30)
    ]
    table = pd.DataFrame(rows, columns=["probe", "person", "reference", "score", "site"])
    table.to_csv(name, index=False)
    return table


def test_the_walk_through(cli, here, capsys):
    old = write_scores("old.csv", lead=3)
    write_scores("new.csv", lead=4)
    for name, language, text in re.findall(STEP, PAGE, flags=re.DOTALL | re.MULTILINE):
        if name:
            Path(name).write_text(text)
        elif language == "sh":
            cli(*shlex.split(text)[1:])
        else:
            exec(text, {})
    assert "fnmr_at_0.01" in capsys.readouterr().out
    assert (here / "results/systems/figures/det.pdf").exists()
    assert pd.read_csv("results/systems/claims.csv")["verdict"].tolist() == ["supported"]
    assert "FNMR" in (here / "results/sites/tables/sites.tex").read_text()

    impostors = np.sort(old.query("person != reference")["score"])
    threshold = impostors[-len(impostors) // 100]  # 52 of the 5,220 lie above it.
    missed = (
        old.query("person == reference")
        .groupby("site")["score"]
        .agg(lambda s: np.mean(s <= threshold))
    )
    sites = pd.read_csv("results/sites/summary.csv").query("system == 'old'")
    np.testing.assert_allclose(sites["fnmr_at_0.01"], missed)
