"""The audit, as the ledger keeps it."""

import sqlite3
from collections.abc import Sequence
from datetime import datetime

import pyarrow as pa

from loaders.warehouse import AuditEntry
from loaders.warehouse.bookkeeping import AUDIT_SCHEMA, audit_entry, audit_row
from loaders.warehouse.local import datafiles
from loaders.warehouse.local.ledger import Ledger, get_state, set_state
from schemas.window import from_micros, to_micros

RELATION = "bronze.load_audit"
# DuckDB cannot read SQLite, so each reader copies the audit's newest rows. Older ones are also
# kept as Parquet, in files of this many rows, which bounds that copy.
SEGMENT_ROWS = 5_000
_EXPORTED_THROUGH = "audit_exported_through"
_COLUMNS = ", ".join(AUDIT_SCHEMA.names)
TIME_COLUMNS = [field.name for field in AUDIT_SCHEMA if pa.types.is_timestamp(field.type)]


def is_audited(db: sqlite3.Connection, batch_id: str) -> bool:
    return db.execute("select 1 from audit where batch_id = ?", (batch_id,)).fetchone() is not None


def add(
    db: sqlite3.Connection, entry: AuditEntry, rows_file: str | None, rejects_file: str | None
) -> None:
    row = audit_row(entry) | {"rows_file": rows_file, "rejects_file": rejects_file}
    values = [to_micros(v) if isinstance(v, datetime) else v for v in row.values()]
    db.execute(f"insert into audit ({', '.join(row)}) values ({', '.join('?' * len(row))})", values)


def remove(db: sqlite3.Connection, batch_ids: Sequence[str], now: datetime) -> None:
    db.executemany("delete from audit where batch_id = ?", [(one,) for one in batch_ids])
    forget_exports(db, now)


def entry_of(row: sqlite3.Row) -> AuditEntry:
    times = {name: from_micros(row[name]) for name in TIME_COLUMNS if row[name] is not None}
    return audit_entry(dict(row) | times)


def newest_as_json(db: sqlite3.Connection) -> str:
    """The rows that no Parquet file holds yet."""
    pairs = ", ".join(f"'{name}', {name}" for name in AUDIT_SCHEMA.names)
    sql = f"select json_group_array(json_object({pairs})) from audit where seq > ?"
    return str(db.execute(sql, (get_state(db, _EXPORTED_THROUGH, 0),)).fetchone()[0])


def export_segments(ledger: Ledger) -> None:
    while True:
        with ledger.reading() as db:
            through = get_state(db, _EXPORTED_THROUGH, 0)
            if (
                db.execute("select max(seq) from audit").fetchone()[0] or 0
            ) < through + SEGMENT_ROWS:
                return
        with ledger.writing() as db:
            rows = db.execute(
                f"select seq, {_COLUMNS} from audit where seq > ? order by seq limit ?",
                (get_state(db, _EXPORTED_THROUGH, 0), SEGMENT_ROWS),
            ).fetchall()
            if rows:
                table = pa.Table.from_pylist([dict(row) for row in rows], AUDIT_SCHEMA)
                segment = datafiles.create_from(ledger.folder, RELATION, "", table)
                datafiles.enlist(db, ledger.folder, [segment])
                set_state(db, _EXPORTED_THROUGH, rows[-1]["seq"])


def forget_exports(db: sqlite3.Connection, now: datetime) -> None:
    datafiles.retire(db, datafiles.listed(db, "relation = ?", RELATION), now)
    set_state(db, _EXPORTED_THROUGH, 0)
