"""Deals batches out to their lanes, and keeps few lanes in memory."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta

from loaders.warehouse.bigquery.fencing import Fencer
from loaders.warehouse.bigquery.lane import Lane
from loaders.warehouse.bigquery.ledger import LaneKey
from loaders.warehouse.bigquery.loads import Parcel
from schemas.batch import Batch
from schemas.entity import Catalogue
from schemas.errors import TransientError

MAX_LANES = 512
MAX_IDLE = timedelta(hours=3)
_LANES_AT_ONCE = 32


class Loader:
    def __init__(self, fencer: Fencer, catalogue: Catalogue, now: Callable[[], datetime]) -> None:
        self._fencer = fencer
        self._catalogue = catalogue
        self._now = now
        self._lanes: dict[LaneKey, Lane] = {}
        self._last_used: dict[LaneKey, datetime] = {}  # the longest idle first
        self._users: Counter[LaneKey] = Counter()
        self._room = asyncio.Semaphore(_LANES_AT_ONCE)

    @property
    def lanes(self) -> list[Lane]:
        return list(self._lanes.values())

    async def write(self, batches: Sequence[Batch]) -> None:
        by_lane: dict[LaneKey, dict[str, Batch]] = defaultdict(dict)
        for batch in batches:
            header = batch.header
            by_lane[LaneKey(header.entity, header.partition)][header.batch_id] = batch
        await all_of(self._write(key, list(own.values())) for key, own in by_lane.items())

    @contextmanager
    def using(self, key: LaneKey) -> Iterator[Lane]:
        if key not in self._lanes:
            self._lanes[key] = Lane(self._catalogue[key.entity], key.partition, self._fencer)
        self._last_used.pop(key, None)
        self._last_used[key] = self._now()
        self._users[key] += 1
        try:
            yield self._lanes[key]
        finally:
            self._users[key] -= 1

    async def release_idle(self) -> None:
        """Forgets lanes that are long idle or too many, once housekeeping is done with them."""
        surplus, stale = len(self._lanes) - MAX_LANES, self._now() - MAX_IDLE
        idle = [
            key
            for rank, (key, used_at) in enumerate(self._last_used.items())
            if (rank < surplus or used_at < stale)
            and not self._users[key]
            and not self._lanes[key].superseded()
        ]
        lanes = [self._lanes.pop(key) for key in idle]
        for key in idle:
            del self._last_used[key], self._users[key]
        await all_of(lane.release() for lane in lanes)

    async def _write(self, key: LaneKey, batches: list[Batch]) -> None:
        with self.using(key) as lane:
            async with self._room:
                if new := await lane.unaudited(batches):
                    loaded_at = self._now()
                    decoding = (
                        asyncio.to_thread(Parcel.of, lane.entity, batch, loaded_at) for batch in new
                    )
                    await lane.load(await asyncio.gather(*decoding))


async def all_of(calls: Iterable[Awaitable[None]]) -> None:
    """Lets every call finish, so that one lane's trouble leaves no other's append in doubt.

    Then raises the first terminal error, or else the first transient one.
    """
    results = await asyncio.gather(*calls, return_exceptions=True)
    if errors := [result for result in results if isinstance(result, BaseException)]:
        raise min(errors, key=lambda error: isinstance(error, TransientError))
