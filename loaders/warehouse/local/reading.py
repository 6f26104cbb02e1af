"""Readers get a private in-memory DuckDB, so they hold no lock that a writer wants."""

import re
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import duckdb
import pyarrow as pa

from loaders.warehouse.local.leases import lease
from loaders.warehouse.local.ledger import Ledger
from loaders.warehouse.local.views import DATABASE, Contents
from schemas.entity import Catalogue
from schemas.errors import F1StreamError

_ROWS_A_CHUNK = 50_000


def connect(ledger: Ledger, catalogue: Catalogue) -> duckdb.DuckDBPyConnection:
    """Every table as it is now. They stay readable until the connection is garbage."""
    with ExitStack() as stack:
        db, contents = _open(stack, ledger, catalogue)
        contents.define(db, contents.relations)
        weakref.finalize(db, stack.pop_all().close)
    return db


@contextmanager
def query(ledger: Ledger, catalogue: Catalogue, sql: str) -> Iterator[pa.RecordBatchReader]:
    with ExitStack() as stack:
        db, contents = _open(stack, ledger, catalogue)
        stack.enter_context(closing(db))
        try:
            kinds = [statement.type for statement in db.extract_statements(sql)]
            if kinds != [duckdb.StatementType.SELECT]:
                raise F1StreamError("A query is one statement that only reads, such as SELECT.")
            # Defining a view takes milliseconds, so define those that the text could mean.
            words = set(re.findall(r"\w+", sql.lower()))
            named = [one for one in contents.relations if one.partition(".")[2].lower() in words]
            contents.define(db, named or contents.relations)
            yield db.sql(sql).to_arrow_reader(_ROWS_A_CHUNK)
        except duckdb.Error as error:
            raise F1StreamError(f"{error}{_next_step(error, contents)}") from error


def _open(
    stack: ExitStack, ledger: Ledger, catalogue: Catalogue
) -> tuple[duckdb.DuckDBPyConnection, Contents]:
    stack.enter_context(lease(ledger))
    spill = stack.enter_context(tempfile.TemporaryDirectory(prefix="f1stream-"))
    db = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": spill})
    db.execute(f"attach ':memory:' as {DATABASE}; use {DATABASE}; set global TimeZone = 'UTC'")
    db.execute("set global asof_loop_join_threshold = 0")  # as in dbt/profiles.yml
    return db, Contents.read(ledger, catalogue)


def _next_step(error: duckdb.Error, contents: Contents) -> str:
    if isinstance(error, duckdb.CatalogException):
        if all(relation.startswith("bronze.") for relation in contents.relations):
            return "\nOnly bronze exists so far; `f1stream build` makes staging, silver and gold."
        return '\n`f1stream query "show all tables"` lists the tables.'
    if str(contents.folder) in str(error):
        return "\n`f1stream verify --repair` mends bronze, and `build --full-refresh` the rest."
    return ""
