"""The sections of a config that ask something of the scores: measures, figures and claims."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from facebench.config import sweep
from facebench.config.binding import bind, read_value
from facebench.config.claims import read_claim
from facebench.config.config import Config
from facebench.config.document import Node
from facebench.config.figures import default_figures, read_figure, read_style, with_file_names
from facebench.config.selection import Labelling, Unmatched
from facebench.config.tables import read_table, with_rows
from facebench.config.trials import swept_part
from facebench.errors import first_few
from facebench.study.columns import OF_GROUPS, OF_PAIRS, is_reserved
from facebench.study.layout import Layout, Names
from facebench.study.questions import (
    Case,
    Measures,
    Questions,
    Scope,
    UnknownColumn,
    selected_column,
)

DECISION_MEASURES = ("error", "p_d", "p_fa")


def read_questions(config: Config, scope: Scope, lost: Sequence[str] = ()) -> Questions:
    """`lost` names the sweeps that `--data` took away when the scores were made."""
    return _Reader(config, scope, lost).questions()


@dataclass
class _Reader:
    config: Config
    scope: Scope
    lost: Sequence[str]
    notes: list[str] = field(default_factory=list)

    def questions(self) -> Questions:
        sections, further = self._sections, list(self.scope.further_measures)
        measures = Measures()
        if "measures" in sections:
            measures = bind(Measures, sections["measures"], others=["angle_to"])
        names = [*DECISION_MEASURES, "accuracy", "rank_1", *measures.graded, *further]
        asked = measures.graded if "measures" in sections and "angle" not in further else []
        shown = [*DECISION_MEASURES, *asked, *further]
        if "accuracy" in further:  # which only pairs have
            names, shown = [*OF_PAIRS, "error"], ["accuracy", "accuracy_se", *OF_PAIRS[1:]]
        if self._by:
            names, shown = _with_groups_own(names), _with_groups_own(shown)
        columns = (*self.scope.columns, *self._by)
        selected = [selected_column(name, columns) for name in self.scope.selected]

        figure_reader = partial(read_figure, values=[*names, *selected])
        figures = list(self._each("figures", figure_reader))
        if "figures" not in sections:
            figures = default_figures(self._grid)
        tables = list(self._each("tables", partial(read_table, measures=names)))
        claims = list(self._each("claims", partial(read_claim, measures=names)))

        average = self._average()
        layout = Layout(
            title=read_value(sections["title"], str) if "title" in sections else self.config.name,
            columns=columns,
            shown=(*shown, *selected),
            average=average,
            by=self._by,
            lost=tuple(self._grid.ignored),
            figures=with_file_names(figures),
            tables=with_file_names([with_rows(table, columns, average) for table in tables]),
            style=read_style(sections.get("style")),
            false_accept_rate=measures.false_accept_rate,
            units="draws" if self.scope.is_drawn else "people",
            notes=tuple(self.notes),
        )
        return Questions(self._cases, measures, claims, layout)

    def _each(self, section: str, read: Callable[[Node, Labelling], Any]) -> Iterator[Any]:
        """Read a section's items, but for those whose trials a change to the config took away."""
        left_out = []
        for node in self._sections[section].sequence() if section in self._sections else []:
            try:
                yield read(node, self._grid)
            except Unmatched:
                if not any(_fits(read, node, labelling) for labelling in self._earlier_grids):
                    raise
                left_out.append(".".join(map(str, node.keys)))
        if left_out:
            fit = "fits" if len(left_out) == 1 else "fit"
            self.notes.append(
                f"Left out {first_few(left_out, 4)}, which no longer {fit} the sweeps."
            )

    def _average(self) -> tuple[str, ...]:
        named = self._each("average", lambda node, labelling: labelling.columns(node))
        return tuple(dict.fromkeys(column for columns in named for column in columns))

    @cached_property
    def _sections(self) -> dict[str, Node]:
        return self.config.sections()

    @cached_property
    def _by(self) -> tuple[str, ...]:
        by = _by_of(self.config.document)
        for name in by:
            if name in self.scope.columns or is_reserved(name):
                raise self._sections["by"].error(f"results already have a column named '{name}'")
        return by

    @cached_property
    def _cases(self) -> list[Case]:
        trials = list(enumerate(self.scope.labels))
        if not self._by:
            return [Case(trial, {}, labels) for trial, labels in trials]
        try:
            return [
                Case(trial, part, labels | part)
                for trial, labels in trials
                for part in self.scope.parts(trial, self._by)
            ]
        except UnknownColumn as error:
            raise self._sections["by"].error(str(error)) from None

    @cached_property
    def _grid(self) -> Labelling:
        source = self.config.written.mapping().get("data")
        lost = sweep.columns(source, name="data") if source and self.config.data is not None else {}
        return Labelling(
            [case.labels for case in self._cases], [*lost, *self.lost, *self._former_by]
        )

    @property
    def _former_by(self) -> list[str]:
        """The columns that a change to `by` took away. Their probes are then pooled."""
        names = (name for document in self._earlier_documents for name in _by_of(document))
        return [name for name in names if name not in self._by]

    @cached_property
    def _earlier_grids(self) -> list[Labelling]:
        """Of the config as it was written, and of the one that it extends."""
        return [self._grid_of(document) for document in self._earlier_documents]

    @property
    def _earlier_documents(self) -> list[Node]:
        return list(filter(None, [self.config.written, self.config.inherited]))

    def _grid_of(self, document: Node) -> Labelling:
        by = _by_of(document)
        parts = {tuple(item for item in case.part.items() if item[0] in by) for case in self._cases}
        trials = sweep.expand(swept_part(document))
        return Labelling([row | dict(part) for row, _ in trials for part in parts], self._former_by)


def _with_groups_own(measures: list[str]) -> list[str]:
    """Each rate at a shared threshold, followed by the group's false accepts at it."""
    both = (name for measure in measures for name in (measure, OF_GROUPS.get(measure, measure)))
    return list(dict.fromkeys(both))


def _by_of(document: Node) -> tuple[str, ...]:
    node = document.mapping().get("by")
    return tuple(dict.fromkeys(read_value(node, Names | None) or ())) if node else ()


def _fits(read: Callable[[Node, Labelling], Any], node: Node, labelling: Labelling) -> bool:
    try:
        read(node, labelling)
    except Unmatched:
        return False
    return True
