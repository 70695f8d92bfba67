"""Experiments in face recognition from few, degraded images.

Names are imported on first use, so that the command line starts quickly.
"""

import time
from typing import Any

from facebench import catalog

__version__ = "0.1.0"
_imported_at = time.time()

_ADDRESSES = {
    address.partition(":")[2]: address
    for address in (
        *catalog.SOURCES.values(),
        *catalog.STEPS.values(),
        "api.studies:run",
        "api.models:train",
        "api.evaluation:evaluate",
        "api.models:identify",
        "api.models:degrade",
        "api.plots:plot",
        "data.images:read_image",
        "data.orl:fetch_orl",
        "data.orl:load_orl",
        "errors:FacebenchError",
        "experiment.model_file:load_model",
        "experiment.plugins:register",
    )
}
__all__ = list(_ADDRESSES)


def __getattr__(name: str) -> Any:
    if name not in _ADDRESSES:
        raise AttributeError(f"module 'facebench' has no attribute '{name}'")
    return catalog.imported(_ADDRESSES[name])


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
