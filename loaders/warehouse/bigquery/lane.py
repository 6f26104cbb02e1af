"""Exactly-once loading of one entity's partition.

A lane has one writer at a time, with a committed stream of its own. To take over, a writer
registers a new stream in the ledger and only then looks for others. So of any two writers at
least one sees the other, and that one yields, or fences the other before it reads the audit.

An append is announced, sent at an explicit offset, and then audited:

    killed before the rows are in    the next owner loads the batch
    killed before they are audited   the next owner finds them in bronze, and audits them
    paused, and then replaced        its stream is finalized, so its append is refused
"""

import asyncio
from collections.abc import Sequence
from datetime import datetime

import pyarrow as pa

from loaders.warehouse.bigquery.fencing import Fencer
from loaders.warehouse.bigquery.ledger import Event, History, LaneKey
from loaders.warehouse.bigquery.loads import Load, Parcel, packed, without_refused
from loaders.warehouse.bigquery.streams import Stream, StreamClosedError
from schemas.batch import Batch, Kind
from schemas.entity import Entity
from schemas.errors import F1StreamError, TransientError
from schemas.versions import superseded


class Lane:
    """Its methods may be called from several tasks, and again after any failure."""

    def __init__(self, entity: Entity, partition: str, fencer: Fencer) -> None:
        self.entity = entity
        self.key = LaneKey(entity.name, partition)
        self._fencer = fencer
        self._ledger = fencer.ledger
        self._streams = fencer.streams
        self._turn = asyncio.Lock()
        self._stream: Stream | None = None  # set while we take ourselves for the owner
        self._offset = 0
        self._unsettled: list[Parcel] = []  # may be in at `_offset`: nothing else can go there
        self._loaded: dict[str, Load] = {}
        self._purged: set[str] = set()
        self._newest_snapshot: datetime | None = None
        self._untidy = False

    async def unaudited(self, batches: Sequence[Batch]) -> list[Batch]:
        """Asks the ledger, unless the batches are new to us and need no takeover.

        Memory alone never skips a batch, because the warehouse may have been emptied since.
        """
        headers = [batch.header for batch in batches]
        needs_takeover = not self._stream and any(header.row_count for header in headers)
        seen = any(header.batch_id in self._loaded for header in headers)
        if needs_takeover or seen or not self._loaded:
            await self.refresh()
        return [batch for batch in batches if batch.header.batch_id not in self._loaded]

    async def refresh(self) -> None:
        async with self._turn:
            self._remember(await self._ledger.history(self.key))

    async def load(self, parcels: Sequence[Parcel]) -> None:
        """Returns once each parcel's batch is in bronze and audited, by us or by another."""
        async with self._turn:
            try:
                await self._load(parcels)
            except StreamClosedError:
                # Routine: it expired while idle, or the lane went to another and came back.
                self._remember(await self._ledger.history(self.key))
                await self._load(parcels)

    def superseded(self) -> list[Load]:
        """The batches whose rows housekeeping can delete."""
        if not self._untidy:
            return []
        covered = superseded(load.entry.header for load in self._loaded.values()) - self._purged
        loads = [self._loaded[one] for one in covered if self._loaded[one].stored_rows]
        self._untidy = bool(loads)
        return loads

    def mark_purged(self, loads: Sequence[Load]) -> None:
        self._purged.update(load.batch_id for load in loads)

    async def release(self) -> None:
        """Gives up the lane. The next owner has nothing to fence, unless an append is in doubt."""
        async with self._turn:
            stream, in_doubt = self._stream, self._unsettled
            self._stream, self._unsettled = None, []
            if stream and not in_doubt:
                await self._streams.disconnect(stream.name)
                await self._ledger.note_stream(Event.SEALED, self.key, stream)

    async def _load(self, parcels: Sequence[Parcel]) -> None:
        await self._settle()
        if not self._stream and any(len(parcel.rows) for parcel in self._new(parcels)):
            await self._take_over()
        parcels = self._new(parcels)
        if self._stream:
            # The server's clock decides, so that a wrong one of ours rejects nothing.
            today = self._stream.created_at
            parcels = await asyncio.to_thread(lambda: [p.within_partitions(today) for p in parcels])
        for group in packed(parcels):
            self._unsettled = group
            await self._settle()

    async def _take_over(self) -> None:
        ours = await self._streams.create(self.entity.name)
        await self._ledger.note_stream(Event.OPENED, self.key, ours)
        history = await self._ledger.history(self.key)
        others = history.unsealed - {ours}
        if any(other > ours for other in others):
            raise TransientError(f"Another writer is loading {' '.join(self.key)} into BigQuery.")
        if others:
            history = await self._fencer.fence(self.entity, self.key, others)
        self._remember(history)
        self._stream, self._offset = ours, 0

    async def _settle(self) -> None:
        """Sees `_unsettled` through to the audit. After a failure, repeats the very same steps."""
        while parcels := self._unsettled:
            await self._ledger.note_rejects(parcels)
            rows = pa.concat_tables(parcel.rows for parcel in parcels)
            end = self._offset + len(rows)
            stream = self._stream.name if self._stream else None
            loads = [p.as_load(stream, end) if len(p.rows) else p.as_load() for p in parcels]
            if stream and len(rows):
                await self._ledger.note_loads(Event.SENDING, [one for one in loads if one.stream])
                if not await self._append(stream, rows):
                    continue
            await self._ledger.note_loads(Event.LOADED, loads)
            self._offset, self._unsettled = end, []
            for load in loads:
                self._add(load)

    async def _append(self, stream: str, rows: pa.Table) -> bool:
        """False if BigQuery refused some rows, which are then rejects, and so wrote none."""
        try:
            refused = await self._streams.append(stream, rows, self._offset)
        except StreamClosedError:
            self._stream, self._unsettled = None, []
            raise
        if ours := [reason for reason in refused.values() if "_loaded_at" in reason]:
            self._unsettled = []
            raise F1StreamError(f"BigQuery refused our load time ({ours[0]}). Set the clock right.")
        if refused:
            self._unsettled = await asyncio.to_thread(without_refused, self._unsettled, refused)
        return not refused

    def _new(self, parcels: Sequence[Parcel]) -> list[Parcel]:
        return [parcel for parcel in parcels if parcel.batch.header.batch_id not in self._loaded]

    def _remember(self, history: History) -> None:
        self._loaded, self._purged = {}, history.purged
        for load in history.loaded:
            self._add(load)

    def _add(self, load: Load) -> None:
        header = load.entry.header
        self._loaded[load.batch_id] = load
        if header.kind is Kind.SNAPSHOT:
            self._newest_snapshot = max(
                header.fetched_at, self._newest_snapshot or header.fetched_at
            )
        # A delta newer than every snapshot neither covers nor is covered: a tail has no chores.
        if self._newest_snapshot and header.fetched_at <= self._newest_snapshot:
            self._untidy = True
