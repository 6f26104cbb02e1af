from contextlib import aclosing

from stream.clock import SystemClock
from stream.parts import open_warehouse
from stream.pipeline import open_pipeline
from stream.settings import Settings
from tests.support.batches import CATALOGUE, delta, select


async def test_a_lost_object_does_not_hide_a_batch_that_a_crash_left_unloaded(tmp_path):
    settings, clock = Settings(home=tmp_path), SystemClock()
    async with open_pipeline(settings, CATALOGUE, clock) as pipeline:
        await pipeline.publish(delta([{"driver_number": 1}]))
        (lost,) = tmp_path.rglob("*.json.zst")
        lost.unlink()
        await pipeline.archive.write([delta([{"driver_number": 2}, {"driver_number": 3}])])
    async with open_pipeline(settings, CATALOGUE, clock):
        pass
    async with aclosing(await open_warehouse(settings, CATALOGUE, clock)) as warehouse:
        assert select(warehouse, "select count(*) from bronze.positions") == [(3,)]
