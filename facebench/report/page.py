"""report.html: one file that needs no network."""

import base64
import hashlib
import io
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from ruamel.yaml import YAML

from facebench.report import display
from facebench.report.pivot import pivots
from facebench.results.saved import Saved
from facebench.study.columns import ECHOES_OF_ERROR, is_measure

MAX_ROWS = 2000

_HERE = Path(__file__).parent


def page(
    saved: Saved, png_of: Callable[[str], bytes], captions: Mapping[str, str], notes: Sequence[str]
) -> str:
    """`captions` has one for each figure that is drawn. Their files are asked for last."""
    layout, summary = saved.layout, saved.summary
    claims = display.rows_of(saved.table("claims"))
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
        config=_as_yaml(saved.manifest.get("config")),
        cases=len(summary),
        repeats=int(summary["n_repeats"].max()),
        overview=display.overview(saved),
        claims=claims,
        verdicts=Counter(claim["verdict"] for claim in claims),
        tables={pivot.spec.name: pivot.text() for pivot in pivots(saved)},
        figures=[(spec, captions[spec.name]) for spec in layout.figures if spec.name in captions],
        png=lambda name: _base64(png_of(name)),
        averages=display.measures_table(saved.table("averages").head(MAX_ROWS), layout),
        summary=display.measures_table(summary.head(MAX_ROWS), layout),
        others=others and display.measures_table(summary.head(MAX_ROWS), layout, others),
        display=display,
        script=script,
        script_digest=_base64(hashlib.sha256(script.encode()).digest()),
    )


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _as_yaml(config: Any) -> str:
    text, yaml = io.StringIO(), YAML()
    yaml.default_flow_style, yaml.width = None, 100
    yaml.dump(config, text)
    return text.getvalue()
