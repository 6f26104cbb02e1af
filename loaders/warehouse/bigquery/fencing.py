"""Ending another writer's stream, and auditing what it had appended.

Anyone may do this at any time, and may be killed while doing it: each step can be repeated.
"""

from collections.abc import Collection
from dataclasses import dataclass

from loaders.warehouse.bigquery.ledger import Event, History, LaneKey, Ledger
from loaders.warehouse.bigquery.loads import Load, rows_of
from loaders.warehouse.bigquery.sql import Sql
from loaders.warehouse.bigquery.streams import Stream, Streams
from schemas.entity import Entity
from schemas.errors import TransientError


@dataclass(frozen=True)
class Fencer:
    sql: Sql
    streams: Streams
    ledger: Ledger

    async def fence(
        self, entity: Entity, lane: LaneKey, streams: Collection[Stream], *, damaged: bool = False
    ) -> History:
        """Returns the lane's history, in which every row of these streams is audited.

        If bronze may be `damaged`, it need not hold all the rows that a stream counted.
        """
        lengths = {stream: await self.streams.finalize(stream.name) for stream in streams}
        # Read only now: until it was finalized, the old writer could go on loading.
        history = await self.ledger.history(lane)
        for stream in history.unsealed & lengths.keys():
            found = await self._unaudited(
                entity, history, stream, None if damaged else lengths[stream]
            )
            await self.ledger.note_loads(Event.LOADED, found)
            await self.ledger.note_stream(Event.SEALED, lane, stream)
            history.loaded += found
        return history

    async def _unaudited(
        self, entity: Entity, history: History, stream: Stream, length: int | None
    ) -> list[Load]:
        # Housekeeping deletes audited rows, so only those past the audited offset can be counted.
        ends = (load.end_offset for load in history.loaded if load.stream == stream.name)
        audited = max(ends, default=0)
        if length == audited:
            return []
        announced = [load for load in history.in_doubt if load.stream == stream.name]
        found = await self._in_bronze(entity, announced) if announced else []
        rows = sum(load.stored_rows for load in found)
        if length is not None and audited + rows != length:
            raise TransientError(
                f"A stopped writer left {length - audited} unaudited rows in bronze.{entity.name}, "
                f"and {rows} of them can be seen. If this lasts, run `f1stream verify --repair`."
            )
        return found

    async def _in_bronze(self, entity: Entity, loads: list[Load]) -> list[Load]:
        condition, parameters = rows_of(entity, loads)
        groups = await self.sql.run(
            f"""
            SELECT _batch_id, _loaded_at, COUNT(*) AS held
            FROM {self.sql.project.quoted(entity.name)}
            WHERE {condition} GROUP BY _batch_id, _loaded_at""",
            **parameters,
        )
        held = {(group["_batch_id"], group["_loaded_at"]): group["held"] for group in groups}
        # After row errors an append is announced again, shorter. The last one is what went in.
        found = {
            load.batch_id: load
            for load in sorted(loads, key=lambda load: load.end_offset, reverse=True)
            if held.get((load.batch_id, load.entry.loaded_at)) == load.stored_rows
        }
        return list(found.values())
