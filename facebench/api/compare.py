"""Joining results folders into one, with paired tests between their methods."""

from collections.abc import Sequence

import pandas as pd

from facebench.errors import FacebenchError
from facebench.report.render import render
from facebench.results.compare import Joined
from facebench.results.folder import ResultsFolder
from facebench.results.saved import Saved
from facebench.storage import PathLike, user_path


def compare(results: Sequence[PathLike], out: PathLike, *, paired: bool = True) -> pd.DataFrame:
    """Write one results folder for several, and give its summary.csv. Nothing is fitted.

    Unless `paired` is false, they must have tested the same images under the same conditions,
    and their methods are tested against one another.
    """
    if isinstance(results, PathLike) or len(results) < 2:
        raise FacebenchError("compare needs two or more results folders")
    folder = ResultsFolder(user_path(out))
    joined = Joined.of([user_path(path) for path in results], paired)
    with folder.locked():
        if folder.written() and "compared" not in Saved(folder.path).manifest.get("config", {}):
            raise FacebenchError(f"{out} holds the results of a study; choose another --out")
        with folder.writing() as staging:
            joined.write(staging)
            render(Saved(staging), staging)
    return Saved(folder.path).summary
