"""What `inspect` says of a data set: a screenful of text, and a row for each image."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from facebench.data.duplicates import in_grey, sizes_of
from facebench.data.faces import SIDES, Faces
from facebench.data.labels import numeric_order
from facebench.data.levels import WHITE_16_BIT
from facebench.errors import first_few
from facebench.report.tables import paragraph

_HEADING_WIDTH = 14


def facts_text(facts: Iterable[tuple[str, str]]) -> str:
    """A paragraph for each fact, beside its heading."""
    lines = (f"{name:{_HEADING_WIDTH}}{paragraph(text, _HEADING_WIDTH)}" for name, text in facts)
    return "\n".join(lines)


def facts_of(faces: Faces) -> Iterator[tuple[str, str]]:
    counts = np.bincount(faces.person)
    fewest, most = counts.min(), counts.max()
    each = str(most) if fewest == most else f"{fewest} to {most}"
    singles = f" ({np.sum(counts == 1):,} have only one)" if fewest == 1 < most else ""
    yield "Vectors" if faces.is_vectors else "Images", f"{len(faces):,}"
    yield "People", f"{len(counts):,}, with {each} each{singles}"
    yield "", _counted(dict(zip(faces.people, counts, strict=True)), 60)
    yield "Size", _size(faces)
    yield "Values" if faces.is_vectors else "Levels", _levels(faces)
    sides = Counter([] if faces.sides is None else faces.sides.tolist())
    yield "Sides", _counted({side: sides[side] for side in SIDES if side in sides}) or "none"
    for number, (key, values) in enumerate(faces.metadata.items()):
        distinct = sorted(map(str, set(values)), key=lambda text: numeric_order(text))
        yield (
            "" if number else "Metadata",
            f"{key}: {first_few(text or '(empty)' for text in distinct)}",
        )
    if degraded := sum(bool(record.steps) for record in faces.records):
        yield "Degraded", f"{degraded:,} image(s) were written by `degrade`"
    yield from _duplicates(faces)
    if faces.preparation.align:
        yield "No face", _names(faces.names[faces.faceless])
        yield "Several faces", _names(faces.names[faces.crowded])
    if not faces.is_vectors and len(blank := faces.names[_are_blank(faces) & ~faces.faceless]):
        yield "Blank", _names(blank)
    yield "Skipped", _names(faces.skipped)


def image_rows(faces: Faces) -> dict[str, object]:
    """The columns of a table with a row for each image."""
    height, width = faces.images.shape[1:3]
    columns: dict[str, object] = {
        "image": faces.names,
        "person": faces.labels,
        "side": "" if faces.sides is None else faces.sides,
        "width": width,
        "height": height,
        "mean": [round(float(in_grey(image).mean(dtype=float)), 6) for image in faces.images],
    }
    for key, values in faces.metadata.items():
        while key in columns:
            key += "_"
        columns[key] = values
    return columns


def _counted(counts: Mapping[str, int], most: int = 8) -> str:
    return first_few((f"{name} ({count:,})" for name, count in counts.items()), most)


def _names(names: Iterable[str]) -> str:
    names = list(names)
    return f"{len(names):,}: {first_few(names)}" if names else "none"


def _size(faces: Faces) -> str:
    height, width = faces.images.shape[1:3]
    if faces.is_vectors:
        return f"{width} values each"
    loaded = f"{width}x{height}, {'colour' if faces.images.ndim == 4 else 'grey'}"
    sizes = [size for size in sizes_of(faces.origins).tolist() if size[0]]
    stored = Counter(f"{across}x{down}" for across, down in sizes)
    if set(stored) <= {f"{width}x{height}"}:
        return loaded
    how = "aligned" if faces.preparation.align else "resized"
    return f"{loaded}, {how} from {_counted(dict(stored.most_common()), 4)}"


def _levels(faces: Faces) -> str:
    images, preparation = faces.images, faces.preparation
    text = (
        f"{images.min():.4g} to {images.max():.4g}, with a mean of {images.mean(dtype=float):.4g}"
    )
    scale = preparation.scale
    if scale and tuple(scale) not in ((0, 255), (0, WHITE_16_BIT)):
        return f"{text}; as stored, black is {scale[0]:g} and white is {scale[1]:g}"
    return text


def _are_blank(faces: Faces) -> np.ndarray:
    return np.ptp(faces.images.reshape(len(faces), -1), axis=1) == 0


def _duplicates(faces: Faces) -> Iterator[tuple[str, str]]:
    groups: dict[int, list[int]] = defaultdict(list)
    for position in np.flatnonzero(~faces.faceless).tolist():
        groups[faces.photograph[position]].append(position)
    repeated = [group for group in groups.values() if len(group) > 1]
    if not repeated:
        yield "Duplicates", "none"
        return

    def shown(chosen: list[list[int]]) -> str:
        return first_few((" = ".join(faces.names[group[:4]]) for group in chosen), 10)

    count = sum(len(group) - 1 for group in repeated)
    yield "Duplicates", f"{count:,} image(s) copy another: {shown(repeated)}"
    if mixed := [group for group in repeated if len(set(faces.labels[group])) > 1]:
        yield "", f"{len(mixed):,} photograph(s) are under more than one person: {shown(mixed)}"
