"""The calendar: sessions and their meetings, from the API or from the archive."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import msgspec

from loaders.archive import Archive
from schemas.errors import DamagedError
from schemas.versions import surviving

log = logging.getLogger(__name__)

CALENDAR_ENTITIES = ("sessions", "meetings")
CORNERS = "circuit_corners"
_USUAL_LENGTH = timedelta(hours=2)


@dataclass(frozen=True)
class Session:
    key: int
    meeting_key: int
    year: int
    name: str  # Practice 1, Sprint, Race...
    type: str  # Practice, Qualifying or Race; a sprint's is Race
    event: str
    places: tuple[str, ...]
    circuit_key: int | None
    start: datetime  # as scheduled
    end: datetime
    is_cancelled: bool

    def __str__(self) -> str:
        return f"{self.key} ({self.event} {self.year}, {self.name})"


def circuit_partition(circuit_key: int | None, year: int) -> str:
    return f"{circuit_key}-{year}"


class _SessionRow(msgspec.Struct):
    session_key: int
    meeting_key: int
    date_start: datetime
    date_end: datetime | None = None
    year: int | None = None
    session_name: str | None = None
    session_type: str | None = None
    location: str | None = None
    country_name: str | None = None
    circuit_short_name: str | None = None
    circuit_key: int | None = None
    is_cancelled: bool | None = None


class _MeetingRow(msgspec.Struct):
    meeting_key: int
    meeting_name: str | None = None
    is_cancelled: bool | None = None


def parse_calendar(
    sessions: Iterable[msgspec.Raw], meetings: Iterable[msgspec.Raw]
) -> list[Session]:
    """In order of start. Of rows with one key, the last counts."""
    meeting_of = {row.meeting_key: row for row in _readable(meetings, _MeetingRow)}
    rows = {row.session_key: row for row in _readable(sessions, _SessionRow)}
    parsed = [
        _session(row, meeting_of.get(row.meeting_key) or _MeetingRow(row.meeting_key))
        for row in rows.values()
    ]
    return sorted(parsed, key=lambda session: (session.start, session.key))


async def archived_rows(archive: Archive, partition: str, entity: str) -> list[msgspec.Raw]:
    """The rows of a small entity's surviving batches, oldest first. Passes over damaged ones."""
    rows = []
    for header in surviving(h for h in await archive.headers(partition) if h.entity == entity):
        try:
            rows += (await archive.read(header)).rows()
        except DamagedError as error:
            log.warning("%s `f1stream verify` says how to fetch it again.", error)
    return rows


async def archived_calendar(archive: Archive) -> list[Session]:
    # Years and session keys look alike; only a year holds calendar entities.
    years = [p for p in await archive.partitions() if len(p) == 4 and p.startswith("20")]
    sessions = [row for year in years for row in await archived_rows(archive, year, "sessions")]
    meetings = [row for year in years for row in await archived_rows(archive, year, "meetings")]
    return parse_calendar(sessions, meetings)


def _readable[Row: (_SessionRow, _MeetingRow)](
    rows: Iterable[msgspec.Raw], kind: type[Row]
) -> Iterable[Row]:
    for raw in rows:
        try:
            yield msgspec.json.decode(raw, type=kind, strict=False)
        except (msgspec.MsgspecError, ValueError) as error:
            log.warning("Passing over a calendar row: %s.", error)


def _session(row: _SessionRow, meeting: _MeetingRow) -> Session:
    start = _utc(row.date_start)
    places = tuple(filter(None, (row.location, row.country_name, row.circuit_short_name)))
    return Session(
        key=row.session_key,
        meeting_key=row.meeting_key,
        year=row.year or start.year,
        name=row.session_name or "Session",
        type=row.session_type or "",
        event=meeting.meeting_name or next(iter(places), f"Meeting {row.meeting_key}"),
        places=places,
        circuit_key=row.circuit_key,
        start=start,
        end=_utc(row.date_end) if row.date_end else start + _USUAL_LENGTH,
        is_cancelled=bool(row.is_cancelled or meeting.is_cancelled),
    )


def _utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
