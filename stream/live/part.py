"""What is known of one entity in one partition.

Adding a batch only ever takes the greater of two versions, or the union of two sets. So the same
batches make the same part in any order, however often each of them comes.
"""

import math
from collections.abc import Iterable
from typing import Any

import msgspec

from schemas.batch import Batch, Header, Kind
from schemas.decoding import decode
from schemas.entity import Entity
from schemas.window import EPOCH, to_micros
from stream.live import feeds
from stream.live.feeds import FEEDS, TRAIL_S, Row

# Several times what a real session has. They keep a part within one Kafka record.
_MOST_ROWS = 10_000
_MOST_CELLS = 20_000

Version = tuple[int, str]


class Held(msgspec.Struct, frozen=True, array_like=True, gc=False):
    version: Version
    row: Row


class Part(msgspec.Struct, frozen=True):
    """Never changed once made, so any thread may read it."""

    rows: dict[str, Held] = {}  # the newest version of each key
    snapshots: dict[tuple[float, float], Version] = {}  # the newest of each window
    cells: frozenset[tuple[int, int]] = frozenset()
    fetched_s: float = 0  # when its newest batch was fetched
    followed_s: float = 0  # and its newest delta
    reached_s: float = 0  # the end of the latest window of a delta

    def current(self, time_field: str | None) -> list[Row]:
        """The rows that no later snapshot has replaced, in an order that depends on them alone."""

        def is_replaced(held: Held) -> bool:
            time = held.row[time_field] if time_field else None
            return any(
                version > held.version
                and ((low, high) == (-math.inf, math.inf) if time is None else low <= time < high)
                for (low, high), version in self.snapshots.items()
            )

        return [held.row for _, held in sorted(self.rows.items()) if not is_replaced(held)]


def add(part: Part, entity: Entity, batch: Batch) -> Part:
    """Blocks. A bad row is left out, and a batch that is not what it claims raises DamagedError."""
    feed, header = FEEDS[entity.name], batch.header
    version = (to_micros(header.fetched_at), header.batch_id)
    table = feeds.usable(feed, decode(entity, batch, EPOCH).table)
    if feed.step_s:
        samples = feeds.trails(table, feed.step_s).to_pylist()
        rows = _with_samples(part.rows, samples, version, feed.step_s)
    else:
        key = [name for name in entity.key if name in table.column_names]
        rows = _with_rows(part.rows, table.to_pylist(), version, key)
    if len(rows) > _MOST_ROWS:
        rows = dict(sorted(rows.items())[:_MOST_ROWS])
    cells = part.cells | feeds.cells(table) if entity.name == "locations" else part.cells
    if len(cells) > _MOST_CELLS:
        cells = frozenset(sorted(cells)[:_MOST_CELLS])
    return _noting(msgspec.structs.replace(part, rows=rows, cells=cells), header, version)


def _with_rows(
    known: dict[str, Held], rows: Iterable[Row], version: Version, key_fields: list[str]
) -> dict[str, Held]:
    merged = dict(known)
    for row in rows:
        key = repr([row[name] for name in key_fields])
        if key not in merged or version >= merged[key].version:
            merged[key] = Held(version, row)
    return merged


def _with_samples(
    known: dict[str, Held], samples: Iterable[Row], version: Version, step_s: float
) -> dict[str, Held]:
    merged = dict(known)
    for row in samples:
        key = f"{row['driver_number']} {row['date'] // step_s}"
        held = merged.get(key)
        if held is None or (row["date"], version) >= (held.row["date"], held.version):
            merged[key] = Held(version, row)
    newest: dict[Any, float] = {}
    for held in merged.values():
        car = held.row["driver_number"]
        newest[car] = max(newest.get(car, -math.inf), held.row["date"])
    return {
        key: held
        for key, held in merged.items()
        if held.row["date"] > newest[held.row["driver_number"]] - TRAIL_S
    }


def _noting(part: Part, header: Header, version: Version) -> Part:
    fetched_s = header.fetched_at.timestamp()
    start, end = header.window.start, header.window.end
    part = msgspec.structs.replace(part, fetched_s=max(part.fetched_s, fetched_s))
    if header.kind is Kind.DELTA:
        return msgspec.structs.replace(
            part,
            followed_s=max(part.followed_s, fetched_s),
            reached_s=max(part.reached_s, end.timestamp() if end else 0),
        )
    window = (start.timestamp() if start else -math.inf, end.timestamp() if end else math.inf)
    newest = max(version, part.snapshots.get(window, version))
    return msgspec.structs.replace(part, snapshots=part.snapshots | {window: newest})
