"""Experiments in face recognition from few, degraded images."""
