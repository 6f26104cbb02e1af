"""Creating the topics that are missing."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from schemas.errors import F1StreamError
from stream.bus.kafka.cluster import Client, raise_for

_SAFE_REPLICATION = 3


class Topics(Client):
    async def ensure(
        self,
        names: Collection[str],
        *,
        retention: timedelta | None,
        max_record_bytes: int | None = None,
        dry_run: bool = False,
    ) -> None:
        """Harmless to run from many processes at once. A retention of None is for ever."""
        async with self._use() as admin:
            # Asking for topics by name would make some brokers create them, with their defaults.
            existing = set(names) & set(await admin.list_topics())
            if existing:
                await _refuse_compaction(admin, existing)
            if missing := sorted(set(names) - existing):
                settings = self.cluster.settings
                brokers = len((await admin.describe_cluster())["brokers"])
                replication = settings.replication or min(brokers, _SAFE_REPLICATION)
                configs = _configs(replication, retention, max_record_bytes)
                reply = await admin.create_topics(
                    [
                        NewTopic(name, settings.partitions, replication, None, configs)
                        for name in missing
                    ],
                    validate_only=dry_run,
                )
                for name, code, message in reply.topic_errors:
                    if code != errors.TopicAlreadyExistsError.errno:
                        raise_for(code, f"creating {name}: {message}")

    def _build(self) -> Any:
        return AIOKafkaAdminClient(**self.cluster.client_options)

    async def _stop(self, client: Any) -> None:
        await client.close()


def _configs(
    replication: int, retention: timedelta | None, max_record_bytes: int | None
) -> dict[str, str]:
    configs = {
        "cleanup.policy": "delete",
        "retention.ms": retention // timedelta(milliseconds=1) if retention else -1,
        "retention.bytes": -1,
        "min.insync.replicas": 2 if replication >= _SAFE_REPLICATION else 1,
        # With no second copy, only the disk makes an acknowledgement outlive a power cut.
        "flush.messages": 1 if replication == 1 and retention is None else None,
        "max.message.bytes": max_record_bytes,
    }
    return {name: str(value) for name, value in configs.items() if value is not None}


async def _refuse_compaction(admin: Any, names: Collection[str]) -> None:
    policy = {"cleanup.policy": None}
    resources = [ConfigResource(ConfigResourceType.TOPIC, name, policy) for name in names]
    for reply in await admin.describe_configs(resources):
        # A user who may not read a topic's settings is given none.
        for *_, name, entries in reply.resources:
            if any("compact" in value for _, value, *_ in entries):
                raise F1StreamError(
                    f"Topic {name} is compacted, so Kafka would keep only one batch of each "
                    "partition. Set its cleanup.policy to delete."
                )
