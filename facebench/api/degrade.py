"""Writing degraded images."""

from dataclasses import replace

import numpy as np

from facebench.config.config import Config, ConfigLike, DataLike, Settings
from facebench.config.studies import check_splits, only, picked_conditions
from facebench.data.export import check_unused, write_tree
from facebench.data.faces import Faces
from facebench.errors import FacebenchError, blaming_methods
from facebench.model.images import Memory
from facebench.model.intake import tag_of
from facebench.model.plugins import Plugins, load_plugins
from facebench.runner.score import images_of
from facebench.storage import PathLike, user_path
from facebench.study.trials import Datasets


def degrade(
    config: ConfigLike,
    *,
    out: PathLike | None = None,
    data: DataLike | None = None,
    pick: Settings = (),
    settings: Settings = (),
    plugins: Plugins = (),
) -> Faces:
    """The config's test side, or all of `data`, after the `all` and `test` steps.

    With `out`, they are also written there, in a tree that `data` reads. It gets whole photographs
    if those were degraded, and each of a camera's frames.
    """
    load_plugins(plugins)
    opened, datasets = Config.open(config, data, settings), Datasets()
    condition = only(picked_conditions(opened, pick))
    if out is not None:
        folder, source = user_path(out), getattr(condition.data.source, "path", None)
        if source and folder.resolve().is_relative_to(source.resolve()):
            raise FacebenchError(f"{out} is, or lies in, the input {source}; choose another --out")
        check_unused(folder)
    check_splits(opened, [condition], datasets)
    images = images_of(condition, datasets[condition], 0)
    folds = condition.split.divide(images.faces, condition.data.people, images.draw)
    probes = np.sort(np.concatenate([fold.probes for fold in folds]))
    if not len(probes):
        raise FacebenchError("nothing to write: every test image copies a training image")
    degradation = condition.degrade.of_testing(images.faces)
    frames, _ = replace(images.at(probes), memory=Memory()).then(degradation).frames()
    with blaming_methods():
        pixels = np.stack([each.pixels() for each in frames], axis=1)
        faceless = np.stack([each.faceless for each in frames], axis=1)
    tags = tuple(tag_of(step) for _, step in degradation)
    repeated = images.faces.take(probes.repeat(len(frames)))
    degraded = repeated.degraded(np.concatenate(pixels), tags, faceless.ravel())

    def photograph(position: int) -> np.ndarray:
        probe, frame = divmod(position, len(frames))
        return frames[frame].photograph(probes[probe])

    if out is not None:
        write_tree(degraded, user_path(out), photograph if frames[0].is_searched_anew else None)
    return degraded
