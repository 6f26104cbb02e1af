"""The ledger: an append-only table of what each writer set out to do, and did.

An event may be appended twice, so `load_audit` and `rejects` are views that show each once.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from loaders.warehouse.bigquery.loads import Load, Parcel
from loaders.warehouse.bigquery.pooling import Pooled
from loaders.warehouse.bigquery.project import Project
from loaders.warehouse.bigquery.sql import Row, Sql
from loaders.warehouse.bigquery.streams import USUAL_APPEND_BYTES, Stream, Streams
from loaders.warehouse.bookkeeping import (
    AUDIT_SCHEMA,
    REJECTS_SCHEMA,
    audit_entry,
    audit_row,
    reject_rows,
)
from schemas.decoding.columns import TIMESTAMP
from schemas.errors import F1StreamError

EVENTS = "_ledger"
REJECTS = "_rejects"
_OWN_COLUMNS = {
    "event": pa.string(),
    "stream": pa.string(),
    "stream_created_at": TIMESTAMP,
    "end_offset": pa.int64(),
    "first_at": TIMESTAMP,
    "last_at": TIMESTAMP,
}
EVENTS_SCHEMA = pa.schema([*AUDIT_SCHEMA, *pa.schema(_OWN_COLUMNS)])
# Even at four bytes a character, a reject then fits an append. The archive has the whole row.
_LONGEST_REJECT = 1_000_000


class Event(StrEnum):
    OPENED = "opened"  # a writer claims a lane with a new stream
    SENDING = "sending"  # it is about to append a batch
    LOADED = "loaded"  # the batch is in: this is its audit entry
    SEALED = "sealed"  # the stream gets no more rows, and all that it got is audited
    PURGED = "purged"  # housekeeping has deleted the batch's rows


class LaneKey(NamedTuple):
    entity: str
    partition: str


@dataclass
class History:
    """What the ledger says of one lane."""

    unsealed: set[Stream] = field(default_factory=set)
    in_doubt: list[Load] = field(default_factory=list)  # announced, and not known to be in
    loaded: list[Load] = field(default_factory=list)
    purged: set[str] = field(default_factory=set)


def views(project: Project) -> dict[str, str]:
    return {
        "load_audit": f"""
            SELECT {", ".join(AUDIT_SCHEMA.names)} FROM {project.quoted(EVENTS)}
            WHERE event = '{Event.LOADED}'
            QUALIFY ROW_NUMBER() OVER (
                PARTITION BY partition_key, entity, batch_id ORDER BY loaded_at
            ) = 1""",
        "rejects": f"""
            SELECT DISTINCT rejected.* FROM {project.quoted(REJECTS)} AS rejected
            JOIN {project.quoted("load_audit")} AS audit
            ON audit.batch_id = rejected.batch_id AND audit.loaded_at = rejected.loaded_at""",
    }


class Ledger:
    """Every write has been acknowledged when it returns, and every read begins after its call."""

    def __init__(self, sql: Sql, streams: Streams) -> None:
        self._sql = sql
        self._streams = streams
        self._add_events = Pooled(partial(self._append, EVENTS, EVENTS_SCHEMA))
        self._add_rejects = Pooled(partial(self._append, REJECTS, REJECTS_SCHEMA))
        self._read = Pooled(self._select)

    async def history(self, lane: LaneKey) -> History:
        return _history((await self._read([lane]))[lane])

    async def note_stream(self, event: Event, lane: LaneKey, stream: Stream) -> None:
        row = {"event": event, "entity": lane.entity, "partition_key": lane.partition}
        await self._add_events(
            [row | {"stream": stream.name, "stream_created_at": stream.created_at}]
        )

    async def note_loads(self, event: Event, loads: Iterable[Load]) -> None:
        await self._add_events(
            audit_row(load.entry)
            | {"event": event, "stream": load.stream, "end_offset": load.end_offset}
            | {"first_at": load.first_at, "last_at": load.last_at}
            for load in loads
        )

    async def note_rejects(self, parcels: Sequence[Parcel]) -> None:
        """They show in `rejects` once this very attempt is audited."""
        rows = [
            row | {"row_text": row["row_text"][:_LONGEST_REJECT]}
            for parcel in parcels
            for row in reject_rows(parcel.batch.header, parcel.rejects, parcel.loaded_at)
        ]
        if rows:
            await self._add_rejects(rows)

    async def _append(self, table: str, schema: pa.Schema, rows: list[Row]) -> None:
        if not rows:
            return
        for part in _halved(await asyncio.to_thread(pa.Table.from_pylist, rows, schema)):
            if refused := await self._streams.append(self._streams.default(table), part):
                raise F1StreamError(
                    f"BigQuery refused a row of bronze.{table} ({next(iter(refused.values()))}). "
                    "If the table was altered, undo that."
                )

    async def _select(self, lanes: list[LaneKey]) -> dict[LaneKey, list[Row]]:
        rows = await self._sql.run(
            f"""
            SELECT * FROM {self._sql.project.quoted(EVENTS)}
            WHERE partition_key IN UNNEST(@partitions) AND entity IN UNNEST(@entities)
            QUALIFY event != '{Event.SENDING}'
                OR COUNTIF(event = '{Event.LOADED}') OVER (PARTITION BY stream, batch_id) = 0""",
            partitions={lane.partition for lane in lanes},
            entities={lane.entity for lane in lanes},
        )
        by_lane = defaultdict(list)
        for row in rows:
            by_lane[LaneKey(row["entity"], row["partition_key"])].append(row)
        return by_lane


def load_of(row: Row) -> Load:
    return Load(audit_entry(row), row["first_at"], row["last_at"], row["stream"], row["end_offset"])


def _history(rows: list[Row]) -> History:
    events = {event: [row for row in rows if row["event"] == event] for event in Event}
    sealed = {row["stream"] for row in events[Event.SEALED]}
    return History(
        unsealed={
            Stream(row["stream_created_at"], row["stream"])
            for row in events[Event.OPENED]
            if row["stream"] not in sealed
        },
        in_doubt=[load_of(row) for row in events[Event.SENDING]],
        loaded=[load_of(row) for row in events[Event.LOADED]],
        purged={row["batch_id"] for row in events[Event.PURGED]},
    )


def _halved(rows: pa.Table) -> Iterator[pa.Table]:
    if rows.nbytes <= USUAL_APPEND_BYTES or len(rows) == 1:
        yield rows
    else:
        yield from _halved(rows[: len(rows) // 2])
        yield from _halved(rows[len(rows) // 2 :])
