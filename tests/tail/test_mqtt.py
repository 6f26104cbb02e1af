"""The tail as a process, listening to a real Mosquitto."""

import asyncio
import json

import aiomqtt
import pytest

from loaders.archive import Archive
from loaders.archive.folder import FolderStore
from stream.rehearsal.mqtt import publishing
from tests.cluster.processes import Command
from tests.support.rehearsal import Fault, Playback, rehearsal_of, serving
from tests.tail.rig import KEY, START, samples, sent_rows, short_session

pytestmark = pytest.mark.slow


async def until(condition):
    async with asyncio.timeout(120):
        while not await condition():
            await asyncio.sleep(0.1)


async def test_rest_fills_what_mqtt_drops_and_takes_over_while_the_broker_is_down(
    tmp_path, mosquitto
):
    recording = short_session(flag_s=900)
    rehearsal = rehearsal_of(recording)
    archive = Archive(FolderStore(tmp_path / "f1stream-data" / "archive"))

    async def newer_rows_arrive(*, by_mqtt):
        since = rehearsal.now().isoformat()

        async def have_arrived():
            rows = await sent_rows(archive, KEY, "car_data")
            return any(row["date"] > since and ("_id" in row) == by_mqtt for row in rows)

        await until(have_arrived)

    with serving(rehearsal) as server:
        rehearsal.play(Playback(5, KEY))
        env = server.env | mosquitto.settings()
        with Command("tail", "--session", KEY, "--quiet-for", 60, "--no-build", env=env) as tail:
            async with publishing(rehearsal, mosquitto.url):
                await newer_rows_arrive(by_mqtt=True)
                rehearsal.inject(Fault("mqtt_drop", "car_data", times=9))
                await newer_rows_arrive(by_mqtt=True)
                await asyncio.to_thread(mosquitto.kill)
                try:
                    await newer_rows_arrive(by_mqtt=False)
                finally:
                    await asyncio.to_thread(mosquitto.start)
                await newer_rows_arrive(by_mqtt=True)
                rehearsal.play(Playback(200, KEY, (rehearsal.now() - START).total_seconds()))
                assert "REST takes over" in await asyncio.to_thread(tail.finish)

    sent = await sent_rows(archive, KEY, "car_data")
    assert samples(sent) == samples(recording.rows("car_data").objects())


async def test_broken_repeated_and_other_sessions_messages_are_ignored(tmp_path, mosquitto):
    rehearsal = rehearsal_of(short_session())
    archive = Archive(FolderStore(tmp_path / "f1stream-data" / "archive"))
    lap = {"session_key": KEY, "driver_number": 1, "lap_number": 9, "_id": 1}
    strangers = [b"\xff", b"[]", b"[" * 60_000, json.dumps(lap | {"session_key": 1})]
    with serving(rehearsal) as server:
        rehearsal.play(Playback(1, KEY, skip_s=-3000))
        with Command("tail", "--no-build", env=server.env | mosquitto.settings()) as tail:
            await asyncio.to_thread(tail.await_output, "Listening to MQTT")
            async with aiomqtt.Client("127.0.0.1", mosquitto.port) as client:
                for payload in [*strangers, json.dumps(lap), json.dumps(lap | {"_id": 2})]:
                    await client.publish("v1/laps", payload, qos=1)
            await until(lambda: sent_rows(archive, KEY, "laps"))
            await asyncio.to_thread(tail.stop)
    assert await sent_rows(archive, KEY, "laps") == [lap]
