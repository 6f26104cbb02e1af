"""The fast path: Arrow parses the whole batch, or refuses it. It never guesses."""

import re
from collections.abc import Mapping
from functools import cache

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from schemas.decoding.columns import ARROW_TYPES, TIMESTAMP
from schemas.decoding.repeats import distinct_members
from schemas.decoding.unknown import FIELDS, unknown_fields, unknown_names
from schemas.entity import Entity, Type

# Both paths accept the same timestamps. One with no zone is UTC.
TIMESTAMP_TEXT = (
    r"^[1-9]\d\d\d-\d\d-\d\d[T ]\d\d:\d\d:[0-5]\d(\.\d{1,6})?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)?$"
)
# Integers are read as doubles, since JSON writes 15 as 15.0 too. Beyond this they lose digits.
_EXACT_INTEGERS = 2**53
_READ_AS = ARROW_TYPES | {Type.INTEGER: pa.float64(), Type.TIMESTAMP: pa.string()}
_ONE_THREAD = pyarrow.json.ReadOptions(use_threads=False)
_MANY_ROWS = 2_000
_REFUSALS = (pa.ArrowException, ValueError, msgspec.MsgspecError, RecursionError)

Columns = dict[str, pa.Array | pa.ChunkedArray]


def parse_natively(entity: Entity, rows: list[msgspec.Raw]) -> pa.Table | None:
    """The entity's fields, `_row` and `_extra`; or None if any row needs a closer look."""
    lines = b"\n".join(rows)
    if numbers_and_arrays := _mixed_values(entity):
        lines = numbers_and_arrays.sub(rb'\1"\2"', lines)
    try:
        extra = pa.nulls(len(rows), pa.string())
        if names := unknown_names(entity, rows):
            extra = unknown_fields(entity, rows, names)
            columns = _read(lines, len(rows), entity.fields, on_other_fields="ignore")
        else:
            columns = _read_alike(entity, rows, lines) or _read(lines, len(rows), entity.fields)
    except _REFUSALS:
        return None
    return pa.Table.from_pydict(columns | {"_row": pa.arange(0, len(rows)), "_extra": extra})


def _read_alike(entity: Entity, rows: list[msgspec.Raw], lines: bytes) -> Columns | None:
    """Twice as fast as `_read`, for many flat rows that have the same fields in the same order."""
    if len(rows) < _MANY_ROWS or not (names := [*FIELDS(rows[0])]):
        return None
    columns = {name: pa.nulls(len(rows), ARROW_TYPES[t]) for name, t in entity.fields.items()}
    try:
        for members in distinct_members(lines, names):
            name = members.name
            values = _read(members.lines, members.count, {name: entity.fields[name]})[name]
            columns[name] = values.take(members.indices)
    except _REFUSALS:
        return None
    return columns if all(len(column) == len(rows) for column in columns.values()) else None


def _read(
    lines: bytes, count: int, fields: Mapping[str, Type], on_other_fields: str = "error"
) -> Columns:
    options = _options(tuple(fields.items()), on_other_fields)
    # Arrow refuses empty input, so an empty batch reads one empty row and drops it.
    table = pyarrow.json.read_json(pa.BufferReader(lines or b"{}"), _ONE_THREAD, options)
    if len(table) != max(count, 1):
        raise ValueError("not an object a line")
    table.validate(full=True)  # UTF-8
    return {name: _convert(table[name][:count], type_) for name, type_ in fields.items()}


@cache
def _options(fields: tuple[tuple[str, Type], ...], on_others: str) -> pyarrow.json.ParseOptions:
    schema = pa.schema({name: _READ_AS[type_] for name, type_ in fields})
    return pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior=on_others)


@cache
def _mixed_values(entity: Entity) -> re.Pattern[bytes] | None:
    """Finds the values to put in quotes, because Arrow wants one type a column.

    It cannot match inside a string, where the quote after the field's name would be escaped.
    """
    names = "|".join(name for name, type_ in entity.fields.items() if type_ is Type.MIXED)
    pattern = rf'([{{,] ?"(?:{names})": ?)(-?\d[\d.eE+-]*|\[[\dnul,.eE+-]*\])'
    return re.compile(pattern.encode()) if names else None


def _convert(column: pa.ChunkedArray, type_: Type) -> pa.ChunkedArray:
    if type_ is Type.INTEGER:
        if any(abs(edge.as_py() or 0) >= _EXACT_INTEGERS for edge in pc.min_max(column).values()):
            raise ValueError("too large for a double")
        return column.cast(pa.int64())  # refuses a fraction
    if type_ is Type.TIMESTAMP:
        return _timestamps(column)
    if type_ is Type.FLOAT and pc.any(pc.is_inf(column)).as_py():
        raise ValueError("too large for a double")
    return column


def _timestamps(column: pa.ChunkedArray) -> pa.Array:
    # Cars share their sample times, so there are few distinct values to check and parse.
    coded = pc.dictionary_encode(column.combine_chunks())
    text = coded.dictionary
    if not pc.all(pc.match_substring_regex(text, TIMESTAMP_TEXT), min_count=0).as_py():
        raise ValueError("not a timestamp")
    zoned = pc.replace_substring_regex(text, r"([T ][\d:.]+)$", r"\1Z")
    return zoned.cast(TIMESTAMP).take(coded.indices)
