"""How far a consumer group has come, seen from outside the group."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import Any

from aiokafka import AIOKafkaClient, TopicPartition, errors
from aiokafka.protocol.admin import DescribeGroupsRequest
from aiokafka.protocol.commit import OffsetFetchRequest
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.offset import OffsetRequest

from stream.bus.kafka.cluster import Client, Cluster, raise_for

Offsets = dict[TopicPartition, int]

_EARLIEST, _LATEST = -2, -1
_GROUP_COORDINATOR = 0
_ELECTING = (
    errors.CoordinatorLoadInProgressError,
    errors.CoordinatorNotAvailableError,
    errors.NotCoordinatorError,
    errors.NotLeaderForPartitionError,
    errors.UnknownTopicOrPartitionError,
)


@dataclass(frozen=True, slots=True)
class Progress:
    members: int
    committed: Offsets
    ends: Offsets

    def done(self, partition: TopicPartition) -> int:
        """An offset beyond the end is that of a deleted topic, and counts for nothing."""
        committed = self.committed.get(partition, 0)
        return committed if committed <= self.ends.get(partition, 0) else 0

    @property
    def lag(self) -> int:
        return sum(end - self.done(partition) for partition, end in self.ends.items())


class Observer(Client):
    """Speaks the protocol itself: aiokafka's admin client cannot list a partition's offsets,
    and takes a coordinator that is still loading for a group with no commits.
    """

    def __init__(self, cluster: Cluster, topics: Collection[str]) -> None:
        super().__init__(cluster)
        self._topics = list(topics)

    async def progress(self, group_id: str) -> Progress:
        async with self._use() as client:
            return await _once_settled(lambda: self._progress(client, group_id))

    async def committed(self, group_id: str) -> Offsets:
        async with self._use() as client:
            return await _once_settled(lambda: _committed(client, group_id))

    async def beginnings(self) -> Offsets:
        async with self._use() as client:
            return await _once_settled(lambda: self._offsets(client, _EARLIEST))

    async def _progress(self, client: Any, group_id: str) -> Progress:
        described = await _ask_coordinator(client, group_id, DescribeGroupsRequest([group_id]))
        ((code, *_, members),) = described.groups
        raise_for(code, group_id)
        committed = await _committed(client, group_id)
        # The ends come last, so that no commit that we saw lies beyond them.
        return Progress(len(members), committed, await self._offsets(client, _LATEST))

    async def _offsets(self, client: Any, which: int) -> Offsets:
        request = MetadataRequest(self._topics, allow_auto_topic_creation=False)
        by_leader: dict[int, dict[str, list[tuple[int, int]]]] = defaultdict(dict)
        for code, topic, _, partitions in (
            await client.send(client.get_random_node(), request)
        ).topics:
            if code != errors.UnknownTopicOrPartitionError.errno:
                raise_for(code, topic)
            for _, number, leader, *_ in partitions:
                by_leader[leader].setdefault(topic, []).append((number, which))
        offsets = {}
        for leader, wanted in by_leader.items():
            reply = await client.send(leader, OffsetRequest(-1, 0, list(wanted.items())))
            for topic, partitions in reply.topics:
                for number, code, _, offset in partitions:
                    raise_for(code, topic)
                    offsets[TopicPartition(topic, number)] = offset
        return offsets

    def _build(self) -> Any:
        return AIOKafkaClient(**self.cluster.client_options)

    async def _start(self, client: Any) -> None:
        await client.bootstrap()

    async def _stop(self, client: Any) -> None:
        await client.close()


async def _committed(client: Any, group_id: str) -> Offsets:
    reply = await _ask_coordinator(client, group_id, OffsetFetchRequest(group_id, None))
    raise_for(reply.error_code, group_id)
    return {
        TopicPartition(topic, number): offset
        for topic, partitions in reply.topics
        for number, offset, *_ in partitions
        if offset >= 0
    }


async def _ask_coordinator(client: Any, group_id: str, request: Any) -> Any:
    return await client.send(await client.coordinator_lookup(_GROUP_COORDINATOR, group_id), request)


async def _once_settled[T](ask: Callable[[], Awaitable[T]]) -> T:
    """A new topic or group lacks a leader for a moment, which is no outage."""
    while True:
        try:
            return await ask()
        except _ELECTING:
            await asyncio.sleep(0.1)
