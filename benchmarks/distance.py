"""How well models name people through a distant camera, and turn strangers away.

Usage: distance.py PHOTOGRAPHS [SEED]. PHOTOGRAPHS is a folder or archive, such as a part of LFW.
The last 100 of its people who have five photographs enrol three and are probed with two, and the
last 250 who have one are strangers. Neither they nor this camera had a part in any choice.
"""

import sys
from collections import Counter

import numpy as np
from timing import markdown_table

import facebench as fb

PEOPLE, STRANGERS, FRAMES = 100, 250, 8
CAMERA = {"kind": "camera", "focal_length": 85, "pixel_pitch": 3.45, "read_noise": 2, "quality": 85}
VIEWS = {
    "near": {"distance": 43, "photons": 1500},
    "far": {"distance": 185, "photons": 1500},
    "farther": {"distance": 300, "photons": 1500},
    "dim": {"distance": 82, "photons": 18},
    "shaken": {"distance": 72, "photons": 1500, "shake": 11},
    "far and dim": {"distance": 148, "photons": 45},
}
MODELS = {
    "sface": {"extends": "photographs", "part": "model.each.sface"},
    "robust with sface": {
        "extends": "robust",
        "part": "model.each.robust",
        "experts.sface": {"extends": "photographs", "part": "model.each.sface"},
        "emphasis.shape": 1,
    },
    "hybrid": {"extends": "photographs", "part": "model.each.hybrid"},
}


def chosen(path):
    faces = fb.Folder(path, color=True).load()
    counts = Counter(faces.labels.tolist())
    known = [who for who in faces.people if counts[who] >= 5][-PEOPLE:]
    strangers = [who for who in faces.people if counts[who] == 1][-STRANGERS:]
    index = faces.metadata["index"].astype(int)
    kept = np.isin(faces.labels, known + strangers) & (index <= 5)
    sides = np.where(np.isin(faces.labels, known) & (index <= 3), "train", "test")
    return fb.Faces(faces.images[kept], faces.labels[kept], faces.names[kept], sides[kept])


def measured(faces, seed, models, frames):
    views = {name: CAMERA | view | {"frames": frames} for name, view in VIEWS.items()}
    config = {
        "seed": seed,
        "data": {"path": faces, "align": True},
        "split": "listed",
        "degrade": {"stage": "photograph", "test": {"as": "view", "each": views}},
        "model": {"each": {name: MODELS[name] for name in models}},
    }
    results = fb.run(config, jobs=-1).assign(named=lambda table: 1 - table.false_rejects)
    for model, rows in results.groupby("model", sort=False):
        for measure in ("error", "named", "false_accepts"):
            rates = [*rows[measure], rows[measure].mean()]
            yield [model, frames, measure, *(f"{100 * rate:.1f}" for rate in rates)]


if __name__ == "__main__":
    faces, seed = chosen(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
    rows = [*measured(faces, seed, MODELS, 1), *measured(faces, seed, ["hybrid"], FRAMES)]
    print(markdown_table(["Model", "Frames", "Percent", *VIEWS, "Mean"], rows))
