"""What an operator, or another program, does to our topics."""

import asyncio
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions, RecordsToDelete
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from tests.bus.support import DEADLINE_S

_END = -1


class Outsider:
    def __init__(self, kafka):
        self._options = {"bootstrap_servers": kafka.address}

    @asynccontextmanager
    async def admin(self):
        admin = AIOKafkaAdminClient(**self._options)
        try:
            await admin.start()
            yield admin
        finally:
            await admin.close()

    async def send(self, topic, values, *, key=b"1", headers=None, partition=None, **options):
        async with AIOKafkaProducer(**self._options, **options) as producer:
            for value in values:
                await producer.send_and_wait(topic, value, key, partition, headers=headers)

    async def send_in_a_transaction(self, topic, value, key=b"1"):
        """Its marker takes up an offset that holds no record."""
        producer = AIOKafkaProducer(**self._options, transactional_id=topic)
        async with producer, producer.transaction():
            await producer.send_and_wait(topic, value, key)

    async def read(self, *topics):
        records = []
        consumer = AIOKafkaConsumer(*topics, **self._options, auto_offset_reset="earliest")
        async with asyncio.timeout(DEADLINE_S), consumer:
            for partition, end in (await consumer.end_offsets(consumer.assignment())).items():
                while await consumer.position(partition) < end:
                    for fetched in (await consumer.getmany(timeout_ms=100)).values():
                        records += fetched
        return records

    async def topics(self, prefix):
        async with self.admin() as admin:
            return {name for name in await admin.list_topics() if name.startswith(prefix)}

    async def describe(self, topic):
        """Its settings, and how many partitions it has."""
        async with self.admin() as admin:
            (reply,) = await admin.describe_configs(
                [ConfigResource(ConfigResourceType.TOPIC, topic)]
            )
            (shape,) = await admin.describe_topics([topic])
        configs = {name: value for name, value, *_ in reply.resources[0][-1]}
        return configs | {"partitions": len(shape["partitions"])}

    async def expire(self, topic, partition, before_offset):
        """What retention does, without the wait."""
        doomed = {TopicPartition(topic, partition): RecordsToDelete(before_offset)}
        async with self.admin() as admin:
            await admin.delete_records(doomed)

    async def expire_all(self, topic):
        for partition in range((await self.describe(topic))["partitions"]):
            await self.expire(topic, partition, _END)

    async def add_partitions(self, topic, total):
        async with self.admin() as admin:
            await admin.create_partitions({topic: NewPartitions(total)})

    async def delete(self, topic):
        async with asyncio.timeout(DEADLINE_S), self.admin() as admin:
            await admin.delete_topics([topic])
            while topic in await admin.list_topics():
                await asyncio.sleep(0.05)
