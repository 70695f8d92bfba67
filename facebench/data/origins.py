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
    """A row for each image of a stack."""
    return np.array([origin_of(image) for image in images])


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
