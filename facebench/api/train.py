"""Training one model."""

import logging

import numpy as np

from facebench.config.config import Config, ConfigLike, DataLike, Settings
from facebench.config.studies import check_splits, picked_training
from facebench.errors import FacebenchError, blaming_methods, first_few
from facebench.model.file import check_target, one_writer, save_model
from facebench.model.images import Memory
from facebench.model.matcher import check_network
from facebench.model.model import Model
from facebench.model.pairs import learns
from facebench.model.plugins import Plugins, load_plugins
from facebench.protocols.splits import only_person
from facebench.runner.executors import threads_for
from facebench.runner.score import images_of, trainer_of
from facebench.storage import PathLike, user_path
from facebench.study.trials import Datasets

log = logging.getLogger("facebench")

CHECKED_IMAGES = 8  # A saved model must give these the same scores.


def train(
    config: ConfigLike,
    *,
    out: PathLike | None = None,
    data: DataLike | None = None,
    pick: Settings = (),
    settings: Settings = (),
    plugins: Plugins = (),
) -> Model:
    """Fit the config's model to its training side, or to `data`, and save it to `out` if given."""
    load_plugins(plugins)
    opened, datasets = Config.open(config, data, settings), Datasets()
    trial = picked_training(opened, pick)
    if out is not None:
        check_target(user_path(out))
    if trial.split.compares_pairs:
        raise FacebenchError("pairs have no one training side; train with another config")
    check_splits(opened, [trial], datasets)
    images = images_of(trial, datasets[trial], 0, Memory())
    if trial.split.fold_count(images.faces, trial.data.people) > 1:
        raise FacebenchError("this split has many training sides; use --data, or another split")
    (fold,) = trial.split.divide(images.faces, trial.data.people, images.draw)
    people = images.at(np.union1d(fold.train, fold.gallery)).people
    if not people or (len(people) == 1 and learns(trial.model)):
        raise only_person(first_few(people))
    with threads_for(images.faces), blaming_methods():
        trainer = trainer_of(trial, images, fold, trial.model.recipes)
        model = trainer.with_thresholds(trial.model, trainer.fit(trial.model))
        for expert in model.experts:
            check_network(expert, trainer.images.at(trainer.fold.gallery))
    log.info("%s", model.outlook())
    if out is not None:
        with one_writer(user_path(out), always=False):
            save_model(
                model, user_path(out), trainer.images.at(trainer.fold.gallery[:CHECKED_IMAGES])
            )
    return model
