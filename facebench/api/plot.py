"""Redrawing a results folder, as it is or as another config asks."""

from pathlib import Path
from typing import TYPE_CHECKING

from facebench.errors import FacebenchError, first_few
from facebench.report.render import render
from facebench.results.folder import ResultsFolder
from facebench.results.saved import DRAWN_FROM, Saved, scores_of
from facebench.storage import PathLike, user_path

if TYPE_CHECKING:
    from facebench.config.config import ConfigLike

# What a config may take away.
_REVISED = ("figures/", "tables/", "averages.", "crossings.", "curves.", "findings.", "photos.")


def plot(results: PathLike, config: "ConfigLike | None" = None) -> list[Path]:
    """Redraw the figures, exported tables and report, and give the figures. Nothing is fitted.

    The figures, tables, claims and other questions in `config` replace the saved ones.
    """
    saved, folder = Saved(user_path(results)), ResultsFolder(user_path(results))
    if not saved.folder.is_dir():
        raise FacebenchError(f"there is no results folder at {results}")
    with folder.locked():
        written = folder.written()
        changed = written.keys() - folder.intact().keys()
        if spoilt := [name for name in DRAWN_FROM if name in changed]:
            raise FacebenchError(
                f"{first_few(spoilt)} in {results}: missing or changed since the run, so the "
                "report would be wrong; move away what is left of it, and run the study again"
            )
        kept = [name for name in written if config is None or not name.startswith(_REVISED)]
        with folder.writing(kept=kept) as staging:
            figures = render(saved if config is None else _revised(saved, config, staging), staging)
    return [saved.folder / path.relative_to(staging) for path in figures]


def _revised(saved: Saved, config: "ConfigLike", staging: Path) -> Saved:
    # These import scikit-learn, which a plain redraw need not wait for.
    from facebench.report.revision import remove_unshown_faces, revise
    from facebench.runner.photos import write_photos_again

    if questions := revise(saved, config, staging):
        with scores_of(saved) as scores:
            write_photos_again(saved, questions, scores, staging)
    remove_unshown_faces(staging)
    return Saved(staging)
