"""The degradations and photographs studies on generated people, and on ten times as many.

Usage: studies.py [PEOPLE]
"""

import json
import logging
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from commands import OFFLINE_COPY, apart, measured
from photographs import network_folder
from recipe import write_people
from timing import best_time, duration, markdown_table

USUAL_PEOPLE, IMAGES_EACH = 20, 5

METHOD = f"""## The degradations and photographs studies

Each generated person is a blend of two people of ORL, with {IMAGES_EACH} images of 92x112. A study
has one repeat, starts with an empty cache, and writes its figures and report. The command starts in
a new process, and Python has its imports behind it. `degradations` runs `paper` and `robust` in its
71 conditions. Its baselines are left out here, since the time of those that use chi-square grows
with the square of the number of people.
"""
STUDIES = {
    "degradations": {
        "model": {"each": {name: {"extends": "robust"} for name in ("paper", "robust")}},
    },
    "photographs": {},
}


def by_command(name, people):
    config = {"extends": name, "repeats": 1, "claims": []} | STUDIES[name]
    Path(f"now/{name}.yaml").write_text(json.dumps(config))
    line = f"run {name}.yaml --data ../{people}.npz --out {name}{people}"
    cache = {"FACEBENCH_CACHE": tempfile.mkdtemp(dir=Path.cwd())}
    return measured("now", "-m", "facebench", *line.split(), environment=cache)


def in_python(name, people):
    import facebench as fb

    os.environ["FACEBENCH_CACHE"] = tempfile.mkdtemp(dir=Path.cwd())
    study = partial(fb.run, f"now/{name}.yaml", data=f"{people}.npz", out=f"{name}{people}")
    return best_time(study, repeats=1)


def main(sizes):
    measured("now", "-m", "facebench", "fetch-orl", "--from", OFFLINE_COPY)
    for people in sizes:
        apart(write_people, str(people), people, IMAGES_EACH)
    # The commands come first, since a child's peak memory starts from this process's.
    costs = {(name, people): by_command(name, people) for name in STUDIES for people in sizes}
    rows = []
    for (name, people), (seconds, memory) in costs.items():
        times = duration(seconds), f"{memory:,.0f} MB", duration(in_python(name, people))
        rows.append([f"`{name}`", people, *times, f"{seconds / costs[name, sizes[0]][0]:.1f}x"])
    header = ["Study", "People", "Command", "Memory", "Python", "Times the smaller"]
    print(METHOD, markdown_table(header, rows), "", sep="\n")


if __name__ == "__main__":
    usual = int(sys.argv[1]) if sys.argv[1:] else USUAL_PEOPLE
    os.environ |= {"FACEBENCH_MODELS": network_folder(), "TQDM_DISABLE": "1"}
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Path("now").mkdir()
        main([usual, 10 * usual])
