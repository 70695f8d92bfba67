"""Measure how many strangers pass the thresholds, against the rate that they were set for.

    python scripts/calibrate_thresholds.py [DATA...] [--aligned DATA]... [--draws N] [--each]

It draws galleries from a synthetic set, or from each data set given, and prints a Markdown table.
A set of photographs goes after --aligned, and is tried with the pretrained networks.
"""

import argparse
import logging
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

import facebench as fb
from facebench.model.images import ImageSet, Memory

RATES = (0.01, 0.001)
MOST_STRANGERS, PROBES_EACH = 60, 4
COSINE = {"kind": "nearest_mean", "metric": "cosine"}
CLASSICAL: dict[str, Any] = {
    "Pc-LDA": {"features": "pclda", "classifier": COSINE},
    "Fisherfaces": {"features": "fisherfaces", "classifier": COSINE},
    "Eigenfaces": {"features": "eigenfaces", "classifier": "nearest_neighbor"},
    "RDA": {"features": {"kind": "eigenfaces", "n_components": "c-1"}, "classifier": "rda"},
    "lbp": {"features": "lbp", "classifier": {"kind": "nearest_neighbor", "metric": "chi_square"}},
    "robust": {"extends": "robust", "part": "model.each.robust"},
}
NETWORKS: dict[str, Any] = {
    "sface": {"features": "sface", "classifier": COSINE},
    "hybrid": {"extends": "photographs", "part": "model.each.hybrid"},
}
SLOW = ("robust", "hybrid")  # They get a quarter of the draws.


class Gallery(NamedTuple):
    trained: int
    images: int  # of each person
    enrolled: int = 0  # people added afterwards

    def __str__(self) -> str:
        later = f", then {self.enrolled} more" if self.enrolled else ""
        return f"{self.trained} x {self.images}{later}"


GALLERIES = [
    *(Gallery(people, images) for people in (2, 5, 10, 25, 60, 200) for images in (1, 3)),
    Gallery(5, 3, enrolled=19),
    Gallery(20, 3, enrolled=1),
    Gallery(20, 3, enrolled=5),
]


def synthetic_faces(people: int = 260, each: int = 7) -> fb.Faces:
    """Smooth patterns. Half of the people share one more, and light falls from any side."""
    generator = np.random.default_rng(0)

    def patterns(count: int, width: float) -> np.ndarray:
        smooth = gaussian_filter(generator.normal(size=(count, 32, 28)), (0, width, width))
        return smooth / smooth.std()

    common, shared = patterns(2, 3)
    own = 12 * patterns(people, 2) + 5 * patterns(people, 1) + 25 * common
    own[people // 2 :] += 8 * shared
    light = generator.normal(0, 12, (people * each, 1, 1)) * np.linspace(-1, 1, 28)
    images = 128 + own.repeat(each, axis=0) + 8 * patterns(people * each, 1.5) + light
    return fb.Faces(images.clip(0, 255), np.arange(people).repeat(each).astype(str))


def degraded(faces: fb.Faces, generator: np.random.Generator) -> list[fb.Faces]:
    """Defocused, shaken and noisy, each unlike the states in which thresholds are rehearsed."""
    images, scale = faces.images.astype(float), faces.images.shape[2] / 92
    states = [
        fb.Defocus(radius=8 * scale).transform(images),
        fb.Motion(length=20 * scale, angle=45).transform(images),
        generator.normal(images, 25).clip(0, 255),
    ]
    prepared = {"records": faces.records, "preparation": faces.preparation}
    return [fb.Faces(state, faces.labels, **prepared) for state in states]


def drawn(
    faces: fb.Faces, gallery: Gallery, generator: np.random.Generator
) -> tuple[fb.Faces, fb.Faces, fb.Faces]:
    """The images that train, those enrolled afterwards, and the probes."""
    counts = np.bincount(faces.person)
    order = np.lexsort((generator.random(len(counts)), counts <= gallery.images))
    known = gallery.trained + gallery.enrolled
    order[known:] = generator.permutation(order[known:])
    rank = np.argsort(order)[faces.person]
    place = np.empty(len(faces), int)
    for person in range(len(counts)):
        place[faces.person == person] = generator.permutation(counts[person])
    is_fitted = (rank < known) & (place < gallery.images)
    first_probe = np.where(rank < known, gallery.images, 0)
    is_probe = ~is_fitted & (place < first_probe + PROBES_EACH)
    is_probe &= (rank < MOST_STRANGERS) | ((rank >= known) & (rank < known + MOST_STRANGERS))
    trains = is_fitted & (rank < gallery.trained)
    later = is_fitted & ~trains if gallery.enrolled else trains
    return faces.take(trains), faces.take(later), faces.take(is_probe)


def pair_thresholds(model: fb.Model, images: ImageSet, rate: float) -> np.ndarray:
    """Those of `verify` for every pair of these images. The better image of the two sets it."""
    ones = [images.at(np.array([position])) for position in images.positions]
    own = [model.thresholds.for_pair([one], rate) for one in ones]
    return np.minimum.outer(own, own)


def trial(faces: fb.Faces, recipe: Any, gallery: Gallery, seed: int) -> dict[str, float]:
    generator = np.random.default_rng(seed)
    train, later, probes = drawn(faces, gallery, generator)
    model = fb.train({"model": recipe}, data=train)
    if gallery.enrolled:
        model = fb.enroll(model, data=later)
    is_known = np.isin(probes.labels, model.people)
    known, strangers = probes.take(is_known), probes.take(~is_known)
    states = [strangers, *degraded(strangers, generator)]
    states = [replace(ImageSet.of(each), memory=Memory()) for each in states]
    states = [model.intake.prepared(images) for images in states]
    differ = strangers.labels[:, None] != strangers.labels
    with_sharp = np.array([model.likeness.between(images, states[0]) for images in states])
    alike = [model.likeness.between(images, images) for images in states[1:]]
    matches = [model.matches(images) for images in states]
    row = {"named": np.mean(model.decide(known) == known.labels)}
    for rate in RATES:
        accepted = [np.mean(model.decisions(each, rate) != "") for each in matches]
        row[f"sharp at {rate:.1%}"] = accepted[0]
        row[f"degraded at {rate:.1%}"] = np.mean(accepted[1:])
        row[f"verify at {rate:.1%}"] = np.mean(
            with_sharp[:, differ] > model.thresholds.of_pairs.strictest.threshold(rate)
        )
        if rate == RATES[0]:
            limits = [pair_thresholds(model, images, rate) for images in states[1:]]
            row[f"both degraded at {rate:.1%}"] = np.mean(np.greater(alike, limits)[:, differ])
    return row


def pairs_trial(faces: fb.Faces, recipe: Any, people: int, seed: int) -> dict[str, float]:
    """A list without folds, of every pair among four images of each of a few people."""
    generator = np.random.default_rng(seed)
    some, _, _ = drawn(faces, Gallery(people, 4), generator)
    names = [f"{number}.png" for number in range(len(some))]
    first, second = np.array(names)[np.array(np.triu_indices(len(some), 1))]
    row = {}
    with TemporaryDirectory() as folder:
        path = Path(folder, "pairs.csv")
        pd.DataFrame({"first": first, "second": second}).to_csv(path, index=False)
        for rate in RATES:
            split, measures = {"kind": "pairs", "path": str(path)}, {"false_accept_rate": rate}
            config = {"model": recipe, "split": split, "measures": measures, "figures": []}
            results = fb.run(config, data=fb.Faces(some.images, some.labels, names))
            row[f"verify at {rate:.1%}"] = results.false_accepts.mean()
            row.setdefault("named", 1 - results.false_rejects.mean())
    return row


def trials(faces: fb.Faces, models: dict[str, Any], draws: int) -> Iterator[dict[str, Any]]:
    counts = np.bincount(faces.person)
    for gallery, (name, recipe) in product(GALLERIES, models.items()):
        known = gallery.trained + gallery.enrolled
        has_people = known <= min(np.sum(counts > gallery.images), len(counts) - 10)
        if has_people and (gallery.images > 1 or name not in ("Fisherfaces", "RDA")):
            is_slow = name in SLOW or known > 100
            for seed in range(max(1, draws // 4) if is_slow else draws):
                yield {"gallery": str(gallery), "model": name} | trial(faces, recipe, gallery, seed)
    for people, name in product((15, 35), sorted(models.keys() & {"Pc-LDA", "Fisherfaces"})):
        for seed in range(max(1, draws // 4) * (people <= len(counts))):
            row = pairs_trial(faces, models[name], people, seed)
            yield {"gallery": f"pairs among {people}", "model": name} | row


def markdown(table: pd.DataFrame) -> str:
    table = table.reset_index()
    rows = [list(table.columns), ["---"] * table.shape[1], *table.to_numpy().tolist()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def percent(share: float) -> str:
    return "" if np.isnan(share) else f"{100 * share:.{0 if share >= 0.1 else 2}f}"


def report(rows: pd.DataFrame, each: bool) -> str:
    """Percentages, averaged over draws. Without `each`: their mean, and the worst in brackets."""
    means = rows.groupby(["gallery", "data", "model"], sort=False).mean()
    if each:
        return markdown(means.map(percent))
    by_gallery = means.groupby("gallery", sort=False)
    worst = by_gallery.max().assign(named=by_gallery["named"].min())
    cells = by_gallery.mean().map(percent) + " (" + worst.map(percent) + ")"
    return markdown(cells.replace(" ()", ""))


def loaded(path: str, align: bool = False) -> fb.Faces:
    source = (
        fb.Matrix(path) if Path(path).suffix in (".mat", ".npz") else fb.Folder(path, align=align)
    )
    faces = source.load()
    return faces.take(~faces.faceless)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="*", help="sets of cropped faces")
    parser.add_argument("--aligned", action="append", default=[], help="a set of photographs")
    parser.add_argument("--draws", type=int, default=12, help="galleries of each size")
    parser.add_argument("--each", action="store_true", help="a row for each set and model")
    options = parser.parse_args()
    logging.getLogger("facebench").setLevel(logging.ERROR)
    sets = [("synthetic", synthetic_faces(), CLASSICAL)]
    sets += [(Path(path).stem, loaded(path), CLASSICAL) for path in options.data]
    sets += [(Path(path).stem, loaded(path, align=True), NETWORKS) for path in options.aligned]
    rows = []
    for name, faces, models in sets:
        print(f"Drawing galleries from {name}", file=sys.stderr)
        rows += [{"data": name} | row for row in trials(faces, models, options.draws)]
    print(report(pd.DataFrame(rows), options.each))


if __name__ == "__main__":
    main()
