"""Tables for a terminal, in which text from data stays text."""

import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import IO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from stream.logs import printable

_UNLIMITED = 100_000


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], file: IO[str] | None = None
) -> None:
    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(columns):
        is_number = any(isinstance(row[index], int | float | Decimal) for row in rows)
        table.add_column(Text(printable(name)), justify="right" if is_number else "left")
    for row in rows:
        table.add_row(*map(_cell, row))
    # Never squeezed to fit: a wrapped line is still right, and a clipped number is not.
    Console(file=file or sys.stdout, width=_UNLIMITED).print(table)


def _cell(value: object) -> Text:
    if isinstance(value, datetime):
        value = value.isoformat(" ").replace("+00:00", "Z")
    return Text("" if value is None else printable(str(value)))
