"""Publishing archived batches exactly as they were first published.

Their ids and versions are unchanged, so a warehouse skips those that it has, and an old one
cannot outrank a newer one.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from schemas.batch import Header
from stream.bus import Bus
from stream.replay.reader import Reader
from stream.tasks import task_group

# Enough to hide the round trips to a store and a broker.
_AT_ONCE = 4


@dataclass
class Replayed:
    batches: int = 0
    rows: int = 0

    def __str__(self) -> str:
        return f"Replayed {self.rows:,} rows in {self.batches:,} batches."


async def replay_flat_out(
    reader: Reader,
    bus: Bus,
    partitions: Sequence[str],
    entities: Collection[str] = (),
    show: Callable[[str, int, int], None] = lambda *_: None,
) -> Replayed:
    """Every entity unless some are named. Returns once all is published, not loaded."""
    replayed = Replayed()

    async def publish(headers: Iterator[Header]) -> None:
        for header in headers:
            if batch := await reader.read(header, unpacked=not bus.durable):
                await bus.publish(batch)
                replayed.batches += 1
                replayed.rows += header.row_count

    for done, partition in enumerate(partitions):
        show(partition, done, len(partitions))
        listed = await reader.headers(partition)
        shared = (header for header in listed if not entities or header.entity in entities)
        async with task_group() as tasks:
            for _ in range(_AT_ONCE):
                tasks.create_task(publish(shared))
    return replayed
