"""Running SQL, through the REST API."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from google.cloud import bigquery

from loaders.warehouse.bigquery.errors import translated
from loaders.warehouse.bigquery.project import Project

Row = dict[str, Any]
Parameter = str | datetime | Collection[str]

# The client would retry for ten minutes in silence. Longer outages are the caller's to sit out.
_BRIEFLY = bigquery.DEFAULT_RETRY.with_timeout(5)
_REQUEST_TIMEOUT_S = 60
PATIENCE: dict[str, Any] = {"retry": _BRIEFLY, "timeout": _REQUEST_TIMEOUT_S}
_JOB_TIMEOUT_S = 3600
_ROWS_A_PAGE = 10_000


@dataclass(frozen=True)
class Sql:
    project: Project
    client: bigquery.Client

    async def run(self, statement: str, **parameters: Parameter) -> list[Row]:
        """Values travel as `@name` parameters. Never answered from the query cache."""

        def fetch() -> list[Row]:
            values = [_parameter(name, value) for name, value in parameters.items()]
            with translated():
                rows = self.start(statement, query_parameters=values, use_query_cache=False)
                return [dict(row) for row in rows]

        return await asyncio.to_thread(fetch)

    def start(self, statement: str, **options: Any) -> bigquery.table.RowIterator:
        """Blocks until the first rows are there. Raises Google's errors, as reading on can."""
        cap = self.project.max_bytes_billed
        return self.client.query_and_wait(
            statement,
            job_config=bigquery.QueryJobConfig(maximum_bytes_billed=cap, **options),
            api_timeout=_REQUEST_TIMEOUT_S,
            wait_timeout=_JOB_TIMEOUT_S,
            page_size=_ROWS_A_PAGE,
            retry=_BRIEFLY,
            job_retry=None,  # type: ignore[arg-type]
        )

    def kind_of(self, statement: str) -> str | None:
        """SELECT, DELETE, SCRIPT and so on, from a dry run, which costs nothing. Blocks."""
        config = bigquery.QueryJobConfig(dry_run=True)
        with translated():
            job = self.client.query(statement, config, job_retry=None, **PATIENCE)
        kind: str | None = job.statement_type
        return kind


def _parameter(
    name: str, value: Parameter
) -> bigquery.ScalarQueryParameter | bigquery.ArrayQueryParameter:
    if isinstance(value, datetime):
        return bigquery.ScalarQueryParameter(name, "TIMESTAMP", value)
    if isinstance(value, str):
        return bigquery.ScalarQueryParameter(name, "STRING", value)
    return bigquery.ArrayQueryParameter(name, "STRING", sorted(value))
