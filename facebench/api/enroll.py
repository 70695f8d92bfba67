"""Adding people to a model, and removing them."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np

from facebench.api.evaluate import loading_like
from facebench.config.config import Config, DataLike, Settings
from facebench.config.trials import read_data
from facebench.data.faces import Faces, Listing
from facebench.data.files import plain_text
from facebench.data.labels import spellings
from facebench.errors import FacebenchError, blaming_methods, first_few
from facebench.model.enroll import enrolled
from facebench.model.file import check_target, one_writer, open_model, save_model
from facebench.model.images import ImageSet
from facebench.model.model import Model
from facebench.model.plugins import Plugins
from facebench.storage import PathLike, user_path

log = logging.getLogger("facebench")


def enroll(
    model: PathLike | Model,
    *,
    data: DataLike | None = None,
    person: str | None = None,
    remove: str | Sequence[str] = (),
    out: PathLike | None = None,
    settings: Settings = (),
    plugins: Plugins = (),
) -> Model:
    """The model without the people in `remove`, and with those in `data`. It is saved to any `out`.

    With `person`, all of `data` shows that one person.
    """
    names = [remove] if isinstance(remove, str) else remove
    removed = [plain_text(str(name)) for name in names]
    if data is None and not removed:
        raise FacebenchError("enroll needs --data or --remove")
    if person is not None and (data is None or not person.strip()):
        raise FacebenchError("--person needs a name, and --data with that person's images")
    target = None if out is None else user_path(out)
    if target:
        check_target(target)
    with one_writer(target) if target and target.exists() else nullcontext():
        before = open_model(model, plugins)
        added = None if data is None else _loaded(before, data, person, removed, settings)
        with blaming_methods():
            after = enrolled(before, added, removed)
        if target:
            save_model(after, target, _any_image(after))
    if removed:
        log.info("%s", _what_remains(before, removed))
    log.info("%s", after.outlook())
    return after


def _loaded(
    model: Model, data: DataLike, person: str | None, removed: list[str], settings: Settings
) -> Faces:
    defaults = loading_like(model, has_config=False, is_path=isinstance(data, PathLike))
    if person is not None and isinstance(data, PathLike):
        defaults["data.per_person"] = 1  # The files then need not say who is who.
    config = Config.open({}, data, settings).with_defaults(defaults)
    source = read_data(config.sections()["data"]).source
    try:
        found = source.find()._replace(model_scale=model.intake.preparation.scale)
    except FacebenchError as error:
        hint = "" if person else ". If all of the images show one person, give --person NAME"
        raise FacebenchError(f"{error}{hint}") from None
    faces = source.load(_to_enrol, found)
    if model.intake.restore and model.intake.preparation.align:
        faces.photographs = source.photographs(found.take(np.flatnonzero(_to_enrol(found.listing))))
    if person is not None:
        faces = faces.with_labels([plain_text(person)] * len(faces))
    known = [name for name in model.people if name not in removed]
    spelling = spellings(faces.people, getattr(source, "lookalikes", "refuse"), known)
    if any(old != new for old, new in spelling.items()):
        faces = faces.with_labels([spelling[label] for label in faces.labels.tolist()])
    log.info("Loaded %s.", faces.describe())
    return faces


def _to_enrol(images: Listing) -> np.ndarray:
    """Data that has sides gives its gallery or, without one, its training side."""
    for side in ("gallery", "train"):
        if images.sides is not None and side in images.sides:
            return images.sides == side
    return np.ones(len(images), bool)


def _any_image(model: Model) -> ImageSet:
    """To check the saved file by, since there may be no photograph at hand."""
    width, height = model.size
    levels = np.random.default_rng(0).uniform(0, 255, (1, height, width))
    return ImageSet.of(Faces(levels, ["nobody"], preparation=model.intake.preparation))


def _what_remains(model: Model, removed: list[str]) -> str:
    note = f"Removed the templates, name and image records of {first_few(removed)}."
    learnt = (link.step.kind.name for expert in model.experts for link in expert.embedding.learnt)
    if kinds := first_few(dict.fromkeys(learnt)):
        note += (
            f" If they were trained on, the features that {kinds} learnt still reflect their "
            "images, enough to estimate their template; only training again changes that."
        )
    if model.intake.preparation.align or any(
        step.kind.name in ("sface", "onnx") for step in model.steps
    ):
        note += " `facebench cache --clear` deletes cached crops and embeddings."
    return note
