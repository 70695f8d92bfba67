"""An image's origin: a few bytes that tell which photograph it came from.

An origin is taken before an image is resized, aligned or degraded. It is one row of bytes: digests
of the grey levels, which find exact copies, and the size and a thumbnail, which find near ones.
"""

import hashlib
import struct
from collections.abc import Iterable

import numpy as np
from PIL import Image

from facebench.imaging.color import grey
from facebench.imaging.operation import for_every_few
from facebench.imaging.resize import ROWS_AT_ONCE, resizing_matrix

THUMBNAIL = (28, 24)  # height, width
DIGEST_BYTES = 16
# The three digests are equal until an image is degraded: see `sealed`.
_OWN, _FIRST_COPY, _FINGERPRINT = (slice(at, at + DIGEST_BYTES) for at in (0, 16, 32))
_SIZE = slice(48, 56)
SEALED_BYTES = _SIZE.stop  # all but the thumbnail
ORIGIN_BYTES = SEALED_BYTES + THUMBNAIL[0] * THUMBNAIL[1]

SMALLEST_SIDE = 16  # Below this, different faces look as alike as copies do.


def fingerprint(image: np.ndarray) -> str:
    """A digest of an image's levels, as stored models and results of format 1 have it."""
    digest = hashlib.sha256()
    for start in range(0, len(image), ROWS_AT_ONCE):
        digest.update(np.ascontiguousarray(image[start : start + ROWS_AT_ONCE], np.float64).data)
    return digest.hexdigest()[: 2 * DIGEST_BYTES]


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
    return _origins(in_grey(image)[None], size)[0]


def origins_of(images: np.ndarray) -> np.ndarray:
    """A row for each image of a stack."""
    if images.ndim == 4:
        return np.array([origin_of(image) for image in images])
    return for_every_few(_origins, images)


def _origins(images: np.ndarray, size: tuple[int, int] | None = None) -> np.ndarray:
    count, height, width = images.shape
    origins = np.zeros((count, ORIGIN_BYTES), np.uint8)
    packed_size = struct.pack("<II", *(size or (width, height)))
    headers = b"".join(3 * digest_of(image) + packed_size for image in images)
    origins[:, :SEALED_BYTES] = np.frombuffer(headers, np.uint8).reshape(count, -1)
    if min(height, width) >= SMALLEST_SIDE:
        small = thumbnail(images).reshape(count, -1)
        lows = small.min(axis=1, keepdims=True)
        gains = map(_gain, lows.ravel().tolist(), small.max(axis=1).tolist())
        origins[:, SEALED_BYTES:] = (small - lows) * np.fromiter(gains, np.float32)[:, None] + 0.5
    return origins


def _gain(low: float, high: float) -> float:
    """What spreads a thumbnail over a byte's range, unless only rounding keeps it from blank."""
    return 255 / (high - low) if high - low > 1e-5 * max(high, -low) else 0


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


def with_form(origins: np.ndarray, form: int) -> np.ndarray:
    """Sealed origins that record their images' form. It takes the size's place, as (0, form)."""
    result = origins.copy()
    if form:
        result[:, _SIZE] = np.array([0, form], "<u4").view(np.uint8)
    return result


def forms_of(origins: np.ndarray) -> np.ndarray:
    """For each image, the number of the form that `degrade` gave it, or 0."""
    width, form = sizes_of(origins).T
    return np.where(width == 0, form, 0)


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
    """A grey image, or each of a stack, at the size THUMBNAIL. Single precision will do."""
    down, across = map(resizing_matrix, image.shape[-2:], THUMBNAIL)
    bands = (image[..., at : at + ROWS_AT_ONCE, :] for at in range(0, len(down), ROWS_AT_ONCE))
    return down.T @ np.concatenate([band.astype(np.float32) @ across for band in bands], axis=-2)
