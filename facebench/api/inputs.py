"""What the commands take in: a config, settings and data."""

import json
import logging
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

from facebench.data.faces import Faces
from facebench.experiment.config import Config
from facebench.experiment.job import Dataset
from facebench.experiment.plugins import Plugins, load_plugins

log = logging.getLogger("facebench")

PathLike = str | Path
Settings = Mapping[str, Any] | Sequence[str]  # a value for each key, or KEY=VALUE texts


class Datasets(dict[Hashable, Dataset]):
    """Each source, loaded when first asked for."""

    def __missing__(self, source: Any) -> Dataset:
        dataset = self[source] = source.load() if hasattr(source, "load") else source
        if isinstance(dataset, Faces):
            log.info("Loaded %s.", dataset.describe())
        return dataset


def open_config(
    config: PathLike | None, data: PathLike | None, settings: Settings, plugins: Plugins
) -> Config:
    load_plugins(plugins)
    return Config.find(config, data, as_texts(settings))


def as_texts(settings: Settings) -> list[str]:
    if isinstance(settings, Mapping):
        return [f"{key}={_as_yaml(value)}" for key, value in settings.items()]
    return [settings] if isinstance(settings, str) else list(settings)


def _as_yaml(value: Any) -> str:
    def plain(other: Any) -> Any:
        return other.tolist() if hasattr(other, "tolist") else str(other)

    return json.dumps(value, ensure_ascii=False, default=plain)
