"""Reading the audit, counting bronze against it, and taking batches out of both."""

import asyncio
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from loaders.warehouse import AuditEntry, Census, Tally
from loaders.warehouse.bigquery.errors import MissingError
from loaders.warehouse.bigquery.fencing import Fencer
from loaders.warehouse.bigquery.ledger import EVENTS, REJECTS, LaneKey
from loaders.warehouse.bigquery.loader import all_of
from loaders.warehouse.bigquery.sql import Sql
from loaders.warehouse.bookkeeping import audit_entry
from schemas.entity import Catalogue

# A row that someone else inserted may name no batch. It is counted and removed as 'null'.
_ROW_BATCH = "IFNULL(_batch_id, 'null')"


@dataclass(frozen=True)
class Auditor:
    sql: Sql
    fencer: Fencer
    catalogue: Catalogue

    async def entries(self, partition: str) -> list[AuditEntry]:
        rows = await self.sql.run(
            f"""
            SELECT * FROM {self.sql.project.quoted("load_audit")}
            WHERE partition_key = @partition_key ORDER BY fetched_at, batch_id""",
            partition_key=partition,
        )
        return [audit_entry(row) for row in rows]

    async def tallies(self) -> list[Tally]:
        rows = await self.sql.run(f"""
            SELECT
                entity, partition_key, COUNT(*), SUM(row_count), SUM(reject_count),
                CAST(BIT_XOR(FARM_FINGERPRINT(
                    CONCAT(batch_id, CAST(UNIX_MICROS(loaded_at) AS STRING))
                )) AS STRING)
            FROM {self.sql.project.quoted("load_audit")}
            GROUP BY entity, partition_key ORDER BY entity, partition_key""")
        return [Tally(*row.values()) for row in rows]

    async def census(self) -> Census:
        faults: list[str] = []

        async def count(table: str, column: str) -> Counter[str]:
            try:
                groups = await self.sql.run(f"""
                    SELECT {column} AS id, COUNT(*) AS held
                    FROM {self.sql.project.quoted(table)} GROUP BY id""")
            except MissingError:
                faults.append(f"The table bronze.{table} is missing.")
                return Counter()
            return Counter({group["id"]: group["held"] for group in groups})

        rejects, *tables = await asyncio.gather(
            count("rejects", "batch_id"),
            *(count(entity.name, _ROW_BATCH) for entity in self.catalogue),
        )
        return Census(dict(sum(tables, Counter())), dict(rejects), sorted(faults))

    async def lanes_of(self, batch_ids: Sequence[str]) -> set[LaneKey]:
        rows = await self.sql.run(
            f"""
            SELECT DISTINCT entity, partition_key FROM {self.sql.project.quoted(EVENTS)}
            WHERE batch_id IN UNNEST(@batch_ids)""",
            batch_ids=batch_ids,
        )
        return {LaneKey(row["entity"], row["partition_key"]) for row in rows}

    async def remove(
        self, batch_ids: Sequence[str], lanes: Collection[LaneKey], tables: Collection[str]
    ) -> None:
        """Searches the whole of `tables`, since what is damaged may not be where it was put."""
        # Fencing reads a stream's audited length from the ledger, so none may stay unsealed.
        await all_of(self._seal(lane) for lane in lanes if lane.entity in self.catalogue)
        # The audit goes last. Were it first, a crash would leave rows that load a second time.
        await all_of(self._delete(table, _ROW_BATCH, batch_ids) for table in tables)
        await self._delete(REJECTS, "batch_id", batch_ids)
        await self._delete(EVENTS, "batch_id", batch_ids)

    async def _seal(self, lane: LaneKey) -> None:
        if unsealed := (await self.fencer.ledger.history(lane)).unsealed:
            await self.fencer.fence(self.catalogue[lane.entity], lane, unsealed, damaged=True)

    async def _delete(self, table: str, column: str, batch_ids: Sequence[str]) -> None:
        await self.sql.run(
            f"DELETE FROM {self.sql.project.quoted(table)} WHERE {column} IN UNNEST(@batch_ids)",
            batch_ids=batch_ids,
        )
