"""Everything that is made from a results folder: figures, exported tables and report.html."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from facebench.report import charts, photos
from facebench.report.canvas import Canvas, styled
from facebench.report.html import page
from facebench.report.latex import latex
from facebench.report.plans import ChartPlan, PicturePlan, Undrawable, omissions, plan
from facebench.report.tables import TextTable, markdown, measures_table, pivots
from facebench.results.saved import Saved, csv_text
from facebench.study.layout import COLUMN_INCHES, FigureSpec, Layout

_DRAWERS: dict[str, Callable[[FigureSpec, Any], Canvas]] = {
    "surface": charts.surfaces,
    "projection": charts.projections,
    "confusion": charts.confusions,
    "gallery": photos.strips,
    "probes": photos.strips,
    "vectors": photos.strips,
    "mistakes": photos.mistakes,
}
# Without dates, the same results give the same bytes.
_SAVING: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 3}},
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
}


def render(saved: Saved, folder: Path) -> list[Path]:
    """Write into `folder`, and give the figures' PNG files."""
    layout, captions = saved.layout, {}
    for spec in layout.figures:
        with suppress(Undrawable):  # Its reason is among the omissions.
            planned = plan(spec, saved)
            _write_figure(spec, planned, layout, folder / "figures")
            captions[spec.name] = planned.caption
    notes = [*layout.notes, *omissions(saved)]
    _export(measures_table(saved.summary, layout), folder / "summary", notes=notes)
    if not (averages := saved.table("averages")).empty:
        _export(measures_table(averages, layout), folder / "averages")
    for pivot in pivots(saved):
        path = folder / "tables" / pivot.spec.name
        _export(pivot.text(), path, pivot.spec.width)
        _write(path.with_suffix(".csv"), csv_text(pivot.numbers()))
    _write(folder / "report.html", page(saved, folder / "figures", captions, notes))
    return [folder / "figures" / f"{name}.png" for name in captions]


def _export(
    table: TextTable, path: Path, inches: float = COLUMN_INCHES, notes: Sequence[str] = ()
) -> None:
    paragraphs = (f"{markdown(note)}\n" for note in notes)
    _write(path.with_suffix(".md"), "\n".join((table.markdown(), *paragraphs)))
    _write(path.with_suffix(".tex"), latex(table, inches))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")


def _write_figure(
    spec: FigureSpec, planned: ChartPlan | PicturePlan, layout: Layout, folder: Path
) -> None:
    folder.mkdir(exist_ok=True)
    with styled(spec, layout.style):
        figure = draw(spec, planned, layout.title)
        for suffix in spec.files:
            figure.savefig(folder / f"{spec.name}.{suffix}", **_SAVING[suffix])


def draw(spec: FigureSpec, planned: ChartPlan | PicturePlan, study_title: str) -> Figure:
    canvas = _DRAWERS.get(spec.kind, charts.chart)(spec, planned)
    return canvas.finished(study_title if spec.title is None else spec.title)
