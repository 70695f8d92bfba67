"""From a study to scores: jobs, the cache, and where jobs run."""
