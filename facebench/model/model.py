"""A fitted model: the one path from an image to a score for each person."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby, islice
from typing import Any, NamedTuple, Self

import numpy as np

from facebench.data.decode import Stored
from facebench.data.duplicates import copies_among, exact_origins, widened
from facebench.data.faces import Faces, check_scale
from facebench.data.preparation import Prepared
from facebench.errors import FacebenchError, first_few
from facebench.methods.fusion import Fusion
from facebench.model.images import ImageSet, Memory
from facebench.model.intake import Intake
from facebench.model.likeness import Likeness
from facebench.model.matcher import Expert, cues_of
from facebench.model.steps import Steps
from facebench.model.thresholds import FALSE_ACCEPT_RATE, FEWEST_STRANGERS, Thresholds
from facebench.model.tracks import Pool, pooled, quality, shows_several_people
from facebench.protocols.folds import Fold

_ARRAYS = ("origins", "names", "labels", "are_enrolled")

# Arrays of levels from 0 to 255, which may differ in size, or a data set or part of one.
Images = Iterable[np.ndarray | Prepared] | Faces | ImageSet
PREPARED_TOGETHER = 256  # images
UNLIKE = 0.2  # Two faces are unlike if this share of pairs of strangers are more alike.
FEW_REJECTS = 0.05  # A share below this needs no remedy.
ENOUGH_PEOPLE = 20  # With fewer, doubt makes the threshold much stricter.
NO_THRESHOLD = "the model has no threshold, since an earlier facebench saved it; train it again"


@dataclass(frozen=True, eq=False)
class SeenImages:
    origins: np.ndarray
    names: np.ndarray
    labels: np.ndarray
    are_enrolled: np.ndarray  # The rest only taught the features, or set the threshold.
    are_as_loaded: bool = False  # whether origins were taken after data.size, and not before

    @classmethod
    def of(cls, faces: Faces, fold: Fold) -> Self:
        seen = fold.seen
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


class Matches(NamedTuple):
    """Each has a row for each image, and a column for each of the model's people."""

    scores: np.ndarray
    likeness: np.ndarray  # -inf for an image that is blank, noise, or shows no face

    @property
    def of_best(self) -> np.ndarray:
        """Each image's likeness to its best match."""
        return self.likeness[np.arange(len(self.scores)), self.scores.argmax(axis=1)]


@dataclass(frozen=True, eq=False)
class Model:
    """Prepares images, embeds them, matches them with the people enrolled, and decides."""

    intake: Intake
    experts: tuple[Expert, ...]
    seen: SeenImages
    selected: dict[str, Any] = field(default_factory=dict)  # what fitting chose
    fusion: Fusion | None = None  # Without one, the first expert gives the scores.
    thresholds: Thresholds | None = None
    pool: Pool = "mean"

    def scores(self, images: Images) -> np.ndarray:
        """For each image, a row of scores in the order of `people`. Higher is better."""
        rows = [self._scores(batch) for batch in self.batches(images)]
        rows = rows or [np.empty((0, len(self.people)))]
        scores = np.concatenate(rows) if rows[1:] else rows[0]  # A large gallery's are not copied.
        return self.pooled(Matches(scores, scores), _track_of(images)).scores

    def predict(self, images: Images) -> np.ndarray:
        """The best match for each image, or "" if it shows no face."""
        scores = self.scores(images)
        best = np.array(self.people)[scores.argmax(axis=1)]
        return np.where(scores.max(axis=1) > -np.inf, best, "")

    def decide(self, images: Images, false_accept_rate: float = FALSE_ACCEPT_RATE) -> np.ndarray:
        """The person in each image, or "" for a stranger."""
        return self.decisions(self.matches(images), false_accept_rate)

    def decisions(self, matches: Matches, false_accept_rate: float) -> np.ndarray:
        best = np.array(self.people)[matches.scores.argmax(axis=1)]
        return np.where(matches.of_best > self.threshold(false_accept_rate), best, "")

    def shows_several_people(self, frames: list[Prepared], matches: Matches) -> bool:
        """Whether a track's frames, which gave these `matches`, plainly show different people."""
        shown = np.flatnonzero(matches.of_best > -np.inf)
        if len(shown) < 2:
            return False
        batches = [replace(b, memory=Memory()) for b in self.batches(frames[i] for i in shown)]
        between = np.block([[self.likeness.between(a, b) for b in batches] for a in batches])
        names = self.decisions(matches, FALSE_ACCEPT_RATE)[shown]
        same, other = map(
            self._thresholds.of_pairs.strictest.threshold, (FALSE_ACCEPT_RATE, UNLIKE)
        )
        return shows_several_people(names, between, same, min(other, 1))

    def threshold(self, false_accept_rate: float = FALSE_ACCEPT_RATE) -> float:
        """The likeness to their best match that this share of strangers would exceed."""
        return self._thresholds.of_people.calibration.threshold(false_accept_rate, len(self.people))

    def outlook(self) -> str:
        """What share of known people to expect to be rejected, and what would lower it."""
        text, unvouched = self._expected_rejects(), self._thresholds.unvouched
        if not unvouched or self.threshold() >= 1:
            return text
        return (
            f"{text} The features were not learnt from {first_few(unvouched)}, who will be named "
            "less often than that, and never if enrolled from one image at a time. Train again "
            f"with everyone, or enrol {FEWEST_STRANGERS} newcomers in all."
        )

    def _expected_rejects(self) -> str:
        rejects = self._thresholds.false_rejects(FALSE_ACCEPT_RATE, len(self.people))
        start = f"To accept only {FALSE_ACCEPT_RATE:.0%} of strangers, it will reject"
        remedies = f"To lower that: {'; '.join(self._remedies())}."
        if self.threshold() >= 1:
            return f"{start} everyone, as it has seen too few strangers. {remedies}"
        if rejects is None:
            return f"{start} some known people. Train on several images of each to see how many."
        sharp, blurred, noisy = rejects
        text = f"{start} about {sharp:.0%} of known people, in images like those enrolled"
        if self.size[1] > 1:
            text += f" ({blurred:.0%} if blurred, {noisy:.0%} if noisy)"
        return f"{text}." if sharp < FEW_REJECTS else f"{text}. {remedies}"

    def without_thresholds(self) -> "Model":
        return replace(self, thresholds=None)

    def matches(self, images: Images) -> Matches:
        nothing = np.empty((0, len(self.people)))
        parts = [Matches(nothing, nothing), *map(self._matches, self.batches(images))]
        matches = Matches(*map(np.concatenate, zip(*parts, strict=True)))
        return self.pooled(matches, _track_of(images))

    def pooled(self, frames: Matches, track: np.ndarray | None) -> Matches:
        """A row for each track, from those of its frames. `track` numbers their tracks from 0.

        Likeness is always a mean: a stranger's best frame would pass more often than promised.
        """
        if track is None:
            return frames
        even = np.ones(len(track))
        weights = {"mean": even, "max": None, "quality": quality(frames.scores)}[self.pool]
        return Matches(pooled(frames.scores, track, weights), pooled(frames.likeness, track, even))

    @cached_property
    def likeness(self) -> Likeness:
        thresholds = self._thresholds
        return Likeness(self.experts, self.fusion).by(thresholds.expert, thresholds.templates)

    @property
    def people(self) -> list[str]:
        return self.experts[0].matcher.people

    @property
    def is_graded(self) -> bool:
        """Whether scores say how good each match is. If not, they only mark the decision."""
        scoring = self.experts if self.fusion else self.experts[:1]
        return any(expert.matcher.is_graded for expert in scoring)

    @property
    def size(self) -> tuple[int, int]:
        """The width and height that images are brought to."""
        return self.intake.size

    @property
    def steps(self) -> Steps:
        """Those of each expert in turn."""
        return tuple(step for expert in self.experts for step in expert.steps)

    def __repr__(self) -> str:
        steps = " > ".join(step.kind.name for step in self.steps)
        if self.fusion is not None:
            steps = "experts " + ", ".join(expert.name for expert in self.experts)
        return f"<Model: {steps}; {len(self.people)} people; {self.size[0]}x{self.size[1]}>"

    def _remedies(self) -> Iterator[str]:
        if self.likeness.is_learnt and self._thresholds.newcomers:
            yield "train again with everyone who is enrolled"
        if len(self.people) < ENOUGH_PEOPLE:
            yield f"train on {ENOUGH_PEOPLE} people or more, and remove any who need not be named"
        yield "add images of each person"
        if self.size[1] > 1 and not any(expert.network for expert in self.experts):
            yield "use a pretrained network such as sface"
        yield "raise --false-accept-rate"

    def _scores(self, batch: ImageSet) -> np.ndarray:
        scores = self._fused(batch, self.fusion) if self.fusion else self.experts[0].scores(batch)
        scores[batch.faceless] = -np.inf
        return scores

    def _fused(self, batch: ImageSet, fusion: Fusion) -> np.ndarray:
        # The experts share this copy's degraded images, and their features are dropped with it.
        batch = replace(batch, memory=batch.memory or Memory())
        scores = [expert.scores(batch) for expert in self.experts]
        best = np.column_stack([each.max(axis=1) for each in scores])
        return fusion.fused(scores, fusion.state_shares(cues_of(batch), best))

    @property
    def _thresholds(self) -> Thresholds:
        if self.thresholds is None:
            raise FacebenchError(NO_THRESHOLD)
        return self.thresholds

    def _matches(self, batch: ImageSet) -> Matches:
        if batch.memory is None:  # Scores and likeness then share each image's descriptor.
            batch = replace(batch, memory=Memory())
        scores = self._scores(batch)
        likeness = self._thresholds.levelled(self.likeness.to_people(batch), self.people)
        likeness[self._thresholds.turns_away(batch)] = -np.inf
        return Matches(scores, likeness)

    def batches(self, images: Images) -> Iterator[ImageSet]:
        """The images as the experts take them, a few at a time."""
        for image_set in self._image_sets(images):
            if len(image_set.positions):
                for batch in self.intake.prepared(image_set).batches():
                    is_costly = batch.is_searched_anew and batch.memory is None
                    yield replace(batch, memory=Memory()) if is_costly else batch

    def _image_sets(self, images: Images) -> Iterator[ImageSet]:
        if isinstance(images, ImageSet):
            yield from images.frames()[0] if images.tracks else [images]
            return
        waiting = iter(images.pictures() if isinstance(images, Faces) else images)
        while prepared := self._prepared(islice(waiting, PREPARED_TOGETHER)):
            for _, group in groupby(prepared, lambda each: (each.image.shape, each.record.steps)):
                alike = list(group)
                faces = Faces(
                    [each.image for each in alike],
                    labels=[""] * len(alike),
                    names=["an image"] * len(alike),
                    is_vectors=self.size[1] == 1,
                    records=[each.record for each in alike],
                    preparation=self.intake.preparation,
                )
                yield ImageSet.of(faces)

    def _prepared(self, images: Iterable[np.ndarray | Stored | Prepared]) -> list[Prepared]:
        given = list(images)
        if self.size[1] > 1:
            check_scale(np.asarray(x) for x in given if not isinstance(x, Stored | Prepared))
        return [self.intake.taken(each) for each in given]


def _track_of(images: Images) -> np.ndarray | None:
    return images.frames()[1] if isinstance(images, ImageSet) and images.tracks else None
