"""The promises, over whole sessions. Real races take minutes each, so CI has a generated one."""

import asyncio
from contextlib import aclosing
from datetime import timedelta
from itertools import pairwise

import pytest

from loaders.archive import Archive
from loaders.archive.folder import FolderStore
from loaders.warehouse.local import LocalWarehouse
from stream.clock import SystemClock
from stream.rehearsal.mqtt import publishing
from stream.rehearsal.recording import read_folders
from stream.rehearsal.weekend import TINY, generate_weekend
from tests.cluster.processes import Command, wait_until
from tests.support.comparing import differences, read_tables
from tests.support.rehearsal import Fault, Playback, rehearsal_of, serving
from tests.tail.rig import CATALOGUE, Rig, samples, sent_rows

pytestmark = pytest.mark.slow

REAL_RACES = [pytest.param(key, marks=pytest.mark.exhaustive) for key in (9655, 9149)]
SERIES = {
    "car_data": "car_data",
    "locations": "location",
    "positions": "position",
    "intervals": "intervals",
}


async def until(condition):
    await asyncio.to_thread(wait_until, condition, "the race to get that far")


@pytest.fixture
def race(request):
    if request.param == "generated":
        return generate_weekend(size=TINY)[-1]
    return read_folders([request.getfixturevalue("recordings") / str(request.param)])[0]


@pytest.mark.parametrize("race", REAL_RACES, indirect=True)
async def test_at_the_paid_limits_every_row_is_sent_once_and_promptly(tmp_path, race):
    rig = Rig(tmp_path, race, key=race.session_key, skip_s=-3700)
    await rig.tail(quiet_for_s=600)

    refused = [one for one in rig.rehearsal.requests() if one.status not in (200, 404)]
    # Settling a race that overran splits its last window, as a backfill does.
    assert all(one.status == 422 and one.played_at > rig.player.end for one in refused), refused
    for endpoint in ("car_data", "location", "position"):
        polls = [one.at for one in rig.asked(endpoint) if one.played_at < rig.player.end]
        assert polls[-1] - polls[0] > timedelta(hours=2.5)
        assert max(later - earlier for earlier, later in pairwise(polls)).total_seconds() <= 5
    for entity, endpoint in SERIES.items():
        assert samples(await rig.sent(entity)) == samples(race.rows(endpoint).objects()), entity
    assert await rig.is_settled()


@pytest.mark.parametrize("race", ["generated", *REAL_RACES], indirect=True)
async def test_through_every_fault_it_ends_as_a_backfill_does(tmp_path, mosquitto, race):
    key, rehearsal = race.session_key, rehearsal_of(race)
    tailed, backfilled = tmp_path / "tailed", tmp_path / "backfilled"

    with serving(rehearsal) as server:
        clean = server.env | {"F1STREAM_HOME": backfilled}
        await asyncio.to_thread(Command("backfill", "--session", key, env=clean).finish)
        player = rehearsal.play(Playback(60, key))
        length = player.end - player.start
        env = server.env | mosquitto.settings() | {"F1STREAM_HOME": tailed}
        arguments = ("tail", "--session", key, "--quiet-for", 180 if key > 90_000 else 600)
        async with publishing(rehearsal, mosquitto.url):
            with Command(*arguments, env=env) as killed:
                await asyncio.to_thread(killed.await_output, "Listening to MQTT")
                rehearsal.inject(Fault("mqtt_drop", seconds=60))
                rehearsal.inject(Fault("rate_limit", times=5))
                await until(lambda: rehearsal.counts()[429] == 5)
                rehearsal.expire_tokens()
                await until(lambda: rehearsal.counts()[401])
                await until(lambda: rehearsal.now() > player.start + length * 0.4)
            with Command(*arguments, env=env) as tail:
                await asyncio.to_thread(tail.await_output, "Listening to MQTT")
                rehearsal.inject(Fault("unavailable", seconds=200))
                await asyncio.to_thread(mosquitto.restart)
                await until(lambda: rehearsal.counts()[503] and rehearsal.now() > player.end)
                await asyncio.to_thread(tail.finish)

    archive = Archive(FolderStore(tailed / "archive"))
    for entity, endpoint in SERIES.items():
        sent = samples(await sent_rows(archive, key, entity))
        assert sent.keys() == samples(race.rows(endpoint).objects()).keys(), entity
    assert differences(await tables_of(tailed), await tables_of(backfilled)) == []


async def tables_of(home):
    async with aclosing(LocalWarehouse(home / "warehouse", CATALOGUE, SystemClock().now)) as house:
        return read_tables(house)
