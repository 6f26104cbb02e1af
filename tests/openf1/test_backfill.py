import json
import logging
import os
from datetime import timedelta
from pathlib import Path

import pytest

import f1stream
from loaders.archive.keys import header_of
from schemas.batch import Kind
from schemas.errors import F1StreamError, TransientError
from schemas.window import Window
from stream.history import Outcome
from stream.openf1.http import Http
from stream.rehearsal.weekend import PRACTICE_KEY, RACE_KEY, TINY, generate_weekend
from tests.support.batches import at, position
from tests.support.clock import VirtualClock
from tests.support.homes import backfill, in_process_settings
from tests.support.rehearsal import Fault, Recording, rehearsal_of, serving

DAY = 86_400


def session(key=1, start=0, **fields):
    times = {"date_start": at(start).isoformat(), "date_end": at(start + 1800).isoformat()}
    return (
        {"session_key": key, "meeting_key": 1, "year": 2025, "session_type": "Practice"}
        | times
        | fields
    )


def samples(seconds):
    return [{"session_key": 1, "driver_number": 1, "date": at(s).isoformat()} for s in seconds]


def laps(count, time=90):
    return [
        {"session_key": 1, "driver_number": 1, "lap_number": n, "lap_duration": time}
        for n in range(count)
    ]


def recording(**endpoints):
    result = [{"session_key": 1, "driver_number": 1}]
    usual = {"sessions": [session()], "laps": laps(4), "session_result": result}
    return Recording.of(usual | {"car_data": samples(range(0, 1800, 60))} | endpoints)


def one(sql):
    return f1stream.connect().sql(sql).fetchall()[0]


def archived(entity):
    root = Path("f1stream-data/archive")
    keys = (path.relative_to(root).as_posix() for path in root.glob(f"*/*/{entity}/*"))
    return sorted(map(header_of, keys), key=lambda header: header.version)


async def test_rows_a_day_outside_the_schedule_arrive_and_a_rerun_loads_nothing():
    rehearsal = rehearsal_of(recording(car_data=samples([-DAY, 0, 600, 1800, DAY])))
    await backfill(rehearsal, 1)
    assert one("select count(*) from bronze.car_data") == (5,)
    summary, requests = await backfill(rehearsal, 1)
    assert (summary.sessions_complete, len(requests)) == (1, 3)
    assert len(archived("sessions")) == 1


async def test_a_422_splits_closed_and_open_windows_and_a_refresh_reuses_them():
    seconds = [*range(-DAY - 8, -DAY), *range(30), *range(2000, 4000, 100)]
    positions = [position(second) for second in range(-50, 50, 5)]
    rehearsal = rehearsal_of(recording(car_data=samples(seconds), position=positions), max_rows=6)
    await backfill(rehearsal, 1)
    assert one("select count(*), count(distinct date) from bronze.car_data") == (58, 58)
    assert one("select count(*) from bronze.positions") == (20,)
    assert Window().is_covered_by(header.window for header in archived("car_data"))
    summary, requests = await backfill(rehearsal, 1, refresh=True)
    assert summary.outcomes.keys() == {Outcome.UNCHANGED}
    assert 422 not in {request.status for request in requests}


async def test_a_window_too_large_for_one_kafka_record_is_split():
    rows = [row | {"noise": os.urandom(100_000).hex()} for row in samples(range(0, 600, 50))]
    await backfill(rehearsal_of(recording(car_data=rows)), 1)
    assert one("select count(*) from bronze.car_data") == (12,)
    assert max(path.stat().st_size for path in Path().rglob("*.zst")) <= 900_000


async def test_a_server_that_always_says_422_is_an_error_not_an_empty_session():
    rehearsal = rehearsal_of(recording())
    rehearsal.inject(Fault("too_much", "car_data", times=1000))
    with pytest.raises(F1StreamError, match="cannot be split further"):
        await backfill(rehearsal, 1)
    assert archived("car_data") == []


async def test_a_correction_replaces_rows_also_when_it_changes_back_under_a_wrong_clock():
    clock = VirtualClock()
    rehearsal = rehearsal_of(recording())
    for count, time in ((4, 90), (3, 91), (4, 90)):
        rehearsal.replace(1, "laps", laps(count, time))
        await backfill(rehearsal, 1, clock=clock, refresh=True)
        assert one("select count(*), max(lap_duration) from bronze.laps") == (count, time)
        clock.jump(-DAY)
    assert len(archived("laps")) == 3


async def test_a_shrunken_reply_removes_nothing_unless_allowed(caplog):
    rehearsal = rehearsal_of(recording())
    await backfill(rehearsal, 1)
    rehearsal.replace(1, "laps", laps(1, 95))
    for _ in range(2):
        await backfill(rehearsal, 1, refresh=True)
    assert [header.kind for header in archived("laps")] == [Kind.SNAPSHOT, Kind.DELTA]
    assert one("select count(*) from bronze.laps") == (5,)
    assert "--allow-shrink" in caplog.text
    await backfill(rehearsal, 1, refresh=True, allow_shrink=True)
    assert one("select count(*), max(lap_duration) from bronze.laps") == (1, 95)


async def test_a_calendar_that_forgets_a_stored_session_does_not_erase_it():
    await backfill(rehearsal_of(recording()), 1)
    await backfill(rehearsal_of(Recording.of({"sessions": [session(2)]})), 2)
    assert one("select list(session_key order by session_key) from bronze.sessions") == ([1, 2],)


async def test_an_interrupted_backfill_asks_only_for_what_it_lacks():
    clock = VirtualClock()
    rehearsal = rehearsal_of(recording(), clock=clock)
    rehearsal.inject(Fault("unavailable", "car_data", after=2, times=100))
    with pytest.raises(TransientError):
        await backfill(rehearsal, 1, clock=clock)
    rehearsal.clear_faults()
    _, requests = await backfill(rehearsal, 1, clock=clock)
    assert [r.endpoint for r in requests if r.endpoint not in ("sessions", "meetings")] == [
        "car_data"
    ] * 4
    assert one("select count(*) from bronze.car_data") == (30,)


async def test_future_running_and_cancelled_sessions_are_skipped_with_a_word(caplog):
    caplog.set_level(logging.INFO)
    calendar = [session(1, DAY), session(2, -60), session(3, -DAY, is_cancelled=True)]
    rehearsal = rehearsal_of(Recording.of({"sessions": calendar}))
    summary, _ = await backfill(rehearsal, 1, 2, 3, clock=VirtualClock(at(0)))
    assert summary.sessions_fetched == 0
    assert all(word in caplog.text for word in ("starts on", "under way", "cancelled"))


async def test_a_session_fetched_while_it_overran_is_fetched_again_until_it_has_gone_quiet():
    clock = VirtualClock(at(2000))
    rehearsal = rehearsal_of(recording(car_data=samples([0, 1990])))
    await backfill(rehearsal, 1, clock=clock)
    rehearsal.replace(1, "car_data", samples([0, 1990, 2500]))
    fetched = []
    for _ in range(4):
        clock.jump(1000)
        fetched.append((await backfill(rehearsal, 1, clock=clock))[0].sessions_fetched)
    assert (fetched[0], fetched[-1]) == (1, 0)
    assert one("select count(*) from bronze.car_data") == (3,)


async def test_missing_results_are_asked_for_again_for_seven_days():
    clock = VirtualClock(at(DAY))
    rehearsal = rehearsal_of(recording(session_result=[]))
    await backfill(rehearsal, 1, clock=clock)
    for wait, expected in ((timedelta(days=5), ["session_result"]), (timedelta(days=2), [])):
        clock.jump(wait.total_seconds())
        _, requests = await backfill(rehearsal, 1, clock=clock)
        assert [request.endpoint for request in requests[3:]] == expected


async def test_corners_are_fetched_once_without_the_token_and_are_optional(monkeypatch, caplog):
    sent, send = [], Http.send

    async def spy(self, url, **options):
        sent.append((url, options.get("token")))
        return await send(self, url, **options)

    monkeypatch.setattr(Http, "send", spy)
    with serving(generate_weekend(size=TINY)) as server:
        circuits = f"{server.root}/circuits"
        settings = in_process_settings(circuits_url=circuits, api_username="u", api_password="p")
        server.rehearsal.inject(Fault("unavailable", "circuits", times=1))
        await backfill(server.rehearsal, PRACTICE_KEY, settings=settings)
        assert "Going on without corners" in caplog.text
        for _ in range(2):
            await backfill(server.rehearsal, RACE_KEY, settings=settings)
    assert [call for call in sent if call[0].startswith(circuits)] == [
        (f"{circuits}/900/2025", None)
    ] * 2
    assert any(token for _, token in sent)
    (corner,) = one('select min("trackPosition") from bronze.circuit_corners')
    assert json.loads(corner).keys() == {"x", "y"}


@pytest.mark.slow
async def test_a_real_race_lands_whole_within_the_free_tier_s_limits(recordings):
    clock = VirtualClock()
    rehearsal = rehearsal_of(recordings / "9655", clock=clock, tier="free", gzip=False)
    settings = in_process_settings(api_rate=None)
    _, requests = await backfill(rehearsal, 9655, clock=clock, settings=settings)
    assert len(requests) <= 60
    assert {request.status for request in requests} == {200, 404}
    db = f1stream.connect()
    tables = db.sql("select distinct entity from bronze.load_audit").fetchall()
    assert (
        sum(db.sql(f"select count(*) from bronze.{t}").fetchall()[0][0] for (t,) in tables)
        == 1_408_344
    )
    assert sum(header.row_count for header in archived("*")) == 1_408_344
