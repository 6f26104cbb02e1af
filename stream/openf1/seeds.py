"""The two files that users fill in, read as spreadsheets save them and written out for dbt."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from schemas.errors import F1StreamError

LARGEST_SEED_BYTES = 1_000_000
_HEADER_WITHIN_LINES = 50
_DELIMITERS = ",;\t|"
_BLANKS = {"", "-", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "#n/a", "null", "none", "nan"}
_PLAIN_NUMBER = re.compile(r"\+?([0-9]{1,9})(?:[.,]0{0,2})?")
_GROUPED_NUMBER = re.compile(r"([1-9][0-9]{0,2})([., '\N{RIGHT SINGLE QUOTATION MARK}])([0-9]{3})")
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u200e\u200f\u2060\ufeff]")
_COMPOUND = re.compile(r"C?[ -]?([0-9])(?:[.,]0+)?", re.IGNORECASE)


def _whole_number(cell: str) -> str:
    if plain := _PLAIN_NUMBER.fullmatch(cell):
        return str(int(plain[1]))
    if grouped := _GROUPED_NUMBER.fullmatch(re.sub(r"[.,]00?$", "", cell)):
        thousands, separator, units = grouped.groups()
        if units == "000" and separator in ".,":
            raise ValueError(f"could mean {thousands} or {thousands}000. Write digits only")
        return thousands + units
    raise ValueError("is not a whole number. Write digits only")


def _compound(cell: str) -> str:
    if found := _COMPOUND.fullmatch(cell):
        return f"C{found[1]}"
    raise ValueError("is not a compound. Write C and one digit, such as C3")


def _label(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.strip(" .")).lower()


@dataclass(frozen=True)
class Column:
    name: str
    clean: Callable[[str], str]  # raises ValueError with what is wrong and how to mend it
    required: bool = False
    unique: bool = False


SEEDS = {
    "events.csv": (
        Column("session_key", _whole_number, required=True),
        Column("driver_number", _whole_number),
        Column("lap_number", _whole_number),
        Column("event_type", _label, required=True),
        Column("description", str),
    ),
    "tyre_allocations.csv": (
        Column("meeting_key", _whole_number, required=True, unique=True),
        Column("hard", _compound),
        Column("medium", _compound),
        Column("soft", _compound),
    ),
}


def read_seed(path: Path) -> str:
    """The file as plain CSV with the seed's own columns. Raises `F1StreamError` on any doubt."""
    columns = SEEDS[path.name]
    clean = io.StringIO()
    writer = csv.DictWriter(clean, [column.name for column in columns], lineterminator="\n")
    writer.writeheader()
    first_seen: dict[str, int] = {}
    for line, cells in _records(path, _lines(path), [column.name for column in columns]):
        row = {}
        for column in columns:
            cell = cells.get(column.name, "")
            try:
                row[column.name] = value = _value(column, cell)
                if column.unique and first_seen.setdefault(value, line) != line:
                    raise ValueError(f"is also on line {first_seen[value]}. Keep one of the two")
            except ValueError as error:
                raise F1StreamError(
                    f"{path}, line {line}: {column.name} {cell[:60]!r} {error}."
                ) from error
        writer.writerow(row)
    return clean.getvalue()


def _value(column: Column, cell: str) -> str:
    if column.clean is not str:  # free text keeps its symbols
        cell = unicodedata.normalize("NFKC", cell)  # full-width digits, for one
    value = "" if cell.lower() in _BLANKS else column.clean(cell)
    if column.required and not value:
        raise ValueError("is needed. Fill it in, or delete the line")
    return value


def _lines(path: Path) -> list[str]:
    if path.stat().st_size > LARGEST_SEED_BYTES:
        raise F1StreamError(f"{path} is over {LARGEST_SEED_BYTES:,} bytes. Remove some rows.")
    try:
        with path.open(encoding="utf-8-sig") as file:
            return list(file)
    except UnicodeDecodeError as error:
        raise F1StreamError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error


def _records(
    path: Path, lines: list[str], names: list[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row under the header, by column name, with the line on which it starts."""
    if not any(line.strip() for line in lines):
        return
    header_line, delimiter, header = _find_header(path, lines, names)
    reader = csv.reader(lines[header_line:], delimiter=delimiter, skipinitialspace=True)
    line = header_line + 1
    try:
        for raw in reader:
            cells = [_tidy(cell) for cell in raw]
            is_filler = not any(cells) or cells[0].startswith("# ")
            if not is_filler and [_label(cell) for cell in cells] != header:
                _check_shape(raw, header, delimiter)
                yield line, dict(zip(header, cells, strict=False))
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise F1StreamError(f"{path}, line {line}: {error}.") from error


def _check_shape(cells: list[str], header: list[str], delimiter: str) -> None:
    for cell, name in zip(cells, header + [""] * len(cells), strict=False):
        if cell.strip() and not name:
            raise csv.Error(
                f"{cell[:60]!r} is under no heading. "
                f"Put double quotes around text that holds {delimiter!r}, or name the column"
            )
        if re.search(rf"\n\s*[0-9]+{re.escape(delimiter)}", cell):
            raise csv.Error("a double quote here swallows the rows after it. Close it")


def _find_header(path: Path, lines: list[str], names: list[str]) -> tuple[int, str, list[str]]:
    """The line that names the most columns, since a title or notes may stand above it."""
    candidates = [
        (number, delimiter, [_label(_tidy(cell).strip('"')) for cell in line.split(delimiter)])
        for number, line in enumerate(lines[:_HEADER_WITHIN_LINES], start=1)
        for delimiter in _DELIMITERS
    ]
    number, delimiter, header = max(candidates, key=lambda found: len({*found[2]} & {*names}))
    expected = f"The header should be: {','.join(names)}"
    if not {*header} & {*names}:
        raise F1StreamError(f"{path} has no header. {expected}")
    for name in names:
        if (count := header.count(name)) != 1:
            fault = "is missing" if count == 0 else "is there more than once"
            raise F1StreamError(f"{path}, line {number}: the column {name} {fault}. {expected}")
    return number, delimiter, header


def _tidy(cell: str) -> str:
    """Without odd spaces, invisible marks, or the `="..."` that makes a spreadsheet keep text."""
    text = " ".join(_INVISIBLE.sub("", cell).split())
    return re.sub(r'^="(.*)"$|^\'([0-9]+)$', r"\1\2", text)
