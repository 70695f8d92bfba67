"""Where along a numeric sweep a measure passes a level, such as the distance of 10% error.

No curve is fitted: straight lines join the swept values. The true crossing lies at x just when
the true measure there equals the level. So the values of x at which the measure's interval holds
the level are an interval for the crossing, and they rest on the people as that one does.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from facebench.results.claims import Tests
from facebench.results.measures import Row
from facebench.stats.inference import ALPHA, exceeds, interval
from facebench.stats.tally import Tally
from facebench.study.columns import lower_is_better
from facebench.study.questions import Crossing, Series


def crossing_rows(crossing: Crossing, columns: Sequence[str], tests: Tests) -> Iterator[Row]:
    """The rows of crossings.csv. They leave `crossing` blank if a case lacks the measure."""
    curves = {
        place: [tests.tally(crossing.measure, [case]) for case in series.cases]
        for place, series in enumerate(crossing.series)
        if not tests.why_unmeasured(crossing.measure, series.cases)
    }
    trends = {place: _trend(curve, crossing) for place, curve in curves.items()}
    for place, series in enumerate(crossing.series):
        row: Row = {column: series.labels.get(column, "") for column in columns}
        row |= {
            "crossing_x": crossing.x,
            "crossing_measure": crossing.measure,
            "crossing_level": crossing.level,
            **dict.fromkeys(("crossing", "crossing_low", "crossing_high"), np.nan),
            "crossing_lies": "unmeasured",
            "swept_from": series.values[0],
            "swept_to": series.values[-1],
        }
        if place in curves:
            # A flat curve, as at chance, runs the way of the others over the same values.
            alike = (at for at in trends if crossing.series[at].values == series.values)
            trend = trends[place] or sum(trends[at] for at in alike)
            row |= _found(crossing, series, curves[place], worsens=trend >= 0)
        yield row


def _trend(curve: list[Tally], crossing: Crossing) -> int:
    """1 if the measure plainly worsens along the sweep, -1 if it plainly improves, or else 0."""
    rise = exceeds(curve[-1], curve[0])
    passes = (curve[0].value > crossing.level) != (curve[-1].value > crossing.level)
    if not passes and rise.p_value >= ALPHA:
        return 0
    return 1 if (rise.estimate > 0) == lower_is_better(crossing.measure) else -1


def _found(crossing: Crossing, series: Series, curve: list[Tally], worsens: bool) -> Row:
    sign = 1 if lower_is_better(crossing.measure) else -1
    from_good_end = slice(None, None, 1 if worsens else -1)
    x = np.array(series.values)[from_good_end]
    bands = np.array([[tally.value, *interval(tally)] for tally in curve])[from_good_end].T
    value, *ends = (_first_passage(x, sign * (band - crossing.level)) for band in bands)
    lies = {-np.inf: "below", np.inf: "beyond"}.get(value, "within")
    low, high = np.sort(ends)
    return {"crossing": value, "crossing_low": low, "crossing_high": high, "crossing_lies": lies}


def _first_passage(x: np.ndarray, excess: np.ndarray) -> float:
    """Where `excess` first rises above zero. Infinite if that is before or after all of `x`."""
    if np.isnan(excess).any():
        return np.nan
    onwards = np.inf * np.sign(x[-1] - x[0])
    is_over = excess > 1e-12
    if not is_over.any():
        return onwards
    if is_over[0]:
        return -onwards
    step = slice(is_over.argmax() - 1, is_over.argmax() + 1)
    return float(np.interp(0, excess[step], x[step]))
