import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import sklearn
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import facebench as fb
from facebench.model import plugins as registry
from facebench.packing import pack, unpack

EXAMPLES = Path(__file__).parents[2] / "examples"
TRAIN = np.arange(30) % 6 < 3


class OnlyPredicts(BaseEstimator):
    def fit(self, X, y):
        self.last_ = y[-1]
        return self

    def predict(self, X):
        return [self.last_] * len(X)


def test_the_example_runs_trains_and_identifies(study, cli):
    plugin, config = ("--plugin", EXAMPLES / "my_method.py"), EXAMPLES / "my_study.yaml"
    assert len((EXAMPLES / "my_method.py").read_text().splitlines()) < 30
    assert "mine" in cli("run", config, "--data", "faces", *plugin).stdout
    assert "Raises each grey level" in cli("list", *plugin).stdout
    cli("train", config, "--data", "faces", "--pick", "model=mine", "--out", "model", *plugin)
    assert "  bob " in cli("identify", "model", "faces/bob/1.png", "--top", 1, *plugin).stdout
    del registry.registered["gamma"], registry.registered["ridge"]
    assert "--plugin" in cli("identify", "model", "faces/bob/1.png", fails=True).stderr


@pytest.mark.parametrize("people", [2, 5])
@pytest.mark.parametrize(
    "classifier",
    [SVC(), KNeighborsClassifier(2), OnlyPredicts(), make_pipeline(StandardScaler(), SVC())],
)
def test_any_classifier_keeps_its_own_decisions(study, classifier, people):
    fb.register("theirs", classifier)
    results = fb.run(study(model="{classifier: theirs}", data=f"{{path: faces, people: {people}}}"))
    faces = fb.Folder("faces").load()
    train, test = (side & (faces.person < people) for side in (TRAIN, ~TRAIN))
    predicted = (
        clone(classifier).fit(faces.data[train], faces.labels[train]).predict(faces.data[test])
    )
    saved = np.load("results/study/scores.npz")
    assert results.n_correct[0] == np.sum(predicted == faces.labels[test])
    assert saved["0/0/people"][saved["0/0/scores"].argmax(axis=1)].tolist() == list(predicted)


@pytest.mark.parametrize("classifier", [SVC(), make_pipeline(StandardScaler(), SVC())])
def test_estimators_made_of_arrays_and_estimators_are_saved(study, classifier):
    fb.register("theirs", classifier)
    trained, images = (
        fb.train(study(model="{classifier: theirs}"), out="model"),
        fb.Folder("faces").load().images,
    )
    assert np.array_equal(fb.load_model("model").scores(images), trained.scores(images))


def test_an_estimator_that_works_in_place_harms_no_other_trial(study):
    fb.register("a_scaler", StandardScaler(copy=False))  # Trials run in order of name.
    fb.register("z_same", FunctionTransformer)
    model = "{features: [eigenfaces, {each: %s}], classifier: nearest_mean}"
    together = fb.run(study(model=model % "[a_scaler, z_same]"), cache=False)
    assert together.eer[0] != together.eer[1]
    assert together.eer[1] == fb.run(study(model=model % "[z_same]"), cache=False).eer[0]


def test_a_classifier_without_scores_leaves_the_measures_that_need_them_blank(study):
    fb.register("theirs", OnlyPredicts)
    row = fb.run(study(model="{classifier: theirs}", figures="[{kind: roc}]")).iloc[0]
    assert row.error == 0.8
    assert row[["eer", "verification_rate", "rank_5"]].isna().all()


@pytest.mark.parametrize("people", [3, 5])
def test_scores_for_pairs_of_people_are_never_taken_for_peoples(study, people):
    fb.register("svc", SVC)
    model = "{classifier: {kind: svc, decision_function_shape: {each: [ovr, ovo]}}}"
    results = fb.run(study(model=model, data=f"{{path: faces, people: {people}}}"))
    assert results.eer[0] == results.eer[1]


def test_saved_scores_hold_the_decisions_of_tied_votes(study):
    fb.register("votes", KNeighborsClassifier(3))
    people = ["p9", "p10", "p8", "p11", "p7"]  # Their numeric order is not scikit-learn's.
    for old, new in zip(sorted(Path("faces").iterdir()), people, strict=True):
        old.rename(old.with_name(new))
    results, saved = fb.run(study(model="{classifier: votes}")), np.load("results/study/scores.npz")
    faces = fb.Folder("faces").load()
    plain = KNeighborsClassifier(3).fit(faces.data[TRAIN], faces.labels[TRAIN])
    decided = saved["0/0/people"][saved["0/0/scores"].argmax(axis=1)]
    assert decided.tolist() == plain.predict(faces.data[~TRAIN]).tolist()
    assert results.n_correct[0] == np.sum(decided == saved["0/0/labels"])


def test_a_plugin_that_exits_is_a_named_failure(study, cli):
    fb.register("quits", lambda image: sys.exit(0))
    result = cli("run", study(degrade="{test: {each: [[], quits]}}"), fails=True)
    assert "test=quits: SystemExit" in result.stderr
    result = cli("degrade", study(degrade="{test: quits}"), "--out", "x", fails=True)
    assert "SystemExit" in result.stderr


def test_loading_a_plugin_leaves_the_import_path_alone(study):
    before = list(sys.path)
    fb.run(study(), plugins=EXAMPLES / "my_method.py")
    assert sys.path == before


def test_a_model_that_another_scikit_learn_cannot_read_names_both_versions(study, cli):
    fb.register("svc", SVC)
    fb.train(study(model="{classifier: svc}"), out="model")
    content = unpack(Path("model")) | {"scikit-learn": "0.9"}
    pack(content, Path("model"))
    assert "  cy " in cli("identify", "model", "faces/cy/1.png").stdout
    (expert,) = content["experts"]
    expert["states"] = [{"classes_": expert["states"][0]["classes_"]}]
    pack(content, Path("model"))
    message = cli("identify", "model", "faces/cy/1.png", fails=True).stderr
    assert f"scikit-learn 0.9, and this is {sklearn.__version__}" in message


def test_random_estimators_are_seeded_and_unsaveable_ones_say_so(study, here):
    fb.register("forest", RandomForestClassifier(n_estimators=3))
    config = study(model="{classifier: forest}")
    assert fb.run(config, cache=False).equals(fb.run(config, cache=False))
    with pytest.raises(fb.FacebenchError, match="cannot be saved without pickle"):
        fb.train(config, out="model")
    assert sorted(path.name for path in here.iterdir()) == ["faces", "results", "study.yaml"]


def test_a_foreign_parameter_is_checked_before_any_work(study):
    fb.register("svc", SVC)
    with pytest.raises(fb.FacebenchError, match=r"line 3: model.classifier: .*'C' parameter"):
        fb.run(study(model="{classifier: {kind: svc, C: -1}}"))


def test_an_entry_point_makes_a_kind(study, here, monkeypatch):
    (info := here / "site/theirs-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[facebench.kinds]\nbayes = sklearn.naive_bayes:GaussianNB\n"
    )
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.setattr(registry, "_installed", registry._installed.__wrapped__)
    assert fb.run(study(model="{classifier: bayes}")).n_test[0] == 15


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\n1 / 0", "plugin.py, line 2: ZeroDivisionError"),
        ("def (", "SyntaxError"),
        ("x = 1", "registers nothing"),
        ("import facebench\nfacebench.register('pclda', abs)", "built-in kind"),
        ("import facebench\nfacebench.register('x', 3)", "should be a function"),
    ],
)
def test_a_broken_plugin_is_named(study, cli, here, source, message):
    (here / "plugin.py").write_text(source)
    assert message in cli("run", study(), "--plugin", "plugin.py", fails=True).stderr


def test_copies_stay_together_inside_a_pipeline(study):
    fb.register("piped", make_pipeline(fb.Eigenfaces(5), fb.RDACV()))
    piped = (
        fb.train(study(model="{augment: shift, classifier: piped}"))
        .experts[0]
        .matcher.classifier[-1]
    )
    stages = "features: {kind: eigenfaces, n_components: 5}, classifier: rda_cv"
    built_in = fb.train(study(model=f"{{augment: shift, {stages}}}")).experts[0].matcher.classifier
    assert np.array_equal(piped.loo_errors_, built_in.loo_errors_)


def test_tuning_passes_over_a_foreign_candidate_that_cannot_fit(study):
    fb.register("their_pca", partial(PCA, svd_solver="full"))
    features = "{kind: their_pca, n_components: {tune: [14, 3]}}"
    assert fb.run(study(model=f"{{features: {features}, classifier: svm}}")).n_components[0] == 3


def test_a_model_notices_that_its_plugin_has_changed(study, cli, here):
    (here / "p.py").write_text("import facebench\nfacebench.register('mine', lambda image: image)")
    cli(
        "train",
        study(model="{preprocess: mine, classifier: svm}"),
        "--plugin",
        "p.py",
        "--out",
        "m",
    )
    identify = ("identify", "m", "faces/cy/1.png", "--plugin", "p.py")
    assert "changed" not in cli(*identify).stderr
    (here / "p.py").write_text("import facebench\nfacebench.register('mine', lambda image: -image)")
    assert "mine has changed since training" in cli(*identify).stderr


def test_a_function_can_take_batches_of_colour_images():
    shapes = []

    @fb.register("mean_color", color=True, batch=True)
    def mean_color(images):
        shapes.append(images.shape)
        return images.mean(axis=(1, 2))

    # These two colours have the same grey level.
    colours = np.array([[200, 60, 100], [60, 131, 100]]).repeat(3, axis=0)
    images = colours[:, None, None] + np.random.default_rng(0).integers(0, 50, (6, 8, 8, 3))
    recipe = {"features": "mean_color", "classifier": "nearest_mean"}
    data = fb.Faces(images, list("aaabbb"))
    model = fb.train({"model": recipe}, data=data)
    assert (6, 8, 8, 3) in shapes
    expected = images[:3].mean(axis=(0, 1, 2))
    assert -model.scores([np.broadcast_to(expected, (8, 8, 3))])[0, 0] < 1e-3
    fb.register("mean_color", lambda images: images[1:], batch=True)
    with pytest.raises(fb.FacebenchError, match="an image or a row for each"):
        fb.train({"model": recipe}, data=data)
    with pytest.raises(fb.FacebenchError, match="are for functions"):
        fb.register("pca_in_colour", PCA, color=True)
