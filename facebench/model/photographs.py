"""Steps that act on a whole photograph, before its face is searched for.

In a chain of steps, an `Align` step marks the search. What comes before it is done to the
photograph, and what comes after it to the crop.
"""

from collections.abc import Sequence

import numpy as np

from facebench.data.decode import Stored
from facebench.data.faces import Faces
from facebench.data.preparation import ENOUGH_PIXELS, EYE_SPAN, crops_of
from facebench.errors import FacebenchError
from facebench.imaging.camera import Camera
from facebench.imaging.operation import ImageOperation, grey, rgb
from facebench.imaging.restore import Restoration
from facebench.model.steps import Kind, Role, Step, Steps

SAME_CROP = 0.5  # the correlation of two crops of one face, of which one is degraded


class Align(ImageOperation):
    """Finds a face and crops it. The crop is black if there is none.

    It takes the most prominent face or, with `same_face`, the one that the image showed before.
    With `scales`, the lengths of the steps before it are in the crop's pixels.
    """

    def __init__(self, same_face: bool = False, scales: bool = False) -> None:
        self.same_face = same_face
        self.scales = scales


ALIGN = Kind("align", Align, is_built_in=True)


def altered(
    faces: Faces, position: int, steps: Steps, generators: Sequence[np.random.Generator]
) -> tuple[Stored, np.ndarray]:
    """One photograph before and after `steps`, without the last of them, which is the search."""
    assert faces.photographs is not None
    *before, search = steps
    # Lengths in pixels are those of the file, which must then be decoded whole.
    has_lengths = any(getattr(step.kind.maker, "pixel_lengths", ()) for step in before)
    name, enough = faces.names[position], None if has_lengths else ENOUGH_PIXELS
    photograph = faces.preparation.levels(faces.photographs[position], name, enough)

    image, span = photograph.values, faces.records[position].eye_span
    for step, generator in zip(before, generators, strict=False):
        if search.make().scales and span:
            step = step.at_scale(span * image.shape[1] / (EYE_SPAN * faces.images.shape[2]))
        image = applied(step, image, generator, span)
    return photograph, image


def found_anew(
    faces: Faces, position: int, steps: Steps, generators: Sequence[np.random.Generator]
) -> np.ndarray:
    """The crop that one photograph gives after `steps`, of which the last is the search."""
    # The loaded crops may all be grey only because no face was found for them.
    in_channels = rgb if faces.preparation.color else grey
    align, name = steps[-1].make(), faces.names[position]
    loaded = in_channels(faces.images[position][None])[0]
    photograph, image = altered(faces, position, steps, generators)
    if np.array_equal(image, photograph.values):
        return loaded
    if photograph.record.is_aligned:
        raise FacebenchError(f"{name} is an aligned crop, so its face cannot be searched for again")

    found = crops_of(image, thorough=align.same_face).crops
    crops = [in_channels(faces.preparation.finished(crop)[None])[0] for crop in found]
    if align.same_face and faces.crowded[position]:
        crops = [crop for crop in crops if _correlation(crop, loaded) > SAME_CROP]
        crops.sort(key=lambda crop: -_correlation(crop, loaded))
    return crops[0] if crops else np.zeros_like(loaded)


def applied(
    step: Step,
    image: np.ndarray,
    generator: np.random.Generator | None = None,
    eye_span: float | None = None,
) -> np.ndarray:
    operation = step.make()
    if isinstance(operation, Restoration):
        return operation.restored(image)
    if isinstance(operation, Camera) and generator:  # The frame stays as small as it was saved.
        return operation.frame(image, generator, operation.eye_span or eye_span)
    if Role.RANDOM in step.kind.roles:
        return operation.transform(image[None], [generator])[0]
    return operation.transform(image[None])[0]


def _correlation(image: np.ndarray, other: np.ndarray) -> float:
    return float(np.corrcoef(image.ravel(), other.ravel())[0, 1])
