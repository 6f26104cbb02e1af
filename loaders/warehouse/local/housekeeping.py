"""Dropping superseded batches and merging small files. No query's result depends on either."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from loaders.warehouse.local import audit, datafiles
from loaders.warehouse.local.datafiles import DataFile
from loaders.warehouse.local.ledger import Ledger
from schemas.versions import superseded

# This many files of one tier become one of the next, so a race's thousands of deltas stay in
# about a dozen files, and each row is rewritten only a handful of times.
FAN_IN = 5
_FULL_FILE_ROWS = 30_000


def drop_superseded(ledger: Ledger, entity: str, partition: str, now: datetime) -> None:
    # Only what is no newer than the newest snapshot can be covered: in a steady tail, nothing.
    rows = ledger.select(
        """
        with snapshots as (
            select * from audit where entity = ?1 and partition_key = ?2 and kind = 'snapshot'
        )
        select * from snapshots
        union
        select * from audit
        where entity = ?1 and partition_key = ?2 and rows_file is not null
            and fetched_at <= (select max(fetched_at) from snapshots)
        """,
        entity,
        partition,
    )
    covered = superseded(audit.entry_of(row).header for row in rows)
    stored = {row["batch_id"]: row["rows_file"] for row in rows if row["rows_file"]}
    drop_rows(ledger, {batch: file for batch, file in stored.items() if batch in covered}, now)


def drop_rows(ledger: Ledger, file_of_batch: dict[str, str], now: datetime) -> None:
    by_file: dict[str, set[str]] = defaultdict(set)
    for batch_id, path in file_of_batch.items():
        by_file[path].add(batch_id)
    for path, batch_ids in by_file.items():
        with ledger.reading() as db:
            files = datafiles.listed(db, "path = ?", path)
        for file in files:
            _rewrite(ledger, [file], batch_ids, file.tier, now)


def merge_small_files(ledger: Ledger, entity: str, partition: str, now: datetime) -> None:
    while True:
        with ledger.reading() as db:
            small = datafiles.listed(
                db,
                "relation = ? and partition_key = ? and tier is not null and row_count < ?",
                f"bronze.{entity}",
                partition,
                _FULL_FILE_ROWS,
            )
        peers: dict[tuple[int, str], list[DataFile]] = defaultdict(list)
        for file in small:
            peers[file.tier or 0, file.shape].append(file)
        ready = [(tier, files) for (tier, _), files in peers.items() if len(files) >= FAN_IN]
        if not ready or not _rewrite(ledger, ready[0][1][:FAN_IN], (), ready[0][0] + 1, now):
            return


def _rewrite(
    ledger: Ledger,
    sources: Sequence[DataFile],
    without: Collection[str],
    tier: int | None,
    now: datetime,
) -> bool:
    """Replaces files by one, less some batches. False if they are damaged or already replaced."""
    paths = [file.path for file in sources]
    in_sources = f"in ({', '.join('?' * len(paths))})"
    merged = None
    held = ledger.select(f"select batch_id from audit where rows_file {in_sources}", *paths)
    if any(batch_id not in without for (batch_id,) in held):
        tables = [datafiles.read_intact(ledger.folder, file) for file in sources]
        if any(table is None for table in tables):
            return False  # for `verify` to report
        table = pa.concat_tables(tables)
        if without:
            table = table.filter(pc.invert(pc.is_in(table["_batch_id"], pa.array([*without]))))
        relation, partition = sources[0].relation, sources[0].partition_key
        merged = datafiles.create_from(ledger.folder, relation, partition, table, tier)
    with ledger.writing() as db:
        if len(datafiles.listed(db, f"path {in_sources}", *paths)) == len(paths):
            datafiles.retire(db, sources, now)
            datafiles.enlist(db, ledger.folder, [merged] if merged else [])
            db.executemany(
                "update audit set rows_file = null where batch_id = ?", [(b,) for b in without]
            )
            db.execute(
                f"update audit set rows_file = ? where rows_file {in_sources}",
                [merged and merged.path, *paths],
            )
            return True
    if merged:
        (ledger.folder / merged.path).unlink()
    return False
