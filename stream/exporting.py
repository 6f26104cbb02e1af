"""A query's result in each output format, a chunk at a time."""

import io
import json
import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from loaders.files import durably
from schemas.errors import F1StreamError

log = logging.getLogger(__name__)

TABLE_ROWS = 1_000
# What a spreadsheet would run as a formula, unless it is simply a number.
_FORMULA = r"^[\s]*[=+\-@]|^[\t\r]"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def export(reader: pa.RecordBatchReader, output_format: str, out: Path | None) -> None:
    """To standard output, or to a file that appears only when it is whole."""
    write = _WRITERS[output_format]
    try:
        if out is None:
            write(reader, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        else:
            with durably(out.absolute()) as scratch, scratch.open("wb") as file:
                write(reader, file)
    except (pa.ArrowException, OverflowError) as error:
        raise F1StreamError(f"The query failed part of the way through: {error}") from error


def _table(reader: pa.RecordBatchReader, file: BinaryIO) -> None:
    from stream.tables import print_table

    rows: list[tuple[object, ...]] = []
    for chunk in reader:
        rows += zip(*(c.to_pylist() for c in chunk.slice(0, TABLE_ROWS + 1).columns), strict=True)
        if len(rows) > TABLE_ROWS:
            log.warning("Showing the first %d rows. --format csv gives them all.", TABLE_ROWS)
            break
    text = io.TextIOWrapper(file, encoding="utf-8")
    print_table(reader.schema.names, rows[:TABLE_ROWS], text)
    text.detach()


def _json(reader: pa.RecordBatchReader, file: BinaryIO) -> None:
    if repeated := [n for n in reader.schema.names if reader.schema.names.count(n) > 1]:
        raise F1StreamError(f"Two columns are named {repeated[0]!r}. Rename one with AS.")
    encode = msgspec.json.Encoder(decimal_format="number", enc_hook=str).encode
    separator = b""
    file.write(b"[")
    for chunk in filter(len, reader):
        file.write(separator + encode(chunk.to_pylist())[1:-1])
        separator = b","
    file.write(b"]\n")


def _csv(reader: pa.RecordBatchReader, file: BinaryIO) -> None:
    names = _as_text(pa.array(reader.schema.names, pa.string())).to_pylist()
    file.write(",".join('"' + name.replace('"', '""') + '"' for name in names).encode() + b"\n")
    for chunk in reader:
        safe = pa.RecordBatch.from_arrays([_as_text(column) for column in chunk.columns], names)
        pyarrow.csv.write_csv(safe, file, pyarrow.csv.WriteOptions(include_header=False))


def _as_text(column: pa.Array) -> pa.Array:
    """Puts an apostrophe before text that looks like a formula, as spreadsheets expect."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_nested(column.type) or pa.types.is_interval(column.type):
        values = (None if v is None else json.dumps(v, default=str) for v in column.to_pylist())
        return pa.array(values, pa.string())
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return column
    risky = pc.and_not(
        pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, _NUMBER)
    )
    return pc.if_else(risky, pc.utf8_replace_slice(column, 0, 0, "'"), column)


def _parquet(reader: pa.RecordBatchReader, file: BinaryIO) -> None:
    with pq.ParquetWriter(file, reader.schema, compression="zstd") as writer:
        for chunk in reader:
            writer.write_batch(chunk)


_WRITERS: dict[str, Callable[[pa.RecordBatchReader, BinaryIO], None]] = {
    "table": _table,
    "csv": _csv,
    "json": _json,
    "parquet": _parquet,
}
