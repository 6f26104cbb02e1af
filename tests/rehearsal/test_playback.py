import asyncio
import json
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import pairwise

import aiomqtt
import pytest

from schemas.errors import F1StreamError, UsageError
from stream.rehearsal.mqtt import Feed, publishing
from stream.rehearsal.recording import read_folders
from stream.rehearsal.weekend import QUALIFYING_KEY, RACE_KEY, TINY, generate_weekend
from tests.rehearsal.support import START, SteppedClock, date, get, recording, rows
from tests.services.base import free_port
from tests.support.rehearsal import Fault, Lateness, Playback, rehearsal_of

WHOLE_RACES = [pytest.param(key, marks=pytest.mark.exhaustive) for key in ("9149", "9655", "11234")]
AT_ONCE = Lateness(share=0, max_s=0)
SAMPLES = [{"date": date(tenth / 10), "driver_number": 1} for tenth in range(3000)]


def lap(number):
    sectors = {f"duration_sector_{sector}": 30.0 for sector in (1, 2, 3)}
    start = date(90 * (number - 1))
    return {
        "driver_number": 1,
        "lap_number": number,
        "date_start": start,
        "lap_duration": 90.0,
        **sectors,
    }


def playing(*sources, **playback):
    rehearsal = rehearsal_of(*sources, clock=SteppedClock())
    rehearsal.play(Playback(**playback))
    return rehearsal


def rows_at(rehearsal, seconds, target):
    rehearsal.clock.advance((START - rehearsal.now()).total_seconds() + seconds)
    return rows(rehearsal, target)


def test_a_lap_fills_a_sector_at_a_time():
    rehearsal = playing(recording(laps=[lap(1)]), lateness=AT_ONCE, skip_s=-10)
    assert rows(rehearsal, "laps") == []
    seen = [rows_at(rehearsal, seconds, "laps")[0] for seconds in (1, 31, 61, 91)]
    assert [sum(value is None for value in row.values()) for row in seen] == [4, 3, 2, 0]
    assert seen[-1] == lap(1)


def test_a_stint_follows_the_lap_counter_and_steps_back_after_a_stop():
    stints = [
        {"driver_number": 1, "lap_start": 1, "lap_end": 2, "compound": "SOFT"},
        {"driver_number": 1, "lap_start": 3, "lap_end": 4, "compound": "HARD"},
    ]
    rehearsal = playing(recording(laps=[*map(lap, (1, 2, 3, 4))], stints=stints), lateness=AT_ONCE)
    seen = [
        [(row["lap_end"], row["compound"]) for row in rows_at(rehearsal, seconds, "stints")]
        for seconds in (20, 100, 181, 186, 280)
    ]
    assert seen == [
        [(1, "SOFT")],
        [(2, "SOFT")],
        [(3, "SOFT")],
        [(2, "SOFT"), (3, None)],
        [(2, "SOFT"), (4, "HARD")],
    ]


def test_a_filter_on_a_field_that_changes_can_return_an_outdated_version():
    pits = [{"date": date(seconds), "pit_duration": 20.0} for seconds in (100, 900)]
    rehearsal = playing(recording(pit=pits), lateness=AT_ONCE)
    entered = [{"date": date(80), "pit_duration": None}]
    assert rows_at(rehearsal, 90, "pit") == entered
    assert rows_at(rehearsal, 110, "pit") == pits[:1]
    assert rows(rehearsal, f"pit?date<{date(90)}") == entered


def test_results_wait_for_the_flag_even_when_the_race_overruns():
    flag = [{"date": date(9000), "message": "CHEQUERED FLAG"}]
    rehearsal = playing(recording(race_control=flag, session_result=[{"position": 1}]))
    assert rows_at(rehearsal, 9100, "session_result") == []
    assert rows_at(rehearsal, 9160, "session_result") == [{"position": 1}]


def test_some_rows_come_late_and_out_of_order_but_none_over_30_seconds():
    rehearsal = playing(recording(car_data=SAMPLES))
    seen = [row["date"] for row in rows_at(rehearsal, 200, "car_data")]
    missing = {row["date"] for row in SAMPLES[:1980]} - set(seen)
    assert seen != sorted(seen)
    assert min(missing) > date(170)
    assert max(seen) <= date(198)


def test_the_seed_decides_which_rows_are_late():
    first, again, other = (
        rows_at(playing(recording(car_data=SAMPLES), lateness=Lateness(seed=seed)), 200, "car_data")
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_wrongly_dated_rows_appear_with_their_neighbours():
    data = [{"date": date(-86400)}, {"date": date(50)}, {"date": date(10**8)}, {"date": None}]
    rehearsal = playing(recording(location=data), lateness=AT_ONCE)
    assert rows(rehearsal, "location") == data[:1]
    assert rows_at(rehearsal, 50, "location") == data


def test_replies_are_cached_for_three_played_seconds():
    rehearsal = playing(recording(car_data=SAMPLES), speed=10, lateness=AT_ONCE)
    counts = []
    for _ in range(4):
        counts.append(len(rows(rehearsal, "car_data")))
        rehearsal.clock.advance(0.125)
    assert counts == [1, 1, 1, 38]


def test_earlier_sessions_are_over_and_later_ones_are_to_come():
    rehearsal = playing(generate_weekend(size=TINY), session_key=QUALIFYING_KEY)
    assert len(rows(rehearsal, "sessions")) == 3
    assert {row["session_key"] for row in rows(rehearsal, "laps")} == {QUALIFYING_KEY - 1}
    with pytest.raises(UsageError, match=str(RACE_KEY)):
        rehearsal.play(Playback(session_key=5))


def assert_playing_ends_as_recorded(session):
    """Over REST byte for byte; and the newest MQTT message of each key is a finished row."""
    static = rehearsal_of(session, max_rows=10**6)
    rehearsal = rehearsal_of(session, max_rows=10**6, clock=SteppedClock())
    rehearsal.play(Playback(skip_s=-2 * 86400))
    feed, newest = Feed(rehearsal), defaultdict(dict)
    rehearsal.clock.advance((rehearsal.player.end - rehearsal.now()).total_seconds() + 0.001)
    for message in feed.due():
        if message.topic in ("v1/laps", "v1/stints", "v1/pit"):
            row = json.loads(message.payload)
            newest[message.topic][row.pop("_key")] = row
    for endpoint in set(session.endpoints) - {"circuits"}:
        assert get(rehearsal, endpoint).body == get(static, endpoint).body
    for endpoint in ("laps", "stints", "pit"):
        published = sorted(map(_comparable, newest[f"v1/{endpoint}"].values()))
        assert published == sorted(map(_comparable, rows(static, endpoint)))


def _comparable(row):
    row.pop("_id", None)
    return json.dumps(row, sort_keys=True).replace("+00:00", "")


@pytest.mark.slow
def test_a_played_weekend_ends_as_it_was_generated():
    for session in generate_weekend(size=TINY):
        assert_playing_ends_as_recorded(session)


@pytest.mark.slow
@pytest.mark.parametrize("key", ["7953", "9157", "9465", "9998", "11303", *WHOLE_RACES])
def test_a_played_recording_ends_as_it_was_recorded(recordings, key):
    assert_playing_ends_as_recorded(*read_folders([recordings / key]))


def test_mqtt_messages_carry_a_key_and_a_rising_id():
    rehearsal = playing(
        recording(laps=[lap(1) | {"session_key": 1}], car_data=SAMPLES[:1], session_result=[{}]),
        lateness=AT_ONCE,
        skip_s=-1,
    )
    feed = Feed(rehearsal)
    rehearsal.clock.advance(9999)
    sent = [(message.topic, json.loads(message.payload)) for message in feed.due()]
    assert sorted((topic, row["_key"]) for topic, row in sent) == [
        ("v1/car_data", "1709391600000_1"),
        *[("v1/laps", "1_1_1")] * 4,
    ]
    assert all(first["_id"] < second["_id"] for (_, first), (_, second) in pairwise(sent))
    assert sent[-1][1]["date_start"] == "2024-03-02T15:00:00"
    assert feed.due() == []


def test_an_mqtt_drop_loses_messages_that_rest_still_has():
    rehearsal = playing(recording(car_data=SAMPLES), lateness=AT_ONCE, skip_s=-1)
    rehearsal.inject(Fault("mqtt_drop", seconds=100, starts_in_s=101))
    feed = Feed(rehearsal)
    assert rows_at(rehearsal, 400, "car_data") == SAMPLES
    dates = [json.loads(message.payload)["date"] for message in feed.due()]
    assert dates == [row["date"] for row in SAMPLES[:1000] + SAMPLES[2000:]]


@pytest.mark.slow
async def test_it_publishes_to_a_real_broker_and_outlives_its_restart(mosquitto):
    hours = [{"date": date(second), "driver_number": 1} for second in range(20_000)]
    rehearsal = rehearsal_of(recording(car_data=hours))
    rehearsal.play(Playback(speed=50, lateness=AT_ONCE))

    async def hear(count):
        async with aiomqtt.Client("127.0.0.1", mosquitto.port) as client, asyncio.timeout(60):
            await client.subscribe("v1/car_data")
            heard = [json.loads((await anext(client.messages)).payload) for _ in range(count)]
        return [datetime.fromisoformat(row["date"]) for row in heard]

    async with publishing(rehearsal, mosquitto.url):
        before = await hear(20)
        await asyncio.to_thread(mosquitto.restart)
        after = await hear(20)
    for dates in (before, after):
        assert {second - first for first, second in pairwise(dates)} == {timedelta(seconds=1)}
    assert after[0] > before[-1]


@pytest.mark.slow
@pytest.mark.timeout(120)
async def test_publishing_stops_at_any_point_of_a_busy_feed(mosquitto):
    flood = [{"date": date(tick / 100), "driver_number": 1} for tick in range(30_000)]
    rehearsal = rehearsal_of(recording(car_data=flood))
    for turns in range(12):
        rehearsal.play(Playback(speed=100, lateness=AT_ONCE))
        async with aiomqtt.Client("127.0.0.1", mosquitto.port) as client:
            await client.subscribe("v1/car_data")
            async with publishing(rehearsal, mosquitto.url):
                assert (await anext(client.messages)).topic.matches("v1/car_data")
                for _ in range(turns):
                    await asyncio.sleep(0)


async def test_a_broker_that_is_not_there_is_a_clear_error():
    with pytest.raises(F1StreamError, match="Cannot connect to the MQTT broker"):
        async with publishing(playing(recording()), f"mqtt://127.0.0.1:{free_port()}"):
            pass
