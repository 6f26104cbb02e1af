"""The warehouse as DuckDB views, each over the exact files that the ledger listed at one moment."""

import glob
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa

from loaders.warehouse.bookkeeping import AUDIT_SCHEMA, REJECTS_SCHEMA
from loaders.warehouse.local import audit, datafiles
from loaders.warehouse.local.datafiles import DataFile
from loaders.warehouse.local.ledger import Ledger
from loaders.warehouse.local.loading import REJECTS
from schemas.decoding.columns import TIMESTAMP, bronze_schema
from schemas.entity import Catalogue

DATABASE = "f1stream"  # dbt writes this name into its views
_SQL_TYPES = {
    pa.int64(): "bigint",
    pa.float64(): "double",
    pa.bool_(): "boolean",
    pa.string(): "varchar",
    TIMESTAMP: "timestamptz",
}


def literal(value: str | int) -> str:
    return str(value) if isinstance(value, int) else "'" + value.replace("'", "''") + "'"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def qualified(relation: str) -> str:
    return ".".join(map(quoted, relation.split(".", 1)))


@dataclass(frozen=True)
class Contents:
    """Stays readable for as long as the lease under which it was read is held."""

    folder: Path
    bronze: dict[str, pa.Schema]
    files: dict[str, list[DataFile]]
    views: dict[str, str]  # relation: its CREATE VIEW statement
    newest_audit: str

    @classmethod
    def read(cls, ledger: Ledger, catalogue: Catalogue) -> Contents:
        bronze = {f"bronze.{entity.name}": bronze_schema(entity) for entity in catalogue}
        bronze |= {audit.RELATION: AUDIT_SCHEMA, REJECTS: REJECTS_SCHEMA}
        files = defaultdict(list)
        with ledger.reading() as db:
            for file in datafiles.listed(db):
                files[file.relation].append(file)
            views = dict(map(tuple, db.execute("select relation, sql from views")))
            return cls(ledger.folder, bronze, dict(files), views, audit.newest_as_json(db))

    @property
    def relations(self) -> list[str]:
        return [*{**self.bronze, **self.files, **self.views}]

    def define(self, db: duckdb.DuckDBPyConnection, relations: list[str]) -> None:
        """Creates these relations in `db`, after those that they are built on."""
        done: set[str] = set()

        def visit(relation: str) -> None:
            if relation in done:
                return
            done.add(relation)
            db.execute(f"create schema if not exists {quoted(relation.partition('.')[0])}")
            if statement := self.views.get(relation):
                mentioned = set(re.findall(r"(?=\b(\w+\.\w+))", statement.replace('"', "")))
                for parent in mentioned.intersection(self.relations):
                    visit(parent)
                db.execute(statement)
            else:
                select = self._select(db, relation)
                db.execute(f"create or replace view {qualified(relation)} as {select}")

        for relation in relations:
            visit(relation)

    def _select(self, db: duckdb.DuckDBPyConnection, relation: str) -> str:
        by_shape = defaultdict(list)
        for file in self.files.get(relation, []):
            by_shape[file.shape].append(literal(glob.escape(str(self.folder / file.path))))
        parts = [
            f"from read_parquet([{', '.join(paths)}], hive_partitioning = false)"
            for paths in by_shape.values()
        ]
        schema = self.bronze.get(relation)
        if relation == audit.RELATION:
            parts.append(self._copy_newest_audit(db))
        elif schema is not None and [*by_shape] != [datafiles.shape_of(schema)]:
            # Gives an empty table its columns, and older files the columns added since.
            nulls = (f"null::{_SQL_TYPES[field.type]} as {quoted(field.name)}" for field in schema)
            parts.insert(0, f"select {', '.join(nulls)} where false")
        return " union all by name ".join(f"({part})" for part in parts)

    def _copy_newest_audit(self, db: duckdb.DuckDBPyConnection) -> str:
        types = {field.name: _SQL_TYPES[field.type] for field in AUDIT_SCHEMA}
        structure = json.dumps([types | dict.fromkeys(audit.TIME_COLUMNS, "bigint")])
        times = ", ".join(f"make_timestamptz({name}) as {name}" for name in audit.TIME_COLUMNS)
        db.execute(
            f"""
            create schema if not exists internal;
            create or replace table internal.newest_audit as
            select * replace ({times}) from (
                select unnest(
                    from_json({literal(self.newest_audit)}, {literal(structure)}), recursive := true
                )
            )
            """
        )
        return "from internal.newest_audit"
