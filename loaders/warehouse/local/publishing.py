"""dbt builds in a DuckDB file that only it opens. This shows readers the result, all at once.

Tables are copied out as Parquet, a file for each partition where they have them, so a build
writes what it rebuilt and not all of history. Views are published as their SQL.
"""

from collections.abc import Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path

import duckdb

from loaders.warehouse import Relation
from loaders.warehouse.local import datafiles
from loaders.warehouse.local.datafiles import DataFile
from loaders.warehouse.local.ledger import Ledger
from loaders.warehouse.local.views import literal, qualified, quoted


def publish(
    ledger: Ledger,
    private: Path,
    built: Sequence[Relation],
    scope: Sequence[int | str] | None,
    whole: bool,
    now: datetime,
) -> None:
    with ledger.reading() as db:
        before = datafiles.listed(db, "relation not like 'bronze.%'")
    files: list[DataFile] = []
    views: dict[str, str] = {}
    with closing(duckdb.connect(private, read_only=True)) as source:
        definitions = source.sql("select schema_name || '.' || view_name, sql from duckdb_views()")
        view_sql = dict(definitions.fetchall())
        for relation in built:
            name = f"{relation.schema}.{relation.name}"
            if relation.is_view:
                views[name] = view_sql[name]
            else:
                published = [file for file in before if file.relation == name]
                column = relation.partition_column
                files += _export(source, ledger.folder, name, column, scope, published)
    names = [(f"{relation.schema}.{relation.name}",) for relation in built]
    with ledger.writing() as db:
        replaced = {file for file in before if whole or (file.relation,) in names} - {*files}
        datafiles.retire(db, replaced, now)
        datafiles.enlist(db, ledger.folder, {*files} - {*before})
        if whole:
            db.execute("delete from views")
        db.executemany("delete from views where relation = ?", names)
        db.executemany("insert into views values (?, ?)", views.items())


def _export(
    source: duckdb.DuckDBPyConnection,
    folder: Path,
    name: str,
    column: str | None,
    scope: Sequence[int | str] | None,
    published: list[DataFile],
) -> list[DataFile]:
    """All the files of the table's new version: fresh ones, and published ones that still hold."""
    table = qualified(name)

    def copy(partition: str, where: str) -> DataFile:
        def write(path: Path) -> None:
            source.execute(
                f"copy (from {table} where {where}) to {literal(str(path))} "
                "(format parquet, compression zstd, compression_level 1)"
            )

        return datafiles.create(folder, name, partition, write)

    if column is None:
        return [copy("", "true")]
    key = quoted(column)
    # Usually empty; it gives the table its columns when there is no partition at all.
    unpartitioned = copy("", f"{key} is null")
    rebuilt = {str(value) for value in scope or ()}
    reusable = {
        file.partition_key: file
        for file in published
        if scope is not None
        and file.partition_key not in rebuilt
        and file.shape == unpartitioned.shape
    }
    values = source.sql(f"select distinct {key}::text from {table} where {key} is not null")
    partitions = [
        reusable.get(value) or copy(value, f"{key} = {literal(value)}")
        for (value,) in values.fetchall()
    ]
    return [unpartitioned, *partitions]
