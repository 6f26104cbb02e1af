"""Tables for a terminal, in which text from data stays text."""

import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import IO

from rich.cells import cell_len

from stream.logs import printable


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], file: IO[str] | None = None
) -> None:
    """Never squeezed to fit: a wrapped line is still right, and a clipped number is not.

    Not rich's Table, which takes a tenth of a millisecond a cell.
    """
    values = list(rows)
    padded = []
    for index, name in enumerate(columns):
        cells = [_text(name), *(_text(row[index]) for row in values)]
        is_number = any(type(row[index]) in (int, float, Decimal) for row in values)
        width = max(map(cell_len, cells))
        cells.insert(1, "-" * width)
        fills = (" " * (width - cell_len(cell)) for cell in cells)
        padded.append([f + c if is_number else c + f for c, f in zip(cells, fills, strict=True)])
    for line in zip(*padded, strict=True):
        print("  ".join(line).rstrip(), file=file or sys.stdout)


def _text(value: object) -> str:
    if isinstance(value, datetime):
        value = value.isoformat(" ").replace("+00:00", "Z")
    return "" if value is None else printable(str(value)).replace("\n", r"\n").replace("\t", r"\t")
