"""Drawing a figure, and writing its files. No figure depends on another."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from facebench.report import photographs, pictures
from facebench.report.charts import chart
from facebench.report.look import styled
from facebench.report.plans import ChartPlan, PicturePlan
from facebench.study.layout import FigureSpec, Layout

_PICTURES = {
    "surface": pictures.surfaces,
    "projection": pictures.projections,
    "confusion": pictures.confusions,
    "gallery": photographs.strips,
    "probes": photographs.strips,
    "vectors": photographs.strips,
    "mistakes": photographs.mistakes,
}
# Without dates, the same results give the same bytes.
_SAVING: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 3}},
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
}


def write_figure(
    spec: FigureSpec, plan: ChartPlan | PicturePlan, layout: Layout, folder: Path
) -> None:
    folder.mkdir(exist_ok=True)
    with styled(spec, layout.style):
        figure = draw(spec, plan, layout.title)
        for suffix in spec.files:
            figure.savefig(folder / f"{spec.name}.{suffix}", **_SAVING[suffix])


def draw(spec: FigureSpec, plan: ChartPlan | PicturePlan, study_title: str) -> Figure:
    canvas = chart(spec, plan) if isinstance(plan, ChartPlan) else _PICTURES[spec.kind](spec, plan)
    return canvas.finished(study_title if spec.title is None else spec.title)
