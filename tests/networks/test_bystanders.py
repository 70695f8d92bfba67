"""Nobody is enrolled under the name of a person who merely stood beside them."""

import pytest
from PIL import Image

import facebench as fb

SFACE = {"model": {"features": "sface", "classifier": {"kind": "nearest_mean", "metric": "cosine"}}}
ALIGNED = {"data.align": True}
BYSTANDER = 300  # the first of their images in ORL


@pytest.fixture
def photograph(here, orl, networks):
    def save(name, *faces):
        """The first of two faces is the larger."""
        scene = Image.new("L", (330, 220), 60)
        for at, place, size in zip(faces, [(60, 20), (230, 50)], [1.5, 1], strict=False):
            face = Image.fromarray(orl.images[at])
            scene.paste(face.resize((int(92 * size), int(112 * size))), place)
        (here / name).parent.mkdir(parents=True, exist_ok=True)
        scene.save(here / name)
        return name

    for name, at in {"ann/1": 0, "bob/1": 10, "bob/2": 11, "cy/1": 20, "cy/2": 21}.items():
        save(f"faces/{name}.png", at)
    return save


def scores_for_ann(model, photograph):
    probes = [photograph("ann.png", 2), photograph("bystander.png", BYSTANDER + 1)]
    return fb.identify(model, probes).query("person == 'ann'").score.tolist()


def test_the_face_that_agrees_with_the_other_photographs_is_enrolled(photograph):
    photograph("faces/ann/2.png", BYSTANDER, 1)
    model = fb.train(SFACE, data="faces", settings=ALIGNED)
    photograph("faces/ann/2.png", 1)
    alone = fb.train(SFACE, data="faces", settings=ALIGNED)
    expected = scores_for_ann(alone, photograph)
    assert scores_for_ann(model, photograph) == pytest.approx(expected, abs=0.08)


def test_a_photograph_of_other_people_is_left_out_and_named(photograph, caplog):
    photograph("faces/ann/2.png", BYSTANDER, 390)
    model = fb.train(SFACE, data="faces", settings=ALIGNED)
    assert "Left out ann/2.png" in caplog.text
    assert scores_for_ann(model, photograph)[1] < 0.35


def test_enroll_chooses_in_the_same_way(photograph):
    model = fb.train(SFACE, data="faces", settings=ALIGNED)
    photograph("new/ann/1.png", 3)
    photograph("new/ann/2.png", BYSTANDER, 1)
    model = fb.enroll(model, data="new", remove="ann")
    own, bystanders = scores_for_ann(model, photograph)
    assert own > 0.6 and bystanders < 0.35


def test_a_probes_label_never_chooses_its_face(photograph):
    photograph("faces/ann/2.png", 12, 1)  # Bob is the more prominent.
    config = SFACE | {"split": {"kind": "first", "train": 1}}
    assert fb.run(config, data="faces", settings=ALIGNED).n_correct[0] == 2
