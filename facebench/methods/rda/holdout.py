"""Exact held-out error counts for RDA, over a whole grid.

Only the winning class matters, so each distance is worked out no further than is needed to know
it: first bounds for all, and then the contenders in full.

13. Refit. If the winner is still within rounding of a tie, or step 10 does not rule out a singular
    matrix, the model is fitted again without the group. So it is for a very large group.

The counts are thus those of a refit for every group. Shapes: q settings, t groups of g rows.
"""

import numpy as np

from facebench.methods.rda.covariances import Covariances, Setting
from facebench.methods.rda.downdates import (
    LARGEST_DOWNDATE,
    Groups,
    full_distances,
    in_batches,
    quick_bounds,
)
from facebench.methods.rda.statistics import CHUNK, Statistics, class_statistics, slices

FEW_CLASSES = 64


def held_out_errors(
    X: np.ndarray,
    person: np.ndarray,
    group: np.ndarray,
    settings: list[Setting],
    priors: np.ndarray | None,
) -> tuple[np.ndarray, Statistics]:
    """For each (pooling, shrinkage), how many rows a fit without their group gets wrong.

    The count is infinite if any of those fits is singular. `person` and `group` number from 0,
    and no group spans two classes. Also gives the statistics of all the rows.
    """
    statistics, deviations = class_statistics(X, person)
    # Judging settings together saves calls, but each holds arrays as large as the data.
    is_small = len(statistics.counts) <= FEW_CLASSES and statistics.roots.size <= CHUNK
    together = 25 if is_small else 5  # the default grid, or one pooling of it
    batches = list(in_batches(statistics, deviations, person, group, together))
    regular = np.flatnonzero(~Covariances(statistics, settings, None).singular.any(axis=0))

    # Once it has freed a block this large, glibc keeps the memory of one batch for the next.
    # Faulting it in again each time would take over half as long again.
    np.empty(2**21)

    errors = np.full(len(settings), np.inf)
    doubts = np.zeros((len(settings), group.max() + 1), bool)  # which groups need a refit
    doubts[:, np.bincount(group) > LARGEST_DOWNDATE] = True
    for start in range(0, len(regular), together):
        points = regular[start : start + together]
        covariances = Covariances(statistics, [settings[point] for point in points], priors)
        errors[points] = 0
        for groups in batches:
            wrong, settled = _judge(covariances, groups)
            errors[points] += (wrong & settled).sum(axis=(0, 2))
            setting, which = np.nonzero(~settled)
            doubts[points[setting], group[groups.members[0, which]]] = True

    # 13. Refit where rounding could decide the winner, or whether a matrix is singular.
    for held in np.flatnonzero(doubts.any(axis=0)):
        if feasible := np.flatnonzero(doubts[:, held] & (errors < np.inf)).tolist():
            chosen = [settings[point] for point in feasible]
            errors[feasible] += _refitted_errors(X, person, group == held, chosen, priors)
    return errors, statistics


@np.errstate(all="ignore")  # a singular matrix gives nonsense, which settles nothing
def _judge(covariances: Covariances, groups: Groups) -> tuple[np.ndarray, np.ndarray]:
    """Which rows are certainly wrong, shape (g, q, t), and which groups are settled, (q, t)."""
    low, high, regular = quick_bounds(covariances, groups)
    own = groups.own_places(low.shape)[:, 0]
    # A class that is gone cannot be chosen.
    emptied = covariances.statistics.counts[groups.person] == len(groups.members)

    def verdicts() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The classes that could win each row, the wrong rows, and the undecided groups."""
        contenders = ~(low > high.min(axis=1, keepdims=True))
        wrong = emptied | ~contenders.take(own)
        return contenders, wrong, (~wrong & (contenders.sum(axis=1) > 1)).any(axis=0)

    contenders, wrong, undecided = verdicts()
    setting, held = np.nonzero(undecided & regular)
    classes, which = np.nonzero(contenders[..., setting, held].any(axis=0))
    for part in slices(len(classes), len(low) * covariances.n_axes, least=1):
        chosen = classes[part], setting[which[part]], held[which[part]]
        low[:, *chosen], high[:, *chosen] = full_distances(covariances, groups, *chosen)
    if len(classes):
        _, wrong, undecided = verdicts()
    return wrong, regular & ~undecided


def _refitted_errors(
    X: np.ndarray,
    person: np.ndarray,
    held: np.ndarray,
    settings: list[Setting],
    priors: np.ndarray | None,
) -> np.ndarray:
    """For each setting, how many of the `held` rows a fit to the others gets wrong."""
    classes, kept = np.unique(person[~held], return_inverse=True)
    statistics, _ = class_statistics(X[~held], kept)
    errors = np.full(len(settings), np.inf)
    for point, setting in enumerate(settings):  # one at a time, to round exactly as RDA does
        covariances = Covariances(
            statistics, [setting], None if priors is None else priors[classes]
        )
        if not covariances.singular.any():
            winners = covariances.scores(X[held]).argmax(axis=1)
            errors[point] = np.sum(classes[winners] != person[held])
    return errors
