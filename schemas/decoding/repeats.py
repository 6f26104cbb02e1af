"""Telemetry repeats itself: 45,000 rows hold nine gears. So each distinct member is parsed once.

Rows are cut at every comma. The caller's JSON parser then proves the cuts right: if each piece
is a whole member, no comma was inside a string, an array or an object.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.csv

_PIECES = pa.dictionary(pa.int32(), pa.binary())
_AT_EVERY_COMMA = pyarrow.csv.ParseOptions(quote_char=False, ignore_empty_lines=False)


@dataclass(frozen=True)
class Members:
    name: str
    lines: bytes  # a JSON object for each distinct member
    count: int
    indices: pa.Array  # each row's line


def distinct_members(lines: bytes, names: Sequence[str]) -> Iterator[Members]:
    """Raises ArrowInvalid unless every line has as many pieces as there are names."""
    table = pyarrow.csv.read_csv(
        pa.BufferReader(lines),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(lines), column_names=names),
        _AT_EVERY_COMMA,
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, _PIECES), null_values=[]),
    )
    for name in names:
        pieces = table[name].combine_chunks()
        opening = b"" if name == names[0] else b"{"
        closing = b"" if name == names[-1] else b"}"
        objects = opening + (closing + b"\n" + opening).join(pieces.dictionary.tolist()) + closing
        yield Members(name, objects, len(pieces.dictionary), pieces.indices)
