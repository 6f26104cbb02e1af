"""Calls are counted against BigQuery's quotas, and memory against time."""

import json
from collections import Counter
from contextlib import aclosing
from datetime import timedelta

import pytest

from loaders.warehouse.bigquery import loader
from loaders.warehouse.bigquery.housekeeping import BETWEEN_DELETES
from schemas.batch import Batch, Kind
from schemas.entity import Catalogue
from schemas.window import Window
from stream.bus import WAREHOUSE_GROUP
from stream.pipeline import open_pipeline
from stream.settings import Settings
from tests.bigquery.acknowledging import Acknowledging
from tests.bigquery.rig import START, SteppedClock, reading

pytestmark = pytest.mark.slow

NEW_STREAMS_AN_HOUR = 10_000
SESSIONS_A_SEASON = 24 * 5 + 6  # weekends, and days of testing
NOT_BY_SESSION = {"meetings", "sessions", "circuit_corners"}


def minutes(first, last):
    return Window(START + timedelta(minutes=first), START + timedelta(minutes=last))


def deletes(statements):
    return [statement for statement in statements if statement[0].startswith("DELETE")]


async def test_a_season_takes_under_a_quarter_of_the_hourly_quota_of_streams(tmp_path, monkeypatch):
    """The worst case: each session has rows of every entity, and telemetry in 12 windows."""
    catalogue = Catalogue.load()
    lanes = [("meetings", "2024"), ("sessions", "2024")]
    lanes += [("circuit_corners", f"{circuit}-2024") for circuit in range(24)]
    lanes += [
        (entity.name, str(session))
        for session in range(SESSIONS_A_SEASON)
        for entity in catalogue
        if entity.name not in NOT_BY_SESSION
    ]
    with Acknowledging(tmp_path / "server") as server:
        for name, value in server.settings().items():
            monkeypatch.setenv(name, value)
        async with open_pipeline(Settings.load(), catalogue, SteppedClock()) as pipeline:
            for entity, partition in lanes:
                for minute in range(12 if entity in ("car_data", "locations") else 1):
                    batch = Batch.of(
                        json.dumps([{}]).encode(),
                        entity=entity,
                        partition=partition,
                        kind=Kind.SNAPSHOT,
                        window=minutes(minute, minute + 1),
                        fetched_at=START,
                    )
                    await pipeline.bus.publish(batch)
            await pipeline.bus.wait_for(WAREHOUSE_GROUP)
        calls = Counter(server.calls())
    print(len(lanes), "lanes:", dict(calls))
    assert len(lanes) <= calls["create"] < NEW_STREAMS_AN_HOUR / 4


async def test_a_steady_tail_makes_no_query_and_no_stream(rig, statements):
    sink = rig.sink()
    batches = [rig.batch(window=minutes(minute, minute + 1)) for minute in range(5)]
    await sink.write(batches[:1])
    statements.clear()
    rig.proxy.calls.clear()
    connections = rig.proxy.connections
    for batch in batches[1:]:
        rig.clock.time += 2 * BETWEEN_DELETES
        await sink.write([batch])
    assert not statements
    assert [call.step for call in rig.proxy.calls] == ["sending", "rows", "loaded"] * 4
    assert rig.proxy.connections == connections
    await rig.assert_loaded_once(*batches)


async def test_a_batch_without_rows_opens_no_stream(rig, statements):
    batches = [rig.batch(0), rig.batch([reading("bad")]), rig.batch(0)]
    warehouse = rig.writer()
    await warehouse.write(batches[:2])
    await warehouse.write(batches[2:])
    assert not rig.proxy.made("create")
    assert len(statements) == 1
    await rig.assert_loaded_once(*batches)


@pytest.mark.usefixtures("own_dataset")
async def test_deletes_are_targeted_saved_up_and_flushed_on_closing(rig, statements):
    spans = [(minute, minute + 1) for minute in range(3)]
    deltas = [rig.batch([reading(1), reading(2, None)], window=minutes(*span)) for span in spans]
    snapshots = [rig.batch(2, Kind.SNAPSHOT, minutes(*span)) for span in spans]
    async with aclosing(rig.writer()) as warehouse:
        sink = rig.sink(warehouse)
        await sink.write(deltas)
        for snapshot in snapshots:
            await sink.write([snapshot])
        assert len(deletes(statements)) == 1
    (first, _), (_, rest) = deletes(statements)
    assert "`date` BETWEEN @first_at AND @last_at" in first
    assert rest == {
        "batch_ids": {delta.header.batch_id for delta in deltas[1:]},
        "first_at": START,
        "last_at": START,
    }
    await rig.assert_loaded_once(*deltas, *snapshots, tidied=True)

    await rig.writer().tidy()
    assert len(deletes(statements)) == 2


async def test_the_next_writer_does_the_chores_that_another_left(rig):
    batches = [rig.batch(), rig.batch(2, Kind.SNAPSHOT)]
    await rig.writer().write(batches)
    await rig.writer().tidy()
    await rig.assert_loaded_once(*batches, tidied=True)


async def test_an_idle_lane_is_sealed_and_forgotten(rig):
    first, second = rig.batch(), rig.batch()
    sink = rig.sink()
    await sink.write([first])
    rig.clock.time += 2 * loader.MAX_IDLE
    await sink.write([])
    assert len(rig.proxy.made("sealed")) == 1
    await sink.write([first, second])
    assert not rig.proxy.made("finalize")
    await rig.assert_loaded_once(first, second)
