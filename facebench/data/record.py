"""An image's record: what has been done to it since it was a photograph.

The record travels with the image, in memory and in the files that `degrade` writes. So nothing is
done to an image twice, and images under different conditions are never taken as alike.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from facebench.parameters import Positive, Size, Whole

NoiseKey = tuple[str | int, ...]


@dataclass(frozen=True)
class Record:
    n_faces: Whole | None = None  # that alignment found; None if the image is not aligned
    eye_span: Positive | None = None  # between the eyes, as a fraction of the photograph's width
    size: Size | None = None  # that loading resized it to
    steps: tuple[str, ...] = ()  # a tag for each step that `degrade` has put it through

    @property
    def is_aligned(self) -> bool:
        return self.n_faces is not None


UNTOUCHED = Record()


def noise_keys(
    labels: Iterable[str], digests: Iterable[str], records: Iterable[Record]
) -> list[NoiseKey]:
    """For each image, what its random draws are keyed by. No two images have the same key.

    A key comes from the photograph and from what has degraded it so far, so it does not depend on
    the rest of the set, or on the file that the image came in.
    """
    keys, met = [], Counter[NoiseKey]()
    for label, digest, record in zip(labels, digests, records, strict=True):
        key = (*_orl_numbers().get(digest[:8], (label, digest)), *record.steps)
        keys.append((*key, met[key]) if met[key] else key)
        met[key] += 1
    return keys


@cache
def _orl_numbers() -> dict[str, NoiseKey]:
    """ORL's photographs go by their person and place, as in the published results."""
    people = Path(__file__).with_name("orl_digests.txt").read_text("ascii").splitlines()
    return {
        digest: (person, place)
        for person, line in enumerate(people)
        for place, digest in enumerate(line.split())
    }
