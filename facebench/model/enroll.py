"""Adding and removing people. The features stay as they were learnt, and the classifier is refitted
to its templates, so nobody else's photographs are needed.
"""

import logging
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from facebench.data.duplicates import copies_among
from facebench.data.faces import Faces
from facebench.data.labels import by_person
from facebench.errors import FacebenchError, first_few, suggestion
from facebench.methods.nearest import NearestMean
from facebench.model.bystanders import without_bystanders
from facebench.model.calibrate import after_enrolling
from facebench.model.features import fitted
from facebench.model.fitted_state import state_of
from facebench.model.images import ImageSet, Memory
from facebench.model.matcher import MOST_BYTES, Expert, Matcher, Templates
from facebench.model.model import Model, SeenImages
from facebench.model.recipe import count_versions
from facebench.model.thresholds import Thresholds
from facebench.protocols.folds import NO_IMAGES, Fold
from facebench.randomness import Draw

log = logging.getLogger("facebench")


def enrolled(model: Model, added: Faces | None, removed: Collection[str]) -> Model:
    """People are removed first, so someone can be replaced."""
    if model.thresholds is None:
        raise FacebenchError(
            "an earlier facebench saved this model without templates; train it again"
        )
    _check_removal(model, removed)
    seen = model.seen.only(~np.isin(model.seen.labels, list(removed)))
    counts = Counter(seen.labels[seen.are_enrolled].tolist())
    images = None if added is None else _new_images(model, model.thresholds, added.ordered(), seen)
    if not counts and not images:
        raise FacebenchError("that would leave nobody; a model needs at least one person")
    if images:
        seen = seen.joined(
            SeenImages.of(images.faces, Fold(NO_IMAGES, images.positions, NO_IMAGES, {}))
        )
    experts = tuple(_changed(expert, counts, images) for expert in model.experts)

    def deciding(some: ImageSet | None) -> list[Expert]:
        return [_changed(_by_cosine(each), counts, some) for each in model.likeness.experts]

    def refit(fold: Fold) -> list[Expert]:
        return deciding(images and images.at(fold.gallery))

    likeness = replace(model.likeness, experts=deciding(images))
    unseen = [name for name in images.people if name not in counts] if images else []
    thresholds = after_enrolling(model.thresholds, likeness, removed, images, unseen, refit)
    return replace(model, experts=experts, seen=seen, thresholds=thresholds)


def _by_cosine(expert: Expert) -> Expert:
    """With the same templates, and a classifier that is quick to fit to any number of them."""
    return replace(expert, matcher=expert.matcher.by_cosine)


def _check_removal(model: Model, removed: Collection[str]) -> None:
    known = dict.fromkeys(model.seen.labels.tolist())
    for name in removed:
        if name not in known:
            raise FacebenchError(
                f"the model knows nobody named '{name}'; {suggestion(name, known)}"
            )
    for link in (link for expert in model.experts for link in expert.embedding.learnt):
        if removed and _holds_classes(state_of(link.estimator)):
            raise FacebenchError(
                f"'{link.step.kind.name}' keeps something of each person that it learnt from, "
                "which cannot be removed; train the model again without them"
            )


def _holds_classes(state: object) -> bool:
    """Whether a stored estimator, or one within it, lists the people it was fitted to."""
    if isinstance(state, dict):
        return "classes_" in state or any(map(_holds_classes, state.values()))
    return isinstance(state, list) and any(map(_holds_classes, state))


def _new_images(
    model: Model, thresholds: Thresholds, faces: Faces, seen: SeenImages
) -> ImageSet | None:
    """Those that show a face and are not enrolled yet, as the experts take them."""
    gallery = seen.only(seen.are_enrolled)
    twins = copies_among(faces.origins, gallery.origins) if len(gallery.labels) else {}
    for at, twin in twins.items():
        if faces.labels[at] != gallery.labels[twin]:
            raise FacebenchError(
                f"{faces.names[at]} copies {gallery.names[twin]}, which is enrolled as "
                f"'{gallery.labels[twin]}'; leave it out, or remove that person"
            )
    if twins:
        log.info(
            "%d image(s) are enrolled already: %s.", len(twins), first_few(faces.names[list(twins)])
        )
    everything = replace(ImageSet.of(faces), memory=Memory())
    own, fold = without_bystanders(everything, Fold(NO_IMAGES, everything.positions, NO_IMAGES, {}))
    images = model.intake.prepared(replace(own, memory=Memory()))
    is_unusable = np.concatenate([thresholds.turns_away(batch) for batch in images.batches()])
    if len(blank := faces.names[is_unusable & ~faces.faceless]):
        log.warning("%d image(s) are blank or noise: %s.", len(blank), first_few(blank))
    if faceless := sorted(set(faces.people) - set(faces.labels[~is_unusable].tolist())):
        raise FacebenchError(f"no image of {first_few(faceless)} shows a face")
    positions = np.setdiff1d(fold.gallery[~is_unusable[fold.gallery]], list(twins))
    return images.at(positions) if len(positions) else None


def _changed(expert: Expert, counts: Counter[str], images: ImageSet | None) -> Expert:
    """`counts` gives the people who stay, and how many images each has enrolled."""
    step, (rows, labels, are_means) = expert.matcher.step, expert.matcher.templates
    if are_means and step.kind.maker is not NearestMean:
        raise FacebenchError(
            f"'{step.kind.name}' is fitted to everyone's features at once, and the model does not "
            f"hold them, as they exceed {MOST_BYTES >> 20} MB; train it again, or use nearest_mean"
        )
    stays = np.isin(labels, list(counts))
    rows, labels = rows[stays], labels[stays]
    if images and are_means:
        rows, labels = _with_means(Templates(rows, labels, True), counts, expert, images)
    elif images:
        copies = images.for_fitting(expert.augment)
        rows, labels = (
            np.vstack([rows, expert.embedding.features(copies)]),
            np.r_[labels, copies.labels],
        )
    order = by_person(labels.tolist())
    rows, labels = rows[order], labels[order]
    originals = np.arange(len(rows)) // count_versions(expert.augment) if expert.augment else None
    classifier = fitted(step, rows, labels, Draw(0, 0), originals)
    gallery = expert.matcher.gallery and Templates.of_gallery(rows, labels)
    people = list(dict.fromkeys(labels.tolist()))
    return replace(expert, matcher=Matcher(step, classifier, people, gallery))


def _with_means(
    old: Templates, counts: Counter[str], expert: Expert, images: ImageSet
) -> tuple[np.ndarray, np.ndarray]:
    """Further images of someone who is enrolled are averaged with their earlier ones."""
    means = dict(zip(old.labels.tolist(), old.rows, strict=True))
    new_counts = Counter(images.labels.tolist())
    new_means = expert.embedding.means(images.for_fitting(expert.augment))
    for who, mean in zip(images.people, new_means, strict=True):
        share = counts[who] / (counts[who] + new_counts[who])
        means[who] = mean + share * (means.get(who, mean) - mean)
    return np.array(list(means.values())), np.array(list(means))
