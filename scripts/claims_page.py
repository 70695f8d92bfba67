"""Writes results/claims.md from the verdicts under results/."""

from collections import Counter
from pathlib import Path

from facebench.report.tables import TextTable, effect_size, estimate, p_value, reason
from facebench.results.saved import Saved

ROOT = Path(__file__).parents[1]

INTRODUCTION = """\
# Claims and verdicts

`make figures` generates this page from the `claims.csv` files under `results/`.

A *lead* is how far the side claimed to be better is ahead, in points of error unless the claim
names another measure. Brackets hold 95% intervals. *Inconclusive* means that these data cannot
settle the claim, not that it is false. Verdicts allow for all of a study's claims and intervals do
not, so an inconclusive claim's interval can exclude zero. See [statistics](../docs/statistics.md),
and [methods](../docs/methods.md) and [imaging](../docs/imaging.md) for the readings chosen where a
paper is silent.

The wording is ours. Where a paper uses words and no number, we set the number: "needs no
preprocessing" and "not so obvious" mean 5 points, "badly" means 30% error, and "almost identical"
means one degree. Yeom's remark that Pc-LDA's vectors show more structure has no measure;
`facebench run pclda_faces` draws them.
"""

SECTIONS = {
    "Yeom 2012, on the paper's protocol": ("gaussians", "pclda_classes", "pclda_blur"),
    "Yeom 2012, over random splits": ("pclda_random",),
    "Yeom 2012, under other choices": (
        "pclda_fair",
        "pclda_borders",
        "pclda_photons",
        "pclda_probes",
        "pclda_unseen",
    ),
    "Pima and Aladjem 2004, on the paper's protocol": ("rda_pca", "rda_lda"),
    "Pima and Aladjem 2004, over random splits": (
        "rda_pca_random",
        "rda_lda_random",
        "rda_features",
    ),
    "Pima and Aladjem 2004, under other choices": ("rda_lighting", "rda_svm"),
}


def study_section(name: str) -> str:
    saved = Saved(ROOT / "results" / name)
    claims = saved.table("claims").to_dict("records")
    rows = [
        [
            *(claim["says"], claim["verdict"], reason(claim) or estimate(claim, saved.layout)),
            *(effect_size(claim["effect_size"]), p_value(claim["p_value"])),
        ]
        for claim in claims
    ]
    table = TextTable(["Claim", "Verdict", "Evidence", "Effect size", "p (Holm)"], rows, 2)
    counts = Counter(claim["verdict"] for claim in claims).most_common()
    figure = saved.layout.figures[0]
    return (
        f"### {saved.layout.title}\n\n"
        f"[`{name}`](../configs/{name}.yaml): {', '.join(f'{n} {what}' for what, n in counts)}.\n\n"
        f"{table.markdown()}\n"
        f"![{figure.title or saved.layout.title}]({name}/figures/{figure.name}.png)\n"
    )


if __name__ == "__main__":
    parts = [INTRODUCTION]
    for title, names in SECTIONS.items():
        parts += [f"## {title}\n", *map(study_section, names)]
    (ROOT / "results/claims.md").write_text("\n".join(parts), encoding="utf-8")
