"""Bronze in BigQuery, loaded through the Storage Write API. `lane.py` has the protocol."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime

import pyarrow as pa
from google.auth.credentials import Credentials

from loaders.warehouse import AuditEntry, Census, Relation, Tally
from loaders.warehouse.bigquery.access import check_access
from loaders.warehouse.bigquery.auditing import Auditor
from loaders.warehouse.bigquery.builds import Builds
from loaders.warehouse.bigquery.fencing import Fencer
from loaders.warehouse.bigquery.housekeeping import Housekeeper
from loaders.warehouse.bigquery.ledger import EVENTS, Ledger
from loaders.warehouse.bigquery.loader import Loader, all_of
from loaders.warehouse.bigquery.project import Project
from loaders.warehouse.bigquery.reading import read
from loaders.warehouse.bigquery.sql import Sql
from loaders.warehouse.bigquery.streams import Streams
from loaders.warehouse.bigquery.tables import Tables
from schemas.batch import Batch
from schemas.entity import Catalogue
from schemas.errors import F1StreamError

log = logging.getLogger(__name__)

_CLOSING_TIMEOUT_S = 60


class BigQueryWarehouse:
    """A `Warehouse`. Opening one sends nothing: tables are made when they are first needed."""

    def __init__(
        self,
        project: Project,
        credentials: Credentials,
        catalogue: Catalogue,
        now: Callable[[], datetime],
    ) -> None:
        self._project = project
        self._credentials = credentials
        self._catalogue = catalogue
        self._sql = Sql(project, project.rest_client(credentials))
        self._streams = Streams(project, project.write_client(credentials))
        self._tables = Tables(self._sql, catalogue)
        self._builds = Builds(self._sql)
        ledger = Ledger(self._sql, self._streams)
        fencer = Fencer(self._sql, self._streams, ledger)
        self._auditor = Auditor(self._sql, fencer, catalogue)
        self._loader = Loader(fencer, catalogue, now)
        self._housekeeper = Housekeeper(self._sql, ledger, self._loader, catalogue, now)

    async def write(self, batches: Sequence[Batch]) -> None:
        async with self._tables.in_use():
            await self._loader.write(batches)

    async def tidy(self) -> None:
        async with self._tables.in_use():
            await self._housekeeper.tidy()

    async def audit(self, partition: str) -> list[AuditEntry]:
        await self._tables.ensure()
        return await self._auditor.entries(partition)

    async def tallies(self) -> list[Tally]:
        await self._tables.ensure()
        return await self._auditor.tallies()

    async def census(self) -> Census:
        await self._tables.ensure()
        return await self._auditor.census()

    async def reload(self, batches: Sequence[Batch]) -> None:
        headers = [batch.header for batch in batches]
        tables = {self._catalogue[header.entity].name for header in headers}
        await self._remove([header.batch_id for header in headers], tables)
        await self.write(batches)

    async def discard(self, batch_ids: Sequence[str]) -> None:
        await self._remove(batch_ids, {entity.name for entity in self._catalogue})

    def query(self, sql: str) -> AbstractContextManager[pa.RecordBatchReader]:
        return read(self._sql, self._tables, self._credentials, sql)

    def dbt_environment(self) -> Mapping[str, str]:
        project = self._project
        variables = {
            "F1STREAM_DBT_TARGET": "bigquery_emulator" if project.emulator else "bigquery",
            "F1STREAM_BIGQUERY_PROJECT": project.id,
            "F1STREAM_BIGQUERY_LOCATION": project.location,
            "F1STREAM_BIGQUERY_MAX_BYTES_BILLED": str(project.max_bytes_billed),
            "F1STREAM_DATASET_PREFIX": project.dataset_prefix,
        }
        if project.emulator:
            variables["F1STREAM_BIGQUERY_REST_URL"] = project.emulator.rest_url
        return variables

    async def last_build(self) -> str | None:
        await self._tables.ensure()
        return await self._builds.last()

    async def record_build(self, record: str) -> None:
        await self._tables.ensure()
        await self._builds.record(record)

    async def publish(
        self, built: Sequence[Relation], scope: Sequence[int | str] | None, *, whole: bool
    ) -> None:
        """dbt builds in place here, so readers see its tables already."""
        await self._tables.ensure()
        await self._builds.note(built, whole=whole)

    async def check(self) -> None:
        await asyncio.to_thread(check_access, self._sql, self._tables)
        await self._streams.probe(EVENTS)

    async def aclose(self) -> None:
        try:
            async with asyncio.timeout(_CLOSING_TIMEOUT_S):
                await self._housekeeper.flush()
                await all_of(lane.release() for lane in self._loader.lanes)
        except (F1StreamError, TimeoutError) as error:
            log.warning("Housekeeping is left to the next writer. %s", error)
        finally:
            await self._streams.aclose()
            self._sql.client.close()

    async def _remove(self, batch_ids: Sequence[str], tables: set[str]) -> None:
        self._tables.doubt()  # the damage may be a dropped table
        await self._tables.ensure()
        if batch_ids:
            lanes = await self._auditor.lanes_of(batch_ids)
            await all_of(lane.release() for lane in self._loader.lanes if lane.key in lanes)
            await self._auditor.remove(batch_ids, lanes, tables)
