"""The images that a model was fitted to, so that it is never tested on one of them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from facebench.data.copies import copies_among
from facebench.data.duplicates import widened
from facebench.data.faces import Faces
from facebench.data.origins import exact_origins
from facebench.protocols.folds import Fold

_ARRAYS = ("origins", "names", "labels", "are_enrolled")


@dataclass(frozen=True, eq=False)
class SeenImages:
    origins: np.ndarray
    names: np.ndarray
    labels: np.ndarray
    are_enrolled: np.ndarray  # The rest only taught the features, or set the threshold.
    are_as_loaded: bool = False  # whether origins were taken after data.size, and not before

    @classmethod
    def of(cls, faces: Faces, fold: Fold) -> Self:
        seen = np.unique(np.r_[fold.train, fold.gallery, fold.validation])
        are_enrolled = np.isin(seen, fold.gallery)
        return cls(faces.origins[seen], faces.names[seen], faces.labels[seen], are_enrolled)

    def only(self, kept: np.ndarray) -> Self:
        return self.from_plain(self.plain() | {name: getattr(self, name)[kept] for name in _ARRAYS})

    def joined(self, other: Self) -> Self:
        sides = [each.plain() | {"origins": widened(each.origins)} for each in (self, other)]
        both = {name: np.concatenate([side[name] for side in sides]) for name in _ARRAYS}
        return self.from_plain(self.plain() | both)

    def twins(self, faces: Faces, positions: np.ndarray) -> dict[int, str]:
        """For each of these images that copies a seen one, that one's name."""
        copies = copies_among(faces.origins, self.origins)
        if self.are_as_loaded:
            copies |= copies_among(exact_origins(faces.fingerprints), self.origins)
        # Degraded images have no thumbnails, so a near copy is known through its exact twin.
        of_photograph = {faces.photograph[at]: twin for at, twin in copies.items()}
        return {
            at: str(self.names[copies.get(at, of_photograph[faces.photograph[at]])])
            for at in positions.tolist()
            if faces.photograph[at] in of_photograph
        }

    def plain(self) -> dict[str, Any]:
        return vars(self)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        return cls(**plain)
