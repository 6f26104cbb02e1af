"""Settings to parts. Only here do we know which implementations exist."""

from pathlib import Path

from loaders.archive import Archive
from loaders.archive.folder import FolderStore
from loaders.warehouse import Warehouse
from schemas.entity import Catalogue
from schemas.errors import needs_extra
from stream.aws import AwsSettings
from stream.bus import Bus
from stream.bus.memory import MemoryBus
from stream.clock import Clock
from stream.settings import Settings


async def open_bus(settings: Settings, catalogue: Catalogue, clock: Clock) -> Bus:
    if settings.bus == "memory":
        return MemoryBus()
    with needs_extra("kafka"):
        from stream.bus.kafka import open_kafka_bus
    return await open_kafka_bus(settings, catalogue, clock)


async def open_archive(settings: Settings) -> Archive:
    place = settings.archive_place
    if not place.startswith("s3://"):
        return Archive(FolderStore(Path(place)))
    with needs_extra("s3"):
        from loaders.archive.s3 import open_s3_store
    return Archive(await open_s3_store(place, **AwsSettings.load().client_options()))


async def open_warehouse(settings: Settings, catalogue: Catalogue, clock: Clock) -> Warehouse:
    if settings.warehouse == "duckdb":
        from loaders.warehouse.local import LocalWarehouse

        return LocalWarehouse(settings.home / "warehouse", catalogue, clock.now)
    with needs_extra("bigquery"):
        from stream.bigquery import open_bigquery
    return await open_bigquery(settings, catalogue, clock)
