"""Rows into deltas, each small enough for any bus and with a window that spans its rows."""

from datetime import datetime, timedelta

from schemas.batch import Batch, Kind, join_rows
from schemas.window import TICK, Window
from stream.tail.rows import Row

_SURELY_MISDATED = timedelta(minutes=1)


def cut_deltas(
    entity: str, partition: str, rows: list[Row], fetched_at: datetime, now: datetime
) -> list[Batch]:
    """Blocks. Rows dated in the future go apart: a restart takes a window for time that is read."""
    limit = now + _SURELY_MISDATED
    strays = [row for row in rows if row.time and row.time > limit]
    usual = [row for row in rows if not (row.time and row.time > limit)] if strays else rows
    return [
        batch
        for part in (usual, strays)
        if part
        for batch in _cut(entity, partition, part, fetched_at)
    ]


def _cut(entity: str, partition: str, rows: list[Row], fetched_at: datetime) -> list[Batch]:
    batch = Batch.of(
        join_rows([row.text for row in rows]),
        entity=entity,
        partition=partition,
        kind=Kind.DELTA,
        window=_spanning({row.time for row in rows}),
        fetched_at=fetched_at,
    )
    if not batch.is_oversized:
        return [batch]
    if len(rows) == 1:
        return []  # no bus could carry it; settling meets it again, and says so
    middle = len(rows) // 2
    halves = rows[:middle], rows[middle:]
    return [batch for half in halves for batch in _cut(entity, partition, half, fetched_at)]


def _spanning(times: set[datetime | None]) -> Window:
    # A row with no time counts as lying at the start of time.
    known = [time for time in times if time]
    return Window(None if None in times else min(known), max(known) + TICK if known else None)
