"""Cropping faces to 112x112, so that their eyes, nose and mouth fall where networks expect them."""

from collections.abc import Callable

import numpy as np

from facebench.cache import CROPS
from facebench.data.formats.images import Stored
from facebench.data.origins import origin_of, sizes_of
from facebench.networks.detector import FINE_SIDE, Face, find_faces
from facebench.networks.geometry import SIDE, TEMPLATE, Similarity

NO_FACE = np.zeros((SIDE, SIDE), np.uint8)
MOST_FACES = 12  # Beyond the most prominent of a crowd, none is the photograph's subject.

Box = tuple[int, int, int, int]  # left, top, width, height
Crops = list[np.ndarray]  # uint8, grey or RGB as the image was; the most prominent face first
Read = Callable[[int | None], Stored]  # gives a file's levels, from how many pixels are enough


def crops_of(image: np.ndarray, thorough: bool) -> Crops:
    """Of a grey or RGB image. Unless the search is `thorough`, only the first is to be used."""
    image = _whole_levels(image)
    return CROPS.value((image, thorough), lambda: _crops(find_faces(image, thorough), image))


def crops_of_file(content: object, read: Read, thorough: bool) -> tuple[Crops, np.ndarray]:
    """The same for a file, and its origin. If its `content` was met before, it is not decoded."""

    def compute() -> tuple[Crops, np.ndarray]:
        image, _, origin, _ = read(FINE_SIDE**2)
        origin = origin_of(image) if origin is None else origin
        image = _whole_levels(image)
        faces = find_faces(image, thorough)
        is_reduced = sizes_of(origin[None])[0, 0] > image.shape[1]
        if is_reduced and faces and faces[0].diagonal < SIDE:  # Its crop needs every pixel.
            image = _whole_levels(read(None).values)
            faces = find_faces(image, thorough)
        return _crops(faces, image), origin

    crops, origin = CROPS.value((content, thorough), compute)
    return crops, origin


def every_face(image: np.ndarray) -> list[tuple[Box, np.ndarray]]:
    """The box and crop of each face, the most prominent first."""
    image = _whole_levels(image)
    return [(_box(face, image), _crop(face, image)) for face in find_faces(image, thorough=True)]


def _whole_levels(image: np.ndarray) -> np.ndarray:
    return image if image.dtype == np.uint8 else image.clip(0, 255).round().astype(np.uint8)


def _box(face: Face, image: np.ndarray) -> Box:
    across = face.outline.real.clip(0, image.shape[1]).round()
    down = face.outline.imag.clip(0, image.shape[0]).round()
    return int(across.min()), int(down.min()), int(np.ptp(across)), int(np.ptp(down))


def _crops(faces: list[Face], image: np.ndarray) -> Crops:
    return [_crop(face, image) for face in faces[:MOST_FACES]]


def _crop(face: Face, image: np.ndarray) -> np.ndarray:
    return Similarity.between(face.landmarks, TEMPLATE).view(image, SIDE, SIDE)
