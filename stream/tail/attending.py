"""Seeing one session through: follow it if we may, then replace its deltas with snapshots."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from schemas.batch import split_rows
from schemas.errors import F1StreamError
from stream.bus import ARCHIVE_GROUP
from stream.history import History
from stream.openf1.backfill import Backfill
from stream.openf1.calendar import Session
from stream.openf1.client import LockedError
from stream.openf1.completeness import LONGEST_OVERRUN, lacking, settled_at
from stream.openf1.seasons import fetch_season
from stream.pipeline import Pipeline
from stream.retry import retrying
from stream.tail import lock
from stream.tail.feeds import Source
from stream.tail.finish import has_finished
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
        if await self._is_history(session):
            await self.catch_up(session)
            return True
        await fetch_season(self.server.api, self.pipeline, session.year)
        if self.may_follow:
            try:
                return await self._follow(session, give_way_at)
            except LockedError:
                log.warning(LIVE_IS_PAID)
                self.may_follow = False
                return False
        await self._wait_for_finish(session)
        await self._settle(session, afresh=True)
        return True

    async def catch_up(self, session: Session) -> None:
        """Fetches what a session that is over still lacks."""
        await fetch_season(self.server.api, self.pipeline, session.year)
        await self._settle(session, afresh=False)

    async def _settle(self, session: Session, *, afresh: bool) -> None:
        """Takes the snapshots that the session lacks or, `afresh`, all of them."""
        pipeline = self.pipeline
        if not await pipeline.archive_is_current():
            # The backfill judges its snapshots by the archive. With no sink, it does without.
            with suppress(F1StreamError):
                await pipeline.bus.wait_for(ARCHIVE_GROUP)
        log.info("Settling %s.", session)
        backfill = Backfill(self.server.api, pipeline, refresh=afresh)
        await retrying(lambda: backfill.fetch([session]), pipeline.clock, _SETTLING_ATTEMPTS)
        log.info("%s", backfill.summary)

    async def is_complete(self, session: Session) -> bool:
        pipeline = self.pipeline
        history = await History.read(pipeline, str(session.key))
        batches = [header for entity in pipeline.catalogue for header in history.of(entity.name)]
        settled = await settled_at(session, batches, pipeline.archive, pipeline.catalogue)
        return not lacking(session, batches, settled, pipeline.clock.now())

    async def _follow(self, session: Session, give_way_at: datetime | None) -> bool:
        async with lock.following(self.pipeline.settings.home):
            history = await History.read(self.pipeline, str(session.key))
            source = Source(session, self.server, self.pipeline, history)
            log.info("Following %s.", session)
            async with looking_on(self.onlookers, session) as watch:
                if not await Follower(source, self.quiet_for, watch).run(give_way_at):
                    return False
            await self._settle(session, afresh=True)
        return True

    async def _is_history(self, session: Session) -> bool:
        """Whether there is nothing left to follow."""
        is_long_past = self.server.now() >= session.end + LONGEST_OVERRUN
        if is_long_past and self.pipeline.settings.is_hosted_api:
            return True
        # Any other server may be playing an old session again.
        return (is_long_past or await self.is_complete(session)) and await self._finished(session)

    async def _wait_for_finish(self, session: Session) -> None:
        if await self._finished(session):
            return
        log.info("%s is running late. Waiting for it to finish.", session)
        while self.server.now() < session.end + LONGEST_OVERRUN:
            await self._sleep(_ASK_IF_FINISHED_EVERY)
            if await self._finished(session):
                await self._sleep(self.quiet_for)
                return

    async def _finished(self, session: Session) -> bool:
        catalogue, filters = self.pipeline.catalogue, {"session_key": session.key}
        if await self.server.get(catalogue["session_results"], filters, split_rows):
            return True
        entity = catalogue["race_control"]
        texts = await self.server.get(entity, filters, split_rows)
        rows = [values_of(entity, read_row(entity, bytes(text))) for text in texts]
        return has_finished(session, rows, has_results=False)

    async def _sleep(self, span: timedelta) -> None:
        await self.pipeline.clock.sleep(span.total_seconds() / self.server.speed)
