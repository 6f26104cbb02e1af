"""August 2025 on an injected clock, with the real API client, pipeline and dbt."""

import asyncio
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import pytest

import f1stream
from stream.building import open_builder
from stream.rehearsal.weekend import RACE_KEY, TINY, generate_weekend
from stream.schedule.jobs import Jobs
from stream.schedule.journal import Journal, Outcome
from stream.schedule.scheduler import Scheduler
from stream.schedule.timetable import ScheduleSettings
from stream.tail.lock import following
from tests.support.batches import CATALOGUE
from tests.support.clock import VirtualClock
from tests.support.homes import in_process_settings
from tests.support.rehearsal import RehearsalTransport, rehearsal_of

pytestmark = pytest.mark.slow


def moment(month, day, hour=0, minute=0):
    return datetime(2025, month, day, hour, minute, tzinfo=UTC)


async def test_a_month_ends_with_the_right_gold_and_no_run_doubled_or_lost(monkeypatch):
    monkeypatch.setattr("stream.schedule.scheduler._LONGEST_SLEEP_S", 86_400)
    clock, settings = VirtualClock(moment(8, 12)), in_process_settings()
    weekend = generate_weekend(size=TINY)
    rehearsal = rehearsal_of(weekend, clock=clock)
    # Chile's clocks go forward on 7 September. The race is on Sunday 17 August.
    schedule = ScheduleSettings(
        timezone="America/Santiago", build="0 */6 * * *", recheck="30 */6 * * *"
    )

    @asynccontextmanager
    async def running():
        async with open_builder(settings, CATALOGUE, clock) as builder:
            jobs = Jobs(
                settings, schedule, CATALOGUE, clock, builder, RehearsalTransport(rehearsal)
            )

            def outside_time(job):
                async def run():
                    with clock.held():
                        return await job()

                return run

            held = {name: outside_time(job) for name, job in jobs.by_name().items()}
            task = asyncio.create_task(Scheduler(settings, schedule, held, clock).run_for_ever())
            yield
            task.cancel()
            await asyncio.wait([task])

    def lap_time():
        where = f"(session_key, driver_number, lap_number) = {RACE_KEY, lap['driver_number'], 5}"
        sql = f"select lap_time_s from gold.gold_lap_time_progression where {where}"
        return f1stream.connect().sql(sql).fetchall()[0][0]

    laps = weekend[-1].rows("laps").objects()
    lap = next(row for row in laps if row["lap_number"] == 5)
    broken = settings.home / "models" / "mine.sql"
    async with running():
        await clock.sleep_until(moment(8, 18, 9))
        async with following(settings.home):
            rehearsal.forget_requests()
            await clock.sleep_until(moment(8, 18, 10, 12))
            assert rehearsal.requests() == []
        await clock.sleep_until(moment(8, 20))
        assert lap_time() == lap["lap_duration"]
        lap["lap_duration"] = 123.456
        rehearsal.replace(RACE_KEY, "laps", laps)
        await clock.sleep_until(moment(8, 23))
    await clock.sleep_until(moment(9, 2))  # down over two Mondays, and the race's re-check
    async with running():
        await clock.sleep_until(moment(9, 3, 3))
        broken.parent.mkdir()
        broken.write_text("select nonsense")
        await clock.sleep_until(moment(9, 3, 4, 2))
        broken.write_text("select 1 as one")
        await clock.sleep_until(moment(9, 12))

    assert lap_time() == 123.456
    runs = {job: Journal(settings.home).runs(job, 1000)[::-1] for job in schedule.crons(settings)}
    assert [(run.started_at, run.outcome) for run in runs["catch_up"]] == [
        (moment(8, 12), Outcome.DONE),
        *((moment(8, 18, 10, minute), Outcome.DEFERRED) for minute in (0, 5, 10)),
        (moment(8, 18, 10, 15), Outcome.DONE),
        (moment(9, 2), Outcome.SKIPPED),
        (moment(9, 8, 9), Outcome.SKIPPED),
    ]
    rechecks = [run for run in runs["recheck"] if run.outcome is not Outcome.SKIPPED]
    assert [(run.started_at.date(), run.detail[:9]) for run in rechecks] == [
        (moment(8, 18).date(), "Fetched 1"),  # the race, a day on
        (moment(8, 22).date(), "Fetched 1"),  # practice, a week on
        (moment(9, 2).date(), "Fetched 2"),  # qualifying and the race, made up
    ]
    builds = [(run.started_at - moment(9, 3, 4), run.outcome) for run in runs["build"]]
    assert [
        (when // timedelta(minutes=1), outcome) for when, outcome in builds if outcome != "skipped"
    ] == [
        (0, Outcome.FAILED),
        (1, Outcome.FAILED),
        (3, Outcome.DONE),
    ]
    assert len({when for when, _ in builds}) == len(builds) > 80
