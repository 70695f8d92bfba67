"""Time RDACV's 5 x 5 leave-one-out grid beside Friedman's scheme, on PCA features.

Both run in this process with the same BLAS threads, and must give the same error counts.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np
from friedman import friedman_errors
from threadpoolctl import threadpool_limits
from timing import best_time, duration, markdown_table

from facebench.data.matrix import Matrix
from facebench.data.orl import load_orl
from facebench.methods.eigenfaces import Eigenfaces
from facebench.methods.rda.classifiers import DEFAULT_GRID, RDACV

PAPER_DIMENSIONS = (*range(10, 200, 10), 199)
FEW_DIMENSIONS = (10, 40, 100, 200)
HEADING = """## RDA selection

`RDACV` counts leave-one-out errors on the 5 x 5 grid, beside a vectorised form of Friedman's
scheme. Both get {threads} thread(s), and must give the same counts. A time is the sum over
the dimensions.
"""
HEADER = ("Training set", "Images", "PCA dimensions", "Friedman", "RDACV", "Ratio", "Least ratio")


def cases(yale_b: Path | None) -> Iterator[tuple[str, np.ndarray, np.ndarray, Sequence[int]]]:
    """A name, images, labels and the dimensions to sweep."""
    with patch("facebench.data.orl.ADDRESSES", ()):  # the offline extra, never a download
        orl = load_orl((48, 48))
    images, person, place = orl.images, orl.person, np.arange(400) % 10
    yield "ORL, 5 a person", images[place < 5], person[place < 5], PAPER_DIMENSIONS
    yield "ORL, 3 a person", images[place < 3], person[place < 3], (10, 40, 80, 119)
    mirrored = np.concatenate([images, images[..., ::-1]])
    yield "ORL and mirror images, 20 a person", mirrored, np.tile(person, 2), FEW_DIMENSIONS
    unequal = place < 2 + person % 9
    yield "ORL, 2 to 10 a person", images[unequal], person[unequal], FEW_DIMENSIONS
    yield "Gaussians, 38 classes of 64", *gaussians(38, 64), (10, 40, 100)
    yield "Gaussians, 3 classes of 400", *gaussians(3, 400), FEW_DIMENSIONS
    yield "Gaussians, 2 classes of 1,000", *gaussians(2, 1000), (2, 6, 20)
    yield "Gaussians, 3 classes of 13", *gaussians(3, 13), (2, 6, 20)
    if yale_b:
        yale = Matrix(yale_b).load()
        yield "Extended Yale B", yale.images, yale.person, FEW_DIMENSIONS


def gaussians(classes: int, each: int) -> tuple[np.ndarray, np.ndarray]:
    """Overlapping classes in 200 dimensions. As in faces, a few directions vary the most."""
    generator = np.random.default_rng(0)
    y = np.repeat(np.arange(classes), each)
    centres = generator.normal(0, 0.3, (classes, 200))
    spreads = generator.uniform(0.8, 1.2, (classes, 200))
    return generator.normal(centres[y], spreads[y]) / np.sqrt(np.arange(1, 201)), y


def both_times(X: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    counts = []
    baseline = best_time(
        lambda: counts.append(friedman_errors(X, y, DEFAULT_GRID, DEFAULT_GRID)), budget=0.1
    )
    ours = best_time(lambda: counts.append(RDACV().fit(X, y).loo_errors_), budget=0.1)
    np.testing.assert_array_equal(counts[-1], counts[0])
    return baseline, ours


def row(name: str, images: np.ndarray, y: np.ndarray, dimensions: Sequence[int]) -> list[object]:
    features = Eigenfaces(max(dimensions)).fit_transform(images)
    baseline, ours = np.transpose([both_times(features[:, :p].copy(), y) for p in dimensions])
    listed = dimensions if len(dimensions) <= 4 else [*dimensions[:2], "...", dimensions[-1]]
    ratios = baseline / ours
    return [
        name,
        len(y),
        ", ".join(map(str, listed)),
        duration(baseline.sum()),
        duration(ours.sum()),
        f"{baseline.sum() / ours.sum():.1f}x",
        f"{ratios.min():.1f}x at {dimensions[ratios.argmin()]}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yale_b", nargs="?", type=Path, help="the path of YaleB_32x32.mat")
    parser.add_argument("--threads", type=int, default=1, help="BLAS threads (default 1)")
    parser.add_argument("--only", default="", help="time the sets whose names hold this text")
    arguments = parser.parse_args()
    with threadpool_limits(arguments.threads):
        rows = [row(*case) for case in cases(arguments.yale_b) if arguments.only in case[0]]
    print(HEADING.format(threads=arguments.threads))
    print(markdown_table(HEADER, rows), end="\n\n")


if __name__ == "__main__":
    main()
