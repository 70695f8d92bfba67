"""Reading the images that a source found into one array, an image at a time."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from facebench.data import limits
from facebench.data.duplicates import origin_of
from facebench.data.faces import Faces, Listing
from facebench.data.levels import WHITE_16_BIT, Scale, is_darker, scale_of
from facebench.data.preparation import (
    Picture,
    Preparation,
    Prepared,
    ScaleNeeded,
    are_alike,
    held,
    usual_proportions,
)
from facebench.errors import FacebenchError, first_few
from facebench.imaging.operation import grey, rgb
from facebench.networks.download import in_threads
from facebench.progress import progress

log = logging.getLogger("facebench")

_ENOUGH_ODD_SIZES = 20
_ALIGNED_TOGETHER = 64
_KEPT_BYTES = 200_000_000  # of decoded images, between finding their scale and using it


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
    stack, loaded = _Stack(names), []
    each_prepared = _each_prepared(pictures, names, preparation)
    with progress(each_prepared, "Loading", "image", len(names)) as arriving:
        for position, prepared in enumerate(arriving):
            stack.put(position, prepared.image)
            loaded.append(prepared._replace(image=np.empty(0)))  # The stack alone holds pixels.

    if preparation.size and not preparation.align:
        proportions = [each.proportions for each in loaded]
        usual = preparation.proportions or usual_proportions(proportions, preparation.size)
        odd = [at for at, each in enumerate(proportions) if not are_alike(each, usual)]
        if preparation.proportions is None:  # Those were stretched, and must be read again.
            preparation = replace(preparation, proportions=usual)
            for position in odd:
                stack.put(position, preparation.prepared(pictures[position], names[position]).image)
        _report(found.names[odd], "had unusual proportions, and were cropped to the usual ones", 4)

    images = stack.whole()
    faces = Faces(
        images,
        **found.arguments(),
        origins=_origins(loaded, images),
        records=[each.record for each in loaded],
        other_faces=[[_like(images, crop) for crop in each.other_faces] for each in loaded],
        preparation=preparation,
    )
    _report(faces.names[faces.faceless], "show no face, and are never trained on as they are")
    _report(faces.names[faces.crowded], "show several faces", 4)
    return faces


def _each_prepared(
    pictures: Sequence[Picture], names: list[str], preparation: Preparation
) -> Iterator[Prepared]:
    if not preparation.align:
        yield from map(preparation.prepared, pictures, names)
        return
    for start in range(0, len(names), _ALIGNED_TOGETHER):
        # They are read here, since an archive's files share one position in it.
        batch = range(start, min(start + _ALIGNED_TOGETHER, len(names)))
        read = [held(pictures[at]) for at in batch]
        yield from in_threads(
            partial(preparation.prepared, thorough=True), read, [names[at] for at in batch]
        )


def _report(names: np.ndarray, what: str, most: int = 20) -> None:
    if len(names):
        log.warning("%d image(s) %s: %s.", len(names), what, first_few(names, most))


def _origins(loaded: list[Prepared], images: np.ndarray) -> np.ndarray | None:
    """None if the images are their own originals: then nobody may ever need their origins."""
    if all(each.origin is None for each in loaded):
        return None
    pairs = zip((each.origin for each in loaded), images, strict=True)
    return np.array([origin_of(image) if origin is None else origin for origin, image in pairs])


def _like(images: np.ndarray, image: np.ndarray) -> np.ndarray:
    """In grey or in colour, as the stack of `images` is."""
    return (rgb if images.ndim == 4 else grey)(image[None])[0]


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
