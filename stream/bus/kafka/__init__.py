"""The bus on Kafka: a topic for each entity, and a consumer group for each sink."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Collection
from contextlib import aclosing, asynccontextmanager
from datetime import timedelta
from functools import partial

from aiokafka import TopicPartition

from schemas import envelope
from schemas.batch import Batch
from schemas.entity import Catalogue
from schemas.errors import F1StreamError
from stream.bus import ARCHIVE_GROUP, WAREHOUSE_GROUP
from stream.bus.kafka import dead_letters
from stream.bus.kafka.cluster import Cluster
from stream.bus.kafka.gaps import Gaps
from stream.bus.kafka.member import Member
from stream.bus.kafka.producer import Producer
from stream.bus.kafka.progress import Observer, Offsets, Progress
from stream.bus.kafka.settings import KafkaSettings
from stream.bus.kafka.subscription import KafkaSubscription
from stream.bus.kafka.topics import Topics
from stream.clock import Clock
from stream.settings import Settings

log = logging.getLogger(__name__)

RUN_ID_HEADER = "run_id"
# For topics that are only watched. All that they carry can be made again from the archive.
_PASSING_RETENTION = timedelta(days=1)
_POLL_S = 0.05


async def open_kafka_bus(settings: Settings, catalogue: Catalogue, clock: Clock) -> KafkaBus:
    """Connects, and creates what topics are missing, on first use."""
    servers = settings.bus.removeprefix("kafka://")
    return KafkaBus(Cluster(servers, KafkaSettings.load(), clock), catalogue)


class KafkaBus:
    durable = True

    def __init__(self, cluster: Cluster, catalogue: Catalogue) -> None:
        self.settings = cluster.settings
        self._cluster = cluster
        self._catalogue = catalogue
        self._entities = {self.settings.topic(entity): entity.name for entity in catalogue}
        self._stem = self.settings.prefix + min(entity.namespace for entity in catalogue)
        self.dead_letter_topic = f"{self._stem}.dead-letters"
        self._topics = Topics(cluster)
        self._observer = Observer(cluster, self._entities)
        self._producer = Producer(cluster, self._create_entity_topics)
        self._paced_producer = Producer(cluster, self._create_paced_topics)
        # Compressed, since a record that arrived so may be far larger once it is unpacked.
        self._dead_letter_producer = Producer(cluster, self._create_dead_letter_topic, "gzip")
        self._published: Offsets = {}

    def group_id(self, group: str) -> str:
        return f"{self._stem}.{group}"

    async def publish(self, batch: Batch) -> None:
        topic = self.settings.topic(self._catalogue[batch.header.entity])
        sent = await self._producer.send(topic, *_record(batch))
        partition = TopicPartition(topic, sent.partition)
        self._published[partition] = max(self._published.get(partition, 0), sent.offset + 1)

    async def publish_paced(self, batch: Batch, run_id: str) -> None:
        """For watching only: no sink reads the paced topics."""
        topic = self.settings.paced_topic(self._catalogue[batch.header.entity])
        await self._paced_producer.send(topic, *_record(batch), [(RUN_ID_HEADER, run_id.encode())])

    @asynccontextmanager
    async def subscribe(
        self, group: str, *, until_idle: bool = False
    ) -> AsyncIterator[KafkaSubscription]:
        member = Member(
            self._cluster, self.group_id(group), self._entities, self._create_entity_topics
        )
        screen = dead_letters.Screen(
            group, self._entities, self.dead_letter_topic, self._dead_letter_producer
        )
        gaps = Gaps(group, self._observer)
        async with aclosing(member):
            yield KafkaSubscription(member, self._observer, screen, gaps, until_idle=until_idle)

    async def lag(self, group: str) -> int:
        return (await self._progress(group)).lag

    async def wait_for(self, group: str) -> None:
        awaited = dict(self._published)
        # A worker that is restarting is missing from its group for a while.
        patience_s = self.settings.session_timeout_s
        last_attended = last_notice = time.monotonic()
        while awaited:
            progress = await self._progress(group)
            self._refuse_lost_topics(awaited, progress)
            if all(progress.done(partition) >= end for partition, end in awaited.items()):
                return
            now = time.monotonic()
            if progress.members:
                last_attended = now
            elif now > last_attended + patience_s:
                raise F1StreamError(
                    f"No {group} sink is running. Every batch is safely on Kafka: run "
                    f"`f1stream sink {group} --until-idle`, and then `f1stream build`."
                )
            if now > last_notice + patience_s:
                last_notice = now
                log.info("Waiting for the %s sink, %d batches behind.", group, progress.lag)
            await self._watch_commits(group, awaited)

    async def create_topics(self, passing: Collection[str] = ()) -> None:
        """For readers other than sinks: our topics, and more of their own that are kept a day."""
        await self._cluster.persist(self._create_entity_topics)
        await self._cluster.persist(lambda: self._create_paced_topics(passing))

    async def check(self) -> None:
        await self._create_entity_topics(dry_run=True)
        for group in (ARCHIVE_GROUP, WAREHOUSE_GROUP):
            await self._observer.progress(self.group_id(group))
        # Only a user who may write is given an idempotent producer's id.
        async with aclosing(Producer(self._cluster, self._cluster.reach)) as producer:
            await producer.connect()

    async def aclose(self) -> None:
        producers = (self._producer, self._paced_producer, self._dead_letter_producer)
        await asyncio.gather(*(c.aclose() for c in (*producers, self._observer, self._topics)))

    async def _progress(self, group: str) -> Progress:
        return await self._cluster.persist(lambda: self._observer.progress(self.group_id(group)))

    async def _watch_commits(self, group: str, awaited: Offsets) -> None:
        """For a second at most. Commits alone are far cheaper to ask for than progress."""
        ask = partial(self._observer.committed, self.group_id(group))
        for _ in range(int(1 / _POLL_S)):
            await asyncio.sleep(_POLL_S)
            committed = await self._cluster.persist(ask)
            if all(committed.get(partition, 0) >= end for partition, end in awaited.items()):
                return

    def _refuse_lost_topics(self, awaited: Offsets, progress: Progress) -> None:
        lost = {one.topic for one, end in awaited.items() if progress.ends.get(one, 0) < end}
        if lost:
            self._published = {p: end for p, end in self._published.items() if p.topic not in lost}
            raise F1StreamError(
                f"Topic {min(lost)} was deleted with batches of ours on it. "
                "Run this command again, and then `f1stream replay`."
            )

    async def _create_entity_topics(self, *, dry_run: bool = False) -> None:
        days = self.settings.retention_days
        retention = timedelta(days=days) if days else None
        await self._topics.ensure(self._entities, retention=retention, dry_run=dry_run)

    async def _create_paced_topics(self, others: Collection[str] = ()) -> None:
        names = [*map(self.settings.paced_topic, self._catalogue), *others]
        await self._topics.ensure(names, retention=_PASSING_RETENTION)

    async def _create_dead_letter_topic(self) -> None:
        await self._topics.ensure(
            [self.dead_letter_topic], retention=None, max_record_bytes=dead_letters.MAX_RECORD_BYTES
        )


def _record(batch: Batch) -> tuple[bytes, bytes]:
    return batch.header.partition.encode(), envelope.encode(batch)
