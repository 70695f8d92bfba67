"""The frames of a video file. Reading them needs the `photos` extra."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np

from facebench.errors import FacebenchError
from facebench.networks.download import opencv

SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".3gp")


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def frames_of(path: Path, most: int) -> Iterator[np.ndarray]:
    """At most so many RGB frames, at even steps through the video."""
    if not path.is_file():
        raise FacebenchError(f"there is no video file at {path}")
    with opencv() as cv2:
        video = cv2.VideoCapture(str(path.resolve()))
    try:
        step = max(1, -(-int(video.get(cv2.CAP_PROP_FRAME_COUNT)) // most))
        for number in count():
            if number == step * most or not video.grab():
                break
            if number % step == 0:
                yield cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2RGB)
    finally:
        video.release()
    if number == 0:
        raise FacebenchError(f"cannot read the video {path}: it is damaged, or has no frames")
