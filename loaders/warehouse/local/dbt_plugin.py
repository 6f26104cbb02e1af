"""Lets dbt-duckdb see bronze. `dbt/profiles.yml` names this module."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from dbt.adapters.duckdb.plugins import BasePlugin
from duckdb import DuckDBPyConnection

from loaders.warehouse.local.leases import lease
from loaders.warehouse.local.ledger import Ledger
from loaders.warehouse.local.views import Contents
from schemas.entity import OPENF1_SCHEMAS, Catalogue

# Held until the next run in this process, or its end.
_lease = ExitStack()


class Plugin(BasePlugin):
    def initialize(self, plugin_config: dict[str, Any]) -> None:
        self._folder = Path(plugin_config["folder"]).absolute()
        self._catalogue = Catalogue.load(Path(plugin_config["schemas"] or OPENF1_SCHEMAS))

    def configure_connection(self, conn: DuckDBPyConnection) -> None:
        """Runs once a dbt run, so every model sees the same batches."""
        _lease.close()
        with closing(Ledger(self._folder)) as ledger:
            _lease.enter_context(lease(ledger))
            contents = Contents.read(ledger, self._catalogue)
        conn.begin()
        contents.define(conn, [*contents.bronze])
        conn.commit()
