"""What a `kind` in a config stands for, and a step: a kind with its parameters."""

import inspect
import json
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from facebench.digests import outside_code_digest, pickle_digest
from facebench.errors import FacebenchError
from facebench.imaging.operation import Augmentation, ImageOperation, RandomOperation

REQUIRED = inspect.Parameter.empty


class Role(Enum):
    IMAGE = "image operation"
    RANDOM = "random image operation"
    AUGMENTATION = "augmentation"
    DESCRIPTOR = "descriptor"
    TRANSFORMER = "transformer"
    CLASSIFIER = "classifier"


@dataclass(frozen=True, eq=False)
class Kind:
    name: str
    maker: Any  # a class, a configured estimator, or a function of one image
    color: bool = False  # whether that function is given RGB
    batch: bool = False  # whether it is given many images at once
    is_built_in: bool = False
    plugin: Path | None = None  # the file that registered it

    def depends_on(self) -> object:
        if self.is_built_in:
            return self.name
        code = outside_code_digest(getattr(self.declared_in, "__module__", None) or "", self.plugin)
        # A plug-in's files say all, and its pickle would differ from one process to the next.
        maker = None if self.plugin else pickle_digest(self.maker)
        return self.name, self.color, self.batch, code, maker

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """Every parameter, with its default or REQUIRED."""
        if self._is_instance:
            return self.maker.get_params()
        parameters = list(inspect.signature(self.maker).parameters.values())
        if self.is_function:
            parameters = [each for each in parameters[1:] if each.name != "generator"]
        if Role.RANDOM in self.roles and self.is_built_in:  # A study keys its own randomness.
            parameters = [each for each in parameters if each.name != "random_state"]
        named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
        return {each.name: each.default for each in parameters if each.kind in named}

    @cached_property
    def roles(self) -> set[Role]:
        if self.is_function:
            is_random = "generator" in inspect.signature(self.maker).parameters
            return {Role.RANDOM if is_random else Role.IMAGE}
        if issubclass(self.declared_in, Augmentation):
            return {Role.AUGMENTATION}
        if issubclass(self.declared_in, RandomOperation):
            return {Role.RANDOM}
        if issubclass(self.declared_in, ImageOperation):
            return {Role.DESCRIPTOR if self.maker.is_descriptor else Role.IMAGE}
        by_method = {"transform": Role.TRANSFORMER, "predict": Role.CLASSIFIER}
        return {role for method, role in by_method.items() if hasattr(self.maker, method)}

    @property
    def declared_in(self) -> Any:
        """The class or function whose annotations and docstring describe this kind."""
        return type(self.maker) if self._is_instance else self.maker

    def keys_with_defaults(self) -> list[str]:
        """As they would be written in a config."""
        return [
            name if default is REQUIRED else f"{name}={json.dumps(default, default=str)}"
            for name, default in self.defaults.items()
        ]

    def make(self, parameters: Mapping[str, Any]) -> Any:
        if self._is_instance:
            return clone(self.maker).set_params(**parameters)
        if self.is_function:
            function = partial(self.maker, **parameters)
            if Role.RANDOM in self.roles:
                return _RandomFunction(function, self.color)
            return (_BatchFunction if self.batch else _Function)(function, self.color)
        return self.maker(**parameters)

    @property
    def _is_instance(self) -> bool:
        return hasattr(self.maker, "get_params") and not inspect.isclass(self.maker)

    @property
    def is_function(self) -> bool:
        return not (inspect.isclass(self.maker) or self._is_instance)


@dataclass(frozen=True, order=True)
class Step:
    """Equal steps do equal work, so a step is also the key under which work is shared."""

    key: str = field(init=False)
    kind: Kind = field(compare=False, repr=False)
    parameters: dict[str, Any] = field(compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "key", f"{self.kind.name}{sorted(self.parameters.items())}")

    def make(self) -> Any:
        return self.kind.make(self.parameters)

    def depends_on(self) -> object:
        return self.kind, sorted(self.parameters.items()), self.files()

    def plain(self) -> dict[str, Any]:
        return {"kind": self.kind.name, **self.parameters}

    def copies(self) -> list["Step"]:
        """As an augmentation: a step for each copy that it makes."""
        if Role.AUGMENTATION not in self.kind.roles:
            return [self]
        copies = []
        for operation in self.make().operations():
            name = f"{self.kind.name}:{type(operation).__name__}"
            kind = replace(self.kind, name=name, maker=type(operation))
            copies.append(Step(kind, operation.get_params()))
        return copies

    def at_scale(self, factor: float) -> "Step":
        """As an image operation: the same effect on images that are `factor` times as wide."""
        if factor == 1 or not self.kind.is_built_in:
            return self
        scaled = self.make().at_scale(factor).get_params()
        return Step(self.kind, {name: scaled[name] for name in self.kind.defaults})

    def files(self) -> list[Path]:
        """The files and folders that it reads.

        They are those that its parameters name, and then any that its estimator's `files` adds.
        """
        values = list((self.kind.defaults | self.parameters).values())
        paths = list(_paths_among(values, in_text=not self.kind.is_built_in))
        if callable(getattr(self.kind.maker, "files", None)):
            paths += map(Path, self.make().files())
        return list(dict.fromkeys(paths))

    @property
    def learns(self) -> bool:
        return bool(self.kind.roles & {Role.TRANSFORMER, Role.CLASSIFIER})


Steps = tuple[Step, ...]


def plain_steps(steps: Steps) -> list[dict[str, Any]]:
    return [step.plain() for step in steps]


def _paths_among(value: Any, in_text: bool) -> Iterator[Path]:
    if isinstance(value, Path) or (in_text and isinstance(value, str) and _names_a_path(value)):
        yield Path(value)
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _paths_among(item, in_text)


def _names_a_path(text: str) -> bool:
    """A plug-in may take a path as plain text. An empty one, "." or "/" is more likely a symbol."""
    return bool(Path(text).name) and os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111


# Users' functions get a copy, which they may change in place.
class _Function(ImageOperation):
    def __init__(self, function: Callable[..., Any], needs_color: bool) -> None:
        self.function = function
        self.needs_color = needs_color

    def _apply(self, image: np.ndarray) -> np.ndarray:
        return np.asarray(self.function(image.copy()))


class _BatchFunction(_Function):
    def _transform(self, images: np.ndarray) -> np.ndarray:
        results = np.asarray(self.function(images.copy()), dtype=np.float64)
        if results.ndim < 2 or len(results) != len(images):
            raise FacebenchError(
                f"a batch function gave shape {results.shape} for {len(images)} images; "
                "it should give an image or a row for each"
            )
        return results


class _RandomFunction(RandomOperation):
    def __init__(self, function: Callable[..., Any], needs_color: bool) -> None:
        self.function = function
        self.needs_color = needs_color

    def _draw(self, image: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        return np.asarray(self.function(image.copy(), generator=generator))
