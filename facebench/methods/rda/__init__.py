"""Regularised discriminant analysis (Friedman, 1989), as Pima and Aladjem (2004) apply it.

Friedman's leave-one-out takes an eigendecomposition for each class and pooling, and works out every
distance. Here one eigendecomposition serves all small classes over the whole grid, and most
distances are only bounded. The model is in classifiers.py, and the derivation has numbered steps:

    statistics.py    1 to 3      once for the data
    covariances.py   4           for many settings at once
    solvers.py       5 to 8
    downdates.py     9 to 12     for each held-out group
    holdout.py       13

A setting costs about n^2 s multiplications, for n rows of c classes on s axes, and only n c s when
its pooling or shrinkage is 1. With classes of more than s rows, all the settings that share a
pooling cost n c s^2 together.
"""

from facebench.methods.rda.classifiers import RDA, RDACV

__all__ = ["RDA", "RDACV"]
