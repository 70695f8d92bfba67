"""Quicker starts for the processes that are ours: the command line and its children."""

import gc
import importlib
import os
import sys
from types import ModuleType
from typing import Any


def start_quickly() -> None:
    # Searching the libraries' own objects for garbage would slow every short run.
    gc.set_threshold(50_000)
    # OpenBLAS's idle threads spin for 2^this cycles. By default they keep other work off the cores.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "22")
    # scikit-learn spends half of its own import on this module, which few estimators then use.
    sys.modules.setdefault("scipy.stats", _Deferred("scipy.stats"))


class _Deferred(ModuleType):
    """Stands in for a module until something in it is asked for."""

    def __getattr__(self, name: str) -> Any:
        if name == "__file__":  # `inspect` asks this of every module.
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(importlib.import_module(self.__name__), name)
