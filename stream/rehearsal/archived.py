"""A session in the archive, as a recording."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import msgspec
import numpy as np

from loaders.archive import Archive
from schemas.batch import Batch, Kind, join_rows
from schemas.entity import Catalogue, Entity
from schemas.errors import F1StreamError
from schemas.versions import surviving
from stream.rehearsal.recording import CIRCUITS, Recording
from stream.rehearsal.rows import Rows

_YEAR = re.compile(r"20\d\d")


async def read_archived(archive: Archive, catalogue: Catalogue, session_key: int) -> Recording:
    """The API's last whole replies. Deltas are left out, so a tailed session must have settled."""
    entities = {entity.endpoint: entity for entity in catalogue}
    snapshots = await _snapshots(archive, str(session_key))
    if not snapshots:
        raise F1StreamError(
            f"The archive holds no finished copy of session {session_key}. "
            f"Fetch one with: f1stream backfill --session {session_key}"
        )
    session, meetings = await _calendar_rows(archive, session_key)
    (row,) = session.objects()
    readers: dict[str, Callable[[], Rows]] = {
        endpoint: partial(_joined, entity, snapshots[entity.name])
        for endpoint, entity in entities.items()
        if entity.name in snapshots
    }
    corners = await _snapshots(archive, f"{row.get('circuit_key')}-{row.get('year')}")
    for batch in corners.get(entities[CIRCUITS].name, []):
        readers[CIRCUITS] = partial(Rows.of, [{"corners": msgspec.Raw(batch.payload())}])
    calendar = {"sessions": lambda: session, "meetings": lambda: meetings}
    return Recording({**readers, **calendar}, f"Archived session {session_key}")


async def _snapshots(archive: Archive, partition: str, *only: str) -> dict[str, list[Batch]]:
    """By entity, oldest first."""
    headers = surviving(await archive.headers(partition))
    batches = defaultdict(list)
    for header in headers:
        if header.kind is Kind.SNAPSHOT and (not only or header.entity in only):
            batches[header.entity].append(await archive.read(header))
    return batches


async def _calendar_rows(archive: Archive, session_key: int) -> tuple[Rows, Rows]:
    for year in filter(_YEAR.fullmatch, await archive.partitions()):
        calendar = await _snapshots(archive, year, "sessions", "meetings")
        session = _having(calendar["sessions"], "session_key", session_key)
        for row in session.objects():
            return session, _having(calendar["meetings"], "meeting_key", row.get("meeting_key", 0))
    raise F1StreamError(
        f"The archived calendar lacks session {session_key}. "
        f"Fetch it again with: f1stream backfill --session {session_key} --refresh"
    )


def _having(snapshots: list[Batch], field: str, key: int) -> Rows:
    rows = Rows(snapshots[-1].payload()) if snapshots else Rows()
    return Rows(rows.payload(np.flatnonzero(rows.column(field).numbers == key)[-1:]))


def _joined(entity: Entity, snapshots: list[Batch]) -> Rows:
    payloads = []
    for batch in sorted(snapshots, key=lambda batch: batch.header.window.low):
        payload, header = batch.payload(), batch.header
        for later in (one.header for one in snapshots if one.header.version > header.version):
            if entity.time_field and later.window.overlaps(header.window):
                rows, window = Rows(payload), later.window
                times = rows.column(entity.time_field).times
                is_replaced = (times >= window.low.timestamp()) & (times < window.high.timestamp())
                payload = rows.payload(np.flatnonzero(~is_replaced))
        payloads.append(payload.strip()[1:-1])
    return Rows(join_rows([payload for payload in payloads if payload.strip()]))
