"""What a session still lacks. It is complete when that is nothing."""

import asyncio
from contextlib import suppress
from datetime import datetime, timedelta

from loaders.archive import Archive
from schemas.batch import Batch, Header, Kind
from schemas.entity import Catalogue, Entity
from schemas.errors import DamagedError
from schemas.window import Window, from_micros, to_micros
from stream.openf1 import windows
from stream.openf1.calendar import Session
from stream.openf1.endpoints import RESULTS, TIME_SERIES, entities_of

# No session has run this far past its scheduled end.
LONGEST_OVERRUN = timedelta(hours=6)
QUIET = timedelta(minutes=2)
RESULTS_DUE_WITHIN = timedelta(days=7)


async def settled_at(
    session: Session, batches: list[Header], archive: Archive, catalogue: Catalogue
) -> datetime:
    """From when a snapshot of the session is final. `batches` are its surviving ones.

    That is hours after its scheduled end, unless the stored rows show that it finished sooner.
    """
    surely = session.end + LONGEST_OVERRUN
    if all(header.fetched_at >= surely for header in batches):
        return surely
    latest = {
        header.entity: header
        for header in sorted(batches, key=lambda header: (header.window.high, header.version))
        if header.row_count and header.kind is Kind.SNAPSHOT
    }
    if "session_results" not in latest:
        return surely
    newest = [session.start]
    for name in latest.keys() & {*TIME_SERIES, "race_control"}:
        with suppress(DamagedError):
            batch = await archive.read(latest[name])
            newest += await asyncio.to_thread(_newest_time, catalogue[name], batch)
    return min(surely, max(newest) + QUIET)


def lacking(
    session: Session, batches: list[Header], settled: datetime, now: datetime
) -> dict[str, list[Window]]:
    """The windows to fetch, by entity. `settled` at the end of time gives them all."""
    wanted = {}
    for entity in entities_of(session):
        held = [header for header in batches if header.entity == entity]
        snapshots = [header for header in held if header.kind is Kind.SNAPSHOT]
        results_due = entity in RESULTS and now < session.end + RESULTS_DUE_WITHIN
        final = [
            snapshot.window
            for snapshot in snapshots
            if snapshot.fetched_at >= settled
            and not (results_due and snapshot.row_count == 0)
            and not _tailed_since(snapshot, held)
        ]
        planned = windows.plan(session, entity, [snapshot.window for snapshot in snapshots])
        if missing := [window for window in planned if not window.is_covered_by(final)]:
            wanted[entity] = missing
    return wanted


def _tailed_since(snapshot: Header, held: list[Header]) -> bool:
    return any(
        header.kind is Kind.DELTA
        and header.version > snapshot.version
        and header.window.overlaps(snapshot.window)
        for header in held
    )


def _newest_time(entity: Entity, batch: Batch) -> list[datetime]:
    from schemas.decoding import decode

    fetched_at = batch.header.fetched_at
    times = decode(entity, batch, fetched_at).table[entity.time_field].cast("int64")
    # A row dated after it was fetched is dated wrongly.
    plausible = [t for t in times.drop_null().unique().to_pylist() if t <= to_micros(fetched_at)]
    return [from_micros(max(plausible))] if plausible else []
