"""Sending records: idempotent, acknowledged by every in-sync replica, and never hanging."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from aiokafka import AIOKafkaProducer, errors

from stream.bus.kafka.cluster import Client, Cluster

# The broker has the last word on size. aiokafka's own check comes before compression.
_NO_SIZE_LIMIT = 2**30


class Producer(Client):
    def __init__(
        self,
        cluster: Cluster,
        create_topics: Callable[[], Awaitable[None]],
        compression: str | None = None,
    ) -> None:
        """`create_topics` runs on each connection, in case what failed was a deleted topic."""
        super().__init__(cluster)
        self._create_topics = create_topics
        self._compression = compression

    async def send(
        self,
        topic: str,
        key: bytes | None,
        value: bytes | None,
        headers: Sequence[tuple[str, bytes]] = (),
    ) -> Any:
        """Returns where the record is, once it is durable. An outage can store it twice."""

        async def attempt() -> Any:
            async with self._use() as producer:
                # A record needs a key or a value.
                stored = b"" if value is None and key is None else value
                return await producer.send_and_wait(topic, stored, key, headers=list(headers))

        return await self.cluster.persist(attempt)

    def _build(self) -> Any:
        return AIOKafkaProducer(
            **self.cluster.client_options,
            acks="all",
            enable_idempotence=True,
            compression_type=self._compression,
            max_request_size=_NO_SIZE_LIMIT,
        )

    async def _start(self, client: Any) -> None:
        await self._create_topics()
        await client.start()

    async def _stop(self, client: Any) -> None:
        # Every send that matters has been awaited. `stop` would wait for the abandoned ones
        # until the broker came back, and has no public way not to (aio-libs/aiokafka#1101).
        try:
            await client._sender.close()
        finally:
            client._message_accumulator.fail_all(errors.ProducerClosed())
            await client.stop()
