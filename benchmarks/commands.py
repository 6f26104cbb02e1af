"""Each everyday command on a small session, one race and ten races; and a month of taxi trips."""

import sys
from functools import partial

import duckdb

from benchmarks.harness import (
    F1STREAM,
    ROOT,
    against_target,
    measure,
    median_of,
    recordings,
    scratch,
    ten_races,
)
from tests.support.rehearsal import serving

SMALL_SESSION = 9998  # a race with no telemetry, which no other benchmark uses
GOLD = "select team_name, min(lap_time_s) from gold.gold_lap_time_progression group by 1"
TELEMETRY = "select driver_number, max(speed_kph) from silver.fct_telemetry group by 1"
REPEATABLE = {
    "build_with_nothing_new": ["build"],
    "sessions": ["sessions"],
    "status": ["status"],
    "verify": ["verify"],
    "query_gold": ["query", GOLD],
    "query_telemetry": ["query", TELEMETRY],
    "report": ["report"],
}
GENERATED_TRIPS = """
    select
        1 + hash(n, 1) % 2 as "VendorID",
        timestamp '2025-01-01' + to_seconds(hash(n, 2) % (31 * 86400)) as tpep_pickup_datetime,
        tpep_pickup_datetime + to_seconds(hash(n, 3) % 3000) as tpep_dropoff_datetime,
        hash(n, 4) % 5 as passenger_count, hash(n, 5) % 2000 / 100 as trip_distance,
        1 as "RatecodeID", 'N' as store_and_fwd_flag,
        hash(n, 6) % 263 as "PULocationID", hash(n, 7) % 263 as "DOLocationID",
        hash(n, 8) % 5 as payment_type, hash(n, 9) % 900 / 10 as fare_amount, 1.0 as extra,
        0.5 as mta_tax, hash(n, 10) % 1500 / 100 as tip_amount, 0.0 as tolls_amount,
        1.0 as improvement_surcharge, round(fare_amount + tip_amount + 5, 2) as total_amount,
        2.5 as congestion_surcharge, 0.0 as "Airport_fee", 0.75 as cbd_congestion_fee
    from range(3000000) as trips(n)
"""


def time_commands(title, sessions, keys):
    print(title, flush=True)
    with serving(sessions, gzip=False) as server, scratch() as warm_up, scratch() as folder:
        settings = server.env | {"F1STREAM_CIRCUITS_URL": "none"}

        def command(*arguments, home=folder):
            return measure([F1STREAM, *arguments], home, settings)

        backfill = ["backfill", "--no-build", *(f"--session={key}" for key in keys)]
        command(*backfill, home=warm_up)  # the server indexes each race on its first request
        once = median_of(
            1,
            backfill=partial(command, *backfill),
            first_build=partial(command, "build"),
            lineage=partial(command, "lineage"),
            validate=partial(command, "validate"),
        )
        costs = median_of(3, **{name: partial(command, *argv) for name, argv in REPEATABLE.items()})
        megabytes = (folder / "report.html").stat().st_size / 1e6
        if len(keys) == 1:
            plain = ("dbt", "build", "--exclude-resource-type", "unit_test")
            once |= median_of(1, plain_dbt_build=partial(command, *plain))
    return once | costs, megabytes


def time_taxi():
    print("A generated month of 3,000,000 taxi trips", flush=True)
    with scratch() as folder:
        duckdb.sql(f"copy ({GENERATED_TRIPS}) to '{folder}/yellow_tripdata_2025-01.parquet'")
        source = [sys.executable, ROOT / "examples/nyc_taxi/source.py", "--base", folder]
        days = ["--start-date", "2025-01-01", "--end-date", "2025-01-31"]
        return median_of(1, load_and_build=partial(measure, [*source, *days], folder, {}))


def main():
    races = ten_races()
    time_commands("A small session", recordings() / str(SMALL_SESSION), [SMALL_SESSION])
    one, megabytes = time_commands("One race", races[0], [races[0].session_key])
    ten, _ = time_commands("Ten races", races, [race.session_key for race in races])
    taxi = time_taxi()["load_and_build"]
    status = ten["status"].seconds / one["status"].seconds
    against_target("status with ten races over one", status, at_most=2)
    verify = ten["verify"].seconds / ten["backfill"].seconds
    against_target("verify over backfill, ten races", verify, at_most=0.5)
    report = one["report"].seconds / one["plain_dbt_build"].seconds
    against_target("report over a no-change dbt build", report, at_most=1)
    against_target("a race's report, MB", megabytes, at_most=8)
    against_target("taxi month's largest process, MB", taxi.peak_mb, at_most=1000)


if __name__ == "__main__":
    main()
