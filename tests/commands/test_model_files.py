"""A model file is private, can be moved and shared, and has one writer at a time."""

import os
import shutil
import stat
import threading
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import facebench as fb
from facebench.packing import pack, unpack

PLUGIN = """
import facebench, numpy
facebench.register("weighted", lambda image, weights: image * numpy.load(weights))
"""


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.skipif(os.name != "posix", reason="modes and links are POSIX's")
def test_a_model_is_private_and_keeps_its_mode_through_a_link(study):
    fb.train(study(), out="real.model")
    assert mode("real.model") == 0o600
    Path("real.model").chmod(0o640)
    Path("link.model").symlink_to("real.model")
    fb.enroll("link.model", remove="ann", out="link.model")
    assert Path("link.model").is_symlink() and mode("real.model") == 0o640
    assert "ann" not in fb.load_model("real.model").people


def test_two_enrolments_at_once_both_take_effect(study, write_faces):
    fb.train(study(), out="faces.model")
    write_faces("new", people=["zoe"], seed=5)
    start = threading.Barrier(3)

    def change(**changes):
        start.wait()
        fb.enroll("faces.model", out="faces.model", **changes)

    changes = [{"data": "new"}, {"remove": "bob"}, {"remove": "cy"}]
    threads = [threading.Thread(target=change, kwargs=each) for each in changes]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert fb.load_model("faces.model").people == ["ann", "di", "ed", "zoe"]


@pytest.fixture
def project(study, here):
    """A model in one folder of a project, whose step names a file in another by its full path."""
    weights = here / "project" / "confidential" / "weights.npy"
    weights.parent.mkdir(parents=True)
    np.save(weights, np.linspace(0.5, 1, 10))
    Path("plugin.py").write_text(PLUGIN)
    step = {"kind": "weighted", "weights": str(weights)}
    settings = {"model.preprocess": step}
    fb.train(study(), settings=settings, plugins="plugin.py", out="project/models/faces.model")
    return here / "project"


def scores(path):
    return fb.load_model(path, plugins="plugin.py").scores(fb.Folder("faces").load())


def test_a_model_holds_no_folder_of_its_files(project, here):
    content = (project / "models" / "faces.model").read_bytes()
    assert b"confidential" not in content and here.name.encode() not in content


def test_a_model_finds_its_file_after_either_has_moved(project):
    expected = scores(project / "models" / "faces.model")
    assert np.array_equal(
        scores(shutil.copy(project / "models" / "faces.model", "a.model")), expected
    )
    project.rename("moved")
    assert np.array_equal(scores("moved/models/faces.model"), expected)
    fb.enroll("moved/models/faces.model", remove="ann", out="b.model", plugins="plugin.py")
    assert scores("b.model").shape == (30, 4)
    Path("moved/confidential/weights.npy").rename("moved/models/weights.npy")
    assert np.array_equal(scores("moved/models/faces.model"), expected)


def test_a_network_in_a_model_of_format_2_runs_as_it_did(write_faces):
    """That format took a graph's first output, at whatever size the config stated."""
    given = helper.make_tensor_value_info("x", TensorProto.FLOAT, (1, 3, 6, 6))
    nodes = [
        helper.make_node("GlobalAveragePool", ["x"], ["pooled"]),
        helper.make_node("Flatten", ["x"], ["flat"]),
    ]
    outputs = [
        helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in ("pooled", "flat")
    ]
    graph = helper.make_graph(nodes, "network", [given], outputs)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), "net.onnx")
    step = {"kind": "onnx", "path": "net.onnx", "size": [4, 4], "mean": 0, "scale": 1}
    step |= {"unit_length": False, "check_size": False, "output": 0}
    faces = fb.Folder(write_faces()).load()
    model = fb.train(
        {"model": {"features": step, "classifier": "nearest_mean"}}, data=faces, out="m"
    )
    content = unpack(Path("m"))
    for key in ("check_size", "output"):
        del content["experts"][0]["operations"][0][key]
    files = [file[:2] for file in content["files"]]
    pack(content | {"version": 2, "files": files, "judge": None}, Path("m"))
    assert fb.load_model("m").scores(faces) == pytest.approx(model.scores(faces))


def test_a_changed_or_missing_file_is_refused(project):
    np.save(project / "confidential" / "weights.npy", np.ones(10))
    with pytest.raises(fb.FacebenchError, match=r"weights\.npy, which has changed"):
        scores(project / "models" / "faces.model")
    shutil.rmtree(project / "confidential")
    with pytest.raises(fb.FacebenchError, match=r"weights\.npy, which is missing"):
        scores(project / "models" / "faces.model")
