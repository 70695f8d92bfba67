"""A trial: which images, what happens to them, and which model. The images load on demand."""

import logging
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, fields
from functools import cache, lru_cache
from math import sqrt
from typing import Any, Literal, NamedTuple

import numpy as np

from facebench import catalog
from facebench.data.duplicates import DIGEST_BYTES
from facebench.data.faces import Faces, Listing
from facebench.data.inventory import Inventory
from facebench.data.preparation import EYE_SPAN, Picture
from facebench.data.sources import Gaussians
from facebench.digests import digest
from facebench.imaging.camera import Camera
from facebench.model.images import Chain, ImageSet, chain
from facebench.model.intake import Intake
from facebench.model.photographs import ALIGN
from facebench.model.recipe import Candidates, Ensemble
from facebench.model.steps import Step, Steps, plain_steps
from facebench.protocols.splits import Split
from facebench.randomness import Draw
from facebench.study.questions import Labels

log = logging.getLogger("facebench")
Dataset = Faces | Gaussians
Stage = Literal["crop", "photograph"]  # what is degraded, if faces are searched for


class Data(NamedTuple):
    source: Any  # one of catalog.SOURCES, or faces in memory
    people: int | None


class DegradeStages(NamedTuple):
    all: Steps = ()
    train: Steps = ()  # for the gallery too
    test: Steps = ()
    at_size: tuple[int, int] | None = None  # the size of image that its lengths are meant for
    stage: Stage = "crop"

    @property
    def steps(self) -> Steps:
        return self.all + self.train + self.test

    def scale(self, faces: Faces) -> float:
        """How many of these images' pixels span one pixel of `at_size`."""
        if self.at_size is None:
            return 1
        return sqrt(np.prod(faces.images.shape[1:3]) / np.prod(self.at_size))

    def of_training(self, faces: Faces) -> Chain:
        return self._chain("train", faces)

    def of_testing(self, faces: Faces) -> Chain:
        return self._chain("test", faces)

    def plain(self) -> dict[str, Any]:
        stages = {name: plain_steps(getattr(self, name)) for name in ("all", "train", "test")}
        return stages | {"at_size": self.at_size, "stage": self.stage}

    def scaled(self, stage: str, faces: Faces) -> Steps:
        factor = self.scale(faces)
        steps = tuple(step.at_scale(factor) for step in getattr(self, stage))
        degrades_crops = faces.preparation.align and not self._degrades_photographs(faces)
        return tuple(map(_for_crops, steps)) if degrades_crops else steps

    def _degrades_photographs(self, faces: Faces) -> bool:
        return self.stage == "photograph" and faces.photographs is not None

    def _chain(self, side: str, faces: Faces) -> Chain:
        steps = chain("all", self.scaled("all", faces)) + chain(side, self.scaled(side, faces))
        if not (steps and self._degrades_photographs(faces)):
            return steps
        search = Step(ALIGN, {"same_face": side == "train", "scales": self.at_size is not None})
        return steps + chain("align", (search,))


def _for_crops(step: Step) -> Step:
    """A camera need not be told where the eyes of an aligned face are."""
    if step.kind.maker is not Camera or step.parameters["eye_span"]:
        return step
    return Step(step.kind, step.parameters | {"eye_span": EYE_SPAN})


@dataclass(frozen=True, kw_only=True)
class Condition:
    """All of a trial but its model."""

    labels: Labels = field(compare=False)
    data: Data
    split: Split
    degrade: DegradeStages = field(default=DegradeStages())
    seed: int = 0
    repeats: int = 1

    def plain(self) -> dict[str, Any]:
        """Its settings, with every default written out."""
        return {
            "labels": self.labels,
            "data": _plain_section(self.data.source) | {"people": self.data.people},
            "split": _plain_section(self.split),
            "degrade": self.degrade.plain(),
            "seed": self.seed,
            "repeats": self.repeats,
        }

    @property
    def needs_photographs(self) -> bool:
        """Whether something is done to them before faces are searched for."""
        return self.degrade.stage == "photograph"

    def probes(self, images: ImageSet, positions: np.ndarray) -> ImageSet:
        """These of the images, degraded as test images are, and in their tracks."""
        degraded = images.at(positions).then(self.degrade.of_testing(images.faces))
        return degraded.in_tracks(self.split.track_of(images.faces))

    @property
    def is_drawn(self) -> bool:
        """Whether each repeat draws new data."""
        return isinstance(self.data.source, Gaussians)


@dataclass(frozen=True, kw_only=True)
class Trial(Condition):
    model: Candidates | Ensemble
    angle_to: Step | None = None  # a projection to fit beside the model's, and compare it with

    @property
    def needs_photographs(self) -> bool:
        return super().needs_photographs or bool(self.model.restoring_steps)

    @property
    def steps(self) -> set[Step]:
        return {*self.degrade.steps, *self.model.steps, *filter(None, [self.angle_to])}

    def plain(self) -> dict[str, Any]:
        return super().plain() | {"model": self.model.plain()}


def _plain_section(section: Any) -> dict[str, Any]:
    kinds = (catalog.SOURCES | catalog.SPLITS).items()
    class_name = type(section).__name__
    names = (name for name, address in kinds if address.endswith(f":{class_name}"))
    settings = {each.name: getattr(section, each.name) for each in fields(section)}
    return {"kind": next(names, class_name), **settings}


class Datasets:
    """Loads only the images that a split uses, and each such choice of them once."""

    def __init__(self, model: Intake | None = None) -> None:
        self.model = model  # what a saved model takes, if the images are for one
        self.loaded: dict[Hashable, Dataset] = {}  # by source and choice of images
        self._found: dict[Hashable, Inventory] = {}  # by source
        self._of_split: dict[Hashable, Dataset] = {}

    def __getitem__(self, condition: Condition) -> Dataset:
        key = (condition.data.source, condition.split)
        if key not in self._of_split:
            self._of_split[key] = self._load(*key)
        dataset = self._of_split[key]
        is_wanted = condition.needs_photographs or (self.model and self.model.restore)
        if is_wanted and isinstance(dataset, Faces) and dataset.photographs is None:
            dataset.photographs = self._photographs(*key)
        return dataset

    def sample(self, condition: Condition) -> Faces:
        """The faces or, for drawn data, one draw: every draw has the same labels and names."""
        return _sample(self[condition])

    def listing(self, source: Any) -> Listing:
        """All of a source's images, without reading them."""
        if isinstance(source, Gaussians):
            return _first_draw(source)
        if source not in self._found:
            scale = self.model and self.model.preparation.scale
            self._found[source] = source.find()._replace(model_scale=scale)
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
        shown = cache(lambda data: _labelled_photographs(_sample(data)))
        names: dict[Dataset, str] = {}
        for data, source in sources.items():
            related = (x for x in names if sources[x] == source or _agree(shown(x), shown(data)))
            earlier = next(related, None)
            names[data] = photographs_digest(_sample(data)) if earlier is None else names[earlier]
        return [names[self[each]] for each in conditions]

    def unload(self) -> None:
        for held in (self.loaded, self._found, self._of_split):
            held.clear()

    def _photographs(self, source: Any, split: Split) -> list[Picture] | None:
        if not getattr(source, "align", False):
            return None
        used = np.flatnonzero(split.uses(self.listing(source), None))
        return source.photographs(self._found[source].take(used))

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
    return digest(sorted({faces.identity for faces in samples}))[:16]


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
