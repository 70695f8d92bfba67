"""Naming the people in images, and telling whether two images show one person."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from facebench.data.faces import Faces, check_scale
from facebench.data.folder import image_files
from facebench.data.preparation import Prepared, Search, every_face
from facebench.data.video import frames_of, is_video
from facebench.errors import FacebenchError, blaming_methods, first_few
from facebench.model.file import open_model
from facebench.model.model import NO_THRESHOLD, Model
from facebench.model.plugins import Plugins
from facebench.model.thresholds import FALSE_ACCEPT_RATE
from facebench.networks.download import NetworkUnavailable
from facebench.parameters import Count, Fraction, converted
from facebench.progress import progress
from facebench.protocols.folds import spread
from facebench.storage import PathLike, user_path

log = logging.getLogger("facebench")

Image = PathLike | np.ndarray

MATCH_COLUMNS = ["image", "rank", "person", "score", "decision"]
MOST_FRAMES = 100  # of a track, at even steps. More add time, and next to nothing else.
FACE_COLUMNS = ["face", "left", "top", "width", "height"]


def identify(
    model: PathLike | Model,
    images: Image | Sequence[Image] | Faces,
    *,
    top: int = 3,
    false_accept_rate: float | None = None,
    all_faces: bool = False,
    track: bool = False,
    plugins: Plugins = (),
) -> pd.DataFrame:
    """The `top` matches for each image, and its `decision`: the person, or "" for a stranger.

    `images` are files, folders or arrays. By default, 1% of strangers are taken for someone. A file
    that cannot be used is left out, and named in a warning and in the table's `attrs["failed"]`.

    With `track`, each folder, video file or stack of arrays shows one person, and gets one answer.
    """
    model, top = open_model(model, plugins), converted(top, Count, "top")
    rate = converted(false_accept_rate, Fraction | None, "false_accept_rate")
    if all_faces and not model.intake.preparation.align:
        raise FacebenchError("--all-faces needs a model that was trained with data.align")
    if track and (all_faces or isinstance(images, Faces)):
        raise FacebenchError(
            "--track takes folders, videos or stacks of arrays, without --all-faces"
        )
    reader = _Reader(model, all_faces)
    with blaming_methods():
        if track:
            scores, decisions = _decided_tracks(model, reader.tracks_in(images), rate)
        else:
            scores, decisions = _decided(model, reader.faces_in(images), rate)
    if reader.failures and not reader.places:
        raise FacebenchError("\n".join(reader.failures.values()))
    reader.report()
    rows = [
        (name, *match, decision, *box)
        for (name, box), row, decision in zip(reader.places, scores, decisions, strict=True)
        for match in _matches(row, model.people, top)
    ]
    table = pd.DataFrame(rows, columns=MATCH_COLUMNS + FACE_COLUMNS * all_faces)
    table.attrs["failed"] = list(reader.failures)
    return table.astype(dict.fromkeys(FACE_COLUMNS * all_faces, "Int64"))


@dataclass(frozen=True)
class Verification:
    """True if the two images show the same person."""

    likeness: float  # -inf if an image shows no face
    threshold: float

    @property
    def same(self) -> bool:
        return self.likeness > self.threshold

    def __bool__(self) -> bool:
        return self.same


def verify(
    model: PathLike | Model,
    first: Image,
    second: Image,
    *,
    false_accept_rate: float = FALSE_ACCEPT_RATE,
    plugins: Plugins = (),
) -> Verification:
    """Whether two images show one person, who need not be enrolled."""
    model = open_model(model, plugins)
    rate = converted(false_accept_rate, Fraction, "false_accept_rate")
    if model.thresholds is None:
        raise FacebenchError(NO_THRESHOLD)
    reader = _Reader(model, all_faces=False)
    names = [_name(image, number) for number, image in enumerate((first, second), start=1)]
    reader.check_scale([first, second])
    with blaming_methods():
        pair = [
            next(model.batches(reader.read(*each)))
            for each in zip((first, second), names, strict=True)
        ]
        threshold = model.thresholds.for_pair(pair, rate)
        faceless = [
            name
            for name, one in zip(names, pair, strict=True)
            if model.thresholds.turns_away(one)[0]
        ]
        if faceless:
            log.warning("There is no face in %s.", first_few(faceless))
            return Verification(-np.inf, threshold)
        reader.report()
        return Verification(float(model.likeness.between(*pair)[0, 0]), threshold)


def _decided(
    model: Model, faces: Iterator[Prepared] | Faces, rate: float | None
) -> tuple[np.ndarray, list[str]]:
    if model.thresholds is None and rate is None:
        log.warning("No decisions are made: %s.", NO_THRESHOLD)
        scores = model.scores(faces)
        return scores, [""] * len(scores)
    rate = FALSE_ACCEPT_RATE if rate is None else rate
    matches = model.matches(faces)
    return matches.scores, model.decisions(matches, rate).tolist()


def _decided_tracks(
    model: Model, tracks: Iterator[tuple[str, list[Prepared]]], rate: float | None
) -> tuple[np.ndarray, list[str]]:
    scores, decisions = [], []
    for name, frames in tracks:
        matches = model.matches(frames)
        pooled = model.pooled(matches, np.zeros(len(frames), int))
        if model.shows_several_people(frames, matches):
            log.warning("The frames of %s show different people, so it is named as nobody.", name)
            pooled.scores[:] = pooled.likeness[:] = -np.inf
        scores.append(pooled.scores[0])
        decisions += model.decisions(pooled, FALSE_ACCEPT_RATE if rate is None else rate).tolist()
    return np.array(scores), decisions


def _matches(scores: np.ndarray, people: list[str], top: int) -> list[tuple[int, str, float]]:
    if scores.max() == -np.inf:  # An image with no face still gets a row.
        return [(1, "", np.nan)]
    best = np.argsort(-scores, kind="stable")[:top]
    return [(rank, people[column], scores[column]) for rank, column in enumerate(best, start=1)]


def _name(image: Image, number: int) -> str:
    return str(image) if isinstance(image, PathLike) else f"image {number}"


@dataclass
class _Reader:
    """Gives faces one at a time, and notes where each came from and what went wrong."""

    model: Model
    all_faces: bool
    places: list[tuple[str, tuple]] = field(default_factory=list)  # a name, and any FACE_COLUMNS
    failures: dict[str, str] = field(default_factory=dict)
    n_faces: dict[str, int | None] = field(default_factory=dict)

    def faces_in(self, images: Image | Sequence[Image] | Faces) -> Iterator[Prepared] | Faces:
        if isinstance(images, Faces) and not self.all_faces:
            self.places = [(name, ()) for name in images.names.tolist()]
            return images
        if isinstance(images, Faces):
            return self._each(list(zip(images.images, images.names.tolist(), strict=True)))
        given: Any = [images] if self._is_one(images) else images
        files = [each for image in given for each in self._within(image)]
        self.check_scale(files)
        return self._each([(each, _name(each, number)) for number, each in enumerate(files, 1)])

    def tracks_in(self, images: Any) -> Iterator[tuple[str, list[Prepared]]]:
        is_one = isinstance(images, PathLike | np.ndarray)
        given = progress([images] if is_one else images, "Identifying", "track")
        for number, track in enumerate(given, start=1):
            name = str(track) if isinstance(track, PathLike) else f"track {number}"
            if frames := self._frames(track, name):
                self.places.append((name, ()))
                if all(frame.record.n_faces == 0 for frame in frames):
                    self.n_faces[name] = 0
                yield name, frames

    def _frames(self, track: Any, name: str) -> list[Prepared]:
        own = _Reader(self.model, all_faces=False, failures=self.failures)
        if not (isinstance(track, PathLike) and is_video(user_path(track))):
            frames = [track] if self._is_one(track) else track
            files = [each for frame in frames for each in self._within(frame)]
            self.check_scale(files)
            sample = (files[at] for at in spread(np.arange(len(files)), MOST_FRAMES))
            return list(own._each([(each, _name(each, 1)) for each in sample]))
        try:
            return [own.read(frame, name)[0] for frame in frames_of(user_path(track), MOST_FRAMES)]
        except NetworkUnavailable:
            raise
        except FacebenchError as error:
            self.failures[name] = str(error)
            return []

    def check_scale(self, images: Sequence[Image]) -> None:
        if self.model.size[1] > 1:
            check_scale(np.asarray(each) for each in images if not isinstance(each, PathLike))

    def read(self, image: Image, name: str) -> list[Prepared]:
        intake = self.model.intake
        boxes: list[tuple] = [()]
        if self.all_faces:
            faces, boxes = self._every_face(image)
        elif isinstance(image, PathLike):
            faces = [intake.preparation.read(user_path(image), intake.restorer)]
        else:
            faces = [intake.taken(image)]
        intake.check_size(faces[0].image.shape[1::-1], name)
        self.places += [(name, box) for box in boxes]
        self.n_faces[name] = faces[0].record.n_faces
        return faces

    def report(self) -> None:
        for cause in self.failures.values():
            log.warning("Left out: %s", cause)
        if faceless := [name for name, count in self.n_faces.items() if count == 0]:
            log.warning("There is no face in %s.", first_few(faceless, 20))
        if crowded := [name for name, count in self.n_faces.items() if count and count > 1]:
            log.info("Took the most prominent of several faces in %s.", first_few(crowded, 20))

    def _is_one(self, images: object) -> bool:
        if not isinstance(images, np.ndarray) or images.dtype.kind in "UO":
            return isinstance(images, PathLike)
        if self.model.size[1] == 1:  # ready-made features
            return images.ndim == 1
        return images.ndim == 2 or images.shape[2:] == (3,)

    def _within(self, image: Image) -> Sequence[Image]:
        """The images under a folder, or else the image itself."""
        if not isinstance(image, PathLike) or not user_path(image).is_dir():
            return [image]
        try:
            return image_files(user_path(image))
        except FacebenchError as error:
            self.failures[str(image)] = str(error)
            return []

    def _each(self, named: list[tuple[Image, str]]) -> Iterator[Prepared]:
        for image, name in progress(named, "Identifying", "image"):
            try:
                yield from self.read(image, name)
            except NetworkUnavailable:
                raise
            except FacebenchError as error:
                if not isinstance(image, PathLike):
                    raise
                self.failures[name] = str(error)

    def _every_face(self, image: Image) -> tuple[list[Prepared], list[tuple]]:
        preparation, restorer = self.model.intake.preparation, self.model.intake.restorer
        whole = preparation.read_whole(user_path(image)) if isinstance(image, PathLike) else image
        whole = np.asarray(whole)
        if not (found := every_face(restorer(whole) if restorer else whole)):
            return [preparation.of_search(Search([]))], [(None,) * 5]
        faces = [preparation.of_search(Search([crop]), restorer=restorer) for _, crop in found]
        return faces, [(number, *box) for number, (box, _) in enumerate(found, start=1)]
