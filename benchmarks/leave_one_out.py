"""Time leave-one-out runs that share work between folds, beside a refit for every fold."""

import argparse
import time
from collections.abc import Iterator
from contextlib import suppress
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits
from timing import duration, markdown_table

import facebench as fb
from facebench.model.leave_one_out import LeftOut
from facebench.model.model import Model

HEADING = """## Leave-one-out splits

`facebench.run` on one thread, beside the same run with every fold fitted anew. Both are stopped
after a few folds, whose scores must agree. Times are for one fold, from fitting to scoring; a split
has as many folds as images. The work that all folds share is left out.
"""
HEADER = ("Images", "Model", "Refitted", "Derived", "Ratio")
MODELS = {
    "Eigenfaces, c-1": {"features": {"kind": "eigenfaces", "n_components": "c-1"}},
    "Fisherfaces": {"features": "fisherfaces"},
    "Pc-LDA": {"features": "pclda"},
    "Neighbour on pixels": {"classifier": "nearest_neighbor"},
}


def data_sets() -> Iterator[tuple[str, fb.Faces]]:
    with patch("facebench.data.orl.ADDRESSES", ()):  # the offline extra, never a download
        orl = fb.load_orl()
    yield "ORL, 400 of 92x112", orl
    # Each face, its mirror image, and both upside down, under noise of their own.
    turned = np.concatenate([np.flip(orl.images, axes) for axes in [(), 2, 1, (1, 2)]])
    noisy = np.random.default_rng(0).normal(turned, 5).clip(0, 255).astype(np.uint8)
    yield "1,600 of 92x112", fb.Faces(noisy, np.tile(orl.labels, 4))
    yield "1,600 of 31x38", fb.Faces(noisy[:, ::3, ::3], np.tile(orl.labels, 4))


def first_folds(faces: fb.Faces, model: dict, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The scores of the first folds, and the seconds that each but the very first took."""
    ends, given, scores = [], [], Model.scores

    def recorded(self: Model, images: object) -> np.ndarray:
        given.append(scores(self, images))
        ends.append(time.perf_counter())
        if len(ends) == count:
            raise KeyboardInterrupt
        return given[-1]

    config = {"split": "leave_one_out", "model": {"classifier": "nearest_mean"} | model}
    with patch.object(Model, "scores", recorded), suppress(KeyboardInterrupt):
        fb.run(config, data=faces, cache=False)
    return np.concatenate(given), np.diff(ends)


def row(faces: fb.Faces, model: dict) -> list[str]:
    scores, times = first_folds(faces, model, 6)
    with patch.object(LeftOut, "of", return_value=None):
        expected, refit_times = first_folds(faces, model, 3)
    np.testing.assert_allclose(scores[:3], expected, rtol=1e-6)
    refitted, derived = refit_times.min(), times.min()
    return [duration(refitted), duration(derived), f"{refitted / derived:.1f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="time the sets whose names hold this text")
    only = parser.parse_args().only
    with threadpool_limits(1):
        rows = [
            [title, name, *row(faces, model)]
            for title, faces in data_sets()
            for name, model in MODELS.items()
            if only in title
        ]
    print(HEADING)
    print(markdown_table(HEADER, rows), end="\n\n")


if __name__ == "__main__":
    main()
