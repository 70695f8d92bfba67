"""report.html: one file that needs no network."""

import base64
import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from facebench.report import tables
from facebench.report.tables import pivots
from facebench.results.saved import Saved, yaml_text
from facebench.study.columns import ECHOES_OF_ERROR, is_measure

MAX_ROWS = 2000

_HERE = Path(__file__).parent


def page(saved: Saved, figures: Path, captions: Mapping[str, str], notes: Sequence[str]) -> str:
    """`captions` has one for each figure that is drawn, in the folder `figures`."""
    layout, summary = saved.layout, saved.summary
    claims = tables.rows_of(saved.table("claims"))
    repeated = (*layout.shown, *ECHOES_OF_ERROR, "rank_1")
    others = [name for name in summary.columns if is_measure(name) and name not in repeated]
    script = (_HERE / "report.js").read_text(encoding="utf-8")
    templates = Environment(
        loader=FileSystemLoader(_HERE), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return templates.get_template("report.html.jinja").render(
        layout=layout,
        notes=notes,
        manifest=saved.manifest,
        config=yaml_text(saved.manifest.get("config")),
        cases=len(summary),
        repeats=int(summary["n_repeats"].max()),
        overview=tables.overview(saved),
        claims=claims,
        verdicts=Counter(claim["verdict"] for claim in claims),
        tables={pivot.spec.name: pivot.text() for pivot in pivots(saved)},
        crossings=tables.crossings_tables(saved),
        figures=[(spec, captions[spec.name]) for spec in layout.figures if spec.name in captions],
        png=lambda name: _base64((figures / f"{name}.png").read_bytes()),
        averages=tables.measures_table(saved.table("averages").head(MAX_ROWS), layout),
        summary=tables.measures_table(summary.head(MAX_ROWS), layout),
        others=others and tables.measures_table(summary.head(MAX_ROWS), layout, others),
        display=tables,
        script=script,
        script_digest=_base64(hashlib.sha256(script.encode()).digest()),
    )


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
