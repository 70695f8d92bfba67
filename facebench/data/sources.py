"""Where faces come from. A source's fields are its config keys."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from facebench.data.archives import TAR_SUFFIXES
from facebench.data.arrays import ARRAY_SUFFIXES
from facebench.data.faces import Faces
from facebench.data.folder import find_in_folder, is_image
from facebench.data.inventory import Inventory
from facebench.data.lists import find_in_list
from facebench.data.matrix import Choices, find_in_matrix, find_vectors, holds_numbers
from facebench.data.pipeline import ImageSource, Source
from facebench.data.unfolding import Order
from facebench.errors import FacebenchError
from facebench.parameters import Count, Size


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"should be a regular expression, such as '^(.+)_' ({error})") from None
    return pattern


def _one_or_more(value: object) -> object:
    return (value,) if isinstance(value, str) else value


Expression = Annotated[str, AfterValidator(_compiles)]
Globs = Annotated[tuple[str, ...], BeforeValidator(_one_or_more)]


@dataclass(frozen=True)
class Folder(ImageSource):
    """A folder or archive, with a folder for each person or the person in each file name."""

    path: Path
    pattern: Expression | None = None
    include: Globs = ()
    exclude: Globs = ()
    per_person: Count | None = None

    def _find(self) -> Inventory:
        _check_one_way("pattern", self.pattern, self.per_person)
        path = self.path.expanduser()
        return find_in_folder(path, self.pattern, self.per_person, self.include, self.exclude)


@dataclass(frozen=True)
class ImageList(ImageSource):
    """A CSV list of image paths and labels, with optional sides and metadata."""

    path: Path
    path_column: str | None = None
    label_column: str | None = None
    side_column: str | None = None
    encoding: str = "utf-8-sig"
    include: Globs = ()
    exclude: Globs = ()
    per_person: Count | None = None

    def _find(self) -> Inventory:
        _check_one_way("label_column", self.label_column, self.per_person)
        columns = {"path": self.path_column, "label": self.label_column, "side": self.side_column}
        path, filters = self.path.expanduser(), (self.include, self.exclude)
        return find_in_list(path, columns, self.encoding, self.per_person, *filters)


@dataclass(frozen=True)
class Matrix(ImageSource):
    """Images and their labels in a MATLAB, NumPy or HDF5 file, or a CSV table of pixels."""

    path: Path
    images: str | None = None
    labels: str | None = None
    shape: Size | None = None
    order: Order | None = None
    per_person: Count | None = None
    encoding: str = "utf-8-sig"

    def _find(self) -> Inventory:
        _check_one_way("labels", self.labels, self.per_person)
        choices = Choices(self.images, self.labels, self.per_person, self.encoding)
        return find_in_matrix(self.path.expanduser(), choices, self.shape, self.order)


@dataclass(frozen=True)
class Vectors(Source):
    """Features made elsewhere, such as embeddings, in the files of `matrix`. Never altered."""

    path: Path
    images: str | None = None
    labels: str | None = None
    per_person: Count | None = None
    encoding: str = "utf-8-sig"

    def _find(self) -> Inventory:
        _check_one_way("labels", self.labels, self.per_person)
        choices = Choices(self.images, self.labels, self.per_person, self.encoding)
        return find_vectors(self.path.expanduser(), choices)

    def _read(self, inventory: Inventory) -> Faces:
        assert isinstance(inventory.listing, Faces)
        return inventory.listing


def _check_one_way(key: str, value: str | None, per_person: int | None) -> None:
    if value is not None and per_person is not None:
        raise FacebenchError(f"{key} and per_person both say who is who; remove one")


def source_class(path: str | Path) -> type[Folder | ImageList | Matrix]:
    """The kind of source that reads `path`."""
    path = Path(path).expanduser()
    if not path.exists():
        raise FacebenchError(f"there is no folder or file at {path}")
    name = path.name.lower()
    if path.is_dir() or name.endswith((".zip", *TAR_SUFFIXES)):
        return Folder
    if name.endswith(ARRAY_SUFFIXES):
        return Matrix
    if name.endswith((".csv", ".tsv", ".txt")):
        return Matrix if holds_numbers(path) else ImageList
    if is_image(path):
        return Folder
    raise FacebenchError(
        f"{path} is not a face set: give a folder, a zip or tar archive, a .csv, .tsv or .txt "
        f"table, or a file ending in {', '.join(ARRAY_SUFFIXES)} (save a spreadsheet as CSV)"
    )
