"""Live state and its page inside another command, with no Kafka."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from schemas.batch import Batch
from schemas.entity import Catalogue
from stream.clock import Clock
from stream.live.broadcast import Broadcast
from stream.live.feeds import FEEDS
from stream.live.server import serving_page
from stream.live.state import Arrival, State, fold_all
from stream.settings import Settings
from stream.tasks import task_group

_MOST_TELEMETRY_WAITING = 256


@asynccontextmanager
async def serving(
    settings: Settings, catalogue: Catalogue, clock: Clock, port: int
) -> AsyncIterator[LivePage]:
    """Serves the page on `settings.bind` until the block ends."""
    broadcast = Broadcast(catalogue, clock)
    async with serving_page(broadcast, settings.bind, port) as url, task_group() as tasks:
        page = LivePage(catalogue, broadcast, url)
        folding = tasks.create_task(page.keep_folding())
        yield page
        folding.cancel()


class LivePage:
    def __init__(self, catalogue: Catalogue, broadcast: Broadcast, url: str) -> None:
        self.url = url
        self._catalogue = catalogue
        self._broadcast = broadcast
        # If the fold falls behind, the oldest telemetry goes: newer samples replace it anyway.
        self._telemetry: deque[Arrival] = deque(maxlen=_MOST_TELEMETRY_WAITING)
        self._timing: deque[Arrival] = deque()
        self._has_work = asyncio.Event()
        self._is_idle = asyncio.Event()
        self._is_idle.set()

    async def show(self, batch: Batch, run_id: str | None = None) -> None:
        """Returns at once, before the batch is on the page. `run_id` is a paced replay's."""
        if feed := FEEDS.get(batch.header.entity):
            (self._telemetry if feed.step_s else self._timing).append(Arrival(batch, run_id or ""))
            self._is_idle.clear()
            self._has_work.set()

    async def caught_up(self) -> None:
        """Returns once all that was shown has been folded."""
        await self._is_idle.wait()

    async def keep_folding(self) -> None:
        state: State = {}
        while await self._has_work.wait():
            self._has_work.clear()
            arrivals = [*self._timing, *self._telemetry]
            self._timing.clear()
            self._telemetry.clear()
            state = await asyncio.to_thread(fold_all, self._catalogue, state, arrivals)
            self._broadcast.publish(state)
            if not self._has_work.is_set():
                self._is_idle.set()
