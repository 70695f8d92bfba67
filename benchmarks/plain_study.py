"""pclda_blur as one would script it with scikit-learn and scipy: a peer for `facebench run`.

scikit-learn has no Pc-LDA, so its ridge-like neighbour, shrinkage LDA after PCA, stands in. The
script prints error rates and draws one figure; it has no intervals, tests or report.
Usage: plain_study.py ORL_FOLDER KERNELS.npz OUT_FOLDER
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.pipeline import make_pipeline

folder, kernels, out = map(Path, sys.argv[1:])
files = [[folder / f"s{who}/{n}.pgm" for n in range(1, 11)] for who in range(1, 41)]
images = np.array([[np.asarray(Image.open(file), float) for file in row] for row in files])
probes = {"none": images[:, 3:]} | {
    name: ndimage.convolve(images[:, 3:], kernel, mode="nearest", axes=(2, 3))
    for name, kernel in np.load(kernels).items()
}
rows = []
for people in (20, 40):
    train, labels = images[:people, :3].reshape(3 * people, -1), np.repeat(range(people), 3)
    methods = {
        "shrinkage LDA": make_pipeline(PCA(), LDA(solver="eigen", shrinkage=0.1)),
        "Fisherfaces": make_pipeline(PCA(2 * people), LDA()),
        "Eigenfaces": PCA(people - 1),
    }
    for name, method in methods.items():
        means = method.fit_transform(train, labels).reshape(people, 3, -1).mean(axis=1)
        for blur, test in probes.items():
            features = method.transform(test[:people].reshape(7 * people, -1))
            decided = cosine_similarity(features, means).argmax(axis=1)
            rows.append((people, blur, name, np.mean(decided != np.repeat(range(people), 7))))
table = pd.DataFrame(rows, columns=["people", "blur", "features", "error"])
print(table)
table.to_csv(out / "results.csv")
table.pivot_table("error", ["people", "blur"], "features").plot.bar()
for suffix in ("png", "pdf"):
    plt.savefig(out / f"errors.{suffix}")
