"""The slow path, for a batch that Arrow refused: one bad row costs one row."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec
import pyarrow as pa

from schemas.decoding.columns import bronze_schema
from schemas.decoding.native import TIMESTAMP_TEXT
from schemas.decoding.unknown import FIELDS, compact
from schemas.entity import Entity, Type
from schemas.window import to_micros

_NUMBER = msgspec.json.Decoder(int | float).decode
_TEXT = msgspec.json.Decoder(str).decode
_TIMESTAMP_TEXT = re.compile(TIMESTAMP_TEXT, re.ASCII)
_NULL = msgspec.Raw(b"null")
_BAD_VALUE = (ValueError, msgspec.MsgspecError, RecursionError)


@dataclass(frozen=True, slots=True)
class Reject:
    row: int  # its index in the payload
    text: str
    reason: str

    @classmethod
    def of(cls, row: int, raw: msgspec.Raw, reason: str) -> Reject:
        return cls(row, bytes(raw).decode(errors="backslashreplace"), reason)


def parse_row_by_row(entity: Entity, rows: list[msgspec.Raw]) -> tuple[pa.Table, list[Reject]]:
    """The good rows, with the entity's fields, `_row` and `_extra`; and the bad ones."""
    readers = [(name, _READERS[type_]) for name, type_ in entity.fields.items()]
    good, rejects = [], []
    for index, raw in enumerate(rows):
        name = "the row"
        try:
            fields, values = FIELDS(raw), []
            for name, read in readers:
                value = fields.pop(name, _NULL)
                values.append(None if value == _NULL else read(value))
            name = "an unknown field"
            extra = (
                compact(msgspec.json.encode(fields, order="sorted")).decode() if fields else None
            )
        except _BAD_VALUE as error:
            rejects.append(Reject.of(index, raw, f"{name}: {error}"))
        else:
            good.append((*values, index, extra))
    schema = bronze_schema(entity)
    names = [*entity.fields, "_row", "_extra"]
    columns = zip(*good, strict=True) if good else [()] * len(names)
    arrays = {n: pa.array(c, schema.field(n).type) for n, c in zip(names, columns, strict=True)}
    return pa.Table.from_pydict(arrays), rejects


def _integer(raw: msgspec.Raw) -> int:
    number: int | float = _NUMBER(raw)
    if number != int(number) or not -(2**63) <= number < 2**63:
        raise ValueError("not a whole number of at most 64 bits")
    return int(number)


def _timestamp(raw: msgspec.Raw) -> int:
    text = _TEXT(raw)
    if not _TIMESTAMP_TEXT.fullmatch(text):
        raise ValueError("not an ISO 8601 date and time")
    moment = datetime.fromisoformat(text)
    return to_micros(moment if moment.tzinfo else moment.replace(tzinfo=UTC))


def _mixed(raw: msgspec.Raw) -> str:
    return _TEXT(raw) if bytes(raw).startswith(b'"') else compact(raw).decode()


_READERS: dict[Type, Callable[[msgspec.Raw], object]] = {
    Type.INTEGER: _integer,
    Type.FLOAT: msgspec.json.Decoder(float).decode,
    Type.BOOLEAN: msgspec.json.Decoder(bool).decode,
    Type.TEXT: _TEXT,
    Type.TIMESTAMP: _timestamp,
    Type.MIXED: _mixed,
}
