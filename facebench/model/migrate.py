"""Saved models of earlier formats, converted as they are read. No other module knows of them."""

from typing import Any

import numpy as np
import scipy

from facebench.data.duplicates import exact_origins
from facebench.data.levels import WHITE_16_BIT
from facebench.model.thresholds import Impostors, Strangers, Thresholds, no_images
from facebench.stats.calibration import Calibration, Tail, unbounded

Content = dict[str, Any]


def upgraded(content: Content) -> Content:
    """The content of a model file, as today's format would have it."""
    for convert in (_from_first, _from_second)[content["version"] - 1 :]:
        content = content | convert(content)
    return content


def _from_first(content: Content) -> Content:
    """It had one expert and no threshold, and knew its images only by their pixels as loaded."""
    names = dict(content["trained_on"])
    seen = {
        "origins": exact_origins(names),
        "names": np.array(list(names.values())),
        "labels": np.full(len(names), ""),
        "are_enrolled": np.ones(len(names), bool),
        "are_as_loaded": True,
    }
    expert = {key: content[key] for key in ("operations", "learners", "states")}
    return {
        "scikit-learn": None,
        "files": [],
        "preparation": {"size": content["loaded_at"], "found_scale": (0, WHITE_16_BIT)},
        "framing": [],
        "normalising": [],
        "experts": [expert | {"name": "", "augment": [], "gallery": None}],
        "fusion": None,
        "judge": None,
        "seen": seen,
    }


def _from_second(content: Content) -> Content:
    """It named each file by the path that its config gave, and had another rule for thresholds."""
    files: list[Any] = [(path, digest, []) for path, digest in content["files"]]
    converted = content | _with_thresholds(content)
    experts = list(map(_unchecked, converted["experts"]))
    return converted | {"files": files, "experts": experts, "restore": [], "pool": "mean"}


def _unchecked(expert: Content) -> Content:
    """A network was given the size that its step stated, and its first output was taken."""
    operations = [
        step | {"check_size": False, "output": 0} if step["kind"] == "onnx" else step
        for step in expert["operations"]
    ]
    return expert | {"operations": operations}


def _with_thresholds(content: Content) -> Content:
    if not (stored := content["judge"]):
        return {"thresholds": None}
    experts, fusion, decider = content["experts"], content["fusion"], None
    if stored["stand_in"]:  # An expert gave the likeness, and had no say in the scores.
        experts, decider = [*experts, stored["stand_in"] | {"name": "likeness"}], len(experts)
        fusion = fusion and fusion | {
            "weights": np.pad(fusion["weights"], [(0, 0), (0, 1)]),
            "by_best": np.insert(fusion["by_best"], decider, 0, axis=1),
        }
    of_people, of_pairs = _strangers(stored["of_people"]), _strangers(stored["of_pairs"])
    thresholds = Thresholds(of_people, of_pairs, no_images(), stored["least_structure"], decider)
    return {"experts": experts, "fusion": fusion, "thresholds": thresholds.plain()}


def _strangers(stored: Content) -> Strangers:
    """Its thresholds stay until `enroll` sets them again, by today's rule."""
    evidence = min(stored["count"], 3 * stored["people"] * (stored["people"] - 1))
    tail = Tail.of_highest(unbounded(stored["highest"]), stored["count"], evidence)
    calibration = calibration_of_format_2(**stored)
    return Strangers(calibration, calibration, [tail], None, Impostors())


def calibration_of_format_2(highest: np.ndarray, count: int, people: int) -> Calibration:
    """The thresholds of a model or a results folder that kept the highest of `count` cosines.

    Each was the higher of a counted and an extrapolated cosine, plus a margin for few people.
    """
    steps = np.arange(1, min(count, len(highest) + 1)) / count
    smooth = scipy.special.ndtr(np.linspace(-8.2, 8, 8000))
    chances = np.unique(np.r_[smooth, steps, steps * (1 - 1e-15), steps * (1 + 1e-15)])
    ranks = np.maximum((chances * count).astype(int), 5)
    counted = np.r_[highest, -1.0][np.minimum(ranks, len(highest))]
    transformed = np.arctanh(highest.astype(np.float64).clip(-1 + 1e-12, 1 - 1e-12))
    deviations = -scipy.special.ndtri((np.arange(len(highest)) + 0.5) / count)
    line = np.polyfit(deviations, transformed, 1) if len(highest) > 1 else transformed
    estimates = np.maximum(counted, np.tanh(np.polyval(line, -scipy.special.ndtri(chances))))
    return Calibration(chances, estimates + (1 - estimates) / (1.5 * people - 1))
