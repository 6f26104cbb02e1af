"""The embedded warehouse: Parquet files, a SQLite ledger of them, and DuckDB to read them."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path

import pyarrow as pa

from loaders.files import try_writing_in
from loaders.warehouse import AuditEntry, Census, Relation, Tally
from loaders.warehouse.local import audit, datafiles, housekeeping, loading, repair
from loaders.warehouse.local.ledger import Ledger, get_state, set_state
from schemas.batch import Batch
from schemas.entity import Catalogue

_LAST_BUILD = "last_build"


class LocalWarehouse:
    def __init__(self, folder: Path, catalogue: Catalogue, now: Callable[[], datetime]) -> None:
        self._ledger = Ledger(folder)
        self._catalogue = catalogue
        self._now = now
        self._private = folder / "private" / "f1stream.duckdb"
        self._untidy: set[tuple[str, str]] = set()

    async def write(self, batches: Sequence[Batch]) -> None:
        await asyncio.to_thread(loading.load, self._ledger, self._catalogue, batches, self._now())
        self._untidy |= {(batch.header.entity, batch.header.partition) for batch in batches}

    async def tidy(self) -> None:
        lanes, self._untidy = self._untidy, set()
        if lanes:
            await asyncio.to_thread(self._tidy, lanes)

    async def audit(self, partition: str) -> list[AuditEntry]:
        def read() -> list[AuditEntry]:
            rows = self._ledger.select("select * from audit where partition_key = ?", partition)
            return [audit.entry_of(row) for row in rows]

        return await asyncio.to_thread(read)

    async def tallies(self) -> list[Tally]:
        sql = """
            select entity, partition_key, batches, row_count, reject_count, cast(changes as text)
            from tallies where batches > 0
        """
        return [Tally(*row) for row in await asyncio.to_thread(self._ledger.select, sql)]

    async def census(self) -> Census:
        return await asyncio.to_thread(repair.take_census, self._ledger)

    async def reload(self, batches: Sequence[Batch]) -> None:
        await self.discard([batch.header.batch_id for batch in batches])
        await self.write(batches)

    async def discard(self, batch_ids: Sequence[str]) -> None:
        await asyncio.to_thread(repair.discard, self._ledger, batch_ids, self._now())

    def query(self, sql: str) -> AbstractContextManager[pa.RecordBatchReader]:
        from loaders.warehouse.local.reading import query  # loading needs no DuckDB

        return query(self._ledger, self._catalogue, sql)

    def dbt_environment(self) -> Mapping[str, str]:
        return {
            "F1STREAM_DBT_TARGET": "duckdb",
            "F1STREAM_DBT_WAREHOUSE": str(self._ledger.folder),
            "F1STREAM_DBT_SCHEMAS": str(self._catalogue.folder),
            "F1STREAM_DATASET_PREFIX": "",
        }

    async def last_build(self) -> str | None:
        def read() -> str | None:
            with self._ledger.reading() as db:
                record: str | None = get_state(db, _LAST_BUILD, None)
            return record if self._private.exists() else None

        return await asyncio.to_thread(read)

    async def record_build(self, record: str) -> None:
        def write() -> None:
            with self._ledger.writing() as db:
                set_state(db, _LAST_BUILD, record)
            self._private.parent.mkdir(exist_ok=True)

        await asyncio.to_thread(write)

    async def publish(
        self, built: Sequence[Relation], scope: Sequence[int | str] | None, *, whole: bool
    ) -> None:
        def run() -> None:
            from loaders.warehouse.local.publishing import publish

            publish(self._ledger, self._private, built, scope, whole, self._now())
            datafiles.delete_retired(self._ledger, self._now())
            if whole:
                datafiles.delete_orphans(self._ledger)

        await asyncio.to_thread(run)

    async def check(self) -> None:
        await self.tallies()
        await asyncio.to_thread(try_writing_in, self._ledger.folder)

    async def aclose(self) -> None:
        await asyncio.to_thread(self._ledger.close)

    def _tidy(self, lanes: set[tuple[str, str]]) -> None:
        for entity, partition in lanes:
            housekeeping.drop_superseded(self._ledger, entity, partition, self._now())
            housekeeping.merge_small_files(self._ledger, entity, partition, self._now())
        audit.export_segments(self._ledger)
        datafiles.delete_retired(self._ledger, self._now())
