"""Batches as single rows, for other people's consumers. Delivery is at least once."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from aiokafka.partitioner import DefaultPartitioner

from schemas.entity import Catalogue
from schemas.errors import DamagedError
from stream.bus.kafka import RUN_ID_HEADER, KafkaBus
from stream.bus.kafka.cluster import Cluster
from stream.bus.kafka.producer import Producer
from stream.live.state import Arrival
from stream.live.worker.records import Record, records_of

log = logging.getLogger(__name__)

Headers = Sequence[tuple[str, bytes]]


class RowFanOut(Producer):
    def __init__(self, cluster: Cluster, bus: KafkaBus, catalogue: Catalogue) -> None:
        prefix = cluster.settings.prefix
        self._catalogue = catalogue
        self._topics = {one.name: f"{prefix}{one.namespace}.rows.{one.name}" for one in catalogue}
        super().__init__(cluster, lambda: bus.create_topics(self._topics.values()))

    async def publish(self, arrivals: Iterable[Arrival]) -> None:
        """Returns once every row is durable. Each driver's keep the order in which they came."""
        for batch, run_id in arrivals:
            header = batch.header
            if header.entity not in self._catalogue:
                continue
            try:
                records = await asyncio.to_thread(records_of, self._catalogue[header.entity], batch)
            except DamagedError as error:
                log.warning("No rows are sent of %s: %s.", header, error)
                continue
            headers = [
                ("fetched_at", header.fetched_at.isoformat(timespec="microseconds").encode()),
                *([(RUN_ID_HEADER, run_id.encode())] if run_id else []),
            ]
            topic = self._topics[header.entity]
            await self.cluster.persist(partial(self._send_all, topic, records, headers))

    async def _send_all(self, topic: str, records: list[Record], headers: Headers) -> None:
        async def send(partition: int, builders: list[Any]) -> None:
            for builder in builders:
                await (await producer.send_batch(builder, topic, partition=partition))

        async with self._use() as producer:
            partitions = sorted(await producer.partitions_for(topic))
            packed = await asyncio.to_thread(_pack, producer, partitions, records, headers)
            await asyncio.gather(*(send(*one) for one in packed.items()))


def _pack(
    producer: Any, partitions: list[int], records: list[Record], headers: Headers
) -> dict[int, list[Any]]:
    """Whole Kafka batches, built off the event loop, since `send` would need it for every row."""
    choose = DefaultPartitioner()
    partition_of = {key: choose(key, partitions, partitions) for key in {key for key, _ in records}}
    packed: dict[int, list[Any]] = defaultdict(lambda: [producer.create_batch()])
    for key, value in records:
        builders = packed[partition_of[key]]
        while builders[-1].append(timestamp=None, key=key, value=value, headers=headers) is None:
            builders.append(producer.create_batch())
    return packed
