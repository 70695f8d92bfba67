"""The one place that checks what was found and loaded, for signs that it was misread."""

import math
import posixpath
import re
import unicodedata
from collections import Counter
from typing import Literal

import numpy as np
import scipy

from facebench.data.copies import LEAST_CORRELATION
from facebench.data.faces import Faces, Listing
from facebench.data.finding.file_names import are_counts, read_with
from facebench.data.finding.people import FEW_PEOPLE
from facebench.data.found import Rivals
from facebench.data.order import numeric_order
from facebench.data.origins import SMALLEST_SIDE
from facebench.errors import FacebenchError, first_few
from facebench.imaging.color import grey

Lookalikes = Literal["refuse", "merge", "keep"]

_MISSING = re.compile(r"nan|inf|null|#?n/a|#[a-z/0]+[!?]", re.IGNORECASE)
_FEWEST_COMPARED, _MOST_COMPARED = 12, 100  # images whose nearest neighbour is looked up
_SAMPLE = 400  # images that are read only to choose the advice in a refusal
_CLEAR, _MARGIN, _TIE = 0.6, 0.4, 0.2  # of agreement between a grouping and the faces


def check_none_missing(found: Listing) -> None:
    """Among numbers, a spreadsheet's mark for a missing value is no person."""
    words = [label for label in found.people if not label.replace(".", "", 1).isdigit()]
    if 0 < len(words) < len(found.people) and all(map(_MISSING.fullmatch, words)):
        name = found.names[found.labels == words[0]][0]
        raise FacebenchError(f"{name} has '{words[0]}' for a label; name its person, or remove it")


def merged_lookalikes(found: Listing, lookalikes: Lookalikes) -> np.ndarray | None:
    """New labels, if some differ only in case or in their separators and are to be merged."""
    first: dict[str, str] = {}
    spelling = {label: first.setdefault(_plain(label), label) for label in found.people}
    if lookalikes == "keep" or len(first) == len(spelling):
        return None
    if lookalikes == "refuse":
        pairs = [f"'{one}' and '{other}'" for other, one in spelling.items() if one != other]
        raise FacebenchError(
            f"some labels differ only in case or punctuation: {first_few(pairs, 3)}. If each such "
            "pair is one person, set data.lookalikes to merge; if it is two, set it to keep"
        )
    return np.array([spelling[label] for label in found.labels.tolist()])


def _plain(label: str) -> str:
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", label).casefold())


def check_brightness(faces: Faces) -> None:
    """8-bit files may hold the top of a deeper image, or 4-bit values."""
    images = faces.images
    if faces.preparation.white is not None or images[0].max() > 15 or images.max() > 15:
        return
    if min(images.shape[1:3]) >= SMALLEST_SIDE and images[0].std() > 0:
        raise FacebenchError(
            f"every image is nearly black, with levels up to {images.max():g} of 255; set "
            "data.white to the value of white, or to 255 if they are meant to be so"
        )


def sample_of(found: Listing) -> list[int]:
    """Enough images to compare groupings by: the first by file name, which share some people."""
    names = [posixpath.basename(name) for name in found.names.tolist()]
    by_name = sorted(range(len(names)), key=lambda position: numeric_order(names[position]))
    return sorted(by_name[:_SAMPLE])


def check_people(faces: Faces, rivals: Rivals) -> None:
    """Refuse labels if the file names hold a grouping that the faces follow better."""
    names = [posixpath.basename(name) for name in faces.names.tolist()]
    readings = {pattern: np.array(read_with(pattern, names)) for pattern in rivals.patterns}
    groupings = {key: groups for key, groups in readings.items() if _differs(groups, faces)}
    if not rivals.doubt:
        groupings = {key: groups for key, groups in groupings.items() if _may_be(groups, faces)}
        if not groupings:
            return
    asked, nearest = _nearest_faces(faces)
    agreement = {key: _agreement(groups, asked, nearest) for key, groups in groupings.items()}
    own = _agreement(faces.labels, asked, nearest)
    # Sessions and collections are alike within themselves too, so a finer grouping need not win.
    better = [
        key
        for key, value in agreement.items()
        if value > max(_CLEAR, max(agreement.values()) - _TIE)
        and (rivals.doubt or value > own + _MARGIN or _is_finer(groupings[key], faces))
    ]
    if not better and (not rivals.doubt or (rivals.faces_may_clear and own > _CLEAR)):
        return
    shown = _shown(faces.labels)
    doubt = rivals.doubt or f"the faces follow the file names, and not the people {shown}"
    advice = "Put each person's images in a folder of their own, or name them in a CSV list"
    if likeliest := next(iter(better or groupings), None):
        people = _shown(groupings[likeliest])
        advice = f"If the people are {people}, set data.pattern to '{likeliest}'"
    raise FacebenchError(
        f"cannot tell who is who: {doubt}. {advice}. "
        f"Only if they really are {shown}, set data.pattern to '{rivals.own_pattern}'"
    )


def _differs(groups: np.ndarray, faces: Faces) -> bool:
    combined = set(zip(groups.tolist(), faces.labels.tolist(), strict=True))
    return not len(combined) == len(faces.people) == len(set(groups.tolist()))


def _may_be(groups: np.ndarray, faces: Faces) -> bool:
    """Fewer groups than people are poses or lightings, unless the people are merely numbers."""
    n_people = len(faces.people)
    are_nearly_single = n_people > 0.9 * len(faces)
    return (
        len(set(groups.tolist())) >= n_people or are_counts(set(faces.people)) or are_nearly_single
    )


def _is_finer(groups: np.ndarray, faces: Faces) -> bool:
    return len(faces.people) <= FEW_PEOPLE and len(set(groups.tolist())) > len(faces.people)


def _shown(labels: np.ndarray) -> str:
    distinct: set[str] = set(labels.tolist())
    return first_few(sorted(distinct, key=numeric_order), 3)


def _nearest_faces(faces: Faces) -> tuple[np.ndarray, np.ndarray]:
    """Some positions, and for each that of the most similar image that is no copy of it."""
    height, width = faces.images.shape[1:3]
    small = faces.images[:, :: math.ceil(height / 24), :: math.ceil(width / 24)]
    # Without their shading, one person's images are nearer than those under one light.
    levels = np.log(grey(small).astype(np.float32).clip(min=0) + 4)
    detail = np.tanh(5 * (levels - scipy.ndimage.uniform_filter(levels, (1, 7, 7))))
    rows = detail.reshape(len(faces), -1)
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-6)
    asked = np.unique(np.linspace(0, len(faces) - 1, _MOST_COMPARED).astype(int))
    correlations = rows[asked] @ rows.T
    correlations[correlations > LEAST_CORRELATION] = -1
    nearest = correlations.argmax(axis=1)
    has_one = correlations[np.arange(len(asked)), nearest] > 0
    return asked[has_one], nearest[has_one]


def _agreement(groups: np.ndarray, asked: np.ndarray, nearest: np.ndarray) -> float:
    """How often the most similar image is in the same group: 0 by chance, and 1 if always."""
    counts = np.array(list(Counter(groups.tolist()).values()))
    chance = (counts * (counts - 1)).sum() / max(1, len(groups) * (len(groups) - 1))
    if len(asked) < _FEWEST_COMPARED or chance == 1:
        return 0.0
    return (np.mean(groups[asked] == groups[nearest]) - chance) / (1 - chance)
