"""The camera, restoring and tracks, at a usual size and at ten times it."""

import logging
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from commands import OFFLINE_COPY, apart, measured
from photographs import HYBRID, forget, network_folder, write_scenes
from timing import best_time, duration, markdown_table

USUAL = 10
STUDY = """
data: {align: true}
split: {kind: first, train: 1, duplicates: keep}
degrade: {stage: photograph, test: {kind: camera, distance: 60, photons: 40, shake: 2, frames: 4}}
model: {extends: photographs, part: model.each.hybrid}
"""
METHOD = """## Cameras, restoring and tracks

The study enrols one generated photograph of each person in `hybrid`, and probes it with a track
of four dim frames. The video has 250x250 frames, of which `identify --track` takes at most 100. No
crop or embedding is cached. The command line starts a process, and Python has its imports behind
it.
"""


def write_inputs(count):
    import cv2

    import facebench as fb

    write_scenes(Path(f"now/people{count}"), count, (250, 250))
    write_scenes(Path(f"now/again{count}"), count, (250, 250), start=400)
    for number in range(count):
        Path(f"now/again{count}/p{400 + number}/1.jpg").rename(f"now/people{count}/p{number}/2.jpg")
    fb.train(**HYBRID, data=f"now/people{count}", out="now/model")
    scene, generator = cv2.imread(f"now/people{count}/p0/1.jpg"), np.random.default_rng(0)
    video = cv2.VideoWriter(f"now/{count}.avi", cv2.VideoWriter.fourcc(*"MJPG"), 25, (250, 250))
    for _ in range(3 * count):
        video.write(generator.normal(scene, 3).clip(0, 255).astype(np.uint8))
    video.release()


def commands(count):
    return {
        f"`run`, {count} people": f"run study.yaml --data people{count}",
        f"`identify --track`, {3 * count} frames": f"identify model {count}.avi --track",
    }


def calls(count):
    import facebench as fb

    return [
        partial(fb.run, "now/study.yaml", data=f"now/people{count}", cache=False),
        partial(fb.identify, "now/model", f"now/{count}.avi", track=True),
    ]


def operations():
    import cv2

    import facebench as fb

    generator, rows = np.random.default_rng(0), []
    for side in (250, 800):
        write_scenes(Path(f"scene{side}"), 1, (side, side))
        sharp = fb.read_image(f"scene{side}/p0/1.jpg", color=True)
        noisy = generator.normal(sharp, 25).clip(0, 255).astype(np.uint8)
        shaken = fb.Motion(side / 20, 30).transform(sharp[None])[0].round().astype(np.uint8)
        works = {
            "`camera`": partial(fb.Camera(60, shake=2).frame, sharp, generator),
            "`denoise`, a good image": partial(fb.Denoise().restored, sharp),
            "`denoise`": partial(fb.Denoise().restored, noisy),
            "OpenCV's non-local means": partial(
                cv2.fastNlMeansDenoisingColored, noisy, None, 15, 15
            ),
            "`deblur`, a good image": partial(fb.Deblur().restored, sharp),
            "`deblur`": partial(fb.Deblur().restored, shaken),
        }
        rows.append([duration(best_time(work, 3)) for work in works.values()])
    return markdown_table(["Operation", "250x250", "800x800"], zip(works, *rows, strict=True))


def main():
    measured("now", "-m", "facebench", "fetch-orl", "--from", OFFLINE_COPY)
    Path("now/study.yaml").write_text(STUDY)
    rows = []
    # The commands come first, since a child's peak memory starts from this process's.
    for count in (USUAL, 10 * USUAL):
        apart(write_inputs, count)
        for name, line in commands(count).items():
            apart(forget)
            seconds, memory = measured("now", "-m", "facebench", *line.split())
            rows.append([name, duration(seconds), f"{memory:,.0f} MB"])
    for row, call in zip(rows, calls(USUAL) + calls(10 * USUAL), strict=True):
        forget()
        row.append(duration(best_time(call, 1)))
    table = markdown_table(["Work", "Command line", "Its memory", "Python"], rows)
    print(METHOD, table, "", operations(), "", sep="\n")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    os.environ |= {"FACEBENCH_MODELS": network_folder(), "TQDM_DISABLE": "1"}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Path("now").mkdir()
        os.environ["FACEBENCH_CACHE"] = f"{scratch}/now/cache"
        main()
