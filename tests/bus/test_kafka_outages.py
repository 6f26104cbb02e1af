import asyncio
import gc

import pytest
from aiokafka import errors
from aiokafka.client import AIOKafkaClient

from schemas.errors import TransientError
from tests.bus.support import DEADLINE_S, Collector, batch, eventually, ids, opened_bus, use, worker
from tests.services.base import HOST, free_port

pytestmark = pytest.mark.slow


async def test_an_address_that_never_answered_is_an_error_that_names_it(monkeypatch):
    address = f"{HOST}:{free_port()}"
    use(monkeypatch, {"F1STREAM_BUS": f"kafka://{address}"})
    async with opened_bus() as bus:
        with pytest.raises(TransientError, match=f"Kafka at {address} is unavailable"):
            await bus.publish(batch())


async def test_one_dead_address_among_several_does_no_harm(kafka, prefix, monkeypatch):
    use(monkeypatch, {"F1STREAM_BUS": f"kafka://{HOST}:{free_port()},{kafka.address}"})
    async with opened_bus() as bus:
        await bus.publish(batch())
        assert await bus.lag("warehouse") == 1


async def test_source_and_sink_sit_out_a_broker_that_is_killed(kafka, prefix, caplog):
    async with opened_bus() as bus, worker(bus) as sink:
        await bus.publish(batch(0))
        await bus.wait_for("warehouse")
        kafka.kill()
        try:
            sending = asyncio.create_task(bus.publish(batch(1)))
            await eventually(lambda: "is unavailable" in caplog.text)
            assert not sending.done()
        finally:
            await asyncio.to_thread(kafka.start)
        await asyncio.wait_for(sending, DEADLINE_S)
        await eventually(lambda: batch(1) in sink.batches)


async def test_shutting_down_does_not_hang_on_a_broker_that_does(kafka, prefix):
    try:
        async with asyncio.timeout(DEADLINE_S), opened_bus() as bus, worker(bus) as sink:
            await bus.publish(batch(0))
            await eventually(lambda: sink.batches)
            kafka.pause()
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(bus.publish(batch(1)), 0.5)
    finally:
        kafka.resume()


async def test_a_cluster_that_lists_no_brokers_for_a_moment_is_an_outage(
    prefix, monkeypatch, caplog
):
    look_up = AIOKafkaClient.coordinator_lookup

    async def with_no_broker_listed(client, *arguments):
        monkeypatch.setattr(AIOKafkaClient, "coordinator_lookup", look_up)
        monkeypatch.setattr(client, "get_random_node", lambda: None)
        return await look_up(client, *arguments)

    async with opened_bus() as bus:
        await bus.publish(batch())
        monkeypatch.setattr(AIOKafkaClient, "coordinator_lookup", with_no_broker_listed)
        assert await bus.lag("warehouse") == 1
    assert "no broker is listed" in caplog.text


async def test_only_what_a_discarded_client_leaves_behind_is_kept_out_of_the_log(prefix, caplog):
    async with opened_bus():
        for error in (errors.ProducerClosed(), ValueError("a fault of ours")):
            asyncio.get_running_loop().create_future().set_exception(error)
        gc.collect()
    assert "a fault of ours" in caplog.text
    assert "ProducerClosed" not in caplog.text


async def test_a_rebalance_waits_for_the_write_in_hand(prefix, monkeypatch):
    class Slow(Collector):
        async def write(self, batches):
            await super().write(batches)
            await asyncio.sleep(1.5)  # several heartbeats: the newcomer is heard of mid-write

    use(monkeypatch, {"F1STREAM_KAFKA_SESSION_TIMEOUT_S": 5, "F1STREAM_KAFKA_TIMEOUT_S": 60})
    sent = [batch(1), batch(2, entity="alarms")]
    async with opened_bus() as bus:
        for one in sent:
            await bus.publish(one)
        async with worker(bus, sink=Slow()) as first:
            await eventually(lambda: first.batches)
            async with worker(bus) as second:
                await bus.wait_for("warehouse")
                while not second.batches:
                    sent += [batch(len(sent)), batch(len(sent), entity="alarms")]
                    await asyncio.gather(*map(bus.publish, sent[-2:]))
                    await bus.wait_for("warehouse")

    assert ids(first.batches + second.batches) == ids(sent)
