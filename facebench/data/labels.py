"""Labels and the words for sides: their order, and which spellings mean the same."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from facebench.errors import FacebenchError, first_few

Lookalikes = Literal["refuse", "merge", "keep"]

SIDE_WORDS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(
        ["gallery", "enrol", "enroll", "enrolment", "enrollment", "reference"], "gallery"
    ),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing", "probe", "probes", "query", "eval"], "test"),
}
ANY_SIDE = "|".join(sorted(SIDE_WORDS, key=len, reverse=True))

_NUMBER = re.compile(r"([0-9]{1,100})")
_PLAIN_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}")


def numeric_order(text: str) -> tuple[list[str | int], str]:
    """A sort key that puts s2 before s10. Case and leading zeros only break ties."""
    parts = _NUMBER.split(text.casefold())
    parts[1::2] = map(int, parts[1::2])
    return parts, text


def by_person(labels: Sequence[str], first: Sequence[str] = ()) -> list[int]:
    """The positions that put people in numeric order, and keep the order of each one's images.

    People named in `first` lead, in that order.
    """
    if not first and all(map(_PLAIN_NUMBER.fullmatch, labels)):  # Ten times as fast, for millions.
        return np.argsort(np.fromiter(map(int, labels), np.int64), kind="stable").tolist()
    people = dict.fromkeys([*first, *sorted(dict.fromkeys(labels), key=numeric_order)])
    rank = {label: rank for rank, label in enumerate(people)}
    return sorted(range(len(labels)), key=lambda position: rank[labels[position]])


def counted_labels(count: int, per_person: int) -> list[str]:
    """Labels 1, 2 and so on, for images that come person by person."""
    if count % per_person:
        raise FacebenchError(f"per_person is {per_person}, which does not divide {count} images")
    return [str(position // per_person + 1) for position in range(count)]


def spellings(
    labels: Sequence[str], lookalikes: Lookalikes = "refuse", known: Sequence[str] = ()
) -> dict[str, str]:
    """The spelling to use for each label. Lookalikes differ only in case or in their separators.

    A label that is `known` stays as it is, and its lookalikes are merged into it.
    """
    first = {_plain(label): label for label in reversed(known)}
    settled = set(labels if lookalikes == "keep" else known)
    spelling = {
        label: label if label in settled else first.setdefault(_plain(label), label)
        for label in labels
    }
    pairs = [f"'{one}' and '{other}'" for other, one in spelling.items() if one != other]
    if pairs and lookalikes == "refuse":
        raise FacebenchError(
            f"some labels differ only in case or punctuation: {first_few(pairs, 3)}. If each such "
            "pair is one person, set data.lookalikes to merge; if it is two, set it to keep"
        )
    return spelling


def _plain(label: str) -> str:
    if label.isascii() and label.isalnum():
        return label.lower()
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", label).casefold())


def squashed(text: str) -> str:
    """Without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", text.casefold())


def words_in(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def as_sides(words: Iterable[str]) -> list[str]:
    """Where nothing else is there to learn from, the gallery is also what trains."""
    sides = [SIDE_WORDS[word.casefold()] for word in words]
    return sides if "train" in sides else ["train" if s == "gallery" else s for s in sides]
