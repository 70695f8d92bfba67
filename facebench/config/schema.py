"""From config sections to checked steps and models: a constructor's parameters are its keys."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from facebench import catalog
from facebench.config import sweep
from facebench.config.yaml import Node
from facebench.errors import METHOD_ERRORS, FacebenchError, described, first_few, suggestion
from facebench.model.plugins import find_kind
from facebench.model.recipe import (
    TUNING_FOLDS,
    Candidates,
    Ensemble,
    Recipe,
    Rounds,
    Tuned,
    copies_of,
    count_versions,
)
from facebench.model.steps import REQUIRED, Kind, Role, Step, Steps
from facebench.model.tracks import Pool
from facebench.networks.embed import Onnx
from facebench.parameters import Count, Number, checked, converted, declared_type

AtLeastTwo = Annotated[Count, Field(ge=2)]

MAX_COPIES = 1000
MAX_CANDIDATES = 10_000
MAX_EXPERTS = 32
Emphasis = Annotated[Number, Field(ge=0.01, le=100)]
_AUGMENTATIONS = (Role.AUGMENTATION, Role.IMAGE, Role.RANDOM)
_REPRESENTATIONS = (Role.IMAGE, Role.DESCRIPTOR, Role.TRANSFORMER)


def arguments(kind: Kind, node: Node, others: Iterable[str] = ()) -> dict[str, Any]:
    """The values in `node`, checked against `kind`. Keys in `others` are left to the caller."""
    required = [name for name, default in kind.defaults.items() if default is REQUIRED]
    entries = node.mapping([*kind.defaults, *others], required)
    return {
        key: read_value(child, declared_type(kind.declared_in, key))
        for key, child in entries.items()
        if key in kind.defaults
    }


def read_value(node: Node, annotation: Any) -> Any:
    try:
        value = converted(node.plain(), annotation, "the value")
    except FacebenchError as error:
        hint = ""
        with suppress(FacebenchError):
            if isinstance(node.value, list) and node.value:
                converted(node.plain()[0], annotation, "")
                hint = "; to try each of these, write {each: [...]}"
        raise node.error(f"{error}{hint}") from None
    return node.folder / value.expanduser() if isinstance(value, Path) else value


def bind(factory: Any, node: Node, others: Iterable[str] = ()) -> Any:
    values = arguments(Kind("", factory), node, others)
    with node.blamed():
        return factory(**values)


def bind_kind(choices: dict[str, str], node: Node, others: Iterable[str] = ()) -> Any:
    """Build whichever of the catalog's `choices` the section's `kind` names."""
    node, name = _spelled_out(node)
    if name.value not in choices:
        raise name.error(f"unknown kind '{name.value}'; {suggestion(name.value, choices)}")
    return bind(catalog.imported(choices[name.value]), node, ["kind", *others])


def read_step(node: Node, roles: Iterable[Role]) -> Step:
    node, name = _spelled_out(node)
    with name.blamed():
        kind = find_kind(name.value)
    if not kind.roles & set(roles):
        raise name.error(
            f"'{kind.name}' is of type {first_few(role.value for role in kind.roles)}, "
            f"and this stage takes: {first_few(role.value for role in roles)}"
        )
    # Defaults are written out, so that a saved model does not change when a default does.
    defaults = {}
    for key, default in kind.defaults.items():
        with suppress(ValueError):
            if _is_plain(default):
                defaults[key] = checked(kind.declared_in, key, default)
    given = arguments(kind, node, ["kind"])
    # So that a saved model finds its files from any working folder.
    given |= {key: value.absolute() for key, value in given.items() if isinstance(value, Path)}
    step = Step(kind, defaults | given)
    try:
        _check(step.make())
    except METHOD_ERRORS as error:
        raise node.error(described(error)) from error
    return step


def read_steps(node: Node | None, roles: Iterable[Role]) -> tuple[Step, ...]:
    """A step, or a list of them. A sweep's branch may put a list inside the list."""
    if node is None or node.value in (None, "none"):
        return ()
    if isinstance(node.value, list):
        return tuple(step for item in node.value for step in read_steps(item, roles))
    return (read_step(node, roles),)


def _check(estimator: Any) -> None:
    """Refuse now what could otherwise fail only after the images have loaded."""
    if isinstance(estimator, Onnx):
        estimator.check()
    # scikit-learn's own estimators check their parameters as `fit` begins, before any data.
    if type(estimator).__module__.startswith("sklearn."):
        try:
            estimator.fit(None, None)
        except Exception as error:
            # Only a bad parameter is both of these. Any other error is about the absent data.
            if isinstance(error, ValueError) and isinstance(error, TypeError):
                raise


def _spelled_out(node: Node) -> tuple[Node, Node]:
    """The section and its `kind`. A bare name is short for {kind: name}."""
    if isinstance(node.value, str):
        return node.holding({"kind": node}), node
    entries = node.mapping()
    if "kind" not in entries:
        for key, child in entries.items():
            if (hint := suggestion(key, ["kind", "each", "tune"])).endswith("?"):
                raise child.error(f"unexpected key '{key}'" + f"; {hint}" * (key not in hint))
        raise node.error("'kind' is missing")
    if not isinstance(entries["kind"].value, str):
        raise entries["kind"].error("should be the name of a kind; `facebench list` shows them")
    return node, entries["kind"]


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float | None)


def read_model(node: Node) -> Candidates | Ensemble:
    entries = dict(node.mapping())
    whole: dict[str, Any] = {}
    if "restore" in entries:
        options = _tuning_options(entries.pop("restore"), "restore")
        whole["restore"] = tuple((tuned, read_steps(each, [Role.IMAGE])) for tuned, each in options)
    if "pool" in entries:
        whole["pool"] = read_value(entries.pop("pool"), Pool)
    read = _read_ensemble if entries.keys() & {"experts", "rehearse"} else _read_candidates
    return replace(read(node.holding(entries)), **whole)


def _tuning_options(node: Node, name: str) -> list[tuple[Tuned, Node]]:
    if sweep.count(node, "tune") > MAX_CANDIDATES:
        raise node.error(f"tuning may choose among at most {MAX_CANDIDATES:,} candidates")
    sweep.columns(node, "tune", name)
    return [(tuple(labels.items()), each) for labels, each in sweep.expand(node, "tune", name)]


def _read_ensemble(node: Node) -> Ensemble:
    parts = node.mapping(["experts", "rehearse", "emphasis"], ["experts"])
    named = parts["experts"].mapping()
    experts = {name: expert for name, expert in named.items() if expert.value not in (None, "none")}
    if not 1 <= len(experts) <= MAX_EXPERTS:
        raise parts["experts"].error(f"should name from 1 to {MAX_EXPERTS} models")
    states = _rounds(parts["rehearse"]) if "rehearse" in parts else ()
    if (copies := sum(len(copies_of(steps)) for steps in states)) > MAX_COPIES:
        raise parts["rehearse"].error(f"makes {copies:,} copies; the limit is {MAX_COPIES:,}")
    factors = parts["emphasis"].mapping(named) if "emphasis" in parts else {}
    return Ensemble(
        tuple((name, _read_candidates(each)) for name, each in experts.items()),
        states,
        tuple(read_value(factors[name], Emphasis) if name in factors else 1 for name in experts),
    )


def _read_candidates(node: Node) -> Candidates:
    variants = _tuning_options(node, "model")
    folds = variants[0][1].mapping().get("folds")
    return Candidates(
        tuple(_read_recipe(variant) for _, variant in variants),
        tuple(tuned for tuned, _ in variants),
        read_value(folds, AtLeastTwo) if folds else TUNING_FOLDS,
    )


def _read_recipe(node: Node) -> Recipe:
    stages = node.mapping(
        ["augment", "preprocess", "features", "classifier", "folds"], ["classifier"]
    )
    steps: Steps = ()
    for stage in (stages[name] for name in ("preprocess", "features") if name in stages):
        steps += _representation(stage)
        for earlier, step in pairwise(steps):
            if Role.IMAGE not in earlier.kind.roles and not step.learns:
                raise stage.error(
                    f"'{step.kind.name}' needs images, so it must come before '{earlier.kind.name}'"
                )
    operations = tuple(takewhile(lambda step: not step.learns, steps))
    classifier = _classifier(stages["classifier"])
    augment = _rounds(stages["augment"]) if "augment" in stages else ()
    if (copies := count_versions(augment)) > MAX_COPIES:
        raise stages["augment"].error(
            f"makes {copies:,} versions of each image; the limit is {MAX_COPIES:,}"
        )
    return Recipe(augment, operations, steps[len(operations) :], classifier)


# A sweep's variants share their unswept nodes, so each of those is read once.
@lru_cache(maxsize=4096)
def _representation(node: Node) -> Steps:
    return read_steps(node, _REPRESENTATIONS)


@lru_cache(maxsize=4096)
def _classifier(node: Node) -> Step:
    if len(node.sequence()) != 1:
        raise node.error("should be exactly one classifier")
    return read_step(node.sequence()[0], [Role.CLASSIFIER])


@lru_cache(maxsize=4096)
def _rounds(node: Node) -> Rounds:
    return tuple(filter(None, (read_steps(item, _AUGMENTATIONS) for item in node.sequence())))
