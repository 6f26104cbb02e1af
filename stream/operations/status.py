"""How far each session's data has got, and what the sinks and the schedule are doing."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from contextlib import aclosing
from dataclasses import dataclass

from loaders.archive import Archive
from loaders.build import Builder
from loaders.warehouse import Tally, Warehouse
from schemas.batch import Header
from schemas.entity import Catalogue
from schemas.versions import surviving
from stream.bus import ARCHIVE_GROUP, WAREHOUSE_GROUP
from stream.clock import Clock
from stream.feed import project_of, session_names
from stream.parts import open_bus
from stream.schedule.timetable import JobStatus, ScheduleSettings, job_statuses
from stream.settings import Settings


@dataclass(frozen=True)
class EntityStatus:
    entity: str
    archived_batches: int
    loaded_batches: int
    rows: int  # in the archived batches that no later snapshot covers
    rejects: int


@dataclass(frozen=True)
class PartitionStatus:
    partition: str
    name: str | None
    built: bool  # whether every archived batch is in silver and gold
    entities: list[EntityStatus]


@dataclass(frozen=True)
class Status:
    partitions: list[PartitionStatus]
    consumer_lag: dict[str, int] | None  # batches, by group; None without Kafka
    jobs: list[JobStatus]


async def read_status(
    settings: Settings,
    catalogue: Catalogue,
    clock: Clock,
    archive: Archive,
    warehouse: Warehouse,
    chosen: Collection[str] | None,
) -> Status:
    tallies: dict[str, dict[str, Tally]] = defaultdict(dict)
    for tally in await warehouse.tallies():
        tallies[tally.partition][tally.entity] = tally
    is_built = await Builder(project_of(settings, catalogue), warehouse, settings.home).is_built()
    sessions = await session_names(settings, archive)
    partitions = []
    for partition in sorted(chosen or {*await archive.partitions(), *tallies}):
        entities = _entities(await archive.headers(partition), tallies[partition])
        is_loaded = all(one.loaded_batches >= one.archived_batches for one in entities)
        session = sessions.get(partition)
        name = f"{session.event} {session.year}, {session.name}" if session else None
        partitions.append(
            PartitionStatus(partition, name, is_loaded and is_built(partition), entities)
        )
    async with aclosing(await open_bus(settings, catalogue, clock)) as bus:
        groups = (ARCHIVE_GROUP, WAREHOUSE_GROUP)
        lag = {group: await bus.lag(group) for group in groups} if bus.durable else None
    jobs = await asyncio.to_thread(job_statuses, settings, ScheduleSettings.load(), clock.now())
    return Status(partitions, lag, jobs)


def _entities(archived: list[Header], loaded: dict[str, Tally]) -> list[EntityStatus]:
    by_entity = defaultdict(list)
    for header in archived:
        by_entity[header.entity].append(header)
    return [
        EntityStatus(
            entity=entity,
            archived_batches=len(by_entity[entity]),
            loaded_batches=loaded[entity].batches if entity in loaded else 0,
            rows=sum(header.row_count for header in surviving(by_entity[entity])),
            rejects=loaded[entity].rejects if entity in loaded else 0,
        )
        for entity in sorted({*by_entity, *loaded})
    ]
