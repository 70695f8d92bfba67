"""Projections and classifiers, as scikit-learn estimators: arrays in, arrays out."""
