"""Getting what a network needs to run: the `photos` extra's libraries, and published files."""

import logging
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from importlib import import_module
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any, NamedTuple, TypeVar
from warnings import catch_warnings

from facebench.digests import content_digest
from facebench.errors import FacebenchError
from facebench.storage import cache_folder, replacing

log = logging.getLogger("facebench")

OLDEST_OPENCV = 5

FEWEST_SHARED, MOST_THREADS = 8, 8

Result = TypeVar("Result")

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
    """OpenCV, with its log silenced."""
    cv2 = from_extra("cv2")
    if int(cv2.__version__.partition(".")[0]) < OLDEST_OPENCV:
        raise NetworkUnavailable(
            f"networks need OpenCV {OLDEST_OPENCV}, but Python imports OpenCV {cv2.__version__}. "
            "Its packages overwrite one another: uninstall every opencv-* package, and then "
            "install the photos extra again"
        )
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        yield cv2
    finally:
        cv2.utils.logging.setLogLevel(level)


@contextmanager
def borrowed(copies: list[Any], make: Callable[[], Any]) -> Iterator[Any]:
    """One of a network's idle `copies`, or a new one. It holds its input, so none is shared."""
    try:
        network = copies.pop()
    except IndexError:
        with _one_at_a_time:  # It may have to be downloaded.
            network = make()
    yield network
    copies.append(network)


def in_threads(function: Callable[..., Result], *arguments: Sequence[Any]) -> list[Result]:
    """As `map`, on the cores that OpenCV may use.

    Its networks are small, so a core for each image is much quicker than all of them for one.
    """
    # While the cache has every answer, OpenCV is not even imported.
    cv2 = sys.modules.get("cv2")
    if cv2 is None or (cores := cv2.getNumThreads()) == 1 or len(arguments[0]) < FEWEST_SHARED:
        return list(map(function, *arguments))
    with opencv():
        cv2.setNumThreads(1)
        try:
            # Decoding changes the warning filters for a while, which threads would mix up.
            with catch_warnings(), ThreadPoolExecutor(min(cores, MOST_THREADS)) as pool:
                calls = [
                    pool.submit(copy_context().run, function, *each)
                    for each in zip(*arguments, strict=True)
                ]
                return [call.result() for call in calls]
        finally:
            cv2.setNumThreads(cores)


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
