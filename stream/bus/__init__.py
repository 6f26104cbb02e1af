"""The bus carries batches from sources to consumer groups."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from schemas.batch import Batch

ARCHIVE_GROUP = "archive"
WAREHOUSE_GROUP = "warehouse"


@dataclass(frozen=True, slots=True)
class Delivery:
    batches: Sequence[Batch]
    # Until this is awaited the group has not seen the batches, and may be given them again.
    commit: Callable[[], Awaitable[None]]


class Subscription(Protocol):
    """One member of a group. Each batch goes to one member of every group, at least once."""

    def __aiter__(self) -> AsyncIterator[Delivery]:
        """Deliveries of bounded size, never empty, and never held back to fill up."""

    def stop(self) -> None:
        """Ends the iteration once the delivery in hand, if any, is done with."""


class Bus(Protocol):
    # Whether a published batch outlives this process. If not, sinks run in this process.
    durable: bool

    async def publish(self, batch: Batch) -> None:
        """Returns once the bus has the batch, which does not mean that any sink has."""

    def subscribe(
        self, group: str, *, until_idle: bool = False
    ) -> AbstractAsyncContextManager[Subscription]:
        """With `until_idle`, the iteration ends when the group has nothing left."""

    async def lag(self, group: str) -> int:
        """How many batches, published by anyone, the group has yet to commit."""

    async def wait_for(self, group: str) -> None:
        """Waits until the group has committed all that this object had published when called.

        Raises F1StreamError if nobody is consuming for the group.
        """

    async def check(self) -> None:
        """Raises, saying how to mend it, unless the bus can be used. Changes no data."""

    async def aclose(self) -> None: ...
