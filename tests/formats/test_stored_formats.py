"""What earlier releases stored must open whole."""

import shutil
from pathlib import Path

import pytest

import f1stream
from loaders.archive.keys import key_of
from schemas import envelope
from tests.support import commands
from tests.support.batches import CATALOGUE

HOMES = sorted(Path(__file__).parent.glob("home-*"))


def bronze(home):
    db = f1stream.connect(home)
    tables = [*(entity.name for entity in CATALOGUE), "rejects", "load_audit"]
    every_row = (
        "select columns(lambda name: name not like '%loaded_at')::text from bronze.{} order by all"
    )
    return {table: db.sql(every_row.format(table)).fetchall() for table in tables}


@pytest.mark.slow
@pytest.mark.parametrize("stored", HOMES, ids=lambda home: home.name)
def test_a_stored_home_verifies_and_equals_a_replay_of_its_archive(stored):
    shutil.copytree(stored, "f1stream-data")
    commands.f1stream("verify")
    shutil.copytree(stored / "archive", "replayed/archive")
    commands.f1stream("replay", "--no-build", env={"F1STREAM_HOME": "replayed"})
    tables = bronze("f1stream-data")
    assert tables == bronze("replayed")
    assert all(tables[name] for name in ("laps", "car_data", "rejects", "load_audit"))


@pytest.mark.parametrize("stored", HOMES, ids=lambda home: home.name)
def test_a_stored_kafka_record_is_its_archived_batch(stored):
    batch = envelope.decode((stored / "kafka-record.avro").read_bytes())
    assert batch.compressed == (stored / "archive" / key_of(batch.header)).read_bytes()


@pytest.mark.slow
def test_an_archive_in_a_newer_format_is_refused():
    Path("f1stream-data/archive/v2").mkdir(parents=True)
    assert "Upgrade f1stream" in commands.f1stream("replay", expected=1).stderr
