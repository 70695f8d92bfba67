"""Changes to a config from outside it: settings, such as `--set` gives, and other data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from facebench.config.document import Node, node_of, parsed
from facebench.config.sweep import branches, is_sweep
from facebench.errors import FacebenchError
from facebench.study.columns import text_of

Settings = Mapping[str, Any] | Sequence[str]  # a value for each dotted key, or KEY=VALUE texts

_KEPT_FOR_OTHER_DATA = ("size", "align", "color")


class Setting(NamedTuple):
    keys: tuple[str, ...]
    value: Node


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
