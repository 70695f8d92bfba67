"""The images behind a study's trials, loaded when first needed."""

import logging
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any

from facebench.data.faces import Faces, Listing
from facebench.data.found import Found
from facebench.data.gaussians import Gaussians
from facebench.data.levels import Scale
from facebench.data.origins import DIGEST_BYTES
from facebench.digests import digest
from facebench.protocols.splits import Split
from facebench.randomness import Draw
from facebench.study.trial import Condition

log = logging.getLogger("facebench")

Dataset = Faces | Gaussians


class Datasets:
    """Loads only the images that a split uses, and each such choice of them once."""

    def __init__(self, model_scale: Scale | None = None) -> None:
        self.model_scale = model_scale  # of the training images, when a model is tested
        self.loaded: dict[Hashable, Dataset] = {}  # by source and choice of images
        self._found: dict[Hashable, Found] = {}  # by source
        self._of_split: dict[Hashable, Dataset] = {}

    def __getitem__(self, condition: Condition) -> Dataset:
        key = (condition.data.source, condition.split)
        if key not in self._of_split:
            self._of_split[key] = self._load(*key)
        return self._of_split[key]

    def sample(self, condition: Condition) -> Faces:
        """The faces or, for drawn data, one draw: every draw has the same labels and names."""
        return _sample(self[condition])

    def listing(self, source: Any) -> Listing:
        """All of a source's images, without reading them."""
        if isinstance(source, Gaussians):
            return _first_draw(source)
        if source not in self._found:
            self._found[source] = source.find()._replace(model_scale=self.model_scale)
        return self._found[source].listing

    @property
    def samples(self) -> list[Faces]:
        """Of all that has been loaded."""
        return [_sample(dataset) for dataset in self.loaded.values()]

    def populations(self, conditions: Sequence[Condition]) -> list[str]:
        """For each, a name that it shares with those in which a label means the same person.

        That is so within one source, and between sources whose shared photographs have the same
        labels. Any others may both number their people from 1.
        """
        sources = {self[each]: each.data.source for each in conditions}
        shown = {data: _labelled_photographs(_sample(data)) for data in sources}
        names: dict[Dataset, str] = {}
        for data, source in sources.items():
            related = (x for x in names if sources[x] == source or _agree(shown[x], shown[data]))
            earlier = next(related, None)
            names[data] = photographs_digest(_sample(data)) if earlier is None else names[earlier]
        return [names[self[each]] for each in conditions]

    def unload(self) -> None:
        for held in (self.loaded, self._found, self._of_split):
            held.clear()

    def _load(self, source: Any, split: Split) -> Dataset:
        if isinstance(source, Gaussians):
            return self.loaded.setdefault(source, source)
        used = split.uses(self.listing(source), None)
        if (key := (source, used.tobytes())) not in self.loaded:
            self.loaded[key] = faces = source.load(lambda _: used, self._found[source])
            log.info("Loaded %s.", faces.describe())
        return self.loaded[key]


def faces_of(dataset: Dataset, draw: Draw) -> Faces:
    return dataset if isinstance(dataset, Faces) else dataset.draw(draw.generator("data"))


def photographs_digest(*samples: Faces) -> str:
    """Equal for the same photographs of the same people, whatever has been done to them."""
    each = (digest(f.labels.tolist(), f.origins[:, :DIGEST_BYTES].tobytes()) for f in samples)
    return digest(sorted(set(each)))[:16]


def earlier_degradation(*samples: Faces) -> str:
    """A digest of what `degrade` did to these images before they were loaded. Empty if nothing."""
    done = {tuple(record.steps for record in faces.records) for faces in samples}
    return digest(sorted(done))[:16] if any(map(any, done)) else ""


def _labelled_photographs(faces: Faces) -> dict[bytes, str]:
    photographs = (origin[:DIGEST_BYTES].tobytes() for origin in faces.origins)
    return dict(zip(photographs, faces.labels.tolist(), strict=True))


def _agree(first: dict[bytes, str], second: dict[bytes, str]) -> bool:
    shared = first.keys() & second.keys()
    return bool(shared) and all(first[photograph] == second[photograph] for photograph in shared)


def _sample(dataset: Dataset) -> Faces:
    return dataset if isinstance(dataset, Faces) else _first_draw(dataset)


@lru_cache(maxsize=8)
def _first_draw(gaussians: Gaussians) -> Faces:
    return faces_of(gaussians, Draw(0, 0))
