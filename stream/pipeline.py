"""What a source sees: publish a batch, and wait for it to land, whichever parts are set up."""

import logging
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass

from loaders.archive import Archive
from loaders.warehouse import Warehouse
from schemas.batch import Batch
from schemas.entity import Catalogue
from schemas.errors import DamagedError
from schemas.versions import superseded
from stream import metrics
from stream.bus import ARCHIVE_GROUP, WAREHOUSE_GROUP, Bus
from stream.clock import Clock
from stream.parts import open_archive, open_bus, open_warehouse
from stream.settings import Settings
from stream.sink import Persistent, Tidying, drain
from stream.tasks import task_group

log = logging.getLogger(__name__)

# Decoding is most of the work and runs without the GIL, so two loaders use two cores.
LOADERS = 2


@dataclass(frozen=True)
class Pipeline:
    settings: Settings
    catalogue: Catalogue
    clock: Clock
    bus: Bus
    archive: Archive

    async def publish(self, batch: Batch) -> None:
        """Returns once the batch would survive a crash. It may not be loaded yet."""
        if not self.bus.durable:
            await Persistent(ARCHIVE_GROUP, self.archive, self.clock).write([batch])
        await self.bus.publish(batch)
        metrics.PUBLISHED_ROWS.labels(batch.header.entity).inc(batch.header.row_count)

    async def landed(self) -> None:
        """Waits until all that was published so far is archived and loaded."""
        if self.bus.durable:
            await self.bus.wait_for(ARCHIVE_GROUP)
        await self.bus.wait_for(WAREHOUSE_GROUP)

    async def archive_is_current(self) -> bool:
        """False while batches on the bus may be missing from the archive's listing."""
        return not self.bus.durable or await self.bus.lag(ARCHIVE_GROUP) == 0


@asynccontextmanager
async def open_pipeline(
    settings: Settings, catalogue: Catalogue, clock: Clock, *, catch_up: bool = True
) -> AsyncIterator[Pipeline]:
    """On the in-process bus this also runs the warehouse sink, until all is loaded."""
    async with AsyncExitStack() as stack:
        archive = await stack.enter_async_context(aclosing(await open_archive(settings)))
        bus = await stack.enter_async_context(aclosing(await open_bus(settings, catalogue, clock)))
        pipeline = Pipeline(settings, catalogue, clock, bus, archive)
        if not bus.durable:
            warehouse = await open_warehouse(settings, catalogue, clock)
            await stack.enter_async_context(aclosing(warehouse))
            await stack.enter_async_context(_loading(pipeline, warehouse))
            if catch_up:
                await _load_what_a_crash_left(pipeline, warehouse)
        yield pipeline


@asynccontextmanager
async def _loading(pipeline: Pipeline, warehouse: Warehouse) -> AsyncIterator[None]:
    sink = Persistent(WAREHOUSE_GROUP, Tidying(warehouse), pipeline.clock)
    async with AsyncExitStack() as stack:
        members = [
            await stack.enter_async_context(pipeline.bus.subscribe(WAREHOUSE_GROUP))
            for _ in range(LOADERS)
        ]
        async with task_group() as tasks:
            for member in members:
                tasks.create_task(drain(member, sink))
            yield
            await pipeline.landed()
            for member in members:
                member.stop()


async def _load_what_a_crash_left(pipeline: Pipeline, warehouse: Warehouse) -> None:
    """The in-process bus forgets, so find what is archived but not audited."""
    batches: Counter[str] = Counter()
    rows: Counter[str] = Counter()
    tallies = await warehouse.tallies()
    pipeline.catalogue.require(tally.entity for tally in tallies)
    for tally in tallies:
        batches[tally.partition] += tally.batches
        rows[tally.partition] += tally.rows
    for partition in await pipeline.archive.partitions():
        archived = await pipeline.archive.headers(partition)
        # Rows too: the audit also counts batches whose objects the archive has since lost.
        totals = len(archived), sum(header.row_count for header in archived)
        if totals == (batches[partition], rows[partition]):
            continue
        known = {entry.header for entry in await warehouse.audit(partition)}
        for header in (header for header in archived if header not in known):
            try:
                await pipeline.bus.publish(await pipeline.archive.read(header))
            except DamagedError as error:
                if header.batch_id not in superseded(archived):
                    log.warning("%s `f1stream verify` says how to fetch it again.", error)
