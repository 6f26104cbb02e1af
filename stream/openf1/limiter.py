"""One request budget for every process that shares a home folder.

The server counts a request when it arrives, at some moment between our sending it and its reply
beginning. Rate-limit libraries count when it is sent, so uneven latency can still earn a 429.
This one counts each request at the latest moment at which it can have arrived.
"""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from schemas.errors import F1StreamError
from stream.clock import Clock

_ARRIVES_WITHIN_S = 5.0
_MARGIN_S = 0.02


@dataclass(frozen=True)
class Rate:
    requests: int
    seconds: float


def parse_rates(text: str) -> list[Rate]:
    """`3/s,30/min`, or `none`."""
    pairs = [] if text == "none" else [part.strip().split("/") for part in text.split(",")]
    return [Rate(int(count), {"s": 1.0, "min": 60.0}[unit]) for count, unit in pairs]


class Limiter:
    def __init__(self, path: Path, rates: list[Rate], clock: Clock) -> None:
        self.rates = rates
        self._path = path
        self._clock = clock
        self._queue = asyncio.Lock()  # first come, first served

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Waits for room. Send one request inside, and leave as soon as its reply begins."""
        if not self.rates:
            yield
            return
        async with self._queue:
            slot, wait_s = await asyncio.to_thread(self._reserve)
            while slot is None:
                await self._clock.sleep(wait_s)
                slot, wait_s = await asyncio.to_thread(self._reserve)
        try:
            yield
        finally:
            await asyncio.to_thread(self._settle, slot)

    def _reserve(self) -> tuple[int | None, float]:
        """A slot, or how long to wait before asking again."""
        with self._requests() as db:
            now = self._clock.now().timestamp()
            latest = now + _ARRIVES_WITHIN_S
            db.execute("delete from requests where arrived_by < ?", (now - 120,))
            db.execute("update requests set arrived_by = ? where arrived_by > ?", (now, latest))
            times = [t for (t,) in db.execute("select arrived_by from requests order by 1 desc")]
            # A request still in flight will arrive now at the soonest.
            wait_s = max(
                (
                    min(times[rate.requests - 1], now) + rate.seconds + _MARGIN_S - now
                    for rate in self.rates
                    if len(times) >= rate.requests
                ),
                default=0,
            )
            if wait_s > 0:
                return None, max(wait_s, 0.001)
            return db.execute("insert into requests values (null, ?)", (latest,)).lastrowid, 0

    def _settle(self, slot: int) -> None:
        with self._requests() as db:
            db.execute(
                "update requests set arrived_by = min(arrived_by, ?) where slot = ?",
                (self._clock.now().timestamp(), slot),
            )

    @contextmanager
    def _requests(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._path, timeout=60, isolation_level=None)) as db, db:
                db.executescript(
                    """
                    pragma synchronous = off;
                    begin immediate;
                    create table if not exists requests (
                        slot integer primary key autoincrement, arrived_by real not null
                    );
                    """
                )
                yield db
        except sqlite3.Error as error:
            raise F1StreamError(
                f"Cannot use {self._path}: {error}. Check that it can be written; "
                "it only counts the last minute's requests, so it is safe to delete."
            ) from error
