"""The Faust worker: live state from Kafka's topics, kept in a table that outlives the process.

A record is acknowledged only once the table's changelog holds its effect. After a kill the table
is recovered and the rest are read again, which the fold does not mind.
"""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import AsyncExitStack, aclosing
from typing import Any

import faust

from schemas import envelope
from schemas.entity import Catalogue
from schemas.errors import DamagedError
from stream import metrics
from stream.bus.kafka import RUN_ID_HEADER, KafkaBus
from stream.bus.kafka.cluster import Cluster
from stream.bus.kafka.settings import KafkaSettings
from stream.clock import Clock
from stream.live.broadcast import Broadcast
from stream.live.server import serving_page
from stream.live.state import Arrival, State, fold_all
from stream.live.worker.app import make_app, refuse_to_share, running
from stream.live.worker.rows import RowFanOut
from stream.live.worker.table import StateTable
from stream.settings import Settings
from stream.tasks import task_group

log = logging.getLogger(__name__)

_RECORDS_AT_ONCE = 64
_GATHER_S = 0.1
# Saving a part writes all of it, so saving after each batch would flood the changelog.
_SAVE_EVERY_S = 3


async def serve_live(
    settings: Settings, catalogue: Catalogue, clock: Clock, port: int, *, with_rows: bool
) -> None:
    """Runs until it is cancelled."""
    cluster = Cluster(settings.bus.removeprefix("kafka://"), KafkaSettings.load(), clock)
    broadcast = Broadcast(catalogue, clock)
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(serving_page(broadcast, settings.bind, port))
        bus = await stack.enter_async_context(aclosing(KafkaBus(cluster, catalogue)))
        await bus.create_topics()
        rows = RowFanOut(cluster, bus, catalogue) if with_rows else None
        if rows:
            await stack.enter_async_context(aclosing(rows))
            await cluster.persist(rows.connect)
        app = make_app(bus.group_id("live"), settings.bus, cluster.settings)
        await Worker(app, cluster, catalogue, broadcast, rows).run()


class Worker:
    def __init__(
        self,
        app: faust.App,
        cluster: Cluster,
        catalogue: Catalogue,
        broadcast: Broadcast,
        rows: RowFanOut | None,
    ) -> None:
        self._app = app
        self._catalogue = catalogue
        self._broadcast = broadcast
        self._rows = rows
        self._table = StateTable(app, cluster)
        self._state: State = {}
        self._unsaved: list[faust.EventT[Any]] = []
        self._is_recovered = asyncio.Event()
        self._failure: asyncio.Future[None] = asyncio.Future()
        namings = (cluster.settings.topic, cluster.settings.paced_topic)
        self._topics = [topic_of(entity) for topic_of in namings for entity in catalogue]
        app.agent(app.topic(*self._topics), name="fold")(self._fold)

    async def run(self) -> None:
        await self._table.create_changelog()
        async with running(self._app), task_group() as tasks:
            refuse_to_share(self._app, [*self._topics, self._table.changelog])
            self._state = await self._table.load()
            self._broadcast.publish(self._state)
            self._is_recovered.set()
            log.info("Recovered %d parts of live state. Reading the topics.", len(self._state))
            tasks.create_task(self._keep_saving())
            await self._failure

    async def _fold(self, stream: Any) -> None:
        try:
            # `take` would acknowledge records even if the work on them had failed.
            async for events in stream.noack().noack_take(_RECORDS_AT_ONCE, within=_GATHER_S):
                await self._is_recovered.wait()
                await self._take(events)
        except Exception as error:  # Faust would restart the agent, and skip those records
            self._failure.set_exception(error)
            await asyncio.Event().wait()

    async def _take(self, events: Sequence[Any]) -> None:
        arrivals = [arrival for event in events if (arrival := _arrival(event))]
        self._state = await asyncio.to_thread(fold_all, self._catalogue, self._state, arrivals)
        self._broadcast.publish(self._state)
        if self._rows:
            await self._rows.publish(arrivals)
        self._unsaved += events

    async def _keep_saving(self) -> None:
        while True:
            await asyncio.sleep(_SAVE_EVERY_S)
            events, self._unsaved = self._unsaved, []
            if events:
                await self._table.save(self._state)
                for event in events:
                    event.ack()
                await self._app.consumer.commit()
                metrics.WRITTEN_BATCHES.labels("live").inc(len(events))
                metrics.LAST_WRITE.labels("live").set_to_current_time()


def _arrival(event: faust.EventT[bytes]) -> Arrival | None:
    message = event.message
    run_id = dict(message.headers or ()).get(RUN_ID_HEADER) or b""
    try:
        return Arrival(envelope.decode(message.value or b""), run_id.decode(errors="replace"))
    except DamagedError as error:
        log.warning("Skipping %s at offset %d: %s.", message.topic, message.offset, error)
        return None
