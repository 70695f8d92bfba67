"""Writing faces as a folder for each person, which `Folder` reads back."""

import base64
import json
import logging
import posixpath
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from facebench.data.decode import IMAGE_SUFFIX, ORIGIN_KEY, RECORD_KEY
from facebench.data.duplicates import SEALED_BYTES
from facebench.data.faces import Faces
from facebench.data.files import cause_of, is_hidden, plain_text
from facebench.data.folder import PEOPLE_FILE
from facebench.data.labels import SIDE_WORDS, numeric_order
from facebench.data.levels import WHITE_16_BIT
from facebench.data.record import Record
from facebench.errors import FacebenchError, first_few
from facebench.progress import progress
from facebench.storage import OWN_FOLDER, StagedFolder

log = logging.getLogger("facebench")

_PORTABLE = re.compile(r"[^\W_]([\w .+-]{0,48}\w)?")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[\d¹²³]) *(\..*)?", re.IGNORECASE)


def write_tree(
    faces: Faces, folder: str | Path, photograph: Callable[[int], np.ndarray] | None = None
) -> None:
    """Write PNG files into a new or empty `folder`: all of them, or none.

    Whole levels and colour take 8 bits, and other grey levels 16. Levels outside 0 to 255 are
    clipped, with a warning. Each file holds its origin and its record. The labels and their order
    are kept in a people file, as a folder name cannot hold every label. If `photograph` gives
    the image that each crop came from, those are written in place of the crops.
    """
    if faces.is_vectors:
        raise FacebenchError("vectors are no images, and cannot be written as such")
    target = StagedFolder(Path(folder).expanduser())
    people = _folder_names(faces.people)
    paths = _file_paths(faces, people)
    clipped = pixels = 0
    try:
        check_unused(target.path)
        with target.locked():
            check_unused(target.path)  # Locking finishes the work of a command that was killed.
            with target.staging() as stage, progress(paths, "Writing", "image") as positions:
                for name in people:
                    (stage / name).mkdir()
                for position in positions:
                    image, record = faces.images[position], faces.records[position]
                    if photograph:
                        image, record = photograph(position), Record(steps=record.steps)
                    pixels += image.size
                    clipped += int(np.count_nonzero((image < -1e-6) | (image > 255 + 1e-6)))
                    _write_png(image, faces.origins[position], record, stage / paths[position])
                (stage / PEOPLE_FILE).write_text(json.dumps(people, indent=1) + "\n", "ascii")
    except OSError as error:
        raise FacebenchError(f"cannot write to {folder}: {cause_of(error)}") from None
    if clipped:
        share = 100 * clipped / pixels
        log.warning("%.2g%% of the pixels lay outside 0 to 255, and were clipped.", share)


def check_unused(folder: Path) -> None:
    """Refuse a target that holds anything, so that nothing is ever written over."""
    if folder.exists() and not folder.is_dir():
        raise FacebenchError(f"{folder} is a file; choose a new or empty folder")
    entries = folder.iterdir() if folder.exists() else ()
    if names := sorted(entry.name for entry in entries if entry.name != OWN_FOLDER):
        raise FacebenchError(f"{folder} holds {first_few(names, 3)}; choose a new or empty folder")


def _write_png(image: np.ndarray, origin: np.ndarray, record: Record, path: Path) -> None:
    steps = WHITE_16_BIT // 255
    fine = (image.astype(np.float64).clip(0, 255) * steps).round().astype(np.uint16)
    is_fine = image.ndim == 2 and (fine % steps).any()  # Pillow writes no 16-bit colour.
    text = PngImagePlugin.PngInfo()
    text.add_text(ORIGIN_KEY, base64.b64encode(origin[:SEALED_BYTES].tobytes()))
    text.add_text(RECORD_KEY, json.dumps(vars(record)))
    pixels = fine if is_fine else (fine / steps).round().astype(np.uint8)
    Image.fromarray(pixels).save(path, pnginfo=text)


def _is_portable(name: str) -> bool:
    """Whether every file system, and `Folder`, would take `name` as it is."""
    special = _WINDOWS_DEVICE.fullmatch(name) or is_hidden(name) or name.casefold() in SIDE_WORDS
    return bool(_PORTABLE.fullmatch(name)) and not special and name == plain_text(name)


def _folder_names(labels: list[str]) -> dict[str, str]:
    """The label for each folder name. A name is its label where that is safe."""
    people, taken = {}, {PEOPLE_FILE}
    for number, label in enumerate(labels, 1):
        name = label
        if not _is_portable(name) or name.casefold() in taken:
            # No portable name has brackets, so this one is free.
            name = f"{re.sub('[^A-Za-z0-9]', '', label)[:30] or 'person'}({number})"
        people[name] = label
        taken.add(name.casefold())
    return people


def _file_paths(faces: Faces, people: dict[str, str]) -> dict[int, str]:
    """A path for each image: under its own name if that keeps the order, and numbered if not."""
    paths: dict[int, str] = {}
    for person, folder in enumerate(people):
        positions = np.flatnonzero(faces.person == person).tolist()
        stems = [IMAGE_SUFFIX.sub("", posixpath.basename(faces.names[i])) for i in positions]
        files = [f"{stem}.png" for stem in stems]
        distinct = len({file.casefold() for file in files}) == len(files)
        if not (
            distinct and all(map(_is_portable, stems)) and files == sorted(files, key=numeric_order)
        ):
            files = [f"{number + 1}.png" for number in range(len(files))]
        paths |= {i: f"{folder}/{file}" for i, file in zip(positions, files, strict=True)}
    return paths
