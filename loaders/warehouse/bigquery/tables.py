"""The bronze dataset, derived from the catalogue: made where missing, widened where behind."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import pyarrow as pa
from google.api_core.exceptions import NotFound, PreconditionFailed
from google.cloud import bigquery

from loaders.warehouse.bigquery import builds, ledger
from loaders.warehouse.bigquery.errors import MissingError, translated
from loaders.warehouse.bigquery.project import Project
from loaders.warehouse.bigquery.sql import PATIENCE, Sql
from loaders.warehouse.bigquery.streams import TableBehindError
from loaders.warehouse.bookkeeping import REJECTS_SCHEMA
from schemas.decoding import bronze_schema
from schemas.decoding.columns import TIMESTAMP
from schemas.entity import Catalogue, Entity
from schemas.errors import F1StreamError, TransientError

# The names that the REST API answers with: INTEGER is INT64, and so on.
_COLUMN_TYPES = {
    pa.int64(): "INTEGER",
    pa.float64(): "FLOAT",
    pa.bool_(): "BOOLEAN",
    pa.string(): "STRING",
    TIMESTAMP: "TIMESTAMP",
}
_MOST_CLUSTERING_COLUMNS = 4
_REQUESTS_AT_ONCE = 8


class Tables:
    def __init__(self, sql: Sql, catalogue: Catalogue) -> None:
        self._sql = sql
        self._catalogue = catalogue
        self._turn = asyncio.Lock()
        self._ready = False

    async def ensure(self) -> None:
        """Free after the first call, and read-only when nothing is missing."""
        async with self._turn:
            if not self._ready:
                await asyncio.to_thread(self.ensure_blocking)

    def ensure_blocking(self) -> None:
        if self._ready:
            return
        project = self._sql.project
        with translated():
            if not self.has_dataset():
                dataset = bigquery.Dataset(project.dataset("bronze"))
                dataset.location = project.location
                self._sql.client.create_dataset(dataset, exists_ok=True, **PATIENCE)
                self.has_dataset()  # the project's defaults may have given it an expiry
            tables = [entity_table(project, entity) for entity in self._catalogue]
            with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
                list(pool.map(self._reconcile, tables + _bookkeeping(project)))
            for name, query in ledger.views(project).items():  # in order: one reads the other
                view = bigquery.Table(project.table(name))
                view.view_query = query
                self._reconcile(view)
        self._ready = True

    @asynccontextmanager
    async def in_use(self) -> AsyncIterator[None]:
        """A table that goes missing meanwhile is a transient error: the next use remakes it."""
        await self.ensure()
        try:
            yield
        except (MissingError, TableBehindError) as error:
            self.doubt()
            raise TransientError(str(error)) from error

    def doubt(self) -> None:
        """Makes the next `ensure` look again."""
        self._ready = False

    def has_dataset(self) -> bool:
        """Blocks. Raises if the dataset exists and is no safe place for bronze."""
        project = self._sql.project
        name = project.dataset("bronze")
        try:
            dataset = self._sql.client.get_dataset(name, **PATIENCE)
        except NotFound:
            return False
        if dataset.location.lower() != project.location.lower():
            raise F1StreamError(
                f"The dataset {name} is in {dataset.location}, not {project.location}. "
                f"Set F1STREAM_BIGQUERY_LOCATION={dataset.location}."
            )
        if dataset.default_table_expiration_ms or dataset.default_partition_expiration_ms:
            raise F1StreamError(
                f"The dataset {name} has a default expiry, so BigQuery would delete loaded rows. "
                "Turn on billing for the project, and remove the dataset's default table and "
                "partition expiration."
            )
        return True

    def _reconcile(self, wanted: bigquery.Table) -> None:
        client = self._sql.client
        try:
            found = client.get_table(wanted, **PATIENCE)
        except NotFound:
            found = client.create_table(wanted, exists_ok=True, **PATIENCE)
        if wanted.view_query:
            if (found.view_query or "").split() != wanted.view_query.split():
                client.update_table(wanted, ["view_query"], **PATIENCE)
        elif new_columns := _new_columns(found, wanted):
            found.schema = [*found.schema, *new_columns]
            try:
                client.update_table(found, ["schema"], **PATIENCE)
            except PreconditionFailed as error:
                raise TransientError(f"Someone else is changing {found.table_id}.") from error


def entity_table(project: Project, entity: Entity) -> bigquery.Table:
    table = _table(project, entity.name, bronze_schema(entity), *entity.cluster_by)
    table.description = entity.doc
    if entity.partition_by_day:
        table.time_partitioning = bigquery.TimePartitioning("DAY", entity.partition_by_day)
    return table


def _bookkeeping(project: Project) -> list[bigquery.Table]:
    return [
        _table(project, ledger.EVENTS, ledger.EVENTS_SCHEMA, "partition_key", "entity"),
        _table(project, ledger.REJECTS, REJECTS_SCHEMA, "partition_key", "entity"),
        _table(project, builds.STATE, builds.STATE_SCHEMA),
    ]


def _table(project: Project, name: str, schema: pa.Schema, *cluster_by: str) -> bigquery.Table:
    columns = [bigquery.SchemaField(field.name, _COLUMN_TYPES[field.type]) for field in schema]
    table = bigquery.Table(project.table(name), columns)
    if cluster_by:
        table.clustering_fields = list(cluster_by[:_MOST_CLUSTERING_COLUMNS])
    return table


def _new_columns(found: bigquery.Table, wanted: bigquery.Table) -> list[bigquery.SchemaField]:
    types = {column.name.lower(): column.field_type for column in found.schema}
    for column in wanted.schema:
        if (held := types.get(column.name.lower(), column.field_type)) != column.field_type:
            raise F1StreamError(
                f"{found.dataset_id}.{found.table_id}.{column.name} is {held} in BigQuery, and "
                f"{column.field_type} in its schema. Set a new F1STREAM_DATASET_PREFIX, or drop "
                "the dataset, and run `f1stream replay`."
            )
    return [column for column in wanted.schema if column.name.lower() not in types]
