import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import facebench as fb

PEOPLE = [*(f"p{number}" for number in range(1, 12)), "=<b>$x^$"]
AWKWARD = ["<b>bold</b>", "a$\\frac$b", "=1+1", "[50%] & _x_ ~^#{|", "_李 é"]
MODELS = {
    "good": {"classifier": "nearest_mean"},
    "close": {"features": {"kind": "eigenfaces", "n_components": 20}, "classifier": "nearest_mean"},
    "poor": {"features": {"kind": "eigenfaces", "n_components": 1}, "classifier": "nearest_mean"},
}


@pytest.fixture(scope="package")
def faces(tmp_path_factory):
    folder, generator = tmp_path_factory.mktemp("faces"), np.random.default_rng(0)
    for person in PEOPLE:
        face = generator.uniform(90, 160, (12, 10))
        (folder / person).mkdir()
        for index in range(1, 8):
            pixels = generator.normal(face, 50).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(folder / person / f"{index}.png")
    return folder


@pytest.fixture(scope="package")
def run(faces, tmp_path_factory):
    """Runs a study of three models, with some sections replaced, and gives its folder."""

    def run_study(name="study", **sections):
        config = {
            "data": {"path": str(faces)},
            "split": {"kind": "random", "train": 3},
            "repeats": 3,
            "model": {"each": MODELS},
            "figures": [],
        }
        out = tmp_path_factory.mktemp("results") / name
        fb.run(config | sections, out=out, cache=False)
        return out

    return run_study


@pytest.fixture(scope="package")
def noisy(run):
    """Three models at three levels of noise. Tests that change it take a `copy`."""
    noise = {"kind": "gaussian_noise", "sigma": {"each": [1, 40, 80]}}
    claim = {"says": "good beats poor", "over": "sigma"}
    return run(
        "noisy",
        degrade={"test": noise},
        average=["sigma"],
        tables=[{"name": "main", "rows": "model", "columns": "sigma"}],
        claims=[claim | {"better": {"model": "good"}, "than": {"model": "poor"}}],
    )


@pytest.fixture
def copy(noisy, here):
    return Path(shutil.copytree(noisy, here / "copy"))


@pytest.fixture(scope="package")
def awkward(run):
    """Every text that a user can choose is markup in some output."""
    branches = {label: {"kind": "defocus", "radius": n + 1} for n, label in enumerate(AWKWARD)}
    claim = {"says": "<script>alert(1)</script>", "where": {"test": "=1+1"}, "over": "model"}
    column = {
        "width": 3.3,
        "height": 2.4,
        "title": "",
        "y_label": "$y^$",
        "formats": ["pdf", "svg"],
    }
    return run(
        title="<i>$x^$</i>",
        degrade={"test": {"each": branches}},
        figures=[{"kind": "bars", "name": "column", "x": "test"} | column],
        tables=[
            {"name": "main", "rows": "model", "columns": "test"},
            {
                "name": "other",
                "rows": "test",
                "columns": "model",
                "spread": "std",
                "best": "in_row",
            },
        ],
        claims=[claim | {"between": [0, 1]}],
    )


@pytest.fixture
def drawn(tmp_path_factory, monkeypatch):
    """A results folder's own figure, or else the one described, as Matplotlib's objects."""
    figures, save = [], Figure.savefig

    def keep_and_save(figure, *arguments, **options):
        figures.append(figure)
        save(figure, *arguments, **options)

    def figure(folder, **keys):
        copied = shutil.copytree(folder, tmp_path_factory.mktemp("drawn") / "results")
        fb.plot(copied, {"figures": keys | {"formats": "png"}} if keys else None)
        return figures[-1]

    monkeypatch.setattr(Figure, "savefig", keep_and_save)
    return figure


@pytest.fixture
def program():
    """CI installs these programs, and there a missing one is a failure."""

    def find(*names):
        path = next(filter(None, map(shutil.which, names)), None)
        if not path and "CI" not in os.environ:
            pytest.skip(f"{names[0]} is not installed")
        return path

    return find
