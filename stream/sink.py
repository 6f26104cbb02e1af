"""The one loop that moves batches from a bus into storage."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from loaders.warehouse import Warehouse
from schemas.batch import Batch
from schemas.errors import TransientError
from stream import metrics
from stream.bus import Subscription
from stream.clock import Clock
from stream.retry import retrying

log = logging.getLogger(__name__)


class Sink(Protocol):
    async def write(self, batches: Sequence[Batch]) -> None:
        """Returns once the batches are durable. Must be harmless to repeat. Never commits."""


async def drain(subscription: Subscription, sink: Sink) -> None:
    """Deliver batches until the subscription ends. A crash redelivers; it never skips."""
    async for delivery in subscription:
        await sink.write(delivery.batches)
        await delivery.commit()


@dataclass(frozen=True)
class Persistent:
    """A sink that sits out an outage of about five minutes before it gives up."""

    name: str
    sink: Sink
    clock: Clock

    async def write(self, batches: Sequence[Batch]) -> None:
        await retrying(lambda: self.sink.write(batches), self.clock, attempts=16)
        metrics.WRITTEN_BATCHES.labels(self.name).inc(len(batches))
        metrics.LAST_WRITE.labels(self.name).set(self.clock.now().timestamp())


@dataclass(frozen=True)
class Tidying:
    """A warehouse that keeps house as it goes."""

    warehouse: Warehouse

    async def write(self, batches: Sequence[Batch]) -> None:
        await self.warehouse.write(batches)
        try:
            await self.warehouse.tidy()
        except TransientError as error:
            log.warning("Housekeeping is put off: %s", error)
