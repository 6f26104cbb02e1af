"""A weekend left unattended."""

from datetime import timedelta

import pytest

from schemas.errors import F1StreamError
from tests.support.rehearsal import IN_PROCESS_URL, Fault
from tests.tail.rig import KEY, Rig, at, samples, short_session

pytestmark = pytest.mark.slow

HOUR, DAY = 3600, 86_400


@pytest.fixture
def _short_lead(monkeypatch):
    """Spares an hour of empty replies before each start."""
    monkeypatch.setattr("stream.tail.following._RACE_LEAD", timedelta(minutes=1))


def listing(recording, **changes):
    return [recording.session | changes]


def moved_to(start):
    end = start + timedelta(seconds=180)
    return {"date_start": start.isoformat(), "date_end": end.isoformat()}


@pytest.mark.usefixtures("_short_lead")
async def test_started_on_thursday_it_follows_every_session_and_sleeps_between(tmp_path):
    friday, sunday = short_session(7000, at(-2 * DAY)), short_session()
    cancelled = short_session(7002, at(-DAY))
    cancelled = cancelled.replacing("sessions", listing(cancelled, is_cancelled=True))
    last_year = short_session(6000, at(-400 * DAY), meeting_key=600)
    rig = Rig(tmp_path, last_year, friday, cancelled, sunday, skip_s=-3 * DAY, now=at(-3 * DAY))
    rig.rehearsal.inject(Fault("unavailable", seconds=HOUR / 2, starts_in_s=2 * DAY))
    async with rig.tailing():
        await rig.until(at(7 * HOUR))

    for recording in (friday, sunday):
        sent = await rig.sent("car_data", recording.session_key)
        assert samples(sent) == samples(recording.rows("car_data").objects())
        assert await rig.is_settled(recording.session_key)
    assert await rig.archive.partitions() == ["2025", "7000", "7001"]
    asleep = [r for r in rig.rehearsal.requests() if at(-20 * HOUR) < r.played_at < at(-2 * HOUR)]
    assert {request.endpoint for request in asleep} == {"sessions", "meetings", "token"}
    assert len(asleep) < 18 * 12
    assert 429 not in rig.rehearsal.counts()


@pytest.mark.usefixtures("_short_lead")
@pytest.mark.parametrize("noticed_s", [-2 * HOUR, -30], ids=["asleep", "following"])
async def test_a_moved_session_is_followed_at_its_new_time(tmp_path, noticed_s):
    recording = short_session(start=at(4 * HOUR))
    rig = Rig(tmp_path, recording, skip_s=-7 * HOUR)
    rig.rehearsal.replace(KEY, "sessions", listing(recording, **moved_to(at(0))))

    async def move():
        await rig.until(at(noticed_s))
        rig.rehearsal.replace(KEY, "sessions", listing(recording))

    await rig.tail_while(move())
    assert samples(await rig.sent("car_data")) == samples(recording.rows("car_data").objects())
    assert not [r for r in rig.asked("car_data") if at(600) < r.played_at < at(3 * HOUR)]


async def test_a_chosen_session_that_gets_cancelled_is_an_error(tmp_path):
    recording = short_session()
    rig = Rig(tmp_path, recording, skip_s=-55 * 60)

    async def cancel():
        await rig.clock.sleep(30)
        rig.rehearsal.replace(KEY, "sessions", listing(recording, is_cancelled=True))

    with pytest.raises(F1StreamError, match=r"7001 .* is cancelled"):
        await rig.tail_while(cancel())
    assert rig.player.now() < at(-40 * 60)


async def test_a_session_that_never_finishes_gives_way_to_the_next(tmp_path):
    abandoned = short_session(race_control=[], session_result=[])
    following = short_session(7002, at(HOUR + 300))
    rig = Rig(tmp_path, abandoned, following)
    async with rig.tailing():
        await rig.until(at(600))
    assert await rig.is_settled()
    assert any("7002" in request.query for request in rig.asked("car_data"))


async def test_late_results_and_earlier_sessions_are_fetched_afterwards(tmp_path):
    earlier, recording = short_session(7000, at(-DAY)), short_session()
    rig = Rig(tmp_path, earlier, recording, skip_s=150, now=at(150))
    rig.rehearsal.inject(Fault("empty", "session_result", seconds=HOUR))
    async with rig.tailing():
        await rig.until(at(HOUR))
        assert rig.asked("car_data")[0].query.startswith(f"session_key={KEY}")
        assert await rig.is_settled(7000)
        sql = f"select count(*) as n from bronze.session_results where session_key = {KEY}"
        assert await rig.bronze(sql) == [{"n": 0}]
        await rig.until(at(7 * HOUR))
        assert await rig.bronze(sql) == [{"n": 2}]


@pytest.mark.parametrize("overrun_s", [0, HOUR])
async def test_without_credentials_a_session_is_fetched_once_it_is_free(
    tmp_path, caplog, monkeypatch, overrun_s
):
    monkeypatch.setattr("stream.settings.HOSTED_API", IN_PROCESS_URL)
    recording = short_session(flag_s=180 + overrun_s)
    anonymous = {"circuits_url": "none"}
    rig = Rig(tmp_path, recording, skip_s=-2 * HOUR, live_lock=True, settings=anonymous)
    await rig.tail()

    assert "live data is paid" in caplog.text
    assert not await rig.sent("car_data")
    rows = len(recording.rows("car_data").split())
    assert await rig.bronze("select count(*) as n from bronze.car_data") == [{"n": rows}]
    assert rig.player.now() < at(max(overrun_s + 600, 1800) + 600)


async def test_a_server_that_locks_us_out_mid_session_is_waited_for(tmp_path, caplog):
    rig = Rig(tmp_path, short_session(), skip_s=-32 * 60, live_lock=True, settings={})
    await rig.tail()
    assert "live data is paid" in caplog.text
    assert await rig.bronze("select count(*) as n from bronze.car_data") == [{"n": 420}]
    assert 429 not in rig.rehearsal.counts()


async def test_an_unknown_session_or_a_wrong_password_stops_it_at_once(tmp_path):
    with pytest.raises(F1StreamError, match="There is no session 9"):
        await Rig(tmp_path, short_session()).tail(session="9")
    rig = Rig(tmp_path, short_session(), credentials=("fan", "another"))
    with pytest.raises(F1StreamError, match="Check F1STREAM_API_USERNAME"):
        await rig.tail(session=None)
