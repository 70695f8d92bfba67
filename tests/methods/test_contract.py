"""What every estimator in facebench.methods promises. A new one is picked up by itself."""

import importlib
import inspect
import pkgutil
from typing import Literal, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import facebench as fb
import facebench.methods
from facebench import Eigenfaces, FacebenchError, NearestMean, UnitSum, Whitening
from facebench.methods.base import Classifier, Projection

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def estimator_classes():
    for found in pkgutil.walk_packages(facebench.methods.__path__, "facebench.methods."):
        for _, member in inspect.getmembers(importlib.import_module(found.name), inspect.isclass):
            defined_here = member.__module__ == found.name
            if defined_here and issubclass(member, BaseEstimator) and hasattr(member, "fit"):
                yield member


def variants(kind):
    """The default, and every other choice of each parameter that names a choice."""
    yield kind()
    for name, annotation in get_type_hints(kind.__init__).items():
        if get_origin(annotation) is Literal:
            others = [value for value in get_args(annotation) if value != getattr(kind(), name)]
            yield from (kind(**{name: value}) for value in others)


ESTIMATORS = [variant for kind in estimator_classes() for variant in variants(kind)]


@pytest.fixture(params=ESTIMATORS, ids=repr)
def estimator(request):
    return clone(request.param)


@pytest.fixture(params=[4, 40], ids=["tall", "wide"])
def faces(request):
    """Three well-separated people, unequal in number and out of order."""
    generator = np.random.default_rng(0)
    person = generator.permutation(np.repeat([0, 1, 2], [4, 5, 6]))
    centres = generator.uniform(50, 200, (3, request.param))
    X = centres[person] + generator.normal(0, 3, (15, request.param))
    return X, np.array(["s10", "007", "Zoë"])[person]


def output(estimator, X):
    return (
        estimator.class_scores(X) if isinstance(estimator, Classifier) else estimator.transform(X)
    )


def test_the_estimators_are_found():
    names = {type(estimator).__name__ for estimator in ESTIMATORS}
    assert names >= {"Eigenfaces", "Fisherfaces", "PhotonCountingLDA", "NearestMean", "SVM"}
    assert all(
        isinstance(estimator, Classifier | Projection | Whitening) for estimator in ESTIMATORS
    )


def test_passes_scikit_learns_checks(estimator):
    check_estimator(estimator, on_skip=None)


def test_is_restored_from_plain_attributes(estimator, faces):
    X, y = faces
    estimator.fit(X, pd.Series(y, dtype=object))
    restored = clone(estimator)
    for name, value in vars(estimator).items():
        if name.endswith("_"):
            assert isinstance(value, np.ndarray | np.generic | int | float | str), name
            assert np.asarray(value).dtype != object, name
            setattr(restored, name, value)
    np.testing.assert_array_equal(output(restored, X), output(estimator, X))


def test_takes_read_only_input(estimator, faces):
    X, y = faces
    expected = output(clone(estimator).fit(X.copy(), y), X.copy())
    X.flags.writeable = y.flags.writeable = False
    np.testing.assert_allclose(output(estimator.fit(X, y), X), expected, atol=1e-9)


def test_bytes_give_the_same_as_floats(estimator, faces):
    X, y = faces[0].round(), faces[1]
    expected = output(clone(estimator).fit(X, y), X)
    pixels = X.astype(np.uint8)
    np.testing.assert_allclose(output(estimator.fit(pixels, y), pixels), expected, atol=1e-9)


@pytest.mark.parametrize("form", [np.asarray, list, np.float32], ids=["array", "list", "float32"])
def test_a_stack_of_images_is_flattened(estimator, faces, form):
    X, y = faces[0].round(), faces[1]
    images = form(X.reshape(len(X), 2, -1))
    expected = output(clone(estimator).fit(X, y), X)
    np.testing.assert_array_equal(output(estimator.fit(images, y), images), expected)


def test_columns_of_a_data_frame_must_keep_their_order(estimator, faces):
    X, y = pd.DataFrame(faces[0]).add_prefix("pixel"), faces[1]
    with pytest.raises(ValueError, match="same order"):
        output(estimator.fit(X, y), X.iloc[:, ::-1])


def test_an_image_operation_can_come_first_in_a_pipeline(faces):
    X, y = faces
    images = X.reshape(len(X), 2, -1)
    model = make_pipeline(UnitSum(), Eigenfaces(), NearestMean()).fit(images, y)
    assert model.score(2 * images, y) == 1


DEGENERATE = {
    "duplicates": lambda X, y: (np.r_[X, X[:5]], np.r_[y, y[:5]]),
    "one image under two names": lambda X, y: (np.r_[X, X[y == "007"][:1]], np.r_[y, ["s10"]]),
    "twins": lambda X, y: (np.r_[X, X[y == "007"]], np.r_[y, ["twin"] * 5]),
    "constant pixels": lambda X, y: (np.c_[X, np.zeros(15), np.full(15, 0.1)], y),
    "a black image": lambda X, y: (np.r_[X, 0 * X[:1]], np.r_[y, y[:1]]),
    "a black person": lambda X, y: (np.r_[X, 0 * X[:2]], np.r_[y, ["dark"] * 2]),
    "a person with one image": lambda X, y: (np.r_[X, X[:1, ::-1]], np.r_[y, ["lone"]]),
}


@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_input_gives_finite_output(estimator, faces, case):
    X, y = DEGENERATE[case](*faces)
    probes = np.r_[X, 0 * X[:1], 0 * X[:1] + 255]
    assert np.isfinite(output(estimator.fit(X, y), probes)).all()


@pytest.mark.parametrize("level", [0, 0.1])
def test_blank_training_images_are_refused_or_give_finite_output(estimator, faces, level):
    X, y = faces
    try:
        estimator.fit(np.full_like(X, level), y)
    except FacebenchError:
        return
    assert np.isfinite(output(estimator, X)).all()


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_values_that_cannot_be_squared_are_refused(estimator, faces, scale):
    X, y = faces
    with pytest.raises(FacebenchError, match="rescale"):
        estimator.fit(X * scale, y)


def test_every_parameter_is_checked(estimator, faces):
    for name in estimator.get_params():
        with pytest.raises(FacebenchError, match=name):
            clone(estimator).set_params(**{name: "nonsense"}).fit(*faces)


def test_recognises_people_in_a_grid_search(estimator, faces):
    X, y = faces
    if isinstance(estimator, Projection):
        steps, grid = [("first", estimator), ("last", NearestMean())], [2, "c-1", None]
        search = GridSearchCV(Pipeline(steps), {"first__n_components": grid}, cv=2)
    elif isinstance(estimator, Whitening):
        steps = [("first", estimator), ("last", NearestMean())]
        search = GridSearchCV(Pipeline(steps), {"first__ridge": [0.1, 1]}, cv=2)
    else:
        search = GridSearchCV(Pipeline([("last", NearestMean())]), {"last": [estimator]}, cv=2)
    assert search.fit(X, y).best_score_ == 1
    assert search.predict(X).tolist() == y.tolist()


@pytest.mark.parametrize("people", [2, 3])
@pytest.mark.parametrize("kind", [e for e in ESTIMATORS if isinstance(e, Classifier)], ids=repr)
def test_class_scores_have_a_column_for_each_class(kind, faces, people):
    X, y = faces
    chosen = np.isin(y, np.unique(y)[:people])
    classifier = clone(kind).fit(X[chosen], y[chosen])
    scores = classifier.class_scores(X[chosen])
    assert scores.shape == (chosen.sum(), people)
    assert classifier.classes_[scores.argmax(axis=1)].tolist() == y[chosen].tolist()


@pytest.mark.parametrize("kind", [fb.CRC, fb.RDA, fb.SVM, fb.Fisherfaces, fb.PhotonCountingLDA])
def test_methods_that_tell_people_apart_need_two(kind):
    with pytest.raises(fb.FacebenchError, match=r"at least two people.*'ann'"):
        kind().fit(np.eye(5), ["ann"] * 5)
