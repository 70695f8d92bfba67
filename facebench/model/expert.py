"""An expert is one fitted recipe. A model has one, or several whose scores it fuses."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facebench.imaging.cues import Cues
from facebench.methods.distances import cosines
from facebench.model.embedding import Embedding
from facebench.model.image_sets import ImageSet
from facebench.model.matching import Matcher
from facebench.model.recipe import Rounds
from facebench.model.steps import Kind, Step, Steps
from facebench.networks.embed import Onnx, SFace

log = logging.getLogger("facebench")

CHECKED_IMAGES = 200
_CUES = Step(Kind("cues", Cues), {})


@dataclass(frozen=True, eq=False)
class Expert:
    name: str  # empty in a model that has no other
    augment: Rounds  # the copies with which an image is enrolled
    embedding: Embedding
    matcher: Matcher

    def scores(self, images: ImageSet) -> np.ndarray:
        return self.matcher.scores(self.embedding.features(images))

    @property
    def steps(self) -> Steps:
        """From a prepared image to its scores."""
        learnt = (link.step for link in self.embedding.learnt)
        return (*self.embedding.operations, *learnt, self.matcher.step)

    @property
    def network(self) -> str:
        """The kind of pretrained network whose embeddings are its features, if there is one."""
        kinds = [step.kind for step in self.steps[:-1]]
        return kinds[-1].name if kinds and kinds[-1].maker in (SFace, Onnx) else ""


def check_network(expert: Expert, gallery: ImageSet) -> None:
    """Point out a user's network whose embeddings do not tell the gallery's people apart.

    A network that is given levels on the wrong scale runs without complaint.
    """
    operations = expert.embedding.operations
    networks = [step for step in operations if step.kind.maker is Onnx]
    if not networks:
        return
    sample = gallery.at(gallery.positions[:CHECKED_IMAGES])
    person, rows = sample.faces.person[sample.positions], sample.pixels(operations)
    has_mate = np.bincount(person)[person] > 1
    if has_mate.any():
        nearest = (cosines(rows, rows) - 2 * np.eye(len(rows))).argmax(axis=1)
        share = np.mean((person[nearest] == person)[has_mate])
        is_blind = share < 0.5
        evidence = f"only {share:.0%} of their images are most like another of the same person"
    else:
        typical = np.median(cosines(rows, rows)[np.triu_indices(len(rows), 1)])
        is_blind = typical > 0.9
        evidence = f"different people typically have a cosine of {typical:.2f}"
    if is_blind:
        log.warning(
            "%s cannot tell the training people apart: %s. Check its preset, or its mean, scale "
            "and channels, and whether it expects data.align.",
            Path(networks[0].parameters["path"]).name,
            evidence,
        )


def cues_of(images: ImageSet) -> np.ndarray:
    """What a fusion is told of each image."""
    return images.pixels((_CUES,))
