"""A batch as bronze rows. Every warehouse loads what `decode` gives it."""

from dataclasses import dataclass
from datetime import datetime

import pyarrow as pa

from schemas.batch import Batch, Header
from schemas.decoding.columns import bronze_schema, constant
from schemas.decoding.native import parse_natively
from schemas.decoding.rowwise import Reject, parse_row_by_row
from schemas.entity import Entity

__all__ = ["Decoded", "Reject", "bronze_schema", "decode"]


@dataclass(frozen=True)
class Decoded:
    header: Header
    table: pa.Table  # in `bronze_schema(entity)`, in payload order
    rejects: list[Reject]


def decode(entity: Entity, batch: Batch, loaded_at: datetime) -> Decoded:
    """Each row ends up in the table or in the rejects. Blocks, mostly without the GIL."""
    header = batch.header
    rows = batch.rows()
    table = parse_natively(entity, rows)
    rejects: list[Reject] = []
    if table is None:
        table, rejects = parse_row_by_row(entity, rows)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    columns["_batch_id"] = constant(header.batch_id, len(table))
    columns["_fetched_at"] = constant(header.fetched_at, len(table))
    columns["_loaded_at"] = constant(loaded_at, len(table))
    schema = bronze_schema(entity)
    ordered = [columns[name] for name in schema.names]
    return Decoded(header, pa.Table.from_arrays(ordered, schema=schema), rejects)
