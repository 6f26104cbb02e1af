"""The calendar, with what of it is loaded."""

import logging
from collections import Counter
from contextlib import aclosing
from datetime import datetime

from loaders.archive import Archive
from schemas.entity import Catalogue
from schemas.errors import TransientError
from schemas.versions import surviving
from stream.choice import Choice
from stream.clock import Clock
from stream.openf1.calendar import Session, archived_calendar
from stream.openf1.choosing import choose
from stream.openf1.client import LockedError, OpenF1
from stream.openf1.completeness import lacking, settled_at
from stream.openf1.seasons import look_up
from stream.parts import open_archive, open_warehouse
from stream.settings import Settings

log = logging.getLogger(__name__)

COLUMNS = ("session", "meeting", "start (UTC)", "event", "name", "state", "rows")


async def list_sessions(
    settings: Settings, catalogue: Catalogue, clock: Clock, choice: Choice
) -> list[tuple[object, ...]]:
    async with (
        aclosing(OpenF1(settings, clock)) as api,
        aclosing(await open_archive(settings)) as archive,
        aclosing(await open_warehouse(settings, catalogue, clock)) as warehouse,
    ):
        loaded: Counter[str] = Counter()
        for tally in await warehouse.tallies():
            loaded[tally.partition] += tally.batches
        stored = set(await archive.partitions())
        now, rows = clock.now(), []
        for s in choose(await _calendar(api, archive, catalogue), choice, now):
            state, count = _scheduled_state(s, now), None
            if str(s.key) in stored:
                state, count = await _stored_state(s, archive, catalogue, loaded[str(s.key)], now)
            rows.append(
                (s.key, s.meeting_key, f"{s.start:%Y-%m-%d %H:%M}", s.event, s.name, state, count)
            )
        return [*rows]


async def _calendar(api: OpenF1, archive: Archive, catalogue: Catalogue) -> list[Session]:
    """The API's if it answers at once, else the archived one, else the API's when it answers."""
    try:
        return await look_up(api.get_once, catalogue)
    except (TransientError, LockedError) as error:
        if archived := await archived_calendar(archive):
            log.warning("%s Showing the archived calendar.", error)
            return archived
    return await look_up(api.get, catalogue)


def _scheduled_state(session: Session, now: datetime) -> str:
    if session.is_cancelled:
        return "cancelled"
    if now < session.start:
        return "upcoming"
    return "under way" if now < session.end else "not fetched"


async def _stored_state(
    session: Session, archive: Archive, catalogue: Catalogue, loaded_batches: int, now: datetime
) -> tuple[str, int]:
    archived = await archive.headers(str(session.key))
    batches = surviving(archived)
    rows = sum(header.row_count for header in batches)
    if loaded_batches < len(archived):
        return "archived", rows
    settled = await settled_at(session, batches, archive, catalogue)
    return "partly loaded" if lacking(session, batches, settled, now) else "loaded", rows
