"""Redrawing a results folder."""

from pathlib import Path

from facebench.errors import FacebenchError, listing
from facebench.files import user_path
from facebench.report.render import render
from facebench.results.folder import ResultsFolder
from facebench.results.saved import Saved


def plot(results: str | Path) -> list[Path]:
    """Redraw the figures, exported tables and report from the saved tables. Gives the figures."""
    saved, folder = Saved(user_path(results)), ResultsFolder(user_path(results))
    if not saved.folder.is_dir():
        raise FacebenchError(f"there is no results folder at {results}")
    with folder.locked(), folder.writing(keep_others=True) as staging:
        try:
            figures = render(saved, staging)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            changed = sorted(folder.written().keys() - folder.intact().keys())
            tables = [name for name in changed if name.endswith(".csv")]
            if isinstance(error, FacebenchError) or not tables:
                raise
            raise FacebenchError(
                f"{listing(tables)} in {results}: changed, and unreadable"
            ) from None
    return [saved.folder / path.relative_to(staging) for path in figures]
