"""photos.npz: the faces that a study's figures show. They are kept there and nowhere else."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from facebench.config.config import Config
from facebench.config.trials import read_conditions
from facebench.data.faces import Faces
from facebench.errors import FacebenchError, blaming_methods
from facebench.imaging.geometry import resized
from facebench.imaging.operation import grey
from facebench.model.images import ImageSet
from facebench.packing import pack
from facebench.protocols.folds import Fold
from facebench.protocols.splits import Everything
from facebench.results.outcome import Arrays, Outcome
from facebench.results.saved import Saved
from facebench.results.scores import SavedScores
from facebench.results.tables import shown_exhibits
from facebench.runner.exhibits import PICTURES
from facebench.runner.score import images_of
from facebench.study.layout import MISTAKE_CASES, MISTAKES, matches
from facebench.study.questions import Labels, Questions
from facebench.study.study import Study
from facebench.study.trials import Condition, Datasets

_SECTIONS = ("data", "split", "degrade", "seed", "repeats")


def write_photos(
    study: Study, scores: SavedScores, fitted: Mapping[int, Arrays], folder: Path
) -> None:
    """`fitted` has, by trial, the pictures that needed its model."""
    photos = _Photos(study, scores)
    with blaming_methods():
        photographs = [*photos.of_trials(fitted), *photos.of_mistakes()]
    if photographs:
        pack(photographs, folder / "photos.npz")


def write_photos_again(
    saved: Saved, questions: Questions, scores: SavedScores, folder: Path
) -> None:
    """Find a saved study's images again, for a new figure that shows faces and needs no model."""
    datasets = Datasets()

    @cache
    def condition(sections: str) -> Condition:
        config = json.loads(sections)
        is_unsplit = config["split"]["kind"] == Everything.__name__  # as `evaluate --data` is
        config["split"] = "listed" if is_unsplit else config["split"]
        (found,) = read_conditions(Config.open(config), Everything() if is_unsplit else None)
        if isinstance(faces := datasets[found], Faces) and not saved.was_made_from(faces):
            raise FacebenchError("they have changed")
        return found

    try:
        if len(saved.trial_settings) != len(scores.trials):
            raise FacebenchError("manifest.json does not say where they are")
        planned = ({name: trial[name] for name in _SECTIONS} for trial in saved.trial_settings)
        conditions = [condition(json.dumps(sections)) for sections in planned]
    except FacebenchError as error:
        raise FacebenchError(
            f"a new figure of faces needs the images that {saved.folder} was made from, but "
            f"{error}. Work from the folder where the study ran, or run it again with the figure"
        ) from None
    vectors = {
        position: {"vectors/images": arrays["vectors/images"]}
        for labels, arrays in saved.exhibits
        for position, trial in enumerate(scores.trials)
        if "vectors/images" in arrays and trial.labels == {k: v for k, v in labels.items() if v}
    }
    write_photos(Study(conditions, datasets, questions), scores, vectors, folder)


@dataclass
class _Photos:
    study: Study
    scores: SavedScores
    _strips: dict[object, np.ndarray] = field(default_factory=dict)

    def of_trials(self, fitted: Mapping[int, Arrays]) -> Iterator[tuple[Labels, Arrays]]:
        for position, saved in enumerate(self.scores.trials):
            if not saved.failure:
                kinds = shown_exhibits(self.study.questions.layout, saved.labels)
                strips = {
                    f"{kind}/images": self._strip(kind, self.study.trials[position])
                    for kind in ("gallery", "probes")
                    if kind in kinds
                }
                if arrays := fitted.get(position, {}) | strips:
                    yield saved.labels, arrays

    def of_mistakes(self) -> Iterator[tuple[Labels, Arrays]]:
        """For each such figure, its first cases that have any."""
        questions, shown = self.study.questions, dict[int, Outcome]()
        for figure in questions.layout.figures:
            if figure.kind == "mistakes":
                shown.update(islice(self._mistaken(figure.where), MISTAKE_CASES))
        for position in sorted(shown):
            case = questions.cases[position]
            yield case.labels, self._mistakes(self.study.trials[case.trial], shown[position])

    def _mistaken(self, where: Mapping[str, list[str]]) -> Iterator[tuple[int, Outcome]]:
        for position, case in enumerate(self.study.questions.cases):
            trial = self.study.trials[case.trial]
            if matches(case.labels, where) and not self.study.datasets.sample(trial).is_vectors:
                for outcome in islice(self.scores.outcomes(case.trial), 1):
                    if not outcome.is_pairs and _wrong(part := outcome.part(case.part)).size:
                        yield position, part

    def _mistakes(self, trial: Condition, outcome: Outcome) -> Arrays:
        images, folds = self._first_repeat(trial)
        faces, wrong = images.faces, _wrong(outcome)
        rows, triples = wrong[:MISTAKES], []
        names = np.c_[outcome.images, outcome.labels, outcome.predicted][rows]
        for name, person, chosen in names.tolist():
            (probe, *_) = np.flatnonzero((faces.names == name) & (faces.labels == person))
            gallery = next((fold.gallery for fold in folds if probe in fold.probes), rows[:0])
            # A saved model's gallery is not in the data, so then any other image stands in.
            known = np.r_[gallery, np.delete(np.arange(len(faces)), probe), probe]
            tested = images.at(np.array([probe])).then(trial.degrade.of_testing(faces)).pixels()[0]
            triple = [tested]
            for who in (person, chosen):
                first = images.at(known[faces.labels[known] == who][:1])
                enrolled = first.then(trial.degrade.of_training(faces))
                triple.append(enrolled.pixels()[0] if len(first.positions) else 0 * tested)
            triples.append(_alike(triple))
        return {
            "mistakes/images": np.array(triples, np.float32),
            "mistakes/names": names,
            "mistakes/count": np.array(len(wrong)),
        }

    def _strip(self, kind: str, trial: Condition) -> np.ndarray:
        """A picture of each of the first people."""
        key = (kind, trial.data, trial.split, trial.degrade, trial.seed)
        if key not in self._strips:
            images, folds = self._first_repeat(trial)
            fold, faces = next(fold for fold in folds if len(fold.probes)), images.faces
            positions = fold.gallery if kind == "gallery" else fold.probes
            _, first = np.unique(faces.person[positions], return_index=True)
            stage = trial.degrade.of_training if kind == "gallery" else trial.degrade.of_testing
            shown = images.at(positions[first[:PICTURES]]).then(stage(faces))
            self._strips[key] = grey(shown.pixels()).astype(np.float32)
        return self._strips[key]

    def _first_repeat(self, trial: Condition) -> tuple[ImageSet, list[Fold]]:
        images = images_of(trial, self.study.datasets[trial], 0)
        return images, list(trial.split.divide(images.faces, trial.data.people, images.draw))


def _wrong(outcome: Outcome) -> np.ndarray:
    """The misnamed probes: first those whose own person trailed by most."""
    wrong = np.flatnonzero(outcome.is_known & (outcome.labels != outcome.predicted))
    with np.errstate(invalid="ignore"):
        lead = outcome.genuine_scores[wrong] - outcome.best_scores[wrong]
    return wrong[np.argsort(lead, kind="stable")]


def _alike(images: list[np.ndarray]) -> list[np.ndarray]:
    """In grey, and at the probe's size, which its own degradation may have changed."""
    probe, *others = (grey(image[None])[0] for image in images)
    return [probe, *(resized(image, probe.shape[::-1]) for image in others)]
