"""One entity of a live session: asking for it, and publishing what is new in the answer."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from schemas.batch import Batch, Kind, split_rows
from schemas.entity import Entity
from schemas.window import Window
from stream.history import History, Outcome
from stream.openf1.calendar import Session
from stream.openf1.client import ALL_TIME
from stream.openf1.endpoints import TIME_SERIES
from stream.openf1.http import TooLargeError
from stream.pipeline import Pipeline
from stream.tail.cursor import Cursor
from stream.tail.deltas import cut_deltas
from stream.tail.rows import Row, read_row
from stream.tail.server import Server
from stream.tail.sieves import RevisionSieve, SeriesSieve

_FLUSH_WITHIN_S = 10
# Publishes a reply. Apart from asking for it, so that the API's faults are never taken for ours.
Send = Callable[[], Coroutine[None, None, None]]


@dataclass(frozen=True)
class Source:
    """What the feeds of one session share."""

    session: Session
    server: Server
    pipeline: Pipeline
    history: History


class Feed(ABC):
    """Its times are on the server's clock, except for `pushed_at`."""

    def __init__(self, source: Source, entity: Entity) -> None:
        self.entity = entity
        self.name = entity.name
        self.rows_sent = 0
        self.newest: datetime | None = None  # the latest time in a row
        self.changed_at: datetime | None = None  # when it last had news
        self.checked_at: datetime | None = None  # it has all that the server had then
        self.pushed_at: datetime | None = None
        self.fault: str | None = None  # why its last request failed
        self._source = source
        self._filters = {"session_key": source.session.key}
        self._sifting = asyncio.Lock()

    @abstractmethod
    async def ask(self) -> Send:
        """One request, which raises as `OpenF1.get_once` does. One at a time."""

    async def _get(self, window: Window = ALL_TIME) -> list[bytes]:
        return await self._source.server.get_once(self.entity, self._filters, _texts, window)


class DeltaFeed(Feed):
    async def push(self, rows: list[Row]) -> None:
        """Publishes what is new among rows from MQTT."""
        now = self.pushed_at = self._source.pipeline.clock.now()
        await self._send(partial(self._sift_pushed, rows, now), self._source.history.stamp())

    @abstractmethod
    def _sift_pushed(self, rows: list[Row], now: datetime) -> list[Row]: ...

    async def _send(self, sift: Callable[[], list[Row]], fetched_at: datetime) -> None:
        source, now = self._source, self._source.server.now()

        def cut() -> list[Batch]:
            return cut_deltas(self.name, source.history.partition, sift(), fetched_at, now)

        async with self._sifting:
            deltas = await asyncio.to_thread(cut)
        for delta in deltas:
            await source.pipeline.publish(delta)
            self.rows_sent += delta.header.row_count
            self.changed_at = max(now, self.changed_at or now)
        if deltas and (end := deltas[0].header.window.end):
            self.newest = max(min(end, now), self.newest or min(end, now))


class SeriesFeed(DeltaFeed):
    """Rows that are only ever added: read from a cursor, with overlap."""

    def __init__(self, source: Source, entity: Entity) -> None:
        super().__init__(source, entity)
        self.cursor = Cursor(source.session, entity.name)
        sent = [h.window for h in source.history.of(entity.name) if h.kind is Kind.DELTA]
        self.cursor.resume(sent, source.server.now())
        self._sieve = SeriesSieve(entity)

    async def ask(self) -> Send:
        server = self._source.server
        window = self.cursor.window(server.now())

        def sift(reply: list[bytes]) -> list[Row]:
            rows = self._sieve.unfamiliar(reply)
            self.cursor.advance(window, (row.time for row in rows if row.time), server.now())
            return self._sift(rows)

        return await self._ask_for(window, sift)

    async def ask_behind(self) -> Send:
        """Like `ask`, for the newest part of the backlog. May run beside it."""
        window = self.cursor.backlog[-1]

        def sift(reply: list[bytes]) -> list[Row]:
            self.cursor.backlog.remove(window)
            return self._sift([read_row(self.entity, text) for text in reply])

        return await self._ask_for(window, sift)

    async def _ask_for(self, window: Window, sift: Callable[[list[bytes]], list[Row]]) -> Send:
        fetched_at = self._source.history.stamp()
        try:
            reply = await self._get(window)
        except TooLargeError:
            async with self._sifting:
                if not self.cursor.narrow(window, self._source.server.now()):
                    raise
            return nothing
        return partial(self._send, partial(sift, reply), fetched_at)

    def _sift(self, rows: list[Row]) -> list[Row]:
        news = self._sieve.news(rows)
        self._sieve.forget(self.cursor.is_done_with)
        return news

    def _sift_pushed(self, rows: list[Row], now: datetime) -> list[Row]:
        # The sieve has forgotten that far back, so it could not tell a repeat.
        is_done_with = self.cursor.is_done_with
        return self._sieve.news(row for row in rows if not (row.time and is_done_with(row.time)))


class RevisedFeed(DeltaFeed):
    """Rows that change after they appear: read whole, and compared with what was sent."""

    def __init__(self, source: Source, entity: Entity) -> None:
        super().__init__(source, entity)
        self._sieve = RevisionSieve(entity)

    def rows(self) -> list[dict[str, object]]:
        return self._sieve.current()

    async def ask(self) -> Send:
        asked_at, fetched_at = self._source.pipeline.clock.now(), self._source.history.stamp()
        reply = await self._get()
        return partial(self._send, partial(self._sieve.polled, reply, asked_at), fetched_at)

    def _sift_pushed(self, rows: list[Row], now: datetime) -> list[Row]:
        return self._sieve.pushed(rows, now)


class KeylessFeed(Feed):
    """Rows with no identity, which only a snapshot can replace."""

    _last_hash = ""

    async def ask(self) -> Send:
        history = self._source.history
        cut = partial(
            Batch.of,
            entity=self.name,
            partition=history.partition,
            kind=Kind.SNAPSHOT,
            window=ALL_TIME,
            fetched_at=history.stamp(),
        )
        snapshot = await self._source.server.get_once(self.entity, self._filters, cut)
        if snapshot.is_oversized:
            raise TooLargeError(f"{snapshot.header} is too large for one batch.")
        is_news = snapshot.header.row_count and snapshot.header.content_hash != self._last_hash
        return partial(self._offer, snapshot) if is_news else nothing

    async def _offer(self, snapshot: Batch) -> None:
        self._last_hash = snapshot.header.content_hash
        if await self._source.history.offer(snapshot) is Outcome.PUBLISHED:
            self.rows_sent += snapshot.header.row_count


def feed_of(source: Source, name: str) -> Feed:
    entity = source.pipeline.catalogue[name]
    if name in TIME_SERIES:
        return SeriesFeed(source, entity)
    return RevisedFeed(source, entity) if entity.key else KeylessFeed(source, entity)


async def flushing(work: Coroutine[None, None, None]) -> None:
    """Awaits `work`, and when cancelled gives it a moment to finish first."""
    task = asyncio.create_task(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        with suppress(TimeoutError):
            await asyncio.wait_for(task, _FLUSH_WITHIN_S)
        raise


def _texts(payload: bytes) -> list[bytes]:
    return list(map(bytes, split_rows(payload)))


async def nothing() -> None:
    pass
