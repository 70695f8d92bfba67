"""Layouts give the real people, or a refusal whose first advice does."""

import re

import numpy as np
import pytest

import facebench as fb
from facebench import FacebenchError, Folder
from facebench.data.folder import image_files
from facebench.data.labels import spellings

NAMES = ["", "ada", "bob", "cleo", "dan", "eve", "jo"]
MOODS = ["", "happy", "sad", "angry", "calm", "tired", "shy"]


def assert_right(faces, few):
    truth = {image.tobytes(): label for image, label in zip(*few(), strict=True)}
    pairs = {
        (truth[x.tobytes()], label) for x, label in zip(faces.images, faces.labels, strict=True)
    }
    assert len(pairs) == len(faces.people) == 6


SIDED = {
    "flat": lambda p, i: f"{'train' if i < 4 else 'test'}_images/s{p}_{i}.png",
    "capitals": lambda p, i: f"{'Train' if i < 4 else 'Test'}Database/s{p}/{i}.png",
    "other words": lambda p, i: f"orl-{'training' if i < 4 else 'testing'}/{NAMES[p]}{i}.png",
    "within people": lambda p, i: f"s{p}/{'train' if i < 4 else 'test'}/{i}.png",
    "gallery": lambda p, i: f"{'gallery' if i < 4 else 'probes'}/s{p}/{i}.png",
}


@pytest.mark.parametrize("layout", SIDED)
def test_folders_of_sides_are_not_people(tree, few, layout):
    faces = Folder(tree(SIDED[layout])).load()
    assert_right(faces, few)
    assert faces.sides.tolist() == (["train"] * 3 + ["test"] * 3) * 6


@pytest.mark.parametrize("sides", ["train val", "train val test", "train gallery test"])
def test_sides_stay_distinct(tree, sides):
    words = sides.split()
    faces = Folder(tree(lambda p, i: f"{words[(i - 1) % len(words)]}/s{p}/{i}.png")).load()
    assert faces.sides.tolist() == words * (36 // len(words))


MISLEADING = {
    "two collections": lambda p, i: f"{'me' if p == 6 else 'orl'}/{6 * p + i}_{p}.png",
    "two days": lambda p, i: f"day{1 + i % 2}/s{p}_{i}.png",
    "a folder for each mood": lambda p, i: f"{MOODS[i]}/{NAMES[p]}.png",
    "boys and girls": lambda p, i: f"{'boys' if p % 2 else 'girls'}/{NAMES[p]}{i}.png",
    "person last": lambda p, i: f"{6 * p + i}_{p}.png",
    "JAFFE": lambda p, i: f"{NAMES[p].upper()}.{MOODS[i][:2].upper()}1.{6 * p + i}.tiff",
    "count first": lambda p, i: f"{i}_{NAMES[p]}.png",
    "mood and count": lambda p, i: f"{NAMES[p]}_{MOODS[1 + i % 3]}_{i}.png",
    "Yale B by subset": lambda p, i: f"subset{1 + i % 2}/yaleB{p:02}_P00A{5 * i - 15:+04}E+00.pgm",
    "AR by disc": lambda p, i: f"dbf{1 + p // 4}/{'mw'[p % 2]}-{(p + 1) // 2:03}-{i}.bmp",
    "bare count first": lambda p, i: f"{i}_{p}.png",
    "image first": lambda p, i: f"img{i}_s{p}.png",
    "no separator": lambda p, i: f"{NAMES[p]}{MOODS[i]}.png",
}
NEED_FACES = {"no separator", "bare count first", "a folder for each mood"}


@pytest.mark.parametrize("layout", MISLEADING)
def test_a_misleading_layout_is_refused_with_the_pattern_that_reads_it(tree, few, layout):
    folder = tree(MISLEADING[layout])
    with pytest.raises(FacebenchError, match="who is who") as refusal:
        Folder(folder).load()
    advised, insisting = re.findall(r"data\.pattern to '(.*?)'", str(refusal.value))
    assert_right(Folder(folder, advised).load(), few)
    assert len(Folder(folder, insisting).load()) == 36


@pytest.mark.parametrize("layout", sorted(set(MISLEADING) - NEED_FACES))
def test_the_advice_is_right_when_the_faces_do_not_tell(tree, layout):
    generator = np.random.default_rng(0)
    folder = tree(MISLEADING[layout], lambda *_: generator.integers(0, 256, (8, 8), np.uint8))
    with pytest.raises(FacebenchError, match="who is who") as refusal:
        Folder(folder).load()
    advised = re.findall(r"data\.pattern to '(.*?)'", str(refusal.value))[0]
    read = Folder(folder, advised).listing()
    truth = {MISLEADING[layout](p, i): p for p in range(1, 7) for i in range(1, 7)}
    assert len(set(zip(read.labels, map(truth.get, read.names), strict=True))) == len(read.people)
    assert len(read.people) == 6


ONE_ADVICE = {
    "FERET": lambda p, i: f"{p:05}f{'abcdef'[i - 1]}010_930831.tif",
    "FG-NET": lambda p, i: f"{p:03}A{3 * i:02}.JPG",
    "UMIST": lambda p, i: f"1{'abcdef'[p - 1]}{i:03}.pgm",
    "CK+": lambda p, i: f"S{p:03}/00{1 + i % 2}/S{p:03}_00{1 + i % 2}_{i:08}.png",
    "Essex": lambda p, i: f"{'male' if p % 2 else 'female'}/{NAMES[p]}/{i}.png",
}


@pytest.mark.parametrize("layout", ONE_ADVICE)
def test_names_that_no_rule_reads_get_one_pattern(tree, layout):
    folder = tree(ONE_ADVICE[layout])
    with pytest.raises(FacebenchError) as refusal:
        Folder(folder).load()
    (advised,) = re.findall(r" to '(.*?)'", str(refusal.value))
    assert np.bincount(Folder(folder, advised).listing().person).tolist() == [6] * 6


@pytest.mark.parametrize("name", ["clip{clip}_{i}", "video{clip}_frame{i}", "happy{clip}_{i}"])
def test_two_people_may_have_many_clips(tree, name):
    def path(p, i):
        return f"{NAMES[p]}/{name.format(clip=3 * p + i % 3, i=i)}.png" if p < 3 else None

    assert Folder(tree(path)).load().people == ["ada", "bob"]


PLAIN = {
    "moods within people": lambda p, i: f"{NAMES[p]}/{MOODS[1 + i % 3]}_{i}.png",
    "phone": lambda p, i: f"{NAMES[p]}/IMG_2024010{1 + i % 3}_12{i}000.png",
    "name and date": lambda p, i: f"{NAMES[p]}_2024010{1 + i % 3}_12{i}000.png",
    "AR": lambda p, i: f"{'MW'[p % 2]}-{(p + 1) // 2:03}-{i:02}.png",
    "VGGFace2": lambda p, i: f"n{p:06}/{i + 2 * (p % 2):04}_01.png",
    "one image each": lambda p, i: f"{NAMES[p]}.png" if i == 1 else None,
    "one numbered image each": lambda p, i: f"s{p}_1.png" if i == 1 else None,
}


@pytest.mark.parametrize("layout", PLAIN)
def test_plain_layouts_need_no_setting(tree, few, layout):
    assert_right(Folder(tree(PLAIN[layout])).load(), few)


def test_a_running_number_is_counted_into_people(tree, few):
    folder = tree(lambda p, i: f"orl{6 * p - 6 + i}.bmp")
    assert np.array_equal(Folder(folder, per_person=6).load().images, few()[0])
    assert_right(Folder(folder, per_person=6).load(), few)
    with pytest.raises(FacebenchError, match="5, which does not divide 36"):
        Folder(folder, per_person=5).load()


def test_numbered_sides_cannot_be_counted(tree):
    folder = tree(lambda p, i: f"Test/{p}.png" if i == 1 else f"Train/{6 * p + i}.png")
    with pytest.raises(FacebenchError, match="cannot tell who") as refusal:
        Folder(folder).load()
    assert "per_person" not in str(refusal.value)
    with pytest.raises(FacebenchError, match="per_person cannot match"):
        Folder(folder, per_person=6).load()


def test_people_with_few_images_can_be_left_out(tree):
    folder = tree(lambda p, i: f"s{p}/{i}.png" if i <= p else None)
    assert Folder(folder, min_images=5).load().people == ["s5", "s6"]
    with pytest.raises(FacebenchError, match="nobody has"):
        Folder(folder, min_images=7).load()


def test_case_does_not_part_a_person_between_sides(tree, few):
    folder = tree(lambda p, i: f"train/s{p}/{i}.png" if i < 4 else f"test/S{p}/{i}.png")
    with pytest.raises(FacebenchError, match="'S1' and 's1'"):
        Folder(folder).load()
    assert np.array_equal(Folder(folder, lookalikes="merge").load().images, few()[0])


def test_further_groups_of_a_pattern_are_metadata(tree):
    folder = tree(lambda p, i: f"{1 + i % 2}-s{p}-{i}.png")
    faces = Folder(folder, r"(?P<session>\d)-(s\d)").load()
    assert faces.people[:2] == ["s1", "s2"]
    assert faces.metadata["session"][:6].tolist() == list("111222")
    assert faces.metadata["index"][:7].tolist() == list("1234561")


def test_only_the_kept_images_are_read(tree, few):
    folder = tree(content=lambda image, i: image if i in (2, 5) else b"damaged")
    faces = Folder(folder).load(lambda found: np.isin(found.metadata["index"], ["2", "5"]))
    assert np.array_equal(
        faces.images, few()[0].reshape(6, 6, 56, 46)[:, [1, 4]].reshape(-1, 56, 46)
    )
    assert faces.metadata["index"][:3].tolist() == ["2", "5", "2"]


def test_frames_without_a_face_and_results_are_skipped(write):
    faces = ["s1/s1_P00A+000E+00.pgm", "s2/s2_P00A+000E+00.pgm"]
    junk = ["s1/s1_P00_Ambient.pgm", "s2/s2_P00A-050E-40.pgm.bad", "s2/1.png~", "s2/2.png.bak"]
    write(*faces, *junk, "out/figures/a.png", "deep/copy/figures/a.png")
    folder = write("out/.facebench/x", "deep/copy/study.json", "deep/copy/summary.csv", content=b"")
    assert Folder(folder).load().names.tolist() == faces
    assert image_files(folder) == [folder / name for name in faces]


@pytest.mark.parametrize("index", [lambda i: "abcdef"[i - 1], lambda i: i % 3])
def test_a_group_named_index_may_hold_letters_or_repeat(tree, tmp_path, index):
    folder = tree(lambda p, i: f"s{p}_{i // 4}_{index(i)}.png")
    config = {
        "data": {"path": str(folder), "pattern": r"(s\d)_(?P<session>\d)_(?P<index>\w)"},
        "split": {"kind": "first", "train": 3},
        "degrade": {"test": {"kind": "gaussian_noise", "sigma": 5}},
        "model": {"classifier": "nearest_neighbor"},
    }
    assert fb.run(config, out=tmp_path / "out")["error"].item() < 0.2


def test_new_labels_are_checked_against_known_ones():
    known = ["Ann_Lee", "bo", "Bo"]
    assert spellings(["Bo", "Cy"], known=known) == {"Bo": "Bo", "Cy": "Cy"}
    assert spellings(["Ann Lee"], "merge", known) == {"Ann Lee": "Ann_Lee"}
    assert spellings(["Ann Lee"], "keep", known) == {"Ann Lee": "Ann Lee"}
    with pytest.raises(FacebenchError, match="'Ann_Lee' and 'Ann Lee'"):
        spellings(["Ann Lee"], known=known)
