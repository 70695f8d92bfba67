"""A large gallery keeps few of its scores, and gives the measures that all of them would."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import facebench as fb
from facebench.results.outcome import Outcome
from facebench.stats.identification import Scores
from facebench.stats.inference import interval
from facebench.stats.searches import SAMPLED, Searches

ENROLLED, KNOWN, STRANGERS = 12_000, 200, 50


def searched(dtype):
    generator = np.random.default_rng(0)
    vectors = generator.normal(size=(ENROLLED + STRANGERS, 16))
    shown = np.r_[generator.choice(ENROLLED, KNOWN, replace=False), ENROLLED : len(vectors)]
    probes = vectors[shown] + 0.7 * generator.normal(size=(len(shown), 16))
    return vectors[:ENROLLED].astype(dtype), probes.astype(dtype), shown


@pytest.mark.parametrize(
    ("classifier", "metric", "dtype", "threshold"),
    [
        ("nearest_neighbor", "cosine", np.float32, True),
        ("nearest_mean", "euclidean", np.float32, False),
        ("nearest_mean", "cosine", np.float64, False),
    ],
)
def test_a_run_gives_the_literal_counts(tmp_path, classifier, metric, dtype, threshold):
    gallery, probes, shown = searched(dtype)
    sides = np.repeat(["train", "test"], [len(gallery), len(probes)])
    path, labels = tmp_path / "vectors.npz", np.r_[:ENROLLED, shown]
    np.savez(path, X=np.r_[gallery, probes], y=labels, side=sides)
    config = {
        "data": {"kind": "vectors", "path": str(path)},
        "split": {"kind": "listed", "threshold": threshold},
        "model": {"classifier": {"kind": classifier, "metric": metric}},
        "measures": {"fmr": [0.0001], "fpir": [0.1], "ranks": [5, 600]},
    }
    row = fb.run(config, out=tmp_path / "out").iloc[0]

    scores = -cdist(probes, gallery, metric)
    is_own = shown[:KNOWN, None] == np.arange(ENROLLED)
    genuine, impostors = scores[:KNOWN][is_own], np.sort(scores[:KNOWN][~is_own])[::-1]
    ranks = 1 + (scores[:KNOWN] > genuine[:, None]).sum(axis=1)
    strangers = np.sort(scores[KNOWN:].max(axis=1))[::-1]
    expected = {
        "error": np.mean(ranks > 1),
        "p_fa": np.mean(ranks > 1) / ENROLLED,
        "rank_5": np.mean(ranks <= 5),
        "rank_600": np.mean(ranks <= 600),
        "fnmr_at_0.0001": np.mean(genuine <= impostors[len(impostors) // 10_000]),
        "fnir_at_0.1": np.mean((ranks > 1) | (genuine <= strangers[STRANGERS // 10])),
    }
    for name, rate in expected.items():
        assert row[name] == pytest.approx(rate, rel=1e-3), name
    assert ("false_accepts" in row) == threshold
    predictions = pd.read_csv(tmp_path / "out" / "predictions.csv", index_col="person")
    assert predictions.predicted[shown].tolist() == scores.argmax(axis=1).tolist()
    assert (tmp_path / "out" / "scores.npz").stat().st_size < scores.size * 4 / 5
    again = fb.run(config, out=tmp_path / "again").iloc[0]
    pd.testing.assert_series_equal(again, row)


def test_folds_are_pooled_though_only_one_has_a_large_gallery():
    generator, people = np.random.default_rng(0), np.arange(2000).astype(str)
    folds = [
        Outcome(generator.normal(size=(20, len(own))), own[:20], own[:20], own)
        for own in (people[500:], people[:1500])
    ]
    exact, pooled = Outcome.joined(folds), Outcome.joined([folds[0].shortened(), folds[1]])
    assert pooled.scores.size == 0
    for name in ("predicted", "ranks", "genuine_scores"):
        assert getattr(pooled, name).tolist() == getattr(exact, name).tolist()
    assert pooled.searches.false_matches(2).tolist() == exact.searches.false_matches(2).tolist()


def test_sampled_rates_keep_within_their_bound():
    generator, person = np.random.default_rng(0), np.arange(KNOWN)
    values = generator.normal(size=(KNOWN, ENROLLED)) + 0.3 * generator.normal(size=(KNOWN, 1))
    values[person, person] += 2
    whole = Searches.of(values, person)
    exact, short = (
        Scores(searches, person, np.arange(ENROLLED), ENROLLED)
        for searches in (whole, whole.shortened(generator))
    )
    assert short.impostors.threshold(0.001) == exact.impostors.threshold(0.001)
    for rate in (0.05, 0.2, 0.5):
        reached = whole.false_matches(short.impostors.threshold(rate)).mean() / (ENROLLED - 1)
        assert abs(reached - rate) < 3 * np.sqrt(rate / (KNOWN * SAMPLED))
    ends = [interval(scores.equal_error()) for scores in (exact, short)]
    assert ends[1] == pytest.approx(ends[0], abs=0.005)
