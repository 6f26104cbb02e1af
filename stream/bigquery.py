"""BigQuery's settings, and the warehouse that they describe."""

import asyncio
import re
from typing import Annotated

from pydantic import ByteSize, Field

from loaders.warehouse.bigquery import BigQueryWarehouse
from loaders.warehouse.bigquery.project import Emulator, Project
from schemas.entity import Catalogue
from schemas.errors import UsageError
from stream.clock import Clock
from stream.settings import EnvironmentSettings, Settings, shaped

_HOST = r"[\w.\[\]:-]+"
_PROJECT_ID = re.compile(r"([a-z0-9.-]+:)?[a-z0-9-]+")
_SMALLEST_BILL = 10 * 2**20  # BigQuery bills this much for each table that a query reads


class BigQuerySettings(EnvironmentSettings):
    bigquery_location: Annotated[
        str, shaped(r"[A-Za-z][A-Za-z0-9-]{1,40}", "a location like US, EU or europe-west2")
    ] = "US"
    dataset_prefix: Annotated[
        str, shaped(r"([A-Za-z][A-Za-z0-9_]{0,99})?", "a letter and then letters, digits or _")
    ] = ""
    bigquery_max_bytes_billed: Annotated[ByteSize, Field(ge=_SMALLEST_BILL, lt=2**63)] = ByteSize(
        100 * 2**30
    )
    bigquery_endpoints: (
        Annotated[
            str,
            shaped(rf"https?://{_HOST}/?, ?{_HOST}:\d+", "REST_URL,GRPC_HOST:PORT of an emulator"),
        ]
        | None
    ) = None

    def project(self, warehouse: str) -> Project:
        project_id = warehouse.removeprefix("bigquery://")
        if not _PROJECT_ID.fullmatch(project_id):
            raise UsageError(
                "F1STREAM_WAREHOUSE should name a project alone, like bigquery://my-project. "
                "To choose the datasets, set F1STREAM_DATASET_PREFIX."
            )
        emulator = None
        if self.bigquery_endpoints:
            rest_url, grpc_address = self.bigquery_endpoints.split(",")
            emulator = Emulator(rest_url.rstrip("/"), grpc_address.strip())
        return Project(
            id=project_id,
            location=self.bigquery_location,
            dataset_prefix=self.dataset_prefix,
            max_bytes_billed=int(self.bigquery_max_bytes_billed),
            emulator=emulator,
        )


async def open_bigquery(
    settings: Settings, catalogue: Catalogue, clock: Clock
) -> BigQueryWarehouse:
    project = BigQuerySettings.load().project(settings.warehouse)
    credentials = await asyncio.to_thread(project.find_credentials)
    return BigQueryWarehouse(project, credentials, catalogue, clock.now)
