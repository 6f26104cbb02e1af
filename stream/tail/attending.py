"""Seeing one session through: follow it if we may, then replace its deltas with snapshots."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

import msgspec

from schemas.batch import Header, Kind, split_rows
from schemas.errors import F1StreamError
from schemas.versions import surviving
from schemas.window import Window
from stream.bus import ARCHIVE_GROUP
from stream.history import History
from stream.openf1.backfill import Backfill
from stream.openf1.calendar import Session
from stream.openf1.client import ALL_TIME, LockedError
from stream.openf1.completeness import LONGEST_OVERRUN, lacking, settled_at
from stream.openf1.http import TooLargeError
from stream.openf1.seasons import fetch_season
from stream.pipeline import Pipeline
from stream.retry import retrying
from stream.tail import lock
from stream.tail.cursor import OVERLAP
from stream.tail.feeds import Source
from stream.tail.finish import RESULTS_WITHIN, has_finished
from stream.tail.following import Follower, opens_at
from stream.tail.onlookers import Onlooker, looking_on
from stream.tail.rows import read_row, values_of
from stream.tail.server import Server

log = logging.getLogger(__name__)

LIVE_IS_PAID = (
    "OpenF1's live data is paid. Without F1STREAM_API_USERNAME and F1STREAM_API_PASSWORD, each "
    "session is fetched when it becomes free, about 30 minutes after it ends."
)
_FREE_AFTER = timedelta(minutes=30)
_ASK_IF_FINISHED_EVERY = timedelta(minutes=2)
_CARS_STOP_WITHIN = timedelta(minutes=5)  # of the flag
_LAST_TO_STOP = ("race_control", "team_radio", "car_data")
_SETTLING_ATTEMPTS = 10  # each sits out about a minute of faults


@dataclass
class Attendant:
    server: Server
    pipeline: Pipeline
    quiet_for: timedelta
    onlookers: list[Onlooker]
    may_follow: bool

    def due_at(self, session: Session) -> datetime:
        return opens_at(session) if self.may_follow else session.end + _FREE_AFTER

    async def attend(self, session: Session, give_way_at: datetime | None = None) -> bool:
        """True once a session that is due is settled; False if it turns out not to be due."""
        if await self._is_over(session):
            await self.catch_up(session)
        elif not self.may_follow:
            await self._wait_for_finish(session)
            await self.catch_up(session)
        else:
            try:
                return await self._follow(session, give_way_at)
            except LockedError:
                log.warning(LIVE_IS_PAID)
                self.may_follow = False
                return False
        return True

    async def catch_up(self, session: Session) -> None:
        """Fetches what a session that is over still lacks."""
        await fetch_season(self.server.api, self.pipeline, session.year)
        await self._settle(session)

    async def is_complete(self, session: Session) -> bool:
        pipeline, batches = self.pipeline, await self._batches(session)
        settled = await settled_at(session, batches, pipeline.archive, pipeline.catalogue)
        return not lacking(session, batches, settled, pipeline.clock.now())

    async def _follow(self, session: Session, give_way_at: datetime | None) -> bool:
        async with lock.following(self.pipeline.settings.home):
            await fetch_season(self.server.api, self.pipeline, session.year)
            history = await History.read(self.pipeline, str(session.key))
            source = Source(session, self.server, self.pipeline, history)
            log.info("Following %s.", session)
            async with looking_on(self.onlookers, session) as watch:
                if not await Follower(source, self.quiet_for, watch).run(give_way_at):
                    return False
            await self._settle(session, was_followed=True)
        return True

    async def _settle(self, session: Session, *, was_followed: bool = False) -> None:
        pipeline = self.pipeline
        if not await pipeline.archive_is_current():
            # The backfill judges its snapshots by the archive. With no sink, it does without.
            with suppress(F1StreamError):
                await pipeline.bus.wait_for(ARCHIVE_GROUP)
        # No snapshot taken mid-session is final, however late our own clock says that it was.
        afresh = was_followed or any(h.kind is Kind.DELTA for h in await self._batches(session))
        log.info("Settling %s.", session)
        backfill = Backfill(self.server.api, pipeline, refresh=afresh)
        await retrying(lambda: backfill.fetch([session]), pipeline.clock, _SETTLING_ATTEMPTS)
        log.info("%s", backfill.summary)

    async def _batches(self, session: Session) -> list[Header]:
        return await asyncio.to_thread(
            surviving, await self.pipeline.archive.headers(str(session.key))
        )

    async def _is_over(self, session: Session) -> bool:
        """Whether there is nothing left to follow."""
        now = self.server.now()
        if now < session.start:
            return False
        if now >= session.end + LONGEST_OVERRUN:
            # Another server may be playing an old session again, under today's date.
            return self.pipeline.settings.is_hosted_api or await self._has_finished(session)
        if not await self._rows(session, "session_results"):
            return False
        lately = Window(now - self.quiet_for, now + OVERLAP)
        with suppress(TooLargeError):
            return not any([await self._rows(session, name, lately) for name in _LAST_TO_STOP])
        return False

    async def _wait_for_finish(self, session: Session) -> None:
        log.info("Waiting for %s to finish.", session)
        last_chance = session.end + LONGEST_OVERRUN
        while self.server.now() < last_chance and not await self._has_finished(session):
            await self._sleep(_ASK_IF_FINISHED_EVERY)
        await self._sleep(max(self.quiet_for, RESULTS_WITHIN) + _CARS_STOP_WITHIN)

    async def _has_finished(self, session: Session) -> bool:
        if await self._rows(session, "session_results"):
            return True
        entity = self.pipeline.catalogue["race_control"]
        texts = await self._rows(session, entity.name)
        rows = [values_of(entity, read_row(entity, bytes(text))) for text in texts]
        return has_finished(session, rows, has_results=False)

    async def _rows(
        self, session: Session, entity: str, window: Window = ALL_TIME
    ) -> list[msgspec.Raw]:
        filters = {"session_key": session.key}
        return await self.server.get(self.pipeline.catalogue[entity], filters, split_rows, window)

    async def _sleep(self, span: timedelta) -> None:
        await self.pipeline.clock.sleep(span.total_seconds() / self.server.speed)
