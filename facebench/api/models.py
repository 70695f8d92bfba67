"""Training one model, naming faces with it, and writing degraded images."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from facebench.api.choices import choices, first_repeat, of_testing, of_training, only
from facebench.api.inputs import Datasets, PathLike, Settings, open_config
from facebench.data.faces import Faces
from facebench.data.images import read_image
from facebench.data.tree import check_unused, write_tree
from facebench.errors import FacebenchError
from facebench.experiment.model import Model
from facebench.experiment.model_file import check_target, load_model, save_model
from facebench.experiment.plugins import Plugins, blaming_methods
from facebench.experiment.training import Training
from facebench.experiment.workers import threads_for
from facebench.files import user_path
from facebench.parameters import Count, converted
from facebench.progress import progress

BATCH = 256


def train(
    config: PathLike,
    *,
    out: PathLike | None = None,
    data: PathLike | None = None,
    pick: Settings = (),
    settings: Settings = (),
    plugins: Plugins = (),
) -> Model:
    """Fit the config's model to its training side, or to all of `data`, and save it to `out`."""
    trial = only(choices(open_config(config, data, settings, plugins), pick, of_training, "model"))
    if out is not None:
        check_target(user_path(out))
    views, folds = first_repeat(trial, Datasets())
    if len(folds) > 1:
        raise FacebenchError("this split has many training sides; use --data, or another split")
    if len(views.faces.people) < 2:
        raise FacebenchError(f"the only person is '{views.faces.people[0]}'; at least 2 are needed")
    training = Training(views, folds[0].train, trial.degrade.of_training, trial.model.recipes)
    with threads_for(views.faces), blaming_methods():
        fit = training.fit(trial.model)
    model = Model.of(fit, getattr(trial.data.source, "size", None))
    if out is not None:
        save_model(
            model, user_path(out), views.stacked(training.images[:8], training.degradation, [()])
        )
    return model


def identify(
    model: PathLike | Model,
    images: PathLike | Sequence[PathLike],
    *,
    top: int = 3,
    plugins: Plugins = (),
) -> pd.DataFrame:
    """The `top` matches for each image file: image, rank, person and score."""
    model = model if isinstance(model, Model) else load_model(model, plugins)
    paths = [str(path) for path in ([images] if isinstance(images, PathLike) else images)]
    top, rows = converted(top, Count, "top"), []
    with progress(None, "Identifying", "image", len(paths)) as bar:
        for start in range(0, len(paths), BATCH):
            batch = paths[start : start + BATCH]
            conformed = [model.conformed(read_image(path), path) for path in batch]
            with blaming_methods():
                matrix = model.scores(conformed)
            for path, scores in zip(batch, matrix, strict=True):
                best = enumerate(np.argsort(-scores, kind="stable")[:top], start=1)
                rows += [(path, rank, model.people[i], scores[i]) for rank, i in best]
            bar.update(len(batch))
    return pd.DataFrame(rows, columns=["image", "rank", "person", "score"])


def degrade(
    config: PathLike,
    *,
    out: PathLike,
    data: PathLike | None = None,
    pick: Settings = (),
    settings: Settings = (),
    plugins: Plugins = (),
) -> Faces:
    """Write the config's test side, or all of `data`, after the `all` and `test` steps."""
    trial = only(choices(open_config(config, data, settings, plugins), pick, of_testing))
    folder, source = user_path(out), getattr(trial.data.source, "path", None)
    if source and folder.resolve().is_relative_to(source.resolve()):
        raise FacebenchError(f"{folder} is, or lies in, the input {source}; choose another --out")
    check_unused(folder)
    views, folds = first_repeat(trial, Datasets())
    test = np.sort(np.concatenate([fold.test for fold in folds]))
    if not len(test):
        raise FacebenchError("nothing to write: every test image equals a training image")
    with blaming_methods():
        images = views.stacked(test, trial.degrade.of_testing, [()])
    degraded = Faces(images, views.faces.labels[test], views.faces.names[test])
    write_tree(degraded, folder)
    return degraded
