"""A folder or archive of images: which of its files are faces, and whose."""

import json
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from facebench.data import people
from facebench.data.archives import files_in
from facebench.data.decode import IMAGE_SIGNATURE, IMAGE_SUFFIX, SIGNATURE_BYTES
from facebench.data.files import File, disk_file, is_hidden, plain_text, selected, unwrapped
from facebench.data.inventory import Inventory, in_path_order, inventory_of, without_sides
from facebench.data.labels import counted_labels, numeric_order
from facebench.data.sources import Globs, ImageSource, check_one_way
from facebench.errors import FacebenchError, first_few
from facebench.parameters import Count

# Beside people's folders, this file gives their labels and order: {"folder": "label", ...}.
PEOPLE_FILE = "facebench-people.json"

# Put aside by an added ending, as in 1.pgm.bad. The Yale B sets mark damaged images so.
_PUT_ASIDE = re.compile(IMAGE_SUFFIX.pattern[:-1] + r"[._-][^/]+$|~$|\.(bak|tmp|orig)$", re.I)
_AMBIENT = re.compile(r"(?:^|[/_ -])ambient\.\w+$", re.I)  # Yale B's frames with the flash off


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"should be a regular expression, such as '^(.+)_' ({error})") from None
    return pattern


@dataclass(frozen=True)
class Folder(ImageSource):
    """A folder or archive, with a folder for each person or the person in each file name."""

    path: Path
    pattern: Annotated[str, AfterValidator(_compiles)] | None = None
    include: Globs = ()
    exclude: Globs = ()
    per_person: Count | None = None

    def _find(self) -> Inventory:
        path, pattern, per_person = self.path.expanduser(), self.pattern, self.per_person
        check_one_way("pattern", pattern, per_person)
        everything = [disk_file(plain_text(path.name), path)] if is_image(path) else files_in(path)
        files, skipped = _images_among(everything, path)
        files = [
            files[kept]
            for kept in selected([file.name for file in files], self.include, self.exclude)
        ]
        paths = unwrapped([file.name for file in files])
        folders = [posixpath.dirname(file.name) for file in files]
        inner, sides = without_sides(paths)
        listed = {} if pattern or per_person else _listed_people(everything)
        metadata: dict[str, list[str]] = {}
        if pattern:
            labels, metadata = _by_pattern(paths, pattern)
        elif per_person:
            labels = _by_count(paths, per_person)
        elif listed.keys() >= set(folders):
            labels = [listed[folder] for folder in folders]
        elif any("/" in each for each in inner):
            tops = people.by_folder(inner, inner[0].split("/")[0] != paths[0].split("/")[0])
            labels = [listed.get(folder, top) for folder, top in zip(folders, tops, strict=True)]
        else:
            wrapper = None if sides else posixpath.basename(folders[0])
            labels = people.by_name(inner, wrapper, path.absolute().name)
        inventory = inventory_of(files, labels, sides, metadata, list(listed.values()), skipped)
        return inventory._replace(
            is_guessed=not (pattern or per_person or listed), is_own=bool(listed)
        )


def is_image(path: Path) -> bool:
    return path.is_file() and _is_image(disk_file(path.name, path))


def image_files(folder: str | Path) -> list[Path]:
    """The images under a folder that loading it would take, in numeric order."""
    files, _ = _images_among(files_in(Path(folder)), Path(folder))
    ordered = sorted(files, key=lambda file: numeric_order(file.name))
    return [Path(file.path) for file in ordered]


def _by_pattern(paths: list[str], pattern: str) -> tuple[list[str], dict[str, list[str]]]:
    """The person is the group of that name, or else the first. Other named groups are metadata."""
    expression = re.compile(pattern)
    named = dict(expression.groupindex)
    unnamed = [group for group in range(1, expression.groups + 1) if group not in named.values()]
    person = named.get("person", unnamed[0] if unnamed else min(1, expression.groups))
    texts = paths if "/" in pattern else [posixpath.basename(path) for path in paths]
    matches = [expression.search(text) for text in texts]

    def values(group: int) -> list[str]:
        return [(match and match[group]) or "" for match in matches]

    labels = values(person)
    if missed := [text for text, label in zip(texts, labels, strict=True) if not label]:
        raise FacebenchError(
            f"the pattern '{pattern}' finds no person in {first_few(sorted(missed))}; "
            "change data.pattern, or leave those files out with data.exclude"
        )
    return labels, {key: values(group) for key, group in named.items() if group != person}


def _by_count(paths: list[str], per_person: int) -> list[str]:
    if without_sides(paths)[1]:
        raise FacebenchError(
            "per_person cannot match the people of one side with those of another; "
            "name them in a CSV list, or put each one's images in a folder"
        )
    labels = dict(zip(in_path_order(paths), counted_labels(len(paths), per_person), strict=True))
    return [labels[position] for position in range(len(paths))]


def _images_among(files: list[File], path: Path) -> tuple[list[File], list[str]]:
    """The files that are meant to be faces, whole or not, and the names of the others."""
    results = _results_folders(files)
    visible = (f for f in files if not is_hidden(f.name) and not f.name.startswith(results))
    images = [file for file in visible if _is_image(file)]
    images = [file for file in images if not _is_no_face(file.name)] or images
    skipped = sorted({f.name for f in files if not _is_people_file(f)} - {f.name for f in images})
    if not images:
        raise FacebenchError(
            f"{path} holds no images" + (f", only {first_few(skipped, 4)}" if skipped else "")
        )
    return images, skipped


def _results_folders(files: list[File]) -> tuple[str, ...]:
    """Folders that facebench wrote results to. Their figures are no faces."""
    marks = ("/.facebench", "/study.json")
    names = [file.name for file in files if marks[0] in file.name or marks[1] in file.name]
    hidden = {name.partition(marks[0])[0] for name in names if marks[0] in name}
    studies = {name.removesuffix(marks[1]) for name in names if name.endswith(marks[1])}
    if studies:  # Copying a folder often loses its hidden files.
        studies &= {file.name.removesuffix("/summary.csv") for file in files}
    return tuple(f"{folder}/" for folder in hidden | studies)


def _is_no_face(name: str) -> bool:
    return bool((_AMBIENT if IMAGE_SUFFIX.search(name) else _PUT_ASIDE).search(name))


def _is_image(file: File) -> bool:
    if IMAGE_SUFFIX.search(file.name):
        return True
    try:
        file.size()
    except OSError:  # a pipe, a socket, or a link to nothing
        return False
    return bool(IMAGE_SIGNATURE.match(file.read(SIGNATURE_BYTES)))


def _listed_people(files: list[File]) -> dict[str, str]:
    """The label for each person's folder, by its path, wherever a people file gives one."""
    listed: dict[str, str] = {}
    for file in sorted(filter(_is_people_file, files), key=lambda file: file.name):
        parent, content = file.name.removesuffix(PEOPLE_FILE), file.read()
        try:
            listed |= {parent + name: str(label) for name, label in json.loads(content).items()}
        except (ValueError, AttributeError, RecursionError):
            raise FacebenchError(f"{file.name} is not a JSON map of folder to label") from None
    return listed


def _is_people_file(file: File) -> bool:
    return file.name.rpartition("/")[2] == PEOPLE_FILE and not is_hidden(file.name)
