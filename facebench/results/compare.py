"""Several results folders as one study, with paired tests between their methods."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, islice
from pathlib import Path
from typing import Any, NamedTuple, Self

from facebench.config import sweep
from facebench.config.config import Config
from facebench.config.questions import read_questions
from facebench.config.yaml import node_of
from facebench.digests import digest
from facebench.errors import FacebenchError
from facebench.results.outcome import Outcome
from facebench.results.record import write_manifest
from facebench.results.saved import Saved, SavedScope, scores_of
from facebench.results.scores import SCORES, SavedTrial, reading_scores, writing_scores
from facebench.results.tables import write_measures
from facebench.study.columns import is_number
from facebench.study.questions import Case, Claim, Labels, Questions

COLUMN = "study"
MAX_TESTS = 100
MAX_COLUMNS = 12  # A table with more conditions averages over those that its studies do.

Key = tuple[str, ...]


class _Tested(NamedTuple):
    """One trial of one of the studies."""

    study: int
    trial: SavedTrial
    probes: str  # a digest of each repeat's probes and of who was enrolled; "" if it failed
    size: int  # probes in the first repeat
    example: str  # the name of one

    @property
    def condition(self) -> Key:
        """Equal for the same probes with the same record."""
        return (self.probes, *(f"{name}={value}" for name, value in self.trial.tested_on.items()))

    def differing(self, other: Self) -> list[str]:
        """What both record of their images, and differently."""
        own, others = self.trial.tested_on, other.trial.tested_on
        return [name for name in own if own[name] != others.get(name, own[name])]

    def can_pair(self, other: Self) -> bool:
        return self.probes == other.probes and not self.differing(other)


@dataclass(frozen=True)
class Joined:
    studies: list[Saved]
    is_paired: bool

    @classmethod
    def of(cls, folders: Sequence[Path], is_paired: bool) -> Self:
        joined = cls([Saved(folder) for folder in folders], is_paired)
        if len({folder.resolve() for folder in folders}) < len(folders):
            raise FacebenchError("one results folder is named twice")
        if len({saved.layout.shown[0] for saved in joined.studies}) > 1:
            raise FacebenchError("results on pairs cannot be compared with results on identities")
        if COLUMN in joined.method_columns + joined.conditions:
            raise FacebenchError(
                f"these results already have a column named '{COLUMN}'; "
                "if they are comparisons, name the folders that those were made from"
            )
        if is_paired and (reason := next(joined._mismatches(), "")):
            raise FacebenchError(
                f"{reason}, so no paired test is possible. Run them with the same data, degrade, "
                "split, seed and repeats, or pass --unpaired to set them side by side untested"
            )
        if is_paired:
            joined._check_unambiguous()
        return joined

    @cached_property
    def names(self) -> list[str]:
        return distinct_names([saved.folder.resolve() for saved in self.studies])

    @cached_property
    def method_columns(self) -> list[str]:
        """The sweeps within the models, and that of score files."""
        columns: list[str] = []
        for saved in self.studies:
            config = saved.manifest.get("config", {})
            columns += sweep.columns(node_of(config.get("model"), "the model"), name="model")
            columns += saved.layout.sweeps if "scores" in config else []
        return list(dict.fromkeys(columns))

    @cached_property
    def conditions(self) -> list[str]:
        """The other sweeps."""
        sweeps = (name for saved in self.studies for name in saved.layout.sweeps)
        return [name for name in dict.fromkeys(sweeps) if name not in self.method_columns]

    @property
    def notes(self) -> list[str]:
        if not self.is_paired:
            return ["These studies are set side by side, and are not tested against one another."]
        if "photographs" not in self._checked:
            return [
                "Not every folder records its photographs, so probes were matched by name and "
                "person, and their conditions could not be checked."
            ]
        recorded = dict.fromkeys(name for each in self._tested for name in each.trial.tested_on)
        if unchecked := [name for name in recorded if name not in self._checked]:
            return [f"Not recorded in every folder, and so not checked: {', '.join(unchecked)}."]
        return []

    def write(self, folder: Path) -> None:
        """The scores, the tables and the manifest of all the studies as one."""
        self._write_scores(folder / SCORES)
        with reading_scores(folder / SCORES) as scores:
            questions = _questions(self, SavedScope.of_scores(scores, self.studies))
            write_measures(questions, scores, folder)
        manifests = [saved.manifest for saved in self.studies]
        data = {str(each): each for manifest in manifests for each in manifest.get("data", ())}
        configs = dict(zip(self.names, (each.get("config") for each in manifests), strict=True))
        manifest = {"config": {"compared": configs}, "data": list(data.values())}
        if self.is_paired:  # Then a figure of faces can find them again.
            manifest["trials"] = [each for saved in self.studies for each in saved.trial_settings]
        write_manifest(manifest, folder)

    def _write_scores(self, path: Path) -> None:
        trials = [
            each.trial._replace(
                labels={COLUMN: self.names[each.study]} | self._labels(each),
                population=self._populations.get(each.trial.population, each.trial.population),
            )
            for each in self._tested
        ]
        with writing_scores(path, trials) as writer:
            start = 0
            for saved in self.studies:
                with scores_of(saved) as scores:
                    for trial in range(len(scores.trials)):
                        for repeat, outcome in enumerate(scores.outcomes(trial)):
                            writer.add(start + trial, repeat, outcome)
                    start += len(scores.trials)

    def _labels(self, tested: _Tested) -> Labels:
        """A trial takes the labels that another study gives to the same condition."""
        swept, taken = self.studies[tested.study].layout.sweeps, Labels()
        for other in reversed(self._alike.get(tested.condition, [])):
            labels = other.trial.labels
            taken |= {name: labels[name] for name in self.conditions if name in labels}
        return {name: taken[name] for name in taken if name not in swept} | tested.trial.labels

    @cached_property
    def _checked(self) -> list[str]:
        """What every trial records of its images."""
        records = [each.trial.tested_on for each in self._tested]
        return [name for name in records[0] if all(name in record for record in records)]

    @cached_property
    def _alike(self) -> dict[Key, list[_Tested]]:
        """For each condition, the trials that can be paired with it."""
        tested = [each for each in self._tested if each.probes and self.is_paired]
        examples = {each.condition: each for each in tested}
        return {key: list(filter(one.can_pair, tested)) for key, one in examples.items()}

    @cached_property
    def _populations(self) -> dict[str, str]:
        """One name for the people of trials that are paired, whatever each study calls them."""
        names: dict[str, str] = {}
        for first, *others in self._alike.values():
            name = names.setdefault(first.trial.population, first.trial.population)
            for other in others:
                names.setdefault(other.trial.population, name)
        return names

    def _mismatches(self) -> Iterator[str]:
        """Equal labels must mean equal conditions, and each study must share one with another."""
        tested = [each for each in self._tested if each.probes]
        by_labels: dict[Key, dict[object, _Tested]] = {}
        for each in tested:
            labels = self._labels(each)
            key = tuple(labels.get(name, "") for name in self.conditions)
            by_labels.setdefault(key, {})[each.study, each.condition] = each
        for labelled_alike in by_labels.values():
            for first, second in combinations(labelled_alike.values(), 2):
                if first.study != second.study:
                    yield from self._differences(first, second)
        for study in range(len(self.studies)):
            own = [each for each in tested if each.study == study]
            others = [each for each in tested if each.study != study]
            if all(mate.study == study for each in own for mate in self._alike[each.condition]):
                yield from self._differences(own[0], others[0])

    def _check_unambiguous(self) -> None:
        """Probes that are known only by name fit every condition of a sweep, but had one."""
        for each in {(x.study, x.condition): x for x in self._tested if x.probes}.values():
            swept = self.studies[each.study].layout.sweeps
            for column in (name for name in self.conditions if name not in swept):
                labels: dict[int, set[str]] = defaultdict(set)
                for mate in self._alike[each.condition]:
                    if not all("photographs" in x.trial.tested_on for x in (each, mate)):
                        labels[mate.study].add(mate.trial.labels.get(column, ""))
                for study in (study for study in labels if len(labels[study]) > 1):
                    raise FacebenchError(
                        f"cannot tell which {column} of {self.names[study]} goes with "
                        f"{self.names[each.study]}, since their probes are matched only by name. "
                        f"Run {self.names[study]} with one {column}, or pass --unpaired"
                    )

    def _differences(self, first: _Tested, second: _Tested) -> Iterator[str]:
        both = " and ".join(self.names[x.study] for x in (first, second))
        labels = [f"{k}={label}" for k, label in first.trial.labels.items() if k in self.conditions]
        where = f" at {', '.join(labels)}" if labels else ""
        differing = first.differing(second)
        if "photographs" in differing:
            yield f"{both} were run on different images{where}"
        if differing:
            yield f"{both} differ in their {' and '.join(differing)}{where}"
        if first.probes != second.probes:
            each = [f"{x.trial.repeats} repeat(s) of {x.size:,} probes" for x in (first, second)]
            detail = " against ".join(each) if each[0] != each[1] else "other probes or people"
            if each[0] == each[1] and first.example != second.example:
                detail += f", such as {first.example} and {second.example}"
            yield f"{both} differ in their splits ({detail})"

    @cached_property
    def _tested(self) -> list[_Tested]:
        tested = []
        for study, saved in enumerate(self.studies):
            with scores_of(saved) as scores:
                for position, trial in enumerate(scores.trials):
                    repeats = [_probes(outcome) for outcome in scores.outcomes(position)]
                    _, count, example = repeats[0] if repeats else ("", 0, "")
                    probes = digest(repeats) if repeats else ""
                    tested.append(_Tested(study, trial, probes, count, example))
        return tested


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """The shortest ends of different paths that tell them apart."""
    ends = (["/".join(path.parts[-n:]) for path in paths] for n in range(1, 1000))
    return next(names for names in ends if len(set(names)) == len(names))


def _probes(outcome: Outcome) -> tuple[str, int, str]:
    shown = sorted(zip(outcome.images.tolist(), outcome.labels.tolist(), strict=True))
    return digest(shown, outcome.gallery), len(shown), repr(shown[0][0]) if shown else ""


def _questions(joined: Joined, scope: SavedScope) -> Questions:
    layouts = [saved.layout for saved in joined.studies]
    by = [column for column in layouts[0].by if all(column in each.by for each in layouts)]
    methods, conditions = [COLUMN, *joined.method_columns], [*joined.conditions, *by]
    if not joined.is_paired and joined.method_columns:  # Then methods meet only within a study.
        methods, conditions = joined.method_columns, [COLUMN, *conditions]
    sections: dict[str, Any] = {
        "title": f"Comparison of {', '.join(joined.names)}",
        "by": by,
        "figures": [],
    }
    asked = [saved.measures for saved in joined.studies]
    sections["measures"] = asked[0] | {
        key: list(dict.fromkeys(each for own in asked for each in own[key]))
        for key in ("ranks", "fmr", "fpir")
    }
    cases = read_questions(Config.open(sections), scope).cases
    grid = _by_method(cases, methods, conditions)
    average = [column for column in conditions if any(column in each.average for each in layouts)]
    if any(own.keys() != next(iter(grid.values())).keys() for own in grid.values()):
        average = []  # Means over different conditions would not be comparable.
    is_wide = max(map(len, grid.values())) > MAX_COLUMNS
    columns = [column for column in conditions if not (is_wide and column in average)]
    is_tested = joined.is_paired or COLUMN not in methods
    sections |= {
        "average": average,
        "tables": {"name": "main", "rows": methods, "columns": columns}
        | ({} if is_tested else {"best": "none"}),
        "figures": _figure(cases, methods, conditions),
    }
    questions = read_questions(Config.open(sections), scope)
    shown = [name for name in questions.layout.shown if any(name in e.shown for e in layouts)]
    claims = list(islice(_claims(grid, shown[0]), MAX_TESTS + 1)) if joined.is_paired else []
    notes = joined.notes
    notes += [f"Only the first {MAX_TESTS} pairs of methods are tested."] * (
        len(claims) > MAX_TESTS
    )
    layout = replace(questions.layout, shown=tuple(shown), notes=tuple(notes))
    return replace(questions, claims=claims[:MAX_TESTS], layout=layout)


def _by_method(
    cases: Sequence[Case], methods: Sequence[str], conditions: Sequence[str]
) -> dict[Key, dict[Key, int]]:
    """Each method's cases, by their condition."""
    grid: dict[Key, dict[Key, int]] = {}
    for position, case in enumerate(cases):
        method, condition = (
            tuple(case.labels.get(column, "") for column in columns)
            for columns in (methods, conditions)
        )
        grid.setdefault(method, {})[condition] = position
    return grid


def _claims(grid: dict[Key, dict[Key, int]], measure: str) -> Iterator[Claim]:
    """That each method beats each from an earlier study, over the conditions that both have."""
    for earlier, later in combinations(grid, 2):
        shared = [condition for condition in grid[earlier] if condition in grid[later]]
        if shared and earlier[0] != later[0]:
            better, worse = (" / ".join(filter(None, method)) for method in (later, earlier))
            over = f", over {len(shared)} conditions" * (len(shared) > 1)
            sides = tuple([grid[method][each] for each in shared] for method in (later, earlier))
            yield Claim(f"{better} beats {worse}{over}", measure, sides, (), None)


def _figure(cases: Sequence[Case], methods: list[str], conditions: list[str]) -> dict[str, Any]:
    figure: dict[str, Any] = {"kind": "bars", "name": "comparison", "series": methods}
    if conditions:
        labels = {name: {case.labels.get(name) for case in cases} - {None} for name in conditions}
        x = max(conditions, key=lambda name: len(labels[name]))
        figure |= {"x": x, "panels": [name for name in conditions if name != x]}
        if len(labels[x]) > 4 and all(is_number(str(label)) for label in labels[x]):
            figure["kind"] = "lines"
    return figure
