"""Finding faces of any size and orientation, with the YuNet network (Wu, Peng and Yu 2023).

YuNet knows upright faces of about 20 to 300 pixels. So it searches a small copy of the image,
turned if need be, and then looks at the face closely, upright and at a fixed size. A face that
fills its image fools it at any angle, so such a tight crop is given a margin.
"""

from dataclasses import dataclass, replace
from math import hypot, sqrt
from typing import Any

import numpy as np

from facebench.networks.align import MOST_SAMPLES, SIDE, TEMPLATE, Similarity
from facebench.networks.download import YUNET, borrowed, network_file, opencv

SMALLEST_SIDE, COARSE_SIDE, FINE_SIDE = 96, 192, 1280  # of the copies that are searched
CLOSE_SIDE, CLOSE_ZOOM = 128, 0.7  # a close look shows a crop, a little smaller, with a margin
MOST_LOOKS = 3
TIGHT = 0.7  # A face fills its image if it has this share of the diagonal.
TIGHT_SIDE, MARGIN_SIDE = 96, 160  # of a tight crop's copy, without its margin and with it
MID_GREY = 128
SETTLED_TILT, SAME_TILT = np.radians([4, 20])
QUARTER_TURNS, OTHER_TURNS = (0, 90, 270, 180), (45, 315, 135, 225)

FOUND = 0.6  # Below this score, it is no face.
CLEAR = 0.85  # It is a face, though it may be turned.
SURE = 0.91  # Most clear faces reach this score, and faces that are upside down do not.
UPRIGHT_FAVOUR = 0.75  # Most photographs are upright, so the doubt of that reading is discounted.

_idle: dict[bool, list[Any]] = {False: [], True: []}


@dataclass(frozen=True, eq=False)
class Face:
    """Its points are complex numbers, as in `align`."""

    outline: np.ndarray  # the four corners of its box, which turns with the face
    landmarks: np.ndarray
    score: float

    @property
    def centre(self) -> complex:
        return (self.outline[0] + self.outline[2]) / 2

    @property
    def diagonal(self) -> float:
        return 2 * abs(self.outline[0] - self.centre)

    def fills(self, image: np.ndarray) -> bool:
        return self.score >= CLEAR and self.diagonal >= TIGHT * hypot(*image.shape[:2])

    def overlaps(self, other: "Face") -> bool:
        return abs(self.centre - other.centre) < 0.3 * max(self.diagonal, other.diagonal)

    def before(self, mapping: Similarity) -> "Face":
        return Face(mapping.undone(self.outline), mapping.undone(self.landmarks), self.score)


def find_faces(image: np.ndarray, thorough: bool = False) -> list[Face]:
    """The faces in a grey or RGB uint8 image, the most prominent first.

    Unless `thorough`, the search ends once the most prominent face is sure, and only that face
    is looked at closely.
    """
    side = _side(image)
    coarse = min(max(side, SMALLEST_SIDE), COARSE_SIDE)
    faces = _in_best_turn(image, coarse / side, QUARTER_TURNS + OTHER_TURNS)
    is_settled = bool(faces) and (faces[0].score >= SURE or faces[0].fills(image))
    if side > 1.5 * coarse and (thorough or not is_settled):
        finer = _in_best_turn(image, min(1, FINE_SIDE / side), QUARTER_TURNS)
        if is_settled:
            finer = [face for face in finer if not face.overlaps(faces[0])]
        faces = _by_prominence(_distinct(faces + finer), image)
    if thorough:
        faces[1:] = [_looked_at_closely(face, image) or face for face in faces[1:]]
    return faces


def _side(image: np.ndarray) -> float:
    """That of a square of the same area or, for a very thin image, a share of its length."""
    height, width = image.shape[:2]
    return max(sqrt(height * width), max(height, width) / 4)


def _doubt(face: Face, angle: int) -> float:
    return (1 - face.score) * (UPRIGHT_FAVOUR if angle == 0 else 1)


def _in_best_turn(image: np.ndarray, scale: float, angles: tuple[int, ...]) -> list[Face]:
    """The faces at the angle that leaves the least doubt of the most prominent one."""
    height, width = image.shape[:2]
    if min(height, width) * scale < 1:
        return []
    # Averaging every pixel of a large image would take longer than the search.
    step = max(1, int(1 / (MOST_SAMPLES * scale)))
    with opencv() as cv2:
        method, rest = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR, scale * step
        small = cv2.resize(image[::step, ::step], None, fx=rest, fy=rest, interpolation=method)
    shrinking = Similarity(scale, (rest - 1) / 2 * (1 + 1j))
    best, least_doubt = [], 1.0
    for angle in angles:
        faces = _by_prominence([face.before(shrinking) for face in _turned(small, angle)], image)
        if not faces:
            continue
        sighted, close = faces[0], _looked_at_closely(faces[0], image)
        if sighted.fills(image) and (close is None or close.score < SURE):
            with_margin = _sighted_with_margin(small)
            sighted = with_margin.before(shrinking) if with_margin else sighted
            return [_in_tight_crop(sighted, close, image), *faces[1:]]
        faces[0] = close or sighted
        if faces[0].score >= SURE:
            return faces
        if (doubt := _doubt(faces[0], angle)) < least_doubt:
            best, least_doubt = faces, doubt
    return best


def _sighted_with_margin(image: np.ndarray) -> Face | None:
    """The face of a tight crop, at the angle that leaves the least doubt."""
    height, width = image.shape[:2]
    centre, new_centre = complex(width - 1, height - 1) / 2, (MARGIN_SIDE - 1) / 2 * (1 + 1j)
    best, least_doubt = None, 1.0
    for angle in QUARTER_TURNS + OTHER_TURNS:
        factor = TIGHT_SIDE / _side(image) * np.exp(1j * np.radians(angle))
        framing = Similarity(factor, new_centre - factor * centre)
        for face in _upright(framing.view(image, MARGIN_SIDE, MARGIN_SIDE)):
            if (doubt := _doubt(face, angle)) < least_doubt:
                best, least_doubt = face.before(framing), doubt
    return best


def _in_tight_crop(sighted: Face, close: Face | None, image: np.ndarray) -> Face:
    """The `close` look, if it bears the sighting out. Or else another, on plain grey.

    Repeated edge pixels make streaks, which can hide a face that reaches the edges.
    """
    if close and close.score >= CLEAR:
        between = Similarity.between(close.landmarks, sighted.landmarks)
        if abs(np.angle(between.factor)) < SAME_TILT:
            return close
    face = _looked_at_closely(sighted, image, fill=MID_GREY) or sighted
    return replace(face, score=max(face.score, sighted.score))


def _turned(image: np.ndarray, angle: int) -> list[Face]:
    """The faces that are upright once the image is turned by this many degrees."""
    if angle == 0:
        return _upright(image)
    height, width = image.shape[:2]
    turn = np.exp(1j * np.radians(angle))
    corners = turn * np.array([0, width - 1, (height - 1) * 1j, width - 1 + (height - 1) * 1j])
    turning = Similarity(turn, -complex(corners.real.min(), corners.imag.min()))
    view = turning.view(image, round(np.ptp(corners.real)) + 1, round(np.ptp(corners.imag)) + 1)
    return [face.before(turning) for face in _upright(view)]


def _looked_at_closely(face: Face, image: np.ndarray, fill: int | None = None) -> Face | None:
    """None if it is not seen there. YuNet underrates a tilt, so it looks until the face settles."""
    targets = (TEMPLATE - SIDE / 2 * (1 + 1j)) * CLOSE_ZOOM + CLOSE_SIDE / 2 * (1 + 1j)
    close = None
    for _ in range(MOST_LOOKS):
        closing = Similarity.between(face.landmarks, targets)
        seen = _upright(closing.view(image, CLOSE_SIDE, CLOSE_SIDE, fill))
        same = [other for other in (each.before(closing) for each in seen) if other.overlaps(face)]
        if not same:
            break
        close = face = max(same, key=lambda other: other.score)
        tilt = np.angle(Similarity.between(face.landmarks, targets).factor / closing.factor)
        if abs(tilt) < SETTLED_TILT:
            break
    return close


def _by_prominence(faces: list[Face], image: np.ndarray) -> list[Face]:
    """Large, central and clear faces first. One in a corner counts a third of its size."""
    middle = complex(image.shape[1], image.shape[0]) / 2

    def prominence(face: Face) -> float:
        return face.score * face.diagonal / (1 + 2 * abs(face.centre - middle) / abs(middle))

    return sorted(faces, key=prominence, reverse=True)


def _distinct(faces: list[Face]) -> list[Face]:
    """The best-scoring sighting of each face."""
    kept: list[Face] = []
    for face in sorted(faces, key=lambda face: -face.score):
        if not any(face.overlaps(other) for other in kept):
            kept.append(face)
    return kept


def _upright(image: np.ndarray) -> list[Face]:
    """What the network finds in the image as it is."""
    # Close looks have networks of their own, because a change of the input's size costs time.
    copies = _idle[image.shape[:2] == (CLOSE_SIDE, CLOSE_SIDE)]
    with opencv() as cv2, borrowed(copies, _yunet) as network:
        bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR if image.ndim == 3 else cv2.COLOR_GRAY2BGR)
        network.setInputSize((image.shape[1], image.shape[0]))
        _, rows = network.detect(bgr)
    faces = []
    for row in () if rows is None else rows.astype(np.float64):
        start, extent, *landmarks = row[0:14:2] + 1j * row[1:14:2]
        outline = start + np.array([0, extent.real, extent, extent.imag * 1j])
        faces.append(Face(outline, np.array(landmarks), row[14]))
    return faces


def _yunet() -> Any:
    content = np.fromfile(network_file(YUNET), np.uint8)
    with opencv() as cv2:
        size = (COARSE_SIDE, COARSE_SIDE)
        return cv2.FaceDetectorYN.create("onnx", content, np.empty(0, np.uint8), size, FOUND)
