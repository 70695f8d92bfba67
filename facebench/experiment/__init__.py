"""From a config to trials, fitted models and scores."""
