"""Process-wide costs that every command would otherwise pay for nothing."""

import ctypes
import os
import platform
import sys

# glibc's mallopt(3) parameters.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def tune_process() -> None:
    """Call before any data library is imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or numpy spins a thread for each core
    # httpx imports its own command line, unless that import fails.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    if platform.libc_ver()[0] == "glibc":
        _share_one_heap()


def _share_one_heap() -> None:
    """Batches pass from thread to thread. With a heap each, all would grow to the largest."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_ARENA_MAX, 1)
    # A freed payload's pages are kept for the next one, and not zeroed by the kernel again.
    mallopt(_MMAP_THRESHOLD, 32 * 2**20)
    mallopt(_TRIM_THRESHOLD, 64 * 2**20)
