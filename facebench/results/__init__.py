"""The results folder: what an experiment writes and a report reads."""
