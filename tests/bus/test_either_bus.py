"""What the sink loop may assume of any bus."""

import asyncio
import base64
import random

import pytest

from schemas.batch import MAX_COMPRESSED_BYTES
from schemas.errors import F1StreamError
from stream.sink import drain
from tests.bus.support import (
    DEADLINE_S,
    IMPATIENT,
    Collector,
    all_waiting,
    batch,
    eventually,
    ids,
    opened_bus,
    use,
    worker,
)


@pytest.fixture(params=["memory", pytest.param("kafka", marks=pytest.mark.slow)])
def _environment(request, monkeypatch):
    if request.param == "kafka":
        use(monkeypatch, request.getfixturevalue("kafka").isolated() | IMPATIENT)


@pytest.fixture
async def bus(_environment):
    async with opened_bus() as bus:
        for group in ("archive", "warehouse"):
            await all_waiting(bus, group)
        yield bus


async def publish(bus, batches):
    for one in batches:
        await bus.publish(one)
    return batches


async def test_each_group_gets_every_batch_once_and_at_its_own_pace(bus):
    sent = await publish(bus, [batch(1), batch(2, entity="alarms"), batch(3, rows=[])])

    assert set(await all_waiting(bus, "archive")) == set(sent)
    assert (await bus.lag("archive"), await bus.lag("warehouse")) == (0, 3)
    assert ids(await all_waiting(bus, "warehouse")) == ids(sent)
    assert await all_waiting(bus, "warehouse") == []


async def test_a_partition_keeps_its_order(bus):
    sent = await publish(bus, [batch(number) for number in range(30)])
    assert await all_waiting(bus) == sent


async def test_a_failed_write_is_delivered_again(bus):
    class Broken:
        async def write(self, batches):
            raise OSError("disk full")

    sent = await publish(bus, [batch(1)])
    with pytest.raises(OSError, match="disk full"):
        async with bus.subscribe("warehouse") as subscription:
            await drain(subscription, Broken())

    assert await bus.lag("warehouse") == 1
    assert await all_waiting(bus) == sent


async def test_nothing_is_committed_unasked(bus):
    sent = await publish(bus, [batch(1)])
    async with bus.subscribe("warehouse") as subscription:
        with pytest.raises(TimeoutError):
            await take_without_committing_then_idle(subscription)

    assert await all_waiting(bus) == sent


async def take_without_committing_then_idle(subscription):
    deliveries = aiter(subscription)
    await anext(deliveries)
    await asyncio.wait_for(anext(deliveries), 0.8)


async def test_a_lone_batch_is_not_held_back(bus):
    async with worker(bus) as sink:
        sent = await publish(bus, [batch(1)])
        await eventually(lambda: sink.batches == sent)


async def test_stop_lets_the_write_in_hand_finish_and_commit(bus):
    await publish(bus, [batch(1)])
    async with bus.subscribe("warehouse") as subscription:

        class Interrupted(Collector):
            async def write(self, batches):
                subscription.stop()
                await asyncio.sleep(0.05)
                await super().write(batches)

        sink = Interrupted()
        await asyncio.wait_for(drain(subscription, sink), DEADLINE_S)

    assert (len(sink.batches), await bus.lag("warehouse")) == (1, 0)


async def test_members_of_a_group_share_the_batches_without_repeating_any(bus):
    async with worker(bus) as first, worker(bus) as second:
        sent = await publish(bus, [batch(n, partition=str(n)) for n in range(24)])
        await bus.wait_for("warehouse")

    assert ids(first.batches + second.batches) == ids(sent)


async def test_waiting_outlasts_a_slow_write(bus):
    class Gated(Collector):
        gate = asyncio.Event()

        async def write(self, batches):
            await super().write(batches)
            await self.gate.wait()

    async with worker(bus, sink=Gated()) as sink:
        await publish(bus, [batch(1)])
        waiting = asyncio.create_task(bus.wait_for("warehouse"))
        await eventually(lambda: sink.batches)
        done, _ = await asyncio.wait([waiting], timeout=0.3)
        sink.gate.set()
        await asyncio.wait_for(waiting, DEADLINE_S)

    assert not done


async def test_waiting_for_a_sink_that_is_not_there_says_so(bus):
    await bus.wait_for("warehouse")  # nothing is published yet
    await publish(bus, [batch(1)])
    with pytest.raises(F1StreamError, match="warehouse sink"):
        await bus.wait_for("warehouse")


async def test_the_largest_batches_pass_in_deliveries_of_bounded_size(bus):
    noise = base64.b64encode(random.Random(0).randbytes(MAX_COMPRESSED_BYTES - 40_000)).decode()
    rows = [{"id": 0, "note": noise}] + [{"id": 1}] * 20_000
    sent = await publish(bus, [batch(number, rows=rows) for number in range(7)])
    assert 0.95 < len(sent[0].compressed) / MAX_COMPRESSED_BYTES <= 1

    sizes = []
    async with bus.subscribe("warehouse", until_idle=True) as subscription:
        async for delivery in subscription:
            sizes.append(len(delivery.batches))
            await delivery.commit()

    assert sum(sizes) == 7
    assert max(sizes) <= 3


async def test_checking_publishes_nothing(bus):
    await bus.check()
    assert await bus.lag("warehouse") == 0
