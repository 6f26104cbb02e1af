"""Deletes the rows of superseded batches, sparing with DML."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta

from loaders.warehouse.bigquery.lane import Lane
from loaders.warehouse.bigquery.ledger import EVENTS, Event, LaneKey, Ledger
from loaders.warehouse.bigquery.loader import Loader, all_of
from loaders.warehouse.bigquery.loads import rows_of
from loaders.warehouse.bigquery.sql import Sql
from schemas.batch import Kind
from schemas.entity import Catalogue

# A table takes 25 statements in 10 s, two at a time, and each bills for the days that it touches.
# Settling a session would send one for every window, so they are saved up.
BETWEEN_DELETES = timedelta(minutes=1)


class Housekeeper:
    def __init__(
        self,
        sql: Sql,
        ledger: Ledger,
        loader: Loader,
        catalogue: Catalogue,
        now: Callable[[], datetime],
    ) -> None:
        self._sql = sql
        self._ledger = ledger
        self._loader = loader
        self._catalogue = catalogue
        self._now = now
        self._turn = asyncio.Lock()
        self._last_delete: dict[str, datetime] = {}
        self._looked_for_leftovers = False

    async def tidy(self) -> None:
        """At most one DELETE a table in `BETWEEN_DELETES`. `flush` does what that put off."""
        if self._turn.locked():
            return  # the other loading task need not wait for this
        async with self._turn:
            if not self._looked_for_leftovers:
                await all_of(self._adopt(lane) for lane in await self._leftovers())
                self._looked_for_leftovers = True
            await self._purge(BETWEEN_DELETES)
            await self._loader.release_idle()

    async def flush(self) -> None:
        async with self._turn:
            if self._looked_for_leftovers:  # so whoever opened us wants the house kept
                await self._purge(timedelta(0))

    async def _purge(self, rest: timedelta) -> None:
        now = self._now()
        untidy = defaultdict(list)
        for lane in self._loader.lanes:
            last = self._last_delete.get(lane.entity.name)
            if (not last or abs(now - last) >= rest) and lane.superseded():
                untidy[lane.entity.name].append(lane)
        self._last_delete |= dict.fromkeys(untidy, now)
        await all_of(self._delete(lanes) for lanes in untidy.values())

    async def _delete(self, lanes: list[Lane]) -> None:
        entity = lanes[0].entity
        doomed = {lane: lane.superseded() for lane in lanes}
        if not (loads := [load for own in doomed.values() for load in own]):
            return
        condition, parameters = rows_of(entity, loads)
        # On its own: inside a transaction, DML cannot touch rows that were streamed lately.
        table = self._sql.project.quoted(entity.name)
        await self._sql.run(f"DELETE FROM {table} WHERE {condition}", **parameters)
        await self._ledger.note_loads(Event.PURGED, loads)
        for lane, own in doomed.items():
            lane.mark_purged(own)

    async def _leftovers(self) -> list[LaneKey]:
        """Lanes where a killed writer may have left chores: a later snapshot overlaps rows."""
        events = self._sql.project.quoted(EVENTS)
        rows = await self._sql.run(f"""
            SELECT DISTINCT earlier.entity, earlier.partition_key
            FROM {events} AS earlier JOIN {events} AS later
                ON later.entity = earlier.entity AND later.partition_key = earlier.partition_key
            WHERE earlier.event = '{Event.LOADED}' AND earlier.row_count > earlier.reject_count
                AND later.event = '{Event.LOADED}' AND later.kind = '{Kind.SNAPSHOT}'
                AND later.fetched_at >= earlier.fetched_at AND later.batch_id != earlier.batch_id
                AND IFNULL(later.window_from < earlier.window_to, TRUE)
                AND IFNULL(earlier.window_from < later.window_to, TRUE)
                AND earlier.batch_id NOT IN (
                    SELECT batch_id FROM {events} WHERE event = '{Event.PURGED}'
                )""")
        lanes = (LaneKey(row["entity"], row["partition_key"]) for row in rows)
        return [lane for lane in lanes if lane.entity in self._catalogue]

    async def _adopt(self, key: LaneKey) -> None:
        with self._loader.using(key) as lane:
            await lane.refresh()
