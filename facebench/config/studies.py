"""From a config to a study that is checked before any work, or to one trial picked from it."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from facebench.config import sweep
from facebench.config.config import Config, Settings, assignments
from facebench.config.questions import read_questions
from facebench.config.sweep import Labelling
from facebench.config.trials import read_conditions, read_trials, swept_part
from facebench.config.yaml import node_of, parsed
from facebench.data.matrix import Vectors
from facebench.errors import FacebenchError, first_few
from facebench.model.pairs import check_compares, learns
from facebench.model.steps import Role, Step
from facebench.protocols.pairs import Pairs
from facebench.protocols.splits import Everything
from facebench.study.layout import matches, varying
from facebench.study.study import Planned, PlannedScope, Study
from facebench.study.trials import Condition, Datasets, Trial

log = logging.getLogger("facebench")

_CHOOSING_A_SPLIT = ("split", "split.kind", "split.train", "split.folds")


def read_study(config: Config) -> Study[Trial]:
    datasets, trials = Datasets(), read_trials(config)
    if _follows_listed_sides(config, trials[0], datasets):
        log.info("Using the data's own training and test sides; --set split=... overrides it.")
        config = config.with_defaults({"split": "listed"})
        trials = read_trials(config)
    _check_models_for_pairs(config, trials, datasets)
    _check_steps_for_vectors(config, trials)
    return study_of(config, trials, list(sweep.columns(swept_part(config.document))), datasets)


def study_of(
    config: Config, trials: list[Planned], columns: Sequence[str], datasets: Datasets
) -> Study[Planned]:
    if "by" in config.sections():  # which needs the folds
        check_splits(config, trials, datasets)
    return Study(trials, datasets, read_questions(config, PlannedScope(trials, columns, datasets)))


def check_splits(config: Config, trials: Sequence[Condition], datasets: Datasets) -> None:
    """Refuse a split that the data cannot give."""
    sections = config.sections()
    for trial in {(each.data, each.split): each for each in trials}.values():
        listing = datasets.listing(trial.data.source)
        too_many = (trial.data.people or 0) > len(listing.people)
        with sections["data" if too_many or "split" not in sections else "split"].blamed():
            trial.split.uses(listing, trial.data.people)
    for trial in (each for each in trials if each.split.compares_pairs):
        if trial.split.tracks or any(
            s.parameters.get("frames", 1) > 1 for s in trial.degrade.steps if s.kind.is_built_in
        ):
            raise sections["split"].error("pairs compare single images, and not tracks or frames")
    if len({trial.split.compares_pairs for trial in trials}) > 1:
        raise sections["split"].error("pairs have other measures than other splits; run them apart")


def _check_models_for_pairs(config: Config, trials: Sequence[Trial], datasets: Datasets) -> None:
    sections = config.sections()
    with sections["model"].blamed():
        for model in {trial.model for trial in trials if trial.split.compares_pairs}:
            for recipe in model.recipes:
                check_compares(recipe.classifier)
    learning = {(trial.data.source, trial.split) for trial in trials if learns(trial.model)}
    for source, split in learning:
        if isinstance(split, Pairs):
            listing = datasets.listing(source)
            with sections["split"].blamed():
                split.check_for_learning(listing)


def _check_steps_for_vectors(config: Config, trials: Sequence[Trial]) -> None:
    """An image operation would take a vector for a row of grey levels, and blur or clip it."""
    for trial in (each for each in trials if isinstance(each.data.source, Vectors)):
        for section, steps in (("degrade", trial.degrade.steps), ("model", trial.model.steps)):
            if names := sorted({step.kind.name for step in steps if _needs_images(step)}):
                raise config.sections()[section].error(
                    f"'{names[0]}' works on images, and the data holds vectors"
                )


def _needs_images(step: Step) -> bool:
    """A plug-in may be meant for vectors."""
    return step.kind.is_built_in and step.kind.roles.isdisjoint([Role.TRANSFORMER, Role.CLASSIFIER])


def _follows_listed_sides(config: Config, trial: Trial, datasets: Datasets) -> bool:
    """A split that was written for other data must not train on this data's test images."""
    if config.data is None or config.sets(*_CHOOSING_A_SPLIT) or trial.split.is_stated:
        return False
    return datasets.listing(trial.data.source).sides is not None


def picked_training(config: Config, picks: Settings) -> Trial:
    """The one trial that `picks` leave, if test conditions do not count."""

    def relevant(trial: Trial) -> Trial:
        return replace(trial, degrade=trial.degrade._replace(test=()), repeats=1)

    return only(_picked(read_trials(config, _split_for(config)), picks, relevant))


def picked_conditions(config: Config, picks: Settings) -> list[Condition]:
    """The test conditions that `picks` leave."""

    def relevant(condition: Condition) -> Condition:
        return replace(condition, degrade=condition.degrade._replace(train=()), repeats=1)

    return _picked(read_conditions(config, _split_for(config)), picks, relevant)


def only(trials: list[Planned]) -> Planned:
    if len(trials) > 1:
        labelling = Labelling([trial.labels for trial in trials])
        choices = (
            f"\n  --pick {column}=...  one of {first_few(labelling.labels[column], 20)}"
            for column in varying(labelling.rows, list(labelling.labels))
        )
        raise FacebenchError(f"the config has {len(trials)} choices; pick one:{''.join(choices)}")
    return trials[0]


def _split_for(config: Config) -> Everything | None:
    """Other data is used whole, unless the config's split goes by what the data states."""
    if config.data is None:
        return None
    if "split" in config.sections() and read_conditions(config)[0].split.is_stated:
        return None
    has_split = "split" in config.sections()
    return Everything(tracks=read_conditions(config)[0].split.tracks if has_split else None)


def _picked(
    trials: list[Planned], picks: Settings, relevant: Callable[[Planned], Planned]
) -> list[Planned]:
    """The trials that `picks` leave, merged where they differ in nothing `relevant`."""
    labelling = Labelling([trial.labels for trial in trials])
    wanted = labelling.selection(node_of(_as_values(picks, labelling), "--pick"))
    left = [trial for trial in trials if matches(trial.labels, wanted, strictly=True)]
    groups = defaultdict(list)
    for trial in left or [trial for trial in trials if matches(trial.labels, wanted)]:
        groups[relevant(trial)].append(trial.labels)
    if not groups:
        raise FacebenchError("--pick: no trial has all of these labels")
    merged = []
    for trial, rows in groups.items():
        mixed = varying(rows, list(labelling.labels))
        merged.append(replace(trial, labels={c: v for c, v in rows[0].items() if c not in mixed}))
    return merged


def _as_values(picks: Settings, labelling: Labelling) -> Mapping[str, object]:
    if isinstance(picks, Mapping):
        return picks
    # A label is taken as typed or else, like 1e5, as the config would read it.
    return {
        column: label if label in labelling.labels.get(column, ()) else parsed(label, "--pick")
        for column, label in assignments(picks, "--pick", "COLUMN=VALUE")
    }
