"""f1stream's Python interface. Every other module is internal and may change.

Names load on first use, so that the command line starts without them.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from f1stream.ingesting import Snapshot, ingest
    from f1stream.reading import connect
    from schemas.errors import F1StreamError
    from schemas.window import Window

__all__ = ["F1StreamError", "Snapshot", "Window", "connect", "ingest"]

_MODULES = {
    "F1StreamError": "schemas.errors",
    "Snapshot": "f1stream.ingesting",
    "Window": "schemas.window",
    "connect": "f1stream.reading",
    "ingest": "f1stream.ingesting",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'f1stream' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)
