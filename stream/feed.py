"""Which feed the commands work on: OpenF1, or the folder that F1STREAM_FEED names.

Such a folder holds `schemas/*.avsc` and a dbt project in `dbt/`. Its partitions take the place
of sessions.
"""

from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING

from loaders.archive import Archive
from schemas.batch import Header
from schemas.entity import OPENF1_SCHEMAS, Catalogue
from schemas.errors import F1StreamError, UsageError
from schemas.window import TICK
from stream.choice import Choice
from stream.openf1.calendar import (
    CALENDAR_ENTITIES,
    CORNERS,
    Session,
    archived_calendar,
    circuit_partition,
)
from stream.openf1.choosing import choose
from stream.settings import Settings

if TYPE_CHECKING:
    from loaders.build.project import Project


def catalogue_of(settings: Settings) -> Catalogue:
    return Catalogue.load(settings.feed / "schemas" if settings.feed else OPENF1_SCHEMAS)


def project_of(settings: Settings, catalogue: Catalogue) -> Project:
    from loaders.build.project import Project
    from stream.openf1.project import f1_project

    return Project(settings.feed / "dbt", catalogue) if settings.feed else f1_project(catalogue)


def require_openf1(settings: Settings) -> None:
    if settings.feed:
        raise UsageError("This command is about Formula 1. Unset F1STREAM_FEED to use it.")


async def chosen_partitions(
    settings: Settings, archive: Archive, choice: Choice, now: datetime
) -> list[str]:
    """The archived partitions that a choice means, with no call to any API. Never empty."""
    stored = await archive.partitions()
    if not stored:
        raise F1StreamError(f"The archive in {settings.archive_place} is empty. Fetch data first.")
    if settings.feed:
        chosen = await _by_name_or_date(archive, stored, choice)
    else:
        calendar = await archived_calendar(archive)
        if "latest" in choice.sessions:
            calendar = [session for session in calendar if str(session.key) in stored]
        chosen = [str(s.key) for s in choose(calendar, choice, now) if str(s.key) in stored]
    if not chosen:
        raise F1StreamError("Nothing is archived for that choice. `f1stream status` lists what is.")
    return chosen


async def _by_name_or_date(archive: Archive, stored: list[str], choice: Choice) -> list[str]:
    if choice.meeting or choice.race or choice.year:
        raise UsageError("With F1STREAM_FEED, choose by --session PARTITION or by dates.")
    if unknown := set(choice.sessions) - set(stored):
        raise F1StreamError(f"No partition {min(unknown)!r} is archived; try {', '.join(stored)}.")
    return [
        partition
        for partition in choice.sessions or stored
        if any(_touches(header, choice) for header in await archive.headers(partition))
    ]


def _touches(header: Header, choice: Choice) -> bool:
    # An open end is there to catch strays, so only the closed one says what the batch is about.
    start, end = header.window.start, header.window.end and header.window.end - TICK
    first, last = start or end, end or start
    if first is None or last is None:
        return True
    return first.date() <= (choice.end_date or first.date()) and last.date() >= (
        choice.start_date or last.date()
    )


async def session_names(settings: Settings, archive: Archive) -> dict[str, Session]:
    """The archived calendar by partition. Another feed has none."""
    return {} if settings.feed else {str(s.key): s for s in await archived_calendar(archive)}


async def how_to_fetch_again(settings: Settings, archive: Archive) -> Callable[[Header], str]:
    stored = set(await archive.partitions())
    fetched_with = {
        partition: key
        for key, session in (await session_names(settings, archive)).items()
        if key in stored
        for partition in (str(session.year), circuit_partition(session.circuit_key, session.year))
    }

    def advice(header: Header) -> str:
        if settings.feed:
            return f"Run the feed's source again for {header.partition}"
        key = header.partition
        if header.entity in (*CALENDAR_ENTITIES, CORNERS):
            key = fetched_with.get(key, f"<any session of {key}>")
        return f"Fetch it again with: f1stream backfill --session {key} --refresh"

    return advice
