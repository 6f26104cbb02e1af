"""The fast path: Arrow parses the whole batch, or refuses it. It never guesses."""

import re
from functools import cache

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from schemas.decoding.columns import ARROW_TYPES, TIMESTAMP
from schemas.decoding.unknown import unknown_fields, unknown_names
from schemas.entity import Entity, Type

# Both paths accept the same timestamps. One with no zone is UTC.
TIMESTAMP_TEXT = (
    r"^[1-9]\d\d\d-\d\d-\d\d[T ]\d\d:\d\d:[0-5]\d(\.\d{1,6})?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)?$"
)
# Integers are read as doubles, since JSON writes 15 as 15.0 too. Beyond this they lose digits.
_EXACT_INTEGERS = 2**53
_READ_AS = ARROW_TYPES | {Type.INTEGER: pa.float64(), Type.TIMESTAMP: pa.string()}
_ONE_THREAD = pyarrow.json.ReadOptions(use_threads=False)


def parse_natively(entity: Entity, rows: list[msgspec.Raw]) -> pa.Table | None:
    """The entity's fields, `_row` and `_extra`; or None if any row needs a closer look."""
    lines = b"\n".join(rows)
    if numbers_and_arrays := _mixed_values(entity):
        lines = numbers_and_arrays.sub(rb'\1"\2"', lines)
    try:
        names = unknown_names(entity, rows)
        extra = unknown_fields(entity, rows, names) if names else pa.nulls(len(rows), pa.string())
        options = _options(entity, "ignore" if names else "error")
        # Arrow refuses empty input, so an empty batch reads one empty row and drops it.
        source = pa.BufferReader(lines or b"{}")
        table = pyarrow.json.read_json(source, _ONE_THREAD, options).slice(0, len(rows))
        columns = {name: _convert(table[name], type_) for name, type_ in entity.fields.items()}
        table.validate(full=True)  # UTF-8
    except (pa.ArrowException, ValueError, msgspec.MsgspecError, RecursionError):
        return None
    if len(table) != len(rows):
        return None
    return pa.Table.from_pydict(columns | {"_row": pa.arange(0, len(rows)), "_extra": extra})


@cache
def _options(entity: Entity, on_unknown_field: str) -> pyarrow.json.ParseOptions:
    schema = pa.schema({name: _READ_AS[type_] for name, type_ in entity.fields.items()})
    return pyarrow.json.ParseOptions(
        explicit_schema=schema, unexpected_field_behavior=on_unknown_field
    )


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
