from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score, roc_curve

from facebench.stats.inference import exceeds, interval
from facebench.stats.pairs import PairScores, standard_error_over_folds
from facebench.stats.thresholds import most_accurate_threshold


def listed(generator, people, each):
    """Who is in `each` pairs of one person, and in as many pairs of two."""
    first = generator.integers(people, size=2 * each)
    step = np.r_[np.zeros(each, int), generator.integers(1, people, each)]
    return np.c_[first, (first + step) % people]


def compared(generator, person, personal=0.0):
    """Some people are unlike themselves, and some are like everyone, in all of their pairs."""
    people, same = person.max() + 1, person[:, 0] == person[:, 1]
    unlike_self, like_others = generator.normal(0, personal, (2, people))
    values = np.where(same, 2.5 - unlike_self[person[:, 0]], like_others[person].sum(axis=1))
    return PairScores(values + generator.normal(size=len(same)), same, person, people)


@given(st.integers(0, 10_000), st.booleans())
def test_measures_match_scikit_learn(seed, ties):
    generator = np.random.default_rng(seed)
    pairs = compared(generator, listed(generator, 6, 20)[7:])
    pairs = replace(pairs, values=pairs.values.round()) if ties else pairs
    false_accepts, accepts, _ = roc_curve(pairs.same, pairs.values, drop_intermediate=False)
    best = [accepts[false_accepts <= limit + 1e-12].max() for limit in (0, 0.1, 1)]
    assert pairs.verification_rates([0, 0.1, 1]).value == pytest.approx(best)
    assert pairs.area_under_roc().value == pytest.approx(roc_auc_score(pairs.same, pairs.values))
    crossing = np.interp(0, false_accepts - (1 - accepts), false_accepts)
    assert pairs.equal_error().value == pytest.approx(crossing)
    threshold = most_accurate_threshold(pairs.values[:13], pairs.values[13:])
    most = np.max(13 * accepts + 20 * (1 - false_accepts)) / 33
    assert pairs.error(threshold).complement().value == pytest.approx(most)
    assert pairs.false_accepts(1).value == pytest.approx(np.mean(pairs.values[13:] > 1))
    assert pairs.false_rejects(1).value == pytest.approx(np.mean(pairs.values[:13] <= 1))


def test_a_pair_with_no_face_is_never_accepted():
    values, same = np.array([-np.inf, -np.inf, 3, 1]), np.array([True, True, True, False])
    assert most_accurate_threshold(values[same], values[~same]) == 2
    pairs = PairScores(values, same, np.array([[0, 0], [1, 1], [1, 1], [0, 1]]), 2)
    assert pairs.verification_rates([1]).value == pytest.approx([1 / 3])


def test_an_impostor_pair_with_no_face_is_an_error_and_flatters_no_rate():
    values, same = np.array([3, 1, 2, 0, -np.inf]), np.array([True, True, False, False, False])
    pairs = PairScores(values, same, np.array([[0, 0], [1, 1], [0, 1], [0, 1], [0, 1]]), 2)
    assert pairs.error(0.5).value == pytest.approx(2 / 5)
    assert pairs.false_accepts(0.5).value == pairs.equal_error().value == pytest.approx(0.5)
    assert pairs.area_under_roc().value == pytest.approx(0.75)
    assert pairs.verification_rates([0.4]).value == pytest.approx([0.5])


def test_the_standard_error_is_that_of_the_folds_mean():
    right, fold = np.array([1, 1, 1, 0, 0, 0]), np.array([0, 0, 1, 1, 2, 2])
    assert standard_error_over_folds(right, fold) == pytest.approx(0.5 / np.sqrt(3))


MEASURES = {
    "accuracy": lambda pairs: pairs.error(1.25).complement(),
    "false accepts": lambda pairs: pairs.false_accepts(1.25),
    "auc": lambda pairs: pairs.area_under_roc(),
    "eer": lambda pairs: pairs.equal_error(),
    "verification": lambda pairs: pairs.verification_rates([0.05]).point(0),
}


@pytest.mark.parametrize(("people", "personal"), [(15, 0.7), (40, 0.7), (40, 0), (300, 0.7)])
def test_intervals_and_tests_allow_for_people_who_recur(people, personal):
    generator = np.random.default_rng(5)
    person = listed(generator, people, 600)
    draws = [compared(generator, person, personal) for _ in range(300)]
    for name, measure in MEASURES.items():
        tallies = [measure(pairs) for pairs in draws]
        truth = np.mean([tally.value for tally in tallies])
        lows, highs = np.transpose([interval(tally) for tally in tallies])
        assert 0.91 <= np.mean((lows <= truth) & (truth <= highs)) < 1, name
        findings = [exceeds(*two) for two in pairwise(tallies)]
        assert 0.01 <= np.mean([each.p_value < 0.05 for each in findings]) <= 0.08, name


def test_one_pair_is_no_evidence_even_if_it_is_the_only_one_of_its_kind():
    person = np.r_[[[0, 0]], np.arange(10).reshape(-1, 2)]
    same = person[:, 0] == person[:, 1]
    right, wrong = (
        PairScores(same * score, same, person, 10).error(0.5).complement() for score in (1.0, 0.0)
    )
    assert exceeds(right, wrong).p_value > 0.5


def test_pairs_of_people_who_never_recur_count_as_independent():
    values = np.r_[1.0, np.arange(2000) % 4 == 0]
    person = np.r_[[[0, 0]], np.arange(4000).reshape(-1, 2)]
    tally = PairScores(values, np.arange(2001) == 0, person, 4000).false_accepts(0.5)
    assert np.ptp(interval(tally)) == pytest.approx(2 * 1.96 * np.sqrt(0.25 * 0.75 / 2000), 0.01)
