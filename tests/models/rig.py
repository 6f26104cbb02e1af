"""A home folder that takes rows straight into bronze and builds them with the real builder."""

import asyncio
import gzip
import json
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count

import msgspec

from loaders.build import Builder, Request
from loaders.warehouse.local import LocalWarehouse
from schemas.batch import Batch, Kind, join_rows
from schemas.entity import Catalogue
from schemas.window import Window
from stream.openf1.project import f1_project

CATALOGUE = Catalogue.load()
CALENDAR = ("meetings", "sessions")
TELEMETRY = ("car_data", "locations")
ALL_TIME = Window()
_FIRST_FETCH = datetime(2031, 1, 1, tzinfo=UTC)
_ROWS_A_BATCH = 100_000


class Home:
    def __init__(self, folder, loop):
        self.folder = folder
        self.run = loop.run
        self.warehouse = LocalWarehouse(folder / "warehouse", CATALOGUE, lambda: _FIRST_FETCH)
        self.builder = Builder(f1_project(CATALOGUE), self.warehouse, folder)
        self._fetches = count()

    def load(self, entity, partition, rows, kind=Kind.SNAPSHOT, window=ALL_TIME, fetched_at=None):
        """`rows` are dicts, or a JSON array. Each batch is fetched after the one before."""
        batch = Batch.of(
            rows if isinstance(rows, bytes) else json.dumps(rows, default=str).encode(),
            entity=entity,
            partition=str(partition),
            kind=kind,
            window=window,
            fetched_at=fetched_at or _FIRST_FETCH + timedelta(seconds=next(self._fetches)),
        )
        self.run(self.warehouse.write([batch]))
        return batch.header

    def load_session(self, entities):
        """Loads `{entity: rows}` for the session in its `sessions` row."""
        session = entities["sessions"][0]
        for entity, rows in entities.items():
            if entity in CALENDAR:
                self.load(entity, session["year"], rows, Kind.DELTA)
            else:
                self.load(entity, session["session_key"], rows)

    def load_telemetry(self, recording):
        for entity in TELEMETRY:
            rows = msgspec.json.decode(_payload(recording, entity), type=list[msgspec.Raw])
            for first in range(0, len(rows), _ROWS_A_BATCH):
                chunk = join_rows(rows[first : first + _ROWS_A_BATCH])
                self.load(entity, recording.name, chunk, Kind.DELTA)

    def build(self, **request):
        return self.run(self.builder.build(Request(**request)))

    def dbt(self, *arguments):
        return self.run(self.builder.run_plain_dbt([*arguments]))

    def table(self, sql):
        with self.warehouse.query(sql) as reader:
            return reader.read_all()

    def rows(self, sql):
        return [tuple(row.values()) for row in self.table(sql).to_pylist()]

    def value(self, sql):
        ((value,),) = self.rows(sql)
        return value

    def contents(self, session_key=None):
        """Every silver and gold table, or one session's part of those that are built by session."""
        tables = {}
        for layer in ("silver", "gold"):
            for model in (self.folder / "dbt/project/models" / layer).glob("*.sql"):
                name = f"{layer}.{model.stem}"
                if session_key is None:
                    tables[name] = self.table(f"from {name} order by all")
                elif "materialized='table'" not in model.read_text():
                    sql = f"from {name} where session_key = {session_key} order by all"
                    tables[name] = self.table(sql)
        assert tables
        return tables


@contextmanager
def open_home(folder):
    with asyncio.Runner() as loop:
        home = Home(folder, loop)
        try:
            yield home
        finally:
            loop.run(home.builder.aclose())
            loop.run(home.warehouse.aclose())


def differing(left, right):
    """The names of the tables that are not the same in two `Home.contents()`."""
    return sorted(name for name in left | right if not left[name].equals(right[name]))


def timing_rows(recording):
    """`{entity: rows}` of a recording's folder, without the telemetry."""
    names = [entity.name for entity in CATALOGUE]
    wanted = [name for name in names if name not in (*TELEMETRY, "circuit_corners")]
    return {name: json.loads(_payload(recording, name)) for name in wanted}


def _payload(recording, entity):
    path = recording / f"{CATALOGUE[entity].endpoint}.json.gz"
    return gzip.decompress(path.read_bytes()) if path.exists() else b"[]"
