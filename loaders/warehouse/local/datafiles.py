"""Parquet files: written once, listed in the ledger, and deleted only when no reader needs them."""

import hashlib
import sqlite3
import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import astuple, dataclass, fields
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq

from loaders.files import durably
from loaders.warehouse.local.leases import oldest_lease
from loaders.warehouse.local.ledger import Ledger
from schemas.errors import TransientError
from schemas.window import to_micros

GRACE = timedelta(minutes=1)
_ORPHAN_AGE = timedelta(days=1)


@dataclass(frozen=True)
class DataFile:
    path: str
    relation: str  # such as bronze.laps
    partition_key: str
    shape: str  # equal for files with the same columns
    row_count: int
    sha256: str
    tier: int | None  # how many merges made it; None if it is never merged


def shape_of(schema: pa.Schema) -> str:
    columns = ",".join(f"{field.name} {field.type}" for field in schema)
    return hashlib.sha256(columns.encode()).hexdigest()[:16]


def create(
    folder: Path,
    relation: str,
    partition: str,
    write: Callable[[Path], object],
    tier: int | None = None,
) -> DataFile:
    """A durable file that no reader sees until it is enlisted."""
    folders = "/".join(quote(name, safe="") for name in relation.split(".", 1))
    path = f"tables/{folders}/{uuid.uuid4().hex}.parquet"
    with durably(folder / path) as scratch:
        write(scratch)
        with pq.ParquetFile(scratch) as written:
            shape, rows = shape_of(written.schema_arrow), written.metadata.num_rows
        digest = sha256_of(scratch)
    return DataFile(path, relation, partition, shape, rows, digest, tier)


def create_from(
    folder: Path, relation: str, partition: str, table: pa.Table, tier: int | None = None
) -> DataFile:
    def write(path: Path) -> None:
        pq.write_table(
            table,
            path,
            compression="zstd",
            compression_level=1,
            use_dictionary=[name for name in table.column_names if name != "_row"],
            column_encoding={"_row": "DELTA_BINARY_PACKED"},
        )

    return create(folder, relation, partition, write, tier)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_intact(folder: Path, file: DataFile, columns: list[str] | None = None) -> pa.Table | None:
    """None if the file is gone or is not what was written."""
    try:
        data = (folder / file.path).read_bytes()
    except FileNotFoundError:
        return None
    if hashlib.sha256(data).hexdigest() != file.sha256:
        return None
    return pq.ParquetFile(pa.BufferReader(data)).read(columns, use_threads=False)


def listed(db: sqlite3.Connection, where: str = "true", *parameters: object) -> list[DataFile]:
    columns = ", ".join(field.name for field in fields(DataFile))
    rows = db.execute(f"select {columns} from files where {where} order by rowid", parameters)
    return [DataFile(*row) for row in rows]


def enlist(db: sqlite3.Connection, folder: Path, files: Iterable[DataFile]) -> None:
    for file in files:
        if not (folder / file.path).exists():  # this process slept for longer than _ORPHAN_AGE
            raise TransientError("A file was swept away before it could be listed.")
        db.execute("insert into files values (?, ?, ?, ?, ?, ?, ?)", astuple(file))


def retire(db: sqlite3.Connection, files: Iterable[DataFile], now: datetime) -> None:
    for file in files:
        db.execute("delete from files where path = ?", (file.path,))
        db.execute("insert into retired values (null, ?, ?)", (file.path, to_micros(now)))


def delete_retired(ledger: Ledger, now: datetime) -> None:
    """Deletes the files that were retired a while ago, and before every open reader began."""
    [(first, last)] = ledger.select(
        "select (select min(seq) from retired), "
        "(select seq from retired where retired_at < ? order by retired_at desc, seq desc limit 1)",
        to_micros(now - GRACE),
    )
    if last is None or (last := min(last, oldest_lease(ledger.folder, default=last))) < first:
        return
    for (path,) in ledger.select("select path from retired where seq <= ?", last):
        (ledger.folder / path).unlink(missing_ok=True)
    with ledger.writing() as db:
        db.execute("delete from retired where seq <= ?", (last,))


def delete_orphans(ledger: Ledger) -> None:
    """Deletes what killed writers left: old files that the ledger has never listed."""
    cutoff = time.time() - _ORPHAN_AGE.total_seconds()  # the file system's clock, not ours
    with ledger.writing() as db:
        known = {p for (p,) in db.execute("select path from files union select path from retired")}
        for path in ledger.folder.glob("tables/*/*/*"):
            if path.relative_to(ledger.folder).as_posix() not in known:
                with suppress(FileNotFoundError):
                    if path.stat().st_mtime < cutoff:
                        path.unlink()
