"""Faces stored as one array of images and one of labels."""

import math
from pathlib import Path

import numpy as np

from facebench.data import limits
from facebench.data.arrays import is_mat, read_array, shapes_in
from facebench.data.faces import Faces
from facebench.data.gather import by_person, log, stack
from facebench.data.levels import grey_levels, usual_white
from facebench.data.store import plain_text
from facebench.errors import FacebenchError, listing, suggestion
from facebench.parameters import Size

_USUAL_KEYS = {
    "images": ("fea", "images", "x", "faces", "data", "arr_0"),
    "labels": ("gnd", "labels", "y", "label", "target", "arr_1"),
}
_LUMA = np.array([0.299, 0.587, 0.114])  # ITU-R 601, as for image files


def load_matrix(
    path: Path,
    images_key: str | None,
    labels_key: str | None,
    shape: Size | None,
    white: float | None,
    size: Size | None,
) -> Faces:
    shapes = shapes_in(path)
    images_key = _key("images", images_key, shapes, path)
    labels_key = _key("labels", labels_key, shapes, path)
    subject, labels_subject = f"'{images_key}' in {path}", f"'{labels_key}' in {path}"
    limits.check_limit(math.prod(shapes[images_key]), limits.MAX_TOTAL_PIXELS, subject, "pixels")
    limits.check_limit(math.prod(shapes[labels_key]), limits.MAX_FILES, labels_subject, "values")

    labels = _as_labels(read_array(path, labels_key), labels_subject)
    values = _images_first(read_array(path, images_key), len(labels), is_mat(path), subject)
    images = _as_images(values, shape, is_mat(path), subject)
    black, white = _black_and_white(images, white, subject)
    order = by_person(labels)
    names = [f"row {position + 1}" for position in order]
    levels = (_grey(grey_levels(images[position], black, white)) for position in order)
    return Faces(stack(levels, names, size), np.array(labels)[order], np.array(names))


def _key(role: str, chosen: str | None, shapes: dict[str, tuple[int, ...]], path: Path) -> str:
    if chosen is not None:
        if chosen not in shapes:
            advice = suggestion(chosen, shapes)
            raise FacebenchError(f"{role}: {path} has no array '{chosen}'; {advice}")
        return chosen
    for usual in _USUAL_KEYS[role]:
        if matches := [key for key in shapes if key.lower() == usual]:
            return matches[0]
    arrays = listing(f"{key} ({_dimensions(shape)})" for key, shape in shapes.items())
    raise FacebenchError(
        f"cannot tell which array in {path} holds the {role}; "
        f"set data.{role} to one of: {arrays or 'nothing, as it has no arrays'}"
    )


def _dimensions(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))


def _as_labels(array: np.ndarray, subject: str) -> list[str]:
    if array.size == 0 or array.size != max(array.shape, default=1):
        raise FacebenchError(
            f"{subject} is {_dimensions(array.shape)}, and should hold one label for each image"
        )
    labels = [_as_label(value) for value in array.ravel()]
    if "" in labels:
        raise FacebenchError(f"{subject} has no number or text in row {labels.index('') + 1}")
    return labels


def _as_label(value: object) -> str:
    """A number or text as a label, and "" for anything else."""
    if isinstance(value, np.ndarray) and value.size == 1:  # a MATLAB cell
        value = value.ravel()[0]
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return plain_text(value).strip()  # MATLAB pads the rows of a char matrix
    if isinstance(value, np.integer | np.floating | np.bool) and np.isfinite(value):
        return str(int(value)) if value == int(value) else str(value)
    return ""


def _images_first(values: np.ndarray, count: int, matlab: bool, subject: str) -> np.ndarray:
    """`values` with the axis that counts images in front."""
    if values.dtype.kind not in "buif" or values.ndim < 2 or values.size == 0:
        raise FacebenchError(f"{subject} should be an array of numbers, with a row for each image")
    # MATLAB stacks whole images along the last axis.
    for axis in (-1, 0) if matlab and values.ndim > 2 else (0, -1):
        if values.shape[axis] == count:
            return np.moveaxis(values, axis, 0)
    raise FacebenchError(f"{subject} is {_dimensions(values.shape)}, but there are {count} labels")


def _as_images(values: np.ndarray, shape: Size | None, matlab: bool, subject: str) -> np.ndarray:
    """(n, height, width), with a last axis of 3 if the images are in colour."""
    if values.ndim == 2:
        width, height = _row_shape(values.shape[1], shape, subject)
        return values.reshape(len(values), height, width, order="F" if matlab else "C")
    if values.ndim == 4 and values.shape[1] in (1, 3) and values.shape[3] not in (1, 3):
        values = np.moveaxis(values, 1, 3)  # channels came first
    if values.shape[3:] not in ((), (1,), (3,)):
        raise FacebenchError(
            f"{subject} holds arrays of {_dimensions(values.shape[1:])}, "
            "which are neither grey nor RGB images"
        )
    height, width = values.shape[1:3]
    if shape not in (None, (width, height)):
        raise FacebenchError(
            f"{subject} already holds images of {width}x{height}; remove data.shape, "
            "and use data.size to resize them"
        )
    return values[..., 0] if values.shape[3:] == (1,) else values


def _row_shape(pixels: int, shape: Size | None, subject: str) -> Size:
    width = max(side for side in range(1, math.isqrt(pixels) + 1) if pixels % side == 0)
    squarest = (width, pixels // width)
    if shape is None and width * width == pixels:
        return squarest
    if shape is not None and math.prod(shape) == pixels:
        return shape
    problem = "a square" if shape is None else f"{shape[0]}x{shape[1]}"
    raise FacebenchError(
        f"{subject} has {pixels} pixels an image, which is not {problem}; "
        f"set data.shape to [width, height], such as {list(squarest)}"
    )


def _black_and_white(values: np.ndarray, white: float | None, subject: str) -> tuple[float, float]:
    """One scale for the whole set, so that a dark image stays dark."""
    low, high = float(values.min()), float(values.max())
    if not math.isfinite(high - low):
        row = np.isfinite(values).reshape(len(values), -1).all(axis=1).argmin() + 1
        raise FacebenchError(f"{subject} has a value that is not finite in row {row}")
    if white is not None and high > white:
        raise FacebenchError(f"white is {white:g}, but {subject} has values up to {high:g}")
    if white := white or usual_white(values):
        return 0, white
    log.info("Values of %s run from %g to %g; taking those as black and white.", subject, low, high)
    return low, high if high > low else low + 1


def _grey(levels: np.ndarray) -> np.ndarray:
    if levels.ndim == 2:
        return levels
    luma = levels @ _LUMA
    return luma.round().astype(np.uint8) if levels.dtype == np.uint8 else luma
