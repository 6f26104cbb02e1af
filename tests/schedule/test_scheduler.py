import asyncio
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import httpx
import pytest

from schemas.errors import F1StreamError
from stream.schedule.journal import Journal, Outcome
from stream.schedule.scheduler import Scheduler
from stream.schedule.timetable import ScheduleSettings
from stream.settings import Settings
from tests.cluster.processes import Command, wait_until
from tests.services.base import free_port
from tests.support.clock import VirtualClock
from tests.support.commands import TINY_FEED, f1stream


def scheduler(clock, job, cron, zone="UTC"):
    schedule = ScheduleSettings(build=cron, catch_up="none", recheck="none", timezone=zone)
    return Scheduler(Settings.load(), schedule, {"build": job}, clock)


async def run_for(clock, seconds, *schedulers):
    tasks = [asyncio.create_task(one.run_for_ever()) for one in schedulers]
    await clock.sleep(seconds)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    return Journal(Path("f1stream-data")).runs("build", 10_000)[::-1]


async def nothing():
    return None


@pytest.mark.parametrize(
    ("day", "utc_times"), [((3, 29), ["01:30", "01:00"]), ((10, 25), ["00:30", "00:30"])]
)
async def test_a_daily_job_runs_once_on_the_days_that_clocks_change(day, utc_times):
    clock = VirtualClock(datetime(2025, *day, tzinfo=UTC))
    runs = await run_for(clock, 28 * 3600, scheduler(clock, nothing, "30 2 * * *", "Europe/Paris"))
    assert [f"{run.started_at:%H:%M}" for run in runs[1:]] == utc_times


async def test_failures_back_off_up_to_an_hour_and_success_resets_that():
    clock, faults = VirtualClock(), [F1StreamError("no")] * 7 + [KeyError("a bug")]

    async def flaky():
        if faults:
            raise faults.pop()

    runs = await run_for(clock, 186 * 60 - 1, scheduler(clock, flaky, "* * * * *"))
    waits = [(b.started_at - a.started_at) // timedelta(minutes=1) for a, b in pairwise(runs)]
    assert waits == [1, 2, 4, 8, 16, 32, 60, 60, 1, 1]
    assert [run.outcome for run in runs[7:9]] == [Outcome.FAILED, Outcome.SKIPPED]


async def test_two_schedulers_never_overlap_and_a_killed_run_is_made_up():
    clock = VirtualClock()

    async def slow():
        await clock.sleep(600)
        return "Done."

    pair = [scheduler(clock, slow, "0 * * * *") for _ in range(2)]
    await run_for(clock, 2 * 3600 + 300, *pair)
    runs = await run_for(clock, 1200, *pair)
    assert [(f"{run.started_at:%H:%M}", run.outcome) for run in runs] == [
        ("00:00", "done"),
        ("01:00", "done"),
        ("02:00", "unfinished"),
        ("02:05", "done"),
    ]


@pytest.mark.slow
def test_the_command_serves_health_and_metrics_and_once_reports_a_failure():
    port = free_port()
    env = {"F1STREAM_FEED": TINY_FEED, "F1STREAM_METRICS_PORT": port}
    Path("tiny_feed-data/models").mkdir(parents=True)
    Path("tiny_feed-data/models/mine.sql").write_text("select nonsense")
    assert "Failed: build" in f1stream("schedule", "--once", env=env, expected=1).stderr
    assert "failed" in f1stream("status", env=env).stdout
    with Command("schedule", env=env) as running:
        running.await_output("Running build")
        assert httpx.get(f"http://127.0.0.1:{port}/health").status_code == 200
        failing = 'f1stream_job_failing{job="build"} 1.0'
        wait_until(lambda: failing in httpx.get(f"http://127.0.0.1:{port}/metrics").text, failing)
        running.stop()
