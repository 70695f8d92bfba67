import re
import shutil
import tracemalloc
import zipfile

import numpy as np
import pytest
from tqdm import tqdm

from facebench import FacebenchError, Folder, ImageList, Matrix
from facebench.data import limits, loading
from facebench.data.kinds import source_class
from facebench.imaging.geometry import resized


@pytest.fixture(params=["folder", "zip"])
def load(request, tmp_path, tmp_path_factory):
    """Load `tmp_path` as it is, and again zipped."""

    def load_with(**settings):
        if request.param == "folder":
            return Folder(tmp_path, **settings).load()
        archive = shutil.make_archive(tmp_path_factory.mktemp("zip") / "set", "zip", tmp_path)
        return Folder(archive, **settings).load()

    return load_with


def test_people_and_images_come_in_numeric_order(write, load):
    names = ["s1/1.png", "s1/2.png", "s1/10.png", "s2/a.png", "s2/B.JPG", "s2/c", "s10/é è.png"]
    write(*(f"outer/inner/{name}" for name in names))
    faces = load()
    assert faces.names.tolist() == names
    assert faces.people == ["s1", "s2", "s10"]
    assert faces.images[:, 0, 0].tolist() == list(range(7))
    assert faces.sides is None


def test_labels_stay_distinct_text(write, load):
    write("7/1.png", "007/1.png", "NA/1.png", "=1+1/1.png", "Jose\u0301 B/1.png")
    assert load().people == ["007", "7", "=1+1", "José B", "NA"]


def test_other_files_are_skipped_and_counted(write, load):
    write("set/a/1.png", "set/b/1.png", "set/a/._1.png", "__MACOSX/set/a/1.png")
    write("set/.DS_Store", "set/a/Thumbs.db", "set/README", "run.log", content=b"P5 is BMI data")
    write("set/empty.log", content=b"")
    faces = load()
    assert faces.names.tolist() == ["a/1.png", "b/1.png"]
    assert faces.describe() == "2 images of 2 people, 4x6; skipped 7 other file(s); people: a, b"


@pytest.mark.parametrize(
    ("names", "people"),
    [
        (["subject01.happy", "subject01.gif", "subject02.sad.png"], ["subject01", "subject02"]),
        (["s1_1.png", "s1_2.png", "s10-1.png", "s2.1.png"], ["s1", "s2", "s10"]),
        (["Ada_King_0001.jpg", "Ada_Byron_0001.jpg"], ["Ada_Byron", "Ada_King"]),
        (["ada1.png", "ada (2).png", "bo-1.png", "bo 12.png"], ["ada", "bo"]),
        (["ada_happy.png", "ada.sad", "bo-sad.png", "cy.png"], ["ada", "bo", "cy"]),
        (["ada_calm.png", "ada_shy.png", "bo_calm.png", "bo_shy.png"], ["ada", "bo"]),
        (["Ann_Lee.jpg", "Bo-Kim.jpg", "Cy_Lee.jpg"], ["Ann_Lee", "Bo-Kim", "Cy_Lee"]),
        (["Ann_Lee.jpg", "Ann_Lee_2.jpg", "Bo_Kim.jpg"], ["Ann_Lee", "Bo_Kim"]),
        (["1_1.png", "1_2.png", "2_1.png", "2_2.png"], ["1", "2"]),
        (["yaleB01_P00A+000E+00.pgm", "yaleB02_P00A-005E-10.pgm"], ["yaleB01", "yaleB02"]),
        (["007_1.png", "7_1.png", "M-001-01.bmp"], ["007", "7", "M-001"]),
        (["ada/1.png", "ada/2.png"], ["ada"]),
        (["ada/IMG_1.png", "ada/IMG_2.png"], ["ada"]),
        (["ada/1.png", "ada/old/1.png", "bo/1.png"], ["ada", "bo"]),
    ],
)
def test_people_are_found_without_a_pattern(write, names, people):
    assert Folder(write(*names)).load().people == people


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["1.png", "2.png"], r"who is in 1\.png, 2\.png.*data\.pattern"),
        (["a/1.png", "b/1.png", "cover.png"], r"cover\.png.*data\.exclude"),
        (["f/ada/1.png", "m/bo/1.png"], r"which folder names the person in f/ada/1\.png"),
        (["train/a_1.png", "spare/a_2.png"], "train looks like one side .* beside spare"),
        (["ada/1.png", "bo/1.png", "test_images/1.png"], "test_images looks like one side"),
        (["TrainDatabase/1.jpg", "TestDatabase/2.jpg"], "cannot tell who is in"),
        (["IMG_20240101_0930.jpg", "IMG_20240102_1030.jpg"], "cannot tell who is in"),
        (["set1/1.png", "set2/1.png"], "set1, set2 look like collections"),
        ([], "holds no images"),
    ],
)
def test_an_unclear_layout_is_refused(write, names, message):
    with pytest.raises(FacebenchError, match=message):
        Folder(write(*names)).load()


@pytest.mark.parametrize(
    "pattern", [r"^\d+-(\w+)", r"(\d+)-(?P<person>\w+)", "ada|bo", "([^/]+)/[^/]+$"]
)
def test_a_pattern_names_the_person(write, pattern):
    folder = write("f/ada/1-ada.png", "f/ada/2-ada.png", "m/bo/1-bo.png")
    assert Folder(folder, pattern).load().labels.tolist() == ["ada", "ada", "bo"]


def test_a_wrong_pattern_is_refused(write):
    with pytest.raises(FacebenchError, match=r"no person in bo\.png"):
        Folder(write("s1.png", "bo.png"), r"s\d").load()
    with pytest.raises(FacebenchError, match="regular expression"):
        Folder(".", "*.png")


def test_train_and_test_folders_give_sides(write, load):
    write("Train/a/1.png", "test/a/2.png", "Train/b/1.png", "test/b/2.png")
    faces = load()
    assert faces.labels.tolist() == ["a", "a", "b", "b"]
    assert faces.sides.tolist() == ["train", "test", "train", "test"]


@pytest.mark.parametrize(
    ("settings", "levels"),
    [
        ({"include": ["s1", "s2"]}, [0, 1, 2]),
        ({"exclude": "s1"}, [2, 3]),
        ({"exclude": "**/*.JPG"}, [0, 2, 3]),
        ({"include": "s?/", "exclude": "s1/1.*"}, [1, 2]),
    ],
)
def test_include_and_exclude(write, settings, levels):
    folder = write("set/s1/1.png", "set/s1/2.jpg", "set/s2/1.png", "set/s10/1.png")
    assert Folder(folder, **settings).load().images[:, 0, 0].tolist() == levels


def test_a_filter_that_misses_is_reported(write, caplog):
    folder = write("a/1.png", "b/1.png")
    with pytest.raises(FacebenchError, match="'c' matches none"):
        Folder(folder, include=["a", "c"]).load()
    with pytest.raises(FacebenchError, match="leaves no images"):
        Folder(folder, exclude=["*", "c"]).load()
    assert "'c' matches no image" in caplog.text


@pytest.mark.parametrize(
    ("suffix", "length"), [(".png", 0), (".png", 2), (".png", 45), (".happy", 45), ("", 45)]
)
def test_a_cut_off_image_is_never_dropped(write, suffix, length):
    folder = write(f"a/1{suffix}", f"b/1{suffix}")
    write(f"b/2{suffix}", content=(folder / f"b/1{suffix}").read_bytes()[:length])
    with pytest.raises(FacebenchError, match=f"b/2{suffix}: it is cut off"):
        Folder(folder).load()


def test_mixed_sizes_are_named_or_resized(write, encoded, load):
    turned = np.arange(24, dtype=np.uint8).reshape(4, 6)
    write("a/2.png", "b/1.png")
    write("a/1.png", content=encoded(turned))
    with pytest.raises(FacebenchError, match=r"4x6 \(a/2.png, b/1.png\), 6x4 \(a/1.png\).*size"):
        load()
    images = load(size=[4, 6]).images
    middle = resized(turned[:, 1:4], (4, 6))
    assert np.array_equal(images, [middle, np.zeros((6, 4)), np.ones((6, 4))])


def test_mixed_depths_keep_their_precision(write, encoded):
    write("a/1.png", "a/2.png")
    folder = write("b/1.png", content=encoded(np.full((6, 4), 40_000, np.uint16)))
    assert np.allclose(Folder(folder).load().images[:, 0, 0], [0, 1, 40_000 / 257])


def test_large_photographs_do_not_pile_up(write, encoded):
    photograph = encoded(np.zeros((500, 500), np.uint8))
    folder = write(*(f"a/{number}.png" for number in range(40)), content=photograph)
    Folder(folder, include="1.png").load()  # so that imports are not counted
    tracemalloc.start()
    Folder(folder, size=(8, 8)).load()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 * 500 * 500


def test_loading_reports_progress(write, monkeypatch, capsys):
    monkeypatch.setattr(loading, "progress", lambda items, *given: tqdm(items, total=given[-1]))
    Folder(write("a/1.png", "a/2.png", "b/1.png")).load()
    assert "3/3" in capsys.readouterr().err


def test_links_are_followed_but_not_in_circles(write):
    folder = write("set/a/1.png", "elsewhere/1.png") / "set"
    (folder / "b").symlink_to("../elsewhere")
    (folder / "a/loop").symlink_to("..")
    assert Folder(folder).load().names.tolist() == ["a/1.png", "b/1.png"]
    (folder / "a/2.png").symlink_to("gone.png")
    with pytest.raises(FacebenchError, match=r"a/2\.png: No such file"):
        Folder(folder).load()


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_FILES", 2, "limit of 2 files"),
        ("MAX_FILE_BYTES", 50, r"a/1\.png has \d+ bytes"),
        ("MAX_TOTAL_PIXELS", 71, r"3 images of 4x6 has 72 pixels.*data\.size"),
    ],
)
def test_limits(write, load, monkeypatch, limit, value, message):
    write("a/1.png", "a/2.png", "b/1.png")
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(FacebenchError, match=message):
        load()


def test_an_archive_that_swells_is_refused_unread(tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.writestr("a/1.png", b"x")
        archive.infolist()[0].file_size = 2_000_000_000
    with pytest.raises(FacebenchError, match="2,000,000,000 bytes when unpacked"):
        Folder(tmp_path / "set.zip").load()


def test_archives_from_windows_and_damaged_ones(tmp_path, encoded):
    path, image = tmp_path / "set.zip", encoded(np.zeros((6, 4), np.uint8))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("set\\a\\1.png", image)
        archive.writestr("./set/b/1.png", image)
    assert Folder(path).load().names.tolist() == ["a/1.png", "b/1.png"]
    whole = path.read_bytes()
    for content, message in [
        (whole[:-30], "not a whole zip"),
        (whole.replace(b"IEND", b"XXXX"), "CRC"),
    ]:
        path.write_bytes(content)
        with pytest.raises(FacebenchError, match=message):
            Folder(path).load()


def test_the_path_chooses_the_source(write):
    kinds = {"a.ZIP": Folder, "a.csv": ImageList, "a.mat": Matrix, "a.npz": Matrix}
    folder = write(*kinds, "b.csv/1.png")
    write("a.xlsx", content=b"PK\x03\x04")
    assert {name: source_class(folder / name) for name in kinds} == kinds
    assert source_class(folder / "b.csv") is Folder
    for name, message in [("a.xlsx", "as CSV"), ("gone.csv", "no folder or file")]:
        with pytest.raises(FacebenchError, match=message):
            source_class(folder / name)


@pytest.mark.parametrize("gap", "_- ")
def test_people_who_share_a_first_name_are_not_merged(write, gap):
    people = [f"Ann{gap}Lee", f"Ann{gap}Ray", f"Bo{gap}Kim"]
    folder = write(*(f"{person}.jpg" for person in people))
    with pytest.raises(FacebenchError, match="who is who") as refusal:
        Folder(folder).load()
    first_names, whole = re.findall(r"data\.pattern to '(.*?)'", str(refusal.value))
    assert Folder(folder, whole).load().people == people
    assert Folder(folder, first_names).load().people == ["Ann", "Bo"]


@pytest.mark.parametrize("wrapper", ["", "faces/"])
@pytest.mark.parametrize(
    "name", ["{age}_0_1_2017011{n}.jpg", "{age}_{n}.jpg", "image_{n:04}.jpg", "BioID_{n:04}.pgm"]
)
def test_ages_and_running_numbers_are_not_people(write, name, wrapper):
    folder = write(*(wrapper + name.format(age=25 + n % 3, n=n) for n in range(9)))
    with pytest.raises(FacebenchError, match=r"cannot tell who.*data\.pattern"):
        Folder(folder).load()


def test_one_person_is_named_by_their_folder(write):
    folder = write("Ann_Lee/Ann_Lee_0001.jpg", "Ann_Lee/Ann_Lee_0002.jpg")
    assert Folder(folder / "Ann_Lee").load().people == Folder(folder).load().people == ["Ann_Lee"]


@pytest.mark.parametrize("name", ["one.jpg", "subject01.happy"])
def test_one_file_is_a_source_if_nobody_need_be_guessed(write, name):
    path = write("other.jpg", name) / name
    assert source_class(path)(path, per_person=1).load().images[:, 0, 0].tolist() == [1]
    with pytest.raises(FacebenchError, match="cannot tell who"):
        Folder(path).load()


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_unmarked_names_in_a_zip_keep_their_accents(tmp_path, encoded, encoding):
    path, name = tmp_path / "set.zip", "José".encode(encoding)
    with zipfile.ZipFile(path, "w") as archive:
        for folder in ("Ann", "J" * len(name)):
            archive.writestr(f"{folder}/1.png", encoded(np.zeros((6, 4), np.uint8)))
    path.write_bytes(path.read_bytes().replace(b"J" * len(name), name))
    assert Folder(path).load().people == ["Ann", "José"]
