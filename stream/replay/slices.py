"""One partition's rows, cut into slices of event time across all of its entities."""

import asyncio
import math
from collections import defaultdict, deque
from collections.abc import Collection, Sequence

import msgspec

from schemas.batch import Header, Kind
from schemas.entity import Catalogue
from schemas.versions import surviving
from stream.replay.reader import Reader
from stream.replay.reel import Reel


class Slicer:
    """Opens a batch only when time reaches its window, so a long session takes no more memory."""

    def __init__(
        self,
        reader: Reader,
        catalogue: Catalogue,
        headers: Collection[Header],
        reels: Sequence[Reel],
    ) -> None:
        self._reader = reader
        self._catalogue = catalogue
        current = surviving(headers)
        self._snapshots = [header for header in current if header.kind is Kind.SNAPSHOT]
        self._unopened = deque(sorted(current, key=lambda header: header.window.low))
        # Kept oldest first, so that of two versions of a row the newer is released last.
        self._reels: list[tuple[Header | None, Reel]] = [(None, reel) for reel in reels]

    @property
    def is_spent(self) -> bool:
        return not (self._reels or self._unopened)

    async def next_s(self) -> float:
        """When the next row with a time is due; infinity if there is none."""
        while True:
            soonest_s = min((reel.next_s for _, reel in self._reels), default=math.inf)
            if not self._opens_before(soonest_s):
                return soonest_s
            await self._open_next()

    async def take_before(self, time_s: float) -> dict[str, list[msgspec.Raw]]:
        """By entity."""
        while self._opens_before(time_s):
            await self._open_next()
        taken: dict[str, list[msgspec.Raw]] = defaultdict(list)
        for _, reel in self._reels:
            if rows := reel.take_before(time_s):
                taken[reel.entity] += rows
        self._reels = [(header, reel) for header, reel in self._reels if not reel.is_spent]
        return taken

    def _opens_before(self, time_s: float) -> bool:
        return bool(self._unopened) and self._unopened[0].window.low.timestamp() < time_s

    async def _open_next(self) -> None:
        header = self._unopened.popleft()
        entity = self._catalogue[header.entity]
        if not (batch := await self._reader.read(header)):
            return
        if entity.time_field:
            replaced = [
                later.window
                for later in self._snapshots
                if later.entity == header.entity and later.version > header.version
            ]
            reel = await asyncio.to_thread(Reel.of, entity, batch, replaced)
        else:
            reel = Reel(entity.name, await asyncio.to_thread(batch.rows))
        self._reels.append((header, reel))
        self._reels.sort(key=lambda pair: (1, pair[0].version) if pair[0] else (0,))
