"""Fitting from batches of rows gives what the formulas give for all of the rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from facebench import FacebenchError, PhotonCountingLDA, Whitening
from facebench.methods.moments import Moments


def people(n_people=5, n_features=8, seed=0):
    generator = np.random.default_rng(seed)
    person = generator.permutation(np.repeat(range(n_people), 12 + np.arange(n_people)))
    centres = generator.uniform(100, 200, (n_people, n_features))
    mixing = generator.normal(0, 2, (n_features, n_features))
    return centres[person] + generator.normal(size=(len(person), n_features)) @ mixing, person


def batches(rows, person, dtype=np.float64):
    parts = np.split(np.arange(len(rows)), [1, 9, 20])
    return ((rows[part].astype(dtype), person[part]) for part in parts)


def covariance_within(rows, person):
    means = np.array([rows[person == each].mean(axis=0) for each in range(person.max() + 1)])
    return np.cov((rows - means[person]).T, bias=True)


@pytest.mark.parametrize("n_people", [2, 5, 20])
def test_moments_split_the_total_scatter(n_people):
    rows, person = people(n_people)
    moments = Moments.of([(rows + 1e6, person)] * 2, n_people)
    assert_allclose(moments.within / (2 * len(rows)), covariance_within(rows, person), atol=1e-6)
    total = moments.within + moments.between.T @ moments.between
    assert_allclose(total / (2 * len(rows)), np.cov(rows.T, bias=True), atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_whitening_gives_mahalanobis_distances(dtype):
    rows, person = people()
    covariance = covariance_within(rows, person)
    precision = np.linalg.inv(covariance + 0.3 * covariance.diagonal().mean() * np.eye(8))
    centred = rows - rows.mean(axis=0)
    streamed = Whitening(0.3).fit_batches(batches(rows, person, dtype), 5)
    for whitening in (Whitening(0.3).fit(rows, person), streamed):
        whitened = whitening.transform(rows)
        assert_allclose(whitened @ whitened.T, centred @ precision @ centred.T, atol=0.05)


def test_whitening_only_centres_one_image_of_each_person():
    rows = people()[0][:6]
    assert_allclose(Whitening().fit_transform(rows, range(6)), rows - rows.mean(axis=0))


def test_whitening_refuses_too_many_features():
    with pytest.raises(FacebenchError, match="at most 5,000 features, not 10,304; put resize"):
        Whitening().fit(np.ones((2, 10304)), [0, 1])


@pytest.mark.parametrize("n_people", [2, 5, 20])
@pytest.mark.parametrize("settings", [{}, {"n_photons": 1e3}, {"normalize": False}])
def test_pclda_from_batches_is_pclda(n_people, settings):
    rows, person = people(n_people)
    rows[:, 3] = 0
    whole = PhotonCountingLDA(**settings).fit(rows, person)
    streamed = PhotonCountingLDA(**settings).fit_batches(batches(rows, person), n_people)
    assert_allclose(streamed.components_, whole.components_, atol=1e-6)
    assert_allclose(streamed.mean_, whole.mean_)


def test_every_batch_is_checked():
    rows, person = people()
    rows[-1, 2] = -1
    with pytest.raises(FacebenchError, match="Negative values"):
        PhotonCountingLDA().fit_batches(batches(rows, person), 5)
