"""What a source has published for one partition, and what that makes of its next snapshot."""

import asyncio
import logging
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from enum import Enum

from schemas.batch import Batch, Header, Kind
from schemas.errors import DamagedError
from schemas.versions import surviving
from schemas.window import EPOCH, TICK, Window
from stream.pipeline import Pipeline

log = logging.getLogger(__name__)


class Outcome(Enum):
    PUBLISHED = "published"
    UNCHANGED = "unchanged"
    SHRUNKEN = "shrunken"  # held back from replacing anything


class History:
    """Starts from the archive, the only state that a source has. Publish through it."""

    def __init__(
        self, pipeline: Pipeline, partition: str, headers: list[Header], *, is_whole: bool
    ) -> None:
        self.partition = partition
        self._pipeline = pipeline
        self._is_whole = is_whole
        self._newest = max((header.fetched_at for header in headers), default=EPOCH)
        self._headers: dict[str, list[Header]] = defaultdict(list)
        for header in surviving(headers):
            self._headers[header.entity].append(header)

    @classmethod
    async def read(cls, pipeline: Pipeline, partition: str) -> History:
        is_whole = await pipeline.archive_is_current()
        headers = await pipeline.archive.headers(partition)
        return await asyncio.to_thread(cls, pipeline, partition, headers, is_whole=is_whole)

    def of(self, entity: str) -> list[Header]:
        """The entity's batches that can hold a current row, oldest first."""
        self._headers[entity] = surviving(self._headers[entity])
        return list(self._headers[entity])

    def stamp(self) -> datetime:
        """The fetch time for a request about to begin: later than any other, whatever the clock."""
        self._newest = max(self._pipeline.clock.now(), self._newest + TICK)
        return self._newest

    async def offer(
        self, snapshot: Batch, *, allow_shrink: bool = False, renew_before: datetime = EPOCH
    ) -> Outcome:
        """Publishes the snapshot unless that would change nothing.

        One that looks like a mistake upstream goes out as a delta, which removes nothing. An equal
        snapshot fetched before `renew_before` is replaced, to record that it still holds.
        """
        header = snapshot.header
        earlier = [h for h in self.of(header.entity) if h.window.overlaps(header.window)]
        if not allow_shrink and _has_shrunk(header, earlier):
            log.warning(
                "%s came back with %d rows, far fewer than before, so the earlier rows are kept. "
                "If that is right, run this again with --refresh --allow-shrink.",
                header,
                header.row_count,
            )
            await self.offer_as_delta(snapshot)
            return Outcome.SHRUNKEN
        if await self._repeats(header, earlier) and earlier[-1].fetched_at >= renew_before:
            return Outcome.UNCHANGED
        await self._publish(snapshot)
        return Outcome.PUBLISHED

    async def offer_as_delta(self, snapshot: Batch) -> None:
        header = replace(snapshot.header, kind=Kind.DELTA)
        earlier = [h for h in self.of(header.entity) if h.window.overlaps(header.window)]
        has_key = self._pipeline.catalogue[header.entity].key
        if has_key and not await self._repeats(header, earlier):
            await self._publish(Batch(header, snapshot.compressed))

    async def _publish(self, batch: Batch) -> None:
        await self._pipeline.publish(batch)
        self._headers[batch.header.entity].append(batch.header)

    async def _repeats(self, header: Header, earlier: list[Header]) -> bool:
        if not (self._is_whole and earlier):
            return False
        newest = earlier[-1]
        if replace(newest, fetched_at=header.fetched_at) != header:
            return False
        try:
            await self._pipeline.archive.read(newest)
        except DamagedError:
            return False
        return True


def _has_shrunk(snapshot: Header, earlier: list[Header]) -> bool:
    window = snapshot.window
    within = [h for h in earlier if h.kind is Kind.SNAPSHOT and h.window.is_covered_by([window])]
    if snapshot.row_count * 2 < sum(header.row_count for header in within):
        return True
    deltas = (header for header in earlier if header.kind is Kind.DELTA and header.row_count)
    return snapshot.row_count == 0 and any(_has_row_in(delta.window, window) for delta in deltas)


def _has_row_in(delta: Window, window: Window) -> bool:
    # A delta's window spans its rows, so its ends are rows; its middle may be a long silence.
    return delta.low in window or delta.high - TICK in window
