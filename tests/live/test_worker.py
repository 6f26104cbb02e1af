"""`f1stream live` as a process, on a real broker."""

import asyncio
import io
import json
import re
import sys
from pathlib import Path

import fastavro
import pytest

from stream.live.state import Arrival, fold_all
from tests.bus.outsider import Outsider
from tests.cluster.processes import Command
from tests.live.routes import on_kafka
from tests.live.support import folded, row, seen, snapshots_of
from tests.live.viewer import eventually
from tests.services.base import free_port
from tests.services.secured_kafka import PASSWORD, USER, SecuredKafka
from tests.support.batches import CATALOGUE, delta

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


@pytest.fixture
async def route(kafka):
    own = {"F1STREAM_KAFKA_PARTITIONS": "2", "F1STREAM_KAFKA_SESSION_TIMEOUT_S": "4"}
    async with on_kafka(kafka.isolated() | own) as route:
        yield route


def expected(arrivals):
    return seen(fold_all(CATALOGUE, {}, arrivals))


async def all_acknowledged(kafka, route, count):
    async def acknowledged():
        async with Outsider(kafka).admin() as admin:
            offsets = await admin.list_consumer_group_offsets(route.bus.group_id("live"))
        return sum(one.offset for one in offsets.values())

    await eventually(acknowledged, count)


async def test_a_worker_killed_mid_race_ends_in_the_same_state(
    kafka, route, tape_of, generated_race
):
    replaced = [Arrival(delta([row(name_acronym="OLD")], entity="drivers"), "0-an-older-run")]
    slices = (await tape_of(generated_race)).until()
    third = len(slices) // 3
    worker = await route.start()
    await route.send(replaced)
    await all_acknowledged(kafka, route, 1)
    await route.send(slices[:third])
    await all_acknowledged(kafka, route, 1 + third)  # so only the table has these from now on
    await route.send(slices[third : 2 * third])
    worker.kill()  # with these in hand, and not all of them saved

    await route.send(slices[2 * third :])
    worker = await route.start()
    await eventually(route.state, expected(slices))
    await all_acknowledged(kafka, route, 1 + len(slices))
    assert "Warning" not in await asyncio.to_thread(worker.stop)

    worker = await route.start()
    await eventually(route.state, expected(slices))
    assert f"Recovered {len(fold_all(CATALOGUE, {}, slices))} parts" in worker.output


async def test_a_bad_record_is_skipped_and_a_second_worker_gives_way(kafka, route):
    first = await route.start()
    topic = route.bus.settings.topic(CATALOGUE["drivers"])
    await Outsider(kafka).send(topic, [b"not an envelope", None])
    batch = delta([row(name_acronym="ONE")], entity="drivers")
    await route.send([Arrival(batch)])
    await eventually(route.state, seen(folded(batch)))
    assert f"Skipping {topic} at offset 0" in first.output

    second = Command("live", "--port", free_port(), env=route.env)
    assert "Another `f1stream live` is running" in await asyncio.to_thread(second.finish, 1)
    later = delta([row(driver=2)], entity="drivers", fetched=1)
    await route.send([Arrival(later)])
    await eventually(route.state, seen(folded(batch, later)))


async def test_rows_reach_the_consumer_in_the_docs(kafka, route, generated_race):
    batches = [*snapshots_of(generated_race, without=("locations",))]
    await route.send(map(Arrival, batches))
    await route.start("--rows")
    await all_acknowledged(kafka, route, len(batches))

    prefix = route.bus.settings.prefix
    for name in ("car_data", "laps", "session_results"):
        records = await Outsider(kafka).read(f"{prefix}f1.rows.{name}")
        schema = fastavro.parse_schema(dict(CATALOGUE[name].avro))
        rows = [fastavro.schemaless_reader(io.BytesIO(r.value[10:]), schema) for r in records]
        assert len(rows) == sum(b.header.row_count for b in batches if b.header.entity == name)
        assert [int(r.key) for r in records] == [one["driver_number"] for one in rows]
        assert len({(r.key, r.partition) for r in records}) == len({r.key for r in records})
        assert len({r.partition for r in records}) == 2
    originals = json.loads(generated_race.rows("session_result").payload())
    assert all(any(one.items() <= sent.items() for sent in rows) for one in originals)

    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/live.md").read_text(), re.DOTALL)
    code = code.replace("localhost:9092", kafka.address).replace('"f1.rows', f'"{prefix}f1.rows')
    with Command("-uc", code, program=[sys.executable], cwd=ROOT) as consumer:
        await asyncio.to_thread(consumer.await_output, "km/h")


@pytest.mark.exhaustive
async def test_it_sits_out_a_broker_restart(kafka, route, tape_of, generated_race):
    slices = (await tape_of(generated_race)).until()
    worker = await route.start("--rows")
    await route.send(slices[:300])
    await asyncio.to_thread(kafka.kill)
    await asyncio.sleep(8)  # longer than its session, and than the time between saves
    await asyncio.to_thread(kafka.start)
    await route.send(slices[300:])
    await eventually(route.state, expected(slices))
    await asyncio.to_thread(worker.stop)


@pytest.mark.exhaustive
async def test_it_signs_in_over_tls(tmp_path):
    with SecuredKafka(tmp_path) as secured:
        own = {"USERNAME": USER, "PASSWORD": PASSWORD, "CA_FILE": str(secured.certificate)}
        env = secured.isolated() | {f"F1STREAM_KAFKA_{name}": own[name] for name in own}
        address = {"F1STREAM_BUS": f"kafka://127.0.0.1:{secured.ports['SASL_SSL']}"}
        async with on_kafka(env | address) as route:
            worker, batch = await route.start(), delta([row()], entity="drivers")
            await route.send([Arrival(batch)])
            await eventually(route.state, seen(folded(batch)))
            assert PASSWORD not in await asyncio.to_thread(worker.stop)


def test_without_kafka_it_says_what_to_do():
    assert "--serve PORT" in Command("live").finish(2)
