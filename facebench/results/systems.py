"""Several systems' score files as one study, whose sweep is named `system`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from facebench.config.config import QUESTION_SECTIONS, Config
from facebench.config.questions import read_questions
from facebench.config.schema import bind
from facebench.config.yaml import node_of
from facebench.digests import content_digest, digest
from facebench.errors import FacebenchError, first_few, suggestion
from facebench.results.outcome import Outcome
from facebench.results.record import software, write_manifest
from facebench.results.rerun import CONFIG, save_config
from facebench.results.saved import write_json
from facebench.results.score_files import ScoreList
from facebench.results.scores import SCORES, SavedTrial, reading_scores, writing_scores
from facebench.results.tables import write_measures
from facebench.study.columns import SYSTEM, Names
from facebench.study.questions import Labels, parts_among

FMR, FPIR = [0.01, 0.001], [0.1, 0.01]

Source: TypeAlias = Path | pd.DataFrame


@dataclass(frozen=True)
class Reading:
    """The `scores` section of a config."""

    distance: bool | Names = False  # whether lower is better, or the systems for which it is
    encoding: str = "utf-8-sig"

    def is_distance(self, system: str) -> bool:
        return self.distance if isinstance(self.distance, bool) else system in self.distance


@dataclass(frozen=True)
class System:
    name: str
    outcome: Outcome
    contents: str
    checksum: str
    notes: list[str]

    @classmethod
    def read(cls, name: str, source: Source, reading: Reading) -> Self:
        if isinstance(source, Path):
            rows, checksum = ScoreList.read(source, reading.encoding), content_digest(source)
        else:
            rows = ScoreList.of_frame(source, f"the DataFrame '{name}'")
            checksum = digest(pd.util.hash_pandas_object(source, index=False).to_numpy())
        outcome = rows.outcome(reading.is_distance(name))
        return cls(name, outcome, rows.describe(), checksum, list(rows.notes()))

    def tests_as(self, other: Self) -> bool:
        """Whether both have the same probes or pairs, and the same people enrolled."""
        parts = ("images", "labels", "people")
        return all(np.array_equal(*(getattr(s.outcome, p) for s in (self, other))) for p in parts)

    @cached_property
    def tested(self) -> set[str]:
        """Each probe or pair, in words."""
        images, labels = self.outcome.images.tolist(), self.outcome.labels.tolist()
        rows = zip(images, labels, strict=True)
        if self.outcome.is_pairs:
            return {f"'{one}' of {who} against '{other}'" for (one, other), (who, _) in rows}
        return {f"probe '{image}' of {who}" for image, who in rows}


@dataclass(frozen=True)
class Systems:
    """It is also the `Scope` of the questions that are asked of them."""

    systems: list[System]
    selected: Sequence[str] = ()
    is_drawn: bool = False

    @classmethod
    def read(cls, sources: Mapping[str, Source], config: Config) -> Self:
        section = config.document.mapping(["scores", *QUESTION_SECTIONS]).get("scores")
        reading = bind(Reading, section) if section else Reading()
        for name in () if isinstance(reading.distance, bool) else reading.distance:
            if section and name not in sources:
                raise section.error(f"no system is named '{name}'; {suggestion(name, sources)}")
        systems = [System.read(name, source, reading) for name, source in sources.items()]
        for first, second in combinations(systems, 2):
            _check_comparable(first, second)
        return cls(systems)

    def write(self, config: Config, folder: Path) -> None:
        """The scores, the tables and the manifest."""
        config = self._with_defaults(config)
        questions = read_questions(config, self)
        trials = [
            SavedTrial(labels, repeats=1, is_drawn=False, population=self._population(system))
            for labels, system in zip(self.labels, self.systems, strict=True)
        ]
        with writing_scores(folder / SCORES, trials) as writer:
            for position, system in enumerate(self.systems):
                writer.add(position, 0, replace(system.outcome, counts_failures=True))
        layout = replace(questions.layout, notes=(*questions.layout.notes, *self._notes()))
        with reading_scores(folder / SCORES) as scores:
            write_measures(replace(questions, layout=layout), scores, folder)
        data = [
            {"contents": f"{each.name}: {each.contents}", "checksum": each.checksum}
            for each in self.systems
        ]
        settings = config.document.plain()
        write_manifest({"config": settings, "data": data, **software()}, folder)
        save_config(settings, layout.style, f"measure SCORES... --config {CONFIG}", folder)
        checksums = digest(sorted(each.checksum for each in self.systems))[:16]
        write_json({"name": self.systems[0].name, "digest": checksums}, folder / "data.json")

    @property
    def columns(self) -> list[str]:
        return [SYSTEM] if len(self.systems) > 1 else []

    @property
    def labels(self) -> list[Labels]:
        return [dict.fromkeys(self.columns, system.name) for system in self.systems]

    @property
    def further_measures(self) -> list[str]:
        return ["accuracy"] if self._is_pairs else ["open_set_rate"] * self._has_strangers

    def parts(self, trial: int, by: Sequence[str]) -> list[Labels]:
        return parts_among([self.systems[trial].outcome.metadata], by)

    @property
    def _is_pairs(self) -> bool:
        return self.systems[0].outcome.is_pairs

    @property
    def _has_strangers(self) -> bool:
        return not self._is_pairs and not all(each.outcome.is_known.all() for each in self.systems)

    def _with_defaults(self, config: Config) -> Config:
        curves = ["det", *["cmc"] * (not self._is_pairs), *["open_set"] * self._has_strangers]
        defaults: dict[str, Any] = {
            "title": f"Scores of {first_few(system.name for system in self.systems)}",
            "figures": [{"kind": curve} for curve in curves],
            "measures": {"fmr": FMR, "fpir": FPIR * self._has_strangers},
            "scores": {},
        }
        sections, given = node_of(defaults, "the defaults").mapping(), config.sections()
        if asked := given.get("measures"):
            given["measures"] = asked.holding(sections["measures"].mapping() | asked.mapping())
        return Config(config.path, config.document.holding(sections | given))

    def _population(self, system: System) -> str:
        """Files that share no probe may each number their people from 1."""
        return next(each for each in self.systems if each.tests_as(system)).checksum[:16]

    def _notes(self) -> Iterator[str]:
        said: dict[str, list[str]] = {}
        for system in self.systems:
            for note in system.notes:
                said.setdefault(note, []).append(system.name)
        for note, names in said.items():
            yield note if len(names) == len(self.systems) else f"{', '.join(names)}: {note}"
        if len(set(map(self._population, self.systems))) > 1:
            yield "Files that share no probe are taken to show other people, and are not paired."


def _check_comparable(first: System, second: System) -> None:
    """A system that left out its hard probes, or some of the gallery, would seem the better."""
    if first.outcome.is_pairs != second.outcome.is_pairs:
        raise FacebenchError(
            f"{first.name} has {first.contents}, and {second.name} has {second.contents}; "
            "pairs have other measures than searches, so measure them apart"
        )
    if first.tests_as(second) or first.tested.isdisjoint(second.tested):
        return
    for one, other in ((first, second), (second, first)):
        people = set(one.outcome.people.tolist()) - set(other.outcome.people.tolist())
        if lacking := (one.tested - other.tested) or {f"reference '{who}'" for who in people}:
            raise FacebenchError(
                f"{other.name} lacks {first_few(sorted(lacking), 3)}, which {one.name} has. Where "
                "a system failed, give rows with an empty score; or else measure the files apart"
            )
