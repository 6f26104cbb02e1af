"""The local warehouse in a notebook or script."""

from contextlib import closing
from pathlib import Path

import duckdb

from loaders.warehouse.local import reading
from loaders.warehouse.local.ledger import Ledger
from schemas.errors import F1StreamError
from stream.feed import catalogue_of
from stream.settings import Settings


def connect(home: str | Path | None = None) -> duckdb.DuckDBPyConnection:
    """A DuckDB connection to every table as it is now. Connect again to see newer data.

    It blocks no writer, however long it stays open. `home` defaults to F1STREAM_HOME.
    """
    settings = Settings.load()
    if home is None and settings.warehouse != "duckdb":
        raise F1StreamError("The warehouse is BigQuery. Use Google's client, or `f1stream query`.")
    folder = Path(home or settings.home).expanduser().absolute() / "warehouse"
    with closing(Ledger(folder)) as ledger:
        if not ledger.exists():
            raise F1StreamError(f"There is no warehouse in {folder}. Run `f1stream backfill`.")
        return reading.connect(ledger, catalogue_of(settings))
