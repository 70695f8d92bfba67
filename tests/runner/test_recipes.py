"""The shipped recipes keep their promises on ORL, with the real networks."""

import pytest

import facebench as fb

pytestmark = pytest.mark.usefixtures("cached_orl", "here")
QUICK = {"repeats": 1, "figures": [], "claims": []}


def test_robust_has_a_quarter_of_the_papers_error_and_is_never_much_worse():
    models = {name: {"extends": "robust"} for name in ("paper", "robust")}
    results = fb.run(
        {"extends": "robust_ablation", "model": {"each": models}} | QUICK,
    )
    error = results.set_index(["model", "condition"]).error
    assert len(error["robust"]) == 12
    assert error["robust"].mean() <= error["paper"].mean() / 4
    assert (error["robust"] <= error["paper"] + 0.01).all()


def test_hybrid_is_as_good_as_the_better_of_its_parts(networks):
    blurs = {"none": [], "heavy": {"kind": "defocus", "radius": 10}}
    small = {"data.people": 6, "degrade.test.each": blurs}
    error = fb.run("photographs", settings=QUICK | small).set_index(["model", "blur"]).error
    assert error["sface", "heavy"] > 0.1
    assert (error["hybrid"] <= error["sface"]).all()
    assert (error["hybrid"] <= error["robust"]).all()
