"""Saved models of earlier formats, converted as they are read. No other module knows of them."""

from typing import Any

import numpy as np

from facebench.data.levels import WHITE_16_BIT
from facebench.data.origins import exact_origins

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
    """It named each file by the path that its config gave."""
    return {"files": [(path, digest, []) for path, digest in content["files"]]}
