import uuid
from dataclasses import replace

import pytest

from loaders.warehouse.bigquery.project import Emulator, Project
from loaders.warehouse.bigquery.sql import Sql
from tests.bigquery.proxy import Proxy
from tests.bigquery.rig import Rig


@pytest.fixture(scope="module")
def project(bigquery_emulator):
    emulator = Emulator(bigquery_emulator.rest_url, bigquery_emulator.grpc_address)
    return Project(f"t{uuid.uuid4().hex[:12]}", "US", "test_", 2**30, emulator)


@pytest.fixture
async def rig(project):
    async with Proxy(project.emulator.grpc_address) as proxy:
        rig = Rig(project, proxy)
        yield rig
        proxy.heal()
        for warehouse in rig.opened:
            await warehouse.aclose()
        assert not proxy.violations


@pytest.fixture
def own_dataset(rig):
    """For a test that changes or counts whole tables."""
    rig.project = replace(rig.project, dataset_prefix=f"t{rig.partition}_")


@pytest.fixture
def statements(monkeypatch):
    """Each (statement, parameters) that the warehouse runs."""
    seen, run = [], Sql.run

    async def spy(self, statement, **parameters):
        seen.append((" ".join(statement.split()), parameters))
        return await run(self, statement, **parameters)

    monkeypatch.setattr(Sql, "run", spy)
    return seen
