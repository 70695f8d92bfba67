"""The recipe's errors beside those of the paper's method, on several data sets.

Usage: recipe.py PATH...    `orl` is ORL
"""

import sys
import tempfile
from pathlib import Path

from timing import markdown_table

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
    print_errors(sys.argv[1:])
