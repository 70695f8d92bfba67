"""Keeping bystanders out of training: a person's photographs must agree on whom they show."""

import logging
from dataclasses import replace

import numpy as np

from facebench.data.faces import Faces
from facebench.errors import first_few
from facebench.model.images import ImageSet
from facebench.networks.embed import SFace
from facebench.protocols.folds import Fold

log = logging.getLogger("facebench")

# SFace's cosine between two faces of one person is seldom below this, and between two people seldom
# above it.
AGREEMENT = 0.3


def without_bystanders(images: ImageSet, fold: Fold) -> tuple[ImageSet, Fold]:
    """Each fitted photograph of several faces gives the one that its person's others show too.

    If it has no such face, it is left out. Probes take no part, and keep their most prominent face.
    """
    faces = images.faces
    if not faces.crowded.any():
        return images, fold
    fitted = fold.seen
    fitted = fitted[~faces.faceless[fitted]]
    chosen, is_kept = {}, np.ones(len(faces), bool)
    for person in np.unique(faces.person[fitted[faces.crowded[fitted]]]):
        photographs = fitted[faces.person[fitted] == person].tolist()
        for position, face in zip(photographs, _own_faces(faces, photographs), strict=True):
            if face is None:
                is_kept[position] = False
            elif face > 0:
                chosen[position] = faces.other_faces[position][face - 1]
    if not is_kept.all():
        log.warning(
            "Left out %s: none of its several faces is like its person's other photographs.",
            first_few(faces.names[~is_kept]),
        )
    if chosen:
        images = replace(images, faces=faces.with_other_faces(chosen))
    return images, fold.keeping(is_kept)


def _own_faces(faces: Faces, photographs: list[int]) -> list[int | None]:
    """Which face is the person's in each of their photographs, if any is."""
    if len(photographs) == 1:
        return [0]
    embeddings = [
        SFace().transform(np.array([faces.images[at], *faces.other_faces[at]]))
        for at in photographs
    ]

    def matches(face: np.ndarray) -> list[int | None]:
        cosines = [rows @ face for rows in embeddings]
        return [int(each.argmax()) if each.max() > AGREEMENT else None for each in cosines]

    def support(found: list[int | None]) -> tuple[int, int, int]:
        """The person is in most photographs; in a tie, alone in most, and then foremost in most."""
        shown = [at for at, face in zip(photographs, found, strict=True) if face is not None]
        return len(shown), int(np.sum(~faces.crowded[shown])), found.count(0)

    best = max((matches(face) for rows in embeddings for face in rows), key=support)
    return [face if faces.crowded[at] else 0 for at, face in zip(photographs, best, strict=True)]
