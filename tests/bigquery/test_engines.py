"""The same archive gives the same silver and gold on BigQuery as on DuckDB, in SQL that is valid.

The emulator runs much that BigQuery refuses, so all that it was sent also goes through zetasql.
"""

import asyncio
import json
import re
from contextlib import ExitStack, aclosing
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest
from google.auth.credentials import AnonymousCredentials

from schemas.entity import Catalogue
from stream.bigquery import BigQuerySettings
from stream.clock import SystemClock
from stream.parts import open_warehouse
from stream.rehearsal.recording import read_folders
from stream.rehearsal.weekend import RACE_KEY, TINY, generate_weekend
from stream.report.page import write_report
from stream.settings import Settings
from tests.bigquery.dialect import analyse, column_types, statements_run
from tests.cluster.processes import Command
from tests.support.comparing import differences, modelled_tables, read_tables
from tests.support.rehearsal import serving

pytestmark = pytest.mark.slow

RACE, QUALIFYING = 9655, 9468
TELEMETRY = ("car_data", "location")
DAILY_TABLES = {
    "fct_telemetry": "sampled_at",
    "fct_intervals": "measured_at",
    "fct_positions": "changed_at",
}
REFUSED_BY_BIGQUERY = ["select 1::int", "select 1 as a, a + 1", "select median(1)"]
RESERVED_PREFIXES = ("_PARTITION", "_TABLE_", "_FILE_", "_ROW_TIMESTAMP")  # unknown to zetasql
_CREATES = re.compile(r"create or replace \w+ `[\w-]+`\.`(\w+)`\.`(\w+)`")


@dataclass
class Engine:
    """One warehouse, driven through the command line."""

    env: dict

    def run(self, *arguments, **more):
        with Command(*arguments, env=self.env | more, cwd=self.env["F1STREAM_HOME"]) as command:
            assert command.process.wait(1500) == 0, command.output
            command.wait()
            return command.output

    def within(self, work):
        async def opened():
            settings = Settings(_env_file=None)
            warehouse = await open_warehouse(settings, Catalogue.load(), SystemClock())
            async with aclosing(warehouse):
                return await work(warehouse)

        with mock.patch.dict("os.environ", self.env):
            return asyncio.run(opened())

    def tables(self):
        return self.within(lambda warehouse: asyncio.to_thread(read_tables, warehouse))

    def client(self):
        with mock.patch.dict("os.environ", self.env):
            project = BigQuerySettings(_env_file=None).project(self.env["F1STREAM_WAREHOUSE"])
        return project.rest_client(AnonymousCredentials())


def engines(folder: Path, emulator):
    """DuckDB and BigQuery, on one archive."""
    for name in ("duckdb", "bigquery"):
        (folder / name).mkdir()
    archive = {"F1STREAM_ARCHIVE": str(folder / "archive")}
    return (
        Engine(archive | {"F1STREAM_HOME": str(folder / "duckdb")}),
        Engine(archive | {"F1STREAM_HOME": str(folder / "bigquery")} | emulator.isolated()),
    )


def with_telemetry(recording, cars, start="0", end="9"):
    for endpoint in TELEMETRY:
        rows = recording.rows(endpoint).objects() if cars else []
        kept = [row for row in rows if row["driver_number"] in cars and start <= row["date"] < end]
        recording = recording.replacing(endpoint, kept)
    return recording


@pytest.fixture(scope="module")
def built(tmp_path_factory, recordings, bigquery_emulator):
    """A race's timing and five minutes of telemetry, whose second car comes as a correction."""
    duckdb, bigquery = engines(tmp_path_factory.mktemp("engines"), bigquery_emulator)
    race, qualifying = (read_folders([recordings / str(key)])[0] for key in (RACE, QUALIFYING))
    sliced = with_telemetry(race, (1, 16), "2024-12-01T16:10", "2024-12-01T16:15")
    with serving(with_telemetry(sliced, (1,)), with_telemetry(qualifying, ())) as api:
        bigquery.run("backfill", "--session", RACE, "--session", QUALIFYING, **api.env)
        for endpoint in TELEMETRY:
            api.rehearsal.replace(RACE, endpoint, sliced.rows(endpoint).payload())
        bigquery.run("backfill", "--session", RACE, "--refresh", "--no-build", **api.env)
    changed = "fct_telemetry+ int_location_instants+ fct_intervals fct_positions"
    bigquery.run("build", "--session", RACE, "--select", changed)
    duckdb.run("replay")
    return duckdb, bigquery


@pytest.fixture(scope="module")
def sent(built):
    """All that BigQuery was sent, with the statements of repair and of the report too."""

    async def use_the_rest(warehouse):
        await warehouse.census()
        await warehouse.discard(["none-such"])
        page = Path(built[1].env["F1STREAM_HOME"], "report.html")
        await asyncio.to_thread(write_report, warehouse, [RACE, QUALIFYING], page)

    built[1].within(use_the_rest)
    return statements_run(built[1].client())


def test_silver_and_gold_are_the_same_on_both_engines(built):
    duckdb, bigquery = (engine.tables() for engine in built)
    assert [name for name, table in duckdb.items() if not len(table)] == []
    assert differences(duckdb, bigquery) == []


def test_zetasql_accepts_every_statement_and_gives_each_model_the_same_types(built, sent):
    client = built[1].client()
    tables = column_types(client)
    views = [client.get_table(name).view_query for name in tables if "bronze." in name]
    others = {sql: {} for sql in [*filter(None, views), *REFUSED_BY_BIGQUERY]}
    verdicts = analyse(tables, sent | others)
    assert all("error" in verdicts.pop(sql) for sql in REFUSED_BY_BIGQUERY)
    assert {sql: one["error"] for sql, one in verdicts.items() if "error" in one} == {}
    created = {
        ".".join(match.groups()): verdict["columns"]
        for sql, verdict in verdicts.items()
        if (match := _CREATES.search(sql))
    }
    assert created == {name: tables[name] for name in created}
    names = {column for columns in tables.values() for column in columns}
    assert [name for name in names if name.upper().startswith(RESERVED_PREFIXES)] == []
    prefix = built[1].env["F1STREAM_DATASET_PREFIX"]
    assert {prefix + name for name in modelled_tables()} <= created.keys()


@pytest.mark.parametrize(("model", "time"), list(DAILY_TABLES.items()))
def test_an_incremental_build_names_its_day_and_session_in_literals(built, sent, model, time):
    """BigQuery prunes by literals only. The emulator bills nothing, so we read the SQL."""
    (merge,) = (sql for sql in sent if re.search(rf"merge into \S+`{model}`", sql))
    day = rf"{time} between timestamp '2024-12-01 00:00:00\+00'\s+and timestamp '2024-12-01 23:"
    assert re.search(day, merge)
    assert f"old_rows.session_key in ({RACE})" in merge
    silver = built[1].env["F1STREAM_DATASET_PREFIX"] + "silver"
    assert built[1].client().get_table(f"{silver}.{model}").clustering_fields[0] == "session_key"


def test_every_query_is_capped(built):
    jobs = [job for job in built[1].client().list_jobs() if job.job_type == "query"]
    assert {job.maximum_bytes_billed for job in jobs} == {100 * 2**30}


@pytest.mark.exhaustive
@pytest.mark.timeout(3600)
def test_a_whole_race_built_after_another_session(tmp_path, recordings, bigquery_emulator):
    """Every model takes the race through its MERGE, where DuckDB builds both sessions at once."""
    duckdb, bigquery = engines(tmp_path, bigquery_emulator)
    qualifying = with_telemetry(read_folders([recordings / str(QUALIFYING)])[0], ())
    with serving(recordings / str(RACE), qualifying) as api:
        for session in (QUALIFYING, RACE):
            bigquery.run("backfill", "--session", session, **api.env)
    duckdb.run("replay")
    tables = duckdb.tables()
    assert len(tables["silver.fct_telemetry"]) > 600_000
    assert differences(tables, bigquery.tables()) == []
    client = bigquery.client()
    verdicts = analyse(column_types(client), statements_run(client))
    assert {sql: one["error"] for sql, one in verdicts.items() if "error" in one} == {}


@pytest.mark.exhaustive
@pytest.mark.timeout(3600)
def test_the_commands_on_kafka_and_bigquery(tmp_path, kafka, bigquery_emulator):
    """On a generated race, with two warehouse sinks."""
    duckdb, bigquery = engines(tmp_path, bigquery_emulator)
    bigquery.env |= kafka.isolated()
    with ExitStack() as stack:
        api = stack.enter_context(serving(generate_weekend(size=TINY)))
        bigquery.env |= api.env
        bigquery.run("validate")
        sinks = [
            stack.enter_context(Command("sink", name, env=bigquery.env))
            for name in ("archive", "warehouse", "warehouse")
        ]
        for sink in sinks:
            sink.await_output("is reading")
        bigquery.run("backfill", "--session", RACE_KEY)
        for command in ("validate", "status", "sessions", "verify"):
            bigquery.run(command)
        for sink in sinks:
            sink.stop()
    lapped = "select distinct session_key from silver.fct_laps"
    answer = bigquery.run("query", lapped, "--format", "json")
    assert json.loads(answer) == [{"session_key": RACE_KEY}]
    duckdb.run("replay")
    assert differences(duckdb.tables(), bigquery.tables()) == []
