"""The sections of a config that ask something of the scores: claims, figures and tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from facebench.config import sweep
from facebench.config.config import Config, Record
from facebench.config.schema import bind, read_value
from facebench.config.sweep import Labelling, Unmatched
from facebench.config.trials import swept_part
from facebench.config.yaml import MAX_BYTES, Node
from facebench.errors import first_few, suggestion
from facebench.parameters import Number
from facebench.study.columns import OF_PAIRS, groups_own, is_number, is_reserved, unit
from facebench.study.layout import (
    CURVES,
    EXHIBITS,
    PHOTOGRAPHS,
    FigureSpec,
    Layout,
    Names,
    TableSpec,
    matches,
    style_settings,
    varying,
)
from facebench.study.questions import (
    Case,
    Claim,
    Crossing,
    Measures,
    Questions,
    Scope,
    Series,
    UnknownColumn,
    selected_column,
)

DECISION_MEASURES = ("error", "p_d", "p_fa")
_SAID_BY_STANDARD = ("p_d", "p_fa", "verification_rate", "open_set_rate")

KEYS = ("says", "where", "better", "than", "measure", "between", "over", "relative_to")
MAX_DEFAULT_BARS = 12  # A longer sweep of numbers reads better as lines.
LONGEST_NAME = 66  # which leaves room for a prefix and a number
LARGEST_RATE = 1.2  # which leaves an axis some room above 100%
Spec = TypeVar("Spec", FigureSpec, TableSpec)


def read_questions(config: Config, scope: Scope, lost: Sequence[str] = ()) -> Questions:
    """`lost` names the sweeps that `--data` took away when the scores were made."""
    return _Reader(config, scope, lost).questions()


@dataclass
class _Reader:
    config: Config
    scope: Scope
    lost: Sequence[str]
    notes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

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
        if measures.standard:  # They say in other words what the older rates do.
            shown = [name for name in shown if name not in _SAID_BY_STANDARD]
        names, shown = [*names, *measures.standard], [*shown, *measures.standard]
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
        crossings = list(self._each("crossings", partial(read_crossing, measures=names)))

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
        return Questions(self._cases, measures, claims, layout, crossings, self.left_out)

    def _each(self, section: str, read: Callable[[Node, Labelling], Any]) -> Iterator[Any]:
        """Read a section's items, but for those whose trials a change to the config took away."""
        left_out = []
        for node in self._sections[section].sequence() if section in self._sections else []:
            try:
                yield read(node, self._grid)
            except Unmatched:
                place = ".".join(map(str, node.keys))
                fitted = (_fits(read, node, labelling) for labelling in self._earlier_grids)
                if place not in self._record.left_out and not any(fitted):
                    raise
                left_out.append(place)
        self.left_out += left_out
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
    def _record(self) -> Record:
        return bind(Record, self._sections["record"]) if "record" in self._sections else Record()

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
        ignored = dict.fromkeys([*lost, *self.lost, *self._former_by, *self._record.lost])
        return Labelling([case.labels for case in self._cases], ignored)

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
    both = (name for measure in measures for name in (measure, groups_own(measure)))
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


def read_claim(node: Node, labelling: Labelling, measures: Sequence[str]) -> Claim:
    entries = node.mapping(KEYS, ["says"])
    compares = "better" in entries or "than" in entries
    if not compares and "between" not in entries:
        raise node.error("a claim needs 'better' and 'than', or 'between'")
    node.mapping(KEYS, ["better", "than"] if compares or "relative_to" in entries else [])
    measure = _measure(entries, measures)
    where, over = labelling.selection(entries.get("where")), labelling.columns(entries.get("over"))
    parts = [entries["better"], entries["than"]] if compares else [None]
    sides = tuple(
        _side(part or node, labelling, where, labelling.selection(part), over) for part in parts
    )
    if compares and set(sides[0]) & set(sides[1]):
        raise node.error("'better' and 'than' name the same trial", Unmatched)
    baselines: tuple[list[int], ...] = ()
    if base := entries.get("relative_to"):
        moved = (labelling.selection(part) | labelling.selection(base) for part in parts)
        baselines = tuple(_side(base, labelling, where, own, over) for own in moved)
        if any(baseline in sides for baseline in baselines):
            raise base.error("should change a column that both sides share", Unmatched)
    between = _bounds(entries["between"], measure) if "between" in entries else None
    return Claim(read_value(entries["says"], str), measure, sides, baselines, between)


def _measure(entries: dict[str, Node], measures: Sequence[str]) -> str:
    measure = read_value(entries["measure"], str) if "measure" in entries else measures[0]
    if measure not in measures:
        raise entries["measure"].error(f"unknown measure; {suggestion(measure, measures)}")
    return measure


def _side(
    node: Node,
    labelling: Labelling,
    where: dict[str, list[str]],
    own: dict[str, list[str]],
    over: Sequence[str],
) -> list[int]:
    wanted = where | own
    free = [column for column in labelling.labels if column not in (*wanted, *over)]
    rows = {i: row for i, row in enumerate(labelling.rows) if matches(row, own, strictly=True)}
    rows = {i: row for i, row in rows.items() if matches(row, wanted)}
    # A branch that lacks a column of `where` belongs, unless that would be ambiguous.
    if varying([*rows.values()], free):
        rows = {i: row for i, row in rows.items() if matches(row, wanted, strictly=True)} or rows
    if not rows:
        raise node.error("matches no trial", Unmatched)
    for column, labels in wanted.items():
        present = {row[column] for row in rows.values() if column in row}
        if present and (absent := [label for label in labels if label not in present]):
            raise node.error(f"matches no trial with {column} {first_few(absent)}", Unmatched)
    if loose := varying([*rows.values()], free):
        raise node.error(
            f"is ambiguous: it matches {len(rows)} trials that differ in {first_few(loose)}; "
            "fix that in 'where', or average it with 'over'",
            Unmatched,
        )
    return list(rows)


def _bounds(node: Node, measure: str) -> tuple[float, float]:
    low, high = read_value(node, tuple[Number, Number])
    if low >= high:
        raise node.error("should be [low, high], with low below high")
    if measure != "angle" and max(-low, high) > 1:
        raise node.error(f"{measure} is a fraction, so write 12% as 0.12")
    return low, high


def read_crossing(node: Node, labelling: Labelling, measures: Sequence[str]) -> Crossing:
    entries = node.mapping(["x", "level", "measure", "where"], ["x", "level"])
    x, level = read_value(entries["x"], str), read_value(entries["level"], Number)
    measure, where = _measure(entries, measures), read_where(entries.get("where"), labelling)
    if level <= 0 or (measure != "angle" and level >= 1):
        raise entries["level"].error("should lie between 0 and 1, so write 10% as 0.1")
    labelling.columns(entries["x"])
    groups: dict[tuple, list[tuple[float, int]]] = defaultdict(list)
    for case, row in enumerate(labelling.rows):
        if x in row and matches(row, where):
            if not is_number(row[x]):
                raise entries["x"].error(
                    f"{x} '{row[x]}' is not a number; leave it out with 'where'"
                )
            others = tuple(item for item in row.items() if item[0] != x)
            groups[others].append((float(row[x]), case))
    series = [
        Series(dict(labels), sorted(at for at, _ in points), [case for _, case in sorted(points)])
        for labels, points in groups.items()
        if len(points) > 1
    ]
    if not series:
        raise node.error(f"needs two or more values of {x}", Unmatched)
    return Crossing(x, measure, level, series)


def read_figure(node: Node, labelling: Labelling, values: Sequence[str]) -> FigureSpec:
    spec, entries = bind(FigureSpec, node), node.mapping()
    check_measures(entries.get("y"), spec.y, values)
    if spec.kind == "lines" and not spec.x:
        raise node.error("'x' is missing")
    x, where = labelling.columns(entries.get("x")), read_where(entries.get("where"), labelling)
    if spec.x and not x:  # `--data` took the sweep away.
        spec = replace(spec, x_label=None, x_lim=None, log_x=None)
        spec = replace(spec, kind="bars") if spec.kind == "lines" else spec
    series, panels = (
        labelling.columns(entries.get("series")),
        labelling.columns(entries.get("panels")),
    )
    spec = replace(spec, x=x, series=series, panels=panels, where=where)
    _check_axes(spec, entries, labelling, spec.y or values[:1])
    return spec


def read_where(node: Node | None, labelling: Labelling) -> dict[str, list[str]]:
    where = labelling.selection(node)
    if node and not any(matches(row, where) for row in labelling.rows):
        raise node.error("matches no trial", Unmatched)
    return where


def check_measures(node: Node | None, names: Sequence[str], known: Sequence[str]) -> None:
    if node and not names:
        raise node.error("should name at least one measure")
    for name in names:
        if node and name not in known:
            raise node.error(f"unknown measure '{name}'; {suggestion(name, known)}")


def read_style(node: Node | None) -> str:
    """The text of the Matplotlib style file that the section names."""
    if node is None or node.value is None:
        return ""
    path = read_value(node, Path)
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise node.error(f"{path} is not a Matplotlib style file")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    with node.blamed():
        style_settings(text)
    return text


def default_figures(labelling: Labelling) -> list[FigureSpec]:
    if not labelling.labels:
        return [FigureSpec("bars")]
    longest = max(labelling.labels, key=lambda column: len(labelling.labels[column]))
    labels = labelling.labels[longest]
    is_range = len(labels) > MAX_DEFAULT_BARS and all(map(is_number, labels))
    return [FigureSpec("lines" if is_range else "bars", x=(longest,))]


def with_file_names(specs: Sequence[Spec]) -> tuple[Spec, ...]:
    """Give each figure, or each table, a name of its own, even where letter case does not count."""
    named: dict[str, Spec] = {}
    for spec in specs:
        kind = spec.kind if isinstance(spec, FigureSpec) else "table"
        name = stem = "photo-" * (kind in PHOTOGRAPHS) + (spec.name or kind)[:LONGEST_NAME]
        number = 1
        while name.lower() in named:
            number += 1
            name = f"{stem}-{number}"
        named[name.lower()] = replace(spec, name=name)
    return tuple(named.values())


def _check_axes(
    spec: FigureSpec, entries: dict[str, Node], labelling: Labelling, y: Sequence[str]
) -> None:
    rows = [row for row in labelling.rows if matches(row, spec.where)]
    ticks = {row[column] for row in rows for column in spec.x if column in row}
    has_numbers = spec.kind in CURVES or (spec.kind == "lines" and all(map(is_number, ticks)))
    for key in ("x_lim", "log_x", "y_lim"):
        is_possible = spec.kind not in EXHIBITS if key == "y_lim" else has_numbers
        if getattr(spec, key) and not is_possible:
            raise entries[key].error(
                f"needs an axis of numbers, which this {spec.kind} figure lacks"
            )
    if spec.log_x and spec.kind == "lines" and min(map(float, ticks), default=1) <= 0:
        raise entries["log_x"].error(
            "a logarithmic axis cannot show 0; leave that out with 'where'"
        )
    is_rate = {
        "x_lim": spec.kind in CURVES and spec.kind != "cmc",
        "y_lim": spec.kind in CURVES or any(unit(name)[0] == "%" for name in y),
    }
    for key, is_log in (("x_lim", spec.log_x), ("y_lim", spec.log_y)):
        limits = [limit for limit in getattr(spec, key) or () if limit is not None]
        if len(limits) == 2 and limits[0] >= limits[1]:
            raise entries[key].error("should be [low, high], with low below high")
        if is_rate[key] and max(limits, default=0) > LARGEST_RATE:
            raise entries[key].error("rates are fractions, so write 50% as 0.5")
        if is_log and min(limits, default=1) <= 0:
            raise entries[key].error("a logarithmic axis cannot reach 0; write null for that end")


def read_table(node: Node, labelling: Labelling, measures: Sequence[str]) -> TableSpec:
    spec, entries = bind(TableSpec, node), node.mapping()
    check_measures(entries.get("value"), spec.value, measures)
    rows, columns = (
        labelling.columns(entries.get("rows")),
        labelling.columns(entries.get("columns")),
    )
    if both := set(rows) & set(columns):
        raise entries["columns"].error(f"{first_few(sorted(both))} is among the rows too")
    return replace(
        spec, rows=rows, columns=columns, where=read_where(entries.get("where"), labelling)
    )


def with_rows(table: TableSpec, columns: Sequence[str], average: Sequence[str]) -> TableSpec:
    """A table that names no rows takes every column that it neither places nor averages over."""
    fixed = [column for column, labels in table.where.items() if len(labels) == 1]
    others = (name for name in columns if name not in (*table.columns, *average, *fixed))
    return table if table.rows else replace(table, rows=tuple(others))
