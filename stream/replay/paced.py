"""Playing a partition as if it were happening now. For watching: slices are never stored."""

import asyncio
import math
import secrets
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import msgspec

from schemas.batch import Batch, Kind, join_rows
from schemas.entity import Catalogue
from schemas.window import TICK, Window
from stream.clock import Clock
from stream.replay.reader import Reader
from stream.replay.reel import Reel
from stream.replay.slices import Slicer

# Is given each slice, and the id of its run. Ids sort by when their runs began.
Audience = Callable[[Batch, str], Awaitable[None]]

_FRAME_S = 0.25  # of wall time
# Of event time. Rows of different entities are never out of order by more than one step.
_LONGEST_STEP_S = 10
_LONGEST_SILENCE_S = 600
_SLICE_ROWS = 20_000


@dataclass(frozen=True)
class Script:
    """What only the feed knows. Without it, rows that have no time field come first."""

    start: datetime | None = None  # earlier rows are released in order, but with no waiting
    reels: Sequence[Reel] = ()  # these take the place of their entities' batches


@dataclass(frozen=True)
class Player:
    reader: Reader
    catalogue: Catalogue
    clock: Clock
    speed: float
    audiences: Sequence[Audience]
    entities: Collection[str] = ()  # all, unless some are named

    async def play(self, partition: str, script: Script) -> None:
        """A slice is a delta whose window is the span of event time that has just gone by."""
        slicer = await self._slicer(partition, script)
        began = fetched_at = self.clock.now()
        run_id = f"{began:%Y%m%dT%H%M%S.%fZ}-{secrets.token_hex(4)}"
        step_s = min(self.speed * _FRAME_S, _LONGEST_STEP_S)
        start_s = script.start.timestamp() if script.start else -math.inf
        now_s, due = -math.inf, began
        while not slicer.is_spent:
            next_s = await slicer.next_s()
            if next_s - now_s > _LONGEST_SILENCE_S:
                now_s = next_s if next_s < math.inf else max(now_s, start_s, 0)
            if now_s < start_s:
                until_s, due = min(now_s + _LONGEST_STEP_S, start_s), self.clock.now()
            else:
                until_s, due = now_s + step_s, await self._wait(due, step_s)
            window = Window(*(datetime.fromtimestamp(edge, UTC) for edge in (now_s, until_s)))
            taken = await slicer.take_before(until_s)
            for batch in await asyncio.to_thread(_cut, taken, partition, window):
                fetched_at = max(self.clock.now(), fetched_at + TICK)
                stamped = replace(batch, header=replace(batch.header, fetched_at=fetched_at))
                for audience in self.audiences:
                    await audience(stamped, run_id)
            now_s = until_s

    async def _slicer(self, partition: str, script: Script) -> Slicer:
        def is_chosen(entity: str) -> bool:
            return not self.entities or entity in self.entities

        scripted = {reel.entity for reel in script.reels}
        listed = await self.reader.headers(partition)
        headers = [h for h in listed if is_chosen(h.entity) and h.entity not in scripted]
        reels = [reel for reel in script.reels if is_chosen(reel.entity)]
        return Slicer(self.reader, self.catalogue, headers, reels)

    async def _wait(self, last_due: datetime, step_s: float) -> datetime:
        """Keeps to a timetable, so that the time spent on each slice does not add up."""
        wait_s = step_s / self.speed
        due = last_due + timedelta(seconds=wait_s)
        left_s = (due - self.clock.now()).total_seconds()
        await self.clock.sleep(min(max(left_s, 0), wait_s))  # the wall clock may have jumped
        return due


def _cut(taken: dict[str, list[msgspec.Raw]], partition: str, window: Window) -> list[Batch]:
    def batches(entity: str, rows: list[msgspec.Raw]) -> Iterator[Batch]:
        if len(rows) <= _SLICE_ROWS:
            batch = Batch.of(
                join_rows(rows),
                entity=entity,
                partition=partition,
                kind=Kind.DELTA,
                window=window,
                fetched_at=window.high,
            )
            if len(rows) == 1 or not batch.is_oversized:
                yield batch
                return
        yield from batches(entity, rows[: len(rows) // 2])
        yield from batches(entity, rows[len(rows) // 2 :])

    return [batch for entity, rows in taken.items() for batch in batches(entity, rows)]
