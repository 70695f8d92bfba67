"""Which kind of source reads a path."""

from pathlib import Path

from facebench.data.archives import TAR_SUFFIXES
from facebench.data.arrays import ARRAY_SUFFIXES
from facebench.data.folder import Folder, is_image
from facebench.data.lists import ImageList
from facebench.data.matrix import Matrix, holds_numbers
from facebench.errors import FacebenchError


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
