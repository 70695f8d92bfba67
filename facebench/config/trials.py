"""The sections of a config that make trials, with their sweeps crossed."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from facebench import catalog
from facebench.config import sweep
from facebench.config.config import SWEPT_SECTIONS, Config
from facebench.config.schema import (
    AtLeastTwo,
    bind,
    bind_kind,
    read_model,
    read_step,
    read_steps,
    read_value,
)
from facebench.config.yaml import Node
from facebench.data.faces import Faces
from facebench.data.folder import Folder
from facebench.data.kinds import source_class
from facebench.data.sources import InMemory
from facebench.model.intake import remembered
from facebench.model.steps import Role, Step
from facebench.parameters import Count, Size, Whole
from facebench.protocols.pairs import Pairs
from facebench.protocols.splits import Split
from facebench.study.columns import is_reserved
from facebench.study.trials import Condition, Data, DegradeStages, Stage, Trial

MAX_TRIALS = 1_000_000
MAX_REPEATS = 100_000


def read_trials(config: Config, split: Split | None = None) -> list[Trial]:
    """With a `split`, the config's own is not needed, and is not used."""
    reference = _reference(config)
    trials = [Trial(**each, angle_to=reference) for each in _crossed(config, split, ["model"])]
    if reference and not all(trial.is_drawn for trial in trials):
        node = config.sections()["measures"].mapping()["angle_to"]
        raise node.error("needs gaussians, whose repeats are independent draws")
    return trials


def read_conditions(config: Config, split: Split | None = None) -> list[Condition]:
    """The trials without their model, for commands that bring their own or need none."""
    return [
        Condition(**{key: value for key, value in each.items() if key != "model"})
        for each in _crossed(config, split, [])
    ]


def swept_part(document: Node) -> Node:
    """The sections that make trials, once their sweeps are known to be sound."""
    sections = document.mapping().items()
    part = document.holding({key: node for key, node in sections if key in SWEPT_SECTIONS})
    if (count := sweep.count(part)) > MAX_TRIALS:
        raise document.error(
            f"the sweeps make {min(count, 10**30):,} trials, and the limit is one million "
            f"({MAX_TRIALS:,})"
        )
    for column, node in sweep.columns(part).items():
        if is_reserved(column):
            raise node.error(f"results have their own '{column}' column; rename this with 'as'")
    return part


def read_data(node: Node) -> Data:
    if isinstance(node.value, Faces):
        return Data(InMemory(node.value), None)
    entries = node.mapping() if isinstance(node.value, dict) else {}
    people = read_value(entries["people"], AtLeastTwo | None) if "people" in entries else None
    if "path" in entries and isinstance(entries["path"].value, Faces):
        entries["faces"] = entries.pop("path")
        return Data(bind(InMemory, node.holding(entries), ["people"]), people)
    if entries and "kind" not in entries and "path" not in entries and _is_for_any_data(node):
        raise node.error("this study runs on your own images; give them with --data")
    if "kind" in entries or "path" not in entries:
        return Data(bind_kind(catalog.SOURCES, node, ["people"]), people)
    path = read_value(entries["path"], Path)
    with entries["path"].blamed():
        source = source_class(path)
    if "pattern" in entries and source is not Folder:
        raise entries["pattern"].error(
            f"reads the names of image files in a folder or archive, and {path} is neither"
        )
    return Data(bind(source, node, ["people"]), people)


def _is_for_any_data(node: Node) -> bool:
    return (
        not node.mapping()
        .keys()
        .isdisjoint(["size", "pattern", "align", "include", "exclude", "metadata"])
    )


def _read_degradation(node: Node) -> DegradeStages:
    stages = node.mapping(DegradeStages._fields)
    at_size = read_value(stages.pop("at_size"), Size | None) if "at_size" in stages else None
    stage: Any = read_value(stages.pop("stage"), Stage) if "stage" in stages else "crop"
    steps = {name: read_steps(each, (Role.IMAGE, Role.RANDOM)) for name, each in stages.items()}
    if stage == "photograph" and (kept := remembered(steps.get("all", ()))):
        raise stages["all"].error(
            f"'{kept[0].kind.name}' mimics no camera, so with stage: photograph it belongs in "
            "model.preprocess; if it does mimic one, put it under both train and test"
        )
    return DegradeStages(**steps, at_size=at_size, stage=stage)


_READERS: dict[str, Callable[[Node], Any]] = {
    "seed": partial(read_value, annotation=Whole),
    "repeats": partial(read_value, annotation=Annotated[Count, Field(le=MAX_REPEATS)]),
    "data": read_data,
    "split": partial(bind_kind, catalog.SPLITS),
    "degrade": _read_degradation,
    "model": read_model,
}


def _crossed(config: Config, split: Split | None, needs: Sequence[str]) -> Iterator[dict[str, Any]]:
    """The arguments of each trial."""
    if "data" not in config.sections():
        raise config.document.error("'data' is missing; add it, or give your images with --data")
    config.sections([*needs, *([] if split else ["split"])])
    sections = swept_part(config.document).value
    variants = [
        [(labels, _READERS[key](node)) for labels, node in sweep.expand(section, name=key)]
        for key, section in sections.items()
    ]
    for labels, values in sweep.crossed(variants):
        arguments = dict(zip(sections, values, strict=True), labels=labels)
        arguments["split"] = split or _with_its_list(arguments, sections["split"])
        yield arguments


def _with_its_list(arguments: dict[str, Any], node: Node) -> Split:
    split = arguments["split"]
    if not isinstance(split, Pairs) or split.path:
        return split
    with node.blamed():
        return split.beside(getattr(arguments["data"].source, "path", None))


def _reference(config: Config) -> Step | None:
    measures = config.sections().get("measures")
    node = measures.mapping().get("angle_to") if measures else None
    return read_step(node, [Role.TRANSFORMER]) if node and node.value else None
