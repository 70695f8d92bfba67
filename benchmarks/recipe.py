"""The recipe's speed and size, beside release 0.1.0. It needs Linux and a git checkout.

Usage: recipe.py                  the costs, on ORL and on 300 people
       recipe.py many             the costs on 4,000 people, which takes minutes
       recipe.py PATH...          the errors on those data sets; `orl` is ORL
"""

import os
import sys
import tempfile
from pathlib import Path

from commands import VERSIONS, apart, both, command, measured, row, set_up
from timing import duration, markdown_table

METHOD = """## The recipe

The first row is the time that the recipe of release 0.1.0, with its 52 copies of an image, adds to
a run on ORL. The others are the whole `train` command, where each version trains its own `robust`
on three images of 92x112 a person. This version also sets its threshold.
"""
FIRST_RECIPE = """
augment: [mirror, [shift, scale, rotate, yaw, shade], blur]
features: [gradients, pclda]
classifier: {kind: nearest_neighbor, metric: cosine}
"""
# It runs in each version, and notes the least time of each study.
TIMING = """
import facebench, pathlib, timeit
def least(config):
    return min(timeit.repeat(lambda: facebench.run(config, cache=False), number=1, repeat=3))
pathlib.Path("seconds").write_text(str(least("../copies.yaml") - least("../plain.yaml")))
"""
FRESH = {"seed": 49979687, "figures": [], "claims": []}  # No choice was made with this seed.
BLURS = {
    "defocus 4": {"kind": "defocus", "radius": 4},
    "motion 10": {"kind": "motion", "length": 10, "angle": 22.5},
}
HELD_OUT = {  # of the recipe's training and of its development
    "turbulence": {"kind": "turbulence", "warp": 3, "sigma": 2},
    "salt and pepper": {"kind": "salt_and_pepper", "fraction": 0.3},
}
FIVE = ["sharp", "defocus 8", "motion 20", *BLURS]


def first_recipe():
    study = "data: {kind: orl}\nsplit: {kind: random, train: 3}\nfigures: []\nmodel:"
    Path("copies.yaml").write_text(study + FIRST_RECIPE.replace("\n", "\n  "))
    Path("plain.yaml").write_text(study + " {features: gradients, classifier: nearest_mean}")
    costs = both("-c", TIMING)
    seconds = [float(Path(version, "seconds").read_text()) for version in VERSIONS]
    costs = [(own, memory) for own, (_, memory) in zip(seconds, costs, strict=True)]
    return *row("Fit 52 copies of 120 images", costs), "", ""


def write_people(name, count, each=3):
    """Each is a blend of two people of ORL."""
    import numpy as np

    import facebench

    faces = facebench.Folder("now/cache/orl").load().images.reshape(40, 10, 112, 92)
    first, second, start = np.random.default_rng(0).integers([40, 40, 11 - each], size=(count, 3)).T
    places = start[:, None] + range(each)
    blends = faces[first[:, None], places] // 2 + faces[second[:, None], 9 - places, :, ::-1] // 2
    np.savez(name, X=blends.reshape(-1, 112, 92), Y=np.repeat(range(count), each))


def training(count):
    apart(write_people, "people", count)
    return "train robust --data ../people.npz --pick model=robust --out model"


def model_size(version):
    return f"{Path(version, 'model').stat().st_size / 1e6:.0f} MB"


def some_people():
    return *row("Train on 300 people", command(training(300))), *map(model_size, VERSIONS)


def many_people():
    seconds, memory = measured("now", "-m", "facebench", *training(4000).split())
    costs = duration(seconds), "", "", f"{memory:,.0f} MB", "", model_size("now"), ""
    return "Train on 4,000 people", *costs


def print_costs(*parts):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        set_up()
        rows = [part() for part in parts]
    header = ["Task", "Time", "Release", "Speed-up", "Memory", "Release", "Model", "Release"]
    print(METHOD, markdown_table(header, rows), sep="\n", end="\n\n")


def errors_on(data):
    """Percent, by condition and model: the twelve of robust_ablation, then the others above."""
    import facebench

    is_orl = data == "orl"
    models = {name: {"extends": "robust"} for name in ("paper", "robust")}
    config = {
        "extends": "robust_ablation",
        "data": {"kind": "orl"} if is_orl else {"path": data, "size": [92, 112]},
        "model": {"each": models},
        "repeats": 20 if is_orl else 5,
        **{f"degrade.test.each.{name}": step for name, step in (BLURS | HELD_OUT).items()},
    }
    with tempfile.TemporaryDirectory() as folder:
        results = facebench.run(config | FRESH, out=folder)
    return 100 * results.pivot_table("error", "condition", "model", sort=False)


def print_errors(paths):
    columns = {}
    for path in paths:
        errors = errors_on(path)
        twelve, five = errors.drop([*BLURS, *HELD_OUT]).mean(), errors.loc[FIVE].mean()
        errors.loc["Mean of the twelve"], errors.loc["Mean of the five blurs"] = twelve, five
        columns[Path(path).stem] = errors.map("{:.1f}".format).agg(" / ".join, axis=1)
        for name, means in (("twelve", twelve), ("five blurs", five)):
            columns[Path(path).stem][f"Ratio, {name}"] = f"{means.robust / means.paper:.2f}"
    names = next(iter(columns.values())).index
    rows = ([name, *(column[name] for column in columns.values())] for name in names)
    print(markdown_table(["Error (%) of `paper` / `robust`", *columns], rows))


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            print_costs(first_recipe, some_people)
        case ["many"]:
            print_costs(many_people)
        case paths:
            print_errors(paths)
