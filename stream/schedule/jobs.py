"""What the scheduled jobs do. Each is a run of steps, and a step that fails stops the rest."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from loaders.archive import Archive
from loaders.build import Builder
from schemas.entity import Catalogue
from schemas.versions import surviving
from stream.clock import Clock
from stream.openf1.backfill import Backfill, Summary
from stream.openf1.calendar import Session, archived_calendar
from stream.openf1.client import OpenF1
from stream.openf1.http import Transport
from stream.openf1.seasons import fetch_season
from stream.parts import open_archive
from stream.pipeline import open_pipeline
from stream.schedule.journal import Journal
from stream.schedule.scheduler import DeferredError, Job
from stream.schedule.timetable import BUILD, CATCH_UP, RECHECK, ScheduleSettings
from stream.settings import Settings
from stream.tail.lock import is_following

# OpenF1 corrects history: results within days, laps and pit stops for up to two months.
RECHECK_AFTER = (timedelta(days=1), timedelta(weeks=1), timedelta(days=61))


@dataclass(frozen=True)
class Jobs:
    settings: Settings
    schedule: ScheduleSettings
    catalogue: Catalogue
    clock: Clock
    builder: Builder
    transport: Transport | None = None

    def by_name(self) -> dict[str, Job]:
        return {BUILD: self.build, CATCH_UP: self.catch_up, RECHECK: self.recheck}

    async def build(self) -> str | None:
        built = await self.builder.build()
        return f"Built {built} tables and views." if built else None

    async def catch_up(self) -> str | None:
        now = self.clock.now()
        async with self._backfill(refresh=False) as backfill:
            for year in range(min(self.schedule.first_year or now.year, now.year), now.year + 1):
                for session in await fetch_season(backfill.api, backfill.pipeline, year):
                    if session.end <= now and not session.is_cancelled:
                        self._yield_to_a_tail()
                        await backfill.fetch([session])
        return await self._then_build(backfill.summary)

    async def recheck(self) -> str | None:
        async with aclosing(await open_archive(self.settings)) as archive:
            due = await self._due_for_recheck(archive)
        if not due:
            return None
        async with self._backfill(refresh=True) as backfill:
            for year in sorted({session.year for session in due}):
                await fetch_season(backfill.api, backfill.pipeline, year)
            for session in due:
                self._yield_to_a_tail()
                began = self.clock.now()
                await backfill.fetch([session])
                await self._record_check(session, began)
        return await self._then_build(backfill.summary)

    @asynccontextmanager
    async def _backfill(self, *, refresh: bool) -> AsyncIterator[Backfill]:
        self._yield_to_a_tail()
        async with (
            aclosing(OpenF1(self.settings, self.clock, self.transport)) as api,
            open_pipeline(self.settings, self.catalogue, self.clock) as pipeline,
        ):
            yield Backfill(api, pipeline, refresh)
            await pipeline.landed()

    async def _then_build(self, summary: Summary) -> str | None:
        built = await self.build()
        return f"{summary} {built or ''}".strip() if built or summary.sessions_fetched else None

    def _yield_to_a_tail(self) -> None:
        if is_following(self.settings.home):
            raise DeferredError("A tail is following a session, and needs the request budget.")

    async def _due_for_recheck(self, archive: Archive) -> list[Session]:
        checked = await asyncio.to_thread(Journal(self.settings.home).checks)
        stored = set(await archive.partitions())
        now, due = self.clock.now(), []
        for session in await archived_calendar(archive):
            key = str(session.key)
            passed = [session.end + wait for wait in RECHECK_AFTER if session.end + wait <= now]
            if key not in stored or not passed or (key in checked and checked[key] >= passed[-1]):
                continue
            # A fetch made since then, by whatever command, is as good as a re-check.
            batches = surviving(await archive.headers(key))
            fetched = min((header.fetched_at for header in batches), default=now)
            if fetched >= passed[-1]:
                await self._record_check(session, fetched)
            else:
                due.append(session)
        return due

    async def _record_check(self, session: Session, at: datetime) -> None:
        await asyncio.to_thread(Journal(self.settings.home).record_check, str(session.key), at)
