"""Live state in a Faust table: one entry for each part, and so one record of its changelog."""

import asyncio
import logging
from collections.abc import Awaitable, Mapping
from contextlib import aclosing
from typing import Any

import faust
import msgspec
import zstandard
from aiokafka import errors
from aiokafka.admin import NewTopic

from stream.bus.kafka.cluster import Cluster, raise_for
from stream.bus.kafka.topics import Topics
from stream.live.part import Part
from stream.live.state import Place, Source, State

log = logging.getLogger(__name__)

# Only closed segments are compacted, and recovery reads all that is not.
_CHANGELOG = {"cleanup.policy": "compact", "segment.bytes": str(16 * 2**20)}


class _ConfirmedTable(faust.Table):  # type: ignore[type-arg]
    """Faust sends changes in the background, and only logs a failure. This one can be awaited."""

    logger = logging.getLogger("faust.tables")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._unconfirmed: list[Awaitable[Any]] = []

    def partition_for_key(self, key: Any) -> int:
        return 0  # its only one, however many the topics have

    def send_changelog(self, *args: Any, **kwargs: Any) -> Any:
        sending = super().send_changelog(*args, **kwargs)
        self._unconfirmed.append(sending)
        return sending

    async def confirmed(self) -> None:
        sendings, self._unconfirmed = self._unconfirmed, []
        await asyncio.shield(asyncio.gather(*sendings))  # Faust sets their results regardless


class _Changelogs(Topics):
    async def create(self, name: str) -> None:
        """Returns once it is listed: the group would be formed without one that is not."""
        async with self._use() as admin:
            brokers = len((await admin.describe_cluster())["brokers"])
            copies = self.cluster.settings.replication or min(brokers, 3)
            while name not in await admin.list_topics():
                reply = await admin.create_topics([NewTopic(name, 1, copies, None, _CHANGELOG)])
                for _, code, message in reply.topic_errors:
                    if code != errors.TopicAlreadyExistsError.errno:
                        raise_for(code, f"creating {name}: {message}")


class StateTable:
    def __init__(self, app: faust.App, cluster: Cluster) -> None:
        self._cluster = cluster
        self._saved: State = {}
        self._table = _ConfirmedTable(
            app,
            name="state",
            key_type=str,
            value_type=bytes,
            partitions=1,
        )
        app.tables.add(self._table)
        self.changelog = self._table.changelog_topic_name

    async def create_changelog(self) -> None:
        """Call it before the app starts."""
        async with aclosing(_Changelogs(self._cluster)) as changelogs:
            await self._cluster.persist(lambda: changelogs.create(self.changelog))

    async def load(self) -> State:
        """Call it once the app has started."""
        self._saved = await asyncio.to_thread(_unpack, dict(self._table.items()))
        return self._saved

    async def save(self, state: State) -> None:
        """Returns once the changelog holds all that has changed."""
        changed = {at: part for at, part in state.items() if part is not self._saved.get(at)}
        entries = await asyncio.to_thread(_pack, changed)

        async def write() -> None:
            async with self._cluster.deadline():
                self._table.update(entries)
                for key in map(_key, self._saved.keys() - state.keys()):
                    self._table.setdefault(key, b"")  # if this is a retry, it has gone already
                    del self._table[key]
                await self._table.confirmed()

        await self._cluster.persist(write)
        self._saved = state


def _key(place: Place) -> str:
    return f"{place.source.run_id}/{place.source.partition}/{place.entity}"


def _pack(state: State) -> dict[str, bytes]:
    return {
        _key(place): zstandard.compress(msgspec.msgpack.encode(part), 1)
        for place, part in state.items()
    }


def _unpack(entries: Mapping[str, bytes]) -> State:
    state = {}
    for key, packed in entries.items():
        try:
            run_id, partition, entity = key.rsplit("/", 2)
            part = msgspec.msgpack.decode(zstandard.decompress(packed), type=Part)
        except (ValueError, msgspec.MsgspecError, zstandard.ZstdError) as error:
            log.warning("Skipping the saved state %r (%s). A replay restores it.", key, error)
        else:
            state[Place(Source(run_id, partition), entity)] = part
    return state
