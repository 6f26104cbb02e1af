"""Batches into bronze: write the files, then audit the batches and list the files in one commit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import pyarrow as pa

from loaders.warehouse import AuditEntry
from loaders.warehouse.bookkeeping import REJECTS_SCHEMA, reject_rows
from loaders.warehouse.local import audit, datafiles
from loaders.warehouse.local.datafiles import DataFile
from loaders.warehouse.local.ledger import Ledger
from schemas.batch import Batch, Kind
from schemas.decoding import decode
from schemas.entity import Catalogue

REJECTS = "bronze.rejects"
_DELTAS_A_FILE = 100


@dataclass(frozen=True)
class _Staged:
    entry: AuditEntry
    rows_file: DataFile | None
    rejects_file: DataFile | None


def load(ledger: Ledger, catalogue: Catalogue, batches: Sequence[Batch], now: datetime) -> None:
    while fresh := _not_audited(ledger, batches):
        ledger.create()
        staged = [
            one for group in _by_file(fresh) for one in _stage(ledger.folder, catalogue, group, now)
        ]
        files = {file for one in staged for file in (one.rows_file, one.rejects_file) if file}
        with ledger.writing() as db:
            if not any(audit.is_audited(db, one.entry.header.batch_id) for one in staged):
                datafiles.enlist(db, ledger.folder, files)
                for one in staged:
                    audit.add(db, one.entry, _path(one.rows_file), _path(one.rejects_file))
                return
        # Another writer loaded some of them meanwhile. Go again with the rest.
        for file in files:
            (ledger.folder / file.path).unlink()


def _not_audited(ledger: Ledger, batches: Sequence[Batch]) -> list[Batch]:
    distinct = {batch.header.batch_id: batch for batch in batches}
    with ledger.reading() as db:
        return [batch for batch_id, batch in distinct.items() if not audit.is_audited(db, batch_id)]


def _by_file(batches: list[Batch]) -> Iterator[list[Batch]]:
    """A snapshot has a file to itself, so that replacing it rewrites nothing. Deltas share."""
    deltas: dict[tuple[str, str], list[Batch]] = defaultdict(list)
    for batch in batches:
        if batch.header.kind is Kind.SNAPSHOT:
            yield [batch]
        else:
            deltas[batch.header.entity, batch.header.partition].append(batch)
    for lane in deltas.values():
        for start in range(0, len(lane), _DELTAS_A_FILE):
            yield lane[start : start + _DELTAS_A_FILE]


def _stage(
    folder: Path, catalogue: Catalogue, batches: list[Batch], now: datetime
) -> Iterator[_Staged]:
    first = batches[0].header
    decoded = [decode(catalogue[first.entity], batch, now) for batch in batches]
    rows_file = None
    if table := pa.concat_tables([one.table for one in decoded]):
        tier = 0 if first.kind is Kind.DELTA else None
        relation = f"bronze.{first.entity}"
        rows_file = datafiles.create_from(folder, relation, first.partition, table, tier)
    for one in decoded:
        rejects_file = None
        if one.rejects:
            rejects = pa.Table.from_pylist(
                reject_rows(one.header, one.rejects, now), REJECTS_SCHEMA
            )
            rejects_file = datafiles.create_from(folder, REJECTS, first.partition, rejects)
        entry = AuditEntry(one.header, len(one.rejects), now)
        yield _Staged(entry, rows_file if one.table else None, rejects_file)


def _path(file: DataFile | None) -> str | None:
    return file.path if file else None
