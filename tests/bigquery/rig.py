"""A small feed, and writers that reach the emulator through the proxy."""

import asyncio
import json
import uuid
from collections import Counter
from contextlib import aclosing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from google.auth.credentials import AnonymousCredentials

from loaders.warehouse.bigquery import BigQueryWarehouse
from loaders.warehouse.bigquery.project import Emulator
from schemas.batch import Batch, Kind
from schemas.entity import Catalogue, Entity
from schemas.versions import surviving
from schemas.window import Window
from stream.sink import Persistent, Tidying

START = datetime.now(UTC).replace(microsecond=0) - timedelta(days=30)
_TIME = {"type": "long", "logicalType": "timestamp-micros"}
READINGS = {
    "name": "readings",
    "namespace": "test",
    "key": ["sensor", "date"],
    "time_field": "date",
    "partition_by_day": "date",
    "cluster_by": ["sensor"],
    "fields": [
        {"name": "sensor", "type": ["null", "long"]},
        {"name": "date", "type": ["null", _TIME]},
        {"name": "note", "type": ["null", "string"]},
        {"name": "samples", "type": ["null", {"type": "array", "items": ["null", "long"]}]},
    ],
}
CATALOGUE = Catalogue(Path(), [Entity.from_avro(READINGS)])


class SteppedClock:
    """Moves only when someone sleeps, and makes nobody wait for long."""

    def __init__(self):
        self.time = datetime.now(UTC)

    def now(self):
        return self.time

    async def sleep(self, seconds):
        self.time += timedelta(seconds=seconds)
        await asyncio.sleep(seconds / 50)


def reading(sensor, date=START, **fields):
    return {"sensor": sensor, "date": date and date.isoformat(), **fields}


def open_warehouse(project, catalogue=CATALOGUE, clock=None):
    now = (clock or SteppedClock()).now
    return BigQueryWarehouse(project, AnonymousCredentials(), catalogue, now)


def write_in_a_process(project, batches):
    """What the sink does, for a process that a test will kill or pause."""

    async def write():
        async with aclosing(open_warehouse(project)) as warehouse:
            await Persistent("warehouse", Tidying(warehouse), SteppedClock()).write(batches)

    asyncio.run(write())


class Rig:
    """One partition that no other test uses."""

    def __init__(self, project, proxy):
        self.proxy = proxy
        self.project = replace(project, emulator=Emulator(project.emulator.rest_url, proxy.address))
        self.partition = uuid.uuid4().hex[:12]
        self.clock = SteppedClock()
        self.opened = []
        self._versions = 0

    def batch(self, rows=3, kind=Kind.DELTA, window=Window()):  # noqa: B008
        self._versions += 1
        rows = [reading(number) for number in range(rows)] if isinstance(rows, int) else rows
        return Batch.of(
            json.dumps(rows).encode(),
            entity="readings",
            partition=self.partition,
            kind=kind,
            window=window,
            fetched_at=START + timedelta(seconds=self._versions),
        )

    def writer(self, catalogue=CATALOGUE):
        self.opened.append(open_warehouse(self.project, catalogue, self.clock))
        return self.opened[-1]

    def sink(self, warehouse=None):
        return Persistent("warehouse", Tidying(warehouse or self.writer()), self.clock)

    async def select(self, statement):
        """Goes round the code under test, straight to the emulator's REST API."""
        client = self.project.rest_client(AnonymousCredentials())
        statement = statement.replace("bronze.", f"{self.project.dataset_prefix}bronze.")
        return await asyncio.to_thread(lambda: list(map(dict, client.query_and_wait(statement))))

    async def rows(self, *batches):
        ids = ", ".join(f"'{batch.header.batch_id}'" for batch in batches)
        return await self.select(
            f"SELECT * FROM bronze.readings WHERE _batch_id IN ({ids}) ORDER BY _fetched_at, _row"
        )

    async def bookkeeping(self, view, order="batch_id"):
        return await self.select(
            f"SELECT * FROM bronze.{view} WHERE partition_key = '{self.partition}' ORDER BY {order}"
        )

    async def assert_loaded_once(self, *batches, tidied=False):
        """The audit names each batch once, and each row is in bronze or the rejects, once."""
        audit = await self.bookkeeping("load_audit")
        rejects = await self.bookkeeping("rejects")
        rows = await self.rows(*batches)
        headers = [batch.header for batch in batches]
        assert [(entry["batch_id"], entry["row_count"]) for entry in audit] == sorted(
            (header.batch_id, header.row_count) for header in headers
        )
        assert Counter(reject["batch_id"] for reject in rejects) == Counter(
            {entry["batch_id"]: entry["reject_count"] for entry in audit}
        )
        rejected = {(reject["batch_id"], reject["row_index"]) for reject in rejects}
        kept = surviving(headers) if tidied else headers
        expected = {(header.batch_id, row) for header in kept for row in range(header.row_count)}
        assert sorted((row["_batch_id"], row["_row"]) for row in rows) == sorted(
            expected - rejected
        )
