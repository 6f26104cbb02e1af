"""The embedded pipeline's promises, with real processes and real `kill -9`."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import f1stream as library
from stream.rehearsal.weekend import RACE_KEY, TINY, generate_weekend
from tests.support.batches import CATALOGUE
from tests.support.commands import f1stream
from tests.support.rehearsal import serving

pytestmark = pytest.mark.slow
BACKFILL = ("backfill", "--session", RACE_KEY, "--no-build")

# Runs the command, and dies on the nth call of a function, before or after it has done its work.
DYING = """
import importlib, itertools, os, signal, sys
module, name, when, nth = sys.argv[1:5]
del sys.argv[1:5]
owner = importlib.import_module(module)
real, calls = getattr(owner, name), itertools.count(1)
def dying(*arguments, **options):
    fatal = next(calls) == int(nth)
    if fatal and when == "before":
        os.kill(os.getpid(), signal.SIGKILL)
    result = real(*arguments, **options)
    if fatal:
        os.kill(os.getpid(), signal.SIGKILL)
    return result
setattr(owner, name, dying)
from stream.cli.app import main
main()
"""
DEATHS = [
    ("os", "fsync", "before", 9),
    ("loaders.archive.folder", "_put", "after", 6),
    ("loaders.warehouse.local.datafiles", "create_from", "after", 3),
    ("loaders.warehouse.local.audit", "add", "after", 3),
    ("loaders.warehouse.local.loading", "load", "after", 1),
]


def rows(home):
    db = library.connect(home)
    provenance = "_batch_id, _row, _fetched_at, _loaded_at"
    summary = "select count(*), sum(hash(r)) from (select * exclude ({}) from bronze.{}) as r"
    return {e.name: db.sql(summary.format(provenance, e.name)).fetchall() for e in CATALOGUE}


@pytest.fixture(scope="module")
def server():
    with serving(generate_weekend(size=TINY)) as running:
        yield running


@pytest.fixture(scope="module")
def undisturbed(server, tmp_path_factory):
    home = tmp_path_factory.mktemp("undisturbed")
    f1stream(*BACKFILL, env=server.env | {"F1STREAM_HOME": home})
    expected = rows(home)
    assert expected["car_data"][0][0] > 1000
    return expected


def test_after_kills_at_every_step_the_same_command_ends_in_the_same_rows(server, undisturbed):
    for death in DEATHS:
        program = [sys.executable, "-c", DYING, *map(str, death)]
        f1stream(*BACKFILL, env=server.env, program=program, expected=-signal.SIGKILL)
    f1stream(*BACKFILL, env=server.env)
    assert rows("f1stream-data") == undisturbed
    f1stream("verify")


def test_backfills_at_the_same_time_load_each_row_once(server, undisturbed):
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda _: f1stream(*BACKFILL, env=server.env), range(3)))
    assert rows("f1stream-data") == undisturbed
    f1stream("verify")


def test_the_archive_alone_rebuilds_the_warehouse_and_is_never_touched(server, undisturbed):
    def objects():
        return {p: (p.stat().st_mtime_ns, p.read_bytes()) for p in Path().rglob("*.zst")}

    f1stream(*BACKFILL, env=server.env)
    before = objects()
    Path("f1stream-data/warehouse").rename("lost")
    server.rehearsal.forget_requests()
    f1stream("replay", "--no-build", env=server.env)
    assert rows("f1stream-data") == undisturbed
    assert (objects(), server.rehearsal.requests()) == (before, [])
    listing = f1stream("sessions", env=server.env).stdout.splitlines()
    assert ["not fetched" in line for line in listing[2:]] == [True, True, False]
    assert " loaded " in listing[-1]
