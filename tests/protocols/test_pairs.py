from itertools import combinations

import numpy as np
import pytest

from facebench import FacebenchError, Faces
from facebench.data.faces import Listing
from facebench.protocols.folds import is_same
from facebench.protocols.pair_lists import positions_of, read_pairs
from facebench.protocols.pairs import Pairs
from facebench.randomness import Draw

DRAW = Draw(0, 0)
HEADER = "image1,image2,same,fold\n"


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "pairs.csv").write_text(text, encoding="utf-8")
        return tmp_path / "pairs.csv"

    return write


def found(path, images):
    return positions_of(read_pairs(path, "utf-8-sig"), images, path).tolist()


def test_lfws_format(write):
    names = ["Al_B/Al_B_0001.jpg", "Al_B/Al_B_0012.jpg", "Cy/Cy_0001.jpg", "Cy/Cy_0002.jpg"]
    path = write("2\t1\nAl_B\t1\t12\nAl_B\t1\tCy\t2\r\n\nCy 2 1\nCy,1,Al_B,12\n")
    assert found(path, Listing(["Al_B"] * 2 + ["Cy"] * 2, names)) == [
        [0, 1],
        [0, 3],
        [3, 2],
        [2, 1],
    ]
    assert [pair.fold for pair in read_pairs(path, "utf-8")] == ["1", "1", "2", "2"]


@pytest.mark.parametrize(
    "text",
    [
        "image1,image2,same\np1/1.png,p1/2.png,1\np1/1.png,p2/1.png,0",
        "same,image2,image1\n1e+00,p1/2.png,p1/1.png\n0,p2/1.png,p1/1.png",
        "p1/1.png p1/2.png 1.0\np1/1.png p2/1.png -1",
        "My pairs\n\nid;Is same;Left;Right\n1;TRUE;p1/1;p1/2\n2;FALSE;p1/1;p2/1",
        "a,b\nC:\\faces\\p1\\1.png,./p1/2.png\n/data/p1/1.png,p2/1.png",
    ],
)
def test_a_csv_however_it_was_saved(write, people, text):
    assert found(write(text), people()) == [[0, 1], [0, 4]]


@pytest.mark.parametrize(
    "text",
    [
        "name,imagenum1,imagenum2,\nAnn,1,2,\nAnn,1,Bo,4\n",
        "Ann\t1\t2\nAnn\t1\tBo\t4\n",
        "1\nAnn 1 2\nAnn 1 Bo 4\n",
        "Ann_0001.jpg 7\nAnn_0002.jpg 7\nAnn_0001.jpg 0\nBo_0004.jpg 0\n",
    ],
    ids=["Kaggle", "no counts", "one fold", "CALFW"],
)
def test_the_lists_of_lfw_and_its_successors(write, text):
    images = Listing(["Ann", "Ann", "Bo"], ["Ann_0001.jpg", "Ann_0002.jpg", "Bo_0004.jpg"])
    assert found(write(text), images) == [[0, 1], [0, 2]]


def test_lfws_ten_folds_show_without_its_line_of_counts(write):
    pairs = read_pairs(write(("Ann 1 2\n" * 60 + "Ann 1 Bo 4\n" * 60) * 10), "utf-8")
    assert [pair.fold for pair in pairs] == [str(1 + n // 120) for n in range(1200)]


def test_rows_of_a_matrix_go_by_person_and_index(write):
    assert found(write("a,b,same\nx/2,y_0001,0"), Listing(["x", "x", "y"])) == [[1, 2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "p1/1.png,p1/2.png,1,1\np1/1.png,p9/1.png,0,2", "line 3: .*no image 'p9/1.png'"),
        (HEADER + "p1/1.png,2.png,1,1", "line 2: '2.png' could be p1/2.png, p2/2.png"),
        (HEADER + "p1/1.png,p2/2.png,1,1", "line 2: .*the same person.*'p1' and 'p2'"),
        (HEADER + "p1/1.png,p2/2.png,maybe,1", "line 2: 'same' is 'maybe'"),
        (HEADER + "p1/1.png,p2/2.png,0,", "line 2 has no fold"),
        (HEADER + "p1/1.png,p2/2.png,0,1", "no pair of one person"),
        (HEADER + "p1/1.png,p2/2.png,0,1\np1/1.png,p1/2.png,1,2", "outside fold 1"),
        ("1 1\np1 1 2\np1 1 p2", "line 3: should be"),
        ("10 300\np1 1 2", "announces 6000 pairs, but 1 follow"),
        ("p1/1.png 1\np1/2.png 1\np1/1.png 0\np2/1.png 1", "line 3: the pair's second image"),
        ("", "lists no pairs"),
    ],
)
def test_a_bad_list_is_refused_with_its_line(write, people, text, message):
    with pytest.raises(FacebenchError, match=message):
        Pairs(write(text)).uses(people(), None)


def test_folds_that_are_dealt_share_nobody(write, people):
    faces = people(20, 2)
    everything = list(combinations(faces.names, 2))
    folds = list(Pairs(write("\n".join(map(",".join, everything)))).divide(faces, None, DRAW))
    tested = np.concatenate([fold.pairs.tested for fold in folds])
    assert len(folds) == 10
    assert sorted(map(tuple, faces.names[tested].tolist())) == sorted(everything)
    for fold in folds:
        probed, others, trained, held_out = (
            set(faces.labels[images].flat)
            for images in (fold.probes, fold.pairs.others, fold.train, fold.pairs.held_out)
        )
        assert (len(probed), len(trained), len(held_out)) == (8, 8, 4)
        assert trained | held_out == others and not others & probed


def test_held_out_pairs_have_both_kinds_in_the_lists_proportions(write, people):
    faces, generator = people(60), np.random.default_rng(0)
    same = [(a, b) for a, b in combinations(range(240), 2) if a // 4 == b // 4]
    different = [(a, b) for a, b in generator.integers(240, size=(360, 2)) if a // 4 != b // 4]
    path = write("\n".join(map(",".join, faces.names[same + different])))
    for fold in Pairs(path).divide(faces, None, DRAW):
        parts = [is_same(faces, pairs).mean() for pairs in (fold.pairs.held_out, fold.pairs.others)]
        assert parts[0] == pytest.approx(parts[1], abs=0.01)
        assert not set(faces.labels[fold.pairs.held_out].flat) & set(faces.labels[fold.train])


def test_an_image_that_folds_share_teaches_neither(write, people):
    rows = ["p1/1,p1/2,1,a", "p1/1,p2/1,0,a", "p3/1,p3/2,1,b", "p3/1,p4/1,0,b", "p2/1,p4/2,0,b"]
    rows += ["p5/1,p5/2,1,c", "p5/1,p6/1,0,c", "p6/2,p6/3,1,c"]
    path, faces = write(HEADER + "\n".join(rows)), people()
    images = faces.data
    images[22] = images[21]
    faces = Faces(images, faces.labels, faces.names)
    assert Pairs(path).uses(faces, None).sum() == 12
    first, _, last = Pairs(path).divide(faces, None, DRAW)
    assert sorted(first.pairs.others.tolist()) == [[8, 9], [8, 12], [16, 17], [16, 20]]
    assert (len(last.pairs.tested), last.copies) == (2, {21: 22})
    first, _, last = Pairs(path, duplicates="keep").divide(faces, None, DRAW)
    assert (len(first.pairs.others), len(last.pairs.tested)) == (6, 3)
