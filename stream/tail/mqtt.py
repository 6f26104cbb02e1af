"""OpenF1's MQTT feed. It only makes rows arrive sooner: whatever it misses, REST fetches."""

import asyncio
import logging
import ssl
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

import aiomqtt

from schemas.errors import F1StreamError, UsageError
from stream.clock import Clock
from stream.openf1.signin import SignIn
from stream.settings import Settings
from stream.tail.feeds import DeltaFeed, flushing
from stream.tail.rows import Row, read_row
from stream.tasks import task_group

log = logging.getLogger(__name__)

HOSTED_MQTT = "mqtts://mqtt.openf1.org:8883"
_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
_GATHER_S = 0.5
_FIRST_RETRY_S, _LAST_RETRY_S = 1, 30
_KEEPALIVE_S = 15
_MOST_WAITING = 20_000  # messages; beyond that the oldest are left to REST
_LARGEST_MESSAGE = 2**16


@dataclass(frozen=True)
class Broker:
    scheme: str
    host: str
    port: int
    path: str

    @classmethod
    def of(cls, settings: Settings) -> Self | None:
        """The hosted broker goes with the hosted API only: no other's token may be sent there."""
        url = settings.mqtt_url or (HOSTED_MQTT if settings.is_hosted_api else "none")
        if url == "none" or not settings.is_signed_in:
            return None
        try:
            parts = urlsplit(url)
            if parts.hostname:
                port = parts.port or _PORTS[parts.scheme]
                return cls(parts.scheme, parts.hostname, port, parts.path or "/mqtt")
        except ValueError:
            pass
        raise UsageError("F1STREAM_MQTT_URL should be like mqtts://host:8883, or none.")

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class Listener:
    def __init__(
        self,
        broker: Broker,
        sign_in: SignIn,
        session_key: int,
        feeds: Iterable[DeltaFeed],
        clock: Clock,
    ) -> None:
        self.is_connected: bool | None = None  # None until the first attempt has ended
        self._broker = broker
        self._sign_in = sign_in
        self._session_key = session_key
        self._feeds = {f"v1/{feed.entity.endpoint}": feed for feed in feeds}
        self._clock = clock
        self._gathered = {feed: deque[Row](maxlen=_MOST_WAITING) for feed in self._feeds.values()}

    async def run(self) -> None:
        """Until cancelled, when it publishes what it has gathered."""
        async with task_group() as tasks:
            tasks.create_task(self._stay_connected())
            try:
                while True:
                    due = tasks.create_task(self._clock.sleep(_GATHER_S))
                    await flushing(self.flush())
                    await due
            except asyncio.CancelledError:
                await flushing(self.flush())
                raise

    def receive(self, topic: str, payload: bytes) -> None:
        if (feed := self._feeds.get(topic)) and len(payload) <= _LARGEST_MESSAGE:
            row = read_row(feed.entity, payload)
            if row.fields.get("session_key") == self._session_key:
                self._gathered[feed].append(row)

    async def flush(self) -> None:
        async with task_group() as tasks:
            for feed, rows in self._gathered.items():
                if rows:
                    tasks.create_task(feed.push(list(rows)))
                    rows.clear()

    async def _stay_connected(self) -> None:
        wait_s = _FIRST_RETRY_S
        while True:
            try:
                await self._listen()
            except (aiomqtt.MqttError, F1StreamError) as error:
                if self.is_connected is not False:
                    log.warning("No MQTT from %s (%s). REST takes over.", self._broker, error)
                wait_s = _FIRST_RETRY_S if self.is_connected else min(wait_s * 2, _LAST_RETRY_S)
                self.is_connected = False
            await self._clock.sleep(wait_s)

    async def _listen(self) -> None:
        broker = self._broker
        is_secure = broker.scheme in ("mqtts", "wss")
        async with aiomqtt.Client(
            broker.host,
            broker.port,
            username="f1stream",  # any name will do
            password=await self._sign_in.token(),
            transport="websockets" if broker.scheme.startswith("ws") else "tcp",
            websocket_path=broker.path,
            tls_context=await asyncio.to_thread(ssl.create_default_context) if is_secure else None,
            keepalive=_KEEPALIVE_S,
            max_queued_incoming_messages=_MOST_WAITING,
        ) as client:
            await client.subscribe([(topic, 0) for topic in self._feeds])
            log.info("Listening to MQTT at %s.", broker)
            self.is_connected = True
            async for message in client.messages:
                self.receive(message.topic.value, message.payload)
