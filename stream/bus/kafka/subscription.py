"""A group member's records as deliveries. Offsets are committed here, and only when told to."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator

from aiokafka import ConsumerRecord, TopicPartition

from schemas.batch import Batch
from schemas.errors import F1StreamError, TransientError
from stream.bus import Delivery
from stream.bus.kafka.dead_letters import Screen
from stream.bus.kafka.gaps import Gaps
from stream.bus.kafka.member import Member
from stream.bus.kafka.progress import Observer, Offsets

log = logging.getLogger(__name__)


class KafkaSubscription:
    def __init__(
        self, member: Member, observer: Observer, screen: Screen, gaps: Gaps, *, until_idle: bool
    ) -> None:
        self._member = member
        self._observer = observer
        self._screen = screen
        self._gaps = gaps
        self._until_idle = until_idle
        self._stopped = False
        self._waiting: asyncio.Task[list[Batch] | None] | None = None
        self._assignment = 0
        self._next_probe = 0.0
        self._reached: Offsets = {}  # just past what was handed out
        self._uncommitted: Offsets = {}
        self._is_owed_a_commit = False

    async def __aiter__(self) -> AsyncIterator[Delivery]:
        while not self._stopped and (batches := await self._unless_stopped()) is not None:
            if batches:
                self._is_owed_a_commit = True
                yield Delivery(batches, self._commit)
            elif not self._is_owed_a_commit:  # dead letters and empty offsets need no sink
                await self._commit()
            self._member.release()
            self._screen.refuse_a_run()
        if self._until_idle and self._gaps.found:
            raise F1StreamError(f"Some batches are no longer on Kafka. {self._gaps.remedy}")

    def stop(self) -> None:
        self._stopped = True
        if self._waiting:
            self._waiting.cancel()

    async def _unless_stopped(self) -> list[Batch] | None:
        """What we wait for is not committed, so `stop` may cut the wait short, outage or not."""
        self._waiting = asyncio.create_task(self._next_batches())
        try:
            await asyncio.wait([self._waiting])
        finally:
            self._waiting.cancel()
        return None if self._waiting.cancelled() else self._waiting.result()

    async def _next_batches(self) -> list[Batch] | None:
        records = await self._member.cluster.persist(self._poll)
        return None if records is None else await self._screen.sound_batches(records)

    async def _poll(self) -> list[ConsumerRecord] | None:
        """None when there is nothing left to wait for."""
        try:
            if await self._is_finished():
                return None
            records = await self._member.take()
            await self._follow(records)
        except TransientError:
            await self._member.aclose()  # its position may have passed records that we now drop
            raise
        return records

    async def _is_finished(self) -> bool:
        # A consumer cannot tell a dead broker from a quiet one, so every sink asks now and then.
        if not self._until_idle and time.monotonic() < self._next_probe:
            return False
        progress = await self._observer.progress(self._member.group_id)
        self._next_probe = time.monotonic() + self._member.cluster.settings.session_timeout_s
        await self._rejoin_after_a_deletion(progress.committed)
        return self._until_idle and progress.lag == 0

    async def _follow(self, records: list[ConsumerRecord]) -> None:
        if self._member.partitions and self._assignment != self._member.assignments:
            await self._begin_assignment()
        for record in records:
            partition = TopicPartition(record.topic, record.partition)
            await self._advance(partition, record.offset, record.offset + 1)
        if not records:
            for partition, position in (await self._member.positions()).items():
                if position != self._reached.get(partition, 0):
                    await self._advance(partition, position, position)

    async def _begin_assignment(self) -> None:
        self._assignment = self._member.assignments
        self._uncommitted = {}
        self._reached = await self._committed()
        self._gaps.shows_a_deletion(self._reached)  # a new assignment has no offsets to unlearn
        # Even an unread partition gets a commit, so that we would see it vanish.
        if unread := dict.fromkeys(self._member.partitions - self._reached.keys(), 0):
            await self._member.commit(unread)
            self._gaps.shows_a_deletion(await self._committed())

    async def _advance(self, partition: TopicPartition, start: int, end: int) -> None:
        if start != (expected := self._reached.get(partition, 0)):
            await self._gaps.explain(partition, expected, start)
        self._reached[partition] = self._uncommitted[partition] = end

    async def _commit(self) -> None:
        self._is_owed_a_commit = False
        offsets, self._uncommitted = self._uncommitted, {}
        try:
            if offsets and not await self._rejoin_after_a_deletion(await self._committed()):
                await self._member.commit(offsets)
        except TransientError as error:
            log.warning("%s What was just written will be delivered again, harmlessly.", error)
            await self._member.aclose()

    async def _rejoin_after_a_deletion(self, committed: Offsets) -> bool:
        """In a new topic of the same name, our offsets would skip records."""
        if deleted := self._gaps.shows_a_deletion(committed):
            self._uncommitted = {}
            await self._member.aclose()
        return deleted

    async def _committed(self) -> Offsets:
        return await self._observer.committed(self._member.group_id)
