"""The one sweep mechanism: `{each: ...}` reports alternatives, and `{tune: ...}` picks one."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from facebench.config.yaml import Node
from facebench.errors import FacebenchError, suggestion
from facebench.study.columns import is_number, text_of
from facebench.study.questions import Labels


def is_sweep(node: Node, word: str = "each") -> bool:
    return isinstance(node.value, dict) and word in node.value


def branches(node: Node, word: str = "each") -> dict[str, Node]:
    options = node.mapping([word, "as"])[word]
    if not options.value or not isinstance(options.value, list | dict):
        raise options.error("should be a list of values, or a mapping of labels to values")
    if isinstance(options.value, dict):
        if "" in options.value:
            raise options.error("a label cannot be empty")
        return options.value
    values = [option.plain() for option in options.value]
    labels = [_label(value, brief=True) for value in values]
    uses = Counter(labels)
    labels = [_label(v) if uses[name] > 1 else name for name, v in zip(labels, values, strict=True)]
    label, most = Counter(labels).most_common(1)[0]
    if most > 1:
        raise options.error(f"'{label}' is listed twice")
    return dict(zip(labels, options.value, strict=True))


def count(node: Node, word: str = "each") -> int:
    """How many variants `expand` would give, without making them."""
    if is_sweep(node, word):
        return sum(count(branch, word) for branch in branches(node, word).values())
    return prod(count(child, word) for _, child in _children(node))


def columns(node: Node, word: str = "each", name: str = "") -> dict[str, Node]:
    """The sweep behind each column, in the order written."""
    if is_sweep(node, word):
        inner: dict[str, Node] = {}
        for branch in branches(node, word).values():
            inner |= columns(branch, word, name)
        return _distinct([{_column(node, name): node}, inner])
    return _distinct(columns(child, word, key) for key, child in _named(node, name))


def expand(node: Node, word: str = "each", name: str = "") -> list[tuple[Labels, Node]]:
    """Every variant of `node`. Sweeps cross; a sweep inside a branch belongs to that branch."""
    if is_sweep(node, word):
        column = _column(node, name)
        return [
            ({column: label} | labels, variant)
            for label, branch in branches(node, word).items()
            for labels, variant in expand(branch, word, name)
        ]
    parts = [expand(child, word, key) for key, child in _named(node, name)]
    if not any(part[0][0] for part in parts):
        return [({}, node)]
    return [(labels, node.holding(_rebuilt(node, children))) for labels, children in crossed(parts)]


def crossed(parts: Iterable[list[tuple[Labels, Any]]]) -> Iterator[tuple[Labels, list[Any]]]:
    for choice in product(*parts):
        labels = {column: label for labels, _ in choice for column, label in labels.items()}
        yield labels, [value for _, value in choice]


def _column(node: Node, name: str) -> str:
    if "as" not in node.value:
        return name
    column = node.value["as"].value
    if not column or not isinstance(column, str):
        raise node.value["as"].error("should be the name of a column")
    return column


def _children(node: Node) -> list[tuple[Any, Node]]:
    if isinstance(node.value, dict):
        return list(node.value.items())
    return list(enumerate(node.value)) if isinstance(node.value, list) else []


def _named(node: Node, name: str) -> list[tuple[str, Node]]:
    """Children with the key that would name a sweep there. A list's items take the list's."""
    return [(key if isinstance(key, str) else name, child) for key, child in _children(node)]


def _rebuilt(node: Node, children: list[Node]) -> Any:
    return (
        dict(zip(node.value, children, strict=True)) if isinstance(node.value, dict) else children
    )


def _distinct(groups: Iterable[dict[str, Node]]) -> dict[str, Node]:
    merged: dict[str, Node] = {}
    for group in groups:
        for column, node in group.items():
            if column in merged:
                raise node.error(
                    f"the column '{column}' is already swept at {merged[column].place}; "
                    "name one of them with 'as'"
                )
            merged[column] = node
    return merged


def _label(value: Any, brief: bool = False) -> str:
    if isinstance(value, list):
        joint = "x" if all(isinstance(item, int) for item in value) else " + "
        return joint.join(_label(item, brief) for item in value) or "none"
    if (
        isinstance(value, str) and Path(value).is_absolute()
    ):  # Labels are shared, and paths private.
        return "/".join(Path(value).parts[-1 if brief else -2 :])
    if not isinstance(value, dict):
        return text_of(value) or "empty"
    if brief and isinstance(value.get("kind"), str):
        return value["kind"]
    parts = (
        _label(v, brief) if k == "kind" else f"{k}={_label(v, brief)}" for k, v in value.items()
    )
    return " ".join(parts) or "none"


class Unmatched(FacebenchError):
    """A figure or claim asks for trials that the study does not have."""


@dataclass(frozen=True)
class Labelling:
    """The labels of every trial."""

    rows: Sequence[Labels]
    ignored: Collection[str] = ()  # columns that `--data` took away

    @cached_property
    def labels(self) -> dict[str, dict[str, None]]:
        labels: dict[str, dict[str, None]] = {}
        for row in self.rows:
            for column, label in row.items():
                labels.setdefault(column, {})[label] = None
        return labels

    def columns(self, node: Node | None) -> tuple[str, ...]:
        named = {text_of(item.plain()): item for item in node.sequence()} if node else {}
        return tuple(column for column, item in named.items() if self._has(column, item))

    def selection(self, node: Node | None) -> dict[str, list[str]]:
        entries = node.mapping() if node else {}
        return {
            column: [self._label(column, item) for item in child.sequence() or [child]]
            for column, child in entries.items()
            if self._has(column, child)
        }

    def _has(self, column: str, node: Node) -> bool:
        if column not in self.labels and column not in self.ignored:
            hint = suggestion(column, self.labels) if self.labels else "this study has no sweep"
            raise node.error(f"no sweep is named '{column}'; {hint}", Unmatched)
        return column in self.labels

    def _label(self, column: str, node: Node) -> str:
        label, labels = text_of(node.plain()), self.labels[column]
        if label in labels:
            return label
        # YAML reads 01 as 1, while the data's own metadata keeps its spelling.
        equal = [each for each in filter(is_number, labels) if text_of(float(each)) == label]
        if len(equal) != 1:
            hint = suggestion(label, labels)
            raise node.error(f"no trial has {column} '{label}'; {hint}", Unmatched)
        return equal[0]
