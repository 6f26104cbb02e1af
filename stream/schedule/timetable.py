"""When each job runs next. That follows from its cron expression and its last run alone."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field
from pydantic_settings import SettingsConfigDict

from stream.schedule.journal import Journal, Outcome, Run
from stream.settings import EnvironmentSettings, Settings

BUILD, CATCH_UP, RECHECK = "build", "catch_up", "recheck"
_OFF = "none"
_NEVER_RAN = (None, None, None)
_FIRST_RETRY = timedelta(minutes=1)
_LONGEST_RETRY = timedelta(hours=1)
_AFTER_DEFERRAL = timedelta(minutes=5)
# A last run that is further ahead than this was recorded under a wrong clock.
_CLOCK_SLACK = timedelta(hours=1)


def _valid_cron(expression: str) -> str:
    try:
        if expression != _OFF:
            next(CronSim(expression, datetime.now(UTC)))
    except (CronSimError, StopIteration) as error:
        raise ValueError(
            f"should be a cron expression like '0 6 * * 1', or none ({error})"
        ) from None
    return expression


Cron = Annotated[str, AfterValidator(_valid_cron)]


class ScheduleSettings(EnvironmentSettings):
    model_config = SettingsConfigDict(env_prefix="F1STREAM_SCHEDULE_")

    timezone: ZoneInfo = ZoneInfo("UTC")
    catch_up: Cron = "0 6 * * 1"
    recheck: Cron = "30 * * * *"
    build: Cron = "* * * * *"
    first_year: Annotated[int, Field(ge=2023)] | None = None  # by default, the current season

    def crons(self, settings: Settings) -> dict[str, str]:
        """The jobs that are on, in the order in which they run. Another feed only builds."""
        fetching = {} if settings.feed else {CATCH_UP: self.catch_up, RECHECK: self.recheck}
        jobs = fetching | {BUILD: self.build}
        return {job: cron for job, cron in jobs.items() if cron != _OFF}


def next_run(cron: str, zone: ZoneInfo, last: Run | None, now: datetime) -> datetime:
    """Not after `now` if the job is due. However many runs were missed, one makes them up."""
    if last is None or last.ended_at is None or last.started_at > now + _CLOCK_SLACK:
        return now
    if last.outcome is Outcome.FAILED:
        doubling: int = 2 ** min(last.failures - 1, 10)
        return last.ended_at + min(_FIRST_RETRY * doubling, _LONGEST_RETRY)
    if last.outcome is Outcome.DEFERRED:
        return last.ended_at + _AFTER_DEFERRAL
    ticks = (tick.astimezone(UTC) for tick in CronSim(cron, last.started_at.astimezone(zone)))
    # In the hour that autumn repeats, a later time on the wall can be an earlier moment.
    upcoming: datetime = next(tick for tick in ticks if tick > last.started_at)
    return upcoming


@dataclass(frozen=True)
class JobStatus:
    job: str
    last_started_at: datetime | None
    last_outcome: Outcome | None
    last_detail: str | None
    next_run_at: datetime


def job_statuses(settings: Settings, schedule: ScheduleSettings, now: datetime) -> list[JobStatus]:
    statuses = []
    for job, cron in schedule.crons(settings).items():
        last = Journal(settings.home).last(job)
        started, outcome, detail = (
            (last.started_at, last.outcome, last.detail) if last else _NEVER_RAN
        )
        due = next_run(cron, schedule.timezone, last, now)
        statuses.append(JobStatus(job, started, outcome, detail, due))
    return statuses
