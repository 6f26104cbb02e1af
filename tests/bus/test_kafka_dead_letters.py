import random
from dataclasses import replace

import pytest
from aiokafka.admin import NewTopic

from schemas import envelope
from schemas.errors import F1StreamError
from stream.bus.kafka.dead_letters import LONGEST_RUN
from tests.bus.support import all_waiting, batch, opened_bus

pytestmark = pytest.mark.slow


async def test_each_bad_record_is_kept_whole_with_its_reason(topic, outsider):
    sound = batch(1)
    bad = {
        b"not an envelope": "single-object",
        None: "single-object",
        envelope.encode(sound)[:-3]: "does not decode",
        envelope.encode(replace(sound, compressed=batch(2).compressed)): "content hash",
        envelope.encode(replace(sound, header=replace(sound.header, row_count=9))): "not 9",
        envelope.encode(batch(entity="alarms")): "another topic",
        random.Random(0).randbytes(1_048_450): "single-object",  # as large as a record can be
    }
    async with opened_bus() as bus:
        await bus.publish(batch(0))
        await outsider.send(topic, bad, headers=[("theirs", b"kept")])
        await bus.publish(sound)

        assert await all_waiting(bus) == [batch(0), sound]
        letters = await outsider.read(bus.dead_letter_topic)

    assert [letter.value for letter in letters] == list(bad)
    for offset, letter in enumerate(letters, start=1):
        headers = {name: value.decode() for name, value in letter.headers}
        assert bad[letter.value] in headers.pop("f1stream.reason")
        origin = f"{topic}/0/{offset}"
        assert headers == {
            "theirs": "kept",
            "f1stream.origin": origin,
            "f1stream.sink": "warehouse",
        }


async def test_a_record_that_unpacks_beyond_the_size_limit_does_not_block(topic, outsider):
    huge = bytes(5_000_000)
    async with opened_bus() as bus:
        await bus.publish(batch(0))
        await outsider.send(topic, [huge], compression_type="gzip", max_request_size=2**23)

        assert await all_waiting(bus) == [batch(0)]
        assert [letter.value for letter in await outsider.read(bus.dead_letter_topic)] == [huge]


async def test_a_run_of_them_stops_the_sink_and_a_restart_goes_on(topic, outsider):
    async with opened_bus() as bus:
        await bus.publish(batch(0))
        await outsider.send(topic, [b"junk"] * LONGEST_RUN)
        with pytest.raises(F1StreamError, match=f"{LONGEST_RUN} bad records in a row"):
            await all_waiting(bus)

        await bus.publish(batch(1))
        assert await all_waiting(bus) == [batch(1)]
        assert len(await outsider.read(bus.dead_letter_topic)) == LONGEST_RUN


async def test_a_record_that_cannot_be_kept_is_not_passed_over(topic, outsider):
    async with opened_bus() as bus:
        async with outsider.admin() as admin:
            tiny = {"max.message.bytes": "10"}
            await admin.create_topics([NewTopic(bus.dead_letter_topic, 1, 1, topic_configs=tiny)])
        await bus.create_topics()
        await outsider.send(topic, [b"junk"])

        with pytest.raises(F1StreamError, match=r"max\.message\.bytes"):
            await all_waiting(bus)
        assert await bus.lag("warehouse") == 1
