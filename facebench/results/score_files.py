"""Other systems' scores, from a file or a DataFrame, as the outcome that a run would have given."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, NoReturn, Self

import numpy as np
import pandas as pd

from facebench.data.labels import numeric_order, squashed
from facebench.data.table import read_table
from facebench.errors import FacebenchError, first_few
from facebench.results.outcome import Arrays, Outcome
from facebench.study.columns import text_of

# Our heading for each part of a row, and then bob's, newest first.
HEADINGS = {
    "probe": ("probe", "probe_template_id", "probe_key"),
    "person": ("person", "probe_subject_id"),
    "reference": ("reference", "bio_ref_subject_id"),
    "score": ("score",),
    "template": ("template", "bio_ref_template_id", "bio_ref_reference_id", "bio_ref_key"),
}
NEEDED = ("probe", "person", "reference", "score")
TEXT_FORMS = {  # bob's, which have no header
    4: ("reference", "person", "probe", "score"),
    5: ("reference", "template", "person", "probe", "score"),
}
DENSE = 0.75  # Scores that fill this much of the table of probes by people are a search.
_KNOWN = {squashed(heading) for headings in HEADINGS.values() for heading in headings}


class Column(NamedTuple):
    """Text as numbers, since ten million rows hold few different names."""

    codes: np.ndarray  # (rows,) positions in `names`
    names: np.ndarray  # in numeric order, so that the order of the rows does not matter

    @classmethod
    def of(cls, cells: np.ndarray | pd.Series) -> Self:
        codes, distinct = pd.factorize(cells)  # A missing cell gets the code -1.
        texts = [text_of(cell).strip() for cell in distinct.tolist()]
        if codes.min() < 0:
            texts.append("")
        names = sorted(set(texts), key=numeric_order)
        return cls(pd.Index(names).get_indexer(pd.Index(texts))[codes], np.array(names))

    def at(self, rows: np.ndarray | np.integer | int) -> np.ndarray:
        return self.names[self.codes[rows]]


@dataclass(frozen=True)
class ScoreList:
    """Each row compares a probe with a template of an enrolled person, the reference."""

    source: str  # for messages
    row_word: str  # what `places` count
    places: np.ndarray
    scores: np.ndarray
    probe: Column
    person: Column
    reference: Column
    template: Column | None
    metadata: dict[str, Column]

    @classmethod
    def read(cls, path: Path, encoding: str) -> Self:
        sample = read_table(path, encoding, _KNOWN, peek=True, knows_header=True)
        if not len(sample.lines):
            raise FacebenchError(f"{path} holds no scores")
        header = sample.header or dict(enumerate(TEXT_FORMS.get(sample.width, ())))
        parts, metadata = _columns(header, str(path))
        score = parts.pop("score")
        table = read_table(path, encoding, _KNOWN, [score], knows_header=True, may_lack=True)
        table.check_width()
        blank = np.full(len(table.lines), "", object)
        named, others = (
            {name: Column.of(table.texts.get(at, blank)) for name, at in group.items()}
            for group in (parts, metadata)
        )
        return cls._checked(str(path), "line", table.lines, table.numbers[:, 0], named, others)

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, source: str) -> Self:
        if frame.empty:
            raise FacebenchError(f"{source} holds no scores")
        parts, metadata = _columns(dict(enumerate(map(str, frame.columns))), source)
        cells = frame.iloc[:, parts.pop("score")]
        scores = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
        if len(wrong := cells[np.isnan(scores) & cells.notna().to_numpy()]):
            raise FacebenchError(
                f"{source}, row {wrong.index[0]}: score should be a number, "
                f"and is {wrong.iloc[0]!r:.40}"
            )
        named, others = (
            {name: Column.of(frame.iloc[:, at]) for name, at in group.items()}
            for group in (parts, metadata)
        )
        return cls._checked(source, "row", frame.index.to_numpy(), scores, named, others)

    @classmethod
    def _checked(
        cls,
        source: str,
        row_word: str,
        places: np.ndarray,
        scores: np.ndarray,
        named: dict[str, Column],
        metadata: dict[str, Column],
    ) -> Self:
        columns = (named["probe"], named["person"], named["reference"], named.get("template"))
        rows = cls(source, row_word, places, scores, *columns, metadata)
        for name in ("probe", "person", "reference"):
            if named[name].names[0] == "":
                rows._refuse(named[name].codes.argmin(), f"has no {name}")
        rows._check_one_person_each()
        rows._check_no_repeats()
        return rows

    def outcome(self, is_distance: bool) -> Outcome:
        """A score that is missing or infinite matches nothing."""
        scores = np.where(self._has_score, -self.scores if is_distance else self.scores, -np.inf)
        self._check_direction(scores, is_distance)
        return self._of_naming(scores) if self.is_dense else self._of_pairs(scores)

    @cached_property
    def is_dense(self) -> bool:
        return self._filled_cells >= DENSE * self._all_cells

    def describe(self) -> str:
        probes, people = len(self.probe.names), len(self.reference.names)
        what = f"{probes:,} probes against {people:,} people" if self.is_dense else "pairs"
        return f"{len(self.scores):,} scores of {what}"

    def notes(self) -> Iterator[str]:
        absent = (self._all_cells - self._filled_cells) * self.is_dense
        if lacking := absent + np.count_nonzero(~self._has_score):
            yield f"{lacking:,} score(s) are missing or infinite, and count as failures to match."
        if not self.is_dense:
            yield (
                "Most probes were not scored against everyone, so each row counts as a pair. "
                "Accuracy is at the best threshold for these very scores, which flatters it."
            )
            return
        if self._filled_cells < len(self.scores):
            yield "Some people have several templates, and the best of their scores counts."
        if varying := [name for name in self.metadata if name not in self._probes_metadata]:
            yield f"`by` cannot use {first_few(varying)}, which differs between a probe's rows."

    def _of_naming(self, scores: np.ndarray) -> Outcome:
        matrix = np.full(self._all_cells, -np.inf)
        np.maximum.at(matrix, self._cells, scores)
        return Outcome(
            matrix.reshape(len(self.probe.names), -1),
            images=self.probe.names,
            labels=self.person.at(self._first_rows),
            people=self.reference.names,
            metadata=self._probes_metadata,
        )

    def _of_pairs(self, scores: np.ndarray) -> Outcome:
        rows = np.argsort(self._comparisons)
        other = self.template or self.reference
        return Outcome(
            scores[rows],
            images=np.column_stack([self.probe.at(rows), other.at(rows)]),
            labels=np.column_stack([self.person.at(rows), self.reference.at(rows)]),
            people=np.array([], str),
            metadata={name: column.at(rows) for name, column in self.metadata.items()},
        )

    @cached_property
    def _has_score(self) -> np.ndarray:
        return np.isfinite(self.scores)

    @cached_property
    def _cells(self) -> np.ndarray:
        """Each row's place in the table of probes by people."""
        return self.probe.codes * len(self.reference.names) + self.reference.codes

    @property
    def _all_cells(self) -> int:
        return len(self.probe.names) * len(self.reference.names)

    @cached_property
    def _filled_cells(self) -> int:
        return len(pd.unique(self._cells) if self.template else self._cells)

    @cached_property
    def _comparisons(self) -> np.ndarray:
        """A number for each row, which only a repeat of it shares."""
        if self.template is None:
            return self._cells
        enrolled = self.reference.codes * len(self.template.names) + self.template.codes
        codes, distinct = pd.factorize(enrolled, sort=True)
        return self.probe.codes * len(distinct) + codes

    @cached_property
    def _first_rows(self) -> np.ndarray:
        """Of each probe."""
        first = np.full(len(self.probe.names), len(self.scores))
        np.minimum.at(first, self.probe.codes, np.arange(len(self.scores)))
        return first

    def _differs_within_probe(self, column: Column) -> np.ndarray:
        return column.codes != column.codes[self._first_rows][self.probe.codes]

    @cached_property
    def _probes_metadata(self) -> Arrays:
        return {
            name: column.at(self._first_rows)
            for name, column in self.metadata.items()
            if not self._differs_within_probe(column).any()
        }

    def _check_one_person_each(self) -> None:
        if (differs := self._differs_within_probe(self.person)).any():
            row = differs.argmax()
            first = self._first_rows[self.probe.codes[row]]
            self._refuse(
                row,
                f"says that probe '{self.probe.at(row)}' shows '{self.person.at(row)}', but "
                f"{self._place(first)} says '{self.person.at(first)}'",
            )

    def _check_no_repeats(self) -> None:
        if (is_repeat := pd.Index(self._comparisons).duplicated()).any():
            row = is_repeat.argmax()
            first = (self._comparisons == self._comparisons[row]).argmax()
            advice = "; if a person has several templates, name them in a column 'template'"
            self._refuse(
                row,
                f"repeats {self._place(first)}: probe '{self.probe.at(row)}' against "
                f"'{self.reference.at(row)}'{advice * (self.template is None)}",
            )

    def _check_direction(self, scores: np.ndarray, is_distance: bool) -> None:
        """A system at chance passes. One that is far worse than chance is being read backwards."""
        as_reference = pd.Index(self.reference.names).get_indexer(pd.Index(self.person.names))
        same = as_reference[self.person.codes] == self.reference.codes
        genuine, impostors = scores[same & self._has_score], scores[~same & self._has_score]
        if not len(genuine) or not len(impostors):
            relation = "differ" if len(genuine) else "are the same"
            raise FacebenchError(
                f"{self.source} has no score whose person and reference {relation}; its first row "
                f"has '{self.person.at(0)}' and '{self.reference.at(0)}'"
            )
        lead = np.sign(genuine - np.median(impostors)).mean()
        if lead < -max(0.5, 2.5 / np.sqrt(len(genuine))) or genuine.max() < impostors.min():
            side, setting = ("higher", "false") if is_distance else ("lower", "true")
            raise FacebenchError(
                f"in {self.source}, the right person mostly scores {side} than others; if {side} "
                f"is better, set scores.distance to {setting}, or list the systems that give "
                "distances there"
            )

    def _place(self, row: np.integer) -> str:
        return f"{self.row_word} {self.places[row]}"

    def _refuse(self, row: np.integer, cause: str) -> NoReturn:
        raise FacebenchError(f"{self.source}, {self._place(row)} {cause}")


def _columns(header: dict[int, str], source: str) -> tuple[dict[str, int], dict[str, int]]:
    """Where each part of a row is, and each column of metadata."""
    places: dict[str, int] = {}
    for at, title in header.items():
        if places.setdefault(squashed(title), at) != at and squashed(title) in _KNOWN:
            raise FacebenchError(f"{source} has two columns named '{title}'")
    parts = {
        part: found[0]
        for part, headings in HEADINGS.items()
        if (found := [places[name] for name in map(squashed, headings) if name in places])
    }
    if missing := [part for part in NEEDED if part not in parts]:
        raise FacebenchError(
            f"{source} has no column named {first_few(missing)}. Scores need the headings "
            f"{', '.join(NEEDED)}, or else bob's, or bob's four or five columns with no header"
        )
    is_bobs = squashed(header[parts["person"]]) != "person"  # which describes references too
    metadata = {
        title: at
        for at, title in header.items()
        if squashed(title) not in _KNOWN and (title.startswith("probe_") or not is_bobs)
    }
    return parts, metadata
