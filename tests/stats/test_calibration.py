"""The prediction bound, on scores whose true distribution is known."""

import numpy as np
import pytest
from scipy.stats import norm

from facebench.stats.calibration import Calibration, Tail


def passing(count, rate, comparisons):
    """The share of standard normal strangers that pass, averaged over samples of their scores."""
    samples = np.random.default_rng(0).normal(size=(300, count))
    calibrations = (Calibration.of([Tail.of(scores, count)]) for scores in samples)
    thresholds = [each.threshold(rate, comparisons) for each in calibrations]
    return np.mean(1 - norm.cdf(thresholds) ** comparisons)


@pytest.mark.parametrize("count", [2, 20, 100, 2000])
@pytest.mark.parametrize(("rate", "comparisons"), [(0.1, 20), (0.01, 1), (0.001, 10)])
def test_new_scores_pass_at_no_more_than_the_rate(count, rate, comparisons):
    assert passing(count, rate, comparisons) <= 1.1 * rate


@pytest.mark.parametrize(("rate", "comparisons"), [(0.1, 20), (0.01, 1), (0.01, 25)])
def test_ample_evidence_wastes_little_of_the_rate(rate, comparisons):
    assert passing(2000, rate, comparisons) > 0.4 * rate


def test_a_threshold_falls_with_the_rate_and_with_evidence():
    calibration = Calibration.of([Tail(0, 1, 100)])
    by_rate = [calibration.threshold(rate, 5) for rate in np.linspace(0, 1, 30)]
    assert by_rate == sorted(by_rate, reverse=True)
    assert (by_rate[0], by_rate[-1]) == (np.inf, -np.inf)
    by_evidence = [Calibration.of([Tail(0, 1, n)]).threshold(0.01) for n in (6, 20, 100, 1000)]
    assert np.inf == by_evidence[0] > by_evidence[1] > by_evidence[2] > by_evidence[3]


def test_many_scores_of_the_same_few_people_are_little_evidence():
    scores = np.random.default_rng(0).normal(size=5000)
    assert Calibration.of([Tail.of(scores, pairs_of_people=2)]).threshold(0.01) == np.inf


def test_what_is_known_serves_a_small_sample_and_never_hides_its_look_alikes():
    known = Tail(0, 1, 1000)
    alone = Calibration.of([], known).threshold(0.01)
    assert alone == pytest.approx(norm.isf(0.01), rel=0.05)
    assert alone <= Calibration.of([Tail(-2, 0, 6)], known).threshold(0.01) < 1.5 * alone
    assert Calibration.of([Tail(3, 0, 6)], known).threshold(0.01) > alone + 3
