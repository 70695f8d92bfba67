"""Saved results under another config: what `plot --config` does before it draws."""

import shutil
from collections import defaultdict
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from facebench.config.config import Config, ConfigLike
from facebench.config.questions import read_questions
from facebench.config.yaml import node_of
from facebench.packing import pack
from facebench.report.plans import exhibits_for
from facebench.results.outcome import Arrays
from facebench.results.saved import DRAWN_FROM, Saved, SavedScope, scores_of, write_layout
from facebench.results.tables import write_measures
from facebench.study.columns import AT_FALSE_ACCEPT_RATE
from facebench.study.layout import (
    CURVES,
    EXHIBITS,
    FROM_DATA,
    MISTAKE_CASES,
    PHOTOGRAPHS,
    FigureSpec,
    Layout,
)
from facebench.study.questions import Questions

PHOTOS = "photos.npz"

# These sections' answers are kept as they are. Each names the column that has their measures.
_ANSWERED = {"claims": "measure", "crossings": "crossing_measure"}
_MEASURED = {"measures", "by", "average", "tables", *_ANSWERED}  # sections that need the scores
_NOT_MEASURED = ("manifest.json", PHOTOS, "exhibits.npz")


def revise(saved: Saved, asked: ConfigLike, staging: Path) -> Questions | None:
    """Write into `staging` what the report is drawn from.

    Gives the questions if their figures show faces that the folder lacks.
    """
    config, earlier = Config.open(asked), saved.layout
    given = set(config.sections())
    if not given & _MEASURED:
        layout = _questions(config, saved, SavedScope.of_tables(saved), by=()).layout
        layout = replace(layout, by=earlier.by, units=earlier.units)
        if not any(_needs_more(figure, saved) for figure in layout.figures):
            _copy(saved, staging, *DRAWN_FROM, *_NOT_MEASURED)
            write_layout(layout, staging)
            return None
    _copy(saved, staging, *_NOT_MEASURED)
    with scores_of(saved) as scores:
        questions = _questions(config, saved, SavedScope.of_scores(scores, [saved]), earlier.by)
        _check_kept(config, saved, questions.layout)
        write_measures(questions, scores, staging)
    _copy(saved, staging, *(f"{section}.csv" for section in _ANSWERED if section not in given))
    of_faces = [figure for figure in questions.layout.figures if figure.kind in FROM_DATA]
    has_new_cases = questions.layout.by != earlier.by
    return questions if any(has_new_cases or _is_new(each, earlier) for each in of_faces) else None


def remove_unshown_faces(folder: Path) -> None:
    """Whoever takes a figure of faces away expects the faces to go with it."""
    saved, shown = Saved(folder), defaultdict[int, Arrays](dict)
    for figure in saved.layout.figures:
        if figure.kind in PHOTOGRAPHS:
            most = MISTAKE_CASES if figure.kind == "mistakes" else None
            for position, arrays in islice(exhibits_for(figure, saved), most):
                shown[position] |= {f"{figure.kind}/{key}": arrays[key] for key in arrays}
    (folder / PHOTOS).unlink(missing_ok=True)
    if shown:
        pack([(saved.exhibits[at][0], shown[at]) for at in sorted(shown)], folder / PHOTOS)


def _questions(config: Config, saved: Saved, scope: SavedScope, by: tuple[str, ...]) -> Questions:
    """What the config does not mention stays as it was."""
    earlier, given = saved.layout, config.sections()
    sections: dict[str, Any] = {
        "title": earlier.title,
        "by": by,
        "measures": saved.measures,
        "average": earlier.average,
        "figures": [],
    }
    merged = config.written.holding(node_of(sections, str(saved.folder)).mapping() | given)
    questions = read_questions(replace(config, written=merged), scope, earlier.lost)
    parts = {"figures": "figures", "tables": "tables", "style": "style", "measures": "shown"}
    kept = {part: getattr(earlier, part) for key, part in parts.items() if key not in given}
    answered = tuple(f"Left out {section}" for section in given)
    notes = [note for note in earlier.notes if not note.startswith(answered)]
    layout = replace(questions.layout, notes=(*notes, *questions.layout.notes), **kept)
    return replace(questions, layout=layout)


def _check_kept(config: Config, saved: Saved, layout: Layout) -> None:
    """Saved questions were asked of the cases and the false-accept rate of that time."""
    earlier, given = saved.layout, config.sections()
    answers = {
        section: list(saved.table(section).get(_ANSWERED[section], ())) for section in _ANSWERED
    }
    if layout.by != earlier.by:
        kept = {"figures": earlier.figures, "tables": earlier.tables, **answers}
        for section in (name for name in kept if kept[name] and name not in given):
            raise given["by"].error(f"this changes the cases, so give '{section}' too, or []")
    if layout.false_accept_rate != earlier.false_accept_rate:
        for name in (section for section in answers if section not in given):
            if set(answers[name]) & set(AT_FALSE_ACCEPT_RATE):
                raise given["measures"].error(
                    f"this changes what the {name} say, so give '{name}' too"
                )


def _needs_more(figure: FigureSpec, saved: Saved) -> bool:
    """Than the saved tables and exhibits hold."""
    if figure.kind in EXHIBITS:
        return _is_new(figure, saved.layout)
    if figure.kind in CURVES:
        return figure.curve not in {each.curve for each in saved.layout.figures}
    return not set(figure.y) <= set(saved.summary.columns)


def _is_new(figure: FigureSpec, earlier: Layout) -> bool:
    return all((each.kind, each.where) != (figure.kind, figure.where) for each in earlier.figures)


def _copy(saved: Saved, staging: Path, *names: str) -> None:
    for name in names:
        if (saved.folder / name).exists():
            shutil.copyfile(saved.folder / name, staging / name)
