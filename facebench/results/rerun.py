"""config.yaml: the study as it ran, in one file that names no private folder and runs again.

It has what the config extended and what `--set` changed. The user's data is written as DATA, and
other files by their names. Its section `record` holds what else the run must know.
"""

import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from facebench.config.config import SWEPT_SECTIONS, Config, Record
from facebench.config.schema import bind
from facebench.config.sweep import branches, is_sweep
from facebench.config.yaml import Keys, Node
from facebench.data.faces import Faces
from facebench.data.sources import InMemory
from facebench.digests import content_digest, digest
from facebench.errors import FacebenchError, first_few
from facebench.model.file import public_names
from facebench.networks.download import SFACE, YUNET
from facebench.results.saved import Saved, texts_in, without_private_folders, yaml_text
from facebench.study.study import Study
from facebench.study.trials import Trial, earlier_degradation, photographs_digest

log = logging.getLogger("facebench")

CONFIG, STYLE = "config.yaml", "style.mplstyle"
DATA = "<data>"  # what --data gives. Several data sets lie in it, under their names.

Change = Callable[[Node, Keys], Node]


def write_config(config: Config, study: Study[Trial], folder: Path) -> None:
    layout, files, data = study.questions.layout, _file_names(study), _data_names(study)
    optional: list[str] = []

    def public(node: Node, keys: Keys) -> Node:
        if node.is_optional:
            optional.append(_dotted(keys))
        if keys[0] == "data" and "path" in keys:
            return node.holding(_name_of(node, data) or node.value)
        if isinstance(node.value, Faces):
            return node.holding({"path": node.holding(data[node.value])})
        return node if keys[-1] == "kind" else node.holding(_name_of(node, files) or node.value)

    sections = _with_changes(config.document, public).plain()
    record = Record(
        data=_data_digest(study) if data else None,
        files={name: content_digest(file) for file, name in files.items()},
        plugins=_plugin_digests(study),
        lost=layout.lost,
        left_out=tuple(study.questions.left_out),
        optional=tuple(optional),
    )
    stated = {key: value for key, value in vars(record).items() if value}
    content = {"title": layout.title} | sections | {"record": stated}
    content = without_private_folders(content, [trial.plain() for trial in study.trials])
    options = " --data YOUR_DATA" * bool(data) + "".join(f" --plugin {p}" for p in record.plugins)
    save_config(content, layout.style, f"run {CONFIG}{options}", folder)


def save_config(sections: dict[str, Any], style: str, command: str, folder: Path) -> None:
    if style:
        (folder / STYLE).write_text(style, encoding="utf-8", newline="")
        sections = sections | {"style": STYLE}
    text = f"# To make these results again: facebench {command}\n{yaml_text(sections)}"
    (folder / CONFIG).write_text(text, encoding="utf-8", newline="")


def restored(config: Config) -> Config:
    """A results folder's config with its data and files put back. Any other stays as it is."""
    if not (record := _record(config)):
        return config
    data, lacks_data = config.data, []

    def private(node: Node, keys: Keys) -> Node:
        node, text = replace(node, is_optional=_dotted(keys) in record.optional), node.value
        if isinstance(text, str) and text.startswith(DATA):
            lacks_data.append(node)
            if isinstance(data, Path):
                return replace(node, value=str(data / text[len(DATA) + 1 :]), folder=Path())
            return node.holding(data or text)
        if isinstance(text, str) and text in record.files:
            file = _found(text, record.files[text], node.folder, data)
            return replace(node, value=str(file), folder=Path())
        return node

    written = _with_changes(config.written, private)
    if lacks_data and data is None and not config.sets("data", "data.path"):
        raise lacks_data[0].error("this study ran on your own data; give that with --data")
    return replace(config, written=written, data=None if lacks_data else data)


def check_unchanged(config: Config, study: Study[Trial]) -> None:
    """Of a study whose data has loaded. Other data is refused, but a method may well be edited."""
    if not (record := _record(config)):
        return
    if record.data and record.data != _data_digest(study):
        raise FacebenchError(
            f"{config.path} ran on other images, labels or names than these, or its data or split "
            "has been changed; to run it anyway, pass --set record.data=null"
        )
    now = set(_file_digests(study).values()) | set(_plugin_digests(study).values())
    earlier = record.files | record.plugins
    if changed := [name for name in earlier if earlier[name] not in now]:
        log.warning("Not as in the first run, so results may differ: %s.", first_few(changed))


def code_and_weights(study: Study[Trial]) -> dict[str, dict[str, str]]:
    """For the manifest: the SHA-256 of each plug-in, and of each file of weights or pairs."""
    return {"plugins": _plugin_digests(study), "files": _file_digests(study)}


def _file_digests(study: Study[Trial]) -> dict[str, str]:
    digests = {name: content_digest(file) for file, name in _file_names(study).items()}
    if any(faces.preparation.align for faces in study.datasets.samples):
        digests[YUNET.name] = YUNET.sha256
    if any(step.kind.name == "sface" for trial in study.trials for step in trial.steps):
        digests[SFACE.name] = SFACE.sha256
    return digests


def _record(config: Config) -> Record | None:
    node = config.sections().get("record")
    return bind(Record, node) if node else None


def _with_changes(document: Node, change: Change) -> Node:
    """Only the sections that make trials name files."""
    sections = document.mapping()
    swept = (key for key in sections if key in SWEPT_SECTIONS)
    return document.holding(sections | {k: _changed(sections[k], change, (k,)) for k in swept})


def _changed(node: Node, change: Change, keys: Keys) -> Node:
    """With each node changed, from the leaves up. A sweep keeps the labels that it had."""

    def each_of(children: Mapping[Any, Node]) -> dict[Any, Node]:
        return {key: _changed(child, change, (*keys, key)) for key, child in children.items()}

    if word := next((word for word in ("each", "tune") if is_sweep(node, word)), None):
        old, new = node.value[word], each_of(branches(node, word))
        as_list = old.holding(list(new.values()))
        options = as_list if as_list.plain() == old.plain() else old.holding(new)
        node = node.holding(node.value | {word: options})
    elif isinstance(node.value, dict):
        node = node.holding(each_of(node.value))
    elif isinstance(node.value, list):
        node = node.holding(list(each_of(dict(enumerate(node.value))).values()))
    return change(node, keys)


def _dotted(keys: Keys) -> str:
    return ".".join(map(str, keys))


def _name_of(node: Node, names: Mapping[Any, str]) -> str | None:
    """A plug-in may take a path as plain text, which starts from the working folder."""
    if isinstance(node.value, Faces):
        return names.get(node.value)
    if not isinstance(node.value, str):
        return None
    written = Path(os.path.expanduser(node.value))  # noqa: PTH111 (It leaves other text alone.)
    places = (_whole(node.folder / written), _whole(written))
    return next((names[place] for place in places if place in names), None)


def _whole(path: Path) -> Path:
    """Links are not followed, since a file may be known by the name of one."""
    return Path(os.path.normpath(path.expanduser().absolute()))


def _data_names(study: Study[Trial]) -> dict[Any, str]:
    sources = dict.fromkeys(trial.data.source for trial in study.trials)
    paths = [_whole(path) for each in sources if (path := getattr(each, "path", None))]
    names: dict[Any, str] = dict(public_names(paths))
    in_memory = dict.fromkeys(each.faces for each in sources if isinstance(each, InMemory))
    names |= {faces: f"faces-{number}" for number, faces in enumerate(in_memory, start=1)}
    return {key: f"{DATA}/{names[key]}" if len(names) > 1 else DATA for key in names}


def _file_names(study: Study[Trial]) -> dict[Path, str]:
    """Of the files that are read besides the data, such as weights or a list of pairs."""
    steps = dict.fromkeys(step for trial in study.trials for step in trial.steps)
    files = [file for step in steps for file in step.files()]
    for section in dict.fromkeys(x for t in study.trials for x in (t.data.source, t.split)):
        files += [value for value in vars(section).values() if isinstance(value, Path)]
    others = set(map(_whole, files)) - _data_names(study).keys()
    return public_names(sorted(others))


def _found(name: str, sha256: str, folder: Path, data: object) -> Path:
    """Where it was, if the folder remembers that, or beside the config or the data, or here."""
    earlier = map(Path, texts_in(Saved(folder).trial_settings))
    places = [folder, *([data, data.parent] if isinstance(data, Path) else []), Path()]
    files = [file for file in earlier if file.name == Path(name).name]
    files = [file for file in (*files, *(place / name for place in places)) if file.exists()]
    return min(files, key=lambda file: content_digest(file) != sha256, default=folder / name)


def _plugin_digests(study: Study[Trial]) -> dict[str, str]:
    files = {step.kind.plugin for trial in study.trials for step in trial.steps}
    names = public_names(sorted(filter(None, files)))
    return {name: content_digest(file) for file, name in names.items()}


def _data_digest(study: Study[Trial]) -> str:
    samples = study.datasets.samples
    listed = sorted(digest(faces.names, faces.sides, faces.metadata) for faces in samples)
    return digest(photographs_digest(*samples), earlier_degradation(*samples), listed)[:16]
