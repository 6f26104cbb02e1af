import asyncio
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from loaders.archive.keys import key_of
from loaders.warehouse.local import audit
from schemas.entity import Catalogue, Entity
from stream.clock import SystemClock
from stream.operations.verify import Remedy, Verifier
from stream.parts import open_archive, open_warehouse
from stream.rehearsal.weekend import PRACTICE_KEY, TINY, generate_weekend
from stream.settings import Settings
from tests.support.batches import CATALOGUE, delta, position, select, snapshot
from tests.support.commands import f1stream
from tests.support.homes import WAREHOUSES, warehouse_environment
from tests.support.rehearsal import serving

POSITIONS = Catalogue(CATALOGUE.folder, [CATALOGUE["positions"]])
OLD = snapshot([position(0, 9)], fetched=0)
NEW = snapshot([position(0, 1), position(1, 2), {"position": 2.5}], fetched=1)
LIVE = delta([position(5, 3)], fetched=2, window=(5, 6))
STRAY = delta([position(7, 7)], fetched=3, window=(7, 8))
NEW_ID = NEW.header.batch_id


class Home:
    async def open(self, catalogue=POSITIONS):
        self.settings = Settings.load()
        self.archive = await open_archive(self.settings)
        self.warehouse = await open_warehouse(self.settings, catalogue, SystemClock())
        self.verifier = Verifier(self.archive, self.warehouse, catalogue, lambda _: "Fetch it")

    async def reopen(self, catalogue=POSITIONS):
        await self.warehouse.aclose()
        await self.open(catalogue)

    async def store(self, *batches):
        await self.archive.write(batches)
        await self.warehouse.write(batches)
        await self.warehouse.tidy()

    def object(self, batch):
        return Path(self.settings.archive_place, key_of(batch.header))

    def places(self):
        return sorted(
            place for (place,) in select(self.warehouse, "select position from bronze.positions")
        )

    def ledger(self, sql):
        with closing(sqlite3.connect("f1stream-data/warehouse/ledger.sqlite")) as db, db:
            return db.execute(sql).fetchall()

    def file(self, column="rows_file"):
        [(path,)] = self.ledger(f"select {column} from audit where batch_id = '{NEW_ID}'")
        return Path("f1stream-data/warehouse", path)


@pytest.fixture(params=WAREHOUSES)
def environment(request):
    yield from warehouse_environment(request)


@pytest.fixture
async def home(environment, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(audit, "SEGMENT_ROWS", 2)
    made = Home()
    await made.open()
    await made.store(OLD, NEW, LIVE)
    await made.reopen()
    assert await made.verifier.verify() == []
    yield made
    await made.warehouse.aclose()


async def found_and_mended(home):
    await home.reopen()
    assert {f.remedy for f in await home.verifier.verify()} & {Remedy.RELOAD, Remedy.DISCARD}
    assert await home.verifier.repair() == []
    assert [place for place in home.places() if place != 9] == [1, 2, 3]
    assert select(home.warehouse, "select count(*) from bronze.rejects") == [(1,)]


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


LOCAL_DAMAGE = {
    "deleted file": lambda home: home.file().unlink(),
    "truncated file": lambda home: home.file().write_bytes(home.file().read_bytes()[:100]),
    "altered file": lambda home: flip_a_byte(home.file()),
    "lost rejects": lambda home: home.file("rejects_file").unlink(),
    "lost audit file": lambda _: next(Path().glob("**/load_audit/*.parquet")).unlink(),
    "unlisted files": lambda home: home.ledger(
        "delete from files where relation like '%positions'"
    ),
    "deleted old audit row": lambda home: home.ledger(
        f"delete from audit where batch_id = '{NEW_ID}'"
    ),
    "deleted new audit row": lambda home: home.ledger("delete from audit where kind = 'delta'"),
    "altered count": lambda home: home.ledger(
        "update audit set row_count = 7 where kind = 'delta'"
    ),
    "altered kind": lambda home: home.ledger("update audit set kind = 'snapshot'"),
    "altered id": lambda home: home.ledger("update audit set batch_id = 'x' where kind = 'delta'"),
}


@pytest.mark.parametrize("environment", ["duckdb"], indirect=True)
@pytest.mark.parametrize("damage", LOCAL_DAMAGE)
async def test_local_damage_is_found_and_mended(home, damage):
    LOCAL_DAMAGE[damage](home)
    await found_and_mended(home)


@pytest.mark.slow
@pytest.mark.parametrize("environment", ["emulator"], indirect=True)
async def test_bigquery_damage_is_found_and_mended(home, environment):
    from google.auth.credentials import AnonymousCredentials
    from google.cloud import bigquery

    project = environment["F1STREAM_WAREHOUSE"].removeprefix("bigquery://")
    endpoint = {"api_endpoint": environment["F1STREAM_BIGQUERY_ENDPOINTS"].split(",")[0]}
    client = bigquery.Client(project, AnonymousCredentials(), client_options=endpoint)
    bronze = environment["F1STREAM_DATASET_PREFIX"] + "bronze"
    for sql in (
        f"delete from {bronze}.positions where position = 2",
        f"insert into {bronze}.positions select * from {bronze}.positions where position = 3",
        f"insert into {bronze}.positions (_batch_id, position) values ('stray', 8)",
        f"delete from {bronze}._ledger where batch_id = '{NEW_ID}'",
        f"update {bronze}._ledger set row_count = 7 where batch_id = '{NEW_ID}'",
        f"drop table {bronze}.positions",
    ):
        await asyncio.to_thread(client.query(sql).result)
        await found_and_mended(home)


async def test_an_archived_batch_is_loaded_and_a_loaded_one_is_never_thrown_away(home):
    await home.archive.write([STRAY])
    assert await home.verifier.repair() == []
    home.object(STRAY).unlink()
    await home.reopen()
    (finding,) = await home.verifier.repair()
    assert finding.remedy is Remedy.FETCH_AGAIN
    assert 7 in home.places()


async def test_a_damaged_object_is_a_fault_until_a_later_snapshot_covers_it(home):
    flip_a_byte(home.object(OLD))
    home.object(NEW).write_bytes(b"")
    await home.reopen()
    old, new = await home.verifier.repair()
    assert (old.remedy, new.remedy) == (Remedy.NONE, Remedy.FETCH_AGAIN)
    assert key_of(NEW.header) in new.message


@pytest.mark.parametrize("environment", ["duckdb"], indirect=True)
async def test_rejects_are_retried_after_a_schema_fix(home):
    fixed = json.loads(json.dumps(CATALOGUE["positions"].avro))
    fixed["fields"][-1]["type"] = ["null", "double"]
    await home.reopen(Catalogue(CATALOGUE.folder, [Entity.from_avro(fixed)]))
    assert await home.verifier.repair() == []
    assert home.places() == [1, 2, 2.5, 3]
    assert select(home.warehouse, "select count(*) from bronze.rejects") == [(0,)]


@pytest.mark.slow
def test_the_command_that_verify_names_mends_a_damaged_object():
    with serving(generate_weekend(size=TINY)) as server:
        f1stream("backfill", "--session", PRACTICE_KEY, "--no-build", env=server.env)
        for entity in ("laps", "meetings", "circuit_corners"):
            next(Path().glob(f"**/{entity}/*.zst")).write_bytes(b"rot")
        lines = f1stream("verify", "--repair", expected=1).stdout.splitlines()
        (command,) = {line.partition("with: f1stream ")[2] for line in lines}
        f1stream(*command.split(), "--no-build", env=server.env)
    assert f1stream("verify").stdout.count("warning: ") == len(lines) == 3
