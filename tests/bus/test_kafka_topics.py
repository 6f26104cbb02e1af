import asyncio

import pytest
from aiokafka.admin import NewTopic

from schemas import envelope
from schemas.errors import F1StreamError
from tests.bus.support import (
    Collector,
    all_waiting,
    batch,
    eventually,
    ids,
    opened_bus,
    use,
    worker,
)

pytestmark = pytest.mark.slow


async def test_a_batch_is_one_record_keyed_by_its_partition_and_kept_for_ever(topic, outsider):
    async with opened_bus() as bus:
        await bus.publish(batch(1, partition="9655"))

    (record,) = await outsider.read(topic)
    assert (record.key, envelope.decode(record.value)) == (b"9655", batch(1, partition="9655"))
    shape = await outsider.describe(topic)
    assert (shape["retention.ms"], shape["cleanup.policy"]) == ("-1", "delete")


async def test_settings_shape_new_topics(topic, outsider, monkeypatch):
    use(monkeypatch, {"F1STREAM_KAFKA_PARTITIONS": 4, "F1STREAM_KAFKA_RETENTION_DAYS": 0.5})
    async with opened_bus() as first, opened_bus() as second:
        await asyncio.gather(first.publish(batch(1)), second.publish(batch(2)))

    shape = await outsider.describe(topic)
    assert (shape["partitions"], shape["retention.ms"]) == (4, "43200000")


async def test_checking_creates_nothing(prefix, outsider):
    async with opened_bus() as bus:
        await bus.check()
    assert await outsider.topics(prefix) == set()


async def test_more_replicas_than_brokers_names_the_setting(prefix, monkeypatch):
    use(monkeypatch, {"F1STREAM_KAFKA_REPLICATION": 3})
    async with opened_bus() as bus:
        with pytest.raises(F1StreamError, match="F1STREAM_KAFKA_REPLICATION"):
            await bus.check()


@pytest.mark.parametrize(
    ("config", "advice"),
    [({"cleanup.policy": "compact"}, "is compacted"), ({"max.message.bytes": "99"}, "max.message")],
)
async def test_an_existing_topic_that_will_not_do_is_refused(topic, outsider, config, advice):
    async with outsider.admin() as admin:
        await admin.create_topics([NewTopic(topic, 1, 1, topic_configs=config)])
    await outsider.read(topic)  # waits until the broker knows of it
    async with opened_bus() as bus:
        with pytest.raises(F1StreamError, match=advice):
            await bus.publish(batch())


async def test_paced_slices_carry_their_run_and_reach_no_sink(prefix, outsider):
    async with opened_bus() as bus:
        await bus.publish_paced(batch(1), "run-1")
        assert await all_waiting(bus) == []

    (record,) = await outsider.read(f"{prefix}lab.paced.readings")
    assert dict(record.headers) == {"run_id": b"run-1"}


@pytest.mark.parametrize(
    ("group", "expired", "command"), [("warehouse", 3, "replay"), ("archive", 5, "backfill")]
)
async def test_offsets_lost_to_retention_are_reported_once_with_the_remedy(
    topic, outsider, caplog, group, expired, command
):
    async with opened_bus() as bus:
        await bus.publish(batch(0))
        await all_waiting(bus, group)
        for number in range(1, 5):
            await bus.publish(batch(number))
        await outsider.expire(topic, 0, expired)

        with pytest.raises(F1StreamError, match=f"f1stream {command}"):
            await all_waiting(bus, group)
        assert f"Offsets 1 to {expired - 1} of {topic} partition 0 fell out" in caplog.text
        assert await bus.lag(group) == 0
        assert await all_waiting(bus, group) == []


async def test_expiry_of_what_was_delivered_is_no_loss(topic, outsider):
    async with opened_bus() as bus:
        await bus.publish(batch(0))
        await all_waiting(bus)
        await outsider.expire(topic, 0, 1)
        await bus.publish(batch(1))
        assert await all_waiting(bus) == [batch(1)]


async def test_offsets_that_hold_no_record_are_no_loss_and_no_lag(topic, outsider):
    async with opened_bus() as bus:
        await bus.publish(batch(0))
        for number in (1, 2):
            await outsider.send_in_a_transaction(topic, envelope.encode(batch(number)))
        assert await all_waiting(bus) == [batch(0), batch(1), batch(2)]


async def test_a_running_worker_follows_added_partitions(topic, outsider):
    async with opened_bus() as bus, worker(bus) as sink:
        await bus.publish(batch(0))
        await eventually(lambda: sink.batches)
        await outsider.add_partitions(topic, 2)
        await outsider.read(topic)
        await outsider.send(topic, [envelope.encode(batch(1))], partition=1)
        await eventually(lambda: len(sink.batches) == 2)


async def test_a_topic_replaced_during_a_write_is_read_from_its_start(topic, outsider, caplog):
    class Stuck(Collector):
        gate = asyncio.Event()

        async def write(self, batches):
            await super().write(batches)
            await self.gate.wait()

    later = [batch(number) for number in range(1, 6)]
    async with opened_bus() as bus, worker(bus, sink=Stuck()) as sink:
        await bus.publish(batch(0))
        await eventually(lambda: sink.batches)
        await outsider.delete(topic)
        async with opened_bus() as source:
            for one in later:
                await source.publish(one)
            sink.gate.set()
            await source.wait_for("warehouse")

    assert set(ids(sink.batches)) == set(ids([batch(0), *later]))
    assert f"{topic} was deleted" in caplog.text


async def test_a_source_whose_topic_was_deleted_does_not_claim_success(topic, outsider):
    async with opened_bus() as bus:
        await bus.publish(batch(0))
        await outsider.delete(topic)
        with pytest.raises(F1StreamError, match="was deleted"):
            await bus.wait_for("warehouse")
