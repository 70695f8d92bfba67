"""Each protocol through `run`, against the same protocol written out with scikit-learn."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier

import facebench as fb
from facebench.stats.calibration import Calibration, Tail

PCA_MODEL = {
    "features": {"kind": "eigenfaces", "n_components": 4},
    "classifier": "nearest_neighbor",
}
TUNED = PCA_MODEL | {"features": {"kind": "eigenfaces", "n_components": {"tune": [1, 3, 5]}}}
PERSON, INDEX = np.arange(24).repeat(4), np.tile(np.arange(1, 5), 24)
SIDES = np.select([PERSON < 8, INDEX == 1, INDEX == 2], ["train", "gallery", "val"], "test")
LATER = {"person": [f"p{number}" for number in range(9, 25)]}
ROLES = {  # each split, with its train, gallery and probes
    "listed": ("listed", PERSON < 8, SIDES == "gallery", SIDES == "test"),
    "where": (
        {"kind": "where", "train": {"index": 1}, "gallery": LATER | {"index": 2}}
        | {"test": LATER | {"index": {"from": 3}}},
        *(INDEX == 1, (PERSON >= 8) & (INDEX == 2), (PERSON >= 8) & (INDEX > 2)),
    ),
    "disjoint": (
        {"kind": "disjoint", "train_people": 8, "shuffle": False},
        *(PERSON < 8, (PERSON >= 8) & (INDEX == 1), (PERSON >= 8) & (INDEX > 1)),
    ),
}
# Four folds of six people. Each has every pair of one person, and some of two.
PAIRS = np.array(
    [
        (a, b)
        for a, b in combinations(range(96), 2)
        if PERSON[a] // 6 == PERSON[b] // 6 and (PERSON[a] == PERSON[b] or INDEX[a] == INDEX[b] < 3)
    ]
)
FOLD, SAME = PERSON[PAIRS[:, 0]] // 6, PERSON[PAIRS[:, 0]] == PERSON[PAIRS[:, 1]]


def changed(faces, which):
    rows = faces.data
    rows[which] = np.random.default_rng(1).normal(size=rows[which].shape)
    return fb.Faces(rows, faces.labels, faces.names, faces.sides)


@pytest.fixture
def faces(people, here):
    faces = people(24, sides=SIDES)
    table = pd.DataFrame(faces.names[PAIRS], columns=["image1", "image2"])
    table.assign(same=SAME, fold=FOLD).to_csv("pairs.csv", index=False)
    return faces


def of_pairs(model, **sections):
    return {"split": {"kind": "pairs", "path": "pairs.csv"}, "model": model, **sections}


@pytest.mark.parametrize("kind", ROLES)
def test_three_roles_give_the_literal_counts_for_each_index(faces, kind):
    split, train, gallery, probes = ROLES[kind]
    features = PCA(4, svd_solver="full").fit(faces.data[train]).transform(faces.data)
    named = KNeighborsClassifier(1).fit(features[gallery], PERSON[gallery]).predict(features)
    config = {"data": {"path": faces}, "split": split, "model": PCA_MODEL, "by": "index"}
    results, indices = fb.run(config), np.unique(INDEX[probes])
    right = [np.sum((named == PERSON) & probes & (index == INDEX)) for index in indices]
    assert results["index"].tolist() == indices.tolist()
    assert results["n_correct"].tolist() == right
    assert 0 < sum(right) < results["n_test"].sum() == probes.sum()


@pytest.mark.parametrize("kind", ["listed", "disjoint"])
def test_other_probes_change_nothing_that_is_fitted_or_tuned(faces, kind):
    split, *_, probes = ROLES[kind]
    config = {"data": {"path": faces}, "split": split, "model": TUNED}
    before = fb.train(config)
    after = fb.train(config | {"data": {"path": changed(faces, probes)}})
    assert before.selected == after.selected
    assert np.array_equal(before.scores(faces), after.scores(faces))


def test_copies_are_made_of_gallery_images(here):
    images = np.random.default_rng(0).uniform(0, 255, (8, 2, 8, 8))
    images[:, 1] = images[:, 0, :, ::-1]
    faces = fb.Faces(images.reshape(16, 8, 8), np.arange(8).repeat(2))
    split = {"kind": "disjoint", "train_people": 4, "duplicates": "keep"}
    model = PCA_MODEL | {"augment": ["mirror"]}
    assert fb.run({"split": split, "model": model}, data=faces)["error"].item() == 0
    assert fb.run({"split": split, "model": PCA_MODEL}, data=faces)["error"].item() > 0


def test_someone_who_cannot_be_enrolled_is_an_error_and_no_stranger(people):
    faces = people(3, 2, faceless=np.arange(6) == 0)
    config = {"split": {"kind": "first", "train": 1}, "model": {"classifier": "nearest_mean"}}
    results = fb.run(config, data=faces)
    assert results["n_test"].item() == 3
    assert results["n_correct"].item() < 3


def literal_threshold(scores, same):
    levels = np.sort(scores)
    return max((levels[1:] + levels[:-1]) / 2, key=lambda at: np.sum((scores > at) == same))


@pytest.mark.parametrize("learns", [False, True])
def test_pairs_give_the_literal_counts(faces, learns):
    right, accepted = np.empty((2, len(PAIRS)), bool)
    for fold in range(4):
        features, others = faces.data, fold != FOLD
        if learns:  # A third of the other people are held out: those of the next fold.
            held_out = (fold + 1) % 4 == PERSON // 6
            pca = PCA(4, svd_solver="full").fit(features[~held_out & (fold != PERSON // 6)])
            features, others = pca.transform(features), held_out[PAIRS].all(axis=1)
        scores = -np.linalg.norm(features[PAIRS[:, 0]] - features[PAIRS[:, 1]], axis=1)
        threshold = literal_threshold(scores[others], SAME[others])
        right[fold == FOLD] = ((scores > threshold) == SAME)[fold == FOLD]
        pairs_of_people = len(np.unique(np.sort(PERSON[PAIRS[others & ~SAME]]), axis=0))
        tail = Tail.of(scores[others & ~SAME], pairs_of_people)
        accepted[fold == FOLD] = scores[fold == FOLD] > Calibration.of([tail]).threshold(0.2)
    model = PCA_MODEL if learns else {"classifier": "nearest_mean"}
    (row,) = fb.run(of_pairs(model, measures={"false_accept_rate": 0.2}), data=faces).itertuples()
    assert (row.n_test, row.n_correct) == (len(PAIRS), right.sum())
    assert row.accuracy_se == pytest.approx(right.reshape(4, -1).mean(axis=1).std(ddof=1) / 2)
    assert row.false_accepts == pytest.approx(accepted[~SAME].mean())
    assert row.false_rejects == pytest.approx(1 - accepted[SAME].mean())


@pytest.mark.parametrize("model", [{"classifier": "nearest_mean"}, TUNED])
def test_a_folds_own_images_change_none_of_its_thresholds(faces, model):
    config, columns = of_pairs(model, by="fold"), ["threshold", "accuracy_threshold"]
    before, after = (fb.run(config, data=each) for each in (faces, changed(faces, PERSON < 6)))
    assert (before[columns] == after[columns]).all(axis=1)[0]
    assert (before[columns] != after[columns]).any(axis=None)
    assert after["accuracy"][0] < before["accuracy"][0]


def test_tuning_goes_by_held_out_pairs(faces):
    tuned = PCA_MODEL | {"features": {"kind": "eigenfaces", "n_components": {"tune": [1, 12]}}}
    assert fb.run(of_pairs(tuned, by="fold"), data=faces)["n_components"].tolist() == [12] * 4


def test_without_learning_each_pair_is_compared_once(faces, monkeypatch):
    compared, compare = [], fb.NearestMean.compare
    monkeypatch.setattr(
        fb.NearestMean, "compare", lambda self, a, b: compared.extend(a) or compare(self, a, b)
    )
    fb.run(of_pairs({"classifier": "nearest_mean"}), data=faces)
    assert len(compared) == len(PAIRS)


def test_a_classifier_that_cannot_compare_is_refused(faces):
    with pytest.raises(fb.FacebenchError, match="model: the classifier 'svm' cannot compare"):
        fb.run(of_pairs({"classifier": "svm"}), data=faces)


def test_pairs_reach_claims_figures_and_evaluate(faces, here):
    model = {"classifier": {"kind": "nearest_mean", "metric": {"each": ["cosine", "euclidean"]}}}
    claim = {"says": "it", "better": {"metric": "cosine"}, "than": {"metric": "euclidean"}}
    config = of_pairs(model, claims=[claim], figures=[{"kind": "roc", "formats": "png"}])
    results = fb.run(config, data=faces, out="out")
    (verdict,) = pd.read_csv("out/claims.csv").itertuples()
    assert verdict.measure == "accuracy"
    assert verdict.estimate == pytest.approx(-np.diff(results["accuracy"]).item())
    assert (here / "out/figures/roc.png").exists()
    trained = {"model": {"classifier": "nearest_mean"}}
    of_others = fb.train(trained, data=changed(faces, PERSON >= 0))
    tested = fb.evaluate(of_others, config=config, data=faces, out="tested")
    decisions = pd.read_csv("tested/predictions.csv")["result"]
    assert tested["n_correct"].item() == results["n_correct"][1] == sum(decisions == "correct")
    with pytest.raises(fb.FacebenchError, match="trained on 64 of the pairs' images"):
        fb.evaluate(fb.train(trained, data=faces), config=config, data=faces)
