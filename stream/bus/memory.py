"""A bounded in-process bus. A group sees what is published after it first subscribes."""

import asyncio
import itertools
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial

from schemas.batch import Batch
from schemas.errors import F1StreamError
from stream.bus import Delivery

MAX_WAITING_BYTES = 24 * 2**20
MAX_WAITING_BATCHES = 2_000
# A delivery stops growing at this many rows, so that members share bulk work.
DELIVERY_ROWS = 20_000


@dataclass
class _Group:
    waiting: deque[tuple[int, Batch]] = field(default_factory=deque)
    uncommitted: dict[int, int] = field(default_factory=dict)  # offset: bytes, oldest first
    members: int = 0
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def is_full(self) -> bool:
        sizes = self.uncommitted.values()
        return len(sizes) >= MAX_WAITING_BATCHES or sum(sizes) >= MAX_WAITING_BYTES

    def notify(self) -> None:
        self.changed.set()
        self.changed = asyncio.Event()


class _Member:
    def __init__(self, group: _Group, until_idle: bool) -> None:
        self._group = group
        self._until_idle = until_idle
        self._stopped = False
        self._in_hand: dict[int, Batch] = {}

    async def __aiter__(self) -> AsyncIterator[Delivery]:
        group = self._group
        while not self._stopped:
            if group.waiting:
                taken = self._take()
                yield Delivery(list(taken.values()), partial(self._commit, taken))
            elif self._until_idle:
                return
            else:
                await group.changed.wait()

    def stop(self) -> None:
        self._stopped = True
        self._group.notify()

    def give_back(self) -> None:
        self._group.waiting.extendleft(reversed(self._in_hand.items()))

    def _take(self) -> dict[int, Batch]:
        taken, rows = {}, 0
        while self._group.waiting and rows < DELIVERY_ROWS:
            offset, batch = self._group.waiting.popleft()
            taken[offset] = batch
            rows += batch.header.row_count
        self._in_hand |= taken
        return taken

    async def _commit(self, taken: dict[int, Batch]) -> None:
        for offset in taken:
            del self._in_hand[offset], self._group.uncommitted[offset]
        self._group.notify()


class MemoryBus:
    durable = False

    def __init__(self) -> None:
        self._groups: dict[str, _Group] = {}
        self._offsets = itertools.count()

    async def publish(self, batch: Batch) -> None:
        """Waits while a group that has members is full."""
        while full := [g for g in self._groups.values() if g.members and g.is_full]:
            await full[0].changed.wait()
        offset = next(self._offsets)
        for group in self._groups.values():
            group.waiting.append((offset, batch))
            group.uncommitted[offset] = batch.held_bytes
            group.notify()

    @asynccontextmanager
    async def subscribe(self, group: str, *, until_idle: bool = False) -> AsyncIterator[_Member]:
        state = self._groups.setdefault(group, _Group())
        member = _Member(state, until_idle)
        state.members += 1
        try:
            yield member
        finally:
            member.give_back()
            state.members -= 1
            state.notify()

    async def lag(self, group: str) -> int:
        return len(self._groups.get(group, _Group()).uncommitted)

    async def wait_for(self, group: str) -> None:
        state = self._groups.get(group, _Group())
        newest = max(state.uncommitted, default=-1)
        while state.uncommitted and next(iter(state.uncommitted)) <= newest:
            if not state.members:
                raise F1StreamError(f"The {group} sink stopped before it had every batch.")
            await state.changed.wait()

    async def check(self) -> None:
        pass

    async def aclose(self) -> None:
        pass
