"""What runs beside the tail while it follows a session: the view, builds and the live page."""

from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager

from stream.openf1.calendar import Session
from stream.tail.health import Status

# Told how things stand about once a second. Must not block.
Watch = Callable[[Status], object]
Onlooker = Callable[[Session], AbstractAsyncContextManager[Watch | None]]


@asynccontextmanager
async def looking_on(onlookers: Iterable[Onlooker], session: Session) -> AsyncIterator[Watch]:
    async with AsyncExitStack() as stack:
        watches = [await stack.enter_async_context(onlooker(session)) for onlooker in onlookers]
        yield lambda status: [watch(status) for watch in watches if watch]
