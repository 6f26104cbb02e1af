"""Writers are killed, paused and raced, and bronze still holds each batch once."""

import asyncio
import multiprocessing
import os
import signal

import pytest

from schemas.batch import Kind
from schemas.errors import TransientError
from tests.bigquery.proxy import Code, hang_up, refuse_rows
from tests.bigquery.rig import reading, write_in_a_process

pytestmark = pytest.mark.slow

# Every call that changes anything, in order, by a writer that takes over from a dead one:
# (step, how many of that step went before).
PROTOCOL = [
    ("create", 0),
    ("opened", 0),
    ("finalize", 0),
    ("loaded", 0),  # the dead writer's last batch
    ("sealed", 0),
    ("rejects", 0),
    ("sending", 0),
    ("rows", 0),
    ("loaded", 1),
    ("purged", 0),  # follows the DELETE
    ("sealed", 1),
]


@pytest.fixture
def spawn(rig):
    """Starts a writer in a process of its own. A fork server spares each the imports."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.bigquery.rig"])
    processes = []

    def start(batches):
        processes.append(context.Process(target=write_in_a_process, args=(rig.project, batches)))
        processes[-1].start()
        return processes[-1]

    yield start
    for process in processes:
        process.kill()


async def exit_code(process):
    await asyncio.to_thread(process.join, 300)
    return process.exitcode


async def leave_unaudited(rig, *batches, warehouse=None):
    """Leaves what a writer does that dies between its append and the audit entry."""
    rig.proxy.on("loaded", hang_up(Code.UNAVAILABLE), times=2)
    with pytest.raises(TransientError):
        await (warehouse or rig.writer()).write(batches)
    rig.proxy.heal()


@pytest.fixture
async def takeover(rig):
    """A batch that a dead writer left, and the snapshot with a bad row that replaces it."""
    batches = [rig.batch(), rig.batch([reading(1), reading("bad"), reading(2)], Kind.SNAPSHOT)]
    await leave_unaudited(rig, batches[0])
    rig.proxy.calls.clear()
    return batches


async def test_the_protocol_has_no_other_steps(rig, spawn, takeover):
    assert await exit_code(spawn(takeover)) == 0
    assert [call.step for call in rig.proxy.calls] == [step for step, _ in PROTOCOL]
    await rig.assert_loaded_once(*takeover, tidied=True)


@pytest.mark.parametrize(
    ("step", "earlier", "lands"), [*((*step, True) for step in PROTOCOL), ("purged", 0, False)]
)
async def test_kill_at_each_step(rig, spawn, takeover, step, earlier, lands):
    async def kill(call, forward):
        if lands:
            await forward()
        victim.kill()
        await asyncio.Event().wait()

    rig.proxy.on(step, kill, after=earlier)
    victim = spawn(takeover)
    assert await exit_code(victim) == -signal.SIGKILL
    await rig.sink().write(takeover)
    await rig.assert_loaded_once(*takeover, tidied=True)


@pytest.mark.parametrize("step", ["opened", "sending", "rows", "loaded"])
async def test_a_paused_writer_wakes_after_a_takeover(rig, spawn, step):
    """Its request is held up too, and arrives after the new owner has loaded the same batch."""

    async def pause(call, forward):
        os.kill(sleeper.pid, signal.SIGSTOP)
        await rig.sink().write([contested, newer])
        os.kill(sleeper.pid, signal.SIGCONT)
        return await forward()

    contested, newer = rig.batch([reading(1), reading("bad")]), rig.batch()
    rig.proxy.on(step, pause)
    sleeper = spawn([contested])
    assert await exit_code(sleeper) == 0
    await rig.assert_loaded_once(contested, newer)


async def test_two_start_at_once_and_a_replay_comes_on_top(rig):
    async def together(call, forward):
        response = await forward()
        await both_registered.wait()
        return response

    async def write(batches):
        sink = rig.sink()
        for batch in batches:
            await sink.write([batch])

    batches = [rig.batch() for _ in range(4)]
    both_registered = asyncio.Barrier(2)
    rig.proxy.on("opened", together, times=2)
    await asyncio.gather(write(batches), write(batches[::-1]))
    await rig.assert_loaded_once(*batches)

    rig.proxy.calls.clear()
    await rig.sink().write(batches)
    assert not rig.proxy.calls


async def test_repair_counts_only_beyond_the_audited_offset(rig):
    """The stream took nine rows, and housekeeping has deleted the first three."""
    replaced, snapshot, unaudited = rig.batch(), rig.batch(3, Kind.SNAPSHOT), rig.batch()
    dying = rig.writer()
    await rig.sink(dying).write([replaced, snapshot])
    await leave_unaudited(rig, unaudited, warehouse=dying)
    new = rig.batch()
    await rig.writer().write([new])
    await rig.assert_loaded_once(replaced, snapshot, unaudited, new, tidied=True)


async def test_repair_after_row_errors_counts_each_batch_of_the_append_once(rig):
    clean, flawed, new = rig.batch(), rig.batch([reading(13), reading(1)]), rig.batch()
    rig.proxy.on("rows", refuse_rows("sensor", 13))
    await leave_unaudited(rig, clean, flawed)
    await rig.writer().write([new])
    await rig.assert_loaded_once(clean, flawed, new)


async def test_rows_that_a_stream_counted_and_bronze_lacks_stop_the_writer_until_repair(rig):
    batch = rig.batch()
    await leave_unaudited(rig, batch)
    await rig.select(
        f"DELETE FROM bronze.readings WHERE _batch_id = '{batch.header.batch_id}' AND _row = 1"
    )
    warehouse = rig.writer()
    with pytest.raises(TransientError, match="verify --repair"):
        await warehouse.write([batch])
    await warehouse.reload([batch])
    await rig.assert_loaded_once(batch)
