"""Steps under `degrade.all` that a model remembers reach each image exactly once."""

import shutil

import pytest
from numpy.testing import assert_allclose

import facebench as fb
from facebench import FacebenchError

PLUGIN = "import facebench\nfacebench.register('negative', lambda image: 255 - image)\n"


@pytest.fixture(params=["negative", "[{kind: crop, left: 0.2}, negative, negative, negative]"])
def model(request, study, cli, here):
    (here / "plugin.py").write_text(PLUGIN)
    config = [study(degrade=f"{{all: {request.param}}}"), "--plugin", "plugin.py"]
    cli("train", *config, "--out", "faces.model")
    cli("degrade", *config, "--out", "degraded")
    return fb.load_model("faces.model", plugins="plugin.py")


def test_identify_scores_a_degraded_file_as_it_does_the_original(model):
    table = fb.identify(model, ["faces/bob/4.png", "degraded/bob/4.png", "faces/bob/4.png"], top=1)
    assert_allclose(table.score, table.score[0])


def test_evaluate_counts_the_same_from_the_config_the_tree_and_memory(model, cli):
    def measures(**source):
        return fb.evaluate(model, **source).loc[0, ["n_correct", "eer"]].tolist()

    expected = measures(config="study.yaml")
    assert measures(data="degraded") == measures(data=fb.degrade("study.yaml")) == expected
    assert " from 0x" not in cli("inspect", "degraded").output


def test_images_that_degrade_put_through_other_steps_still_get_the_models(model):
    fb.degrade("study.yaml", settings=["degrade.all={kind: resize, size: [10, 12]}"], out="other")
    table = fb.identify(model, ["faces/bob/4.png", "other/bob/4.png"], top=1)
    assert_allclose(table.score, table.score[0])


@pytest.mark.parametrize("model", ["negative"], indirect=True)
def test_a_set_of_both_kinds_is_refused(model):
    shutil.copy("faces/ann/6.png", "degraded/ann/6.png")
    with pytest.raises(FacebenchError, match=r"ann/4.png through .* but not ann/6.png"):
        fb.evaluate(model, data="degraded")
