"""LFW's pairs on a generated set of its size and shape, and the other protocols at two sizes.

Usage: protocols.py [SCALE]. A scale such as 0.1 makes every set that much smaller.
"""

import json
import os
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from commands import apart, measured
from PIL import Image
from timing import best_time, duration, markdown_table

LFW_IMAGES, LFW_PEOPLE, LFW_SINGLES, FOLDS, PAIRS_OF_A_KIND = 13_233, 5_749, 4_069, 10, 300
USUAL_PEOPLE, IMAGES_EACH, COMPONENTS = 100, 14, 100
EIGENFACES = {"kind": "eigenfaces", "n_components": COMPONENTS}

PAIRS_METHOD = """## Pairs

A generated set has {images:,} JPEG files of 250x250 from {people:,} people, most with one image,
and {pairs:,} pairs in ten folds. Each row runs the shipped `lfw_pairs`, which loads at 64x64, in a
new process with an empty cache. The last column compares with a Pillow loop that only reads and
resizes every file.
"""
ROLES_METHOD = f"""## Other protocols

Generated people have {IMAGES_EACH} images of 32x32 each. The model is {COMPONENTS} Eigenfaces and
the nearest neighbour. The command line starts a process and writes a results folder with a report;
`fb.run` takes arrays in memory and gives every measure. The last column compares `fb.run` with
scikit-learn's PCA and nearest neighbour on the same images, which give only the decisions.
"""


def write_person(folder, number, count):
    generator = np.random.default_rng(number)
    face, grain = generator.uniform(60, 200, (16, 16, 3)), generator.normal(0, 12, (64, 64, 1))
    (folder / f"P{number}").mkdir(parents=True)
    for index in range(1, count + 1):
        pixels = generator.normal(face, 70).repeat(4, 0).repeat(4, 1) + grain
        image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        path = folder / f"P{number}" / f"P{number}_{index:04}.jpg"
        image.resize((250, 250), Image.Resampling.BILINEAR).save(path)


def write_lfw(folder, scale):
    """Gives the numbers of images, people and pairs."""
    generator = np.random.default_rng(0)
    images, people, singles, each = (
        round(scale * count) for count in (LFW_IMAGES, LFW_PEOPLE, LFW_SINGLES, PAIRS_OF_A_KIND)
    )
    counts = np.where(np.arange(people) < singles, 1, 2)
    fame = generator.pareto(1.3, people - singles)
    counts[singles:] += generator.multinomial(images - counts.sum(), fame / fame.sum())
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(write_person, folder / "lfw"), range(people), counts, chunksize=50))
    lines = [f"{FOLDS}\t{each}"]
    for fold in range(FOLDS):
        members = np.arange(fold, people, FOLDS)
        for who in generator.choice(members[counts[members] > 1], each):
            one, other = 1 + generator.choice(counts[who], 2, replace=False)
            lines.append(f"P{who}\t{one}\t{other}")
        for _ in range(each):
            two = generator.choice(members, 2, replace=False)
            lines.append("\t".join(f"P{who}\t{1 + generator.integers(counts[who])}" for who in two))
    (folder / "pairs.txt").write_text("\n".join(lines))
    return {"images": images, "people": people, "pairs": len(lines) - 1}


def read_everything(folder):
    for path in folder.glob("*/*.jpg"):
        with Image.open(path) as image:
            image.convert("L").resize((64, 64))


def command(*arguments):
    return measured("now", "-m", "facebench", "run", *arguments, "--no-cache")


def pairs(scale):
    print(PAIRS_METHOD.format(**write_lfw(Path("now"), scale)))
    bare, rows = best_time(partial(read_everything, Path("now/lfw"))), []
    for features in ("Eigenfaces", "LBP"):
        seconds, memory = command(
            "lfw_pairs", "--data", "lfw", "--set", f"model.features={features}"
        )
        rows.append([features, duration(seconds), f"{memory:,.0f} MB", f"{seconds / bare:.1f}x"])
    print(markdown_table(["Features", "Time", "Memory", "Times the bare loop"], rows), end="\n\n")


def drawn(people):
    generator = np.random.default_rng(1)
    faces = generator.uniform(90, 160, (people, 32, 32)).repeat(IMAGES_EACH, axis=0)
    images = generator.normal(faces, 60).clip(0, 255).astype(np.uint8)
    return images, np.arange(people).repeat(IMAGES_EACH)


def write_drawn(people):
    images, labels = drawn(people)
    np.savez(f"now/{people}.npz", images=images, labels=labels)


def config_of(protocol):
    sessions = {"train": {"index": {"to": 7}}, "test": {"index": {"from": 8}}}
    sections = {
        "where": {"split": {"kind": "where", **sessions}, "by": ["index"]},
        "disjoint": {"split": {"kind": "disjoint", "train_people": 0.5, "shuffle": False}},
    }
    return sections[protocol] | {
        "model": {"features": EIGENFACES, "classifier": "nearest_neighbor"}
    }


def by_scikit_learn(protocol, images, labels):
    from sklearn.decomposition import PCA
    from sklearn.neighbors import KNeighborsClassifier

    rows, place = images.reshape(len(images), -1) / 1.0, np.arange(len(labels)) % IMAGES_EACH
    train = gallery = place < 7
    if protocol == "disjoint":
        train = labels <= labels.max() // 2
        gallery = ~train & (place == 0)
    pca, probes = PCA(COMPONENTS, svd_solver="covariance_eigh").fit(rows[train]), ~(train | gallery)
    nearest = KNeighborsClassifier(1).fit(pca.transform(rows[gallery]), labels[gallery])
    return np.sum(nearest.predict(pca.transform(rows[probes])) == labels[probes])


def in_python(protocol, people):
    """Seconds of facebench and of scikit-learn, which must agree."""
    import facebench as fb

    images, labels = drawn(people)
    ours = partial(fb.run, config_of(protocol), data=fb.Faces(images, labels), cache=False)
    theirs = partial(by_scikit_learn, protocol, images, labels)
    assert ours()["n_correct"].sum() == theirs()
    return best_time(ours, budget=1), best_time(theirs, budget=1)


def roles(scale):
    print(ROLES_METHOD)
    sizes = [max(20, round(scale * times * USUAL_PEOPLE)) for times in (1, 10)]
    cases = [(protocol, people) for people in sizes for protocol in ("where", "disjoint")]
    for people in sizes:
        apart(write_drawn, people)
    costs, rows = [], []
    for protocol, people in cases:
        Path("now/study.yaml").write_text(json.dumps(config_of(protocol)))
        costs.append(command("study.yaml", "--data", f"{people}.npz"))
    for (protocol, people), (seconds, memory) in zip(cases, costs, strict=True):
        ours, theirs = in_python(protocol, people)
        times = duration(seconds), f"{memory:,.0f} MB", duration(ours), f"{theirs / ours:.2f}x"
        rows.append([f"`{protocol}`", f"{people:,}", *times])
    header = ["Split", "People", "Command", "Memory", "`fb.run`", "Speed against scikit-learn"]
    print(markdown_table(header, rows), end="\n\n")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The number of unique classes")  # one image a person
    size = float(sys.argv[1]) if sys.argv[1:] else 1
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Path("now").mkdir()
        pairs(size)
        roles(size)
