"""What every warehouse promises."""

import asyncio

import pytest

from schemas.entity import Catalogue, Entity
from schemas.errors import F1StreamError
from stream.clock import SystemClock
from stream.sink import Persistent
from tests.support.batches import CATALOGUE, at, delta, position, select, snapshot


async def test_every_table_exists_and_a_batch_lands_with_its_provenance(warehouse):
    batch, empty = (
        snapshot([position(0, 3), position(0, 4)], fetched=5),
        snapshot([], partition="2"),
    )
    await warehouse.write([batch, empty])
    batch_id = batch.header.batch_id
    columns = "position, date, _row, _batch_id, _fetched_at, _extra"
    assert select(warehouse, f"select {columns} from bronze.positions order by _row") == [
        (3, at(0), 0, batch_id, at(5), None),
        (4, at(0), 1, batch_id, at(5), None),
    ]
    for table in ("laps", "rejects"):
        assert select(warehouse, f"select count(*) from bronze.{table}") == [(0,)]
    audit = "select batch_id, entity, content_hash, row_count from bronze.load_audit order by 4"
    assert select(warehouse, audit) == [
        (empty.header.batch_id, "positions", empty.header.content_hash, 0),
        (batch_id, "positions", batch.header.content_hash, 2),
    ]
    assert [entry.header for entry in await warehouse.audit("1")] == [batch.header]


async def test_a_batch_lands_once_however_it_is_redelivered(opener):
    batches = [delta([position(n)], fetched=n, window=(n, n + 1)) for n in range(4)]
    one, other = [Persistent("test", await opener(), SystemClock()) for _ in range(2)]
    await one.write([batches[0], batches[0]])
    await asyncio.gather(one.write(batches[:3]), one.write(batches[1:]), other.write(batches[::-1]))
    await other.write(batches)
    counts = "select count(*), count(distinct {0}) from bronze.{1}"
    assert select(one.sink, counts.format("_batch_id", "positions")) == [(4, 4)]
    assert select(one.sink, counts.format("batch_id", "load_audit")) == [(4, 4)]


async def test_a_bad_row_is_rejected_once_and_the_rest_load(warehouse):
    batch = snapshot([position(0) | {"new": 1}, {"position": "it's; --"}])
    await warehouse.write([batch])
    await warehouse.write([batch])
    assert select(warehouse, "select _extra from bronze.positions") == [('{"new":1}',)]
    assert select(warehouse, "select batch_id, row_index, row_text from bronze.rejects") == [
        (batch.header.batch_id, 1, '{"position": "it\'s; --"}')
    ]
    (tally,) = await warehouse.tallies()
    assert (tally.batches, tally.rows, tally.rejects) == (1, 2, 1)
    census = await warehouse.census()
    assert dict(census.rows) == dict(census.rejects) == {batch.header.batch_id: 1}


async def test_only_wholly_covered_batches_are_dropped_and_they_stay_dropped(opener):
    covered = delta([position(1, 1)], fetched=1, window=(1, 2))
    straddling = delta([position(5, 2), position(15, 2)], fetched=2, window=(5, 16))
    newer = delta([position(2, 4)], fetched=9, window=(2, 3))
    cover = snapshot([position(1, 3)], fetched=5, window=(None, 10))
    first = await opener()
    await first.write([covered, straddling, newer])
    await first.write([cover])
    await first.tidy()
    await first.aclose()
    second = await opener()
    await second.write([covered])
    await second.tidy()
    assert select(second, "select position from bronze.positions order by 1") == [
        (2,),
        (2,),
        (3,),
        (4,),
    ]
    assert len(await second.audit("1")) == 4


async def test_reloading_and_discarding_show_in_the_tallies(warehouse):
    kept, dropped = (delta([position(n)], fetched=n) for n in range(2))
    await warehouse.write([kept, dropped])
    (before,) = await warehouse.tallies()
    await warehouse.reload([kept])
    (reloaded,) = await warehouse.tallies()
    assert (reloaded.batches, reloaded.digest != before.digest) == (2, True)
    await warehouse.discard([dropped.header.batch_id])
    assert dict((await warehouse.census()).rows) == {kept.header.batch_id: 1}
    assert [entry.header for entry in await warehouse.audit("1")] == [kept.header]


async def test_a_new_schema_field_becomes_a_column_beside_older_rows(opener):
    await (await opener()).write([delta([position(0)])])
    avro = CATALOGUE["positions"].avro
    wider = {**avro, "fields": [*avro["fields"], {"name": "note", "type": ["null", "string"]}]}
    warehouse = await opener(Catalogue(CATALOGUE.folder, [Entity.from_avro(wider)]))
    await warehouse.write([delta([position(1) | {"note": "x"}], fetched=1)])
    assert select(warehouse, "select note from bronze.positions order by date") == [(None,), ("x",)]


async def test_a_query_cannot_write(warehouse):
    await warehouse.write([snapshot([position(0)])])
    for sql in (
        "delete from bronze.positions where true",
        "select 1; drop table bronze.laps",
        "selec",
    ):
        with pytest.raises(F1StreamError):
            select(warehouse, sql)
    assert select(warehouse, "select count(*) from bronze.positions") == [(1,)]
