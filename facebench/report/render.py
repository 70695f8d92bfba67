"""Everything that is made from a results folder: figures, exported tables and report.html."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from facebench.report import display
from facebench.report.figures import write_figure
from facebench.report.formats import TextTable, markdown
from facebench.report.latex import latex
from facebench.report.page import page
from facebench.report.pivot import pivots
from facebench.report.plans import Undrawable, omissions, plan
from facebench.results.saved import Saved
from facebench.results.tables import csv_text
from facebench.study.tables import COLUMN_INCHES


def render(saved: Saved, folder: Path) -> list[Path]:
    """Write into `folder`, and give the figures' PNG files."""
    layout, captions = saved.layout, {}
    for spec in layout.figures:
        with suppress(Undrawable):  # Its reason is among the omissions.
            planned = plan(spec, saved)
            write_figure(spec, planned, layout, folder / "figures")
            captions[spec.name] = planned.caption
    notes = [*layout.notes, *omissions(saved)]
    _export(display.measures_table(saved.summary, layout), folder / "summary", notes=notes)
    if not (averages := saved.table("averages")).empty:
        _export(display.measures_table(averages, layout), folder / "averages")
    for pivot in pivots(saved):
        path = folder / "tables" / pivot.spec.name
        _export(pivot.text(), path, pivot.spec.width)
        _write(path.with_suffix(".csv"), csv_text(pivot.numbers()))
    files = {name: folder / "figures" / f"{name}.png" for name in captions}

    def png_of(name: str) -> bytes:
        return files[name].read_bytes()

    _write(folder / "report.html", page(saved, png_of, captions, notes))
    return list(files.values())


def _export(
    table: TextTable, path: Path, inches: float = COLUMN_INCHES, notes: Sequence[str] = ()
) -> None:
    paragraphs = (f"{markdown(note)}\n" for note in notes)
    _write(path.with_suffix(".md"), "\n".join((table.markdown(), *paragraphs)))
    _write(path.with_suffix(".tex"), latex(table, inches))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")
