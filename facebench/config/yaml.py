"""Reading a config, or a shipped study, as plain values that remember where they were written."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.scalarbool import ScalarBoolean

from facebench.errors import FacebenchError, suggestion
from facebench.study.columns import text_of

MAX_BYTES = 250_000
MAX_DEPTH = 40
MAX_VALUES = 200_000

Keys = tuple[str | int, ...]


@dataclass(frozen=True, eq=False)
class Node:
    value: Any  # a scalar, a list of nodes or a dict of nodes
    origin: str  # such as "study.yaml, line 3"
    keys: Keys
    folder: Path  # what a relative path here starts from
    is_optional: bool = False  # whether its key is dropped, and not refused, if it is unknown

    @property
    def place(self) -> str:
        return f"{self.origin}: {'.'.join(map(str, self.keys))}" if self.keys else self.origin

    def error(self, cause: object, kind: type[FacebenchError] = FacebenchError) -> FacebenchError:
        return kind(f"{self.place}: {cause}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Say that an error in the block lies here."""
        try:
            yield
        except FacebenchError as error:
            raise self.error(error, type(error)) from None

    def holding(self, value: Any) -> "Node":
        return replace(self, value=value)

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: child.plain() for key, child in self.value.items()}
        if isinstance(self.value, list):
            return [child.plain() for child in self.value]
        return self.value

    def mapping(
        self, allowed: Iterable[str] | None = None, required: Iterable[str] = ()
    ) -> dict[str, "Node"]:
        if not isinstance(self.value, dict | None):
            raise self.error(f"should be a mapping of keys to values, not {self.plain()!r:.60}")
        entries = self.value or {}
        valid = list(entries if allowed is None else allowed)
        for key, child in entries.items():
            if key not in valid and not child.is_optional:
                raise child.error(f"unknown key '{key}'; {suggestion(key, valid)}")
        for key in required:
            if key not in entries:
                raise self.error(f"'{key}' is missing")
        return {key: child for key, child in entries.items() if key in valid}

    def sequence(self) -> list["Node"]:
        """The items of a list. One item may be written without the brackets."""
        if self.value is None:
            return []
        return self.value if isinstance(self.value, list) else [self]


def read_document(path: Path) -> Node:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise FacebenchError(f"{path}: a config may have at most {MAX_BYTES:,} bytes")

    def origin(line: int) -> str:
        return f"{path}, line {line + 1}"

    return _nodes(_loaded(content, str(path), origin), origin, (), path.parent)


def parsed(text: str, name: str) -> Any:
    """The value that some YAML text from the command line spells."""
    return _loaded(text, name, lambda _: name)


def node_of(value: Any, name: str, keys: Keys = ()) -> Node:
    """A value from Python or the command line, whose paths start from the working folder."""
    return _nodes(value, lambda _: name, keys, Path())


def _loaded(text: str | bytes, name: str, origin: Callable[[int], str]) -> Any:
    yaml = YAML()
    yaml.max_depth = MAX_DEPTH
    try:
        with warnings.catch_warnings(action="ignore"):
            return yaml.load(text)
    except ReaderError as error:
        place = f"{name}, byte {error.position}"
        raise FacebenchError(f"{place}: not valid YAML text; save it as UTF-8") from None
    except (YAMLError, ValueError, TypeError, LookupError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = str(getattr(error, "problem", None) or error).splitlines()[0][:200]
        where = origin(mark.line) if mark else name
        raise FacebenchError(f"{where}: not valid YAML: {cause}") from None


def _nodes(document: Any, origin: Callable[[int], str], start: Keys, folder: Path) -> Node:
    seen = count()

    def convert(value: Any, line: int, keys: Keys) -> Node:
        node = Node(None, origin(line), keys, folder)
        # Aliases can make a short file endlessly deep or huge.
        if len(keys) > MAX_DEPTH or next(seen) > MAX_VALUES:
            raise FacebenchError(
                f"{node.origin}: a config may hold {MAX_VALUES:,} values, nested {MAX_DEPTH} deep"
            )
        if tag := getattr(getattr(value, "tag", None), "value", None):
            raise node.error(f"YAML tags such as {tag} are not allowed")
        value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        lines = getattr(getattr(value, "lc", None), "data", None) or {}

        def child(key: Any, name: str | int) -> Node:
            return convert(value[key], lines.get(key, [line])[0], (*keys, name))

        if isinstance(value, list | tuple | range):
            return node.holding([child(index, index) for index in range(len(value))])
        if not isinstance(value, Mapping):
            return node.holding(_scalar(value))
        names = {text_of(_scalar(key)): key for key in value}
        if len(names) < len(value):
            raise node.error("two keys read as the same text")
        return node.holding({name: child(key, name) for name, key in names.items()})

    return convert(document, 0, start)


def _scalar(value: Any) -> Any:
    """YAML's own types become Python's. An object from Python, such as faces, stays as it is."""
    if isinstance(value, bool | ScalarBoolean):
        return bool(value)
    if isinstance(value, str | Path | date):
        return str(value)
    return next((kind(value) for kind in (int, float) if isinstance(value, kind)), value)


def shipped_studies() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    # A wheel holds the configs inside the package, and a checkout beside it.
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.rglob("*.yaml"))}


def find_config(config: str | Path, folder: Path = Path()) -> Path:
    """The file at that path from `folder`, or else the shipped study of that name."""
    path, studies = folder / Path(config).expanduser(), shipped_studies()
    if path.is_file():
        return path
    if str(config) in studies:
        return studies[str(config)]
    raise FacebenchError(
        f"{config} is neither a config file nor a shipped study; {suggestion(path.stem, studies)}"
    )
