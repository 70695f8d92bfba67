"""A config: a YAML file or a dict, with what it extends and the changes made from outside."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from facebench.config.sweep import branches, is_sweep
from facebench.config.yaml import MAX_VALUES, Node, find_config, node_of, parsed, read_document
from facebench.data.faces import Faces
from facebench.errors import FacebenchError, suggestion
from facebench.storage import PathLike, user_path
from facebench.study.columns import text_of

Settings = Mapping[str, Any] | Sequence[str]  # a value for each dotted key, or KEY=VALUE texts

_KEPT_FOR_OTHER_DATA = ("size", "align", "color")

MAX_ANCESTORS = 20
SWEPT_SECTIONS = ("seed", "repeats", "data", "split", "degrade", "model")
QUESTION_SECTIONS = (
    *("title", "reproduces", "measures", "by", "average"),
    *("figures", "style", "tables", "claims", "crossings"),
)
_OTHER_SECTIONS = ("scores", "record")  # for `measure`, and in a results folder's config.yaml
ConfigLike = PathLike | Mapping[str, Any]
DataLike = PathLike | Faces


class Setting(NamedTuple):
    keys: tuple[str, ...]
    value: Node


@dataclass(frozen=True)
class Record:
    """The `record` section, which a run adds to the config.yaml of its results."""

    data: str | None = None  # a digest of the user's own
    files: dict[str, str] = field(default_factory=dict)  # the digest of each other file, by name
    plugins: dict[str, str] = field(default_factory=dict)
    lost: tuple[str, ...] = ()  # the columns that `--data` or `--set` took away
    left_out: tuple[str, ...] = ()  # the questions that then no longer fitted
    optional: tuple[str, ...] = ()  # the keys that were written for another kind


def read_settings(settings: Settings) -> list[Setting]:
    if isinstance(settings, Mapping):
        return [_setting(key, value, "settings") for key, value in settings.items()]
    return [
        _setting(key, parsed(text, f"--set {key}"), "--set")
        for key, text in assignments(settings, "--set", "KEY=VALUE, such as split.train=5")
    ]


def assignments(texts: Sequence[str], option: str, form: str) -> list[tuple[str, str]]:
    """The two sides of each `A=B`."""
    pairs = []
    for text in [texts] if isinstance(texts, str) else texts:
        key, equals, value = text.partition("=")
        if not equals:
            raise FacebenchError(f"{option} {text}: should be {form}")
        pairs.append((key.strip(), value.strip()))
    return pairs


def with_data(document: Node, data: Any) -> Node:
    """Replace the source by a path or by faces, keeping how its images are to be prepared.

    A config that names no source of its own was written for the user's, so it keeps every key.
    """
    sections = document.mapping()
    new = Node(None, "--data", ("data",), Path())
    old = sections.get("data", new)
    old = next(iter(branches(old).values())) if is_sweep(old) else old
    entries = dict(old.value) if isinstance(old.value, dict) else {}
    if "kind" in entries or "path" in entries:
        # Other kinds follow from the path, but a file does not say that its rows are no images.
        is_vectors = "kind" in entries and entries["kind"].value == "vectors"
        kept = ["kind"] if is_vectors and isinstance(data, Path) else _KEPT_FOR_OTHER_DATA
        entries = {key: entries[key] for key in kept if key in entries}
    entries["path"] = new.holding(str(data) if isinstance(data, Path) else data)
    return document.holding(sections | {"data": new.holding(entries)})


def put(node: Node, keys: tuple[str, ...], new: Node, replaces: bool = False) -> Node:
    """`node` with `new` at the dotted `keys`. Unless it `replaces`, a sweep there is narrowed."""
    if not keys:
        narrows = is_sweep(node) and not is_sweep(new) and not replaces
        return _narrowed(node, new) if narrows else new
    key, rest = keys[0], keys[1:]
    if is_sweep(node) and key not in ("each", "as"):
        options = branches(node)
        if key in options:
            options = options | {key: put(options[key], rest, new, replaces)}
        else:
            options = {
                label: branch if _is_empty(branch) else put(branch, keys, new, replaces)
                for label, branch in options.items()
            }
        return node.holding(node.value | {"each": node.holding(options)})
    if isinstance(node.value, list):
        items = list(node.value)
        if not key.isdecimal() or int(key) >= len(items):
            raise new.error(f"'{key}' should be a position, from 0, in a list of {len(items)}")
        items[int(key)] = put(items[int(key)], rest, new, replaces)
        return node.holding(items)
    # A step written as a bare name is short for {kind: name}.
    entries = {"kind": node} if isinstance(node.value, str) else node.mapping()
    if keys == ("kind",) and key in entries and entries[key].plain() != new.plain():
        entries = {name: _left_over(child, new) for name, child in entries.items()}
    absent = replace(new, value=None, keys=(*node.keys, key))
    return node.holding(entries | {key: put(entries.get(key, absent), rest, new, replaces)})


def _setting(key: str, value: Any, origin: str) -> Setting:
    keys = tuple(key.strip().split("."))
    if not all(keys):
        raise FacebenchError(f"{origin} {key}: should be KEY=VALUE, such as split.train=5")
    return Setting(keys, node_of(value, origin, keys))


def _is_empty(branch: Node) -> bool:
    return branch.value in ([], None, "none")


def _left_over(sibling: Node, new_kind: Node) -> Node:
    """A key that was written for the old kind stays only if the new kind takes it too."""
    return replace(sibling, is_optional=sibling.origin != new_kind.origin)


def _narrowed(sweep: Node, new: Node) -> Node:
    """One value in place of a sweep. The column stays, for the figures and claims that name it."""
    options, label = branches(sweep), text_of(new.plain())
    only = {label: options[label]} if label in options else [new]
    return sweep.holding(sweep.value | {"each": new.holding(only)})


class Extender:
    """Resolves the `extends` in a config. It reads each file once, however often that is named."""

    def __init__(self, path: Path | None) -> None:
        self._resolved: dict[Path, Node] = {}
        self._reading: list[Path] = [path.resolve()] if path else []

    def inherited(self, document: Node) -> Node | None:
        """The whole config that this one starts from, if any."""
        entries = document.mapping()
        return self._base(document) if "extends" in entries else None

    def resolved(self, node: Node) -> Node:
        if isinstance(node.value, list):
            return node.holding([self.resolved(item) for item in node.value])
        if not isinstance(node.value, dict):
            return node
        if "extends" not in node.value:
            return node.holding({key: self.resolved(child) for key, child in node.value.items()})
        result = self._base(node)
        for key, child in node.value.items():
            if key not in ("extends", "part"):
                result = put(result, tuple(key.split(".")), self.resolved(child), replaces=True)
        return node.holding(result.value)

    def _base(self, node: Node) -> Node:
        """What `extends` names, at the place that `part` gives or else at the same place."""
        name, part = node.value["extends"], node.value.get("part")
        base = self._document(name)
        for key in str(part.value).split(".") if part else map(str, node.keys):
            children = _by_key(base)
            if key not in children:
                raise (part or name).error(
                    f"{name.value} has no '{key}'; {suggestion(key, children)}"
                )
            base = children[key]
        return base

    def _document(self, name: Node) -> Node:
        if not isinstance(name.value, str):
            raise name.error("should name one config file or shipped study")
        with name.blamed():
            path = find_config(name.value, name.folder)
        if (whole := path.resolve()) in self._reading or len(self._reading) > MAX_ANCESTORS:
            raise name.error(f"configs may not extend in a circle, or over {MAX_ANCESTORS} deep")
        if whole not in self._resolved:
            self._reading.append(whole)
            self._resolved[whole] = self.resolved(read_document(path))
            self._reading.pop()
            _check_size(self._resolved[whole])
        return self._resolved[whole]


def _by_key(node: Node) -> dict[str, Node]:
    if isinstance(node.value, list):
        return {str(index): item for index, item in enumerate(node.value)}
    return node.value if isinstance(node.value, dict) else {}


def _check_size(document: Node) -> None:
    """Parts that extend one another can multiply, as aliases can."""
    waiting, seen = [document], 0
    while waiting:
        if (seen := seen + 1) > MAX_VALUES:
            raise document.error(f"a config may hold {MAX_VALUES:,} values, with what it extends")
        waiting += _by_key(waiting.pop()).values()


@dataclass(frozen=True)
class Config:
    path: Path | None  # None if it came from Python
    written: Node  # with what it extends
    inherited: Node | None = None  # the config that it extends, as that was written
    data: Path | Faces | None = None  # in place of its own
    settings: Sequence[Setting] = ()

    @classmethod
    def open(
        cls, config: ConfigLike, data: DataLike | None = None, settings: Settings = ()
    ) -> Self:
        if isinstance(config, Mapping):
            path, document = None, node_of(config, "the config")
        else:
            path = find_config(config)
            document = read_document(path)
        if not isinstance(data, DataLike | None):
            raise FacebenchError("data should be a path, or facebench.Faces(images, labels)")
        extender = Extender(path)
        return cls(
            path,
            written=extender.resolved(document),
            inherited=extender.inherited(document),
            data=user_path(data) if isinstance(data, PathLike) else data,
            settings=[
                Setting(keys, extender.resolved(value)) for keys, value in read_settings(settings)
            ],
        )

    @property
    def name(self) -> str:
        """That of its results folder, which for a rerun must not be another study's."""
        if self.path and self.path.stem == "config" and "record" in self.written.mapping():
            return f"{self.path.resolve().parent.name}_rerun"
        return self.path.stem if self.path else "study"

    @cached_property
    def document(self) -> Node:
        document = self.written if self.data is None else with_data(self.written, self.data)
        for keys, value in self.settings:
            document = put(document, keys, value)
        return document

    def sections(self, required: Sequence[str] = ()) -> dict[str, Node]:
        return self.document.mapping(
            [*SWEPT_SECTIONS, *QUESTION_SECTIONS, *_OTHER_SECTIONS], required
        )

    def sets(self, *keys: str) -> bool:
        """Whether a setting changes one of these dotted keys."""
        return any(".".join(setting.keys) in keys for setting in self.settings)

    def with_defaults(self, settings: Settings) -> Self:
        """With further settings, which the user's own still override."""
        return replace(self, settings=[*read_settings(settings), *self.settings])

    def without(self, sections: Collection[str]) -> Self:
        """As if the file lacked these sections."""
        kept = {key: node for key, node in self.written.mapping().items() if key not in sections}
        return replace(self, written=self.written.holding(kept))
