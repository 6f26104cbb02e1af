"""The Formula 1 dbt project, and what each session's rows in it depend on."""

import asyncio
from collections import defaultdict
from pathlib import Path
from typing import Any

from loaders.build.project import BUILT_IN_PROJECT, Project, digest_of
from loaders.warehouse import Tally, Warehouse
from schemas.entity import Catalogue
from schemas.versions import surviving
from stream.openf1.calendar import CALENDAR_ENTITIES, circuit_partition


def f1_project(catalogue: Catalogue) -> Project:
    return Project(BUILT_IN_PROJECT, catalogue, _session_fingerprints, _read_seed)


def _read_seed(path: Path) -> str:
    from stream.openf1.seeds import read_seed

    return read_seed(path)


async def _session_fingerprints(warehouse: Warehouse, tallies: list[Tally]) -> dict[str, str]:
    """A session depends on its whole meeting: the grid, for one, is filed under qualifying."""
    loaded = defaultdict(list)
    for tally in sorted(tallies, key=lambda tally: tally.entity):
        if tally.entity not in CALENDAR_ENTITIES:
            loaded[tally.partition].append((tally.entity, tally.digest))
    years = {tally.partition for tally in tallies if tally.entity in CALENDAR_ENTITIES}
    audit = [entry.header for year in years for entry in await warehouse.audit(year)]
    current = {header.batch_id for header in surviving(audit)}
    inputs: dict[object, list[object]] = defaultdict(list)
    meeting_of = {}
    for entity in CALENDAR_ENTITIES:
        for row in await asyncio.to_thread(_calendar_rows, warehouse, entity, current):
            inputs[row["meeting_key"]].append(row)
            if row.get("session_key") is not None:
                meeting_of[str(row["session_key"])] = row["meeting_key"]
                circuit = circuit_partition(row["circuit_key"], row["year"])
                inputs[row["meeting_key"]] += [
                    loaded.get(partition) for partition in (str(row["session_key"]), circuit)
                ]
    sessions = {partition for partition in loaded if partition.isdecimal()} | meeting_of.keys()
    return {
        session: digest_of(
            inputs[meeting_of[session]] if session in meeting_of else loaded[session]
        )
        for session in sessions
    }


def _calendar_rows(warehouse: Warehouse, entity: str, batches: set[str]) -> list[dict[str, Any]]:
    """The newest row of each key, without provenance, so that a refetch alone changes nothing."""
    key = {"sessions": "session_key", "meetings": "meeting_key"}[entity]
    sql = f"select * from bronze.{entity} order by {key}, _fetched_at, _batch_id, _row"
    with warehouse.query(sql) as reader:
        rows = reader.read_all().to_pylist()
    newest = {row[key]: row for row in rows if row["_batch_id"] in batches}
    provenance = ("_batch_id", "_row", "_fetched_at", "_loaded_at")
    return [{k: v for k, v in row.items() if k not in provenance} for row in newest.values()]
