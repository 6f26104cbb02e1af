"""An entity's bronze columns, in Arrow's types."""

from datetime import datetime
from functools import cache

import pyarrow as pa

from schemas.entity import Entity, Type
from schemas.window import to_micros

TIMESTAMP = pa.timestamp("us", "UTC")
ARROW_TYPES = {
    Type.INTEGER: pa.int64(),
    Type.FLOAT: pa.float64(),
    Type.BOOLEAN: pa.bool_(),
    Type.TEXT: pa.string(),
    Type.TIMESTAMP: TIMESTAMP,
    Type.MIXED: pa.string(),
}
PROVENANCE = {
    "_batch_id": pa.string(),
    "_row": pa.int64(),
    "_fetched_at": TIMESTAMP,
    "_loaded_at": TIMESTAMP,
    "_extra": pa.string(),
}


@cache
def bronze_schema(entity: Entity) -> pa.Schema:
    return pa.schema(
        {name: ARROW_TYPES[type_] for name, type_ in entity.fields.items()} | PROVENANCE
    )


def constant(value: str | datetime, length: int) -> pa.Array:
    # Built from buffers: `pa.scalar` imports pandas where that is installed, which takes 0.3 s.
    if isinstance(value, datetime):
        type_, buffers = TIMESTAMP, [to_micros(value).to_bytes(8, "little", signed=True)]
    else:
        text = value.encode()
        type_, buffers = pa.string(), [bytes(4) + len(text).to_bytes(4, "little"), text]
    one = pa.Array.from_buffers(type_, 1, [None, *map(pa.py_buffer, buffers)])
    return pa.repeat(one[0], length)
