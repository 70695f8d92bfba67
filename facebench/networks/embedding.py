"""Descriptors that run a network: each turns an image into a row, its embedding."""

import re
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from facebench.errors import FacebenchError
from facebench.imaging.operation import luma
from facebench.imaging.operation import ImageOperation
from facebench.imaging.operation import for_each
from facebench.imaging.geometry import resized
from facebench.networks.cache import EMBEDDINGS, key_of
from facebench.networks.published import SFACE, Published, network_file, sha256_of
from facebench.networks.runtime import opencv
from facebench.parameters import Number, Positive, Size

SFACE_SIZE = (112, 112)


class SFace(ImageOperation):
    """The pretrained SFace network: 128 features of unit length. It expects `data.align`.

    Zhong and others (2021), as OpenCV publishes it. Images of another size are resized to 112x112.
    """

    is_descriptor = True
    needs_color = True

    def _apply(self, image: np.ndarray) -> np.ndarray:
        planes = np.moveaxis(resized(image, SFACE_SIZE), -1, 0)
        return _of_unit_length(_Network(SFACE, SFACE.sha256).output(planes))


class Onnx(ImageOperation):
    """The output of any ONNX network that takes one image.

    The image is resized to `size`, and the network gets (level - mean) * scale, for levels from 0
    to 255. `mean` and `scale` are one number, or three in the order of `channels`.
    """

    is_descriptor = True
    needs_color = True

    def __init__(
        self,
        path: Path,
        size: Size = (112, 112),
        scale: Positive | tuple[Positive, Positive, Positive] = 1.0,
        mean: Number | tuple[Number, Number, Number] = 0.0,
        channels: Literal["rgb", "bgr", "grey"] = "rgb",
        channels_last: bool = False,
        unit_length: bool = True,
    ) -> None:
        self.path = path
        self.size = size
        self.scale = scale
        self.mean = mean
        self.channels = channels
        self.channels_last = channels_last
        self.unit_length = unit_length

    def _transform(self, images: np.ndarray) -> np.ndarray:
        if self.channels == "grey" and (np.ndim(self.mean) or np.ndim(self.scale)):
            raise FacebenchError("onnx: with grey channels, mean and scale are one number each")
        path = Path(self.path).expanduser()
        status = path.stat() if path.is_file() else None
        edit = status and (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        network = _Network(path, _sha256(path, edit))
        return for_each(partial(self._embedding, network), images)

    def _embedding(self, network: "_Network", image: np.ndarray) -> np.ndarray:
        image = resized(image, self.size)
        if self.channels == "bgr":
            image = image[..., ::-1]
        elif self.channels == "grey":
            image = luma(image)[..., None]
        image = (image - np.asarray(self.mean)) * np.asarray(self.scale)
        row = network.output(image if self.channels_last else np.moveaxis(image, -1, 0))
        return _of_unit_length(row) if self.unit_length else row


@dataclass(frozen=True)
class _Network:
    """It is not read, or even fetched, while the cache has the answers."""

    source: Published | Path
    sha256: str

    def output(self, image: np.ndarray) -> np.ndarray:
        """Images go one at a time, because OpenCV rounds differently in a batch."""
        given = np.ascontiguousarray(image[None], dtype=np.float32)
        key = key_of(f"{self.sha256} {given.shape}".encode(), given.tobytes())
        output = EMBEDDINGS.value(key, lambda: self._run(given).tobytes())
        return np.frombuffer(output, np.float32).astype(np.float64)

    def _run(self, given: np.ndarray) -> np.ndarray:
        with opencv() as cv2:
            network, input_name = _loaded(self)
            try:
                network.setInput(given, input_name)
                output = network.forward().astype(np.float32)
            except cv2.error as error:
                _loaded.cache_clear()
                raise FacebenchError(
                    f"{self.source.name} does not run on an input of shape {given.shape}; "
                    f"check size, channels and channels_last ({_cause(error)})"
                ) from None
        if not np.isfinite(output).all():
            raise FacebenchError(f"{self.source.name} gave NaN or infinity; check scale and mean")
        return output


@lru_cache(maxsize=4)
def _loaded(network: _Network) -> tuple[Any, str]:
    """OpenCV's network, and the name of its input."""
    source = network.source
    path = network_file(source) if isinstance(source, Published) else source
    with opencv() as cv2:
        try:
            loaded = cv2.dnn.readNetFromONNX(np.fromfile(path, np.uint8))
        except cv2.error as error:
            raise FacebenchError(
                f"{path} is not an ONNX network that OpenCV can run ({_cause(error)})"
            ) from None
        # Older files, SFace's among them, list their weights as further inputs after the image.
        first_input = re.search(r'inputs: \[\s*"([^"]*)"', loaded.dump())
    return loaded, first_input[1] if first_input else ""


@lru_cache(maxsize=16)
def _sha256(path: Path, edit: object) -> str:
    """A large file is read again only after it was edited."""
    return sha256_of(path)


def _cause(error: Exception) -> str:
    return " ".join(str(error).rpartition("error: ")[2].split())[:160]


def _of_unit_length(row: np.ndarray) -> np.ndarray:
    return row / (np.linalg.norm(row) or 1.0)
