import sys

import numpy as np
import pytest

from facebench import FacebenchError, Onnx, SFace
from facebench.cache import EMBEDDINGS, caching
from facebench.data.preparation import crops_of
from facebench.networks.download import SFACE


@pytest.fixture
def crops(networks, orl):
    return np.array(
        [crops_of(orl.images[index], thorough=False).crops[0] for index in (0, 1, 10, 11)]
    )


def test_sface_tells_people_apart_and_agrees_with_onnx_on_its_file(crops, networks):
    rows = SFace().transform(crops)
    cosines = rows @ rows.T
    np.testing.assert_allclose(np.diag(cosines), 1)
    assert min(cosines[0, 1], cosines[2, 3]) > 0.6
    assert cosines[:2, 2:].max() < 0.363
    with caching(False):
        again = Onnx(networks / SFACE.name, preset="sface").transform(crops[2:3])
    np.testing.assert_array_equal(again, rows[2:3])


def test_sface_is_given_what_opencv_would_give_it(crops, networks):
    import cv2

    tinted = (crops[0, :, :, None] * [1.0, 0.8, 0.6]).astype(np.uint8)
    network = cv2.dnn.readNetFromONNX(str(networks / SFACE.name))
    network.setInput(cv2.dnn.blobFromImage(tinted[..., ::-1].copy(), swapRB=True), "data")
    [expected] = network.forward()
    [row] = SFace().transform(tinted[None])
    np.testing.assert_allclose(row, expected / np.linalg.norm(expected), atol=1e-6)


def test_a_second_run_needs_no_network(crops, monkeypatch):
    rows = SFace().transform(crops[:2])
    assert len(EMBEDDINGS.entries()) == 2
    monkeypatch.setitem(sys.modules, "cv2", None)
    np.testing.assert_array_equal(SFace().transform(crops[1::-1]), rows[::-1])
    with caching(False), pytest.raises(FacebenchError, match="photos extra"):
        SFace().transform(crops[:2])


def test_an_older_opencv_is_named(networks, monkeypatch):
    monkeypatch.setattr("cv2.__version__", "4.10.0")
    with pytest.raises(FacebenchError, match=r"need OpenCV 5, .* OpenCV 4\.10\.0.*uninstall"):
        SFace().transform(np.zeros((1, 8, 8)))
