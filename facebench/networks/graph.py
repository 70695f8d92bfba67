"""What an ONNX file says of its network: its input, its outputs, and where its weights are."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from facebench.digests import content_digest
from facebench.networks.download import NetworkUnavailable, from_extra

Shape = tuple[int | None, ...]  # None is a side that the graph leaves free.

MOST_BYTES = 2**31 - 1  # of one protocol buffer


@dataclass(frozen=True)
class Graph:
    path: Path
    input: str
    input_shape: Shape
    input_type: str  # as NumPy names it
    outputs: tuple[str, ...]
    weight_files: tuple[Path, ...]  # PyTorch, by default, exports the weights beside the graph.

    @property
    def files(self) -> list[Path]:
        return [self.path, *self.weight_files]

    def for_opencv(self) -> bytes:
        """The graph with all of its weights in it, in single precision."""
        model = _parsed(self.path)
        # The onnx package's own reader refuses links, of which the hub's cache is made.
        for tensor in _outside_tensors(model):
            tensor.raw_data = _outside_bytes(tensor, self.path)
            tensor.ClearField("data_location")
            tensor.ClearField("external_data")
        _widen_halves(model)
        if sum(len(tensor.raw_data) for tensor in model.graph.initializer) > MOST_BYTES:
            raise NetworkUnavailable(f"{self.path} is too large: its weights may fill 2 GB at most")
        return model.SerializeToString()


def read_graph(path: Path) -> Graph:
    if not path.is_file():
        raise NetworkUnavailable(f"there is no network file at {path}")
    return _graph(path, content_digest(path))


@lru_cache(maxsize=16)
def _graph(path: Path, content: str) -> Graph:
    """A large file is parsed again only once its `content` has changed."""
    model = _parsed(path)
    graph = model.graph
    # Older files, SFace's among them, list weights and unused names as further inputs.
    needed = {name for node in graph.node for name in node.input}
    needed -= {name for node in graph.node for name in node.output}
    needed -= {tensor.name for tensor in graph.initializer}
    inputs = [each for each in graph.input if each.name in needed]
    if len(inputs) != 1:
        names = ", ".join(each.name for each in inputs) or "nothing"
        raise NetworkUnavailable(f"{path} takes {names}; export it with the image as its one input")
    [image] = inputs
    declared = image.type.tensor_type
    shape = tuple(side.dim_value if side.dim_value > 0 else None for side in declared.shape.dim)
    if len(shape) not in (0, 4) or not declared.elem_type:
        raise NetworkUnavailable(
            f"{path} takes an input of shape {shape}, and not a batch of images, of four axes"
        )
    dtype = from_extra("onnx.helper").tensor_dtype_to_np_dtype(declared.elem_type)
    outputs = tuple(each.name for each in graph.output)
    files = sorted({_outside_file(tensor, path) for tensor in _outside_tensors(model)})
    return Graph(path, image.name, shape or (None,) * 4, dtype.name, outputs, tuple(files))


def _parsed(path: Path) -> Any:
    onnx, protobuf = from_extra("onnx"), from_extra("google.protobuf.message")
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except protobuf.DecodeError:
        model = onnx.ModelProto()
    if not model.graph.output:
        raise NetworkUnavailable(f"{path} is not an ONNX network, or it is cut off")
    return model


def _parts(message: Any) -> Iterator[Any]:
    """It and all that it holds: nodes, their attributes, tensors, types and inner graphs."""
    yield message
    for field in message.DESCRIPTOR.fields:
        if field.message_type is None:
            continue
        value = getattr(message, field.name)
        if not hasattr(value, "DESCRIPTOR"):  # It is a list.
            for item in value:
                yield from _parts(item)
        elif message.HasField(field.name):
            yield from _parts(value)


def _widen_halves(model: Any) -> None:
    """OpenCV lacks some operators in half precision, such as a transformer's normalisation."""
    onnx = from_extra("onnx")
    half, single = onnx.TensorProto.FLOAT16, onnx.TensorProto.FLOAT
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and part.data_type == half:
            values = onnx.numpy_helper.to_array(part).astype(np.float32)
            part.CopyFrom(onnx.numpy_helper.from_array(values, part.name))
        elif isinstance(part, onnx.TypeProto.Tensor) and part.elem_type == half:
            part.elem_type = single
        elif isinstance(part, onnx.AttributeProto) and (part.name, part.i) == ("to", half):  # Cast
            part.i = single


def _outside_tensors(model: Any) -> list[Any]:
    tensor = from_extra("onnx").TensorProto
    tensors = (part for part in _parts(model) if isinstance(part, tensor))
    return [each for each in tensors if each.data_location == tensor.EXTERNAL]


def _place(tensor: Any) -> dict[str, str]:
    return {entry.key: entry.value for entry in tensor.external_data}


def _outside_file(tensor: Any, graph: Path) -> Path:
    location = Path(_place(tensor).get("location", ""))
    if location.anchor or ".." in location.parts:
        raise NetworkUnavailable(f"{graph} keeps weights in {location}, outside its own folder")
    return graph.parent / location


def _outside_bytes(tensor: Any, graph: Path) -> bytes:
    path, place = _outside_file(tensor, graph), _place(tensor)
    if not path.is_file():
        raise NetworkUnavailable(f"{graph} keeps weights in {path}, which is missing")
    length = int(place.get("length", -1))  # Without one, they run to the end.
    with path.open("rb") as file:
        file.seek(int(place.get("offset", 0)))
        content = file.read(length)
    if len(content) < length:
        raise NetworkUnavailable(f"{path} is cut off, or holds the weights of another network")
    return content
