"""Lets other processes see that a session is being followed, and needs the whole request budget."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import AsyncFileLock, FileLock, Timeout

log = logging.getLogger(__name__)

_NAME = "tail.lock"
_GLANCE_S = 1  # `is_following` holds the lock for an instant itself


def is_following(home: Path) -> bool:
    """Never waits. False between sessions, and once a tail has been killed."""
    if not home.is_dir():
        return False
    try:
        with FileLock(home / _NAME, blocking=False):
            return False
    except Timeout:
        return True


@asynccontextmanager
async def following(home: Path) -> AsyncIterator[None]:
    lock = AsyncFileLock(home / _NAME, timeout=_GLANCE_S)
    try:
        await lock.acquire()
    except Timeout:
        log.warning("Another tail is following a session. They share one request budget.")
    try:
        yield
    finally:
        await lock.release()
