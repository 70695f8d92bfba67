"""Redrawing, restyling and comparing saved results, beside running the study again."""

import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

from timing import best_time, duration, markdown_table

import facebench as fb

METHOD = """## Reports from saved results

The usual size is `pclda_blur`, which has 30 results, and ten times it is the same study over ten
random splits. A command starts in a new process, and Python has its imports behind it. The ratio
is the time to run the study again without a cache, over the command's time.
"""
SIZES = {"usual": [], "ten times": ["--set", "split.kind=random", "--set", "repeats=10"]}
FIGURE = {"kind": "bars", "x": "blur", "where": {"people": 40}, "width": 3.3, "title": ""}
TABLE = {"name": "main", "rows": "features", "columns": "blur", "value": "accuracy"}
CONFIGS = {"figure": {"figures": [FIGURE]}, "table": {"figures": [FIGURE], "tables": [TABLE]}}
WORK = {  # as a command, and in Python
    "`plot`": ("plot first", partial(fb.plot, "first")),
    "`plot --config`, a figure": (
        "plot second --config figure.yaml",
        partial(fb.plot, "second", "figure.yaml"),
    ),
    "`plot --config`, and a table": (
        "plot second --config table.yaml",
        partial(fb.plot, "second", "table.yaml"),
    ),
    "`compare`, two of them": (
        "compare first second --out both",
        partial(fb.compare, ["first", "second"], "both"),
    ),
}


def command(*arguments):
    line = [sys.executable, "-m", "facebench", *arguments]
    return best_time(partial(subprocess.run, line, check=True, capture_output=True), repeats=1)


def rows(size, settings):
    for name, config in CONFIGS.items():
        Path(f"{name}.yaml").write_text(json.dumps(config))
    again = command("run", "pclda_blur", "--no-cache", "--out", "first", *settings)
    shutil.copytree("first", "second")
    for name, (line, work) in WORK.items():
        seconds, in_python = command(*line.split()), best_time(work, repeats=2)
        yield name, size, duration(seconds), duration(in_python), f"{again / seconds:.1f}x"


if __name__ == "__main__":
    fb.fetch_orl()
    table = []
    for size, settings in SIZES.items():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            table += rows(size, settings)
    print(METHOD)
    print(markdown_table(["Work", "Size", "Command", "Python", "Against a new run"], table))
