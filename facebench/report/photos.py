"""Pictures that show faces: a study's figures of them, and the contact sheet of a data set."""

import posixpath
import re
from pathlib import Path
from typing import TYPE_CHECKING

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Text
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from facebench.errors import FacebenchError
from facebench.report.canvas import Canvas, shortened
from facebench.report.plans import PicturePlan
from facebench.report.tables import printable
from facebench.storage import replacing
from facebench.study.layout import FigureSpec

if TYPE_CHECKING:
    from facebench.data.faces import Faces

FACE = 0.8  # inches wide

MOST_PEOPLE, MOST_IMAGES = 60, 14  # The second is for each person.
_SOFTWARE = "facebench contact sheet"
# In pixels:
_TILE, _GAP, _LINE, _NAMES = 112, 6, 15, 150
_GREY, _RED = "#555555", "#C03000"


def strips(spec: FigureSpec, plan: PicturePlan) -> Canvas:
    count, height, width = plan.panels[0][1]["images"].shape[:3]
    size = (FACE * count, min(2.5, FACE * height / width))
    canvas = Canvas(spec, len(plan.panels), 1, size, is_chart=False)
    for axis, (title, arrays) in zip(canvas.axes, plan.panels, strict=True):
        images = arrays["images"]
        if spec.kind == "vectors":  # Zero is mid grey, and a few large weights may saturate.
            reach = np.quantile(np.abs(images), 0.995, axis=(1, 2), keepdims=True)
            images = 127.5 * (1 + (images / np.maximum(reach, 1e-30)).clip(-1, 1))
        _show(axis, images)
        canvas.label(axis, title)
    return canvas


def mistakes(spec: FigureSpec, plan: PicturePlan) -> Canvas:
    """A panel for each mistake: the probe, whom it shows, and whom it was taken for."""
    height, width = plan.panels[0][1]["images"].shape[1:3]
    size = (3 * FACE, min(2.5, 0.92 * FACE * height / width))
    canvas = Canvas(spec, len(plan.panels), 3, size, is_chart=False)
    room, small = 0.29 * canvas.panel_width, Text(size="small")
    for axis, (title, arrays) in zip(canvas.axes, plan.panels, strict=True):
        images, names = arrays["images"], arrays["names"].tolist()
        step = _show(axis, images)
        roles = zip(
            ("Probe", "Shows", "Taken for"), (name or "nobody" for name in names), strict=True
        )
        labels = [f"{role}\n{_cut(canvas, name, room, small)}" for role, name in roles]
        axis.set_axis_on()
        axis.set_xticks(np.arange(3) * step + images.shape[2] / 2, labels, fontsize="small")
        axis.set(xlim=(-0.12 * step, 3.1 * step), yticks=[], frame_on=False)
        axis.tick_params(length=0, pad=2)
        axis.grid(False)
        canvas.label(axis, title)
    return canvas


def _cut(canvas: Canvas, name: str, room: float, like: Text) -> str:
    stem = re.sub(r"\.[A-Za-z]{3,4}$", "", name)  # An extension says least, so it goes first.
    cuts = (shortened(stem, letters) for letters in range(min(len(stem), 40), 1, -1))
    shorter = (shortened(name, 40), *cuts)
    return next((text for text in shorter if canvas.width_of(text, like) <= room), name[:1])


def _show(axis: Axes, images: np.ndarray) -> int:
    """Side by side. Gives the distance from one to the next, in pixels."""
    if images.max() <= 1 or images.min() < -1:  # Not grey levels any more.
        images = np.interp(images, (images.min(), images.max()), (0, 255))
    margins = [(0, 0)] * images.ndim
    margins[2] = (0, 1 + images.shape[2] // 40)
    spaced = np.pad(images.clip(0, 255).round().astype(np.uint8), margins, constant_values=255)
    # Without resampling, a PDF holds just the images' own pixels.
    axis.imshow(np.hstack(list(spaced)), cmap="gray", vmin=0, vmax=255, interpolation="none")
    axis.set_axis_off()
    return spaced.shape[2]


def check_sheet_target(path: Path) -> None:
    """Only a sheet may be written over."""
    if path.suffix.lower() != ".png":
        raise FacebenchError(f"the sheet is a PNG image, so {path} should end in .png")
    if path.exists():
        with path.open("rb") as file:
            if _SOFTWARE.encode() not in file.read(200):
                raise FacebenchError(f"{path} exists and is no contact sheet; choose another name")


def draw_sheet(faces: "Faces", path: Path) -> None:
    if faces.is_vectors:
        raise FacebenchError("vectors are no images, so there is no sheet to draw")
    people = _evenly(np.arange(len(faces.people)), MOST_PEOPLE)
    rows = [np.flatnonzero(faces.person == person) for person in people]
    scale = _TILE / max(faces.images.shape[1:3])
    height, width = (max(1, round(scale * side)) for side in faces.images.shape[1:3])
    across, down = max(width, 90) + _GAP, height + 2 * _LINE + _GAP
    columns = min(MOST_IMAGES, max(map(len, rows)))
    size = max(600, _NAMES + columns * across), 2 * _LINE + len(rows) * down
    sheet = Image.new("RGB", size, "white")
    write = _Writer(sheet)
    shown = sum(min(len(row), MOST_IMAGES) for row in rows)
    title = f"{shown} of {len(faces)} images, {len(rows)} of {len(faces.people)} people"
    write(title, _GAP, _GAP, sheet.width)
    for number, row in enumerate(rows):
        top = 2 * _LINE + number * down
        write(faces.labels[row[0]], _GAP, top + height // 2 - _LINE, _NAMES - 2 * _GAP)
        write(f"{len(row)} image(s)", _GAP, top + height // 2, _NAMES, _GREY)
        for column, position in enumerate(_evenly(row, MOST_IMAGES)):
            left = _NAMES + column * across
            tile = Image.fromarray(faces.images[position].clip(0, 255).round().astype(np.uint8))
            sheet.paste(tile.resize((width, height), Image.Resampling.BICUBIC), (left, top))
            write(posixpath.basename(faces.names[position]), left, top + height, across - _GAP)
            note, colour = _note(faces, position)
            write(note, left, top + height + _LINE, across - _GAP, colour)
    text = PngImagePlugin.PngInfo()
    text.add_text("Software", _SOFTWARE)
    with replacing(path) as scratch:
        sheet.save(scratch, "PNG", pnginfo=text, compress_level=3)


def _evenly(positions: np.ndarray, most: int) -> np.ndarray:
    return positions[np.unique(np.linspace(0, len(positions) - 1, most).round().astype(int))]


def _note(faces: "Faces", position: int) -> tuple[str, str]:
    faults = {"no face": faces.faceless[position], "copy": faces.photograph[position] != position}
    found = [fault for fault, is_so in faults.items() if is_so]
    side = [] if faces.sides is None else [faces.sides[position]]
    return ", ".join(found + side), _RED if found else _GREY


class _Writer:
    def __init__(self, sheet: Image.Image) -> None:
        self.draw = ImageDraw.Draw(sheet)
        # Pillow's own font lacks most accents and alphabets.
        self.font = ImageFont.truetype(
            Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 11
        )

    def __call__(self, text: str, left: int, top: int, room: int, colour: str = "black") -> None:
        """Names often differ only at their ends, so one that is too long is cut in the middle."""
        text = line = printable(str(text))
        half = min(len(text) // 2, room // 8)
        while half > 1 and (len(line) > room or self.font.getlength(line) > room):
            line, half = f"{text[:half]}…{text[-half:]}", half - 1
        self.draw.text((left, top), line, colour, self.font)
