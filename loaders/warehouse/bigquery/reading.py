"""A user's query: read-only, capped in cost, and streamed back as Arrow."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import pyarrow as pa
from google.auth.credentials import Credentials

from loaders.warehouse.bigquery.errors import MissingError, translated
from loaders.warehouse.bigquery.sql import Sql
from loaders.warehouse.bigquery.tables import Tables
from schemas.errors import F1StreamError

_LAYERS = ("bronze", "staging", "silver", "gold")


@contextmanager
def read(
    sql: Sql, tables: Tables, credentials: Credentials, statement: str
) -> Iterator[pa.RecordBatchReader]:
    if prefix := sql.project.dataset_prefix:
        statement = with_prefix(statement, prefix)
    try:
        kind = sql.kind_of(statement)
    except MissingError:  # this may be the first use of the warehouse
        tables.ensure_blocking()
        kind = sql.kind_of(statement)
    if kind != "SELECT":
        raise F1StreamError(
            f"Queries are read-only, so give one SELECT statement. This is of the kind {kind}."
        )
    with translated(), sql.project.read_client(credentials) as storage:
        rows = sql.start(statement)
        if not rows.total_rows:
            yield rows.to_arrow(create_bqstorage_client=False).to_reader()
            return
        # The client turns to the Storage Read API only for a result of more than a page.
        batches = _translating(rows.to_arrow_iterable(storage))  # type: ignore[arg-type]
        first = next(batches)
        yield pa.RecordBatchReader.from_batches(first.schema, chain([first], batches))


def with_prefix(statement: str, prefix: str) -> str:
    """Turns the table `gold.y` into `<prefix>gold.y`, and changes no other character."""
    import sqlglot  # slow to import, and only a prefix needs it

    try:
        trees = [tree for tree in sqlglot.parse(statement, "bigquery") if tree]
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        reason = str(error).splitlines()[0]
        raise F1StreamError(f"The query is not valid SQL: {reason}") from error
    starts = {
        table.args["db"].meta["start"]
        for tree in trees
        for table in tree.find_all(sqlglot.exp.Table)
        if table.db in _LAYERS and not table.catalog
    }
    for start in sorted(starts, reverse=True):
        name = start + (statement[start] == "`")
        statement = statement[:name] + prefix + statement[name:]
    return statement


def _translating(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    with translated():
        yield from batches
