import numpy as np
import pytest

from facebench import FacebenchError, Faces
from facebench.data.criteria import holds
from facebench.parameters import checked
from facebench.protocols.folds import inner_folds
from facebench.protocols.splits import Disjoint, First, KFold, Listed, Where
from facebench.randomness import Draw

DRAW = Draw(0, 0)
COLUMNS = {
    "session": np.array(["01", "1.0", "2", "10", "late"]),
    "light": np.array(["+000E+20", "+000E-20", "Left", "TRUE", ""]),
    "shot": np.array(["s9", "S10", "t9", "2024-01-31", "2024-02-01"]),
}


def only_fold(split, faces, draw=DRAW):
    (fold,) = split.divide(faces, None, draw)
    return fold


def roles(fold):
    return [each.tolist() for each in (fold.train, fold.gallery, fold.probes, fold.validation)]


@pytest.mark.parametrize(
    ("criterion", "expected"),
    [
        ({"session": 1}, [0, 1]),
        ({"session": ["002", "late"]}, [2, 4]),
        ({"session": {"from": 2}}, [2, 3]),
        ({"session": [{"from": 0, "to": 1}, 10]}, [0, 1, 3]),
        ({"shot": {"from": "s2", "to": "s10"}}, [0, 1]),
        ({"shot": [{"from": "s10"}, {"to": "2024-01-31"}]}, [1, 3]),
        ({"session": 1, "light": "+000E-20"}, [1]),
        ([{"light": "left"}, {"light": True}], [2, 3]),
    ],
)
def test_criteria(criterion, expected):
    assert np.flatnonzero(holds(criterion, COLUMNS)).tolist() == expected


@pytest.mark.parametrize("wrong", [3, {}, [], {"a": []}, {"a": {"min": 1}}, {"a": {"to": "x"}}])
def test_a_malformed_criterion_is_refused(wrong):
    with pytest.raises(FacebenchError, match="should"):
        checked(Where, "train", wrong)


def test_where_gives_the_same_roles_once_unused_images_are_gone(people):
    faces = people(4)
    split = Where(
        train={"person": ["p1", "p2"], "index": [1, 2]},
        gallery={"person": ["p3", "p4"], "index": 2},
        test={"index": 4},
    )
    assert roles(only_fold(split, faces)) == [[0, 1, 4, 5], [9, 13], [3, 7, 11, 15], []]
    used = faces.take(split.uses(faces, None))
    assert len(used) == 10
    assert used.names[only_fold(split, used).gallery].tolist() == ["p3/2.png", "p4/2.png"]


def test_the_first_people_stay_the_first_though_one_of_them_is_unused(people):
    faces = people(5)
    split = Where(
        train={"person": ["p2", "p3", "p4"], "index": 1}, test={"person": "p3", "index": 2}
    )
    used = faces.take(split.uses(faces, 3) | split.uses(faces, None))
    (fold,) = split.divide(used, 3, DRAW)
    assert used.labels[fold.train].tolist() == ["p2", "p3"]


def test_listed_keeps_train_gallery_and_val_apart(people):
    sides = ["train"] * 6 + ["gallery", "val", "test"] * 2
    faces = people(4, 3, sides=sides)
    fold = only_fold(Listed(), faces)
    assert roles(fold) == [[0, 1, 2, 3, 4, 5], [6, 9], [8, 11], [7, 10]]
    (inner,) = inner_folds(faces, fold, 5)
    assert roles(inner) == [[0, 1, 2, 3, 4, 5], [6, 9], [7, 10], []]


def test_val_images_of_other_people_are_enrolled_like_the_gallery(people):
    faces = people(6, 3, sides=["train"] * 6 + ["val"] * 6 + ["gallery", "test", "test"] * 2)
    (inner,) = inner_folds(faces, only_fold(Listed(), faces), 5)
    assert roles(inner) == [[0, 1, 2, 3, 4, 5], [6, 9], [7, 8, 10, 11], []]


def test_disjoint_learns_on_people_whom_it_never_tests(people):
    faces = people(4, 3)
    in_order = only_fold(Disjoint(2, shuffle=False), faces)
    assert roles(in_order) == [[0, 1, 2, 3, 4, 5], [6, 9], [7, 8, 10, 11], []]
    faces = people(10, 3)
    folds = [only_fold(Disjoint(0.5, 2, unknown=1), faces, Draw(0, repeat)) for repeat in range(4)]
    assert len({tuple(fold.train) for fold in folds}) == 4
    for fold in folds:
        trained, enrolled, tested = (set(faces.labels[images]) for images in fold[:3])
        assert [len(images) for images in fold[:3]] == [15, 8, 5]
        assert enrolled < tested and not trained & tested


def test_disjoint_shares_out_the_few_people_who_have_several_images(people):
    faces = people(12, 2).take([0, 1, 2, 3, *range(4, 24, 2)])
    folds = (only_fold(Disjoint(6), faces, Draw(0, repeat)) for repeat in range(20))
    assert {len(fold.probes) for fold in folds} == {1}


def test_tuning_holds_out_people_when_the_gallery_is_other_people(people):
    faces = people(9)
    fold = only_fold(Disjoint(7, 2), faces)
    inner = list(inner_folds(faces, fold, 5))
    assert len(inner) == 3
    assert sum(len(each.probes) for each in inner) == 7 * 2
    for each in inner:
        assert sorted([*each.train, *each.gallery, *each.probes]) == fold.train.tolist()
        assert set(faces.person[each.gallery]) == set(faces.person[each.probes])
        assert not set(faces.person[each.train]) & set(faces.person[each.probes])
    with pytest.raises(FacebenchError, match="at least 4 training people"):
        list(inner_folds(faces, only_fold(Disjoint(3), faces), 5))


def test_copies_of_training_or_gallery_images_are_not_probes(people):
    faces = people(4, 3)
    rows = faces.data
    rows[[7, 11]] = rows[[0, 9]]
    fold = only_fold(Disjoint(2, shuffle=False), Faces(rows, faces.labels))
    assert (fold.probes.tolist(), fold.copies) == ([8, 10], {7: 0, 11: 9})


def test_an_image_with_no_face_is_only_ever_a_probe(people):
    fold = only_fold(First(2), people(2, 3, faceless=np.array([1, 0, 1, 0, 0, 0], bool)))
    assert roles(fold) == [[1, 3, 4], [1, 3, 4], [2, 5], []]
    assert fold.gallery is fold.train


def test_some_folds_can_be_made_alone(people):
    faces, split = people(), KFold(4)
    assert split.fold_count(faces, None) == 4
    some = map(roles, split.divide(faces, None, DRAW, range(1, 3)))
    assert list(some) == list(map(roles, split.divide(faces, None, DRAW)))[1:3]


@pytest.mark.parametrize(
    ("split", "message"),
    [
        (
            Where(train={"indx": 1}, test={"index": 2}),
            "in 'train', .*'indx'; did you mean 'index'",
        ),
        (Where(train={"index": 1}, test={"index": [2, 9]}), "index 9; choose from 1, 2, 3, 4"),
        (Where(train={"index": 1}, test={"index": "2-4"}), "write a range as"),
        (Where(train={"index": [1, 2]}, test={"index": 2}), "role 'train', but these do: p1/2.png"),
        (Where(train={"index": 1}, gallery={"index": 2}, test={"index": 2}), "role 'gallery'"),
        (Where(train={"person": "p1"}, test={"person": "p2"}), "training images of p1 only"),
        (Where(train={"person": ["p1", "p2"]}, test={"person": "p3"}), "who is enrolled"),
        (Disjoint(7), "at least 2 must be left"),
        (Disjoint(4, 4), "nothing to test"),
    ],
)
def test_a_bad_protocol_is_refused_from_the_listing(people, split, message):
    with pytest.raises(FacebenchError, match=message):
        split.uses(people(), None)


def test_a_file_listed_as_gallery_and_as_probe_is_refused(people):
    faces = people(2, 3, sides=["train", "gallery", "test"] * 2, names=list("abbcde"))
    with pytest.raises(FacebenchError, match="role 'gallery', but these do: b"):
        Listed().uses(faces, None)


def test_without_training_people_everyone_is_enrolled(people):
    faces = people()
    (fold,) = Disjoint(0).divide(faces, None, Draw(0, 0))
    assert faces.labels[fold.gallery].tolist() == faces.people
    assert fold.train is fold.gallery
    assert sorted([*fold.gallery, *fold.probes]) == list(range(32))
