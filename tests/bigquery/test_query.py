import asyncio

import pytest

from loaders.warehouse.bigquery.reading import with_prefix
from schemas.errors import F1StreamError


def run(warehouse, sql):
    with warehouse.query(sql) as reader:
        return reader.read_all()


@pytest.mark.parametrize(
    "expected",
    [
        "select * from p_gold.x",
        "select * from `p_gold.x`, `p_silver`.y join p_bronze.`z` using (k)",
        "with é as (select '🏁' from p_staging.x)\nselect (select 1 from p_gold.y) from é",
        "select 'gold.x', \"from gold.x\" -- from gold.x\nfrom p_gold.x",
        "select gold.lap from p_gold.x as gold",
        "select * from other.gold.x, `other.gold.y`, golden.z",
        "select * from p_bronze.INFORMATION_SCHEMA.TABLES",
    ],
)
def test_only_the_layers_tables_get_the_prefix(expected):
    assert with_prefix(expected.replace("p_", ""), "p_") == expected


def test_sql_that_does_not_parse_is_an_error_of_ours():
    with pytest.raises(F1StreamError, match="not valid SQL"):
        with_prefix("select (", "p_")


@pytest.mark.slow
async def test_only_one_select_runs(rig):
    batch, warehouse = rig.batch(), rig.writer()
    await warehouse.write([batch])
    for sql in (
        "delete from bronze.readings where true",
        "drop table bronze.readings",
        "select 1; delete from bronze.readings where true",
        "create table bronze.copied as select 1 as x",
    ):
        with pytest.raises(F1StreamError, match="read-only"):
            await asyncio.to_thread(run, warehouse, sql)
    await rig.assert_loaded_once(batch)


@pytest.mark.slow
async def test_results_keep_their_order_and_an_empty_one_its_columns(rig, project):
    rig.project = project  # results come through the Read API, which the proxy lacks
    warehouse = rig.writer()
    counted = "select n from unnest(generate_array(1, 30000)) as n order by n desc"
    table = await asyncio.to_thread(run, warehouse, counted)
    assert table["n"].to_pylist() == list(range(30_000, 0, -1))
    empty = await asyncio.to_thread(
        run, warehouse, "select sensor from bronze.readings where false"
    )
    assert (empty.column_names, len(empty)) == (["sensor"], 0)
