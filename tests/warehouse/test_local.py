import gc
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

import f1stream
from loaders.warehouse.local import LocalWarehouse, audit
from schemas.errors import F1StreamError
from tests.support.batches import CATALOGUE, START, delta, position, select, snapshot

PLACES = "select count(*), count(distinct _batch_id), sum(position)::bigint from bronze.positions"


class Home:
    def __init__(self, folder):
        self.folder, self.now = folder, START
        self.warehouse = LocalWarehouse(folder / "warehouse", CATALOGUE, lambda: self.now)

    async def load(self, *batches):
        for batch in batches:
            await self.warehouse.write([batch])
            await self.warehouse.tidy()

    async def an_hour_later(self):
        self.now += timedelta(hours=1)
        await self.load(snapshot([], entity="laps"))

    def files(self):
        return list(self.folder.glob("warehouse/tables/bronze/positions/*"))


@pytest.fixture
async def home(tmp_path):
    made = Home(tmp_path / "my [F1] données=1's")
    yield made
    await made.warehouse.aclose()


def deltas(count):
    return [delta([position(n, n)], fetched=n, window=(n, n + 1)) for n in range(count)]


async def test_small_files_are_merged_and_keep_their_batch_ids(home):
    await home.load(*deltas(60))
    await home.an_hour_later()
    assert select(home.warehouse, PLACES) == [(60, 60, sum(range(60)))]
    assert len(home.files()) < 10


async def test_a_snapshot_takes_its_rows_out_of_a_merged_file(home):
    await home.load(*deltas(25), snapshot([], fetched=99, window=(None, 20)))
    assert select(home.warehouse, PLACES) == [(5, 5, sum(range(20, 25)))]


async def test_an_open_notebook_blocks_no_writer_and_keeps_its_rows(home):
    await home.load(snapshot([position(0, 1)]))
    notebook = f1stream.connect(home.folder)
    await home.load(snapshot([position(0, 2)], fetched=1))
    await home.an_hour_later()
    assert notebook.sql(PLACES).fetchall() == [(1, 1, 1)]
    assert select(home.warehouse, PLACES) == [(1, 1, 2)]
    del notebook
    gc.collect()
    await home.an_hour_later()
    assert len(home.files()) == 1


async def test_a_file_that_no_audit_lists_is_never_read(home):
    await home.load(snapshot([position(0)]))
    (file,) = home.files()
    file.with_name("left-by-a-crash.parquet").write_bytes(file.read_bytes())
    assert select(home.warehouse, PLACES) == [(1, 1, 1)]


async def test_the_audit_reads_whole_across_its_exported_segments(home, monkeypatch):
    monkeypatch.setattr(audit, "SEGMENT_ROWS", 4)
    batches = deltas(11)
    await home.load(*batches)
    assert len(list(home.folder.glob("warehouse/tables/bronze/load_audit/*"))) == 2
    listed = "select batch_id, fetched_at from bronze.load_audit order by fetched_at"
    expected = [(batch.header.batch_id, batch.header.fetched_at) for batch in batches]
    assert select(home.warehouse, listed) == expected
    await home.warehouse.discard([batches[0].header.batch_id])
    assert select(home.warehouse, listed) == expected[1:]


async def test_reading_an_unused_home_creates_nothing(home):
    assert select(home.warehouse, PLACES) == [(0, 0, None)]
    assert await home.warehouse.tallies() == []
    assert not home.folder.exists()


@pytest.mark.parametrize(("version", "said"), [(2, "Upgrade f1stream"), (0, "f1stream replay")])
async def test_a_ledger_that_we_cannot_read_is_left_alone(home, version, said):
    await home.load(snapshot([position(0)]))
    await home.warehouse.aclose()
    with closing(sqlite3.connect(home.folder / "warehouse" / "ledger.sqlite")) as db:
        db.execute(f"pragma user_version = {version}")
    with pytest.raises(F1StreamError, match=said):
        await home.load(snapshot([], fetched=1))
