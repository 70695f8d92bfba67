"""The model file: an .npz archive of settings and arrays, with no pickle and no code."""

import logging
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import sklearn
from pydantic import TypeAdapter

import facebench
from facebench.data.preparation import Preparation
from facebench.digests import content_digest
from facebench.errors import METHOD_ERRORS, FacebenchError, described, first_few
from facebench.methods.fusion import Fusion
from facebench.model.features import Embedding, FixedFeatures, LearntFeatures
from facebench.model.fitted_state import restore, state_of
from facebench.model.images import ImageSet
from facebench.model.intake import Intake
from facebench.model.matcher import Expert, Matcher, Templates
from facebench.model.migrate import Content, upgraded
from facebench.model.model import Model, SeenImages
from facebench.model.plugins import Plugins, find_kind, load_plugins, plugin_digest
from facebench.model.steps import Step, Steps, plain_steps
from facebench.model.thresholds import Thresholds
from facebench.model.tracks import Pool
from facebench.packing import DAMAGED, pack, unpack
from facebench.parameters import Count, checked, converted
from facebench.storage import locked, replacing, user_path

log = logging.getLogger("facebench")

FORMAT = "facebench model"
VERSION = 3
PATIENCE = 600  # seconds to wait for another command that is changing the same file

Route = list[int | str]  # a place to start from, then ".." or a name's checksum for each step


class NamedFile(NamedTuple):
    """A file that a saved model's step names, such as a network's weights.

    It has two routes: from the model's own folder, so that a project can move as a whole, and from
    the root, so that the model can move alone. Models are shared, so a route holds a checksum in
    place of each folder's name.
    """

    name: str  # stands for it in the steps' parameters
    digest: str
    routes: list[Route]

    @classmethod
    def of(cls, file: Path, name: str, folder: Path) -> Self:
        """For a model that is saved in `folder`."""
        real = file.expanduser().resolve()
        routes: list[Route] = [[real.anchor, *map(_hidden, real.parts[1:])]]
        if real.anchor == folder.anchor:
            routes.insert(0, [".", *map(_hidden, Path(os.path.relpath(real, folder)).parts)])
        return cls(name, content_digest(real), routes)

    def found_from(self, folder: Path) -> Path:
        """Where it is now, for a model that lies in `folder`."""
        present = [path for path in self._places(folder) if path.exists()]
        for path in present:
            if content_digest(path) == self.digest:
                return path
        if present:
            raise FacebenchError(
                f"it was trained with {present[0]}, which has changed; "
                "put that file back, or train the model again"
            )
        raise FacebenchError(
            f"it was trained with {self.name}, which is missing; "
            "put that file beside the model, or train the model again"
        )

    def _places(self, folder: Path) -> Iterator[Path]:
        yield Path(self.name).expanduser()
        for start, *steps in self.routes:
            with suppress(OSError, StopIteration):
                yield _followed(folder / str(start), steps)
        yield folder / Path(self.name).name


def save_model(model: Model, path: Path, sample: ImageSet) -> None:
    """Write the file, if what it holds gives the model's own scores for the `sample` images."""
    check_target(path)
    expected = model.scores(sample)
    with replacing(path, private=True) as scratch:
        try:
            pack(_content(model, scratch.parent), scratch)
            restored = _restored(_with_files(unpack(scratch), scratch.parent)).scores(sample)
            np.testing.assert_allclose(restored, expected, rtol=1e-6, atol=1e-9)
        except (OSError, MemoryError):
            raise
        except Exception as error:
            kinds = ", ".join(step.kind.name for step in model.steps if step.learns)
            raise FacebenchError(
                f"this model ({kinds}) cannot be saved without pickle: an estimator's fitted "
                f"state must be arrays, numbers and text ({described(error).strip()[:120]})"
            ) from error


@contextmanager
def one_writer(path: Path, always: bool = True) -> Iterator[None]:
    """Within the block, no other command changes this model.

    A command that only writes the file need not `always` take the lock, but only if it exists.
    """
    lock = path.resolve().with_name(f".{path.resolve().name}.lock")
    refusal = f"another command is changing {path}; wait for it, and try again"
    with locked(lock, refusal, PATIENCE) if always or lock.exists() else nullcontext():
        yield


def check_target(path: Path) -> None:
    """Only a model may be written over."""
    if path.exists():
        try:
            _read(path)
        except FacebenchError:
            raise FacebenchError(f"{path} exists and is no model; choose another --out") from None


def load_model(path: str | Path, plugins: Plugins = ()) -> Model:
    """A model saved by `train`. It needs the same `plugins`, if it was trained with any."""
    load_plugins(plugins)
    content = _read(user_path(path))
    try:
        content = _with_files(upgraded(content), user_path(path).resolve().parent)
        model = _with_plugins(content) if content["plugins"] else _restored(content)
        _check_files(model, content["files"])
    except FacebenchError as error:
        raise FacebenchError(f"{path}: {error}") from None
    except (*DAMAGED, AttributeError):
        raise FacebenchError(f"{path} is a damaged model file") from None
    return model


def open_model(model: str | Path | Model, plugins: Plugins = ()) -> Model:
    return model if isinstance(model, Model) else load_model(model, plugins)


def _content(model: Model, folder: Path) -> Content:
    intake, steps = model.intake, _all_steps(model)
    names = public_names(file for step in steps for file in step.files())
    content = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": facebench.__version__,
        "scikit-learn": sklearn.__version__,
        "plugins": _plugin_digests(steps),
        "files": [NamedFile.of(file, name, folder) for file, name in names.items()],
        "size": intake.size,
        "stretches": intake.stretches,
        "preparation": asdict(intake.preparation),
        "framing": plain_steps(intake.framing),
        "normalising": plain_steps(intake.normalising),
        "restore": plain_steps(intake.restore),
        "pool": model.pool,
        "experts": [_expert_content(expert) for expert in model.experts],
        "fusion": model.fusion and vars(model.fusion),
        "thresholds": model.thresholds and model.thresholds.plain(),
        "people": model.people,
        "seen": model.seen.plain(),
        "selected": list(model.selected.items()),
    }
    return _with_names(content, names)


def _all_steps(model: Model) -> Steps:
    copying = (step for expert in model.experts for steps in expert.augment for step in steps)
    return (
        *model.intake.framing,
        *model.intake.normalising,
        *model.intake.restore,
        *copying,
        *model.steps,
    )


def _with_files(content: Content, folder: Path) -> Content:
    """With the path at which each of its files is found now, for a model in `folder`."""
    files = [NamedFile(*each) for each in content["files"]]
    return _with_names(content, {Path(each.name): str(each.found_from(folder)) for each in files})


def _with_names(content: Content, names: Mapping[Path, str]) -> Content:
    def within(part: Content, *keys: str) -> Content:
        return part | {key: renamed(part[key], names) for key in keys}

    if not names:
        return content
    keys = ("augment", "operations", "learners", "states")
    experts = [within(expert, *keys) for expert in content["experts"]]
    return within(content, "framing", "normalising", "restore", "selected") | {"experts": experts}


def _check_files(model: Model, files: list[NamedFile]) -> None:
    """One file may refer to another, as a graph does to its weights: it must be the right one."""
    in_use = {content_digest(f.expanduser()) for step in _all_steps(model) for f in step.files()}
    if changed := [name for name, digest, _ in files if digest not in in_use]:
        raise FacebenchError(
            f"it was trained with another {changed[0]}; put that file back, or train it again"
        )


def _expert_content(expert: Expert) -> Content:
    learnt = expert.embedding.learnt
    estimators = (*(link.estimator for link in learnt), expert.matcher.classifier)
    return {
        "name": expert.name,
        "augment": [plain_steps(steps) for steps in expert.augment],
        "operations": plain_steps(expert.embedding.operations),
        "learners": plain_steps((*(link.step for link in learnt), expert.matcher.step)),
        "states": [state_of(estimator) for estimator in estimators],
        "gallery": expert.matcher.gallery,
    }


def _read(path: Path) -> Content:
    if not path.is_file():
        raise FacebenchError(f"there is no model file at {path}")
    try:
        content = unpack(path)
        is_ours, is_newer = content["format"] == FORMAT, content["version"] > VERSION
    except (*DAMAGED, OSError):
        is_ours = False
    if not is_ours:
        raise FacebenchError(f"{path} is not a facebench model, or it is cut off or damaged")
    if is_newer:
        raise FacebenchError(
            f"{path} has model format {content['version']}, from a newer facebench; "
            f"this one reads up to {VERSION}, so upgrade it"
        )
    return content


def _restored(content: Content) -> Model:
    intake = Intake(
        size=converted(content["size"], tuple[Count, Count], "size"),
        stretches=content["stretches"],
        preparation=TypeAdapter(Preparation).validate_python(content["preparation"]),
        framing=_steps(content["framing"]),
        normalising=_steps(content["normalising"]),
        restore=_steps(content["restore"]),
    )
    people = converted(content["people"], list[str], "people")
    experts = tuple(_restored_expert(each, people) for each in content["experts"])
    fusion = content["fusion"] and Fusion(**content["fusion"])
    if not experts or (fusion and len(experts) != fusion.weights.shape[1]):
        raise ValueError("the experts and their weights differ in number")
    seen = SeenImages.from_plain(content["seen"])
    thresholds = content["thresholds"] and Thresholds.from_plain(content["thresholds"])
    pool = converted(content["pool"], Pool, "pool")
    return Model(intake, experts, seen, dict(content["selected"]), fusion, thresholds, pool)


def _restored_expert(content: Content, people: list[str]) -> Expert:
    states = zip(_steps(content["learners"]), content["states"], strict=True)
    *transformers, classifier = [(step, restore(step.make(), state)) for step, state in states]
    embedding: Embedding = FixedFeatures(_steps(content["operations"]))
    for step, estimator in transformers:
        embedding = LearntFeatures(embedding, step, estimator)
    augment = tuple(map(_steps, content["augment"]))
    gallery = content["gallery"] and Templates(*content["gallery"])
    return Expert(content["name"], augment, embedding, Matcher(*classifier, people, gallery))


def _with_plugins(content: Content) -> Model:
    """Their estimators keep state in their own way, which another scikit-learn may not read."""
    now = {name: plugin_digest(name) for name in content["plugins"] if find_kind(name)}
    if changed := [name for name in now if now[name] != content["plugins"][name]]:
        log.warning("The plug-in for %s has changed since training.", first_few(changed))
    if content["scikit-learn"] == sklearn.__version__:
        return _restored(content)
    saved_with = content["scikit-learn"] or "of an unrecorded version"
    versions = f"with scikit-learn {saved_with}, and this is {sklearn.__version__}"
    try:
        model = _restored(content)
        model.scores([np.random.default_rng(0).uniform(0, 255, model.size[::-1])])
    except METHOD_ERRORS as error:
        raise FacebenchError(
            f"it was saved {versions}, under which its plug-in fails ({described(error)}); "
            "install that version, or train it again"
        ) from None
    if content["scikit-learn"]:
        log.warning("The model was saved %s.", versions)
    return model


def _plugin_digests(steps: Steps) -> dict[str, str]:
    names = (step.kind.name for step in steps if not step.kind.is_built_in)
    return {name: plugin_digest(name) for name in names}


def _steps(plain: list[dict[str, Any]]) -> Steps:
    return tuple(map(_step, plain))


def _step(plain: dict[str, Any]) -> Step:
    kind = find_kind(plain["kind"])
    values = {key: value for key, value in plain.items() if key != "kind"}
    return Step(kind, {key: checked(kind.declared_in, key, values[key]) for key in values})


def public_names(files: Iterable[Path]) -> dict[Path, str]:
    """A name of its own for each file. Only a path below the working folder is kept as written."""
    names: dict[Path, str] = {}
    for file in dict.fromkeys(files):
        is_below = not file.anchor and ".." not in file.parts and file.parts[0][0] != "~"
        name = file.as_posix() if is_below else file.name
        names[file] = f"{len(names)}/{name}" if name in names.values() else name
    return names


def renamed(value: Any, names: Mapping[Path, str]) -> Any:
    """Parameters or a fitted state, with each of these files under its other name."""
    if isinstance(value, str | Path):
        return names.get(Path(value), value)
    if isinstance(value, dict):
        return {key: item if key == "kind" else renamed(item, names) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [renamed(item, names) for item in value]
    return value


def _hidden(name: str) -> int | str:
    return name if name == ".." else zlib.crc32(os.fsencode(name))


def _followed(place: Path, steps: Route) -> Path:
    for step in steps:
        if step == "..":
            place = place.parent
        else:
            place = next(each for each in place.iterdir() if _hidden(each.name) == step)
    return place
