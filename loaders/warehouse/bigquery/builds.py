"""What the last build made. It is kept in BigQuery, since any machine may build next."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from loaders.warehouse import Relation
from loaders.warehouse.bigquery.errors import MissingError, translated
from loaders.warehouse.bigquery.sql import PATIENCE, Sql

STATE = "_build_state"
STATE_SCHEMA = pa.schema({"name": pa.string(), "value": pa.string()})


@dataclass(frozen=True)
class Builds:
    sql: Sql

    async def last(self) -> str | None:
        state = await self._state()
        built = _relations(state)
        if built - await asyncio.to_thread(self._existing, {dataset for dataset, _ in built}):
            return None
        return state.get("record")

    async def record(self, record: str) -> None:
        await self._set("record", record)

    async def note(self, built: Sequence[Relation], *, whole: bool) -> None:
        """Remembers the relations, so that `last` can tell when one has been dropped."""
        relations = {(relation.schema, relation.name) for relation in built}
        if not whole:
            relations |= _relations(await self._state())
        await self._set("relations", json.dumps(sorted(relations)))

    async def _state(self) -> dict[str, str]:
        rows = await self.sql.run(f"SELECT name, value FROM {self.sql.project.quoted(STATE)}")
        return {row["name"]: row["value"] for row in rows}

    async def _set(self, name: str, value: str) -> None:
        await self.sql.run(
            f"""
            MERGE {self.sql.project.quoted(STATE)} AS held
            USING (SELECT @name AS name, @value AS value) AS given ON held.name = given.name
            WHEN MATCHED THEN UPDATE SET value = given.value
            WHEN NOT MATCHED THEN INSERT (name, value) VALUES (given.name, given.value)""",
            name=name,
            value=value,
        )

    def _existing(self, datasets: set[str]) -> set[tuple[str, str]]:
        try:
            with translated():
                return {
                    (dataset, table.table_id)
                    for dataset in datasets
                    for table in self.sql.client.list_tables(dataset, **PATIENCE)
                }
        except MissingError:
            return set()


def _relations(state: dict[str, str]) -> set[tuple[str, str]]:
    return {(dataset, name) for dataset, name in json.loads(state.get("relations", "[]"))}
