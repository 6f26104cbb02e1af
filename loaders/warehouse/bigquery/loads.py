"""A batch on its way into a table, and how to find its rows there again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from loaders.warehouse import AuditEntry
from loaders.warehouse.bigquery.sql import Parameter
from loaders.warehouse.bigquery.streams import MAX_APPEND_BYTES, USUAL_APPEND_BYTES
from schemas.batch import Batch
from schemas.decoding import Reject, decode
from schemas.entity import Entity
from schemas.errors import F1StreamError
from schemas.window import from_micros, to_micros

# How far from today a streamed row's partitioning column may lie.
_OLDEST = timedelta(days=3650)
_NEWEST = timedelta(days=366)


@dataclass(frozen=True, slots=True)
class Load:
    """One attempt to load a batch, as the ledger records it."""

    entry: AuditEntry
    first_at: datetime | None  # the extremes of the table's partitioning column
    last_at: datetime | None
    stream: str | None = None  # None when there were no rows to append
    end_offset: int = 0  # the stream's length once its append is in

    @property
    def batch_id(self) -> str:
        return self.entry.header.batch_id

    @property
    def stored_rows(self) -> int:
        return self.entry.header.row_count - self.entry.reject_count


def rows_of(entity: Entity, loads: Sequence[Load]) -> tuple[str, dict[str, Parameter]]:
    """A condition that picks these batches' rows and reads only their days, and its values."""
    condition = "_batch_id IN UNNEST(@batch_ids)"
    parameters: dict[str, Parameter] = {"batch_ids": {load.batch_id for load in loads}}
    times = [time for load in loads for time in (load.first_at, load.last_at) if time]
    if entity.partition_by_day and times:
        column = f"`{entity.partition_by_day}`"
        condition += f" AND ({column} BETWEEN @first_at AND @last_at OR {column} IS NULL)"
        parameters |= {"first_at": min(times), "last_at": max(times)}
    return condition, parameters


@dataclass(frozen=True)
class Parcel:
    """A decoded batch. Each of its rows is in `rows` or in `rejects`."""

    entity: Entity
    batch: Batch
    loaded_at: datetime
    rows: pa.Table
    rejects: Sequence[Reject]

    @classmethod
    def of(cls, entity: Entity, batch: Batch, loaded_at: datetime) -> Parcel:
        """Blocks. Raises if the rows do not fit one append."""
        decoded = decode(entity, batch, loaded_at)
        if decoded.table.nbytes > MAX_APPEND_BYTES:
            raise F1StreamError(
                f"The batch {batch.header} decodes to {decoded.table.nbytes / 1e6:.1f} MB, and "
                f"BigQuery takes {MAX_APPEND_BYTES / 1e6:.1f} MB in one append. None of it was "
                "loaded. Have its source publish these rows in smaller batches."
            )
        return cls(entity, batch, loaded_at, decoded.table, decoded.rejects)

    def as_load(self, stream: str | None = None, end_offset: int = 0) -> Load:
        entry = AuditEntry(self.batch.header, len(self.rejects), self.loaded_at)
        return Load(entry, *self._extremes(), stream, end_offset)

    def refusing(self, reasons: Mapping[int, str]) -> Parcel:
        """With the rows at these indexes of `rows` moved to the rejects. Blocks."""
        if not reasons:
            return self
        texts = self.batch.rows()
        indexes = pa.array(list(reasons), pa.int64())
        numbers = self.rows["_row"].take(indexes)
        refused = [
            Reject.of(number, texts[number], f"BigQuery: {reason}")
            for number, reason in zip(numbers.to_pylist(), reasons.values(), strict=True)
        ]
        kept = self.rows.filter(pc.invert(pc.is_in(self.rows["_row"], numbers)))
        return replace(self, rows=kept, rejects=[*self.rejects, *refused])

    def within_partitions(self, today: datetime) -> Parcel:
        """Without the rows whose day the Write API would refuse. Blocks."""
        column = self.entity.partition_by_day
        if column not in self.entity.fields:  # a load time out of range is no fault of the row
            return self
        # As numbers, since a time from the feed may lie beyond those that Python has.
        micros = self.rows[column].cast(pa.int64()).combine_chunks()
        too_old = pc.less(micros, to_micros(today - _OLDEST))
        outside = pc.or_(too_old, pc.greater(micros, to_micros(today + _NEWEST)))
        reason = f"{column} is over 10 years back or 1 year ahead, where no partition takes rows"
        return self.refusing(dict.fromkeys(pc.indices_nonzero(outside).to_pylist(), reason))

    def _extremes(self) -> tuple[datetime | None, datetime | None]:
        if not self.entity.partition_by_day:
            return None, None
        micros = pc.min_max(self.rows[self.entity.partition_by_day].cast(pa.int64())).as_py()
        if micros["min"] is None:
            return None, None
        return from_micros(micros["min"]), from_micros(micros["max"])


def packed(parcels: Sequence[Parcel]) -> Iterator[list[Parcel]]:
    """Groups that fit one append each. Small batches share one, and none is split."""
    group: list[Parcel] = []
    size = 0
    for parcel in parcels:
        if group and size + parcel.rows.nbytes > USUAL_APPEND_BYTES:
            yield group
            group, size = [], 0
        group.append(parcel)
        size += parcel.rows.nbytes
    if group:
        yield group


def without_refused(parcels: Sequence[Parcel], reasons: Mapping[int, str]) -> list[Parcel]:
    """`reasons` is indexed as the parcels' rows were sent: end to end. Blocks."""
    result, start = [], 0
    for parcel in parcels:
        end = start + len(parcel.rows)
        own = {index - start: why for index, why in reasons.items() if start <= index < end}
        result.append(parcel.refusing(own))
        start = end
    return result
