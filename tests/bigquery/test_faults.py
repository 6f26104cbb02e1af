"""What the real Write API does and the emulator does not, injected by the proxy."""

import asyncio
from datetime import timedelta

import pytest

from loaders.warehouse.bigquery import streams
from schemas.errors import F1StreamError, TransientError
from tests.bigquery.proxy import (
    MAX_REQUEST_BYTES,
    Code,
    answer_with,
    hang_up,
    lose_the_answer,
    refuse_rows,
)
from tests.bigquery.rig import START, reading

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("step", ["create", "opened", "rejects", "sending", "rows", "loaded"])
async def test_a_lost_acknowledgement_repeats_nothing(rig, step):
    first, second = rig.batch([reading(1), reading("bad"), reading(2)]), rig.batch()
    sink = rig.sink()
    rig.proxy.on(step, lose_the_answer)
    await sink.write([first])
    await sink.write([second])
    assert len(rig.proxy.made(step)) > 1
    await rig.assert_loaded_once(first, second)


async def test_rows_in_doubt_are_resent_alone_when_redelivery_brings_more(rig):
    first, second = rig.batch(), rig.batch()
    warehouse = rig.writer()
    rig.proxy.on("rows", lose_the_answer)
    with pytest.raises(TransientError):
        await warehouse.write([first])
    await warehouse.write([second, first])
    lost, resent, following = rig.proxy.made("rows")
    assert resent.payload == lost.payload
    assert (lost.offset, following.offset) == (0, 3)
    await rig.assert_loaded_once(first, second)


async def test_an_append_that_is_never_answered_times_out(rig, monkeypatch):
    async def go_silent(call, forward):
        await forward()
        await asyncio.Event().wait()

    first, second = rig.batch(), rig.batch()
    sink = rig.sink()
    await sink.write([first])
    rig.proxy.on("rows", go_silent)
    monkeypatch.setattr(streams, "ANSWER_TIMEOUT_S", 1.5)
    await sink.write([second])
    await rig.assert_loaded_once(first, second)


async def test_a_write_cancelled_in_mid_append_is_finished_by_the_next(rig):
    async def cancel(call, forward):
        response = await forward()
        writing.cancel()
        return response

    first, second = rig.batch(), rig.batch()
    warehouse = rig.writer()
    rig.proxy.on("rows", cancel)
    writing = asyncio.create_task(warehouse.write([first]))
    with pytest.raises(asyncio.CancelledError):
        await writing
    await warehouse.write([second])
    await rig.assert_loaded_once(first, second)


async def test_an_idle_close_costs_a_connection_and_no_error(rig):
    first, second = rig.batch(), rig.batch()
    warehouse = rig.writer()
    await warehouse.write([first])
    connections = rig.proxy.connections
    rig.proxy.close_idle_connections()
    await rig.rows(first)  # time for the close to arrive
    await warehouse.write([second])
    assert rig.proxy.connections == 2 * connections
    assert len(rig.proxy.made("create")) == 1
    await rig.assert_loaded_once(first, second)


async def test_an_expired_stream_is_replaced_and_its_last_rows_audited_from_bronze(rig):
    audited, unaudited, new = rig.batch(), rig.batch(), rig.batch()
    warehouse = rig.writer()
    await warehouse.write([audited])
    rig.proxy.on("loaded", hang_up(Code.UNAVAILABLE), times=2)
    with pytest.raises(TransientError):
        await warehouse.write([unaudited])
    rig.proxy.on("rows", hang_up(Code.NOT_FOUND, "Stream is not found"), times=2)
    rig.proxy.on("finalize", hang_up(Code.NOT_FOUND, "Stream is not found"))
    await warehouse.write([new])
    assert len(rig.proxy.made("create")) == 2
    await rig.assert_loaded_once(audited, unaudited, new)


@pytest.mark.parametrize(
    ("step", "fault", "creations"),
    [
        ("create", hang_up, 4),
        ("rows", hang_up, 1),
        ("rows", answer_with, 1),
        ("loaded", hang_up, 1),
    ],
)
async def test_a_quota_is_waited_out_without_rejects_or_more_streams(rig, step, fault, creations):
    batch = rig.batch()
    rig.proxy.on(step, fault(Code.RESOURCE_EXHAUSTED, "Exceeds a quota"), times=3)
    await rig.sink().write([batch])
    assert len(rig.proxy.made("create")) == creations
    assert len(await rig.rows(batch)) == 3
    await rig.assert_loaded_once(batch)


async def test_a_new_column_that_the_write_api_does_not_see_yet_is_waited_for(rig):
    batch = rig.batch()
    behind = answer_with(Code.INVALID_ARGUMENT, "Input schema has more fields than BigQuery schema")
    rig.proxy.on("rows", behind, times=2)
    await rig.sink().write([batch])
    assert rig.proxy.connections == 1 + 3  # the ledger's, and a new one for each try
    await rig.assert_loaded_once(batch)


async def test_row_errors_cost_only_the_refused_rows(rig):
    mixed = rig.batch([reading("unparsable"), reading(1), reading(13), reading(2)])
    all_refused = rig.batch([reading(13)])
    later = rig.batch()
    rig.proxy.on("rows", refuse_rows("sensor", 13), times=9)
    warehouse = rig.writer()
    await warehouse.write([mixed, all_refused])
    await warehouse.write([later])
    assert [call.offset for call in rig.proxy.made("rows")] == [0, 0, 0, 2]
    rejects = await rig.bookkeeping("rejects", order="row_index DESC")
    assert (rejects[0]["row_index"], rejects[0]["reason"]) == (
        2,
        "BigQuery: Field value is not valid",
    )
    assert rejects[0]["row_text"] == bytes(mixed.rows()[2]).decode()
    assert [row["sensor"] for row in await rig.rows(mixed, all_refused)] == [1, 2]
    await rig.assert_loaded_once(mixed, all_refused, later)


async def test_a_refused_load_time_blames_the_clock_and_rejects_nothing(rig):
    rig.proxy.on("rows", refuse_rows("sensor", 0, "Field _loaded_at is outside the allowed bounds"))
    with pytest.raises(F1StreamError, match="Set the clock right"):
        await rig.writer().write([rig.batch()])
    assert not await rig.bookkeeping("rejects")


async def test_times_that_no_partition_takes_are_rejected_whatever_our_clock_says(rig):
    years = timedelta(days=365)
    dates = [START - 11 * years, START - 9 * years, None, START, START + 2 * years]
    beyond_python = {"date": "9999-12-31T23:59:59-05:00"}
    batch = rig.batch([*(reading(1, date) for date in dates), beyond_python])
    rig.clock.time += 20 * years
    await rig.writer().write([batch])
    rejects = await rig.bookkeeping("rejects", order="row_index")
    assert [reject["row_index"] for reject in rejects] == [0, 4, 5]
    assert "no partition takes" in rejects[0]["reason"]
    assert len(rig.proxy.made("rows")) == 1
    await rig.assert_loaded_once(batch)


async def test_null_array_elements_arrive_as_json(rig):
    batch = rig.batch([reading(1, samples=[2048, None]), reading(2, samples=None)])
    await rig.writer().write([batch])
    assert [row["samples"] for row in await rig.rows(batch)] == ["[2048,null]", None]


async def test_every_connection_is_routed_to_its_stream(rig):
    """The proxy hangs up on one that is not."""
    await rig.writer().write([rig.batch([reading(1), reading("bad")])])
    assert rig.proxy.connections == 3
    assert not rig.proxy.violations


async def test_batches_share_appends_up_to_the_size_limit_and_are_never_split(rig):
    megabyte = "x" * 1_000_000
    large = [rig.batch([reading(n, note=megabyte) for n in range(size)]) for size in (19, 3, 3)]
    await rig.writer().write(large)
    appends = rig.proxy.made("rows")
    assert [len(call.rows) for call in appends] == [19, 6]
    assert max(call.size for call in appends) < MAX_REQUEST_BYTES


async def test_a_batch_over_the_size_limit_is_refused_before_anything_is_sent(rig):
    batch = rig.batch([reading(n, note="x" * 1_000_000) for n in range(20)])
    with pytest.raises(F1StreamError, match=r"20\.0 MB.*smaller batches"):
        await rig.sink().write([batch])
    assert not rig.proxy.calls


@pytest.mark.parametrize(
    ("code", "message", "advice"),
    [
        (Code.UNAUTHENTICATED, "Request had invalid credentials", "gcloud auth"),
        (Code.UNAVAILABLE, "Getting metadata from plugin failed: invalid_grant", "gcloud auth"),
        (Code.PERMISSION_DENIED, "Permission denied", "roles/bigquery.dataEditor"),
    ],
)
async def test_revoked_credentials_stop_the_sink_and_lose_nothing(rig, code, message, advice):
    first, second = rig.batch(), rig.batch()
    sink = rig.sink()
    await sink.write([first])
    rig.proxy.on("rows", hang_up(code, message), times=99)
    with pytest.raises(F1StreamError, match=advice) as raised:
        await sink.write([second])
    assert not isinstance(raised.value, TransientError)
    rig.proxy.heal()
    await rig.sink().write([second])
    assert not await rig.bookkeeping("rejects")
    await rig.assert_loaded_once(first, second)
