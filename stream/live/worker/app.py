"""Faust, set up as one part of a process: no web server, signal handlers or files of its own."""

import asyncio
import logging
import tempfile
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import faust
from aiokafka import errors
from faust.types import TP

from schemas.errors import F1StreamError
from stream.bus.kafka.settings import KafkaSettings
from stream.tasks import task_group

_STOP_DEADLINE_S = 10

# They log a traceback for each hiccup. What stops the app is reported once, by `running`.
for _name in ("faust", "mode"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class _App(faust.App):
    def FlowControlQueue(self, *args: Any, **options: Any) -> Any:  # noqa: N802
        # After a recovery Faust resumes the topics, and only then empties its queues, which loses
        # whatever was fetched in between. Kept instead, a record can at worst be folded twice.
        return super().FlowControlQueue(*args, **{**options, "clear_on_resume": False})


def make_app(group: str, url: str, kafka: KafkaSettings) -> faust.App:
    return _App(
        group,
        broker=[f"kafka://{server}" for server in url.removeprefix("kafka://").split(",")],
        broker_credentials=_credentials(kafka),
        broker_request_timeout=kafka.timeout_s,
        broker_session_timeout=kafka.session_timeout_s,
        broker_heartbeat_interval=kafka.session_timeout_s / 4,
        broker_rebalance_timeout=kafka.session_timeout_s,
        consumer_auto_offset_reset="earliest",
        key_serializer="raw",
        value_serializer="raw",
        store="memory://",
        stream_buffer_maxsize=128,  # of records that can be a megabyte each
        stream_wait_empty=False,
        stream_recovery_delay=0,
        table_standby_replicas=0,
        topic_allow_declare=False,  # they are made beforehand, or it could join without them
        topic_disable_leader=True,
        web_enabled=False,
    )


@asynccontextmanager
async def running(app: faust.App) -> AsyncIterator[None]:
    """Enters once the tables are recovered, and raises F1StreamError if the app stops."""
    with tempfile.TemporaryDirectory(prefix="f1stream-live-") as folder:
        app.conf.datadir = Path(folder)  # Faust makes folders even for tables in memory
        try:
            async with task_group() as tasks:
                watching = tasks.create_task(_watch(app))
                await app.start()
                yield
                watching.cancel()
        except errors.KafkaError as error:
            raise _stopped_by(error) from error
        finally:
            await asyncio.wait([asyncio.create_task(app.stop())], timeout=_STOP_DEADLINE_S)


def refuse_to_share(app: faust.App, topics: Collection[str]) -> None:
    """A page needs all of the state, so a worker that was given only part of it gives way."""
    assigned = app.consumer.assignment()
    for topic in topics:
        for partition in range(app.consumer.topic_partitions(topic) or 1):
            if TP(topic, partition) not in assigned:
                raise F1StreamError(
                    "Another `f1stream live` is running. Stop it first, or give this one "
                    "a deployment of its own with F1STREAM_KAFKA_PREFIX."
                )


async def _watch(app: faust.App) -> None:
    while not app.should_stop:  # noqa: ASYNC110 - a crash sets no event that is public
        await asyncio.sleep(0.5)
    raise _stopped_by(app.crash_reason)


def _stopped_by(cause: BaseException | None) -> F1StreamError:
    return F1StreamError(
        f"The Faust worker stopped ({cause!r}). Check Kafka, and run it again: nothing is lost."
    )


def _credentials(kafka: KafkaSettings) -> faust.SASLCredentials | faust.SSLCredentials | None:
    context = kafka.tls_context()
    if kafka.password:
        return faust.SASLCredentials(
            username=kafka.username,
            password=kafka.password.get_secret_value(),
            mechanism=kafka.sasl_mechanism,
            ssl_context=context,
        )
    return faust.SSLCredentials(context) if context else None
