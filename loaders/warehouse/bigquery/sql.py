"""Our own statements, through the REST API."""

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
BRIEFLY = bigquery.DEFAULT_RETRY.with_timeout(5)
REQUEST_TIMEOUT_S = 60
PATIENCE: dict[str, Any] = {"retry": BRIEFLY, "timeout": REQUEST_TIMEOUT_S}
_JOB_TIMEOUT_S = 600


@dataclass(frozen=True)
class Sql:
    project: Project
    client: bigquery.Client

    async def run(self, statement: str, **parameters: Parameter) -> list[Row]:
        """Values travel as `@name` parameters. Never answered from the query cache."""
        config = bigquery.QueryJobConfig(
            query_parameters=[_parameter(name, value) for name, value in parameters.items()],
            maximum_bytes_billed=self.project.max_bytes_billed,
            use_query_cache=False,
        )
        return await asyncio.to_thread(self._run, statement, config)

    def _run(self, statement: str, config: bigquery.QueryJobConfig) -> list[Row]:
        with translated():
            rows = self.client.query_and_wait(
                statement,
                job_config=config,
                api_timeout=REQUEST_TIMEOUT_S,
                wait_timeout=_JOB_TIMEOUT_S,
                retry=BRIEFLY,
                job_retry=None,  # type: ignore[arg-type]
            )
            return [dict(row) for row in rows]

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
