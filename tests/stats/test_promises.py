"""A quick, seeded part of scripts/calibrate_statistics.py."""

import runpy

import numpy as np
import pytest


@pytest.fixture(scope="module")
def script(pytestconfig):
    return runpy.run_path(str(pytestconfig.rootpath / "scripts" / "calibrate_statistics.py"))


@pytest.fixture(scope="module")
def population(script, orl_folder):
    return script["Population"].load(orl_folder, seed=0)


@pytest.mark.parametrize(
    ("setting", "studies"),
    [
        ("Random fits: 200 people, 2 repeats", 100),
        ("Random fits: 200 people, 5 repeats", 400),
        ("Different people: 6 against 54", 400),
        ("Unequal images: 200 people", 400),
        ("Pairs: 10 people", 200),
    ],
)
def test_intervals_cover_and_equal_methods_seldom_get_a_verdict(
    script, population, setting, studies
):
    result = script["SETTINGS"][setting](population, np.random.default_rng(0), studies)
    assert result.holds, str(result)
