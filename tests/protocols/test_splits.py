import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facebench import FacebenchError, Faces
from facebench.protocols.folds import Fold, inner_folds
from facebench.protocols.splits import First, KFold, LeaveOneOut, Listed, Random
from facebench.randomness import Draw

DRAW = Draw(0, 0)


def faces_with(counts, sides=None):
    labels = np.repeat([f"p{number}" for number in range(len(counts))], counts)
    images = np.arange(len(labels), dtype=float).reshape(-1, 1, 1)
    return Faces(images, labels, labels, sides and np.array(sides))


def only_fold(split, faces, people=None, draw=DRAW):
    (fold,) = split.divide(faces, people, draw)
    return fold


def test_first_takes_the_first_images_of_the_first_people():
    fold = only_fold(First(2), faces_with([3, 4, 3]), people=2)
    assert (fold.train.tolist(), fold.probes.tolist()) == ([0, 1, 3, 4], [2, 5, 6])


@pytest.mark.parametrize(
    ("part", "expected"), [(0.5, [1, 3, 5]), (0.01, [1] * 3), (0.99, [1, 4, 9])]
)
def test_a_fraction_leaves_everyone_on_both_sides(part, expected):
    faces = faces_with([2, 5, 10])
    assert np.bincount(faces.person[only_fold(Random(part), faces).train]).tolist() == expected


def test_random_splits_depend_on_the_draw_but_not_on_other_people():
    faces = faces_with([10] * 4)
    train = only_fold(Random(3), faces).train.tolist()
    assert only_fold(Random(3), faces, people=2).train.tolist() == train[:6]
    for other in (Draw(0, 1), Draw(1, 0)):
        assert only_fold(Random(3), faces, draw=other).train.tolist() != train


@given(
    st.lists(st.integers(3, 8), min_size=2, max_size=5), st.sampled_from([KFold(3), LeaveOneOut()])
)
def test_folds_test_each_image_once_and_train_on_the_rest(counts, split):
    faces, everything = faces_with(counts), list(range(sum(counts)))
    folds = list(split.divide(faces, None, DRAW))
    assert sorted(image for fold in folds for image in fold.probes) == everything
    for fold in folds:
        assert sorted([*fold.train, *fold.probes]) == everything
        assert len(set(faces.person[fold.train])) == len(counts)


def test_unknown_people_are_tested_and_never_trained():
    faces = faces_with([4] * 5)
    fold = only_fold(Random(2, unknown=2), faces)
    assert (len(set(faces.person[fold.train])), len(set(faces.person[fold.probes]))) == (3, 5)


def test_a_copy_of_a_training_image_is_not_tested():
    faces = faces_with([3, 3])
    faces.images[2] = faces.images[0]
    assert only_fold(First(2), faces)[2:4] == (np.array([5]), {2: 0})
    assert only_fold(First(2, duplicates="keep"), faces).probes.tolist() == [2, 5]


def test_listed_sides_are_followed():
    fold = only_fold(Listed(), faces_with([2, 2, 1], ["test", "train", "train", "test", "test"]))
    assert (fold.train.tolist(), fold.probes.tolist()) == ([1, 2], [0, 3, 4])


def test_inner_folds_stay_inside_and_keep_everyone_enrolled():
    train = np.array([0, 2, 4, 7])
    folds = list(inner_folds(faces_with([5, 5]), Fold(train, train, np.array([1]), {}), 5))
    assert [fold.probes.tolist() for fold in folds] == [[0], [2], [4]]
    assert all(7 in fold.train and len(fold.train) == 3 for fold in folds)


@pytest.mark.parametrize(
    ("split", "counts", "people", "message"),
    [
        (First(3), [5, 3], None, "at least 4 images of each person, but 'p1' has 3"),
        (KFold(5), [4, 5], None, "at least 5 images.*'p0' has 4"),
        (LeaveOneOut(), [1, 5], None, "at least 2 images.*'p0' has 1"),
        (First(1), [5], None, "only person is 'p0'; at least 2"),
        (First(1), [5, 5], 3, "people is 3, but the data has 2"),
        (First(1, unknown=2), [5, 5, 5], None, "fewer than 2"),
        (Listed(), [5, 5], None, "train/test column"),
    ],
)
def test_impossible_splits_say_what_is_needed(split, counts, people, message):
    with pytest.raises(FacebenchError, match=message):
        split.check(faces_with(counts), people)
