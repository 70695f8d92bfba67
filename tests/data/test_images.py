import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from facebench import FacebenchError, read_image

PIXELS = np.random.default_rng(0).integers(0, 256, (12, 10), np.uint8)
DEEP = np.array([[0, 256, 32768, 65535]], np.uint16)


@pytest.fixture(scope="module")
def decode(tmp_path_factory):
    def read(content, name, **options):
        path = tmp_path_factory.getbasetemp() / "decoded" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return read_image(path, **options)

    return read


@pytest.mark.parametrize("file_format", ["PNG", "TIFF", "PPM"])
def test_sixteen_bits_are_scaled_with_precision_kept(decode, encoded, file_format):
    assert np.allclose(decode(encoded(DEEP, file_format), "x"), DEEP / 257, rtol=1e-7, atol=0)


def test_a_dark_sixteen_bit_image_is_not_taken_for_eight_bits(decode, encoded):
    dark = np.array([[0, 1, 200]], ">u2")
    assert np.allclose(decode(encoded(dark, "TIFF"), "x"), dark / 257)


@pytest.mark.parametrize(
    ("content", "levels"),
    [
        (b"P2\n# a comment\n3 1\n255\n0 7 255\n", [0, 7, 255]),
        (b"P2\n3 1\n15\n0 1 15\n", [0, 17, 255]),
        (b"P2\n3 1\n1023\n0 1 1023\n", [0, 255 / 1023, 255]),
        (b"P2\r\n3 1\r\n255\r\n0 7 255\r\n", [0, 7, 255]),
        (b"P1\n2 1\n0 1\n", [255, 0]),
    ],
)
def test_plain_files_are_scaled_by_their_stated_white(decode, content, levels):
    assert np.allclose(decode(content, "x"), [levels], atol=1 / 257)


@pytest.mark.parametrize(
    ("mode", "file_format"),
    [("RGB", "BMP"), ("RGBA", "PNG"), ("LA", "PNG"), ("P", "GIF"), ("CMYK", "TIFF"), ("F", "TIFF")],
)
def test_grey_survives_every_mode(decode, encoded, mode, file_format):
    image = decode(encoded(Image.fromarray(PIXELS).convert(mode), file_format), "x")
    assert image.dtype == np.uint8
    assert np.array_equal(image, PIXELS)


@pytest.mark.parametrize("file_format", ["JPEG2000", "PCX", "TGA", "WEBP"])
def test_rarer_formats(decode, encoded, file_format):
    assert np.array_equal(decode(encoded(PIXELS, file_format, lossless=True), "x"), PIXELS)


@pytest.mark.parametrize(
    ("bits", "photometric", "pixels", "levels"),
    [(12, 1, b"\x33\x3f\xff", [51, 255]), (16, 0, b"\0\0\xff\xff", [255, 0])],
)
def test_a_tiff_says_what_white_is(decode, bits, photometric, pixels, levels):
    assert decode(tiff(pixels, bits, {262: photometric}), "x").tolist() == [levels]


def test_colour_becomes_luma_and_a_palette_is_looked_up(decode, encoded):
    indexed = Image.fromarray(np.array([[0, 1, 2]], np.uint8))
    indexed.putpalette([255, 0, 0, 0, 255, 0, 0, 0, 255])
    for content in (encoded(indexed, transparency=b"\x80\xff\0"), encoded(indexed.convert("RGB"))):
        assert decode(content, "x").tolist() == [[76, 150, 29]]


def test_floats_are_read_on_a_usual_scale_or_refused(decode, encoded):
    assert np.array_equal(decode(encoded(np.float32(PIXELS / 255), "TIFF"), "x"), PIXELS)
    assert decode(encoded(np.float32([[-1, 1]]), "TIFF"), "x").tolist() == [[0, 255]]
    with pytest.raises(FacebenchError, match="not finite"):
        decode(encoded(np.float32([[np.nan, 3]]), "TIFF"), "x")


# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    1: PIXELS,
    2: PIXELS[:, ::-1],
    3: PIXELS[::-1, ::-1],
    4: PIXELS[::-1],
    5: PIXELS.T,
    6: np.rot90(PIXELS),
    7: PIXELS[::-1, ::-1].T,
    8: np.rot90(PIXELS, -1),
}


@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_upright(decode, encoded, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = STORED[orientation]
    for pixels in (stored, stored.astype(np.uint16) * 257):
        for file_format in ("PNG", "TIFF"):
            assert np.array_equal(decode(encoded(pixels, file_format, exif=exif), "x"), PIXELS)
    jpeg = decode(encoded(stored, "JPEG", exif=exif, quality=100), "x")
    assert np.abs(jpeg.astype(int) - PIXELS).max() <= 2


@pytest.mark.parametrize("file_format", ["PNG", "JPEG", "GIF", "BMP", "TIFF", "PPM", "WEBP"])
@given(fraction=st.floats(0, 1, exclude_max=True))
def test_a_cut_off_file_never_gives_other_pixels(decode, encoded, file_format, fraction):
    content = encoded(PIXELS, file_format)
    try:
        image = decode(content[: int(fraction * len(content))], "ada/3")
    except FacebenchError as error:
        assert "ada/3: it is cut off" in str(error)
    else:
        assert np.array_equal(image, decode(content, "x"))


MANGLING = {
    "line ends": lambda content: content.replace(b"\n", b"\r\n"),
    "one-line header": lambda content: content.replace(b"\n", b" ", 2).replace(b"\n", b"\r\n"),
    "as UTF-8": lambda content: content.decode("utf-8", "replace").encode(),
    "as Latin-1": lambda content: content.decode("latin-1").encode(),
}


@pytest.mark.parametrize("file_format", ["PPM", "BMP", "JPEG", "PNG"])
@pytest.mark.parametrize("way", MANGLING)
def test_a_file_mangled_as_text_is_refused(decode, encoded, orl, file_format, way):
    with pytest.raises(FacebenchError, match=r"cannot read the image .*ada/3"):
        decode(MANGLING[way](encoded(orl.images[0], file_format)), "ada/3")


def test_a_pgm_file_may_end_in_padding_or_another_image(decode, encoded):
    content = encoded(PIXELS, "PPM")
    for ending in (b"\n", bytes(100), content):
        assert np.array_equal(decode(content + ending, "x"), PIXELS)
    assert decode(b"P5 2 1 255\r\n\x07", "x").tolist() == [[10, 7]]


def tiff(pixels, bits, changes):
    """One row of two pixels."""
    tags = {256: 2, 257: 1, 258: bits, 262: 1, 273: 8, 279: len(pixels)} | changes
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, tags[tag]) for tag in sorted(tags))
    start = struct.pack("<4sI", b"II*\0", 8 + len(pixels))
    return start + pixels + struct.pack("<H", len(tags)) + entries + bytes(4)


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (tiff(bytes(12), 16, {262: 2, 277: 3, 284: 2}), "colour in planes"),
        (tiff(bytes(2), 8, {339: 2}), "signed 8-bit"),
        (tiff(bytes(8), 32, {262: 0, 339: 3}), "white stored as 0"),
    ],
)
def test_tiff_files_that_pillow_gets_wrong_are_refused(decode, content, kind):
    with pytest.raises(FacebenchError, match=kind):
        decode(content, "x")


def test_sixteen_bit_colour_keeps_its_low_bytes(decode):
    values = np.array([[[100, 200, 300], [4000, 5000, 65535]]])
    header = struct.pack(">IIBBBBB", 2, 1, 16, 2, 0, 0, 0)
    pixels = zlib.compress(b"\0" + values.astype(">u2").tobytes())
    chunks = (b"IHDR" + header, b"IDAT" + pixels, b"IEND")
    png = b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each))
        for each in chunks
    )
    ppm = b"P6 2 1 65535\n" + values.astype(">u2").tobytes()
    for content in (png, ppm, tiff(values.astype("<u2").tobytes(), 16, {262: 2, 277: 3})):
        assert np.allclose(decode(content, "x", color=True), values / 257)
        assert np.allclose(decode(content, "x"), values @ [0.299, 0.587, 0.114] / 257, atol=0.01)


@pytest.mark.parametrize("side", [9_000, 10_000, 100_000])
@pytest.mark.filterwarnings("error")
def test_a_huge_image_is_refused_from_its_header(decode, encoded, side):
    content = bytearray(encoded(PIXELS))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(FacebenchError, match="limit of 80,000,000 pixels"):
        decode(bytes(content), "x")


def test_read_image_names_what_it_cannot_open(write):
    folder = write("a.png", "b.png")
    assert np.array_equal(read_image(folder / "b.png"), np.ones((6, 4)))
    with pytest.raises(FacebenchError, match=r"c\.png: No such file"):
        read_image(folder / "c.png")
    with pytest.raises(FacebenchError, match="not a regular file"):
        read_image(folder)


def test_heic_of_ten_bits_keeps_them(tmp_path):
    pillow_heif = pytest.importorskip("pillow_heif")
    ramp = np.arange(256, 512, dtype=np.uint16) << 6
    pixels = np.broadcast_to(ramp[None, :, None], (64, 256, 3)).copy()
    heif = pillow_heif.from_bytes("RGB;16", (256, 64), pixels.tobytes())
    heif.save(tmp_path / "deep.heic", quality=-1, chroma=444)
    levels = read_image(tmp_path / "deep.heic", color=True)
    assert len(np.unique(levels[0, :, 1])) > 200
    assert levels == pytest.approx(pixels / 257, abs=0.5)
