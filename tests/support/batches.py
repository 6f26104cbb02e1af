"""Small batches for tests. Times are given in seconds after START."""

import json
from datetime import UTC, datetime, timedelta

from schemas.batch import Batch, Kind
from schemas.entity import Catalogue
from schemas.window import Window

CATALOGUE = Catalogue.load()
START = datetime(2025, 8, 17, 13, tzinfo=UTC)


def at(seconds):
    return None if seconds is None else START + timedelta(seconds=seconds)


def position(second, place=1, driver=1, session=1):
    return {
        "meeting_key": 1,
        "session_key": session,
        "driver_number": driver,
        "date": at(second).isoformat(),
        "position": place,
    }


def batch(rows, *, kind, fetched=0, window=(None, None), entity="positions", partition="1"):
    return Batch.of(
        rows if isinstance(rows, bytes) else json.dumps(rows).encode(),
        entity=entity,
        partition=partition,
        kind=kind,
        window=Window(*map(at, window)),
        fetched_at=at(fetched),
    )


def snapshot(rows, **fields):
    return batch(rows, kind=Kind.SNAPSHOT, **fields)


def delta(rows, **fields):
    return batch(rows, kind=Kind.DELTA, **fields)


def select(warehouse, sql):
    with warehouse.query(sql) as reader:
        return [tuple(row.values()) for row in reader.read_all().to_pylist()]
