"""A user's network runs as its maker meant, or not at all."""

import logging

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper, numpy_helper
from onnx.helper import make_node
from scipy.stats import zscore

import facebench as fb

FLAT = make_node("Flatten", ["x"], ["flat"])
MAP = make_node("Relu", ["x"], ["map"])
NORM = make_node("ReduceL2", ["flat"], ["norm"], axes=[1])
POOLED = make_node("GlobalMaxPool", ["x"], ["pooled"])
PRODUCT = make_node("MatMul", ["flat", "weights"], ["product"])
RAW = {"mean": 0, "scale": 1, "unit_length": False}


def write(path, shape=(1, 3, 4, 5), nodes=(FLAT,), outputs=None, weights=None, dtype=np.float32):
    """Writes a graph of input `x`. Any weights go in a file beside it, as PyTorch puts them."""
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    given = helper.make_tensor_value_info("x", kind, shape)
    names = outputs or nodes[-1].output
    results = [helper.make_tensor_value_info(name, kind, None) for name in names]
    tensors = [] if weights is None else [numpy_helper.from_array(weights.astype(dtype), "weights")]
    graph = helper.make_graph(nodes, "network", [given], results, tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    path.parent.mkdir(exist_ok=True)
    path.with_name("net.data").unlink(missing_ok=True)
    onnx.save(model, path, save_as_external_data=True, location="net.data", size_threshold=0)
    return path


def flat_planes(images):
    return images.transpose(0, 3, 1, 2).reshape(len(images), -1)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "network" / "net.onnx"


@pytest.fixture
def images():
    return np.random.default_rng(0).integers(0, 256, (2, 4, 5, 3)).astype(float)


@pytest.fixture
def weights():
    return np.random.default_rng(1).uniform(0, 1, (60, 7))


def test_stated_keys_scale_and_order_the_input(path, images):
    def output(shape, **keys):
        return fb.Onnx(write(path, shape), (5, 4), **RAW | keys).transform(images)

    assert_array_equal(output((1, 3, 4, 5), channels_last=False), flat_planes(images))
    given = output((1, 4, 5, 3), channels="bgr", channels_last=True, mean=(1, 2, 3), scale=0.5)
    assert_array_equal(given, ((images[..., ::-1] - [1, 2, 3]) / 2).reshape(2, -1))
    grey = images @ [0.299, 0.587, 0.114]
    assert_allclose(output((1, 1, 4, 5), channels="grey"), grey.reshape(2, -1), atol=0.01)


@pytest.mark.parametrize(
    ("preset", "expected"),
    [
        ("insightface", [1, -0.6, -1]),
        ("edgeface", [1, -0.6, -1]),
        ("arcface_mxnet", [255, 51, 0]),
        ("sface", [255, 51, 0]),
        ("adaface", [-1, -0.6, 1]),
        ("magface", [0, 0.2, 1]),
        ("imagenet", [(1 - 0.485) / 0.229, (0.2 - 0.456) / 0.224, -0.406 / 0.225]),
    ],
)
def test_a_preset_gives_what_its_family_expects(path, preset, expected):
    step = fb.Onnx(write(path, nodes=[POOLED]), preset=preset, unit_length=False)
    assert_allclose(step.transform(np.full((1, 4, 5, 3), [255, 51, 0])), [expected], atol=1e-6)


def test_scaling_must_be_stated(path, images):
    with pytest.raises(fb.FacebenchError, match=r"scaling stated.*adaface.*mean: 0 and scale: 1"):
        fb.Onnx(write(path), (5, 4)).transform(images)


@pytest.mark.parametrize("batch", [1, "any", 2])
def test_size_and_layout_come_from_the_graph(path, images, batch):
    def output(*shape):
        return fb.Onnx(write(path, (batch, *shape)), **RAW).transform(images)

    assert_array_equal(output(3, 4, 5), flat_planes(images))
    assert_array_equal(output(4, 5, 3), images.reshape(2, -1))
    assert output(1, 4, 5).shape == (2, 20)
    assert_allclose(output(3, 9, 7), flat_planes(fb.Resize((7, 9)).transform(images)))


def test_a_graph_runs_at_another_size_only_if_that_is_meant(path, images):
    write(path, (1, 3, 160, 160), [POOLED])
    with pytest.raises(fb.FacebenchError, match=r"takes 160x160 images, but size is \[5, 4\]"):
        fb.Onnx(path, (5, 4), **RAW).transform(images)
    rows = fb.Onnx(path, (5, 4), check_size=False, **RAW).transform(images)
    assert_array_equal(rows, images.max(axis=(1, 2)))


@pytest.mark.parametrize(
    ("shape", "keys", "cause"),
    [
        ((1, 3, "height", "width"), RAW, "takes any size; set size"),
        ((1, 3, 4, 3), RAW, "set channels_last"),
        (None, RAW, "set channels_last"),
        ((1, 60), RAW, "not a batch of images"),
        ((1, 3, 4, 5), RAW | {"channels_last": True}, "depth 5, not rgb"),
        ((1, 1, 4, 5), {"preset": "adaface"}, "depth 1, not bgr"),
        ((1, 1, 4, 5), {"mean": (1, 2, 3)}, "one number each"),
        ((1, 3, 4, 5), {"preset": "adaface", "mean": 0}, "has a preset"),
    ],
)
def test_what_is_open_or_contradictory_is_refused(path, images, shape, keys, cause):
    with pytest.raises(fb.FacebenchError, match=cause):
        fb.Onnx(write(path, shape), **keys).transform(images)
    with pytest.raises(fb.FacebenchError, match=cause):
        fb.Onnx(path, **keys).check()


@pytest.mark.parametrize("outputs", [["map", "flat"], ["norm", "flat"], ["flat", "norm"]])
def test_the_only_row_of_features_is_the_embedding(path, images, outputs):
    write(path, nodes=[MAP, FLAT, NORM], outputs=outputs)
    assert_array_equal(fb.Onnx(path, (5, 4), **RAW).transform(images), flat_planes(images))


def test_output_chooses_among_several_rows(path, images):
    write(path, nodes=[FLAT, POOLED], outputs=["flat", "pooled"])
    for output in ("pooled", 1):
        rows = fb.Onnx(path, output=output, **RAW).transform(images)
        assert_array_equal(rows, images.max(axis=(1, 2)))
    assert fb.Onnx(path, output="flat", **RAW).transform(images).shape == (2, 60)
    for output in (None, "polled", 2):
        with pytest.raises(fb.FacebenchError, match=r"flat \(1, 60\), pooled .*set output"):
            fb.Onnx(path, output=output, **RAW).transform(images)


def test_a_map_is_flattened_only_if_it_is_chosen(path, images):
    write(path, nodes=[MAP])
    with pytest.raises(fb.FacebenchError, match="set output"):
        fb.Onnx(path, **RAW).transform(images)
    assert_array_equal(fb.Onnx(path, output=0, **RAW).transform(images), flat_planes(images))


def test_the_length_is_printed_once(path, study, caplog):
    write(path, (1, 3, 20, 21))
    features = f"{{kind: onnx, path: '{path}', preset: magface}}"
    config = study(model=f"{{features: {features}, classifier: nearest_mean}}", repeats="2")
    with caplog.at_level(logging.INFO, "facebench"):
        fb.run(config, jobs=2)
    assert caplog.messages.count("net.onnx turns a 21x20 image into 1,260 features.") == 1


def test_half_precision_runs(path, images, weights):
    cast = make_node("Cast", ["flat"], ["half"], to=onnx.TensorProto.FLOAT16)
    normalise = make_node("LayerNormalization", ["half", "weights"], ["normal"])
    write(path, nodes=[FLAT, cast, normalise], weights=weights[:, 0], dtype=np.float16)
    rows = fb.Onnx(path, (5, 4), **RAW).transform(images)
    assert_allclose(rows, zscore(flat_planes(images), axis=1) * weights[:, 0], rtol=2e-3)


def test_a_graph_that_takes_bytes_gets_them_unscaled(path, images):
    write(path, dtype=np.uint8)
    assert_array_equal(fb.Onnx(path, **RAW).transform(images), flat_planes(images))
    with pytest.raises(fb.FacebenchError, match="takes bytes"):
        fb.Onnx(path, preset="insightface").transform(images)


def test_an_edited_graph_meets_no_old_embedding(path, images):
    step = fb.Onnx(write(path), (5, 4), **RAW)
    before = step.transform(images)
    write(path, nodes=[FLAT, make_node("Neg", ["flat"], ["negative"])])
    assert_array_equal(step.transform(images), -before)


def test_weights_are_found_beside_the_graph_and_not_in_the_working_folder(
    path, images, weights, here
):
    write(path, nodes=[FLAT, PRODUCT], weights=weights)
    (here / "net.data").write_bytes(bytes(path.with_name("net.data").stat().st_size))
    step = fb.Onnx(path, (5, 4), **RAW)
    assert_allclose(step.transform(images), flat_planes(images) @ weights, rtol=1e-5)
    assert step.files() == [path, path.with_name("net.data")]


def test_the_files_may_be_links_as_in_the_hubs_cache(path, images, weights, tmp_path):
    write(path, nodes=[FLAT, PRODUCT], weights=weights)
    for number, file in enumerate(list(path.parent.iterdir())):
        file.symlink_to(file.rename(tmp_path / f"blob{number}"))
    rows = fb.Onnx(path, **RAW).transform(images)
    assert_allclose(rows, flat_planes(images) @ weights, rtol=1e-5)


def test_new_weights_alone_give_a_new_result_and_stop_a_saved_model(path, study):
    write(path, (1, 3, 12, 10), [FLAT, PRODUCT], weights=np.eye(360))
    features = f"{{kind: onnx, path: '{path}', size: [10, 12], mean: 125, scale: 1}}"
    config = study(model=f"{{features: {features}, classifier: nearest_mean}}")
    assert fb.run(config, out="before").error.item() < 0.6
    fb.train(config, out="model")
    data = path.with_name("net.data")
    data.write_bytes(bytes(data.stat().st_size))
    assert fb.run(config, out="after").error.item() == pytest.approx(0.8)  # chance, among five
    with pytest.raises(fb.FacebenchError, match=r"net\.data.*changed"):
        fb.load_model("model")


def test_nan_is_refused(path, images):
    write(path, nodes=[FLAT, make_node("Sqrt", ["flat"], ["root"])])
    with pytest.raises(fb.FacebenchError, match="gave NaN"):
        fb.Onnx(path, preset="insightface").transform(images)


@pytest.mark.parametrize(("mean", "is_wrong"), [(125, False), (0, True)])
def test_a_network_that_tells_nobody_apart_is_pointed_out(
    path, write_faces, study, caplog, mean, is_wrong
):
    write(path, (1, 3, 12, 10), [FLAT, make_node("Sign", ["flat"], ["signs"])])
    write_faces("clear", noise=5)
    features = f"{{kind: onnx, path: '{path}', mean: {mean}, scale: 1}}"
    config = study(model=f"{{features: {features}, classifier: nearest_mean}}")
    fb.train(config, data="clear", out="model")
    assert ("cannot tell the training people apart" in caplog.text) == is_wrong


def test_a_model_moves_with_its_network(here, study, tmp_path_factory):
    write(here / "network" / "net.onnx", (1, 3, 12, 10), [FLAT, PRODUCT], weights=np.eye(360))
    features = "{kind: onnx, path: network/net.onnx, mean: 125, scale: 1}"
    config = study(model=f"{{features: {features}, classifier: nearest_mean}}")
    faces = fb.Folder("faces").load().images
    expected = fb.train(config, out="model").scores(faces)
    with np.load("model") as stored:
        assert not any(here.name.encode() in bytes(stored[name]) for name in stored)

    moved = tmp_path_factory.mktemp("moved")
    for name in ("model", "network"):
        (here / name).rename(moved / name)
    assert_allclose(fb.load_model(moved / "model").scores(faces), expected)
    (moved / "network" / "net.data").write_bytes(np.ones((360, 360), np.float32).tobytes())
    with pytest.raises(fb.FacebenchError, match=r"net\.data.*changed"):
        fb.load_model(moved / "model")


def test_missing_or_cut_weights_are_named(path, images, weights):
    step = fb.Onnx(write(path, nodes=[FLAT, PRODUCT], weights=weights), **RAW)
    path.with_name("net.data").write_bytes(b"1234")
    with pytest.raises(fb.FacebenchError, match=r"net\.data is cut off"):
        step.transform(images)
    path.with_name("net.data").unlink()
    with pytest.raises(fb.FacebenchError, match=r"net\.data, which is missing"):
        step.transform(images)


def test_a_file_that_is_no_network_is_named(path, images):
    with pytest.raises(fb.FacebenchError, match=r"no network file at .*net\.onnx"):
        fb.Onnx(path, **RAW).transform(images)
    for content in (b"", b"<html>", write(path).read_bytes()[:50]):
        path.write_bytes(content)
        with pytest.raises(fb.FacebenchError, match=r"net\.onnx is not an ONNX network"):
            fb.Onnx(path, **RAW).transform(images)


def test_what_opencv_cannot_run_is_named(path, images):
    write(path, nodes=[make_node("Unheard", ["x"], ["y"])])
    with pytest.raises(fb.FacebenchError, match=r"OpenCV cannot run net\.onnx"):
        fb.Onnx(path, **RAW).transform(images)
