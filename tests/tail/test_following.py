"""One session, from the first poll to the snapshots."""

from dataclasses import replace
from email.utils import format_datetime
from itertools import pairwise

import pytest

from schemas.errors import F1StreamError
from stream import metrics
from stream.tail.lock import is_following
from tests.support.rehearsal import Fault
from tests.tail.rig import KEY, SIGNED_IN, Rig, at, samples, short_session

pytestmark = pytest.mark.slow


async def assert_each_sample_sent_once(rig, recording):
    for entity, endpoint in (("car_data", "car_data"), ("locations", "location")):
        assert samples(await rig.sent(entity)) == samples(recording.rows(endpoint).objects())


async def test_every_row_is_sent_once_and_snapshots_then_replace_the_deltas(tmp_path):
    recording = short_session()
    rig = Rig(tmp_path, recording)
    await rig.tail()

    await assert_each_sample_sent_once(rig, recording)
    laps = await rig.sent("laps")
    assert any(lap["lap_duration"] is None for lap in laps), "drafts are sent as they appear"
    assert len({str(lap) for lap in laps}) == len(laps), "only changed rows are sent"
    assert await rig.is_settled()
    assert await rig.bronze("select count(*) as n from bronze.car_data") == [{"n": 420}]
    assert await rig.bronze("select count(*) as n from bronze.laps") == [{"n": 6}]
    assert await rig.bronze("select points_current from bronze.championship_teams") == [
        {"points_current": 9}
    ]
    assert 429 not in rig.rehearsal.counts()
    assert not any("latest" in request.query for request in rig.rehearsal.requests())
    polls = [request.at for request in rig.asked("location") if request.played_at < at(240)]
    assert max((later - earlier).total_seconds() for earlier, later in pairwise(polls)) <= 5

    rig.rehearsal.forget_requests()
    await rig.tail()
    assert not rig.asked("location"), "a settled session is not fetched again"


@pytest.mark.parametrize("speed", [25, 1000])
async def test_any_speed_gives_the_same_rows(tmp_path, speed):
    recording = short_session(flag_s=900)
    settings = SIGNED_IN | {"api_rate": "none"}
    rig = Rig(tmp_path, recording, skip_s=-7200, speed=speed, tier="none", settings=settings)
    await rig.tail()
    await assert_each_sample_sent_once(rig, recording)
    assert await rig.is_settled()


async def test_faults_cost_no_row(tmp_path, caplog):
    recording = short_session(flag_s=480)
    rig = Rig(tmp_path, recording, token_lifetime_s=200)
    for fault in (
        Fault("rate_limit", times=3, starts_in_s=20),
        Fault("cut", "car_data", starts_in_s=30),
        Fault("not_json", "location", times=2, starts_in_s=40),
        Fault("too_much", "car_data", starts_in_s=50),
        Fault("not_found", "laps", starts_in_s=60),
        Fault("hang", "location", starts_in_s=70),
        Fault("bad_gateway", "token", seconds=40, starts_in_s=140),
        Fault("unavailable", seconds=220, starts_in_s=230),
    ):
        rig.rehearsal.inject(fault)
    await rig.tail()

    await assert_each_sample_sent_once(rig, recording)
    assert await rig.is_settled()
    assert "car_data is failing" in caplog.text
    assert SIGNED_IN["api_password"] not in caplog.text


async def test_an_outage_after_the_flag_is_not_taken_for_quiet(tmp_path):
    recording = short_session()
    rig = Rig(tmp_path, recording, skip_s=150)
    rig.rehearsal.inject(Fault("unavailable", "location", seconds=400, starts_in_s=30))
    await rig.tail()
    await assert_each_sample_sent_once(rig, recording)


async def test_a_long_red_flag_past_the_scheduled_end_is_sat_out(tmp_path):
    recording = short_session(flag_s=540, scheduled_s=120, silent=(60, 480))
    rig = Rig(tmp_path, recording)
    await rig.tail(quiet_for_s=30)
    await assert_each_sample_sent_once(rig, recording)


async def test_joining_late_puts_live_rows_first(tmp_path):
    recording = short_session(flag_s=1920, scheduled_s=1920)
    rig = Rig(tmp_path, recording, skip_s=1800, max_rows=1000)  # a window is too much at once
    await rig.tail()

    rows = await rig.sent("car_data")
    assert rows[0]["date"] > at(1750).isoformat()
    await assert_each_sample_sent_once(rig, recording)


async def test_a_restart_fills_what_it_missed_and_what_the_first_run_still_owed(tmp_path):
    recording = short_session(flag_s=1740, scheduled_s=1740)
    rig = Rig(tmp_path, recording, skip_s=1300)
    for restart_s in (1330, 1640):
        with pytest.raises(F1StreamError, match="Stopped before the session was settled"):
            async with rig.tailing(session=str(KEY)):
                await rig.clock.sleep(15)
        held = await rig.bronze("select count(*) as n from bronze.car_data")
        assert held == [{"n": len(await rig.sent("car_data"))}], "stopping flushes"
        await rig.until(at(restart_s))
    await rig.tail()

    everything = samples(recording.rows("car_data").objects())
    assert samples(await rig.sent("car_data")).keys() == everything.keys()
    assert await rig.is_settled()


async def test_a_stalled_feed_is_reported_while_the_others_go_on(tmp_path, caplog):
    recording = short_session(flag_s=300)
    rig = Rig(tmp_path, recording)
    rig.rehearsal.inject(Fault("empty", "location", seconds=200, starts_in_s=40))

    def gauge(metric, entity):
        return metric.labels(entity)._value.get()

    async with rig.tailing():
        await rig.until(at(120))
        assert is_following(tmp_path)
        assert gauge(metrics.FEED_STALLED, "locations") == 1
        assert gauge(metrics.FEED_STALLED, "car_data") == 0
        assert gauge(metrics.FEED_LAG, "car_data") < 10 < gauge(metrics.FEED_LAG, "locations")
        await rig.until(at(230))
        assert gauge(metrics.FEED_STALLED, "locations") == 0
        await rig.until(at(900))
        assert not is_following(tmp_path)
    assert "locations has stalled" in caplog.text
    assert "car_data has stalled" not in caplog.text
    await assert_each_sample_sent_once(rig, recording)


async def test_misdated_and_broken_rows_move_no_cursor(tmp_path):
    rows = short_session().rows("car_data").objects()
    rows[100:100] = [rows[100] | {"date": at(days * 86400).isoformat()} for days in (-1, 1, 2)]
    rows[200] |= {"speed": "fast"}
    recording = short_session(car_data=rows)
    rig = Rig(tmp_path, recording)
    await rig.tail()

    await assert_each_sample_sent_once(rig, recording)
    assert await rig.is_settled()
    assert await rig.bronze("select count(*) as n from bronze.car_data") == [{"n": len(rows) - 1}]


async def test_a_short_quiet_still_waits_for_the_results(tmp_path):
    rig = Rig(tmp_path, short_session(), skip_s=170)
    await rig.tail(quiet_for_s=5)
    assert await rig.bronze("select count(*) as n from bronze.session_results") == [{"n": 2}]


async def test_an_old_race_can_be_followed_on_a_server_that_gives_todays_date(tmp_path):
    recording = short_session()
    rig = Rig(tmp_path, recording)
    answer = rig.rehearsal.answer

    def answer_today(request):
        reply = answer(request)
        return replace(reply, headers=reply.headers | {"Date": format_datetime(rig.clock.now())})

    rig.rehearsal.answer = answer_today
    await rig.tail()
    await assert_each_sample_sent_once(rig, recording)


@pytest.mark.parametrize("skip_s", [900, 400 * 86_400])
async def test_a_finished_session_is_only_backfilled(tmp_path, skip_s):
    rig = Rig(tmp_path, short_session(), skip_s=skip_s)
    await rig.tail()
    assert await rig.is_settled()
    assert not await rig.sent("car_data")
