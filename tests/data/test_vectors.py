import numpy as np
import pytest
from scipy.io import savemat

from facebench import FacebenchError, Matrix, Vectors

ROWS = np.random.default_rng(0).normal(0, 300, (6, 256)).round(3)
LABELS = ["bo", "bo", "ada", "ada", "ada", "bo"]
ORDER = [2, 3, 4, 0, 1, 5]
CLEAN = "person,session,e0,e1,e2\nbo,1,-0.5,2e3,0\nada,1,300.25,1,-7\nada,2,1.5,0,4\n"


@pytest.mark.parametrize("suffix", ["npz", "mat"])
def test_arrays_come_unaltered_with_their_metadata(tmp_path, suffix):
    path, files = tmp_path / f"set.{suffix}", [f"x/{n}.jpg" for n in range(6)]
    arrays = {"embeddings": ROWS, "labels": LABELS, "session": np.arange(6.0), "paths": files}
    arrays |= {"split": ["train", "test"] * 3, "mean": ROWS[0]}
    savemat(path, arrays) if suffix == "mat" else np.savez(path, **arrays)
    faces = Vectors(path).load()
    assert np.array_equal(faces.data, ROWS[ORDER])
    assert faces.names.tolist() == [files[n] for n in ORDER]
    assert faces.sides.tolist() == ["train", "test", "train", "train", "test", "test"]
    metadata = {key: "".join(values) for key, values in faces.metadata.items()}
    assert metadata == {"index": "123123", "session": "234015"}


@pytest.mark.parametrize("settings", [{}, {"white": 5000}, {"white": 5000, "shape": [16, 16]}])
def test_embeddings_are_never_clipped_as_images(tmp_path, settings):
    np.savez(tmp_path / "set.npz", X=ROWS, y=LABELS)
    with pytest.raises(FacebenchError, match=r"data\.kind to vectors"):
        Matrix(tmp_path / "set.npz", **settings).load()


def test_only_equal_vectors_are_copies(tmp_path):
    np.savez(tmp_path / "set.npz", X=[ROWS[0], ROWS[0] * 1.0001, ROWS[0]], y=[1, 1, 1])
    assert Vectors(tmp_path / "set.npz").load().photograph.tolist() == [0, 1, 0]


@pytest.fixture
def load(tmp_path):
    def load_text(text, **settings):
        (tmp_path / "set.csv").write_text(text, "utf-8")
        return Vectors(tmp_path / "set.csv", **settings).load()

    return load_text


SAVED = {
    "clean": CLEAN,
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and a title": "\ufeffOur embeddings\n\n" + CLEAN.replace(",", "\t") + "\t\t\n",
    "row numbers": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "numbered columns": CLEAN.replace("e0,e1,e2", "0,1,2"),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_saved_form_of_a_table_gives_the_same_vectors(load, form):
    faces = load(SAVED[form])
    assert faces.data.tolist() == [[300.25, 1, -7], [1.5, 0, 4], [-0.5, 2000, 0]]
    assert faces.labels.tolist() == ["ada", "ada", "bo"]
    assert faces.metadata["session"].tolist() == ["1", "2", "1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("300.25", ""), "line 3: column e0 should be a number"),
        (CLEAN.replace("300.25", "nan"), "line 3: column e0 .* 'nan'"),
        (CLEAN.replace("2e3", '"2,000"'), "both commas and points"),
        (CLEAN.replace("ada,2", ",2"), "line 4 has no label"),
        (CLEAN + "ada,2,1,2,3,4\n", "line 5 has more than 5 cells"),
        ("1,7,9,3\n1,8,2,5\n2,5,5,5\n", r"data\.labels"),
        (CLEAN + "Total,4,301.25,2001,-3\n", "line 5 sums up"),
        (CLEAN.replace("e2\n", "e2\n-,-,mm,mm,mm\n"), "line 2: column e0"),
        (CLEAN.replace("bo,", ",").replace("ada,", ","), "line 2 has no label"),
        ("ada,nan,nan\nbo,1.5,2.5\ncy,1.5,2.5\n", "line 1: column 2"),
        ("", "no rows of numbers"),
    ],
)
def test_a_faulty_table_names_the_cause(load, text, message):
    with pytest.raises(FacebenchError, match=message):
        load(text)


def test_a_table_without_a_header(load):
    assert load("ada,0.5,2\nbo,1.5,3\n").data.tolist() == [[0.5, 2], [1.5, 3]]
    assert load("1,7,9,3\n1,8,2,5\n2,5,5,5\n", labels=1).data[0].tolist() == [7, 9, 3]
    assert load("1,7,9,3\n1,8,2,5\n", per_person=1).data[0].tolist() == [1, 7, 9, 3]


def test_numbered_columns_come_in_the_order_of_their_numbers(tmp_path):
    numbers = sorted(map(str, range(12)))
    (tmp_path / "set.csv").write_text(f"label,f{',f'.join(numbers)}\nada,{'.5,'.join(numbers)}.5\n")
    assert Vectors(tmp_path / "set.csv").load().data.tolist() == [[n + 0.5 for n in range(12)]]


@pytest.mark.parametrize("mark", ["NaN", "#N/A", "#DIV/0!"])
def test_a_missing_label_is_no_person(tmp_path, mark):
    (tmp_path / "set.csv").write_text(f"label,f0,f1\n1,.1,.2\n{mark},.3,.4\n2,.5,.6\n")
    with pytest.raises(FacebenchError, match=f"row 2 has '{mark}' for a label"):
        Vectors(tmp_path / "set.csv").load()


def test_labels_may_lie_in_another_table_as_openface_writes_them(tmp_path):
    np.savetxt(path := tmp_path / "reps.csv", ROWS, delimiter=",")
    rows = [f"{1 + (who == 'bo')},./aligned/{who}/{n}.png\n" for n, who in enumerate(LABELS)]
    (tmp_path / "labels.csv").write_text("".join(rows))
    faces = Vectors(path).load()
    assert np.array_equal(faces.data, ROWS[ORDER])
    assert faces.labels.tolist() == list("111222")
    assert faces.names[0] == "./aligned/ada/2.png"
    for header in ([], ["label"]):
        (tmp_path / "who.txt").write_text("\n".join(header + LABELS))
        assert Vectors(path, labels="who.txt").load().labels.tolist() == sorted(LABELS)
    (tmp_path / "labels.csv").write_text("".join(rows[1:]))
    with pytest.raises(FacebenchError, match=r"has 6 rows, but .*labels\.csv has 5"):
        Vectors(path).load()


def test_a_fault_far_down_a_long_table_is_given_its_line(load):
    rows = "".join(f"p{n % 7},{n}.5,1\n" for n in range(300_000))
    assert load(f"label,f0,f1\n{rows}# the end\n").data[:, 0].sum() == 300_000**2 / 2
    with pytest.raises(FacebenchError, match=r"line 300002: column f1 .* 'x'"):
        load(f"label,f0,f1\n{rows}p1,0.5,x\n")
