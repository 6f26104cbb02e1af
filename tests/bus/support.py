"""A two-entity feed that knows nothing of racing, and batches of it."""

import asyncio
import json
from contextlib import aclosing, asynccontextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hypothesis import strategies as st

from schemas.batch import MAX_ROWS, Batch, Header, Kind
from schemas.entity import Catalogue, Entity
from schemas.window import Window
from stream.clock import SystemClock
from stream.parts import open_bus
from stream.settings import Settings
from stream.sink import drain

NOON = datetime(2024, 12, 1, 12, tzinfo=UTC)
DEADLINE_S = 90
# A dead worker is missed after 3 s, and a call is given up after 6 s.
IMPATIENT = {"F1STREAM_KAFKA_SESSION_TIMEOUT_S": "3", "F1STREAM_KAFKA_TIMEOUT_S": "6"}


def _entity(name):
    fields = [
        {"name": "id", "type": "long"},
        {"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}},
        {"name": "note", "type": "string"},
    ]
    return Entity.from_avro(
        {"name": name, "namespace": "lab", "key": ["id"], "time_field": "at", "fields": fields}
    )


CATALOGUE = Catalogue(Path(__file__).parent, [_entity("readings"), _entity("alarms")])


def batch(number=0, *, entity="readings", partition="1", rows=None, kind=Kind.DELTA, window=None):
    """A higher `number` is a later version."""
    return Batch.of(
        json.dumps([{"id": number}] if rows is None else rows).encode(),
        entity=entity,
        partition=partition,
        kind=kind,
        window=window or Window(),
        fetched_at=NOON + timedelta(seconds=number),
    )


def ids(batches):
    return sorted(one.header.batch_id for one in batches)


_moments = st.datetimes(datetime(1, 1, 2), datetime(9999, 12, 30), timezones=st.just(UTC))  # noqa: DTZ001


@st.composite
def _windows(draw):
    start, end = sorted(draw(st.lists(_moments, min_size=2, max_size=2, unique=True)))
    return Window(draw(st.sampled_from([start, None])), draw(st.sampled_from([end, None])))


headers = st.builds(
    Header,
    entity=st.from_regex(r"[a-z][a-z0-9_]{0,63}", fullmatch=True),
    partition=st.from_regex(r"[a-z0-9][a-z0-9-]{0,63}", fullmatch=True),
    kind=st.sampled_from(Kind),
    window=_windows(),
    fetched_at=_moments,
    content_hash=st.binary(min_size=32, max_size=32).map(bytes.hex),
    row_count=st.integers(0, MAX_ROWS),
)


class HastyClock(SystemClock):
    """Cuts the waits between retries short."""

    async def sleep(self, seconds):
        await asyncio.sleep(seconds / 4)


def use(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))


@asynccontextmanager
async def opened_bus():
    """The bus that the environment names."""
    async with aclosing(await open_bus(Settings.load(), CATALOGUE, HastyClock())) as bus:
        yield bus


class Collector:
    def __init__(self):
        self.batches = []

    async def write(self, batches):
        assert batches
        self.batches += batches


async def all_waiting(bus, group="warehouse"):
    sink = Collector()
    async with asyncio.timeout(DEADLINE_S), bus.subscribe(group, until_idle=True) as subscription:
        await drain(subscription, sink)
    return sink.batches


@asynccontextmanager
async def worker(bus, group="warehouse", sink=None):
    """Drains in the background, and is stopped as SIGTERM would stop it."""
    sink = sink or Collector()
    async with bus.subscribe(group) as subscription:
        task = asyncio.create_task(drain(subscription, sink))
        try:
            yield sink
        finally:
            subscription.stop()
            await asyncio.wait_for(task, DEADLINE_S)


async def eventually(condition):
    async with asyncio.timeout(DEADLINE_S):
        while not condition():
            await asyncio.sleep(0.02)
