"""Fetching the calendar: to look sessions up in, and to keep in the archive a year at a time."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

import msgspec

from schemas.batch import Batch, Kind, split_rows
from schemas.entity import Catalogue, Entity
from stream.choice import Choice
from stream.history import History
from stream.openf1.calendar import CALENDAR_ENTITIES, Session, archived_rows, parse_calendar
from stream.openf1.choosing import choose
from stream.openf1.client import ALL_TIME, OpenF1
from stream.pipeline import Pipeline

log = logging.getLogger(__name__)

Rows = list[msgspec.Raw]
Get = Callable[[Entity, Mapping[str, str | int], Callable[[bytes], Rows]], Awaitable[Rows]]


async def look_up(get: Get, catalogue: Catalogue, *, with_names: bool = True) -> list[Session]:
    """Every year's sessions. Nothing is stored."""
    sessions = await get(catalogue["sessions"], {}, split_rows)
    meetings = await get(catalogue["meetings"], {}, split_rows) if with_names else []
    return parse_calendar(sessions, meetings)


async def fetch_chosen(
    api: OpenF1, pipeline: Pipeline, choice: Choice, *, allow_shrink: bool = False
) -> list[Session]:
    """The chosen sessions, with the calendar of their years brought up to date."""
    directory = await look_up(api.get, pipeline.catalogue, with_names=choice.race is not None)
    chosen = choose(directory, choice, pipeline.clock.now())
    named = {
        session.key: session
        for year in sorted({session.year for session in chosen})
        for session in await fetch_season(api, pipeline, year, allow_shrink=allow_shrink)
    }
    return [named.get(session.key, session) for session in chosen]


async def fetch_season(
    api: OpenF1, pipeline: Pipeline, year: int, *, allow_shrink: bool = False
) -> list[Session]:
    """Publishes the year's sessions and meetings if they have changed, and returns them."""
    history = await History.read(pipeline, str(year))
    batches = []
    for name in CALENDAR_ENTITIES:
        cut = partial(
            Batch.of,
            entity=name,
            partition=str(year),
            kind=Kind.SNAPSHOT,
            window=ALL_TIME,
            fetched_at=history.stamp(),
        )
        batches.append(await api.get(pipeline.catalogue[name], {"year": year}, cut))
    season = await asyncio.to_thread(lambda: parse_calendar(*(b.rows() for b in batches)))
    orphaned = [] if allow_shrink else await _stored_but_unlisted(pipeline, year, season)
    if orphaned:
        log.warning(
            "The %d calendar no longer lists %s, whose data is stored, so its earlier rows are "
            "kept. --allow-shrink drops them.",
            year,
            ", ".join(str(session.key) for session in orphaned),
        )
    for batch in batches:
        if orphaned:
            await history.offer_as_delta(batch)
        else:
            await history.offer(batch, allow_shrink=allow_shrink)
    return season


async def _stored_but_unlisted(
    pipeline: Pipeline, year: int, season: list[Session]
) -> list[Session]:
    before = parse_calendar(await archived_rows(pipeline.archive, str(year), "sessions"), [])
    unlisted = set(await pipeline.archive.partitions()) - {str(s.key) for s in season}
    return [session for session in before if str(session.key) in unlisted]
