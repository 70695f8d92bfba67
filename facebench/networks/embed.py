"""Descriptors that run a network: each turns an image into a row, its embedding."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from threading import RLock
from typing import Any, Literal, NamedTuple

import numpy as np

from facebench.cache import EMBEDDINGS
from facebench.digests import digest
from facebench.errors import FacebenchError
from facebench.imaging.geometry import resized
from facebench.imaging.operation import ImageOperation, for_each, luma
from facebench.networks.align import SIDE
from facebench.networks.download import (
    SFACE,
    NetworkUnavailable,
    borrowed,
    in_threads,
    network_file,
    opencv,
)
from facebench.networks.graph import Graph, read_graph
from facebench.parameters import Number, Positive, Size, Whole, converted

log = logging.getLogger("facebench")

Channels = Literal["rgb", "bgr", "grey"]
Mean = Number | tuple[Number, Number, Number]
Scale = Positive | tuple[Positive, Positive, Positive]
Output = Whole | str | None  # by its place or its name
Preset = Literal[
    "insightface", "edgeface", "arcface_mxnet", "sface", "adaface", "magface", "imagenet"
]


class Levels(NamedTuple):
    """A network gets (level - mean) * scale, for levels from 0 to 255, in these channels."""

    channels: Channels
    mean: Mean
    scale: Scale


PRESETS: dict[Preset, Levels] = {
    "insightface": Levels("rgb", 127.5, 1 / 127.5),
    "edgeface": Levels("rgb", 127.5, 1 / 127.5),
    "arcface_mxnet": Levels("rgb", 0, 1),  # These two normalise inside the graph.
    "sface": Levels("rgb", 0, 1),
    "adaface": Levels("bgr", 127.5, 1 / 127.5),
    "magface": Levels("bgr", 0, 1 / 255),
    "imagenet": Levels("rgb", (123.675, 116.28, 103.53), (1 / 58.395, 1 / 57.12, 1 / 57.375)),
}

_idle_sfaces: list[Any] = []
_one_user = RLock()  # A user's network may be too large to copy for each thread.


class SFace(ImageOperation):
    """The pretrained SFace network: 128 features of unit length. It expects `data.align`.

    Zhong and others (2021), as OpenCV publishes it. Images of another size are resized to 112x112.
    """

    is_descriptor = True
    needs_color = True

    def _transform(self, images: np.ndarray) -> np.ndarray:
        return np.array(in_threads(self._apply, list(images)))

    def _apply(self, image: np.ndarray) -> np.ndarray:
        planes = np.moveaxis(resized(image, (SIDE, SIDE)), -1, 0)
        return _of_unit_length(_cached(SFACE.sha256, planes, _run_sface))


class Onnx(ImageOperation):
    """The embedding that any ONNX network gives for one image.

    The network gets (level - mean) * scale, for levels from 0 to 255. No graph says what it wants,
    so give `mean` and `scale`, or a `preset`. Each is one number, or three in the order of
    `channels`. The graph gives `size`, `channels_last` and `output`, unless it leaves them open.
    """

    is_descriptor = True
    needs_color = True

    def __init__(
        self,
        path: Path,
        size: Size | None = None,
        scale: Scale | None = None,
        mean: Mean | None = None,
        channels: Channels | None = None,
        channels_last: bool | None = None,
        unit_length: bool = True,
        output: Output = None,
        preset: Preset | None = None,
        check_size: bool = True,
    ) -> None:
        self.path = path
        self.size = size
        self.scale = scale
        self.mean = mean
        self.channels = channels
        self.channels_last = channels_last
        self.unit_length = unit_length
        self.output = output
        self.preset = preset
        self.check_size = check_size

    def files(self) -> list[Path]:
        """The graph, and then the files beside it that hold its weights."""
        try:
            return self._graph().files
        except NetworkUnavailable:  # Running it will say why.
            return [Path(self.path).expanduser()]

    def check(self) -> None:
        """Refuse a graph that cannot run with these keys, before any image is loaded."""
        graph = self._graph()
        _try_once(self._network(graph), self._input(graph))

    def _transform(self, images: np.ndarray) -> np.ndarray:
        graph = self._graph()
        network, wanted = self._network(graph), self._input(graph)

        def embedding(image: np.ndarray) -> np.ndarray:
            row = _cached(network, wanted.of(image), network.run)
            if not np.isfinite(row).all():
                raise FacebenchError(f"{graph.path.name} gave NaN or infinity; check its scaling")
            return _of_unit_length(row) if self.unit_length else row

        return for_each(embedding, images)

    def _graph(self) -> Graph:
        return read_graph(Path(self.path).expanduser())

    def _network(self, graph: Graph) -> "_Network":
        return _Network(graph, digest(graph.files), self.output)

    def _input(self, graph: Graph) -> "_Input":
        channels_last = self._is_channels_last(graph)
        if channels_last:
            _, height, width, depth = graph.input_shape
        else:
            _, depth, height, width = graph.input_shape
        size, levels = self._size(width, height), self._levels(depth, graph.input_type)
        return _Input(size, levels, channels_last)

    def _is_channels_last(self, graph: Graph) -> bool:
        if self.channels_last is not None:
            return self.channels_last
        may_be_first, may_be_last = (graph.input_shape[axis] in (1, 3) for axis in (1, 3))
        if may_be_first == may_be_last:
            raise self._refusal(
                f"takes shape {graph.input_shape}, which does not show where the channels are; "
                "set channels_last to true or false"
            )
        return may_be_last

    def _size(self, width: int | None, height: int | None) -> Size:
        if self.size is None:
            if width is None or height is None:
                raise self._refusal("takes any size; set size to the one that it was trained at")
            return width, height
        stated_width, stated_height = self.size
        agrees = width in (None, stated_width) and height in (None, stated_height)
        if self.check_size and not agrees:
            raise self._refusal(
                f"takes {width or 'any'}x{height or 'any'} images, but size is {list(self.size)}; "
                "leave size out, or set check_size to false if you mean it"
            )
        return stated_width, stated_height

    def _levels(self, depth: int | None, input_type: str) -> Levels:
        """As they were stated, if they suit an input of that many channels and of that type."""
        if self.preset is not None:
            if any(stated is not None for stated in (self.mean, self.scale, self.channels)):
                raise self._refusal("has a preset, which sets mean, scale and channels by itself")
            levels = PRESETS[self.preset]
        elif self.mean is None and self.scale is None:
            raise self._refusal(
                "needs its scaling stated, since a wrong one ruins its embeddings. Set preset "
                f"({', '.join(PRESETS)}), or mean and scale: it gets (level - mean) * scale, "
                "so mean: 0 and scale: 1 give it levels from 0 to 255"
            )
        else:
            # From Python, they may come as lists or arrays.
            mean = converted(0 if self.mean is None else self.mean, Mean, "mean")
            scale = converted(1 if self.scale is None else self.scale, Scale, "scale")
            levels = Levels(self.channels or ("grey" if depth == 1 else "rgb"), mean, scale)

        is_grey = levels.channels == "grey"
        if depth not in (None, 1 if is_grey else 3):
            raise self._refusal(
                f"takes images of depth {depth}, not {levels.channels} ones; "
                "check channels, channels_last and preset"
            )
        if is_grey and (np.ndim(levels.mean) or np.ndim(levels.scale)):
            raise self._refusal("takes grey images, so mean and scale are one number each")
        if input_type == "uint8" and (levels.mean, levels.scale) != (0, 1):
            raise self._refusal("takes bytes, and scales them itself; set mean: 0 and scale: 1")
        return levels

    def _refusal(self, cause: str) -> NetworkUnavailable:
        return NetworkUnavailable(f"onnx: {Path(self.path).name} {cause}")


class _Input(NamedTuple):
    """The form in which a network takes an image."""

    size: Size
    levels: Levels
    channels_last: bool

    def of(self, image: np.ndarray) -> np.ndarray:
        channels, mean, scale = self.levels
        image = _in_channels(resized(image, self.size), channels)
        image = (image - np.asarray(mean)) * np.asarray(scale)
        return image if self.channels_last else np.moveaxis(image, -1, 0)


@dataclass(frozen=True)
class _Network:
    """One output of a user's graph."""

    graph: Graph = field(compare=False)
    content: str  # the digest of its files
    output: Output

    def run(self, given: np.ndarray) -> np.ndarray:
        graph, name = self.graph, self.graph.path.name
        count = graph.input_shape[0] or 1  # A batch of a fixed size is filled with copies.
        batch = given.repeat(count, axis=0)
        with opencv() as cv2, _one_user:
            try:
                loaded = _loaded(self)
                loaded.setInput(batch, graph.input)
                outputs = dict(zip(graph.outputs, loaded.forward(graph.outputs), strict=True))
            except cv2.error as error:
                _loaded.cache_clear()
                cause = " ".join(str(error).rpartition("error: ")[2].split())[-200:]
                raise NetworkUnavailable(
                    f"OpenCV cannot run {name} on {graph.input_type} input of shape "
                    f"{batch.shape}: {cause}"
                ) from None
        return self._chosen(outputs, count).reshape(count, -1)[0].astype(np.float32)

    def _chosen(self, outputs: dict[str, np.ndarray], count: int) -> np.ndarray:
        if self.output is None:
            chosen = [values for values in outputs.values() if _are_rows(values, count)]
            cause = f"{len(chosen)} of them are rows of features"
        else:
            numbered = enumerate(outputs.items())
            chosen = [values for place, (name, values) in numbered if self.output in (place, name)]
            cause = f"none of them is {self.output!r}"
        if len(chosen) != 1:
            listed = ", ".join(f"{name} {values.shape}" for name, values in outputs.items())
            raise NetworkUnavailable(
                f"onnx: {self.graph.path.name} has the outputs {listed}, and {cause}; "
                "set output to the name of the embedding"
            )
        return chosen[0]


@lru_cache(maxsize=4)
def _loaded(network: _Network) -> Any:
    with opencv() as cv2:
        return cv2.dnn.readNetFromONNX(np.frombuffer(network.graph.for_opencv(), np.uint8))


@cache
def _try_once(network: _Network, wanted: _Input) -> None:
    """And say how long the embedding is, which gives a wrong output away."""
    black = wanted.of(np.zeros((1, 1, 3)))
    length = len(network.run(np.ascontiguousarray(black[None], dtype=np.float32)))
    name = network.graph.path.name
    log.info("%s turns a %dx%d image into %s features.", name, *wanted.size, f"{length:,}")


def _run_sface(given: np.ndarray) -> np.ndarray:
    with opencv(), borrowed(_idle_sfaces, _sface) as network:
        network.setInput(given, "data")
        return network.forward()[0]


def _sface() -> Any:
    with opencv() as cv2:
        return cv2.dnn.readNetFromONNX(np.fromfile(network_file(SFACE), np.uint8))


def _cached(
    network: object, image: np.ndarray, run: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Images go one at a time, because OpenCV rounds differently in a batch."""
    given = np.ascontiguousarray(image[None], dtype=np.float32)
    return EMBEDDINGS.value((network, given), lambda: run(given)).astype(np.float64)


def _are_rows(values: np.ndarray, count: int) -> bool:
    """Whether each of `count` images has several values along one axis: no norm, map or tokens."""
    sides = values.shape[1:] if values.shape[:1] == (count,) else values.shape
    return sum(side > 1 for side in sides) == 1


def _in_channels(image: np.ndarray, channels: Channels) -> np.ndarray:
    if channels == "grey":
        return luma(image)[..., None]
    return image[..., ::-1] if channels == "bgr" else image


def _of_unit_length(row: np.ndarray) -> np.ndarray:
    return row / (np.linalg.norm(row) or 1.0)
