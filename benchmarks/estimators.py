"""Each estimator's fit and predict, beside the peers that a user would pick.

    python benchmarks/estimators.py [SET]... [--only TEXT] [--threads N]

Every contender runs in a forked process of its own, so that its peak memory can be read. Needs
Linux and the `offline` and `bench` extras.
"""

import argparse
import multiprocessing
import os
import resource
import sys
from collections.abc import Callable, Iterator
from functools import partial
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
from facebench.imaging.patterns import LBP
from facebench.methods.crc import CRC
from facebench.methods.eigenfaces import Eigenfaces
from facebench.methods.fisherfaces import Fisherfaces
from facebench.methods.nearest import NearestMean, NearestNeighbor
from facebench.methods.pclda import PhotonCountingLDA
from facebench.methods.svm import SVM

BUDGET = 0.15  # seconds after which a step is not repeated
HEADING = """## Estimators

Each contender gets {threads} thread(s) and runs to the end. A cell shows the fastest exact peer for
that step, from scikit-learn and OpenCV. A projection's "predict" is its `transform`. No library has
Pc-LDA, so it meets the peers of Fisherfaces, and CRC meets its formula in NumPy. Where both sides
make the same BLAS call, they tie. `-` marks a step in which the peer does nothing.
"""
HEADER = ["Method", "Fit", "Peer", "Speed-up", "Predict", "Peer", "Speed-up", "Peak memory"]


class Data(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    probes: np.ndarray


def orl(train: int, describe: Callable[[np.ndarray], np.ndarray] = np.asarray) -> Data:
    with patch("facebench.data.orl.ADDRESSES", ()):  # the offline extra, never a download
        faces = load_orl()
    rows = describe(faces.images).reshape(400, -1).astype(np.float64)
    chosen = np.arange(400) % 10 < train
    return Data(rows[chosen], faces.person[chosen], rows[~chosen])


def synthetic(images: int, pixels: int, people: int, probes: int) -> Data:
    """Grey levels: each person's own pattern, plus noise."""
    generator = np.random.default_rng(0)
    patterns = generator.uniform(64, 128, (people, pixels))
    y = np.arange(images) * people // images

    def draw(persons: np.ndarray) -> np.ndarray:
        rows = generator.uniform(0, 127, (len(persons), pixels))
        for row, person in zip(rows, persons, strict=True):
            row += patterns[person]
        return rows.round(out=rows)

    return Data(draw(y), y, draw(generator.integers(people, size=probes)))


SETS = {  # a title, the data, and a word that the methods' names must hold
    "orl3": ("ORL, 3 training images", partial(orl, 3), ""),
    "orl5": ("ORL, 5 training images", partial(orl, 5), ""),
    "lbp": ("LBP histograms of ORL", partial(orl, 5, LBP().transform), "chi-square"),
    "wide": ("The wide set", partial(synthetic, 300, 32_256, people=10, probes=100), ""),
    "tall": ("The tall set", partial(synthetic, 4000, 1024, people=1000, probes=200), ""),
    "crowd": ("Short features, many probes", partial(synthetic, 5000, 100, 1000, 5000), "Ne"),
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


class PlainCRC:
    """The paper's formula, with its projection matrix worked out once."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.X, self.y = X / np.linalg.norm(X, axis=1, keepdims=True), y
        self.coder = np.linalg.solve(self.X @ self.X.T + 1e-3 * np.eye(len(X)), self.X)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        codes, ratios = self.coder @ X.T, []
        for own in self.y == np.unique(self.y)[:, None]:
            residuals = X - codes[own].T @ self.X[own]
            ratios.append(np.vecdot(residuals, residuals) / np.sum(codes[own] ** 2, axis=0))
        return np.argmin(ratios, axis=0)


def contests(data: Data) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """A name, our estimator, and its peers."""
    (n, d), c = data.X.shape, len(set(data.y))
    if n < d:
        eigen, fisher = cv2.face.EigenFaceRecognizer_create, cv2.face.FisherFaceRecognizer_create
        pca = partial(PCA, svd_solver="full")
        yield "Eigenfaces", Eigenfaces(), {"PCA": pca(), "OpenCV": OpenCV(eigen)}
        peers = {"ARPACK PCA": PCA(c - 1, svd_solver="arpack"), "OpenCV": OpenCV(eigen, c - 1)}
        yield "Eigenfaces, c-1", Eigenfaces("c-1"), peers
        lda = {"PCA + LDA": make_pipeline(pca(n - c), LDA()), "OpenCV": OpenCV(fisher)}
    else:  # OpenCV's eigensolver is left out: it takes minutes on a matrix of this size.
        yield "Eigenfaces", Eigenfaces(), {"PCA": PCA(svd_solver="covariance_eigh")}
        lda = {"LDA": LDA()}
    yield "Fisherfaces", Fisherfaces(), lda
    yield "Pc-LDA", PhotonCountingLDA(), lda
    yield "Nearest mean", NearestMean(), {"NearestCentroid": NearestCentroid()}
    for metric in ("euclidean", "cosine"):
        peer = KNeighborsClassifier(1, algorithm="brute", metric=metric)
        yield f"Neighbour, {metric}", NearestNeighbor(metric), {"KNeighbors": peer}
    yield "Neighbour, chi-square", NearestNeighbor("chi_square"), {"chi2": ChiSquareNeighbor()}
    yield "CRC", CRC(), {"NumPy": PlainCRC()}
    for kernel in ("linear", "rbf"):
        yield f"SVM, {kernel}", SVM(kernel), {"SVC": SVC(kernel=kernel)}


class Cost(NamedTuple):
    fit: float  # seconds
    predict: float
    peak: int  # bytes


def measured(estimator: Any, data: Data, threads: int) -> Cost:
    """In a child, which inherits the estimator and the data."""

    def work() -> None:
        cv2.setNumThreads(threads)
        with threadpool_limits(threads):
            fitting = partial(estimator.fit, data.X, data.y)
            # A new process's first fit starts its threads, and must not use up the budget alone.
            fit = best_time(fitting, 1)
            if fit < 1:
                fit = min(fit, best_time(fitting, 15, BUDGET))
            apply = getattr(estimator, "transform", None) or estimator.predict
            predict = best_time(lambda: apply(data.probes), 15, BUDGET)
        pipe.send(Cost(fit, predict, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024))

    context = multiprocessing.get_context("fork")
    results, pipe = context.Pipe(duplex=False)
    process = context.Process(target=work)
    process.start()
    pipe.close()
    cost = results.recv()
    process.join()
    return cost


def cells(ours: float, peers: dict[str, float]) -> list[str]:
    """Our time, the fastest peer's, and their ratio."""
    name = min(peers, key=peers.get)
    if peers[name] < 1e-5:
        return [duration(ours), "-", "-"]
    return [duration(ours), f"{duration(peers[name])} ({name})", f"{peers[name] / ours:.1f}x"]


def compare(key: str, only: str, threads: int) -> str:
    title, make, word = SETS[key]
    data, rows, costs = make(), [], {}
    for method, estimator, peers in contests(data):
        if only.lower() not in method.lower() or word not in method:
            continue
        print(f"{key}: {method}", file=sys.stderr)
        ours = measured(estimator, data, threads)
        for peer in set(peers.values()) - set(costs):
            costs[peer] = measured(peer, data, threads)
        fit = cells(ours.fit, {name: costs[peer].fit for name, peer in peers.items()})
        predict = cells(ours.predict, {name: costs[peer].predict for name, peer in peers.items()})
        rows.append([method, *fit, *predict, f"{ours.peak / 1e6:.0f} MB"])
    return (
        f"### {title}\n\n{len(data.X):,} x {data.X.shape[1]:,} ({data.X.nbytes / 1e6:.0f} MB), "
        f"{len(set(data.y)):,} people, {len(data.probes):,} probes.\n\n"
        f"{markdown_table(HEADER, rows)}\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"of {', '.join(SETS)}; default all")
    parser.add_argument("--only", default="", help="only methods whose name holds this text")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    if unknown := set(arguments.sets) - set(SETS):
        parser.error(f"no set called {', '.join(unknown)}")
    print(HEADING.format(threads=arguments.threads), flush=True)
    for key in arguments.sets or SETS:
        print(compare(key, arguments.only, arguments.threads), flush=True)


if __name__ == "__main__":
    main()
