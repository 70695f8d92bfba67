"""Aligning and embedding beside a bare OpenCV loop, and identify, verify and enroll at two sizes.

Usage: photographs.py [loop] [commands] [PATH]. PATH is a set of real photographs, such as ten
people of LFW, for a table of how many are named and how many strangers are accepted.
"""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from commands import OFFLINE_COPY, ROOT, apart, measured
from timing import best_time, duration, markdown_table

SCENES = {"250x250": (128, (250, 250)), "4000x3000": (8, (4000, 3000))}  # how many, and their size
USUAL_PEOPLE, TURNS = 20, 3
HYBRID = {"config": "photographs", "pick": {"model": "hybrid"}}

LOOP_METHOD = """## Aligning and embedding

ORL's faces are pasted into colour JPEG files. The bare loop reads each with OpenCV, runs YuNet (at
no more than 640 pixels), crops and runs SFace. facebench loads the folder with `align` and applies
`sface`; it also takes a close look at each face, records each file's origin and fills its cache.
It decodes a large file at half size. Both have their networks loaded. Ratios are speed-ups over the
loop on one thread. Memory is the peak of `facebench inspect`.
"""
COMMANDS_METHOD = """## train, identify, verify and enroll

The model is `hybrid`, with one image of each person. No crop or embedding is cached. The command
line starts a process and loads the model. The Python call is given the loaded model. A folder has
half as many images as the model has people, and `enroll` adds one person and saves the model.
"""
RATES_METHOD = """## Strangers in {name}

`hybrid` is trained on three random images of each person but {strangers}, who are strangers. The
threshold is the default one, for 1%. These are the counts over {draws} draws.
"""


def write_scenes(folder, count, size, start=0):
    import numpy as np
    from PIL import Image

    import facebench as fb

    faces, generator = fb.load_orl().images, np.random.default_rng(start)
    for number in range(start, start + count):
        colours = generator.integers(60, 160, (size[1] // 25, size[0] // 25, 3), dtype=np.uint8)
        scene = Image.fromarray(colours).resize(size)
        height = size[1] // 2
        face = Image.fromarray(faces[number * 11 % 400]).resize((height * 92 // 112, height))
        scene.paste(face, (size[0] // 3, size[1] // 4))
        (folder / f"p{number}").mkdir(parents=True)
        scene.save(folder / f"p{number}" / "1.jpg", quality=90)


def bare_loop():
    import cv2

    from facebench.networks.download import SFACE, YUNET, network_file

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    detector = cv2.FaceDetectorYN.create(network_file(YUNET), "", (320, 320), 0.6)
    aligner = cv2.FaceRecognizerSF.create(network_file(SFACE), "")
    network = cv2.dnn.readNetFromONNX(network_file(SFACE))

    def run(folder):
        for path in folder.glob("*/*.jpg"):
            image = small = cv2.imread(path)
            if (scale := min(1, 640 / max(image.shape))) < 1:
                small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            detector.setInputSize(small.shape[1::-1])
            crop = aligner.alignCrop(image, detector.detect(small)[1][0] / scale)
            network.setInput(cv2.dnn.blobFromImage(crop, swapRB=True), "data")
            network.forward()

    return run


def forget():
    from facebench.cache import CROPS, EMBEDDINGS

    CROPS.clear()
    EMBEDDINGS.clear()


def time_loop(folder):
    """Writes the seconds of the bare loop on one thread and on all, and of our two runs."""
    import cv2

    import facebench as fb

    def ours(folder):
        fb.SFace().transform(fb.Folder(folder, align=True).load().images)

    def bare_on(threads, folder):
        cv2.setNumThreads(threads)
        bare(folder)

    bare = bare_loop()
    runs = (partial(bare_on, 1), partial(bare_on, os.cpu_count()), ours, ours)
    seconds = [[] for _ in runs]
    for _ in range(TURNS):
        forget()
        for run, times in zip(runs, seconds, strict=True):
            times.append(best_time(partial(run, folder), repeats=1))
    Path("seconds").write_text(" ".join(str(min(times)) for times in seconds))
    forget()


def loop():
    rows = []
    for name, (count, size) in SCENES.items():
        folder = Path("now", name)
        apart(write_scenes, folder, count, size)
        apart(time_loop, folder)
        bare, *others = map(float, Path("seconds").read_text().split())
        _, memory = measured("now", "-m", "facebench", "inspect", name, "--set", "data.align=true")
        ratios = [f"{bare / seconds:.2f}x" for seconds in others]
        rows.append((f"{count} of {name}", duration(bare / count), *ratios, f"{memory:,.0f} MB"))
    header = ["Images", "Bare loop, an image", "On all cores", "First run", "Second run", "Memory"]
    print(LOOP_METHOD, markdown_table(header, rows), "", sep="\n")


def time_calls(people):
    """Trains a model, and writes the seconds of each Python call."""
    import facebench as fb

    os.chdir("now")
    for name, count, start in (("known", people, 0), ("folder", people // 2, 0), ("new", 1, 399)):
        shutil.rmtree(name, ignore_errors=True)
        write_scenes(Path(name), count, (250, 250), start)
    model = fb.train(**HYBRID, data="known", out="model")
    one, other = "known/p0/1.jpg", "new/p399/1.jpg"
    calls = (
        partial(fb.train, **HYBRID, data="known"),
        partial(fb.identify, model, one),
        partial(fb.identify, model, "folder"),
        partial(fb.verify, model, one, other),
        partial(fb.enroll, model, data="new", out="larger"),
    )
    seconds = []
    for call in calls:
        forget()
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    Path("../seconds").write_text(" ".join(map(str, seconds)))


def commands():
    lines = {
        "`train`": "train photographs --pick model=hybrid --data known --out trained",
        "`identify`, one image": "identify model known/p0/1.jpg",
        "`identify`, a folder": "identify model folder",
        "`verify`": "verify model known/p0/1.jpg new/p399/1.jpg",
        "`enroll`": "enroll model --data new --out larger",
    }
    rows = []
    for people in (USUAL_PEOPLE, 10 * USUAL_PEOPLE):
        apart(time_calls, people)
        calls = map(float, Path("seconds").read_text().split())
        for (name, line), in_python in zip(lines.items(), calls, strict=True):
            shutil.rmtree("now/cache/biometric", ignore_errors=True)
            seconds, memory = measured("now", "-m", "facebench", *line.split())
            rows.append((name, people, duration(seconds), f"{memory:,.0f} MB", duration(in_python)))
    header = ["Command", "People", "Command line", "Its memory", "Python"]
    print(COMMANDS_METHOD, markdown_table(header, rows), "", sep="\n")


def rates(path, strangers=3, draws=5):
    import facebench as fb

    settings = {"model": "hybrid", "degrade.test": "none", "split.unknown": strangers}
    results = fb.run("photographs", data=path, settings=settings | {"repeats": draws}, out="rates")
    named = round(((1 - results.false_rejects) * results.n_test).sum())
    accepted = round((results.false_accepts * results.n_unknown).sum())
    row = f"{named} of {results.n_test.sum()}", f"{accepted} of {results.n_unknown.sum()}"
    method = RATES_METHOD.format(name=path.name, strangers=strangers, draws=draws)
    print(method, markdown_table(["Named", "Strangers accepted"], [row]), "", sep="\n")


def network_folder():
    fetch = [sys.executable, ROOT / "scripts" / "fetch_networks.py"]
    return subprocess.check_output(fetch, text=True).strip()


def main():
    parts = {"loop": loop, "commands": commands}
    chosen = [parts.get(word) or partial(rates, Path(word).resolve()) for word in sys.argv[1:]]
    networks = network_folder()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Path("now").mkdir()
        folders = {"FACEBENCH_MODELS": networks, "FACEBENCH_CACHE": f"{scratch}/now/cache"}
        os.environ |= folders | {"TQDM_DISABLE": "1"}
        measured("now", "-m", "facebench", "fetch-orl", "--from", OFFLINE_COPY)
        for part in chosen or parts.values():
            part()


if __name__ == "__main__":
    main()
