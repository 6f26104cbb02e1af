"""Whether archive, audit and bronze agree, and mending bronze from the archive where not."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from loaders.archive import Archive
from loaders.archive.keys import key_of
from loaders.warehouse import AuditEntry, Census, Warehouse
from loaders.warehouse.bookkeeping import AUDIT_SCHEMA, audit_entry, audit_row
from schemas.batch import PARTITION, Header
from schemas.decoding import decode
from schemas.entity import Catalogue
from schemas.errors import DamagedError, F1StreamError
from schemas.versions import superseded

log = logging.getLogger(__name__)

_READS_AT_ONCE = 4
_RELOADS_AT_ONCE = 32
# Unlisting a damaged file can uncover batches to reload, so mending takes a few passes.
_REPAIR_PASSES = 3


class Remedy(Enum):
    NONE = "none"  # a warning: nothing depends on it
    RELOAD = "reload"
    DISCARD = "discard"
    FETCH_AGAIN = "fetch again"


@dataclass(frozen=True)
class Finding:
    message: str
    remedy: Remedy
    header: Header | None = None  # to reload
    batch_id: str | None = None  # to discard


@dataclass
class Verifier:
    archive: Archive
    warehouse: Warehouse
    catalogue: Catalogue
    fetch_again: Callable[[Header], str]  # tells the user how
    batches: int = 0  # in the archive, at the last look
    _with_rejects: list[AuditEntry] = field(default_factory=list)
    _intact: set[str] = field(default_factory=set)

    async def verify(self) -> list[Finding]:
        # In the order opposite to a batch's travel, so that what is loading now is never a stray.
        census = await self.warehouse.census()
        findings = [Finding(fault, Remedy.DISCARD) for fault in census.faults]
        try:
            audit = await asyncio.to_thread(self._read_audit)
        except F1StreamError:
            if not findings:
                raise
            return findings
        if sum(tally.batches for tally in await self.warehouse.tallies()) < len(audit):
            findings.append(Finding("load_audit has more rows than batches", Remedy.DISCARD))
        self.batches, self._with_rejects = 0, []
        known = set(audit["batch_id"].to_pylist())
        filed_under = audit["partition_key"].fill_null("")
        for partition in sorted(
            {*await self.archive.partitions(), *filed_under.unique().to_pylist()}
        ):
            rows = audit.filter(pc.equal(filed_under, partition))
            archived = (
                await self.archive.headers(partition) if PARTITION.fullmatch(partition) else []
            )
            damage = await self._damage(archived)
            findings += self._compare(archived, damage, rows.to_pylist(), census)
            known.update(header.batch_id for header in archived)
            self.batches += len(archived)
        for stray in sorted({*census.rows, *census.rejects} - known, key=str):
            message = f"bronze holds batch {stray}, which is neither audited nor archived"
            findings.append(Finding(message, Remedy.DISCARD, batch_id=stray))
        return findings

    async def repair(self) -> list[Finding]:
        """Returns what is still wrong."""
        findings = await self.verify()
        for _ in range(_REPAIR_PASSES):
            mendable = [f for f in findings if f.remedy in (Remedy.RELOAD, Remedy.DISCARD)]
            retried = await self._now_decodable()
            if not mendable and not retried:
                break
            for finding in mendable:
                log.info("Mending: %s.", finding.message)
            await self.warehouse.discard([f.batch_id for f in mendable if f.batch_id])
            headers = iter({*retried, *(f.header for f in mendable if f.header)})
            while some := list(islice(headers, _RELOADS_AT_ONCE)):
                await self.warehouse.reload([await self.archive.read(header) for header in some])
                await self.warehouse.tidy()
            findings = await self.verify()
        return findings

    def _read_audit(self) -> pa.Table:
        with self.warehouse.query(
            f"select {', '.join(AUDIT_SCHEMA.names)} from bronze.load_audit"
        ) as reader:
            return reader.read_all()

    async def _damage(self, headers: list[Header]) -> dict[str, str]:
        """What is wrong with each damaged object, by batch id."""
        damage = {}
        unchecked = (header for header in headers if header.batch_id not in self._intact)

        async def check() -> None:
            for header in unchecked:
                try:
                    await self.archive.read(header, unpacked=True)  # counts its rows too
                    self._intact.add(header.batch_id)
                except DamagedError as error:
                    damage[header.batch_id] = str(error)

        await asyncio.gather(*(check() for _ in range(_READS_AT_ONCE)))
        return damage

    def _compare(
        self,
        archived: list[Header],
        damage: dict[str, str],
        audit: list[dict[str, Any]],
        census: Census,
    ) -> Iterator[Finding]:
        entries = {row["batch_id"]: _entry_if_consistent(row) for row in audit}
        audited = [entry.header for entry in entries.values() if entry]
        headers = {header.batch_id: header for header in (*audited, *archived)}
        replaceable = superseded(headers.values())
        droppable = superseded(audited)
        for batch_id in sorted(entries.keys() - headers.keys(), key=str):
            message = f"load_audit has a row {batch_id} that describes no batch"
            yield Finding(message, Remedy.DISCARD, batch_id=batch_id)
        in_archive = {header.batch_id for header in archived}
        # A warehouse returns rows in any order, and two runs should read alike.
        for batch_id, header in sorted(headers.items(), key=lambda item: item[1].version):
            entry = entries.get(batch_id)
            lost = f"Archive object {key_of(header)} is missing, though it was loaded."
            if fault := damage.get(batch_id) if batch_id in in_archive else lost:
                if batch_id in replaceable:
                    yield Finding(f"{fault} Later snapshots cover it", Remedy.NONE)
                else:
                    yield Finding(f"{fault} {self.fetch_again(header)}", Remedy.FETCH_AGAIN)
            elif difference := _difference(header, entry, census, batch_id in droppable):
                yield Finding(f"{header}, batch {batch_id}, {difference}", Remedy.RELOAD, header)
            elif entry and entry.reject_count and batch_id not in droppable:
                self._with_rejects.append(entry)

    async def _now_decodable(self) -> list[Header]:
        """Batches with rejects that today's schemas would accept."""
        headers = []
        for entry in self._with_rejects:
            header = entry.header
            batch = await self.archive.read(header)
            entity = self.catalogue[header.entity]
            decoded = await asyncio.to_thread(decode, entity, batch, entry.loaded_at)
            if len(decoded.rejects) < entry.reject_count:
                log.info("Mending: %s has rejected rows that can now be read.", header)
                headers.append(header)
        return headers


def _entry_if_consistent(row: dict[str, Any]) -> AuditEntry | None:
    """An audit row's id and archive key follow from its other fields, so tampering shows."""
    try:
        entry = audit_entry(row)
        return entry if audit_row(entry) == row and entry.reject_count >= 0 else None
    except ValueError, TypeError, AttributeError:
        return None


def _difference(
    header: Header, entry: AuditEntry | None, census: Census, may_be_dropped: bool
) -> str | None:
    if entry is None or entry.header != header:
        return "is archived, but its row in load_audit is missing or altered"
    rows, rejects = census.rows.get(header.batch_id, 0), census.rejects.get(header.batch_id, 0)
    expected = header.row_count - entry.reject_count
    if rows != expected and not (rows == 0 and may_be_dropped):
        return f"has {rows:,} rows in bronze, not {expected:,}"
    if rejects != entry.reject_count:
        return f"has {rejects:,} rows in bronze.rejects, not {entry.reject_count:,}"
    return None
