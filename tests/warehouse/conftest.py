import pytest

from schemas.entity import Catalogue
from stream.clock import SystemClock
from stream.parts import open_warehouse
from stream.settings import Settings
from tests.support.batches import CATALOGUE
from tests.support.homes import WAREHOUSES, warehouse_environment

# Few tables, because the emulator is slow to create them.
SMALL = Catalogue(CATALOGUE.folder, [CATALOGUE["positions"], CATALOGUE["laps"]])


@pytest.fixture(params=WAREHOUSES)
def environment(request):
    yield from warehouse_environment(request)


@pytest.fixture
async def opener(environment, monkeypatch):
    """Opens the same warehouse as often as it is called, as other processes would."""
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    opened = []

    async def open_one(catalogue=SMALL):
        opened.append(await open_warehouse(Settings.load(), catalogue, SystemClock()))
        return opened[-1]

    yield open_one
    for warehouse in opened:
        await warehouse.aclose()


@pytest.fixture
async def warehouse(opener):
    return await opener()
