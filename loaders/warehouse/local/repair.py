"""Counting what the files really hold, and removing what should not be there."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from loaders.warehouse import Census
from loaders.warehouse.local import audit, datafiles
from loaders.warehouse.local.housekeeping import drop_rows
from loaders.warehouse.local.leases import lease
from loaders.warehouse.local.ledger import Ledger
from loaders.warehouse.local.loading import REJECTS


def take_census(ledger: Ledger) -> Census:
    rows: Counter[str] = Counter()
    rejects: Counter[str] = Counter()
    faults = []
    with lease(ledger):
        for file in _bronze_files(ledger):
            counts = _count_batches(ledger, file)
            if counts is None:
                faults.append(f"{file.path}, a file of {file.relation}, is missing or altered")
            else:
                (rejects if file.relation == REJECTS else rows).update(counts)
    return Census(rows, rejects, faults)


def discard(ledger: Ledger, batch_ids: Sequence[str], now: datetime) -> None:
    """Also unlists damaged files. The next census then lacks their batches, to be reloaded."""
    unwanted = set(batch_ids)
    for file in _bronze_files(ledger):
        counts = _count_batches(ledger, file)
        if counts is None or (counts.keys() <= unwanted and file.relation != audit.RELATION):
            with ledger.writing() as db:
                datafiles.retire(db, [file], now)
                db.execute("update audit set rows_file = null where rows_file = ?", (file.path,))
        elif file.relation != audit.RELATION:
            drop_rows(ledger, dict.fromkeys(unwanted & counts.keys(), file.path), now)
    with ledger.writing() as db:
        audit.remove(db, batch_ids, now)


def _bronze_files(ledger: Ledger) -> list[datafiles.DataFile]:
    with ledger.reading() as db:
        return datafiles.listed(db, "relation like 'bronze.%'")


def _count_batches(ledger: Ledger, file: datafiles.DataFile) -> dict[str, int] | None:
    column = "batch_id" if file.relation in (REJECTS, audit.RELATION) else "_batch_id"
    table = datafiles.read_intact(ledger.folder, file, [column])
    if table is None:
        return None
    if file.relation == audit.RELATION:
        return {}
    return {one["values"]: one["counts"] for one in table[column].value_counts().to_pylist()}
