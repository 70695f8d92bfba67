"""Reading the images that a source found into one array, a few images at a time."""

import logging
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from facebench.data import limits
from facebench.data.faces import Faces, Listing
from facebench.data.levels import WHITE_16_BIT, Scale, is_darker, scale_of
from facebench.data.origins import origin_of
from facebench.data.preparation import (
    Picture,
    Preparation,
    ScaleNeeded,
    are_alike,
    usual_proportions,
)
from facebench.errors import FacebenchError, first_few
from facebench.progress import progress
from facebench.threads import share_out

log = logging.getLogger("facebench")

_ENOUGH_ODD_SIZES = 20
_KEPT_BYTES = 200_000_000  # of decoded images, between finding their scale and using it
_LARGE_PIXELS = 25_000  # With smaller images, threads mostly wait for Python's lock.
_MOST_THREADS = 4
_MOST_TOGETHER, _PIXELS_TOGETHER = 32, 2**26  # Each batch is held until all of it is done.

# What `Prepared` holds, and the shape before any resizing.
_Loaded = tuple[np.ndarray, np.ndarray | None, int, tuple[int, ...]]


def read_faces(
    found: Listing,
    pictures: Sequence[Picture],
    preparation: Preparation,
    model_scale: Scale | None = None,
) -> Faces:
    """The listed images, each prepared as it arrives and then let go."""
    try:
        return _read(found, pictures, preparation)
    except ScaleNeeded:
        pictures = list(pictures)
        black, white = scale_of(_without_scale(pictures, found.names.tolist(), preparation))
    if model_scale and is_darker((black, white), model_scale):
        black, white = model_scale
    if black != 0 or white not in (1, 255, WHITE_16_BIT):
        log.info("Taking %g as black and %g as white; data.white sets another.", black, white)
    return _read(found, pictures, replace(preparation, found_scale=(black, white)))


def _without_scale(
    pictures: list[Picture], names: list[str], preparation: Preparation
) -> Iterator[tuple[str, np.ndarray]]:
    """The images that do not say what white is. Some are left decoded in `pictures`."""
    room = _KEPT_BYTES
    with progress(names, "Finding the scale", "image") as arriving:
        for position, name in enumerate(arriving):
            stored = preparation.stored(pictures[position])
            if (room := room - stored.values.nbytes) > 0:
                pictures[position] = stored
            if stored.white is None:
                yield name, stored.values


def _read(found: Listing, pictures: Sequence[Picture], preparation: Preparation) -> Faces:
    names = found.names.tolist()
    stack, origins = _Stack(names), {}
    n_faces, proportions = np.ones(len(names), int), []
    prepared = _each_prepared(pictures, names, preparation)
    with progress(prepared, "Loading", "image", len(names)) as arriving:
        for position, loaded in enumerate(arriving):
            image, origin, n_faces[position], shape = loaded
            proportions.append(shape[1] / shape[0])
            if origin is not None:
                origins[position] = origin
            stack.put(position, image)
    if preparation.size and not preparation.align:
        usual = preparation.proportions or usual_proportions(proportions, preparation.size)
        odd = [at for at, each in enumerate(proportions) if not are_alike(each, usual)]
        if preparation.proportions is None:  # Those were stretched, and must be read again.
            preparation = replace(preparation, proportions=usual)
            for position in odd:
                stack.put(position, preparation.prepared(pictures[position], names[position]).image)
        _report(found.names[odd], "had unusual proportions, and were cropped to the usual ones", 4)
    _report(found.names[n_faces == 0], "show no face, and are never trained on")
    _report(found.names[n_faces > 1], "show several faces, of which the most prominent is taken", 4)
    images = stack.whole()
    return Faces(
        images,
        **found.arguments(),
        origins=_all_origins(origins, images),
        faceless=n_faces == 0,
        crowded=n_faces > 1,
        preparation=preparation,
    )


def _each_prepared(
    pictures: Sequence[Picture], names: list[str], preparation: Preparation
) -> Iterator[_Loaded]:
    """In order. Once large images have been met, several are taken at a time."""
    start, pixels = 0, 0
    while start < len(names):
        count = 1  # Alignment's networks serve one image at a time.
        if pixels >= _LARGE_PIXELS and not preparation.align:
            count = min(_MOST_TOGETHER, max(1, _PIXELS_TOGETHER // pixels))
        batch = [(pictures[at], names[at]) for at in range(start, min(start + count, len(names)))]
        loaded = _together(batch, preparation) if count > 1 else [_prepared(*batch[0], preparation)]
        pixels = max(pixels, *(shape[0] * shape[1] for *_, shape in loaded))
        start += count
        yield from loaded


def _together(batch: list[tuple[Picture, str]], preparation: Preparation) -> list[_Loaded]:
    loaded = {}

    def prepare(part: slice) -> None:
        for at in range(len(batch))[part]:
            loaded[at] = _prepared(*batch[at], preparation)

    # Decoding changes the warning filters for a while, and threads would restore the wrong ones.
    with warnings.catch_warnings(action="ignore"):
        share_out(prepare, len(batch), least=-(-len(batch) // _MOST_THREADS))
    return [loaded[at] for at in range(len(batch))]


def _prepared(picture: Picture, name: str, preparation: Preparation) -> _Loaded:
    if preparation.align:
        prepared = preparation.prepared(picture, name)
        return *prepared, prepared.image.shape
    image, origin = preparation.levels(picture, name)
    if preparation.size is None:  # Its origin can wait until someone looks for copies.
        return preparation.colored(image), origin, 1, image.shape
    return *preparation.shaped(image, origin_of(image) if origin is None else origin), image.shape


def _report(names: np.ndarray, what: str, most: int = 20) -> None:
    if len(names):
        log.warning("%d image(s) %s: %s.", len(names), what, first_few(names, most))


def _all_origins(known: dict[int, np.ndarray], images: np.ndarray) -> np.ndarray | None:
    if not known:
        return None
    return np.array([known[at] if at in known else origin_of(x) for at, x in enumerate(images)])


class _Stack:
    """Images of one size in one array, which takes on colour or finer levels when they come."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.images = np.zeros((0, 0, 0), np.uint8)
        self.names_by_shape: dict[tuple[int, ...], list[str]] = defaultdict(list)

    def put(self, position: int, image: np.ndarray) -> None:
        shape = image.shape[:2]
        self.names_by_shape[shape].append(self.names[position])
        if not len(self.images):
            _check_total(len(self.names), shape)
            self.images = np.zeros((len(self.names), *image.shape), image.dtype)
        if shape != self.images.shape[1:3]:
            if position - len(self.names_by_shape[self.images.shape[1:3]]) >= _ENOUGH_ODD_SIZES:
                raise _mixed_sizes(self.names_by_shape)
            return
        if image.dtype != self.images.dtype and not np.can_cast(image.dtype, self.images.dtype):
            self.images = self.images.astype(image.dtype)
        if image.ndim == self.images.ndim:
            self.images = np.repeat(self.images[..., None], 3, axis=-1)
        self.images[position] = image if image.ndim + 1 == self.images.ndim else image[..., None]

    def whole(self) -> np.ndarray:
        if len(self.names_by_shape) > 1:
            raise _mixed_sizes(self.names_by_shape)
        return self.images


def _check_total(count: int, shape: tuple[int, ...]) -> None:
    height, width = shape
    subject = f"a set of {count:,} images of {width}x{height}"
    advice = f"shrink them as they load, with data.size such as {_smaller(width, height, 64)}"
    limits.check_limit(count * height * width, limits.MAX_TOTAL_PIXELS, subject, "pixels", advice)


def _smaller(width: int, height: int, longest: int) -> list[int]:
    factor = min(1, longest / max(width, height))
    return [max(1, round(side * factor)) for side in (width, height)]


def _mixed_sizes(names_by_shape: dict[tuple[int, ...], list[str]]) -> FacebenchError:
    groups = sorted(names_by_shape.items(), key=lambda group: -len(group[1]))
    sizes = [f"{width}x{height} ({first_few(names, 3)})" for (height, width), names in groups]
    height, width = groups[0][0]
    return FacebenchError(
        f"the images differ in size: {first_few(sizes, 4)}. Leave out any that are not faces with "
        "data.exclude. For uncropped photographs, set data.align to true; for cropped faces, set "
        f"data.size to [width, height], such as {_smaller(width, height, 320)}"
    )
