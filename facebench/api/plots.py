"""Redrawing a results folder."""

from pathlib import Path

from facebench.errors import FacebenchError
from facebench.report.render import render
from facebench.results.folder import ResultsFolder
from facebench.results.saved import Saved


def plot(results: str | Path) -> list[Path]:
    """Redraw the figures, exported tables and report from the saved tables. Gives the figures."""
    saved, folder = Saved(Path(results)), ResultsFolder(Path(results))
    if not saved.folder.is_dir():
        raise FacebenchError(f"there is no results folder at {results}")
    with folder.locked(), folder.writing(keep_others=True) as staging:
        figures = render(saved, staging)
    return [saved.folder / path.relative_to(staging) for path in figures]
