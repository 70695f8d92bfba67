from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix, roc_curve, top_k_accuracy_score

from facebench.stats.identification import Scores


@dataclass(frozen=True)
class WithTable(Scores):
    values: np.ndarray | None = None


def closed(values, person):
    values = np.array(values, dtype=float)
    scores = WithTable.of(values, np.array(person), np.arange(values.shape[1]), values.shape[1])
    return replace(scores, values=values)


@st.composite
def random_scores(draw, ties=True):
    generator = np.random.default_rng(draw(st.integers(0, 10_000)))
    people = draw(st.integers(3, 6))
    person = np.repeat(np.arange(people), generator.integers(1, 6, people))
    values = generator.normal(size=(len(person), people)) + np.eye(people)[person]
    return closed(values.round() if ties and draw(st.booleans()) else values, person)


def roc(scores):
    genuine = np.eye(scores.people, dtype=bool)[scores.person]
    return roc_curve(genuine.ravel(), scores.values.ravel(), drop_intermediate=False)[:2]


@given(random_scores())
def test_rates_follow_yeoms_equations_10_and_11(scores):
    confusion = confusion_matrix(scores.person, scores.values.argmax(axis=1))
    tested, right = confusion.sum(axis=1), np.diag(confusion)
    false_alarms = (confusion.sum(axis=0) - right) / (tested.sum() - tested)
    assert scores.detection_rates() == pytest.approx(right / tested)
    assert scores.false_alarm_rates() == pytest.approx(false_alarms)
    assert scores.detection().value == pytest.approx(np.mean(right / tested))
    assert scores.false_alarm().value == pytest.approx(false_alarms.mean())
    assert scores.error().value == pytest.approx(1 - right.sum() / tested.sum())


@given(random_scores(ties=False))
def test_ranks_match_scikit_learn(scores):
    expected = [top_k_accuracy_score(scores.person, scores.values, k=k) for k in (1, 2)]
    assert scores.within_ranks([1, 2, 99]).value == pytest.approx([*expected, 1])


@given(random_scores(), st.sampled_from([0, 0.01, 0.1, 0.29, 0.5, 1]))
def test_verification_rate_is_the_best_roc_point_within_the_limit(scores, limit):
    false_accepts, accepts = roc(scores)
    expected = accepts[false_accepts <= limit + 1e-12].max()
    assert scores.verification_rates([limit]).value == pytest.approx([expected])


@given(random_scores())
def test_equal_error_is_where_the_roc_crosses_the_diagonal(scores):
    false_accepts, accepts = roc(scores)
    expected = np.interp(0, false_accepts - (1 - accepts), false_accepts)
    assert scores.equal_error().value == pytest.approx(expected)


def test_scores_that_all_tie_are_chance():
    scores = closed(np.zeros((4, 4)), [0, 1, 2, 3])
    assert scores.within_ranks([1, 2, 3, 4]).value == pytest.approx([0.25, 0.5, 0.75, 1])
    assert scores.equal_error().value == pytest.approx(0.5)
    assert scores.verification_rates([0.99]).value == [0]


def test_strangers_count_only_towards_the_open_set_rate():
    values = [[9, 1], [6, 2], [8, 7], [0, 3], [7, 0], [1, 4]]
    scores = Scores.of(np.array(values, float), np.array([0, 0, 2, 2, 1, 1]), np.array([0, 2]), 3)
    assert scores.error().value == 0.25
    assert scores.tested.tolist() == [2, 0, 2]
    # Strangers' best scores are 7 and 4. Rightly named images score 9, 6 and 3.
    assert scores.open_set_rates([0, 0.5, 1]).value == pytest.approx([0.25, 0.5, 0.75])


def test_an_image_with_no_face_is_wrong_taken_for_nobody_and_never_accepted():
    nothing = [-np.inf] * 3
    scores = closed([nothing, [5, 0, 0], nothing, [0, 5, 0], nothing], [0, 0, 1, 1, 2])
    assert scores.within_ranks([1, 3]).value == pytest.approx([0.4, 0.4])
    assert scores.false_alarm_rates().tolist() == [0, 0, 0]
    assert scores.false_alarm().value == 0
    assert scores.verification_rates([0, 1]).value == pytest.approx([0.4, 0.4])
    assert scores.false_rejects(np.ones(5, bool)).value == pytest.approx(0.6)
    assert closed([nothing] * 3, [0, 1, 2]).equal_error().value == 0.5


def test_rates_at_a_given_threshold():
    values = np.array([[9, 1], [6, 2], [8, 7], [0, 3], [7, 0], [1, 4]], np.float32)
    person, enrolled = np.array([0, 0, 2, 2, 1, 1]), np.array([0, 2])
    scores = Scores.of(values, person, enrolled, 3)
    accepted = values.max(axis=1) > 4
    assert scores.false_accepts(accepted).value == scores.false_rejects(accepted).value == 0.5
    wrongly = np.array([0, 0, 0, 0, 1, 1], bool)
    assert scores.false_accepts(wrongly).value == scores.false_rejects(wrongly).value == 1
    assert Scores.of(values[:4], person[:4], enrolled, 3).false_accepts(accepted[:4]).value == 0.75


def test_failures_to_acquire_count_strangers_too_and_are_false_non_matches():
    values = np.array([[-np.inf] * 2, [2, 0], [1, 3], [-np.inf, 4], [-np.inf] * 2])
    scores = Scores.of(values, np.array([0, 0, 1, 1, 2]), np.array([0, 1]), 3)
    assert scores.failures_to_acquire().value == pytest.approx(2 / 5)
    assert scores.verification_rates([0.25]).complement().value == pytest.approx([1 / 4])
