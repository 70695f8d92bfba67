"""Getting what a network needs to run: the `photos` extra's libraries, and published files."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import NamedTuple

from facebench.digests import content_digest
from facebench.errors import FacebenchError
from facebench.storage import cache_folder, replacing

log = logging.getLogger("facebench")

OLDEST_OPENCV = 5

_one_at_a_time = RLock()


class NetworkUnavailable(FacebenchError):
    """A library, a network's file or its settings are wrong, so no image can be processed."""


class Published(NamedTuple):
    repository: str  # on the Hugging Face hub
    name: str
    sha256: str


YUNET = Published(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
)
SFACE = Published(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)


def from_extra(module: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise NetworkUnavailable(
            f"data.align, sface and onnx need the photos extra ({error}); "
            "pip install 'facebench[photos]' or, in a checkout, pip install '.[photos]'"
        ) from None


@contextmanager
def opencv() -> Iterator[ModuleType]:
    """OpenCV, for one thread at a time, since a network holds its input. Its log is silenced."""
    cv2 = from_extra("cv2")
    if int(cv2.__version__.partition(".")[0]) < OLDEST_OPENCV:
        raise NetworkUnavailable(
            f"networks need OpenCV {OLDEST_OPENCV}, but Python imports OpenCV {cv2.__version__}. "
            "Its packages overwrite one another: uninstall every opencv-* package, and then "
            "install the photos extra again"
        )
    with _one_at_a_time:
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        try:
            yield cv2
        finally:
            cv2.utils.logging.setLogLevel(level)


def network_file(network: Published) -> Path:
    """The verified file: the one in FACEBENCH_MODELS, or else our copy of the hub's."""
    if chosen := os.environ.get("FACEBENCH_MODELS"):
        folder = Path(chosen).expanduser()
        if not folder.is_dir():
            raise NetworkUnavailable(f"FACEBENCH_MODELS is {chosen}, which is not a folder")
        if (folder / network.name).exists():
            return _verified(folder / network.name, network)
    kept = cache_folder() / "networks" / network.name
    if content_digest(kept) != network.sha256:
        log.info("Fetching %s from the Hugging Face hub.", network.name)
        fetched = _from_hub(network, afresh=False)
        if content_digest(fetched) != network.sha256:  # The hub's cache may hold a damaged copy.
            fetched = _verified(_from_hub(network, afresh=True), network)
        with replacing(kept) as scratch:
            shutil.copyfile(fetched, scratch)
    return kept


def _verified(path: Path, network: Published) -> Path:
    if (found := content_digest(path)) != network.sha256:
        raise NetworkUnavailable(
            f"{path} is cut off, or is another network: its SHA-256 checksum is {found}, "
            f"not {network.sha256}. {_way_out(network)}"
        )
    return path


def _from_hub(network: Published, afresh: bool) -> Path:
    """Through the hub's own cache, which `hf download` fills and HF_HUB_OFFLINE keeps to."""
    hub = from_extra("huggingface_hub")
    try:
        return Path(hub.hf_hub_download(network.repository, network.name, force_download=afresh))
    except Exception as error:  # The hub's client lets its HTTP library's errors through.
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise NetworkUnavailable(
            f"cannot download {network.name} ({cause}). {_way_out(network)}"
        ) from None


def _way_out(network: Published) -> str:
    return (
        f"Get the file from {network.repository} on the Hugging Face hub, "
        "put it in a folder, and set FACEBENCH_MODELS to that folder"
    )
