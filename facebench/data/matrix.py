"""Images or vectors stored as arrays, or as a table of numbers, with their labels and metadata."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facebench.data import limits, lists
from facebench.data.arrays import ARRAY_SUFFIXES, ArrayFile, arrays_in
from facebench.data.decode import IMAGE_SUFFIX, Stored
from facebench.data.faces import SIDES, Faces, Listing, as_text
from facebench.data.files import plain_text
from facebench.data.inventory import Inventory
from facebench.data.labels import (
    ANY_SIDE,
    SIDE_WORDS,
    as_sides,
    by_person,
    counted_labels,
    numeric_order,
    squashed,
    words_in,
)
from facebench.data.sources import ImageSource, Source, check_one_way
from facebench.data.table import NUMBER, Table, names_file, read_table
from facebench.data.unfolding import Order, check_unstriped, counting_axis, unfolded
from facebench.errors import FacebenchError, first_few, suggestion
from facebench.parameters import Count, Size

_IMAGES = (
    *("fea", "images", "x", "faces", "data", "arr0", "embeddings", "features", "vectors"),
    *("image", "imgs", "img", "dat", "set", "samples", ""),
)
_LABELS = (
    *("gnd", "labels", "y", "label", "target", "arr1", "targets", "lab", "person", "persons"),
    *("subject", "subjects", "identity", "identities", "class", "classes", "ids", "id"),
)
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_FEWEST_PIXELS = 16
_LONG_ROW = 256  # An image one pixel thick, and so long, is really a flat row.


class _Rows(NamedTuple):
    values: np.ndarray  # with the images along the first axis
    labels: list[str]
    columns: dict[str, list[str]]  # further values for each image, by heading
    subject: str


class _Part(NamedTuple):
    """The arrays of one side, or of a file that has no sides."""

    side: str | None
    images: str
    labels: str | None
    others: dict[str, str]  # their keys, by the heading that they would have as metadata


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
        values, labels, columns, subject = _read(self, are_images=True)
        if values.dtype == object:
            images = [_as_images(cell[None], self.shape, subject)[0] for cell in values]
        elif values.ndim == 2 or values[0].size == max(values.shape[1:]) >= _LONG_ROW:
            custom: Order = "columns" if self.path.suffix.lower() == ".mat" else "rows"
            images = list(
                unfolded(values.reshape(len(values), -1), self.shape, self.order, custom, subject)
            )
        else:
            stack = _as_images(values, self.shape, subject)
            check_unstriped(stack, subject)
            images = list(stack)
        pictures = [Stored(image, 255 if image.dtype == np.uint8 else None) for image in images]
        if values.dtype == np.uint8 and values.max() == 1:  # black and white, as logical arrays are
            pictures = [Stored(image) for image in images]
        return Inventory(_listing(labels, columns), pictures).take(by_person(labels))


@dataclass(frozen=True)
class Vectors(Source):
    """Features made elsewhere, such as embeddings, in the files of `matrix`. Never altered."""

    path: Path
    images: str | None = None
    labels: str | None = None
    per_person: Count | None = None
    encoding: str = "utf-8-sig"

    def _find(self) -> Inventory:
        values, labels, columns, subject = _read(self, are_images=False)
        if values.dtype == object or sum(length > 1 for length in values.shape[1:]) > 1:
            raise FacebenchError(f"{subject} should have one row of numbers for each image")
        rows = values.reshape(len(values), -1)
        vectors = Faces(
            rows * 1 if rows.dtype == bool else rows, **_listing(labels, columns).arguments()
        )
        return Inventory(vectors, range(len(rows))).take(by_person(labels))

    def _read(self, inventory: Inventory) -> Faces:
        assert isinstance(inventory.listing, Faces)
        return inventory.listing


def holds_numbers(path: Path) -> bool:
    """Whether a text table holds rows of pixels or features, and so is no list of files."""
    try:
        table = read_table(path, "latin-1", lists.HEADINGS, peek=True)
    except FacebenchError:
        return False
    names_files = any(IMAGE_SUFFIX.search(cell) for cells in table.texts.values() for cell in cells)
    return not names_files and len(_numeric_columns(table)) >= _FEWEST_PIXELS


def _listing(labels: list[str], columns: dict[str, list[str]]) -> Listing:
    """A column may give the sides, or the files that the rows came from. The rest is metadata."""
    names, sides = [f"row {position + 1}" for position in range(len(labels))], None
    metadata: dict[str, list[str]] = {}
    for heading, cells in columns.items():
        are_files = squashed(heading).removesuffix("s") in lists.PATH_HEADINGS
        if sides is None and {cell.casefold() for cell in set(cells)} <= SIDE_WORDS.keys():
            sides = as_sides(cells)
        elif are_files or all(IMAGE_SUFFIX.search(cell) for cell in cells):
            names = [cell.replace("\\", "/") for cell in cells]
        else:
            metadata["index_" if heading == "index" else heading] = cells
    return Listing(labels, names, sides, metadata)


def _read(source: Matrix | Vectors, are_images: bool) -> _Rows:
    check_one_way("labels", source.labels, source.per_person)
    path = source.path.expanduser()
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        return _table_rows(path, source)
    arrays = arrays_in(path)
    parts = _parts(arrays, source)
    if len(parts) > 1 and source.per_person:
        raise FacebenchError(f"per_person cannot match the people on the sides of {path}")
    first, *rest = each = [_read_part(arrays, p, source.per_person, are_images) for p in parts]
    if not rest:
        return first
    if odd := [rows for rows in rest if rows.values.shape[1:] != first.values.shape[1:]]:
        raise FacebenchError(f"{first.subject} and {odd[0].subject} hold images of other shapes")
    shared = [heading for heading in first.columns if all(heading in r.columns for r in rest)]
    columns = {"side": [str(p.side) for p, r in zip(parts, each, strict=True) for _ in r.labels]}
    columns |= {heading: [c for rows in each for c in rows.columns[heading]] for heading in shared}
    labels = [label for rows in each for label in rows.labels]
    return _Rows(np.concatenate([rows.values for rows in each]), labels, columns, first.subject)


def _table_rows(path: Path, source: Matrix | Vectors) -> _Rows:
    """A row for each image. Its label is in the row, or in the same row of another table."""
    headings = lists.HEADINGS | {squashed(source.labels or "label")}
    sample = read_table(path, source.encoding, headings, peek=True)
    if not (numeric := _numeric_columns(sample)):
        raise FacebenchError(f"{path} holds no rows of numbers")
    beside = path.parent / (source.labels or "labels.csv")
    if source.per_person or (source.labels and beside.is_file()):
        candidates = []
    elif source.labels:
        candidates = [sample.named("labels", source.labels)]
    else:
        candidates = lists.label_columns(sample, list(sample.texts), _unlike(sample, numeric))
    if not (candidates or source.per_person or (beside.is_file() and beside != path)):
        raise FacebenchError(
            sample.undecided("labels", "data.labels", sorted({numeric[0], numeric[-1]}))
            + ", or to a file of labels. If the rows come person by person, set data.per_person"
        )
    if not (features := _features(sample, [c for c in numeric if c not in candidates])):
        raise FacebenchError(f"{path} has no columns of numbers beside its labels")
    table = read_table(path, source.encoding, headings, features)
    table.check_width()
    values = table.numbers
    for cells in table.texts.values():
        if _SUMMARY.fullmatch(cells[-1]) and cells[-1] not in cells[:-1]:
            raise FacebenchError(f"{path}, line {table.lines[-1]} sums up the others; remove it")
    if source.per_person:
        labels = counted_labels(len(values), source.per_person)
        return _Rows(values, labels, lists.metadata_in(table, table.texts), str(path))
    if not candidates:
        table = read_table(beside, source.encoding, headings)
        if len(table.lines) != len(values):
            raise FacebenchError(
                f"{path} has {len(values)} rows, but {beside} has {len(table.lines)}"
            )
        candidates = [column for column in table.texts if _may_be_labels(table, column)]
    is_chosen = source.labels and table.path == path
    column = candidates[0] if is_chosen else lists.label_column(table, candidates, "data.labels")
    labels = lists.labels_in(table, column)
    if all(_is_whole(label) and not label.isdigit() for label in set(labels)):  # saved as floats
        labels = [str(int(float(label.replace(",", ".")))) for label in labels]
    others = [other for other in table.texts if other != column]
    return _Rows(values, labels, lists.metadata_in(table, others), str(path))


def _numeric_columns(sample: Table) -> list[int]:
    """Under a header, a column with no heading is a row number or a note."""
    return [
        column
        for column, cells in sample.texts.items()
        if (column in sample.header or not sample.header)
        and 2 * sum(1 for cell in cells if NUMBER.fullmatch(cell)) >= len(cells) > 0
    ]


def _unlike(sample: Table, numeric: list[int]) -> list[int]:
    """The columns of text, or else a first or last one of whole numbers among fractions."""
    texts = sorted(set(sample.header or sample.texts) - set(numeric))
    whole = [column for column in numeric if all(map(_is_whole, sample.texts[column]))]
    ends = [
        column
        for column in whole
        if len(set(sample.texts[column])) > 1 and column in (numeric[0], numeric[-1])
    ]
    if sample.header:
        ends = [column for column in ends if not re.search(r"\d", sample.title(column))]
    is_among_fractions = 2 * len(whole) < len(numeric)
    return [c for c in texts if _may_be_labels(sample, c)] or (ends if is_among_fractions else [])


def _may_be_labels(table: Table, column: int) -> bool:
    cells = table.texts[column]
    are_files = column in table.headed(lists.PATH_HEADINGS) or names_file(cells[0])
    return not are_files and not {cell.casefold() for cell in cells} <= SIDE_WORDS.keys()


def _is_whole(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell)) and float(cell.replace(",", ".")).is_integer()


def _features(sample: Table, numeric: list[int]) -> list[int]:
    """Beside columns with numbered headings, one such as `session` is metadata."""
    numbered = [column for column in numeric if re.search(r"\d", sample.title(column))]
    if 2 * len(numbered) < len(numeric):
        return numeric
    if len({re.sub(r"\d+", "", sample.title(column)) for column in numbered}) == 1:
        # Sorting the headings as text puts pixel10 before pixel2.
        numbered.sort(key=lambda column: numeric_order(sample.title(column)))
    return numbered


def _parts(arrays: ArrayFile, source: Matrix | Vectors) -> list[_Part]:
    """A part for each side that the arrays' names give, as trainX does. Else one for the file."""
    if arrays.path.suffix.lower() == ".npy":
        return [_npy_part(arrays, source)]
    by_side: dict[str | None, dict[str, str]] = {None: {}}
    for key in arrays.shapes:
        side, rest = _side_and_rest(key.rpartition(".")[2])
        side = side or _side_and_rest(key.rpartition(".")[0])[0]  # as in train.X
        by_side.setdefault(side, {}).setdefault(rest, key)
    sides = [side for side in SIDES if _usual(_IMAGES, by_side.get(side, {}), arrays)]
    if sides and not (source.images or source.labels or _usual(_IMAGES, by_side[None], arrays)):
        return [_part(arrays, side, by_side[side], source) for side in sides]
    if source.images and (side := _side_and_rest(source.images)[0]) in sides:
        return [_part(arrays, None, by_side[side], source)]
    keys = {squashed(key.rpartition(".")[2]): key for key in reversed(arrays.shapes)}
    part = _part(arrays, None, keys, source)
    others = {key: key for key in arrays.shapes if key not in (part.images, part.labels)}
    if source.images is None:
        _check_none_dropped(arrays, part.images, list(others))
    return [part._replace(others=others)]


def _side_and_rest(key: str) -> tuple[str | None, str]:
    """("train", "x") for an array named `trainX` or `X_train`."""
    if match := re.fullmatch(f"({ANY_SIDE})(.*)|(.*?)({ANY_SIDE})", squashed(key)):
        return SIDE_WORDS[match[1] or match[4]], match[2] or match[3] or ""
    return None, squashed(key)


def _check_none_dropped(arrays: ArrayFile, taken: str, others: list[str]) -> None:
    """Refuse a file with further images and labels, whose names do not give their side."""
    own, shapes = arrays.shapes[taken], {key: arrays.shapes[key] for key in others}
    for images, shape in shapes.items():
        is_alike = _is_matrix(shape) and (shape[1:] == own[1:] or shape[:-1] == own[:-1])
        for labels, other in shapes.items():
            if is_alike and labels != images and other and max(other) in (shape[0], shape[-1]):
                raise FacebenchError(
                    f"{arrays.path} holds {images} and {labels} beside {taken}. If they are "
                    "two sides, name the arrays X_train, y_train, X_test and y_test; to take one "
                    "side, set data.images and data.labels"
                )


def _part(
    arrays: ArrayFile, side: str | None, keys: dict[str, str], source: Matrix | Vectors
) -> _Part:
    matrices = [key for key in keys.values() if _is_matrix(arrays.shapes[key])]
    usual = _usual(_IMAGES, keys, arrays) or (matrices[0] if len(matrices) == 1 else None)
    images, labels = _chosen(arrays, "images", source.images or usual), None
    if not source.per_person:
        labels = _chosen(arrays, "labels", source.labels or _usual(_LABELS, keys, arrays), images)
    others = {heading: key for heading, key in keys.items() if key not in (images, labels)}
    return _Part(side, images, labels, others)


def _npy_part(arrays: ArrayFile, source: Matrix | Vectors) -> _Part:
    """The labels of faces.npy are in, say, faces_target.npy, and those of X.npy in y.npy."""
    images, own = arrays.path.stem, set(words_in(arrays.path.stem))
    if source.per_person:
        return _Part(None, images, None, {})
    words = {key: set(words_in(key)) for key in arrays.shapes}
    shared = {key: len(own & w) for key, w in words.items() if set() < w - own <= set(_LABELS)}
    best = [key for key, count in shared.items() if count == max(shared.values())]
    labels = source.labels or (best[0] if len(best) == 1 else None)
    labels = _chosen(arrays, "labels", labels and labels.removesuffix(".npy"), images)
    return _Part(None, images, labels, {})


def _usual(names: tuple[str, ...], keys: dict[str, str], arrays: ArrayFile) -> str | None:
    filled = (keys[name] for name in names if name in keys)
    return next((key for key in filled if math.prod(arrays.shapes[key]) > 0), None)


def _is_matrix(shape: tuple[int, ...]) -> bool:
    return sum(length > 1 for length in shape) > 1


def _chosen(arrays: ArrayFile, role: str, key: str | None, taken: str | None = None) -> str:
    if key in arrays.shapes:
        return str(key)
    if key is not None:
        nearest = suggestion(key, arrays.shapes)
        raise FacebenchError(f"{role}: {arrays.path} has no array '{key}'; {nearest}")
    free = [f"{k} ({_dimensions(shape)})" for k, shape in arrays.shapes.items() if k != taken]
    advice = [f"set data.{role} to one of: {first_few(free)}"] if free else []
    if role == "labels":
        advice.append(
            "if the images come person by person, set data.per_person to how many each has"
        )
    raise FacebenchError(
        f"cannot tell which array of {arrays.path} holds the {role}; "
        + (". Or, ".join(advice) or "it has no arrays of numbers")
    )


def _dimensions(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))


def _read_part(arrays: ArrayFile, part: _Part, per_person: int | None, are_images: bool) -> _Rows:
    values, subject = arrays.read(part.images), arrays.subject(part.images)
    if values.dtype == object and values.size == max(values.shape, default=0):  # MATLAB cells
        values = values.ravel()
    cells = values if values.dtype == object and values.ndim == 1 else [values]
    if not len(cells) or not all(map(_is_matrix_of_numbers, cells)):
        raise FacebenchError(f"{subject} should be an array of numbers, with a row for each image")
    # MATLAB stacks whole images along the last axis.
    last = values.ndim - 1
    axes = (last, 0) if arrays.path.suffix.lower() == ".mat" and last > 1 else (0, last)
    if part.labels is None:
        labels_by_axis = _counted(values, axes if are_images else (0,), per_person or 1)
    else:
        labels = _as_labels(arrays.read(part.labels), values.shape, arrays.subject(part.labels))
        labels_by_axis = {axis: labels for axis in axes if values.shape[axis] == len(labels)}
        if not labels_by_axis:
            raise FacebenchError(
                f"{subject} is {_dimensions(values.shape)}, but there are {len(labels)} labels"
            )
    axis = counting_axis(values, labels_by_axis) if are_images else min(labels_by_axis)
    labels = labels_by_axis[axis]
    limits.check_limit(len(labels), limits.MAX_ROWS, subject, "rows")
    values = np.moveaxis(values, axis, 0)
    if values.dtype.kind == "f" and not np.isfinite([values.min(), values.max()]).all():
        row = next(row for row, each in enumerate(values, 1) if not np.isfinite(each).all())
        raise FacebenchError(f"{subject} has a value that is not finite in row {row}")
    return _Rows(values, labels, _columns(arrays, part, len(labels)), subject)


def _is_matrix_of_numbers(value: object) -> bool:
    if not isinstance(value, np.ndarray):
        return False
    return value.dtype.kind in "buif" and value.ndim > 1 and value.size > 0


def _counted(values: np.ndarray, axes: tuple[int, ...], per_person: int) -> dict[int, list[str]]:
    """Labels for each axis that may count the images. The likeliest is refused if it cannot."""
    lengths = {axis: values.shape[axis] for axis in axes}
    if values.ndim > 3:  # An axis of 3 holds colours.
        lengths = {axis: length for axis, length in lengths.items() if length > 3} or lengths
    groups = {a: [str(i // per_person) for i in range(length)] for a, length in lengths.items()}
    axis = counting_axis(values, groups)
    return {axis: counted_labels(lengths[axis], per_person)}


def _columns(arrays: ArrayFile, part: _Part, count: int) -> dict[str, list[str]]:
    """The other arrays that have a number or text for each image."""
    columns = {}
    for heading, key in part.others.items():
        if math.prod(arrays.shapes[key]) == max(arrays.shapes[key], default=0) == count:
            try:
                cells = _as_texts(arrays.read(key))
            except FacebenchError:  # Python objects must not block the arrays that matter.
                continue
            if any(cells):
                columns[heading] = cells
    return columns


def _as_labels(array: np.ndarray, images_shape: tuple[int, ...], subject: str) -> list[str]:
    if array.ndim == 2 and min(array.shape) > 1 and array.dtype.kind in "buif":
        for marks in (array == 1, array.T == 1):  # one-hot: a 1 in the column of each row's person
            is_one_hot = (marks.sum(axis=1) == 1).all() and len(np.unique(array)) == 2
            if is_one_hot and len(marks) in images_shape:
                return [str(column + 1) for column in marks.argmax(axis=1)]
    if array.size == 0 or array.size != max(array.shape, default=1):
        raise FacebenchError(
            f"{subject} is {_dimensions(array.shape)}, and should hold one label for each image"
        )
    limits.check_limit(array.size, limits.MAX_ROWS, subject, "values")
    labels = _as_texts(array)
    if "" in labels:
        raise FacebenchError(f"{subject} has no number or text in row {labels.index('') + 1}")
    return labels


def _as_texts(array: np.ndarray) -> list[str]:
    if array.dtype.kind in "iu":
        return list(map(str, array.ravel().tolist()))
    if array.dtype.kind == "U":
        cells = array.ravel().tolist()
        return list(map({cell: _as_text(cell) for cell in set(cells)}.__getitem__, cells))
    return [_as_text(value) for value in array.ravel()]


def _as_text(value: object) -> str:
    """A number or text as text, and "" for anything else."""
    if isinstance(value, np.ndarray) and value.size == 1:  # a MATLAB cell
        value = value.ravel()[0]
    if isinstance(value, np.bool):
        return str(int(value))
    if isinstance(value, str | bytes | np.integer | np.floating):
        return plain_text(as_text(value)).strip()  # MATLAB pads the rows of a char matrix
    return ""


def _as_images(values: np.ndarray, shape: Size | None, subject: str) -> np.ndarray:
    """(n, height, width), with a last axis of 3 if the images are in colour."""
    if values.ndim == 4 and values.shape[1] in (1, 3) and values.shape[3] not in (1, 3):
        values = np.moveaxis(values, 1, 3)  # channels came first
    if values.shape[3:] not in ((), (1,), (3,)):
        raise FacebenchError(
            f"{subject} holds arrays of {_dimensions(values.shape[1:])}, "
            "which are neither grey nor RGB images"
        )
    height, width = values.shape[1:3]
    if shape not in (None, (width, height)):
        raise FacebenchError(
            f"{subject} already holds images of {width}x{height}; remove data.shape, "
            "and use data.size to resize them"
        )
    return values[..., 0] if values.shape[3:] == (1,) else values
