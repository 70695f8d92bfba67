"""Leave-one-out for RDA by Friedman's (1989) scheme, vectorised: the baseline of rda.py.

Each class and pooling costs one eigendecomposition. In its basis, holding out a row changes the
ridge and takes a rank-one term from a diagonal matrix, which costs O(p) for each shrinkage.
"""

from collections.abc import Sequence

import numpy as np

CHUNK = 2**16  # numbers in a working array, so that it stays in cache


def friedman_errors(
    X: np.ndarray, y: np.ndarray, poolings: Sequence[float], shrinkages: Sequence[float]
) -> np.ndarray:
    """Error counts, pooling by shrinkage, for regular settings and classes of two rows or more."""
    _, person, counts = np.unique(y, return_inverse=True, return_counts=True)
    (n, p), c = X.shape, len(counts)
    means = np.array([X[person == k].mean(axis=0) for k in range(c)])
    deviations = X - means[person]
    scatters = np.array([deviations[person == k].T @ deviations[person == k] for k in range(c)])
    pooled = scatters.sum(axis=0)
    # Without its row, a scatter loses growth * dd', and the row lies growth * d from its mean.
    growth = (counts / (counts - 1))[person]
    lost_trace = growth * np.vecdot(deviations, deviations)
    shrinkage = np.array(shrinkages)
    step = max(1, CHUNK // (p * len(shrinkage)))

    errors = []
    for pooling in poolings:
        distances = np.empty((c, n, len(shrinkage)))
        for k in range(c):
            if k == 0 or pooling < 1:  # at full pooling the classes share one matrix
                values, vectors = np.linalg.eigh((1 - pooling) * scatters[k] + pooling * pooled)
                rows, centres = X @ vectors, means @ vectors
                d = rows - centres[person]
            own = person == k
            share = np.where(own, 1, pooling)
            ridges = np.outer(values.sum() - share * lost_trace, shrinkage / p)
            diagonals = np.outer(1 - shrinkage, values)
            z = rows - centres[k]
            z[own] *= growth[own, None]

            forms, log_det = np.empty((n, len(shrinkage), 3)), np.empty_like(ridges)
            for start in range(0, n, step):
                part = slice(start, start + step)
                products = np.stack([z[part] ** 2, z[part] * d[part], d[part] ** 2], axis=1)
                eigenvalues = diagonals + ridges[part, :, None]
                log_det[part] = np.log(eigenvalues) @ np.ones(p)
                forms[part] = np.reciprocal(eigenvalues, out=eigenvalues) @ products.mT
            zz, zd, dd = np.moveaxis(forms, -1, 0)

            loss = np.outer(share * growth, 1 - shrinkage)
            pivot = 1 - loss * dd
            count = (counts[k] - own)[:, None]
            weight = (1 - pooling) * count + pooling * (n - 1)
            distances[k] = weight * (zz + loss * zd**2 / pivot) + log_det + np.log(pivot)
            distances[k] -= p * np.log(weight) + 2 * np.log(count)
        errors.append(np.sum(distances.argmin(axis=0) != person[:, None], axis=0))
    return np.array(errors)
