"""A batch's rows as Avro records.

A record is its fields' encodings end to end, so each distinct value of a column is encoded once.
"""

import io
import logging
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import fastavro
import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from fastavro.schema import fingerprint, to_parsing_canonical_form

from schemas.batch import Batch
from schemas.decoding import decode
from schemas.entity import Entity, Type
from schemas.window import EPOCH

log = logging.getLogger(__name__)

_SINGLE_OBJECT = b"\xc3\x01"
_DRIVER_FIELDS = ("driver_number", "overtaking_driver_number")
_UNREADABLE = object()  # fits no Avro type

Record = tuple[bytes, bytes]  # key and value


def records_of(entity: Entity, batch: Batch) -> list[Record]:
    """Blocks. Rows that bronze would reject, or that the schema cannot hold, are left out."""
    table = decode(entity, batch, EPOCH).table
    values = pc.binary_join_element_wise(_prefix(entity), *_fields(entity, batch, table), b"")
    driver_field = next((name for name in _DRIVER_FIELDS if name in entity.fields), None)
    drivers = table[driver_field] if driver_field else pa.nulls(len(table))
    keys = drivers.cast(pa.string()).fill_null(batch.header.partition).cast(pa.binary())
    fitting = pa.table({"key": keys, "value": values}).drop_null()
    if left_out := batch.header.row_count - len(fitting):
        log.warning("%d rows of %s do not fit the schema and are not sent.", left_out, batch.header)
    return list(zip(fitting["key"].to_pylist(), fitting["value"].to_pylist(), strict=True))


def _fields(entity: Entity, batch: Batch, table: pa.Table) -> Iterator[pa.Array]:
    """For each field, its bytes in every row; null where the value does not fit."""
    # Bronze holds a field of mixed type as text, while Avro has the types that it came in.
    originals = batch.rows() if Type.MIXED in entity.fields.values() else []
    for name, type_ in entity.fields.items():
        if type_ is Type.MIXED:
            rows = table["_row"].to_pylist()
            yield _encoded(entity, name, [_member(originals[row], name) for row in rows])
        else:
            column = table[name].cast(pa.int64()) if type_ is Type.TIMESTAMP else table[name]
            coded = column.combine_chunks().dictionary_encode(null_encoding="encode")
            yield _encoded(entity, name, coded.dictionary.to_pylist()).take(coded.indices)


def _member(row: msgspec.Raw, name: str) -> object:
    try:
        return msgspec.json.decode(row).get(name)
    except msgspec.MsgspecError, RecursionError:
        return _UNREADABLE


def _encoded(entity: Entity, name: str, values: Sequence[object]) -> pa.Array:
    schema = _one_field_schema(entity, name)

    def encode(value: object) -> bytes | None:
        buffer = io.BytesIO()
        try:
            fastavro.schemaless_writer(buffer, schema, {name: value})
        except ValueError, TypeError, OverflowError:
            return None
        return buffer.getvalue()

    return pa.array(map(encode, values), pa.binary())


@cache
def _one_field_schema(entity: Entity, name: str) -> Any:
    fields = [field for field in entity.avro["fields"] if field["name"] == name]
    return fastavro.parse_schema({**entity.avro, "fields": fields})


@cache
def _prefix(entity: Entity) -> bytes:
    canonical = to_parsing_canonical_form(dict(entity.avro))
    return _SINGLE_OBJECT + bytes.fromhex(fingerprint(canonical, "CRC-64-AVRO"))
