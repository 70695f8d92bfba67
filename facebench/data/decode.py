"""Decoding one image file: upright, with its values as they are stored."""

import base64
import io
import re
import warnings
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError
from pydantic import TypeAdapter

from facebench.data.duplicates import SEALED_BYTES, from_sealed, origin_of, sizes_of
from facebench.data.files import disk_file
from facebench.data.levels import WHITE_16_BIT, grey_levels, scale_of
from facebench.data.limits import MAX_IMAGE_PIXELS
from facebench.data.record import UNTOUCHED, Record
from facebench.errors import FacebenchError
from facebench.imaging.operation import luma

# Pillow knows more, but some of those hand the file to another program.
_FORMATS = ("PPM", "PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "JPEG2000", "PCX", "TGA")

# These two also match photographs that cannot be read, so that such a file is an error.
IMAGE_SUFFIX = re.compile(
    r"\.(p[bgpn]m|png|jpe?g|jpe|jfif|gif|bmp|tiff?|webp|avif|jp2|j2k|pcx|tga"
    r"|hei[cf]|hif|jxl|dng|cr[23]|nef|arw|ras|sgi)$",
    re.IGNORECASE,
)
IMAGE_SIGNATURE = re.compile(
    rb"P[1-6]\s+(#|\d+\s+\d)|\x89PNG|\xff\xd8\xff|GIF8[79]a|BM....\0\0\0\0|II[*+]\0|MM\0[*+]"
    rb"|RIFF....WEBP|....ftyp(avif|hei[cx]|mif1)|\0\0\0\x0cjP",
    re.DOTALL,
)
SIGNATURE_BYTES = 16
# The keys of the text in a PNG file that `degrade` wrote.
ORIGIN_KEY, RECORD_KEY = "facebench origin", "facebench record"

_HEIF_BRANDS = (b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypmsf1", b"ftyphevc")
_ORIENTING = {"exif", "Raw profile type exif", "xmp", "XML:com.adobe.xmp"}  # keys of Image.info
_TOO_LARGE = f"it has more than the limit of {MAX_IMAGE_PIXELS:,} pixels"
_WHITE_IS_ZERO, _UNCOMPRESSED, _SIGNED, _IN_PLANES = 0, 1, 2, 2  # values of TIFF tags

_GAP = rb"(?:\s|#[^\r\n]*[\r\n])+"
_NETPBM = re.compile(rb"P[2356]%b\d+%b\d+%b(\d+)\s" % (_GAP, _GAP, _GAP))
_LINE_ENDS = "it was damaged by converting its line ends, as if it were text"
_RECODED = "it was damaged by converting it to UTF-8, as if it were text"


class Stored(NamedTuple):
    values: np.ndarray  # (height, width), or (height, width, 3) for RGB
    white: float | None = None  # None if nothing says: 16 bits often hold only 10 or 12
    origin: np.ndarray | None = None  # if the image was made from another, or from a larger one
    record: Record = UNTOUCHED


def read_image(path: str | Path, color: bool = False) -> np.ndarray:
    """The upright image in a file, with levels from 0 to 255: grey, unless `color` is set.

    Whole levels come as uint8, and finer ones, such as 16-bit files hold, as float32.
    """
    values, white, *_ = decode(disk_file(str(path), path).read(), str(path), color)
    if white is None and values.dtype.kind == "u" and values.itemsize == 2:
        white = WHITE_16_BIT  # One image cannot tell a dark scene from a camera of fewer bits.
    return grey_levels(values, *(scale_of([(str(path), values)]) if white is None else (0, white)))


def decode(content: bytes, name: str, color: bool = False, enough: int | None = None) -> Stored:
    """Given `enough` pixels, a JPEG with many more is decoded smaller, which is much quicker."""
    try:
        # Pillow warns of large images and odd metadata; what matters is an error here.
        with warnings.catch_warnings(action="ignore"):
            return _decode(content, color, enough)
    except Image.DecompressionBombError:
        cause = _TOO_LARGE
    except UnidentifiedImageError:
        cause = "it is cut off, or not in a supported format such as PNG, JPEG, PGM or TIFF"
    except FacebenchError as error:
        cause = str(error)
    except Exception as error:  # decoders raise many kinds on damaged input
        cause = f"it is cut off or damaged ({str(error).strip()})"
    raise FacebenchError(f"cannot read the image {name}: {cause}")


def has_record(content: bytes) -> bool:
    """Whether `degrade` wrote this file, as far as its start can tell."""
    return ORIGIN_KEY.encode() in content[:1024]


def _decode(content: bytes, color: bool, enough: int | None) -> Stored:
    image = _opened(content)
    if image.width * image.height > MAX_IMAGE_PIXELS:
        raise FacebenchError(_TOO_LARGE)
    check_unmangled(content, image)
    if enough and image.format in ("JPEG", "MPO") and image.width * image.height >= 4 * enough:
        return _reduced(image, color, enough)
    if image.format == "TIFF":
        _check_tiff(content, image)
    if image.format == "HEIF" and image.mode.startswith("RGB") and image.info["bit_depth"] > 8:
        stored = Stored(_deep_levels(_deep_heif(content), color), WHITE_16_BIT)
    elif image.mode.startswith(("I", "F")):  # convert("L") would clip these at 255
        stored = _deep_grey(content, image)
    elif image.mode in ("RGB", "RGBA") and (deep := _deep_color(content, image)) is not None:
        stored = Stored(_deep_levels(deep, color))
    else:
        stored = Stored(_eight_bits(_upright(image), color), 255)
    if len(origin := base64.b64decode(image.info.get(ORIGIN_KEY, ""))) == SEALED_BYTES:
        record = _record(image, from_sealed(origin))
        return Stored(stored.values, stored.white or WHITE_16_BIT, from_sealed(origin), record)
    return stored


def _record(image: Image.Image, origin: np.ndarray) -> Record:
    if RECORD_KEY in image.info:
        return _record_reader().validate_json(image.info[RECORD_KEY])
    # Earlier files have one tag for all of their steps, in the place of the original's height.
    width, tag = sizes_of(origin[None])[0]
    n_faces = int(image.getbbox() is not None) if image.size == (112, 112) else None
    return Record(n_faces, steps=("unrecorded" if width else f"{tag:08x}",))


@cache
def _record_reader() -> TypeAdapter[Record]:
    return TypeAdapter(Record)


def _reduced(image: ImageFile.ImageFile, color: bool, enough: int) -> Stored:
    width, height = image.size
    scale = (enough / (width * height)) ** 0.5
    image.draft(None, (max(1, int(width * scale)), max(1, int(height * scale))))
    values = _eight_bits(_upright(image), color)
    is_turned = (values.shape[0] > values.shape[1]) != (height > width)
    return Stored(values, 255, origin_of(values, (height, width) if is_turned else (width, height)))


def _opened(content: bytes) -> ImageFile.ImageFile:
    formats = _formats() + _heif() if content[4:12] in _HEIF_BRANDS else _formats()
    return Image.open(io.BytesIO(content), formats=formats)


@cache
def _formats() -> list[str]:
    Image.init()
    return [name for name in _FORMATS if name in Image.OPEN]


@cache
def _heif() -> list[str]:
    try:
        from pillow_heif import register_heif_opener
    except ImportError:
        raise FacebenchError(
            "HEIC needs the photos extra: pip install 'facebench[photos]'"
        ) from None
    register_heif_opener()
    return ["HEIF"]


def _deep_levels(values: np.ndarray, color: bool) -> np.ndarray:
    return values if color else luma(values).round().astype(np.uint16)


def _deep_heif(content: bytes) -> np.ndarray:
    """Through Pillow, colour of 10 or 12 bits would be cut to 8."""
    from pillow_heif import open_heif

    return np.asarray(open_heif(io.BytesIO(content), convert_hdr_to_8bit=False))[..., :3]


def _upright(image: Image.Image) -> Image.Image:
    image.load()
    # Asking for EXIF data takes a while, even where there are none.
    may_be_turned = image.format == "TIFF" or not _ORIENTING.isdisjoint(image.info)
    if may_be_turned and image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image.info.pop("exif", None)  # Pillow would write it again, which fails on odd entries.
        ImageOps.exif_transpose(image, in_place=True)
    return image


def _eight_bits(image: Image.Image, color: bool) -> np.ndarray:
    if image.mode == "LAB" or (color and image.mode not in ("L", "LA", "1", "RGB")):
        image = image.convert("RGB")
    if image.mode == "L" or (color and image.mode == "RGB"):
        return np.asarray(image)
    return np.asarray(image.convert("L"))


def _deep_grey(content: bytes, image: Image.Image) -> Stored:
    tags = getattr(image, "tag_v2", {})
    values = np.asarray(_upright(image))
    if image.mode == "I" and image.format == "TIFF" and not _is_signed(tags):
        values = values.view(np.uint32)
    if image.format == "PPM" and image.mode == "I":  # Pillow scales the header's white to 65535.
        is_stated = netpbm_header(content).white != WHITE_16_BIT
        return Stored(values.astype(np.uint16), WHITE_16_BIT if is_stated else None)
    if tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
        return Stored(WHITE_16_BIT - values, WHITE_16_BIT)
    return Stored(values, 4095 if tags.get(ExifTags.Base.BitsPerSample) == (12,) else None)


def _deep_color(content: bytes, image: ImageFile.ImageFile) -> np.ndarray | None:
    """The RGB values of a file of 16 bits a channel, of which Pillow gives the high bytes only."""
    if image.format == "PPM" and content.startswith(b"P6"):
        header = netpbm_header(content)
        if header.white == WHITE_16_BIT:
            count = 3 * image.width * image.height
            return np.frombuffer(content, ">u2", count, header.end).reshape(image.height, -1, 3)
    if image.format not in ("PNG", "TIFF"):
        return None
    if not (deep := re.search(r"RGB[AX]?;16([BLN])", str(image.tile[0].args))):
        return None
    # Decoding with the other byte order gives the low bytes.
    swapped = deep[0][:-1] + ("L" if deep[1] == "B" else "B")
    low = _opened(content)
    low.tile = [
        tile._replace(args=(swapped, *tile.args[1:]) if isinstance(tile.args, tuple) else swapped)
        for tile in low.tile
    ]
    high_bytes, low_bytes = (np.asarray(_upright(part))[..., :3] for part in (image, low))
    return high_bytes * np.uint16(256) + low_bytes


def _is_signed(tags: Mapping[int, Any]) -> bool:
    return tags.get(ExifTags.Base.SampleFormat, (1,))[0] == _SIGNED


def _check_tiff(content: bytes, image: Image.Image) -> None:
    """Refuse the kinds that Pillow opens, and gets wrong."""
    tags = getattr(image, "tag_v2", {})
    bits = tags.get(ExifTags.Base.BitsPerSample, (1,))
    is_compressed = tags.get(ExifTags.Base.Compression, _UNCOMPRESSED) != _UNCOMPRESSED
    is_inverted = tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO
    in_planes = tags.get(ExifTags.Base.PlanarConfiguration) == _IN_PLANES
    is_wide = image.mode in ("I", "F")
    unreadable = {
        "colour in planes of over 8 bits": in_planes and len(image.getbands()) > 1 and bits[0] > 8,
        "signed 8-bit values": _is_signed(tags) and bits[0] == 8,
        "compressed big-endian numbers": is_wide and is_compressed and content[:2] == b"MM",
        "white stored as 0, and no value for black": is_inverted and is_wide,
    }
    for kind, is_so in unreadable.items():
        if is_so:
            raise FacebenchError(f"it is a TIFF with {kind}; convert it to PNG")


class NetpbmHeader(NamedTuple):
    white: int
    end: int


def netpbm_header(content: bytes) -> NetpbmHeader:
    """Of a PGM or PPM file."""
    if not (match := _NETPBM.match(content)):
        raise FacebenchError("its header is damaged")
    return NetpbmHeader(int(match[1]), match.end())


def check_unmangled(content: bytes, image: ImageFile.ImageFile) -> None:
    if content.startswith((b"P5", b"P6")):
        _check_length(content, image)
    elif image.format not in ("PPM", "PNG"):  # One is text, and the other has checksums.
        if _has_text_line_ends(content, image):
            raise FacebenchError(_LINE_ENDS)
        if image.format != "JPEG" and _is_recoded(content):  # Recoding breaks a JPEG's signature.
            raise FacebenchError(_RECODED)


def _check_length(content: bytes, image: ImageFile.ImageFile) -> None:
    white, start = netpbm_header(content)
    length = image.width * image.height * len(image.getbands()) * (1 if white < 256 else 2)
    if not (excess := content[start + length :]):
        return
    if content[start - 1 : start + 1] == b"\r\n":
        raise FacebenchError(_LINE_ENDS)
    if _is_recoded(content[start:]):
        raise FacebenchError(_RECODED)
    is_padding = not excess.strip(b"\0\x1a\r\n ")
    if not is_padding and not _NETPBM.match(excess.lstrip()):  # A file may hold several images.
        raise FacebenchError(f"it is damaged: it has {len(excess):,} bytes more than its pixels")


def _has_text_line_ends(content: bytes, image: ImageFile.ImageFile) -> bool:
    """Whether a CR comes before every LF, too often for chance."""
    if image.format == "TIFF":  # It may hold real text, outside its pixels.
        content = content[image.tile[0].offset :][: image.width * image.height]
    first = content.find(b"\n")
    if content[first - 1 : first] != b"\r" or content.count(b"\n") > content.count(b"\r\n"):
        return False
    has_grown = image.format == "BMP" and len(content) > int.from_bytes(content[2:6], "little")
    return has_grown or content.count(b"\n") >= 8


def _is_recoded(content: bytes) -> bool:
    try:
        return len(content) - len(content.decode()) > 8
    except UnicodeDecodeError:
        return False
