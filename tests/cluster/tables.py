"""A home folder's bronze, in a form that `==` compares row for row."""

import asyncio

from loaders.warehouse.local import LocalWarehouse
from schemas.entity import Catalogue
from stream.clock import SystemClock


def bronze_of(home, ignoring=()):
    """Each table in a fixed order, less its load times and the columns to ignore."""
    catalogue = Catalogue.load()
    warehouse = LocalWarehouse(home.absolute() / "warehouse", catalogue, SystemClock().now)
    left_out = ", ".join(f"'{name}'" for name in ("_loaded_at", "loaded_at", *ignoring))
    tables = {}
    for name in [*(entity.name for entity in catalogue), "load_audit", "rejects"]:
        sql = f"select columns(lambda c: c not in ({left_out})) from bronze.{name} order by all"
        with warehouse.query(sql) as reader:
            tables[name] = reader.read_all()
    asyncio.run(warehouse.aclose())
    return tables
