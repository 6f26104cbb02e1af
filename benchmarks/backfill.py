"""A real race from the API into archive and bronze, against dlt and a bare script.

All make the same requests of the same server, which answers from memory and without gzip.
"""

import json
import sys
from pathlib import Path

import duckdb

import f1stream
from benchmarks.harness import (
    BENCHMARK_RACE,
    DLT,
    F1STREAM,
    against_target,
    measure,
    median_of,
    peer_python,
    scratch,
    ten_races,
)
from tests.support.rehearsal import serving

PEERS = Path(__file__).parent / "peers"
COUNT = "select (select count(*) from {0}.car_data) + (select count(*) from {0}.{1})"


def main():
    dlt_python = peer_python("dlt", DLT)
    races = ten_races()
    with serving(races, gzip=False) as server, scratch() as shared:
        settings = server.env | {"F1STREAM_CIRCUITS_URL": "none"}

        def backfill(keys, folder):
            chosen = [f"--session={key}" for key in keys]
            return measure([F1STREAM, "backfill", "--no-build", *chosen], folder, settings)

        def ours(*keys):
            with scratch() as folder:
                return backfill(keys, folder)

        def requests_made():
            made = [f"{r.endpoint}?{r.query}" for r in server.rehearsal.requests()]
            server.rehearsal.forget_requests()
            return made

        backfill([BENCHMARK_RACE], shared)
        first = requests_made()
        rerun = backfill([BENCHMARK_RACE], shared)
        again = requests_made()
        (shared / "requests.json").write_text(json.dumps(first[1:]))  # less our look-up
        db = f1stream.connect(shared / "f1stream-data")
        expected = db.sql(COUNT.format("bronze", "locations")).fetchall()[0]

        def peer(python, script, count, *options):
            with scratch() as folder:
                command = [python, PEERS / script, server.url, shared / "requests.json", *options]
                cost = measure(command, folder, {})
                if count(folder) != expected:
                    raise SystemExit(f"{script} did not load the same telemetry.")
                return cost

        def in_dlt(folder):
            with duckdb.connect(folder / "peer.duckdb", read_only=True) as loaded:
                return loaded.sql(COUNT.format("raw", "location")).fetchall()[0]

        def in_parquet(folder):
            files = f"read_parquet('{folder}/*.parquet', union_by_name = true)"
            return duckdb.sql(f"select count(*) from {files}").fetchall()[0]

        one = median_of(
            5,
            f1stream=lambda: ours(BENCHMARK_RACE),
            dlt_fed_Arrow=lambda: peer(dlt_python, "dlt_arrow.py", in_dlt, "plain"),
            dlt_fed_Arrow_tuned=lambda: peer(dlt_python, "dlt_arrow.py", in_dlt, "tuned"),
            bare_script=lambda: peer(sys.executable, "bare_script.py", in_parquet),
        )
        keys = [race.session_key for race in races]
        ours(*keys)  # the server indexes each race on its first request
        ten = median_of(3, f1stream_on_ten_races=lambda: ours(*keys))["f1stream_on_ten_races"]
    print(f"  {'f1stream again, with nothing to do':44} {rerun}")
    race = one["f1stream"]
    for name in ("dlt_fed_Arrow", "dlt_fed_Arrow_tuned"):
        ratio = one[name].seconds / race.seconds
        against_target(f"times as fast as {name.replace('_', ' ')}", ratio, at_least=3)
    against_target("peak MB", race.peak_mb, at_most=400)
    against_target("ten races' time over one's", ten.seconds / race.seconds, at_most=11)
    against_target("ten races' memory over one's", ten.peak_mb / race.peak_mb, at_most=1.25)
    against_target("requests", len(first), at_most=60)
    against_target("requests when run again", len(again), at_most=3)


if __name__ == "__main__":
    main()
