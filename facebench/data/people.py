"""Whom each file shows: its folder, or the start of its name.

Where that reading could merge or split people, it is refused with the pattern that decides.
"""

import math
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np
import scipy

from facebench.data.decode import IMAGE_SUFFIX
from facebench.data.duplicates import LEAST_CORRELATION
from facebench.data.faces import Faces
from facebench.data.inventory import side_named
from facebench.data.labels import numeric_order, squashed
from facebench.errors import FacebenchError, first_few
from facebench.imaging.operation import grey

_FIRST_FOLDER, _LAST_FOLDER = "^([^/]+)/", "([^/]+)/[^/]+$"
_WHOLE_NAME, _BUT_LAST_WORD = r"^(.+?)(?:\.\w+)?$", r"^(.+?)(?:[ _.-]+[^ _.-]+)?\.\w+$"
_GAP = "[ _.-]+"
_NUMBERED = (
    r"^(\D*\d+)(?:[ _.-]+\S|\()",  # subject01.happy, s1_2, M-001-01
    r"^(\D*[^\d _.(-])[ _.(-]*\d+\)?$",  # Ada_King_0001, ada2, ada (2)
)
_FROM_A_CAMERA = re.compile(
    r"(?:^|[ _.-])(?:19|20)\d\d[_.-]?[01]\d[_.-]?[0-3]\d|^_?(?:IMG|DSC[NF]?|PXL)[_-]?\d{4}"
)
_NOBODY = re.compile(  # words for collections and conditions
    r"(?:my|all|new|old|raw|cropped|aligned|faces?)?"
    r"(?:set|subset|part|fold|batch|data|dataset|database|db|trn|tst|learn|known|unknown"
    r"|males?|females?|men|women|images?|imgs?|photos?|faces|pictures|pic|pxl|screenshot"
    r"|clip|video|vid|take|seq|sequence|shot|frame|scene|session|sess|day|cam|camera|pose|view"
    r"|light|lighting|illum|happy|sad|angry|anger|neutral|normal|smile|smiling|fear|disgust"
    r"|surprised?|wink|sleepy|glasses|left|right|up|down|front|frontal|profile)\d*"
)
_FEW_FOLDERS = 8  # So few may be sessions or collections, under any name.
_MOST_OF_ONE = 50  # More images under one name are likelier a numbered set than one person's.
_SAMPLE = 2000  # names


def by_folder(paths: list[str], has_sides_above: bool) -> list[str]:
    """The top folder is the person. The paths are without wrappers and sides."""
    if loose := sorted(path for path in paths if "/" not in path):
        raise FacebenchError(
            f"some images lie beside people's folders instead of in them: {first_few(loose)}. "
            "Move them, leave them out with data.exclude, or name people with data.pattern"
        )
    labels = [path.partition("/")[0] for path in paths]
    people = set(labels)
    # Val and Dev are people's names too.
    if sides := sorted(each for each in people if side_named(each) not in ("", "val")):
        beside = f", but lies beside {_shown(people - {*sides})}" if people - {*sides} else ""
        raise FacebenchError(
            f"the folder {sides[0]} looks like one side of a split, and not like a person"
            f"{beside}; move the folders, or leave some out with data.exclude"
        )
    with_images = {path.partition("/")[0] for path in paths if path.count("/") == 1}
    if deep := min((path for path in paths if path.split("/")[0] not in with_images), default=""):
        first, *_, last, name = deep.split("/")
        folders = {_FIRST_FOLDER: first, _LAST_FOLDER: last}
        likely = [key for key, folder in folders.items() if name.startswith(folder)]
        likely = likely or [key for key, folder in folders.items() if not _are_nobody([folder])]
        raise FacebenchError(
            f"cannot tell which folder names the person in {deep}; set data.pattern to "
            + ", or to ".join(f"'{key}' if it is {folders[key]}" for key in likely or folders)
        )
    names = [posixpath.basename(path) for path in paths]
    own = _LAST_FOLDER if has_sides_above else _FIRST_FOLDER
    if _are_nobody(people):
        doubt = f"the folders {_shown(people)} look like collections, and not like people"
        raise _unclear(doubt, labels, own, _groupings(names, labels))
    if len(people) <= _FEW_FOLDERS and not _are_echoed(labels, names):
        usual = [_numbered_person(_stem(name)) for name in names]
        repeats = len(set(zip(labels, usual, strict=True))) <= len(names) / 2  # within a folder
        finer = {
            pattern: groups
            for pattern, groups in _groupings(names, labels).items()
            if len(set(groups)) > len(people)
            and (_lie_within(groups, labels) or (repeats and groups == usual))
        }
        if finer:
            doubt = f"the file names show more people than the folders {_shown(people)}"
            raise _unclear(doubt, labels, own, finer)
    return labels


def by_name(names: list[str], wrapper: str | None, given: str) -> list[str]:
    """For files in one folder within the one `given`. With a folder a side, `wrapper` is None."""
    stems = [_stem(name) for name in names]
    numbered = [_numbered_person(stem) for stem in stems]
    people = set(numbered)
    plain = _plain_people({s for s in stems if s not in people and not re.search(r"\d", s)}, names)
    # subject01.gif, beside subject01.happy, is not the first image of "subject".
    labels = [s if s in people else plain.get(s, n) for s, n in zip(stems, numbered, strict=True)]
    people = set(labels) - {""}
    if len(people) < 2 and len(names) < _MOST_OF_ONE:  # One person needs a folder that says so.
        if wrapper and not _are_nobody([wrapper]):
            return [wrapper] * len(names)
        if all(labels) and squashed(labels[0]) == squashed(given) and not _are_nobody(people):
            return labels
    others = _groupings(names, labels)
    if "" in labels or len(people) < 2:
        nameless = [name for name, label in zip(names, labels, strict=True) if not label]
        counting = "If they are numbered person by person, set data.per_person to how many each has"
        raise FacebenchError(
            f"cannot tell who is in {_shown(nameless or names)}. {_advice(others)}. "
            + ("" if wrapper is None else f"{counting}. ")
            + "If the names say who in another way, set data.pattern"
        )
    if doubt := _doubt(labels, stems, others):
        raise _unclear(doubt, labels, _pattern_giving(labels, names), others)
    return labels


def check_against_faces(faces: Faces) -> None:
    """Refuse guessed labels if images that look alike share another part of their names."""
    labels, names = faces.labels.tolist(), [posixpath.basename(name) for name in faces.names]
    is_flat = all(map(str.startswith, names, labels))
    if len(faces) < 12 or not (is_flat or len(faces.people) <= 30):
        return
    # Fewer groups than people are poses or lightings, unless the people are merely numbers.
    fewest = 2 if is_flat and all(map(str.isdigit, labels)) else len(faces.people)
    others = {p: g for p, g in _groupings(names, labels).items() if len(set(g)) >= fewest}
    if is_flat and len(faces.people) == len(faces):  # The first letters may be all, as in adasad.
        others = {pattern: _read(pattern, names) for pattern in ("^(..)", "^(...)")}
    if not others:
        return
    pairs = _most_alike(faces)
    best = max(others, key=lambda pattern: _agreement(others[pattern], pairs))
    if _agreement(others[best], pairs) > max(0.6, _agreement(labels, pairs) + 0.4):
        own = _pattern_giving(labels, names) if is_flat else _LAST_FOLDER
        doubt = "images that look alike share another part of their names"
        raise _unclear(doubt, labels, own, {best: others[best]})


def _stem(name: str) -> str:
    return IMAGE_SUFFIX.sub("", name)


def _numbered_person(stem: str) -> str:
    person = next((match[1] for rule in _NUMBERED if (match := re.match(rule, stem))), "")
    camera = _FROM_A_CAMERA.search(stem)
    if camera and camera.start() < len(person):  # A date, or a camera's count, is nobody.
        return "" if _are_nobody([stem[: camera.start()]]) else stem[: camera.start()]
    return person


def _plain_people(stems: set[str], names: list[str]) -> dict[str, str]:
    """A name with no number is whole, as Ann_Lee is, unless its ending recurs, as in ada_happy."""
    split = {stem: re.fullmatch(rf"(.+?){_GAP}([^ _.-]+)", stem) for stem in stems}
    starts = {stem: parts[1] if parts else stem for stem, parts in split.items()}
    if len({re.split(_GAP, stem)[0] for stem in stems}) == len(stems):
        return {stem: stem for stem in stems}
    endings = Counter(parts[2] for parts in split.values() if parts)
    if all(count > 1 or _are_nobody([ending]) for ending, count in endings.items()):
        return starts
    first_words = "^([^ _.-]+)"
    shortened = {first_words: _read(first_words, names)}
    raise _unclear("some names start alike, and may be one person's", stems, _WHOLE_NAME, shortened)


def _doubt(labels: list[str], stems: list[str], others: dict[str, list[str]]) -> str:
    """Why the starts of the names may be something else than people."""
    people = set(labels)
    if others and not _form_groups(labels) and len(people) >= 0.9 * len(labels) >= 5:
        return "the file names make nearly every image a person of its own"
    if _are_nobody(people) and not (others and all(map(str.isdigit, next(iter(others.values()))))):
        return "the names do not look like people's"
    if _are_crossed(people):
        return "the names look like two things combined, such as a person and a mood"
    if all(map(str.isdigit, people)):
        endings = [stem.removeprefix(label) for stem, label in zip(stems, labels, strict=True)]
        are_padded = any(len(label) > 1 and label.startswith("0") for label in people)
        words = [g for g in others.values() if all(w.isalpha() for w in g) and len(g[0]) > 2]
        if not (are_padded or _form_groups(endings)) or any(
            not _lie_within(labels, groups) for groups in words
        ):
            return "the numbers that start the names may be ages or counts"
    return ""


def _are_nobody(labels: Collection[str]) -> bool:
    return 2 * sum(1 for label in labels if _NOBODY.fullmatch(squashed(label))) > len(labels)


def _are_echoed(labels: list[str], names: list[str]) -> bool:
    return all(squashed(label) in squashed(name) for label, name in zip(labels, names, strict=True))


def _are_crossed(labels: set[str]) -> bool:
    """Whether nearly every first part comes with every last part, as in ada_happy and bo_sad."""
    parts = [re.split(_GAP, label) for label in labels]
    firsts, lasts = {each[0] for each in parts}, {each[-1] for each in parts}
    is_coded = all(len(first) == 1 for first in firsts)  # AR's people are M-001 and W-001
    if min(map(len, parts)) < 2 or min(len(firsts), len(lasts)) < 2 or is_coded:
        return False
    return _are_nobody(lasts) or len(labels) > 0.75 * len(firsts) * len(lasts)


def _lie_within(groups: list[str], labels: list[str]) -> bool:
    return len(set(zip(groups, labels, strict=True))) == len(set(groups))


def _form_groups(values: list[str]) -> bool:
    return sum(count for count in Counter(values).values() if count > 1) >= 0.8 * len(values)


def _groupings(names: list[str], labels: list[str]) -> dict[str, list[str]]:
    """The other parts of the names that could be the person, by pattern, the likeliest first."""
    sample = sorted(names)[:_SAMPLE]
    if any(map(_FROM_A_CAMERA.search, sample[:20])):
        return {}
    # A character that only some names have is part of a word, as in A-010 beside A+010.
    gap = "".join(mark for mark in " _.-" if mark == "." or all(mark in n for n in sample))
    fewest = min(len(re.split(f"[{gap}]+", _stem(name))) for name in sample)
    patterns = [f"^{f'[^{gap}]+[{gap}]+' * place}([^{gap}]+)" for place in range(fewest)]
    if all(usual := [_numbered_person(_stem(name)) for name in sample]):
        patterns.insert(0, _pattern_giving(usual, sample))
    patterns += [r"^(\D*\d+)", r"^(\d+[A-Za-z]+)", r"^(\D+)"]  # of 001A02, 1a000 and ada1
    readings = {pattern: _read(pattern, names) for pattern in patterns}
    return {
        pattern: groups
        for pattern, groups in readings.items()
        if all(groups)
        and len(set(groups)) > 1
        and _form_groups(groups)
        and not _are_nobody(set(groups))
        and not (_lie_within(groups, labels) and _lie_within(labels, groups))
    }


def _pattern_giving(labels: list[str], names: list[str]) -> str:
    """A value of data.pattern that reads these labels from the names."""
    length = max(len(re.split(_GAP, label)) for label in labels[:_SAMPLE])
    simplest = f"^([^ _.-]+{f'{_GAP}[^ _.-]+' * (length - 1)})"
    patterns = (simplest, r"^(.+?)[ _.(-]*\d*\)?\.\w+$", _NUMBERED[0], _BUT_LAST_WORD)
    fitting = (each for each in patterns if _read(each, names[:_SAMPLE]) == labels[:_SAMPLE])
    return next(fitting, simplest)


def _read(pattern: str, names: list[str]) -> list[str]:
    return [match[1] if match else "" for match in map(re.compile(pattern).search, names)]


def _unclear(
    doubt: str, labels: Iterable[str], own_pattern: str, others: dict[str, list[str]]
) -> FacebenchError:
    return FacebenchError(
        f"cannot tell who is who: {doubt}. {_advice(others)}. "
        f"If they really are {_shown(labels)}, set data.pattern to '{own_pattern}'"
    )


def _advice(others: dict[str, list[str]]) -> str:
    for pattern, groups in others.items():
        return f"If the people are {_shown(groups)}, set data.pattern to '{pattern}'"
    return "Put each person's images in a folder of their own, or name them in a CSV list"


def _shown(labels: Iterable[str]) -> str:
    distinct = set(labels)
    return first_few(sorted(distinct, key=numeric_order), 3)


def _most_alike(faces: Faces) -> np.ndarray:
    """Up to 100 pairs: an image, and the most similar one that is no copy of it."""
    height, width = faces.images.shape[1:3]
    small = faces.images[:, :: math.ceil(height / 24), :: math.ceil(width / 24)]
    # Without their shading, one person's images are nearer than those under one light.
    levels = np.log(grey(small).astype(np.float32).clip(min=0) + 4)
    detail = np.tanh(5 * (levels - scipy.ndimage.uniform_filter(levels, (1, 7, 7))))
    rows = detail.reshape(len(faces), -1)
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-6)
    asked = np.unique(np.linspace(0, len(faces) - 1, 100).astype(int))
    correlations = rows[asked] @ rows.T
    correlations[correlations > LEAST_CORRELATION] = -1
    return np.c_[asked, correlations.argmax(axis=1)][correlations.max(axis=1) > 0]


def _agreement(groups: list[str], pairs: np.ndarray) -> float:
    """How often both images of a pair are in one group: 0 by chance, and 1 if always."""
    counts = np.array(list(Counter(groups).values()))
    chance = (counts * (counts - 1)).sum() / (len(groups) * (len(groups) - 1))
    if len(pairs) < 12 or chance == 1:
        return 0.0
    first, second = np.array(groups)[pairs].T
    return (np.mean(first == second) - chance) / (1 - chance)
