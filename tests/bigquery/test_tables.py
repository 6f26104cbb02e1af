"""Tables follow the schemas, and `check` changes nothing."""

from pathlib import Path

import pytest
from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery

from loaders.warehouse import Census, Relation
from loaders.warehouse.bigquery.project import Project
from loaders.warehouse.bigquery.tables import entity_table
from schemas.entity import Catalogue, Entity
from schemas.errors import F1StreamError
from tests.bigquery.rig import READINGS, reading

DAY_COLUMNS = dict.fromkeys(["car_data", "locations", "positions", "intervals"], "date") | {
    "laps": "_loaded_at"
}


@pytest.fixture
def client(rig, own_dataset):
    return rig.project.rest_client(AnonymousCredentials())


def catalogue_with(*fields):
    return Catalogue(Path(), [Entity.from_avro(READINGS | {"fields": list(fields)})])


@pytest.mark.parametrize("entity", list(Catalogue.load()), ids=lambda entity: entity.name)
def test_partitioning_and_clustering(entity):
    table = entity_table(Project("p", "US", "", 1), entity)
    partitioning = table.time_partitioning
    assert (partitioning and partitioning.field) == DAY_COLUMNS.get(entity.name)
    keys = [
        name for name in ("meeting_key", "session_key", "driver_number") if name in entity.fields
    ]
    assert table.clustering_fields == (keys or None)


@pytest.mark.slow
async def test_a_new_field_becomes_a_column_and_a_changed_type_is_refused(rig, client):
    before, after = (rig.batch([reading(1, wind=4.5)]) for _ in range(2))
    await rig.writer().write([before])
    wider = catalogue_with(*READINGS["fields"], {"name": "wind", "type": "double"})
    await rig.writer(wider).write([after])
    assert [(row["wind"], row["_extra"]) for row in await rig.rows(before, after)] == [
        (None, '{"wind":4.5}'),
        (4.5, None),
    ]
    table = client.get_table(rig.project.table("readings"))
    assert (table.time_partitioning.field, table.clustering_fields) == ("date", ["sensor"])

    changed = catalogue_with(*READINGS["fields"], {"name": "wind", "type": "string"})
    with pytest.raises(F1StreamError, match=r"readings\.wind is FLOAT in BigQuery"):
        await rig.writer(changed).tallies()


@pytest.mark.slow
async def test_a_dataset_that_would_expire_rows_is_refused(rig, client):
    dataset = bigquery.Dataset(rig.project.dataset("bronze"))
    dataset.default_partition_expiration_ms = 60 * 86_400_000
    client.create_dataset(dataset)
    with pytest.raises(F1StreamError, match="default expiry"):
        await rig.writer().write([rig.batch()])


@pytest.mark.slow
async def test_a_dataset_elsewhere_names_the_setting(rig, client):
    dataset = bigquery.Dataset(rig.project.dataset("bronze"))
    dataset.location = "EU"
    client.create_dataset(dataset)
    with pytest.raises(F1StreamError, match="F1STREAM_BIGQUERY_LOCATION=EU"):
        await rig.writer().check()


@pytest.mark.slow
async def test_check_creates_nothing_and_reports_a_missing_permission(rig, client, monkeypatch):
    warehouse = rig.writer()
    await warehouse.check()
    assert not [one for one in client.list_datasets() if rig.partition in one.dataset_id]
    await warehouse.tallies()
    await warehouse.check()
    granted = {"permissions": ["bigquery.tables.getData"]}
    monkeypatch.setattr(bigquery.Client, "test_iam_permissions", lambda *_, **__: granted)
    with pytest.raises(F1StreamError, match=r"lacks bigquery\.tables\.updateData"):
        await warehouse.check()


@pytest.mark.slow
async def test_a_running_sink_loads_again_what_was_dropped_with_the_dataset(rig, client):
    batch = rig.batch()
    sink = rig.sink()
    await sink.write([batch])
    client.delete_dataset(rig.project.dataset("bronze"), delete_contents=True)
    await sink.write([batch])
    await rig.assert_loaded_once(batch)


@pytest.mark.slow
async def test_a_dropped_table_and_a_foreign_row_show_in_the_census_and_are_mended(rig, client):
    batch, warehouse = rig.batch(), rig.writer()
    await warehouse.write([batch])
    client.delete_table(rig.project.table("readings"))
    assert (await warehouse.census()).faults == ["The table bronze.readings is missing."]
    await warehouse.reload([batch])
    await rig.select("INSERT INTO bronze.readings (sensor) VALUES (7)")
    assert (await warehouse.census()).rows == {batch.header.batch_id: 3, "null": 1}
    await warehouse.discard(["null"])
    assert await warehouse.census() == Census({batch.header.batch_id: 3}, {}, [])


@pytest.mark.slow
async def test_any_machine_sees_the_last_build_until_a_built_table_is_dropped(rig, client):
    gold = rig.project.dataset("gold")
    client.create_dataset(gold)
    builder, other = rig.writer(), rig.writer()
    for name, whole in (("first", True), ("second", False)):
        client.create_table(bigquery.Table(f"{gold}.{name}", [bigquery.SchemaField("x", "INT64")]))
        await builder.publish([Relation(gold.split(".")[1], name, False, None)], None, whole=whole)
        await builder.record_build(f"it's the {name}")
    assert await other.last_build() == "it's the second"
    client.delete_table(f"{gold}.first")
    assert await other.last_build() is None
