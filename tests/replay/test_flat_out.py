import json
import shutil
from pathlib import Path

import pytest

from stream.rehearsal.weekend import RACE_KEY, TINY, generate_weekend
from tests.bus.support import IMPATIENT, use
from tests.cluster.processes import Command
from tests.cluster.tables import bronze_of
from tests.support.rehearsal import serving

pytestmark = pytest.mark.slow
HOME = Path("f1stream-data")


@pytest.fixture(autouse=True)
def _archive_alone(backfilled, tmp_path, monkeypatch):
    shutil.copytree(backfilled / "archive", tmp_path / HOME / "archive")
    use(monkeypatch, {"F1STREAM_API_URL": "http://127.0.0.1:1/v1"})


def replay(*options, expected=0):
    return Command("replay", "--no-build", *options).finish(expected)


def audited(column):
    return set(bronze_of(HOME)["load_audit"][column].to_pylist())


def files():
    return {
        path: path.stat().st_mtime_ns
        for path in HOME.rglob("*")
        if path.suffix in (".zst", ".parquet")
    }


def test_it_rebuilds_an_empty_warehouse_and_then_changes_nothing(backfilled):
    replay()
    assert bronze_of(HOME) == bronze_of(backfilled)

    before = files()
    replay()
    assert files() == before


def test_on_kafka_it_rebuilds_the_same(backfilled, kafka, monkeypatch):
    use(monkeypatch, kafka.isolated() | IMPATIENT | {"F1STREAM_KAFKA_PARTITIONS": 1})
    assert "No warehouse sink is running" in Command("replay").finish(1)
    Command("sink", "warehouse", "--until-idle").finish()

    assert bronze_of(HOME) == bronze_of(backfilled)


def test_a_chosen_session_brings_its_calendar_and_circuit():
    replay("--race", "veldmere 2025")
    assert audited("partition_key") == {str(RACE_KEY), "2025", "900-2025"}


def test_entities_can_be_chosen():
    replay("--entity", "laps", "--entity", "weather")
    assert audited("entity") == {"laps", "weather"}


def test_a_damaged_object_is_named_and_costs_only_itself(backfilled):
    (victim,) = HOME.glob(f"archive/v1/{RACE_KEY}/laps/*")
    victim.write_bytes(victim.read_bytes()[:-10])

    assert victim.name in replay(expected=1)
    everything = bronze_of(backfilled)["load_audit"]["archive_key"].to_pylist()
    assert set(everything) - audited("archive_key") == {f"v1/{RACE_KEY}/laps/{victim.name}"}


def test_an_old_version_never_overrides_a_newer_one(tmp_path):
    old_archive = shutil.move(HOME / "archive", tmp_path / "old")
    *_, race = generate_weekend(size=TINY)
    corrected = [lap | {"st_speed": 1} for lap in race.rows("laps").objects()[:-1]]
    with serving(race.replacing("laps", corrected)) as api:
        Command("backfill", "--session", RACE_KEY, "--no-build", env=api.env).finish()

    old = {"F1STREAM_ARCHIVE": old_archive}
    Command("replay", "--no-build", "--session", RACE_KEY, env=old).finish()

    sql = "select st_speed, count(*) as laps from bronze.laps group by all"
    found = json.loads(Command("query", sql, "--format", "json").finish())
    assert found == [{"st_speed": 1, "laps": len(corrected)}]


@pytest.mark.parametrize(
    ("arguments", "code", "advice"),
    [
        (["replay", "--entity", "lapz"], 2, "Choose from"),
        (["replay", "--speed", "nan"], 2, "--speed goes from"),
        (["replay", "--session", "5"], 1, "There is no session 5"),
        (["sink", "archive"], 2, "F1STREAM_BUS=kafka://"),
    ],
)
def test_a_mistake_gets_advice(arguments, code, advice):
    assert advice in Command(*arguments).finish(code)


def test_an_empty_archive_says_so():
    shutil.rmtree(HOME / "archive")
    assert "is empty" in replay(expected=1)
