"""Structured concurrency whose errors read like any other."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


@asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """An `asyncio.TaskGroup` that raises the first failure itself, not a group around it."""
    try:
        async with asyncio.TaskGroup() as tasks:
            yield tasks
    except BaseExceptionGroup as group:
        first = group.exceptions[0]
        raise first from first.__cause__


def is_cancelled() -> bool:
    """For loops that end only by cancellation, which a library can swallow."""
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0
