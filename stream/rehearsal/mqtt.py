"""The live feed that OpenF1 publishes over MQTT, beside its REST API."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import aiomqtt
import msgspec

from schemas.errors import F1StreamError, UsageError
from stream.rehearsal.api import Rehearsal
from stream.rehearsal.playback import Player
from stream.rehearsal.rows import epoch_seconds
from stream.tasks import is_cancelled, task_group

log = logging.getLogger(__name__)

# What `_key` is made of. The calendar, results and grids are never published.
_KEYS = {
    **dict.fromkeys(
        ("car_data", "location", "intervals", "position", "team_radio"), ("date", "driver_number")
    ),
    **dict.fromkeys(("laps", "pit"), ("session_key", "lap_number", "driver_number")),
    **dict.fromkeys(("drivers", "championship_drivers"), ("session_key", "driver_number")),
    "championship_teams": ("session_key", "team_name"),
    "overtakes": ("date", "overtaking_driver_number", "overtaken_driver_number"),
    "race_control": ("date", "driver_number", "lap_number", "category", "flag", "scope", "sector"),
    "stints": ("session_key", "stint_number", "driver_number"),
    "weather": ("date",),
}
_DATED_WITHOUT_ZONE = ("laps", "intervals", "position", "weather", "overtakes")
_MOST_PLAYED_S_AT_ONCE = 10  # bounds memory when the broker cannot keep up with the speed
_NEAR_S = 12 * 3600
_PUBLISH_EVERY_S = 0.05
_RECONNECT_AFTER_S = 0.5


@dataclass(frozen=True)
class Message:
    topic: str
    payload: bytes


class Feed:
    """The messages of a playing rehearsal, each once, from the moment that this is made."""

    def __init__(self, rehearsal: Rehearsal) -> None:
        self._rehearsal = rehearsal
        self._player = rehearsal.player
        self._sent_until_s = rehearsal.now().timestamp()
        self._last_id = 0

    def due(self, at_most_s: float = math.inf) -> list[Message]:
        """What has appeared since the last call, in order, less what a fault drops."""
        player = self._rehearsal.player
        if player is None:
            return []
        if player is not self._player:
            self._player, self._sent_until_s = player, player.start.timestamp()
        until_s = min(player.now().timestamp(), self._sent_until_s + at_most_s)
        arrivals = sorted(self._arrivals(player, until_s), key=lambda arrival: arrival[0])
        self._sent_until_s = until_s
        return [
            self._message(time_s, endpoint, row)
            for time_s, endpoint, row in arrivals
            if row and not self._rehearsal.drops_message(endpoint, time_s)
        ]

    def is_behind(self) -> bool:
        behind_s = self._rehearsal.now().timestamp() - self._sent_until_s
        return self._rehearsal.player is not None and behind_s > _MOST_PLAYED_S_AT_ONCE

    def _arrivals(
        self, player: Player, until_s: float
    ) -> Iterator[tuple[float, str, dict[str, Any]]]:
        for recording in self._rehearsal.library.recordings.values():
            # Sessions on other days are not worth indexing.
            start_s = epoch_seconds(recording.session.get("date_start"))
            if not self._sent_until_s - _NEAR_S < start_s < until_s + _NEAR_S:
                continue
            for endpoint, timeline in player.timelines(recording).items():
                indices = timeline.arriving(self._sent_until_s, until_s)
                if endpoint in _KEYS and len(indices):
                    rows = timeline.versions.objects(indices)
                    for time_s, row in zip(timeline.appears_s[indices].tolist(), rows, strict=True):
                        yield time_s, endpoint, row

    def _message(self, time_s: float, endpoint: str, row: dict[str, Any]) -> Message:
        self._last_id = max(self._last_id + 1, round(time_s * 1000))
        key = "_".join(_key_part(row.get(field)) for field in _KEYS[endpoint])
        for field in ("date", "date_start") if endpoint in _DATED_WITHOUT_ZONE else ():
            if isinstance(row.get(field), str):
                row[field] = row[field].removesuffix("+00:00")
        payload = msgspec.json.encode(row | {"_key": key, "_id": self._last_id})
        return Message(f"v1/{endpoint}", payload)


def _key_part(value: object) -> str:
    seconds = epoch_seconds(value)
    return str(value if math.isnan(seconds) else round(seconds * 1000))


def _address(url: str) -> tuple[str, int]:
    try:
        parts = urlsplit(url)
        if parts.scheme == "mqtt" and parts.hostname and "@" not in url:
            return parts.hostname, parts.port or 1883
    except ValueError:
        pass
    raise UsageError("--mqtt takes a broker that needs no password, like mqtt://127.0.0.1:1883.")


@asynccontextmanager
async def publishing(rehearsal: Rehearsal, url: str) -> AsyncIterator[None]:
    """Publishes in the background. Raises on entry unless the broker is there."""
    connected = asyncio.Event()
    async with task_group() as tasks:
        publisher = tasks.create_task(_publish(rehearsal, url, connected))
        await connected.wait()
        yield
        publisher.cancel()


async def _publish(rehearsal: Rehearsal, url: str, connected: asyncio.Event) -> None:
    """Runs until cancelled. As on the hosted feed, what falls due while disconnected is lost."""
    host, port = _address(url)
    while not is_cancelled():
        was_up = False
        try:
            async with aiomqtt.Client(host, port) as client:
                was_up = True
                connected.set()
                await _send(client, Feed(rehearsal), rehearsal)
        except aiomqtt.MqttError as error:
            if not connected.is_set():
                raise F1StreamError(
                    f"Cannot connect to the MQTT broker at {url} ({error}). "
                    f"Start one, for example with: mosquitto -p {port}"
                ) from error
            if was_up:
                log.warning("Lost the MQTT broker at %s. Trying again until it is back.", url)
            await rehearsal.clock.sleep(_RECONNECT_AFTER_S)


async def _send(client: aiomqtt.Client, feed: Feed, rehearsal: Rehearsal) -> None:
    while not is_cancelled():
        for message in await asyncio.to_thread(feed.due, _MOST_PLAYED_S_AT_ONCE):
            await client.publish(message.topic, message.payload)
        if not feed.is_behind():
            await rehearsal.clock.sleep(_PUBLISH_EVERY_S)
