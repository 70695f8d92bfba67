"""Writes results/leaderboard.md from the tables under results/."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from facebench.report.tables import TextTable, entry, estimate, finding_in, rows_of
from facebench.results.saved import Saved

ROOT = Path(__file__).parents[1]
STUDIES = ("degradations", "robust", "robust_ablation", "photographs")
HELD_OUT = ["salt and pepper", "turbulence"]

PAGE = """\
# Leaderboard

`make figures` generates this page. Every study uses ORL's 40 people, with three random training
images each, and degrades only the test images. Numbers are errors in percent, and brackets hold 95%
intervals, from [resampling people](../docs/statistics.md).

`paper` is Pc-LDA with the cosine nearest mean. `robust` is [the recipe](../docs/recipe.md), whose
development used ORL, with other seeds than these. `one expert` is the strongest simple rival: one
augmented `[gradients, whiten]`, developed on the same people. The baselines have conventional
settings, and none is tuned.

## Under every degradation

The [`degradations` study](../docs/degradations.md) tests each method on sharp images, and under
{families} families of degradations at five severities each ({repeats[degradations]}). Over all of
these conditions, `robust` has {ratio[degradations]:.2f} of the mean error of `paper`. Splits differ
in difficulty, so its errors on sharp images need not equal those of the studies below.

The *held-out* families are {held_out}. They had no part in the training or the
development of `robust`, so they show how it meets a degradation that is new to it.

{overall}
{claims}
Each family's error is the mean over its five severities:

{by_family}
![Error against severity in each family](degradations/figures/families.png)

### Why Tan-Triggs does badly here

Tan and Triggs's normalisation is a band-pass filter: it keeps detail a few pixels wide, and drops
the coarse structure, where most of a change of lighting lies. ORL's lighting hardly changes, but
its heads turn and move by several pixels. The coarse structure, such as the outline of the hair and
face, is then what tells people apart, and the fine detail that is left does not line up from one
image to the next. Widening the band, with `outer: 32`, takes away most of the loss.

Extended Yale B is the opposite case. Its faces are aligned and its lighting is extreme, so there
the coarse structure is mostly shadow, the fine detail lines up, and the same filter does well.

## Under blur

The [`robust` study](../configs/robust.yaml) tests sharp images and four blurs ({repeats[robust]}).
Here `robust` has {ratio[robust]:.2f} of the mean error of `paper`.

{boards[robust]}
![Error in each blur condition](robust/figures/blur.png)

## What each part of the recipe gives

The [`robust_ablation` study](../configs/robust_ablation.yaml) changes one part at a time
({repeats[robust_ablation]}).

{boards[robust_ablation]}
## Beside a pretrained network

The [`photographs` study](../configs/photographs.yaml) compares `robust` with `sface`, a network
that was trained on other people's faces, and with `hybrid`, which adapts it to poor images
({repeats[photographs]}). Its faces are found and aligned before they are blurred, so the errors of
`robust` differ from those above.

{boards[photographs]}"""


def percentages(errors: Iterable[float]) -> list[str]:
    return [f"{100 * error:.1f}" for error in errors]


def errors_by_condition(saved: Saved) -> pd.DataFrame:
    """A row for each model, and a column for each label of the first sweep that is averaged."""
    return saved.summary.pivot_table("error", "model", saved.layout.average[0], sort=False)


def ranking(saved: Saved) -> pd.DataFrame:
    return saved.table("averages").sort_values("error", kind="stable")


def board(saved: Saved, errors: pd.DataFrame) -> str:
    """The models from best to worst, each with its mean error and then its row of `errors`."""
    rows = [
        [row["model"], entry(finding_in(row, "error")), *percentages(errors.loc[row["model"]])]
        for row in rows_of(ranking(saved))
    ]
    return TextTable(["Model", "Mean", *errors.columns], rows, text_columns=1).markdown()


def overall(saved: Saved) -> str:
    errors = errors_by_condition(saved)
    groups = {
        "Sharp": errors["sharp"],
        "Held-out families": errors[HELD_OUT].mean(axis=1),
        "Other families": errors.drop(columns=["sharp", *HELD_OUT]).mean(axis=1),
    }
    return board(saved, pd.DataFrame(groups))


def by_family(saved: Saved) -> str:
    errors = errors_by_condition(saved).drop(columns="sharp").loc[ranking(saved)["model"]]
    rows = [
        [f"{family} (held out)" if family in HELD_OUT else family, *percentages(errors[family])]
        for family in errors.columns
    ]
    return TextTable(["Family", *errors.index], rows, text_columns=1).markdown()


def claims(saved: Saved) -> str:
    rows = [
        [claim["says"], claim["verdict"], estimate(claim, saved.layout)]
        for claim in rows_of(saved.table("claims"))
    ]
    return TextTable(["Claim", "Verdict", "Evidence"], rows, text_columns=2).markdown()


def repeats(saved: Saved) -> str:
    count = saved.summary["n_repeats"].max()
    return "one split" if count == 1 else f"{count} splits"


def ratio(saved: Saved) -> float:
    error = ranking(saved).set_index("model")["error"]
    return error["robust"] / error["paper"]


def page(results: Path) -> str:
    saved = {name: Saved(results / name) for name in STUDIES}
    degradations = saved["degradations"]
    return PAGE.format(
        families=degradations.summary["degradation"].nunique() - 1,
        held_out=" and ".join(f"`{family}`" for family in HELD_OUT),
        overall=overall(degradations),
        claims=claims(degradations),
        by_family=by_family(degradations),
        boards={name: board(saved[name], errors_by_condition(saved[name])) for name in STUDIES[1:]},
        repeats={name: repeats(each) for name, each in saved.items()},
        ratio={name: ratio(saved[name]) for name in ("degradations", "robust")},
    )


if __name__ == "__main__":
    (ROOT / "results/leaderboard.md").write_text(page(ROOT / "results"), encoding="utf-8")
