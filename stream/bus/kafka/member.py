"""Membership of a consumer group: taking records, and committing them when told to."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from typing import Any

from aiokafka import (
    AIOKafkaConsumer,
    ConsumerRebalanceListener,
    ConsumerRecord,
    TopicPartition,
    errors,
)

from stream.bus.kafka.cluster import Client, Cluster
from stream.bus.kafka.progress import Offsets

# A handful stops growing at these sizes, which bound a worker's memory whatever its backlog.
_HANDFUL_BYTES = 2**21
_HANDFUL_RECORDS = 500
_FETCH_BYTES = 2**22
_WAIT_MS = 250


class Member(Client, ConsumerRebalanceListener):  # type: ignore[misc]
    """From `take` to `release` the member keeps its partitions, and a rebalance waits for it."""

    def __init__(
        self,
        cluster: Cluster,
        group_id: str,
        topics: Collection[str],
        create_topics: Callable[[], Awaitable[None]],
    ) -> None:
        super().__init__(cluster)
        self.group_id = group_id
        self.assignments = 0  # each one starts reading again from the group's commits
        self._topics = list(topics)
        self._create_topics = create_topics
        self.partitions: set[TopicPartition] = set()
        self._empty_handed = asyncio.Event()
        self._empty_handed.set()

    async def take(self) -> list[ConsumerRecord]:
        """Waits a moment for one record, and adds those that have arrived with it."""
        records: list[ConsumerRecord] = []
        size = 0
        async with self._use() as consumer:
            while size < _HANDFUL_BYTES and len(records) < _HANDFUL_RECORDS:
                # One at a time, so that the consumer's position never passes what we hand out.
                fetched = await consumer.getmany(
                    timeout_ms=0 if records else _WAIT_MS, max_records=1
                )
                if not fetched:
                    break
                ((record,),) = fetched.values()
                records.append(record)
                size += record.serialized_value_size
        self._empty_handed.clear()
        return records

    async def positions(self) -> Offsets:
        """Where `take` will go on from, in each of our partitions."""
        async with self._use() as consumer:
            return {one: await consumer.position(one) for one in self.partitions}

    async def commit(self, offsets: Offsets) -> None:
        """Does nothing if we have lost the partitions: their new owner does the work again."""
        async with self._use() as consumer:
            try:
                await consumer.commit(offsets)
            except errors.CommitFailedError, errors.IllegalStateError:
                return

    def release(self) -> None:
        self._empty_handed.set()

    async def on_partitions_revoked(self, revoked: object) -> None:
        await self._empty_handed.wait()
        self.partitions = set()

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self.partitions = set(assigned)
        self.assignments += 1

    def _build(self) -> Any:
        session_ms = int(self.cluster.settings.session_timeout_s * 1000)
        timeout_ms = int(self.cluster.settings.timeout_s * 1000)
        return AIOKafkaConsumer(
            **self.cluster.client_options,
            group_id=self.group_id,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=session_ms // 10,
            rebalance_timeout_ms=(session_ms + timeout_ms) // 2,
            fetch_max_bytes=_FETCH_BYTES,
            fetch_max_wait_ms=_WAIT_MS,
        )

    async def _start(self, client: Any) -> None:
        await self._create_topics()
        await client.start()
        client.subscribe(self._topics, listener=self)

    async def _stop(self, client: Any) -> None:
        self.partitions = set()
        self.release()
        await client.stop()
