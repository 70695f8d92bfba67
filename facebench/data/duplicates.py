"""Finding images that show one photograph: exact, re-encoded or resized copies.

An image's *origin* is a row of bytes that tells which photograph it came from. It is taken before
the image is resized, aligned or degraded. Its digests find exact copies. Its size and thumbnail
find near ones, whose thumbnails agree at every pixel once each has mean 0 and deviation 1.
Correlation alone would not do: in Yale A, a face with its eyes shut and open correlates at
0.999.
"""

import hashlib
import struct
from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

from facebench.imaging.operation import grey

THUMBNAIL = (28, 24)  # height, width
DIGEST_BYTES = 16
# The three digests are equal until an image is degraded: see `sealed`.
_OWN, _FIRST_COPY, _FINGERPRINT = (slice(at, at + DIGEST_BYTES) for at in (0, 16, 32))
_SIZE = slice(48, 56)
SEALED_BYTES = _SIZE.stop  # all but the thumbnail
ORIGIN_BYTES = SEALED_BYTES + THUMBNAIL[0] * THUMBNAIL[1]

SMALLEST_SIDE = 16  # Below this, different faces look as alike as copies do.

LEAST_CORRELATION = 0.996
_DETAILED_SIDE = 30  # pixels
_BLOCK = 1024  # images compared at once
_CELL = 4  # pixels on a side of the cells whose means give a first, coarse comparison


def fingerprint(image: np.ndarray) -> str:
    """A digest of an image's levels, as stored models and results of format 1 have it."""
    levels = np.ascontiguousarray(image, np.float64)
    return hashlib.sha256(levels.data).hexdigest()[: 2 * DIGEST_BYTES]


def digest_of(image: np.ndarray) -> bytes:
    """Equal for equal levels, whatever dtype holds them. Whole ones are hashed as bytes."""
    if image.dtype != np.uint8:
        whole = image.clip(0, 255).astype(np.uint8)
        if not np.array_equal(whole, image):
            return bytes.fromhex(fingerprint(image))
        image = whole
    return hashlib.sha256(np.ascontiguousarray(image).data).digest()[:DIGEST_BYTES]


def origin_of(image: np.ndarray, size: tuple[int, int] | None = None) -> np.ndarray:
    """The origin of one grey or RGB image, which may be a reduced one of the given `size`."""
    image, origin = in_grey(image), np.zeros(ORIGIN_BYTES, np.uint8)
    header = 3 * digest_of(image) + struct.pack("<II", *(size or image.shape[::-1]))
    origin[:SEALED_BYTES] = np.frombuffer(header, np.uint8)
    if min(image.shape) >= SMALLEST_SIDE:
        small = thumbnail(image).ravel()
        low, high = small.min(), small.max()
        if high - low > 1e-5 * max(high, -low):  # Less is rounding, in a blank image.
            origin[SEALED_BYTES:] = (small - low) * (255 / (high - low)) + 0.5
    return origin


def origins_of(images: np.ndarray) -> np.ndarray:
    """A row for each image of a stack. Those of vectors end where the thumbnail would start."""
    if images.ndim != 3 or images.shape[1] > 1:
        return np.array([origin_of(image) for image in images])
    origins = np.empty((len(images), SEALED_BYTES), np.uint8)
    origins[:, _SIZE] = np.frombuffer(struct.pack("<II", images.shape[2], 1), np.uint8)
    for start in range(0, len(images), _BLOCK):
        rows = images[start : start + _BLOCK, 0].astype(np.float64)
        whole = rows.clip(0, 255).astype(np.uint8)
        hashed = zip(rows, whole, (rows == whole).all(axis=1).tolist(), strict=True)
        digests = b"".join(
            hashlib.sha256(as_bytes if is_whole else row).digest()[:DIGEST_BYTES] * 3
            for row, as_bytes, is_whole in hashed
        )
        block = np.frombuffer(digests, np.uint8).reshape(len(rows), -1)
        origins[start : start + _BLOCK, : _SIZE.start] = block
    return origins


def widened(origins: np.ndarray) -> np.ndarray:
    """With a blank thumbnail, if they have none."""
    return np.pad(origins, [(0, 0), (0, ORIGIN_BYTES - origins.shape[1])])


def sealed(origins: np.ndarray, photograph: np.ndarray, fingerprints: np.ndarray) -> np.ndarray:
    """Origins for degraded images: a thumbnail would show what the degradation hides.

    In its place, copies share the digest of the first of them. An image that is degraded for the
    first time also keeps its fingerprint, by which a model of format 1 knows it.
    """
    result = np.zeros_like(origins)
    result[:, :SEALED_BYTES] = origins[:, :SEALED_BYTES]
    result[:, _FIRST_COPY] = origins[photograph, _FIRST_COPY]
    is_new = (origins[:, _FINGERPRINT] == origins[:, _OWN]).all(axis=1)
    result[is_new, _FINGERPRINT] = exact_origins(fingerprints[is_new])[:, _OWN]
    return result


def from_sealed(header: bytes) -> np.ndarray:
    """The origin that starts with these bytes, and has a blank thumbnail."""
    return np.frombuffer(bytearray(header.ljust(ORIGIN_BYTES, b"\0")), np.uint8)


def exact_origins(fingerprints: Iterable[str]) -> np.ndarray:
    """Origins that match equal fingerprints only."""
    origins = [from_sealed(3 * bytes.fromhex(each)) for each in fingerprints]
    return np.array(origins, np.uint8).reshape(-1, ORIGIN_BYTES)


def digests_of(origins: np.ndarray) -> list[tuple[bytes, ...]]:
    """The digests by which each image is known. The first is its own."""
    digests = np.ascontiguousarray(origins[:, : _FINGERPRINT.stop]).view(f"V{DIGEST_BYTES}")
    return list(zip(*digests.T.tolist(), strict=True))


def sizes_of(origins: np.ndarray) -> np.ndarray:
    """The width and height of each original."""
    return np.ascontiguousarray(origins[:, _SIZE]).view("<u4")


def thumbnails_of(origins: np.ndarray) -> np.ndarray:
    return origins[:, SEALED_BYTES:]


def in_grey(image: np.ndarray) -> np.ndarray:
    if image.ndim == 3 and image.dtype == np.uint8:  # Pillow does the same without a float copy.
        return np.asarray(Image.fromarray(image).convert("L"))
    return grey(image[None])[0]


def thumbnail(image: np.ndarray) -> np.ndarray:
    """A grey image at the size THUMBNAIL."""
    return np.asarray(Image.fromarray(image.astype(np.float32)).resize(THUMBNAIL[::-1]))


def copies_among(origins: np.ndarray, of_origins: np.ndarray) -> dict[int, int]:
    """For each position in `origins` that is a copy, the position in `of_origins` of its twin."""
    known = {digest: twin for twin, each in enumerate(digests_of(of_origins)) for digest in each}
    twins = {
        position: known[digest]
        for position, digests in enumerate(digests_of(origins))
        for digest in reversed(digests)  # Its own has the last word.
        if digest in known
    }
    settled = np.isin(np.arange(len(origins)), list(twins))
    for position, candidates in _candidates(origins, of_origins):
        if not settled[position] and len(
            near := _copies(origins[position], of_origins, candidates)
        ):
            twins[position], settled[position] = int(near[0]), True
    return dict(sorted(twins.items()))


def photographs(origins: np.ndarray) -> np.ndarray:
    """For each image, the first position that shows the same photograph."""
    # Half of a digest will do: among a million, two agree by chance once in thirty million sets.
    digests = np.ascontiguousarray(origins[:, : _FINGERPRINT.stop]).view(np.uint64)[:, ::2]
    _, first, which = np.unique(digests, return_index=True, return_inverse=True)
    earliest = first[which] // 3  # for each digest of each image, the first image that has it
    is_repeat = (digests[earliest[:, 0]] == digests).all(axis=1)
    exact = np.where(is_repeat, earliest[:, 0], np.arange(len(origins)))
    distinct, among_distinct = np.unique(exact, return_inverse=True)
    origins, group = origins[distinct], np.arange(len(distinct))
    sharing = among_distinct[earliest[distinct]]  # A degraded image shares some with its copies.
    for position in np.flatnonzero((sharing != group[:, None]).any(axis=1)).tolist():
        _join(group, [position, *sharing[position]])
    for position, candidates in _candidates(origins, origins, earlier_only=True):
        # One copy joins two groups, so a long run of repeated frames needs few comparisons.
        while len(candidates := candidates[group[candidates] != group[position]]):
            batch, candidates = candidates[:16], candidates[16:]
            if len(near := _copies(origins[position], origins, batch)):
                _join(group, [position, *near])
    return distinct[group[among_distinct]]


def _join(group: np.ndarray, positions: list[int]) -> None:
    joined = group[positions]
    group[np.isin(group, joined)] = joined.min()


def _candidates(
    origins: np.ndarray, others: np.ndarray, earlier_only: bool = False
) -> Iterator[tuple[int, np.ndarray]]:
    """Positions, each with some positions in `others` whose thumbnails correlate enough."""
    if not (thumbnails_of(origins).any() and thumbnails_of(others).any()):
        return
    coarse = _coarse(origins)
    coarse_others = coarse if earlier_only else _coarse(others)
    for start in range(0, len(origins), _BLOCK):
        for other_start in range(0, start + 1 if earlier_only else len(others), _BLOCK):
            bounds = coarse[start:][:_BLOCK] @ coarse_others[other_start:][:_BLOCK].T
            possible = bounds >= LEAST_CORRELATION
            if earlier_only and other_start == start:
                possible = np.tril(possible, -1)
            rows = start + np.flatnonzero(possible.any(axis=1))
            columns = other_start + np.flatnonzero(possible.any(axis=0))
            products = _standardized(origins[rows]) @ _standardized(others[columns]).T
            alike = products >= LEAST_CORRELATION * np.prod(THUMBNAIL)
            for row in np.flatnonzero(alike.any(axis=1)):
                yield int(rows[row]), columns[alike[row]]


def _copies(origin: np.ndarray, others: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """The candidates whose thumbnails differ nowhere by more than copying would explain."""
    own, theirs = origin[None], others[candidates]
    difference = np.abs(_standardized(theirs) - _standardized(own)).max(axis=1)
    # The fewer pixels the smaller of the two has, the more its thumbnail is disturbed, and
    # resizing disturbs it more than re-encoding. Different photographs reach down to 0.26.
    side = np.minimum(sizes_of(own), sizes_of(theirs)).min(axis=1)
    is_resized = (sizes_of(own) != sizes_of(theirs)).any(axis=1)
    tolerance = np.clip(16 / side, 0.1, np.where(is_resized, 0.6, 0.2))
    # If neither has the thumbnail's detail, a blink is too small to see.
    has_detail = np.maximum(sizes_of(own), sizes_of(theirs)).min(axis=1) >= _DETAILED_SIDE
    return candidates[has_detail & (difference <= tolerance)]


def _standardized(origins: np.ndarray) -> np.ndarray:
    """Thumbnails of mean 0 and deviation 1. A blank one stays 0, and so matches nothing."""
    rows = thumbnails_of(origins).astype(np.float32)
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.sqrt(np.vecdot(rows, rows) / rows.shape[1]).clip(min=1e-6)[:, None]
    return rows


def _coarse(origins: np.ndarray) -> np.ndarray:
    """Short rows whose products are never below the thumbnails' correlations.

    A row holds the part of a unit thumbnail that its cells' means explain, and the rest's length.
    """
    height, width = THUMBNAIL
    down, across = (np.eye(side // _CELL, dtype=np.float32).repeat(_CELL, 0) for side in THUMBNAIL)
    cells = np.kron(down, across) / _CELL  # a unit column for each
    result = np.zeros((len(origins), cells.shape[1] + 1), np.float32)
    for start in range(0, len(origins), _BLOCK):
        unit = _standardized(origins[start:][:_BLOCK]) / (height * width) ** 0.5
        explained = unit @ cells
        rest = np.vecdot(unit, unit) - np.vecdot(explained, explained)
        result[start:][:_BLOCK] = np.column_stack([explained, np.sqrt(rest.clip(min=0))])
    return result
