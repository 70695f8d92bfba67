from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from facebench.stats.identification import Scores
from facebench.stats.inference import exceeds, holm, interval, lies_between
from facebench.stats.tally import Tally

PEOPLE, IMAGES = 40, 7
TRIES = np.full(PEOPLE, IMAGES)


def rate(errors):
    return Tally.rate(np.asarray(errors, dtype=float), TRIES)


def difficulties(generator, mean, evenness=4):
    """Each person has their own error rate, so their images' errors come together."""
    return generator.beta(mean * evenness, (1 - mean) * evenness, PEOPLE)


@pytest.mark.parametrize("mean", [0.03, 0.1, 0.4])
@pytest.mark.parametrize("repeats", [1, 20])
def test_intervals_cover_the_truth_about_95_times_in_100(mean, repeats):
    generator, covered = np.random.default_rng(1), []
    for _ in range(500):
        # Repeats draw 7 of the same 10 images of each person.
        hard = generator.binomial(10, difficulties(generator, mean))
        errors = generator.hypergeometric(hard, 10 - hard, IMAGES, (repeats, PEOPLE))
        low, high = interval(Tally.mean([rate(each) for each in errors]))
        covered.append(low <= mean <= high)
    assert 0.92 <= np.mean(covered) <= 0.99


def test_repeating_the_same_result_leaves_the_interval_alone():
    once = rate(np.arange(PEOPLE) % 3)
    assert interval(Tally.mean([once] * 200)) == pytest.approx(interval(once))


def test_no_errors_still_leave_doubt():
    low, high = interval(rate(np.zeros(PEOPLE)))
    assert low == 0
    assert high == pytest.approx(stats.binomtest(0, 280).proportion_ci(method="wilson").high, 0.07)


def test_errors_in_one_person_widen_the_interval():
    spread, together = rate([1] * 7 + [0] * 33), rate([7] + [0] * 39)
    assert np.ptp(interval(together)) > 2 * np.ptp(interval(spread))


def test_equal_methods_differ_about_5_times_in_100():
    generator, findings = np.random.default_rng(2), []
    for _ in range(600):
        shared = difficulties(generator, 0.2)
        # Each method also finds its own people hard, which a test on images would miss.
        rates = ((shared + difficulties(generator, 0.2, 2)) / 2 for _ in range(2))
        findings.append(exceeds(*(rate(generator.binomial(IMAGES, each)) for each in rates)))
    assert 0.025 <= np.mean([each.p_value < 0.05 for each in findings]) <= 0.07
    assert 0.92 <= np.mean([each.low <= 0 <= each.high for each in findings]) <= 0.98


def test_the_paired_test_matches_an_exact_permutation_test():
    differences = np.array([2, 1, 1, 3, -1, 1, 2, -2, 1, 1])
    padded = np.pad(differences, (0, PEOPLE - 10))
    evidence = exceeds(rate(3 + padded), rate(np.full(PEOPLE, 3)))
    exact = stats.permutation_test((differences,), np.sum, permutation_type="samples")
    assert evidence.p_value == pytest.approx(exact.pvalue, abs=0.01)
    assert evidence.estimate == pytest.approx(9 / 280)
    assert evidence.effect_size == pytest.approx(padded.mean() / padded.std(ddof=1))


def test_a_lead_is_significant_only_if_its_interval_excludes_zero():
    evidence = exceeds(rate([7] + [1] * 6 + [0] * 33), rate(np.zeros(PEOPLE)))
    assert evidence.low < 0
    assert evidence.p_value > 0.05


def test_one_unlucky_repeat_is_no_evidence_though_it_harms_everyone():
    def over_repeats(*errors):
        tallies = [rate(np.full(PEOPLE, count)) for count in errors]
        return replace(Tally.mean(tallies), by_repeat=np.array(errors) / IMAGES)

    assert exceeds(over_repeats(1, 1, 1, 1, 4), over_repeats(1, 1, 1, 1, 1)).p_value > 0.05
    assert exceeds(over_repeats(2, 3, 2, 5, 2), over_repeats(1, 2, 1, 4, 1)).p_value < 0.001


def test_identical_results_prove_no_lead_but_bound_it():
    same = rate(np.arange(PEOPLE) % 3)
    evidence = exceeds(same, same)
    assert (evidence.estimate, evidence.p_value) == (0, 1)
    assert evidence.low < 0 < evidence.high
    assert exceeds(same, same, (-0.05, 0.05)).p_value < 0.001
    assert exceeds(same, same, (-0.001, 0.001)).p_value > 0.05


def test_a_range_is_decided_exactly_when_the_interval_clears_its_bounds():
    tally = rate(np.arange(PEOPLE) % 3)
    low, high = map(float, interval(tally))

    def verdict(*bounds):
        evidence = lies_between(tally, bounds)
        return evidence.verdict(evidence.p_value)

    assert verdict(low - 1e-4, high + 1e-4) == verdict(0, high + 1e-4) == "supported"
    assert verdict(low + 1e-4, 1) == verdict(high - 1e-4, 1) == "inconclusive"
    assert verdict(high + 1e-4, 1) == verdict(0, low - 1e-4) == "contradicted"


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


@pytest.mark.parametrize(
    "measure",
    [
        lambda scores: scores.verification_rates([0.01]).point(0),
        lambda scores: scores.verification_rates([0.001]).point(0),
        lambda scores: scores.open_set_rates([0.01]).point(0),
        lambda scores: scores.open_set_rates([0.2]).point(0),
    ],
)
def test_rates_at_a_threshold_allow_for_its_luck(measure):
    generator, person = np.random.default_rng(3), np.repeat(np.arange(PEOPLE), IMAGES)
    genuine = 4 * np.eye(PEOPLE, 30)[person]
    draws = (generator.normal(genuine) for _ in range(400))
    tallies = [measure(Scores.of(values, person, np.arange(30), PEOPLE)) for values in draws]
    truth, (lows, highs) = (
        np.mean([t.value for t in tallies]),
        np.transpose([*map(interval, tallies)]),
    )
    assert 0.91 <= np.mean((lows <= truth) & (truth <= highs)) <= 0.995
    pairs = zip(tallies[::2], tallies[1::2], strict=True)
    assert np.mean([exceeds(*pair).p_value < 0.05 for pair in pairs]) <= 0.07


def test_a_threshold_is_as_doubtful_as_who_is_enrolled():
    generator, person = np.random.default_rng(0), np.repeat(np.arange(PEOPLE), 5)

    def rate():
        """People who lie close together are taken for each other, both ways."""
        centres = generator.normal(size=(PEOPLE, 6))
        probes = generator.normal(centres[person], 0.7)
        values = -np.linalg.norm(probes[:, None] - centres, axis=2)
        return (
            Scores.of(values, person, np.arange(PEOPLE), PEOPLE).verification_rates([0.01]).point(0)
        )

    tallies = [rate() for _ in range(400)]
    truth, (lows, highs) = (
        np.mean([t.value for t in tallies]),
        np.transpose([*map(interval, tallies)]),
    )
    assert 0.91 <= np.mean((lows <= truth) & (truth <= highs)) <= 0.995


def test_a_lead_has_the_jackknifes_error_and_kishs_degrees_of_freedom():
    generator = np.random.default_rng(4)
    tries = generator.integers(1, 30, 50)
    first, second = generator.binomial(tries, generator.beta(1, 3, (2, 50)))
    without = ((first - second).sum() - (first - second)) / (tries.sum() - tries)
    error = np.sqrt(49 * without.var())
    reach = stats.t.ppf(0.975, tries.sum() ** 2 / np.sum(tries**2) - 1) * error
    evidence = exceeds(Tally.rate(first, tries), Tally.rate(second, tries))
    assert evidence.high - evidence.estimate == pytest.approx(reach, rel=1e-3)


def test_a_random_fits_luck_adds_to_the_peoples():
    people, fits = rate(2 + np.arange(PEOPLE) % 3), np.array([0.3, 0.4, 0.6])
    lucky = replace(people, by_repeat=fits, has_random_fit=True)
    steady = replace(rate(np.full(PEOPLE, 2)), by_repeat=np.full(3, 2 / IMAGES))
    variances = np.array([stats.sem(people.shares * PEOPLE), stats.sem(fits)]) ** 2
    quantile = np.average(stats.t.ppf(0.975, [PEOPLE - 1, 2]), weights=variances)
    evidence = exceeds(lucky, steady)
    reach = quantile * np.sqrt(variances.sum())
    assert evidence.high - evidence.estimate == pytest.approx(reach, rel=0.02)


def test_a_small_group_without_errors_is_not_taken_to_be_sure():
    is_few = np.arange(60) < 6
    errors = np.where(np.arange(60) % 6 == 0, IMAGES, 0) * ~is_few
    many, few = Tally.rate(errors, IMAGES * ~is_few), Tally.rate(0 * errors, IMAGES * is_few)
    assert stats.ttest_ind_from_stats(1 / 6, 0.376, 54, 0, 0, 6, equal_var=False).pvalue < 0.01
    assert exceeds(many, few).p_value > 0.2


def test_one_person_gives_no_verdict_and_says_why():
    alone = Tally.rate(np.array([7.0, 0, 0]), np.array([7, 0, 0]))
    others = Tally.rate(np.zeros(3), np.array([0, 7, 7]))
    for evidence in (exceeds(alone, others), lies_between(alone, (0.1, 1))):
        assert evidence.p_value == 1 and "one person" in evidence.reason
