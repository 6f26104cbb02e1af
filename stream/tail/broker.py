"""The one seam to MQTT. aiomqtt's errors end here."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

import aiomqtt

from schemas.errors import TransientError, UsageError
from stream.openf1.client import OpenF1
from stream.openf1.signin import SignIn
from stream.settings import Settings

HOSTED_MQTT = "mqtts://mqtt.openf1.org:8883"
MOST_WAITING = 20_000  # messages; any more are left to REST
_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
_KEEPALIVE_S = 15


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

    @asynccontextmanager
    async def subscribed(
        self, sign_in: SignIn, topics: Iterable[str]
    ) -> AsyncIterator[aiomqtt.Client]:
        """Raises TransientError if the broker cannot be reached, refuses us, or goes away."""
        is_secure = self.scheme in ("mqtts", "wss")
        client = aiomqtt.Client(
            self.host,
            self.port,
            username="f1stream",  # any name will do
            password=await sign_in.token(),
            transport="websockets" if self.scheme.startswith("ws") else "tcp",
            websocket_path=self.path,
            tls_context=await asyncio.to_thread(ssl.create_default_context) if is_secure else None,
            keepalive=_KEEPALIVE_S,
            max_queued_incoming_messages=MOST_WAITING,
        )
        try:
            async with client:
                await client.subscribe([(topic, 0) for topic in topics])
                yield client
        except (aiomqtt.MqttError, UnicodeError) as error:  # the latter is for a host's name
            raise TransientError(
                f"No MQTT from {self} ({error}). If this lasts, check F1STREAM_MQTT_URL."
            ) from error


async def check_broker(settings: Settings, api: OpenF1) -> str:
    """Subscribes once, and says how that went or why MQTT is not used."""
    broker = Broker.of(settings)
    if api.sign_in is None:
        return "not used, since it needs F1STREAM_API_USERNAME and F1STREAM_API_PASSWORD"
    if broker is None:
        return "not used, since F1STREAM_MQTT_URL names no broker"
    async with broker.subscribed(api.sign_in, ["v1/weather"]):
        return f"subscribed at {broker}"
