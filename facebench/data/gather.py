"""Choosing images, putting them in order, and collecting them into one array."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

import numpy as np

from facebench.data import limits
from facebench.data.store import plain_text
from facebench.errors import FacebenchError, listing
from facebench.imaging.resize import resized
from facebench.parameters import Size
from facebench.progress import progress

log = logging.getLogger("facebench")

SIDES = {"train": "train", "training": "train", "gallery": "train"} | {
    "test": "test",
    "testing": "test",
    "probe": "test",
}
_NUMBER = re.compile(r"([0-9]{1,100})")
_ENOUGH_ODD_SIZES = 20


def numeric_order(text: str) -> tuple[list[str | int], str]:
    """A sort key that puts s2 before s10. Case and leading zeros only break ties."""
    parts = _NUMBER.split(text.casefold())
    parts[1::2] = map(int, parts[1::2])
    return parts, text


def by_person(labels: Sequence[str]) -> list[int]:
    """The positions that put people in numeric order, and keep the order of each one's images."""
    rank = {label: rank for rank, label in enumerate(sorted(set(labels), key=numeric_order))}
    return sorted(range(len(labels)), key=lambda position: rank[labels[position]])


def selected(names: Sequence[str], include: Sequence[str], exclude: Sequence[str]) -> list[int]:
    """Positions of the names that match some `include` pattern, if any, and no `exclude` one."""
    kept = set() if include else set(range(len(names)))
    for pattern in include:
        if not (matches := _matching(names, pattern)):
            raise FacebenchError(f"include: '{pattern}' matches none of {listing(names, 3)}")
        kept |= matches
    for pattern in exclude:
        if not (matches := _matching(names, pattern)):
            log.warning("exclude: '%s' matches no image", pattern)
        kept -= matches
    if not kept:
        raise FacebenchError("exclude leaves no images")
    return sorted(kept)


def _matching(names: Sequence[str], pattern: str) -> set[int]:
    """A pattern matches the end of a file's path, or of any folder that holds it, in any case."""
    glob = plain_text(pattern).casefold().replace("\\", "/").removeprefix("**/").lstrip("/")
    if not PurePosixPath(glob).parts:
        return set()
    paths = (PurePosixPath(name.casefold()) for name in names)
    return {
        position
        for position, path in enumerate(paths)
        if path.match(glob) or any(folder.match(glob) for folder in path.parents)
    }


def stack(images: Iterable[np.ndarray], names: Sequence[str], size: Size | None) -> np.ndarray:
    """One (n, height, width) array. Each image is resized as it arrives, and then let go."""
    result = None if size is None else _allocate(len(names), (size[1], size[0]))
    names_by_shape: dict[tuple[int, ...], list[str]] = defaultdict(list)
    with progress(images, "Loading", "image", total=len(names)) as arriving:
        for position, original in enumerate(arriving):
            image = original if size is None else resized(original, size)
            if result is None:
                result = _allocate(len(names), image.shape)
            names_by_shape[image.shape].append(names[position])
            if image.shape == result.shape[1:]:
                if image.dtype != result.dtype and not np.can_cast(image.dtype, result.dtype):
                    result = result.astype(image.dtype)
                result[position] = image
            elif position - len(names_by_shape[result.shape[1:]]) >= _ENOUGH_ODD_SIZES:
                break
    if len(names_by_shape) > 1:
        raise _mixed_sizes(names_by_shape)
    assert result is not None
    return result


def _allocate(count: int, shape: tuple[int, ...]) -> np.ndarray:
    height, width = shape
    subject = f"a set of {count:,} images of {width}x{height}"
    advice = "shrink them as they load with a smaller data.size, such as [92, 112]"
    limits.check_limit(count * height * width, limits.MAX_TOTAL_PIXELS, subject, "pixels", advice)
    return np.zeros((count, height, width), np.uint8)


def _mixed_sizes(names_by_shape: dict[tuple[int, ...], list[str]]) -> FacebenchError:
    groups = sorted(names_by_shape.items(), key=lambda group: -len(group[1]))
    sizes = [f"{width}x{height} ({listing(names, 3)})" for (height, width), names in groups]
    height, width = groups[0][0]
    return FacebenchError(
        f"the images differ in size: {listing(sizes)}. "
        f"To resize them all, set data.size to [width, height], such as [{width}, {height}]"
    )
