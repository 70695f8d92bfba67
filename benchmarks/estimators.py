"""Each estimator's fit and predict, beside the peers that a user would pick.

    python benchmarks/estimators.py [orl3] [orl5] [wide] [tall] [--only TEXT] [--threads N]

Every contender runs in a forked process of its own, with the same number of threads, so that its
peak memory can be read and a slow peer can be cut off. Each cell shows the fastest peer for that
step. The peers' solvers are all exact. Needs Linux and the `offline` and `bench` extras.
"""

import argparse
import multiprocessing
import os
import resource
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import inf
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, Self
from unittest.mock import patch

import cv2
import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits
from timing import best_time, duration, markdown_table

from facebench.data.orl import load_orl
from facebench.methods.eigenfaces import Eigenfaces
from facebench.methods.fisherfaces import Fisherfaces
from facebench.methods.nearest import NearestMean, NearestNeighbor
from facebench.methods.pclda import PhotonCountingLDA
from facebench.methods.svm import SVM

BUDGET = 0.3  # seconds after which a step is not repeated


class Data(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    probes: np.ndarray


def orl(train: int) -> Data:
    with patch("facebench.data.orl.ADDRESSES", ()):  # the offline extra, never a download
        faces = load_orl()
    chosen = np.arange(len(faces.labels)) % 10 < train
    return Data(faces.data[chosen], faces.person[chosen], faces.data[~chosen])


def synthetic(images: int, pixels: int, people: int) -> Data:
    """Grey levels: each person's own pattern, plus noise. There are 200 probes."""
    generator = np.random.default_rng(0)
    patterns = generator.uniform(64, 128, (people, pixels))
    y = np.arange(images) * people // images

    def draw(persons: np.ndarray) -> np.ndarray:
        rows = generator.uniform(0, 127, (len(persons), pixels))
        for row, person in zip(rows, persons, strict=True):
            row += patterns[person]
        return rows.round(out=rows)

    return Data(draw(y), y, draw(generator.integers(people, size=200)))


SETS = {
    "orl3": partial(orl, train=3),
    "orl5": partial(orl, train=5),
    "wide": partial(synthetic, 2400, 32_256, people=40),
    "tall": partial(synthetic, 20_000, 1024, people=1000),
}


class OpenCV:
    """A cv2.face recogniser. Its fit also projects the images, and its predict also matches."""

    def __init__(self, create: Callable[..., Any], *arguments: int) -> None:
        self.create = partial(create, *arguments)

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.model = self.create()
        self.model.train(list(X[:, None]), y.astype(np.int32))
        return self

    def predict(self, X: np.ndarray) -> list[int]:
        return [self.model.predict(row)[0] for row in X[:, None]]


class ChiSquareNeighbor:
    """scikit-learn's compiled chi-square, which its own neighbours do not offer."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.X, self.y = X, y
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.y[additive_chi2_kernel(X, self.X).argmax(axis=1)]


def contests(data: Data) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """A name, our estimator, and its peers."""
    (n, d), c = data.X.shape, len(set(data.y))
    eigen, fisher = cv2.face.EigenFaceRecognizer_create, cv2.face.FisherFaceRecognizer_create
    if n < d:
        pca = partial(PCA, svd_solver="full")
        lda = {"PCA + LDA": make_pipeline(pca(n - c), LDA())}
    else:
        pca = partial(PCA, svd_solver="covariance_eigh")
        lda = {"LDA": LDA(), "eigen LDA": LDA(solver="eigen")}
    yield "Eigenfaces", Eigenfaces(), {"PCA": pca(), "OpenCV": OpenCV(eigen)}
    if n < d:  # ARPACK is exact too, and can find a few components sooner
        peers = {"ARPACK PCA": PCA(c - 1, svd_solver="arpack")}
        if n < 1000:  # these take as long as they did above, where a large set cuts them off
            peers |= {"PCA": pca(c - 1), "OpenCV": OpenCV(eigen, c - 1)}
        yield "Eigenfaces, c-1", Eigenfaces("c-1"), peers
    yield "Fisherfaces", Fisherfaces(), {**lda, "OpenCV": OpenCV(fisher)}
    yield "Pc-LDA", PhotonCountingLDA(), {"our Fisherfaces": Fisherfaces()}
    yield "Nearest mean", NearestMean(), {"NearestCentroid": NearestCentroid()}
    for metric in ("euclidean", "cosine"):
        peer = KNeighborsClassifier(1, algorithm="brute", metric=metric)
        yield f"Neighbour, {metric}", NearestNeighbor(metric), {"KNeighbors": peer}
    yield "Neighbour, chi-square", NearestNeighbor("chi_square"), {"chi2": ChiSquareNeighbor()}
    for kernel in ("linear", "rbf"):
        yield f"SVM, {kernel}", SVM(kernel), {"SVC": SVC(kernel=kernel)}


@dataclass(order=True)
class Time:
    seconds: float
    cut_off: bool
    name: str

    def against(self, ours: "Time") -> tuple[str, str]:
        """The peer's time, and how many times ours it is."""
        if not 1e-5 < self.seconds < inf:  # it has no such step, or never reached it
            return "-", "-"
        more = "> " if self.cut_off else ""
        ratio = self.seconds / ours.seconds
        return f"{more}{duration(self.seconds)} ({self.name})", f"{more}{ratio:.1f}x"


def steps(estimator: Any, data: Data, threads: int, pipe: Connection) -> None:
    cv2.setNumThreads(threads)
    with threadpool_limits(threads):
        pipe.send(best_time(lambda: estimator.fit(data.X, data.y), 15, BUDGET))
        apply = getattr(estimator, "transform", None) or estimator.predict
        pipe.send(best_time(lambda: apply(data.probes), 15, BUDGET))
    pipe.send(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)


def measure(
    name: str, estimator: Any, data: Data, threads: int, ours: list[Time] | None = None
) -> tuple[list[Time], int]:
    """The times of fit and predict, and the peak memory in bytes if both were finished."""
    context = multiprocessing.get_context("fork")
    results, pipe = context.Pipe(duplex=False)
    process = context.Process(target=steps, args=(estimator, data, threads, pipe), daemon=True)
    process.start()
    pipe.close()
    times = [Time(inf, True, name)] * 2
    try:
        for step in range(2):
            limit = patience(ours[step].seconds) if ours else None
            # A call that is faster than the limit may be repeated once the budget is nearly spent.
            if not results.poll(limit and limit + BUDGET):
                times[step] = Time(limit, True, name)
                return times, 0
            times[step] = Time(results.recv(), False, name)
        return times, results.recv()
    finally:
        process.kill()
        process.join()


def patience(ours: float) -> float:
    """Seconds to wait for a peer: long enough to show which is the faster."""
    return max(1.1 * ours, 3.0)


def compare(name: str, only: str, threads: int) -> str:
    data = SETS[name]()
    rows = []
    for method, estimator, peers in contests(data):
        if only.lower() not in method.lower():
            continue
        print(f"{name}: {method}", file=sys.stderr)
        ours, peak = measure("ours", estimator, data, threads)
        theirs = [measure(*peer, data, threads, ours)[0] for peer in peers.items()]
        row = [method]
        for own, *others in zip(ours, *theirs, strict=True):
            row += [duration(own.seconds), *min(others).against(own)]
        rows.append([*row, f"{peak / 1e6:.0f} MB"])
    header = ["Method", "Fit", "Peer", "Speed-up", "Predict", "Peer", "Speed-up", "Peak memory"]
    return (
        f"{name}: {len(data.X):,} x {data.X.shape[1]:,} ({data.X.nbytes / 1e6:.0f} MB), "
        f"{len(set(data.y)):,} people, {len(data.probes)} probes, {threads} thread(s)\n\n"
        f"{markdown_table(header, rows)}\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"of {', '.join(SETS)}; default all")
    parser.add_argument("--only", default="", help="only methods whose name holds this text")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    if unknown := set(arguments.sets) - set(SETS):
        parser.error(f"no set called {', '.join(unknown)}")
    for name in arguments.sets or SETS:
        print(compare(name, arguments.only, arguments.threads), flush=True)


if __name__ == "__main__":
    main()
