"""Pool: a track is some frames of one person, which get one answer. A still is a track of one."""

from collections import Counter
from typing import Literal, NamedTuple

import numpy as np
import scipy

Pool = Literal["mean", "max", "quality"]

LEAST_SHARE = 0.2  # of a track's frames. Someone who is in fewer may be a mistake.


class Tracks(NamedTuple):
    """Images that are probed in groups. A track is known by the position of its first image."""

    positions: np.ndarray  # of all of the images
    first: np.ndarray  # for each of them, the track that it is in


def pooled(values: np.ndarray, track: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """A row for each track: the weighted mean of its frames' rows or, without weights, the highest.

    `track` numbers the frames' tracks from 0. A frame that is -inf throughout shows no face, and
    does not count.
    """
    result = np.full((track.max() + 1, values.shape[1]), -np.inf)
    if weights is None:
        np.maximum.at(result, track, values)
        return result
    shown = values.max(axis=1) > -np.inf
    values, track, weights = values[shown], track[shown], weights[shown]
    shares = weights / np.bincount(track, weights)[track]
    result[track] = 0
    np.add.at(result, track, shares[:, None] * values)
    return result


def quality(scores: np.ndarray) -> np.ndarray:
    """A weight for each frame. A poor one is like everyone, so its best score stands out less."""
    with np.errstate(invalid="ignore"):
        lead = (scores.max(axis=1) - scores.mean(axis=1)) / scores.std(axis=1)
    return np.exp(np.nan_to_num(lead, posinf=0))


def shows_several_people(names: np.ndarray, between: np.ndarray, same: float, other: float) -> bool:
    """Whether frames, each of which has a face, plainly show more than one person.

    `names` has the person named in each, or "", and `between` the likeness of each two. Above
    `same`, two frames show one person, and below `other` they are as unlike as strangers.
    """
    least = LEAST_SHARE * len(names)
    named = {name for name, frames in Counter(names.tolist()).items() if name and frames >= least}
    if len(named) > 1 or len(names) < 2:
        return len(named) > 1
    # A stranger has no name, but their frames are like each other, and unlike the rest.
    distances = 1 - between[np.triu_indices(len(names), 1)]
    tree = scipy.cluster.hierarchy.linkage(distances, "average")
    group = scipy.cluster.hierarchy.fcluster(tree, 1 - other, "distance")
    strangers = 0
    for number in np.unique(group):
        frames = np.flatnonzero(group == number)
        if len(frames) >= max(2, least) and named.isdisjoint(names[frames].tolist()):
            pairs = between[np.ix_(frames, frames)][np.triu_indices(len(frames), 1)]
            strangers += bool(pairs.mean() > same)
    return len(named) + strangers > 1
