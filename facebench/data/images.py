"""Reading one image file as upright grey levels."""

import io
import re
import warnings
from functools import cache
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from facebench.data.levels import WHITE_16_BIT, grey_levels, usual_white
from facebench.data.limits import MAX_IMAGE_PIXELS
from facebench.data.store import File, disk_file
from facebench.errors import FacebenchError

# Pillow knows more, but some of those hand the file to another program.
_FORMATS = ("PPM", "PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "JPEG2000", "PCX", "TGA")

# These two also match photographs that cannot be read, so that such a file is an error.
IMAGE_SUFFIX = re.compile(
    r"\.(p[bgpn]m|png|jpe?g|jpe|jfif|gif|bmp|tiff?|webp|avif|jp2|j2k|pcx|tga"
    r"|hei[cf]|jxl|dng|cr[23]|nef|arw|ras|sgi)$",
    re.IGNORECASE,
)
IMAGE_SIGNATURE = re.compile(
    rb"P[1-6]\s+(#|\d+\s+\d)|\x89PNG|\xff\xd8\xff|GIF8[79]a|BM....\0\0\0\0|II[*+]\0|MM\0[*+]"
    rb"|RIFF....WEBP|....ftyp(avif|hei[cx]|mif1)|\0\0\0\x0cjP",
    re.DOTALL,
)
SIGNATURE_BYTES = 16

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TOO_LARGE = f"it has more than the limit of {MAX_IMAGE_PIXELS:,} pixels"


def read_image(path: str | Path) -> np.ndarray:
    """The upright grey image in a file: (height, width) levels from 0 to 255.

    Whole levels come as uint8, and finer ones, such as 16-bit files hold, as float32.
    """
    return read_file(disk_file(str(path), path))


def read_file(file: File) -> np.ndarray:
    return decode(file.read(), file.name)


def decode(content: bytes, name: str) -> np.ndarray:
    try:
        # Pillow warns of large images and odd metadata; what matters is an error here.
        with warnings.catch_warnings(action="ignore"):
            return _decode(content)
    except Image.DecompressionBombError:
        cause = _TOO_LARGE
    except UnidentifiedImageError:
        cause = "it is cut off, or not in a supported format such as PNG, JPEG, PGM or TIFF"
    except FacebenchError as error:
        cause = str(error)
    except Exception as error:  # decoders raise many kinds on damaged input
        cause = f"it is cut off or damaged ({error})"
    raise FacebenchError(f"cannot read the image {name}: {cause}")


@cache
def _formats() -> list[str]:
    Image.init()
    return [name for name in _FORMATS if name in Image.OPEN]


def _decode(content: bytes) -> np.ndarray:
    image = Image.open(io.BytesIO(content), formats=_formats())
    if image.width * image.height > MAX_IMAGE_PIXELS:
        raise FacebenchError(_TOO_LARGE)
    if content.startswith((b"P5\r\n", b"P6\r\n")):
        _check_line_ends(content, first_pixel=image.tile[0].offset)
    image.load()
    turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    upright = image if turn is None else image.transpose(turn)
    if image.mode.startswith(("I", "F")):  # convert("L") would clip these at 255
        values = np.asarray(upright)
        return grey_levels(values, *_black_and_white(image, values))
    if image.mode == "LAB":
        upright = upright.convert("RGB")
    return np.asarray(upright if image.mode == "L" else upright.convert("L"))


def _check_line_ends(content: bytes, first_pixel: int) -> None:
    # Pillow would take the extra bytes for pixels, and return a sheared image.
    if content[first_pixel - 1 : first_pixel + 1] == b"\r\n":
        raise FacebenchError("it was damaged by converting its line ends, as if it were text")


def _black_and_white(image: Image.Image, values: np.ndarray) -> tuple[int, int]:
    """The stored values of black and white, in an image of more than 8 bits."""
    tags = getattr(image, "tag_v2", {})
    if image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM"):
        top = 4095 if tags.get(ExifTags.Base.BitsPerSample) == (12,) else WHITE_16_BIT
        return (top, 0) if tags.get(ExifTags.Base.PhotometricInterpretation) == 0 else (0, top)
    if white := usual_white(values):
        return 0, white
    raise FacebenchError(
        f"its values run from {values.min():g} to {values.max():g}, "
        "which is not a scale of 0 to 1, 255 or 65535"
    )
