from contextlib import aclosing

from loaders.warehouse.local import LocalWarehouse
from stream.clock import SystemClock
from stream.openf1.project import f1_project
from tests.support.batches import CATALOGUE, snapshot


def calendar(fetched, renamed=None):
    rows = [
        {"session_key": key, "meeting_key": key // 10, "circuit_key": key // 10, "year": 2025}
        | {"session_name": "New" if key == renamed else "Old"}
        for key in (11, 12, 21)
    ]
    return snapshot(rows, entity="sessions", partition="2025", fetched=fetched)


async def test_a_change_dirties_its_own_meeting_and_no_other(tmp_path):
    async with aclosing(LocalWarehouse(tmp_path, CATALOGUE, SystemClock().now)) as warehouse:
        last = {}

        async def dirtied_by(batch):
            await warehouse.write([batch])
            now = await f1_project(CATALOGUE).fingerprints(warehouse, await warehouse.tallies())
            dirty = {int(key) for key in now if last.get(key) != now[key]}
            last.update(now)
            return dirty

        assert await dirtied_by(calendar(0)) == {11, 12, 21}
        assert await dirtied_by(snapshot([], entity="laps", partition="11")) == {11, 12}
        assert await dirtied_by(calendar(1)) == set()
        assert await dirtied_by(calendar(2, renamed=21)) == {21}
        assert await dirtied_by(snapshot([], entity="circuit_corners", partition="1-2025")) == {
            11,
            12,
        }
        assert await dirtied_by(snapshot([], entity="laps", partition="99")) == {99}
