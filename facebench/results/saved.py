"""The files of a results folder: how they are written, and what they give when read back."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from pydantic import TypeAdapter
from ruamel.yaml import YAML

from facebench.errors import FacebenchError
from facebench.packing import DAMAGED, unpack
from facebench.results import migrate
from facebench.results.folder import PATHS
from facebench.results.outcome import Outcome
from facebench.results.scores import SCORES, SavedScores, blamed, reading_scores
from facebench.study.columns import OF_GROUPS, is_measure, standard_rate, text_of
from facebench.study.layout import FORMAT, Finding, Layout
from facebench.study.questions import Labels, parts_among

if TYPE_CHECKING:
    from facebench.data.faces import Faces  # Slow to import.

FINDINGS = "findings.json"
DRAWN_FROM = (
    *("summary.csv", "averages.csv", "claims.csv", "crossings.csv", "curves.csv"),
    *("exhibits.npz", FINDINGS),
)

# A spreadsheet runs such a cell as a formula unless an apostrophe comes first. Text that has
# apostrophes there already gets one more, so that reading can undo it.
_FORMULA = re.compile(r"(?![+-]?[\d.]+(e[+-]?\d+)?$)'*\s*[=+\-@\t\r]")


@dataclass(frozen=True)
class Saved:
    folder: Path

    @cached_property
    def layout(self) -> Layout:
        path = self.folder / "study.json"
        if not path.is_file():
            raise FacebenchError(f"{self.folder} is not a results folder: it has no study.json")
        stored = self._read(path, lambda: dict(json.loads(path.read_bytes())))
        if isinstance(stored.get("format"), int) and stored["format"] > FORMAT:
            raise FacebenchError(f"{self.folder} was written by a newer facebench; upgrade it")
        return self._read(path, lambda: TypeAdapter(Layout).validate_python(migrate.layout(stored)))

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """Without private folders, whoever wrote it, since reports quote it."""
        stored = self._json("manifest.json", dict[str, Any])
        return without_private_folders(stored, stored)

    @cached_property
    def trial_settings(self) -> list[dict[str, Any]]:
        """As in the manifest, but with whole paths if the folder still has its private record."""
        stored = self._json(PATHS, dict[str, Any]) or self._json("manifest.json", dict[str, Any])
        with blamed(self.folder / "manifest.json"):
            return [migrate.trial_settings(each) for each in stored.get("trials", ())]

    @cached_property
    def data(self) -> dict[str, str]:
        """The name and digest of the photographs."""
        return self._json("data.json", dict[str, str])

    @cached_property
    def findings(self) -> dict[str, list[Finding]]:
        """The numbers in each of the study's own tables."""
        return self._json(FINDINGS, dict[str, list[Finding]])

    @property
    def selected(self) -> list[str]:
        """The columns of values that fitting chose."""
        return [name for name in self.layout.shown if not is_measure(name)]

    @property
    def ranks(self) -> list[int]:
        """Those that have been measured, but the first, which always is."""
        names = [name for name in self.summary if is_measure(name) and name.startswith("rank_")]
        return [int(name[5:]) for name in names if name != "rank_1" or name in self.layout.shown]

    @property
    def measures(self) -> dict[str, Any]:
        """The `measures` section that would take the same measures again."""
        standard = list(filter(None, map(standard_rate, self.summary)))
        return {
            "ranks": self.ranks,
            "false_accept_rate": self.layout.false_accept_rate,
            "fmr": [rate for measure, rate in standard if measure == "fnmr"],
            "fpir": [rate for measure, rate in standard if measure == "fnir"],
        }

    @cached_property
    def summary(self) -> pd.DataFrame:
        path, table = self.folder / "summary.csv", self.table("summary")
        needed = {*self.layout.columns, "n_repeats", "n_test", "error", "error_low", "error_high"}
        if table.empty or not needed <= set(table.columns) or table["error"].isna().any():
            raise FacebenchError(f"{path} is missing or damaged; run the study again")
        return table

    @cached_property
    def results(self) -> pd.DataFrame:
        """Sweeps hold numbers or booleans where that changes no label, and text elsewhere."""
        text, typed = self.table("results"), read_table(self.folder / "results.csv")
        for column in self.layout.columns:
            pairs = zip(text[column], typed[column].tolist(), strict=True)
            if any(label not in ("", text_of(value)) for label, value in pairs):
                typed[column] = text[column].where(text[column] != "")
        return typed

    @cached_property
    def exhibits(self) -> list[tuple[dict[str, str], dict[str, Any]]]:
        """Trials' labels, with the arrays that figures need from them."""
        paths = (self.folder / name for name in ("exhibits.npz", "photos.npz"))
        return [
            pair
            for path in paths
            if path.exists()
            for pair in self._read(path, partial(unpack, path))
        ]

    def was_made_from(self, faces: "Faces") -> bool:
        checksums = {each.get("checksum") for each in self.manifest.get("data", ())}
        return migrate.checksum(faces, self) in checksums

    def table(self, name: str) -> pd.DataFrame:
        """Empty if the study has no such table."""
        path = self.folder / f"{name}.csv"
        text = (*self.layout.columns, "says", "reason", "crossing_x")
        return self._read(path, lambda: read_table(path, text)) if path.exists() else pd.DataFrame()

    def _json(self, name: str, kind: Any) -> Any:
        """Empty if there is no such file."""
        path, adapter = self.folder / name, TypeAdapter(kind)
        if not path.exists():
            return {}
        return self._read(path, lambda: adapter.validate_python(json.loads(path.read_bytes())))

    def _read(self, path: Path, reader: Any) -> Any:
        try:
            return reader()
        except DAMAGED:
            raise FacebenchError(f"{path} is damaged; run the study again") from None


@contextmanager
def scores_of(saved: Saved) -> Iterator[SavedScores]:
    if not (saved.folder / SCORES).exists():
        raise FacebenchError(
            f"{saved.folder} has no {SCORES}, which this needs; run the study again"
        )
    with reading_scores(saved.folder / SCORES) as stored:
        yield migrate.scores(stored, saved)


@dataclass(frozen=True)
class SavedScope:
    """The `Scope` of trials that have run."""

    labels: Sequence[Labels]
    columns: Sequence[str]
    studies: Sequence[Saved]  # the folders that they come from
    is_drawn: bool
    outcomes: Callable[[int], Iterable[Outcome]]  # of a trial

    @classmethod
    def of_scores(cls, scores: SavedScores, studies: Sequence[Saved]) -> Self:
        labels = [trial.labels for trial in scores.trials]
        sweeps = [column for saved in studies for column in saved.layout.sweeps]
        added = [column for own in labels for column in own if column not in sweeps]
        if len(studies) == 1:  # `evaluate` leaves out the sweeps that were picked from.
            added = []
        is_drawn = all(trial.is_drawn and trial.repeats > 1 for trial in scores.trials)
        return cls(labels, list(dict.fromkeys(added + sweeps)), studies, is_drawn, scores.outcomes)

    @classmethod
    def of_tables(cls, saved: Saved) -> Self:
        """Enough for figures of measures that have been taken. Each case counts as a trial."""
        columns, rows = saved.layout.columns, saved.summary.to_dict("records")
        labels = [{column: row[column] for column in columns if row[column]} for row in rows]
        return cls(labels, columns, [saved], saved.layout.units == "draws", lambda _: ())

    @property
    def selected(self) -> list[str]:
        return list(dict.fromkeys(name for saved in self.studies for name in saved.selected))

    @property
    def further_measures(self) -> list[str]:
        shown = {name for saved in self.studies for name in saved.layout.shown}
        shown |= {"open_set_rate"} & {name for saved in self.studies for name in saved.summary}
        further = ("open_set_rate", "false_accepts", "false_rejects", "angle", "accuracy")
        return [name for name in (*further, *OF_GROUPS.values()) if name in shown]

    def parts(self, trial: int, by: Sequence[str]) -> list[Labels]:
        return parts_among((outcome.metadata for outcome in self.outcomes(trial)), by)


def without_private_folders(content: Any, settings: Any) -> Any:
    """`content` as plain values, with a file's name wherever it has a path from outside.

    The folders to drop are the home and working folders, and those of the paths in `settings`.
    """
    folders = {str(Path.home()), str(Path.cwd())}
    for text in set(texts_in(settings)):
        path = Path(text)
        if path.is_absolute() or text.startswith(("~/", "~\\", "..")):
            folders |= {str(path.parent), str(path.parent).replace("~", str(Path.home()), 1)}
    # In JSON, where one substitution reaches every key and value.
    starts = (json.dumps(folder)[1:-1] for folder in folders if Path(folder).name)
    longest_first = "|".join(map(re.escape, sorted(starts, key=len, reverse=True)))
    private = rf"(?<![\w./])(?:{longest_first or '(?!)'})(?:/|\\\\)"
    return json.loads(re.sub(private, "", json.dumps(content, default=str)))


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str | Path):
        yield str(value)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def write_json(content: Any, path: Path) -> None:
    text = json.dumps(content, indent=1, default=str)
    path.write_text(text + "\n", encoding="ascii", newline="")


def yaml_text(content: Any) -> str:
    text, yaml = io.StringIO(), YAML()
    yaml.default_flow_style, yaml.width = None, 100
    yaml.dump(content, text)
    return text.getvalue()


def write_layout(layout: Layout, folder: Path) -> None:
    write_json(asdict(layout), folder / "study.json")


def csv_text(table: pd.DataFrame) -> str:
    safe = _with_text(table, escaped).rename(columns=escaped)
    return safe.to_csv(index=False, float_format="%.12g", lineterminator="\n")


def write_table(table: pd.DataFrame, path: Path) -> None:
    path.write_text(csv_text(table), encoding="utf-8", newline="")


def read_table(path: Path, text: Sequence[str] = ()) -> pd.DataFrame:
    """Columns in `text` are labels, whatever they look like; an absent label is ""."""
    as_text = dict.fromkeys(map(escaped, text), str)
    table = pd.read_csv(path, dtype=as_text, keep_default_na=False, na_values=[""])
    table = table.fillna(dict.fromkeys(as_text, ""))
    return _with_text(table, _unescaped).rename(columns=_unescaped)


def _with_text(table: pd.DataFrame, change: Any) -> pd.DataFrame:
    table = table.copy()
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            table.isetitem(position, table.iloc[:, position].map(change))
    return table


def escaped(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unescaped(cell: Any) -> Any:
    return cell[1:] if isinstance(cell, str) and cell[:1] == "'" and _FORMULA.match(cell) else cell
