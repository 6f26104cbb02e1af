"""dbt beside the tail. It runs in a process of its own, and no poller ever waits for it."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from loaders.build import Builder, Request
from schemas.errors import F1StreamError
from stream.openf1.calendar import Session
from stream.pipeline import Pipeline
from stream.tail.health import Status
from stream.tail.onlookers import Onlooker, Watch
from stream.tasks import task_group

log = logging.getLogger(__name__)

_TIMING = Request(select="tag:timing")
_REST_S = 30


class Builds:
    def __init__(self, builder: Builder, pipeline: Pipeline) -> None:
        self._builder = builder
        self._pipeline = pipeline
        self._has_new_laps = asyncio.Event()

    async def everything(self) -> None:
        await self._pipeline.landed()
        await self._builder.build()

    async def everything_if_possible(self) -> None:
        try:
            await self.everything()
        except F1StreamError as error:
            log.warning("%s Nothing is lost: the next build includes this session.", error)

    @asynccontextmanager
    async def refreshing_timing(self) -> AsyncIterator[Onlooker]:
        """Yields an onlooker that keeps the timing tables up to date while laps arrive.

        It outlives each session, because cancelling a build would cost the warm dbt process.
        """
        async with task_group() as tasks:
            refresher = tasks.create_task(self._refresh())
            yield self._watching
            refresher.cancel()

    @asynccontextmanager
    async def _watching(self, _session: Session) -> AsyncIterator[Watch]:
        laps_seen = 0

        def watch(status: Status) -> None:
            nonlocal laps_seen
            laps = sum(feed.rows for feed in status.feeds if feed.name == "laps")
            if laps != laps_seen:
                laps_seen = laps
                self._has_new_laps.set()

        try:
            yield watch
        finally:
            self._has_new_laps.clear()  # the full build is next

    async def _refresh(self) -> None:
        while await self._has_new_laps.wait():
            self._has_new_laps.clear()
            try:
                await self._builder.build(_TIMING)
            except F1StreamError as error:
                log.warning("%s The tail carries on.", error)
            await self._pipeline.clock.sleep(_REST_S)
