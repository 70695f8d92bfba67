"""Tracks of frames, photographs that are degraded before their faces are found, and restoring."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import facebench as fb

COSINE = {"kind": "nearest_mean", "metric": "cosine"}
SFACE = {"features": "sface", "classifier": COSINE}
FIRST = {"kind": "first", "train": 2}
DIM = {"kind": "camera", "distance": 30, "photons": 6}


def saved_scores(folder="out"):
    return np.load(f"{folder}/scores.npz")["0/0/scores"]


@pytest.fixture
def clips(orl):
    """Six people, each in five clips of two frames."""
    return fb.Faces(orl.images[:60], orl.labels[:60], metadata={"clip": np.arange(60) % 10 // 2})


@pytest.fixture
def photos(here, orl, networks):
    for at in range(50):
        if at % 10 < 4:
            scene = Image.new("RGB", (200, 180), (70, 90, 60))
            scene.paste(Image.fromarray(orl.images[at]), (50, 35))
            Path("photos", orl.labels[at]).mkdir(parents=True, exist_ok=True)
            scene.save(f"photos/{orl.labels[at]}/{at % 10}.png")
    return {"data": {"path": "photos", "align": True}, "split": FIRST, "model": SFACE}


@pytest.mark.parametrize(("pool", "formula"), [("mean", np.mean), ("max", np.max)])
def test_a_track_is_one_probe_with_its_frames_scores_pooled(here, clips, pool, formula):
    model = {"classifier": COSINE, "pool": pool}
    fb.run({"split": {"kind": "first", "train": 4}, "model": model}, data=clips, out="frames")
    config = {"split": FIRST | {"tracks": "clip"}, "model": model}
    assert fb.run(config, data=clips, out="out").n_test[0] == 18
    expected = formula(saved_scores("frames").reshape(18, 2, 6), axis=1)
    assert_allclose(saved_scores(), expected, rtol=1e-6)
    fb.evaluate(fb.train(config | {"data": clips}), config=config | {"data": clips}, out="again")
    assert_allclose(saved_scores("again"), expected, rtol=1e-6)


def test_quality_discounts_a_frame_that_is_like_nobody(orl):
    known = orl.take(np.arange(400) % 10 < 3)
    frames = np.array([orl.images[5], orl.images[::10].mean(axis=0)])

    def score(pool):
        model = fb.train(
            {"model": {"features": "pclda", "classifier": COSINE, "pool": pool}}, data=known
        )
        return fb.identify(model, [frames], track=True, top=40).query("person == 's1'").score.item()

    assert score("mean") < score("quality") < score("max")


@pytest.mark.parametrize("split", [{"kind": "random", "train": 2}, {"kind": "k_fold", "folds": 2}])
def test_a_track_never_lies_on_both_sides(here, clips, split):
    # A clip's frames are alike and say nothing of their person, so only a leak can name them.
    generator = np.random.default_rng(0)
    frames = generator.uniform(60, 200, (30, 12, 10)).repeat(2, axis=0)
    faces = fb.Faces(generator.normal(frames, 3), clips.labels, metadata=clips.metadata)
    config = {"model": {"classifier": "nearest_neighbor"}, "repeats": 5}
    whole = fb.run(config | {"split": split | {"tracks": "clip"}}, data=faces)
    assert whole.error.mean() > 0.7
    assert fb.run(config | {"split": split}, data=faces).error.mean() < whole.error.mean() - 0.1


def test_stated_roles_that_divide_a_track_are_refused(clips):
    split = {"kind": "where", "train": {"index": 1}, "test": {"index": 2}, "tracks": "clip"}
    with pytest.raises(fb.FacebenchError, match="its track, clip '0', is also trained on"):
        fb.run({"split": split, "model": {"classifier": COSINE}}, data=clips)
    with pytest.raises(fb.FacebenchError, match="no 'clips'; did you mean 'clip'"):
        fb.run({"split": FIRST | {"tracks": "clips"}, "model": {"classifier": COSINE}}, data=clips)


def test_each_of_a_cameras_frames_is_degraded_on_its_own(here, clips):
    config = {"data": clips, "split": FIRST, "model": {"classifier": COSINE}}
    config["degrade"] = {"test": DIM | {"frames": 3}}
    assert fb.run(config, out="out").n_test[0] == 48
    frames = fb.degrade(config).images
    assert len({frame.tobytes() for frame in frames}) == 3 * 48
    expected = fb.train(config).scores(frames).reshape(48, 3, 6).mean(axis=1)
    assert_allclose(saved_scores(), expected, rtol=1e-6)


def test_a_face_that_is_not_found_in_the_degraded_photograph_is_an_error(photos):
    hidden = {"test": {"kind": "occlusion", "fraction": 1}}
    fb.run(photos | {"degrade": hidden}, out="crops")
    results = fb.run(photos | {"degrade": hidden | {"stage": "photograph"}}, out="out")
    assert np.isfinite(saved_scores("crops")).all()
    assert results.error[0] == 1 and (saved_scores() == -np.inf).all()


def test_the_camera_measures_the_eyes_in_each_photograph(photos):
    camera = {"kind": "camera", "distance": 63 * 50 / 4 / 11}  # 11 pixels between the eyes
    fb.degrade(photos | {"degrade": {"stage": "photograph", "test": camera}}, out="far")
    # ORL's faces have about 33, in a scene of 200.
    assert Image.open("far/s1/2.png").width == pytest.approx(200 * 11 / 33, rel=0.2)


def test_restoring_comes_before_the_search_in_every_command(photos):
    config = photos | {"degrade": {"stage": "photograph", "test": DIM}}
    restoring = {"model.restore": ["denoise"]}
    plain, restored = fb.run(config), fb.run(config, settings=restoring, out="out")
    assert restored.n_correct[0] >= plain.n_correct[0] + 3
    fb.train(config, settings=restoring, out="model")
    fb.degrade(config, out="dim")
    fb.evaluate("model", config=config, out="from_config")
    fb.evaluate("model", data="dim", out="from_files")
    assert_allclose(saved_scores("from_config"), saved_scores(), atol=1e-6)
    assert_allclose(saved_scores("from_files"), saved_scores(), atol=1e-6)
    files = sorted(Path("dim").glob("*/*.png"))
    for images in (files, [fb.read_image(file, color=True) for file in files]):
        best = fb.identify("model", images, top=1).score.fillna(-np.inf)
        assert_allclose(best, saved_scores().max(axis=1), atol=1e-6)


@pytest.mark.parametrize("align", [False, True])
def test_a_plugin_restores_each_image_exactly_once(here, photos, align):
    fb.register("darken", lambda image: 0.8 * image)
    config = photos | {"data": {"path": "photos", "align": align}}
    config["model"] = {"restore": "darken", "classifier": "nearest_mean"}
    fb.run(config, out="out")
    fb.run(config, settings={"model.restore": []}, out="plain")
    ratio = saved_scores().mean() / saved_scores("plain").mean()
    assert ratio == pytest.approx(0.8, abs=0.05) or ratio == pytest.approx(0.64, abs=0.05)
    files = sorted(Path("photos").glob("*/[23].png"))
    assert_allclose(
        fb.identify(fb.train(config), files, top=1).score, saved_scores().max(axis=1), rtol=1e-5
    )


def test_restoring_can_be_swept_and_tuned(clips):
    fb.register("wipe", lambda image: np.full_like(image, 9))
    model = {"restore": {"tune": ["wipe", "denoise"]}, "classifier": "nearest_mean"}
    tuned = fb.run({"split": FIRST, "model": model}, data=clips)
    model["restore"] = {"each": ["wipe", "denoise"]}
    swept = fb.run({"split": FIRST, "model": model}, data=clips)
    assert tuned.restore[0] == "denoise"
    assert swept.error[0] > swept.error[1] == tuned.error[0]


def test_a_training_face_that_only_restoring_reveals_is_enrolled(photos):
    for file in Path("photos").glob("*/*.png"):
        Image.fromarray(255 - fb.read_image(file) // 16).save(file)
    fb.register("reveal", lambda image: 16 * (255 - image))
    assert fb.Folder("photos", align=True).load().faceless.any()
    assert fb.run(photos, settings={"model.restore": "reveal"}).error[0] == 0


def test_identify_gives_one_answer_for_each_folder_or_video(photos, cli, orl):
    cv2 = pytest.importorskip("cv2")
    fb.train(photos, out="model")
    tracks = {"ann": [5, 6, 7], "two": [5, 6, 15, 16], "with_stranger": [5, 6, 305, 306]}
    for name, frames in tracks.items():
        Path(name).mkdir()
        for at in frames:
            Image.fromarray(orl.images[at]).save(f"{name}/{at}.png")
    Image.new("L", (92, 112), 80).save("ann/empty.png")
    video = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 5, (92, 112))
    for at in (25, 26, 27):
        video.write(cv2.cvtColor(orl.images[at], cv2.COLOR_GRAY2BGR))
    video.release()
    Path("broken.mp4").write_bytes(b"no video")

    options = ["--track", "--top", 1, "--csv"]
    result = cli("identify", "model", *tracks, "clip.avi", "broken.mp4", *options, fails=True)
    table = pd.read_csv(io.StringIO(result.stdout), keep_default_na=False)
    assert table.image.tolist() == [*tracks, "clip.avi"]
    assert table.decision.tolist() == ["s1", "", "", "s3"]
    assert result.stderr.count("show different people") == 2
    assert "cannot read the video broken.mp4" in result.stderr
