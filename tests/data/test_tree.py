import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from facebench import FacebenchError, Faces, Folder
from facebench.data.export import write_tree

AWKWARD = [
    *("../x", "=1+1", "CON", "nul.txt", "a/b", "a\\b", ".hidden", "ada", "Ada", "x" * 300, "", " "),
    *("名" * 90, "é", "e\u0301", "train", "test", "__MACOSX", "facebench-people.json", "x(1)"),
]


def faces_of(people, names=("2", "10"), images=None):
    labels = np.repeat(people, len(names))
    if images is None:
        images = np.random.default_rng(0).uniform(0, 255, (len(labels), 3, 2))
    return Faces(np.array(images), labels, np.tile(names, len(people)))


TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"))


@given(st.lists(TEXT, min_size=1, max_size=4, unique=True), st.lists(TEXT, min_size=1, max_size=3))
@example(AWKWARD, ["b.jpg", "a.jpg"])
@example(["only"], ["a_1.png", "b_1.png", "b_1.jpg"])
@example(["s10", "s2"], ["../1", ".2", "AUX"])
def test_any_labels_and_names_read_back(tmp_path_factory, people, names):
    parent, faces = tmp_path_factory.mktemp("tree"), faces_of(people, names)
    write_tree(faces, parent / "out")
    read = Folder(parent / "out").load()
    assert read.labels.tolist() == faces.labels.tolist()
    assert np.abs(read.images - faces.images).max() <= 0.51 / 257
    assert [path.name for path in parent.iterdir()] == ["out"]


def test_folder_names_suit_any_file_system_and_survive_zipping(tmp_path):
    write_tree(faces_of(AWKWARD), tmp_path / "out")
    names = [path.name.casefold() for path in (tmp_path / "out").iterdir() if path.is_dir()]
    assert len(set(names)) == len(AWKWARD)
    assert all(name[0].isalnum() and len(name) < 60 for name in names)
    assert not {"con", "nul.txt"} & set(names)
    archive = shutil.make_archive(tmp_path / "set", "zip", tmp_path, "out")
    assert Folder(archive).load().people == AWKWARD


def test_people_can_be_added_to_a_tree(tmp_path):
    write_tree(faces_of(["z/z"]), tmp_path)
    shutil.copytree(tmp_path / "zz(1)", tmp_path / "ada")
    assert Folder(tmp_path).load().people == ["z/z", "ada"]


def test_depth_follows_the_levels_and_excess_is_clipped(tmp_path, caplog):
    write_tree(faces_of(["a"], images=[[[-5.0, 300.0]], [[0.5, 7.0]]]), tmp_path)
    with Image.open(tmp_path / "a/2.png") as whole, Image.open(tmp_path / "a/10.png") as fine:
        assert np.asarray(whole).tolist() == [[0, 255]]
        assert np.asarray(fine).tolist() == [[128, 7 * 257]]
    assert "50% of the pixels lay outside" in caplog.text


def test_nothing_is_written_over(write):
    folder = write("notes", content=b"mine")
    for target in (folder, folder / "notes"):
        with pytest.raises(FacebenchError, match="new or empty folder"):
            write_tree(faces_of(["a"]), target)
    assert [path.read_bytes() for path in folder.iterdir()] == [b"mine"]


@pytest.mark.parametrize("target", [".", "new"])
def test_failure_leaves_nothing(tmp_path, monkeypatch, target):
    def fail(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", fail)  # which comes after every image is written
    with pytest.raises(FacebenchError, match=r"cannot write to .*: No space"):
        write_tree(faces_of(["a"]), tmp_path / target)
    assert not list(tmp_path.iterdir())


def test_a_rerun_clears_what_a_killed_one_left(write):
    folder = write(".facebench/staging/old/1.png", ".facebench/lock")
    write_tree(faces_of(["a"]), folder)
    names = sorted(path.name for path in folder.rglob("*"))
    assert names == ["10.png", "2.png", "a", "facebench-people.json"]
