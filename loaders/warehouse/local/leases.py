"""A reader's lease keeps the files that it saw on disk, without making any writer wait.

It is a held file lock, so it ends with its process, however that ends.
"""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from loaders.warehouse.local.ledger import Ledger


@contextmanager
def lease(ledger: Ledger) -> Iterator[None]:
    """Take it before reading the list of files."""
    if not ledger.exists() or not os.access(ledger.folder, os.W_OK):
        yield
        return
    [(retired_so_far,)] = ledger.select(
        "select max(seq) from sqlite_sequence where name = 'retired'"
    )
    path = ledger.folder / "readers" / f"{retired_so_far or 0}-{uuid.uuid4().hex}.lock"
    try:
        with FileLock(path, thread_local=False):
            yield
    finally:
        path.unlink(missing_ok=True)


def oldest_lease(folder: Path, default: int) -> int:
    """How many files had been retired when the oldest open reader began."""
    held = []
    for path in folder.glob("readers/[0-9]*-*.lock"):
        try:
            with FileLock(path, blocking=False), suppress(OSError):
                path.unlink()
        except Timeout:
            held.append(int(path.name.partition("-")[0]))
    return min(held, default=default)
