"""From saved scores to a results folder's tables. Nothing here fits or scores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from statistics import fmean, mode
from typing import Any

import numpy as np
import pandas as pd

from facebench.data.labels import numeric_order
from facebench.errors import FacebenchError, first_few
from facebench.packing import pack
from facebench.results.claims import Tests
from facebench.results.crossings import crossing_rows
from facebench.results.measures import CURVE_POINTS, Measurer, Repeats, Row, Tallies, mean
from facebench.results.outcome import Arrays, Outcome
from facebench.results.predictions import (
    Confusions,
    Predictions,
    confusion_exhibit,
    confusions_in,
)
from facebench.results.saved import FINDINGS, write_json, write_layout, write_table
from facebench.results.scores import SavedScores, failures_among
from facebench.stats.inference import LEAST_REPEATS, interval
from facebench.stats.tally import Tally
from facebench.study.columns import COUNTS, MEAN, heading, is_measure, stem_of
from facebench.study.layout import Finding, Layout, TableSpec, matches
from facebench.study.questions import Labels, Questions, selected_column


def write_measures(questions: Questions, scores: SavedScores, folder: Path) -> None:
    """Answer `questions` from `scores`: write the tables, exhibits.npz and study.json."""
    tables = _Tables(questions, scores)
    layout = questions.layout
    predictions = Predictions(layout.sweeps, layout.by, len(scores.trials))
    tables.read(predictions)
    predictions.write(folder)
    tables.notes += predictions.notes
    tables.write(folder)


def shown_exhibits(layout: Layout, labels: Labels) -> set[str]:
    """The kinds of figure that show this trial."""
    return {figure.kind for figure in layout.figures if matches(labels, figure.where)}


@dataclass
class _Tables:
    questions: Questions
    scores: SavedScores
    cases: dict[int, Repeats] = field(default_factory=dict)  # by position; none for a failed trial
    exhibits: list[tuple[Labels, Arrays]] = field(default_factory=list)
    copies: set[tuple[str, str]] = field(default_factory=set)
    strangers: set[str] = field(default_factory=set)
    has_stand_ins: bool = False
    confusions: dict[int, Confusions] = field(default_factory=dict)  # of the cases that are drawn
    notes: list[str] = field(default_factory=list)

    def read(self, predictions: Predictions) -> None:
        questions = self.questions
        curves = {figure.curve for figure in questions.layout.figures}
        for trial, group in groupby(enumerate(questions.cases), key=lambda pair: pair[1].trial):
            cases, saved = list(group), self.scores.trials[trial]
            number = self._numbers[saved.population]
            for repeat, outcome in enumerate(self.scores.outcomes(trial)):
                self._notice(outcome, trial, repeat)
                predictions.add(saved.labels, repeat, outcome)
                measurer = Measurer(outcome, number, len(self._people), questions.measures, curves)
                for position, case in cases:
                    if (part := outcome.part(case.part)).can_be_measured:
                        measured = measurer.measured(case.part)
                        row = {"repeat": repeat} | measured.values | self._selected(outcome)
                        self.cases.setdefault(position, Repeats(saved)).add(measured, row)
                        self._count_confusions(position, part)
        if not self.cases:
            failures = "\n".join(failures_among(self.scores.trials)[:10])
            raise FacebenchError(failures or "no probe or pair is left that can be measured")

    def write(self, folder: Path) -> None:
        layout, people = self.questions.layout, self._people
        cases = [(self._labels(position), self.cases[position]) for position in sorted(self.cases)]
        tests = Tests(self.questions.claims, self.cases)
        tables = {
            "results": [labels | row for labels, each in cases for row in each.rows],
            "summary": [labels | _summary([each]) for labels, each in cases],
            "curves": [labels | row for labels, each in cases for row in _curves(each.tallies)],
            "averages": self._averages() if layout.average else [],
            "crossings": [
                row
                for crossing in self.questions.crossings
                for row in crossing_rows(crossing, layout.columns, tests)
            ],
        }
        for name, rows in tables.items():
            if rows:
                write_table(_without_unused(pd.DataFrame(rows)), folder / f"{name}.csv")
        per_class = (pd.DataFrame(labels | each.per_class(people)) for labels, each in cases)
        write_table(pd.concat(per_class), folder / "per_class.csv")
        write_table(tests.verdicts(), folder / "claims.csv")
        if layout.tables:
            self._write_findings(tests, folder)
        for position, confusions in self.confusions.items():
            self.exhibits.append((self._labels(position), confusion_exhibit(confusions)))
        if self.exhibits:
            pack(self.exhibits, folder / "exhibits.npz")
        notes = dict.fromkeys((*layout.notes, *self._notes(), *self.notes))
        write_layout(replace(layout, notes=tuple(notes)), folder)

    @cached_property
    def _numbers(self) -> dict[str, dict[str, int]]:
        """A number for each label in each population. Tests pair people by these."""
        populations = dict.fromkeys(trial.population for trial in self.scores.trials)
        labels = self.scores.people
        return {
            population: {label: place * len(labels) + n for n, label in enumerate(labels)}
            for place, population in enumerate(populations)
        }

    @cached_property
    def _people(self) -> list[str]:
        """The label of each number. The last are left free for the draws of drawn data."""
        draws = max(trial.repeats * trial.is_drawn for trial in self.scores.trials)
        return self.scores.people * len(self._numbers) + [""] * draws

    def _selected(self, outcome: Outcome) -> Row:
        """The folds' commonest choice."""
        commonest = mode(tuple(chosen.items()) for chosen in outcome.selected or [{}])
        columns = self.questions.layout.columns
        return {selected_column(name, columns): value for name, value in commonest}

    def _write_findings(self, tests: Tests, folder: Path) -> None:
        layout = self.questions.layout
        labels = [self._labels(position) for position in range(len(self.questions.cases))]
        findings = {
            table.name: [vars(each) for each in _findings(table, layout, labels, tests)]
            for table in layout.tables
        }
        write_json(findings, folder / FINDINGS)

    def _notice(self, outcome: Outcome, trial: int, repeat: int) -> None:
        """Keep what the notes and figures say of it."""
        if outcome.judgement and not outcome.is_pairs:
            self.has_stand_ins |= bool(outcome.is_known.all())
        self.copies.update((copy.name, copy.twin) for copy in outcome.copies if copy.name)
        if repeat == 0 and not outcome.is_pairs:
            self.strangers |= set(outcome.labels.tolist()) - set(outcome.people.tolist())
            labels = self.scores.trials[trial].labels
            kinds = shown_exhibits(self.questions.layout, labels)
            arrays = outcome.exhibits.items()
            if shown := {name: array for name, array in arrays if name.split("/")[0] in kinds}:
                self.exhibits.append((labels, shown))

    def _count_confusions(self, case: int, outcome: Outcome) -> None:
        kinds = shown_exhibits(self.questions.layout, self.questions.cases[case].labels)
        if "confusion" in kinds and not outcome.is_pairs:
            self.confusions.setdefault(case, Confusions()).update(confusions_in(outcome))

    def _labels(self, case: int) -> Labels:
        """A label for every column: empty where the trial's branch lacks it."""
        labels = self.questions.cases[case].labels
        return {column: labels.get(column, "") for column in self.questions.layout.columns}

    def _averages(self) -> list[Row]:
        groups, over = defaultdict(list), self.questions.layout.average
        for position in range(len(self.questions.cases)):
            kept = tuple(item for item in self._labels(position).items() if item[0] not in over)
            groups[kept].append(position)
        return [
            dict(kept) | _average([self.cases[position] for position in group])
            for kept, group in groups.items()
            if all(position in self.cases for position in group)
        ]

    def _notes(self) -> Iterator[str]:
        if self.copies:
            pairs = first_few((f"{probe} = {twin}" for probe, twin in sorted(self.copies)), 100)
            yield f"Test images that copy a training image are duplicates, not counted: {pairs}."
        if self.strangers:
            yield (
                "People unknown to the model count only towards open-set rates and false accepts. "
                f"In the first repeat: {first_few(sorted(self.strangers, key=numeric_order), 40)}."
            )
        if self.has_stand_ins:
            yield (
                "No test image shows a stranger, so for false accepts each stands in for one, as "
                "if its person were not enrolled. That flatters features learnt from them."
            )
        unresolved: dict[str, str] = {}
        for case in self.cases.values():
            unresolved = case.unresolved | unresolved
        for name, reason in reversed(unresolved.items()):
            if name in self.questions.layout.asked:
                yield f"{heading(name)} is blank where the data cannot resolve it: {reason}."
        errors = (case.tallies["error"] for case in self.cases.values())
        if any(each.has_random_fit and each.repeats < LEAST_REPEATS for each in errors):
            yield (
                "A fit that draws random numbers gets no interval or verdict until its luck can be "
                f"measured: set repeats to {LEAST_REPEATS} or more."
            )
        yield from (f"Failed: {failure}" for failure in failures_among(self.scores.trials))


def _without_unused(table: pd.DataFrame) -> pd.DataFrame:
    counts = (name for name in ("n_unknown", "n_duplicates") if name in table)
    return table.drop(columns=[name for name in counts if not table[name].any()])


def _summary(cases: list[Repeats]) -> Row:
    rows = [row for case in cases for row in case.rows]
    tallies = mean([case.tallies for case in cases])
    summary: Row = {"n_repeats": len(cases[0].rows)}
    for name in rows[0]:
        if name in tallies:
            summary |= _with_interval(name, tallies[name])
        elif any(name in case.unresolved for case in cases):
            summary |= dict.fromkeys([name, f"{name}_low", f"{name}_high"], np.nan)
        elif name != "repeat" and all(name in row for row in rows):
            summary[name] = _typical([row[name] for row in rows])
    if len({row["n_test"] for row in rows}) > 1:
        summary["n_correct"] = np.nan  # The ratio of the means would not be the mean of the rates.
    return summary


def _average(cases: list[Repeats]) -> Row:
    """No one selected value gave a rate that is averaged over cases, and none may seem to."""
    average = {}
    for name, value in _summary(cases).items():
        if is_measure(stem_of(name)) or name in COUNTS:
            average[name] = value
        elif not isinstance(value, str):
            average[MEAN + name] = value
        elif all(row[name] == value for case in cases for row in case.rows):
            average[name] = value
    return average


def _with_interval(name: str, tally: Tally) -> Row:
    low, high = interval(tally)
    return {name: tally.value[()], f"{name}_low": low[()], f"{name}_high": high[()]}


def _typical(values: list[Any]) -> Any:
    """Tuned values are labels, of which the commonest is typical."""
    return mode(values) if isinstance(values[0], str) else fmean(values)


def _curves(tallies: Tallies) -> Iterator[Row]:
    for curve, points in CURVE_POINTS.items():
        if curve in tallies:
            rates = _with_interval("curve_y", tallies[curve])
            for index in np.flatnonzero(np.isfinite(tallies[curve].value)):
                at = points[index]
                yield {"curve": curve, "curve_x": at} | {name: rates[name][index] for name in rates}


def _findings(
    spec: TableSpec, layout: Layout, labels: Sequence[Labels], tests: Tests
) -> list[Finding]:
    """The numbers in one of the study's own tables. `labels` are those of each case."""
    findings: list[Finding] = []
    sides, compared = [], defaultdict(list)
    differing = {"in_column": spec.rows, "in_row": spec.columns, "none": ()}[spec.best]
    for own, side in _cells(spec, layout, labels):
        for measure in spec.value or layout.shown[:1]:
            if not tests.why_unmeasured(measure, side):
                tally = tests.tally(measure, side)
                # Cells are compared only if they measure the same thing on the same people.
                line = tuple((name, "" if name in differing else own[name]) for name in own)
                compared[measure, line, tally.tested.tobytes()].append(len(findings))
                findings.append(_finding(own, measure, tally, [tests.cases[at] for at in side]))
                sides.append(side)
    for (measure, *_), cells in compared.items():
        if len(cells) > 1:
            marks = tests.marks(measure, [sides[cell] for cell in cells])
            for cell, (mark, p_value) in zip(cells, marks, strict=True):
                findings[cell] = replace(findings[cell], mark=mark, p=p_value)
    return findings


def _cells(
    spec: TableSpec, layout: Layout, labels: Sequence[Labels]
) -> Iterator[tuple[Labels, list[int]]]:
    """The cases behind each cell. Columns that the study averages over also get their mean."""
    chosen = {at: own for at, own in enumerate(labels) if matches(own, spec.where)}
    spread = [name for name in layout.average if len({own[name] for own in chosen.values()}) > 1]
    hidden = {name for name in spread if name not in (*spec.rows, *spec.columns)}
    across = {name for name in spread if name in spec.columns}
    for over in [hidden, hidden | across] if across else [hidden]:
        groups = defaultdict(list)
        for at, own in chosen.items():
            groups[tuple(item for item in own.items() if item[0] not in over)].append(at)
        yield from ((dict(kept), positions) for kept, positions in groups.items())


def _finding(labels: Labels, measure: str, tally: Tally, cases: list[Repeats]) -> Finding:
    repeats = min(len(case.rows) for case in cases)
    by_repeat = np.mean([[row[measure] for row in case.rows[:repeats]] for case in cases], axis=0)
    low, high = (float(end) if np.isfinite(end) else None for end in interval(tally))
    std = float(by_repeat.std(ddof=1)) if repeats > 1 else None
    return Finding(labels, measure, float(tally.value), low, high, std)
