"""Runs the jobs that are due, one at a time across processes, and records each run."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace

from filelock import FileLock, Timeout

from schemas.errors import F1StreamError
from stream import metrics
from stream.clock import Clock
from stream.schedule.journal import Journal, Outcome, Run
from stream.schedule.timetable import JobStatus, ScheduleSettings, job_statuses
from stream.settings import Settings

log = logging.getLogger(__name__)

# A job says what it did, or None if there was nothing to do.
Job = Callable[[], Awaitable[str | None]]
# Short enough to notice a laptop waking, or another scheduler letting go.
_LONGEST_SLEEP_S = 60


class DeferredError(F1StreamError):
    """Not a failure: try again in a few minutes."""


@dataclass(frozen=True)
class Scheduler:
    settings: Settings
    schedule: ScheduleSettings
    jobs: Mapping[str, Job]
    clock: Clock

    async def run_for_ever(self) -> None:
        while True:
            had_turn = await self.run_due() is not None
            now = self.clock.now()
            waits = [(job.next_run_at - now).total_seconds() for job in await self._statuses()]
            await self.clock.sleep(max(0, min([*(waits if had_turn else []), _LONGEST_SLEEP_S])))

    async def run_due(self) -> list[Run] | None:
        """The runs made, or None if another process is running jobs."""
        lock = FileLock(self.settings.home / "schedule.lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            return None
        try:
            statuses = await self._statuses()
            due = [status.job for status in statuses if status.next_run_at <= self.clock.now()]
            return [await self._run(job) for job in due]
        finally:
            lock.release()

    async def _statuses(self) -> list[JobStatus]:
        now = self.clock.now()
        statuses = await asyncio.to_thread(job_statuses, self.settings, self.schedule, now)
        for status in statuses:
            metrics.JOB_FAILING.labels(status.job).set(status.last_outcome is Outcome.FAILED)
        return statuses

    async def _run(self, job: str) -> Run:
        journal = Journal(self.settings.home)
        last = await asyncio.to_thread(journal.last, job)
        run = Run(job, self.clock.now(), None, Outcome.UNFINISHED, last.failures if last else 0, "")
        run_id = await asyncio.to_thread(journal.record, run)
        try:
            detail = await self.jobs[job]()
        except DeferredError as reason:
            run = replace(run, outcome=Outcome.DEFERRED, detail=str(reason))
        except Exception as error:  # whatever it is, the other jobs and the next try go on
            is_expected = isinstance(error, F1StreamError | OSError)
            log.error("The %s job failed: %s", job, error, exc_info=not is_expected)
            run = replace(run, outcome=Outcome.FAILED, failures=run.failures + 1, detail=str(error))
        else:
            outcome = Outcome.DONE if detail else Outcome.SKIPPED
            run = replace(run, outcome=outcome, failures=0, detail=detail or "")
            metrics.JOB_SUCCESS.labels(job).set(self.clock.now().timestamp())
        if run.outcome in (Outcome.DONE, Outcome.DEFERRED):
            log.info("The %s job is %s: %s", job, run.outcome, run.detail)
        run = replace(run, ended_at=self.clock.now())
        await asyncio.to_thread(journal.record, run, run_id)
        return run
