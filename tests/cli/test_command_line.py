import csv
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from schemas.errors import UsageError
from stream.cli.app import COMMANDS
from stream.settings import Settings
from tests.support.commands import f1stream, query

HEAVY = {
    "aiohttp",
    "dbt",
    "duckdb",
    "httpx",
    "msgspec",
    "numpy",
    "pyarrow",
    "pydantic",
    "zstandard",
}


def test_help_lists_every_command_and_imports_no_data_library():
    done = f1stream("--help", env={"PYTHONPROFILEIMPORTTIME": 1})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & HEAVY
    assert all(name in done.stdout for name in COMMANDS)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("API_URL", "https://user:hunter2@example.test/v1"),
        ("API_RATE", "0/s"),
        ("BUS", "kafka://hunter2"),
        ("ARCHIVE", "gs://hunter2"),
        ("WAREHOUSE", "hunter2"),
        ("METRICS_PORT", "hunter2"),
        ("API_PASSWORD", "hunter2"),
    ],
)
def test_a_wrong_setting_is_named_and_its_value_is_not(monkeypatch, name, value):
    monkeypatch.setenv(f"F1STREAM_{name}", value)
    with pytest.raises(UsageError, match=f"F1STREAM_{name}") as caught:
        Settings.load()
    assert "hunter2" not in str(caught.value)


def test_an_env_file_from_notepad_reads_like_a_clean_one():
    Path(".env").write_bytes('\ufeffF1STREAM_HOME="mes données"\r\nF1STREAM_BUS=\r\n'.encode())
    assert (Settings.load().home, Settings.load().bus) == (Path.cwd() / "mes données", "memory")
    Path(".env").write_text("F1STREAM_HOME=x", encoding="utf-16")
    with pytest.raises(UsageError, match="UTF-8"):
        Settings.load()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["backfill"], 2, "choose sessions"),
        (["build", "--vars", "[1"], 2, "YAML mapping"),
        (["status", "--start-date", "2024-02-02", "--end-date", "2024-01-01"], 2, "is after"),
        (["query", "select * from gold.x"], 1, "f1stream build"),
        (["query", "copy (select 1) to 'x.csv'"], 1, "only reads"),
        (["report"], 1, "is empty"),
    ],
)
def test_mistakes_get_a_message_and_an_exit_code(arguments, code, said):
    assert said in f1stream(*arguments, expected=code, env={"COLUMNS": 200}).stderr


@pytest.mark.slow
def test_query_formats_keep_text_as_text_and_time_in_utc():
    sql = """
        select * from (values ('=1+1', -2), ('+1 LAP', 0), ('-3.5', 1), (chr(27) || '[2J[red]', 2))
        as t("@text", n), (select timestamptz '2024-03-02 15:00:00' as at_, [1, null] as list)
    """
    away = {"TZ": "Asia/Kathmandu"}
    first = {"@text": "=1+1", "n": -2, "at_": "2024-03-02T15:00:00Z", "list": [1, None]}
    assert query(sql, away)[0] == first
    assert query("select 1 where false") == []
    cells = list(csv.reader(io.StringIO(f1stream("query", sql, "--format", "csv").stdout)))
    assert [row[:2] for row in cells[:4]] == [
        ["'@text", "n"],
        ["'=1+1", "-2"],
        ["'+1 LAP", "0"],
        ["-3.5", "1"],
    ]
    assert r"\x1b[2J[red]" in f1stream("query", sql).stdout
    f1stream("query", sql, "--out", "out.parquet")
    assert pq.read_table("out.parquet")["@text"][0].as_py() == "=1+1"


@pytest.mark.slow
def test_a_query_that_fails_midway_leaves_the_old_file():
    Path("out.csv").write_text("old")
    sql = "select if(range < 900000, 1, error('late')) from range(1000000)"
    assert "late" in f1stream("query", sql, "--out", "out.csv", expected=1).stderr
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


def test_logs_are_json_on_request():
    done = f1stream("query", "nonsense(", expected=1, env={"F1STREAM_LOG_FORMAT": "json"})
    assert json.loads(done.stderr)["level"] == "error"


@pytest.mark.slow
def test_a_read_only_home_can_be_queried_and_a_write_says_why_it_cannot():
    shutil.copytree(Path(__file__).parents[1] / "formats" / "home-1", "f1stream-data")
    subprocess.run(["chmod", "-R", "a-w", "f1stream-data"], check=True)
    program = [sys.executable, "-m", "f1stream"]
    if os.geteuid() == 0:  # root writes anywhere until it gives that up
        program = ["setpriv", "--bounding-set=-dac_override", *program]
    counted = f1stream("query", "select count(*) > 0 as any from bronze.laps", program=program)
    assert "True" in counted.stdout
    f1stream("verify", program=program)
    assert "Permission denied" in f1stream("build", expected=1, program=program).stderr
