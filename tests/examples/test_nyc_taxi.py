import functools
import http.server
import shutil
import sys
import threading
from pathlib import Path

import duckdb
import pytest

from tests.support.commands import f1stream, query
from tests.support.homes import WAREHOUSES, warehouse_environment

pytestmark = pytest.mark.slow
FEED = Path(__file__).parents[2] / "examples" / "nyc_taxi"
NOVEMBER = "green_tripdata_2025-11.parquet"
REPORT = """
    select cast(pickup_date as string) as day, payment_type_id, trip_count, revenue_usd
    from gold.trips_by_day where taxi_type = 'green' order by 1, 2 nulls first
"""


@pytest.fixture(params=WAREHOUSES)
def env(request):
    for environment in warehouse_environment(request):
        yield environment | {"F1STREAM_FEED": FEED}


def load(base, *options, env=None, last="2025-11-30", expected=0):
    dates = ("--start-date", "2025-11-01", "--end-date", last)
    program = (sys.executable, FEED / "source.py")
    return f1stream("--base", base, *dates, *options, program=program, env=env, expected=expected)


def reported(env):
    return [tuple(row.values()) for row in query(REPORT, env)]


def direct(files, where="true"):
    return duckdb.sql(
        f"""
        select lpep_pickup_datetime::date::text, payment_type, count(*),
            sum(total_amount::decimal(12, 2))::double
        from (select distinct * from '{files}') where {where} group by all order by 1, 2 nulls first
        """
    ).fetchall()


def test_a_real_month_is_accounted_for_and_a_correction_replaces_it(taxi_files, env):
    month = Path(shutil.copyfile(taxi_files / NOVEMBER, NOVEMBER))
    load(".", "--taxi-type", "green", env=env)
    assert reported(env) == direct(month)
    counts = """
        select count(*) as trips, countif(is_outside_month) as outside,
            countif(payment_type is null) as unpaid, countif(total_usd < 0) as negative
        from staging.stg_trips
    """
    assert query(counts, env) == [
        {"trips": 46_912, "outside": 21, "unpaid": 5_569, "negative": 143}
    ]
    again = load(".", "--taxi-type", "green", env=env).stderr
    assert "0 new" in again
    assert "Nothing new to build" in again

    corrected = (
        f"from '{taxi_files / NOVEMBER}' where day(lpep_pickup_datetime) > 4 or payment_type = 4"
    )
    duckdb.sql(f"copy ({corrected} union all ({corrected} limit 9)) to '{month}'")
    load(".", "--taxi-type", "green", env=env)
    assert reported(env) == direct(month)
    f1stream("verify", env=env)


def test_the_commands_work_on_it(taxi_files, env):
    real = f"from '{taxi_files / NOVEMBER}'"
    strays = f"{real} where lpep_pickup_datetime >= '2025-12-01'"
    duckdb.sql(f"copy ({real} where total_amount < 0 union {strays}) to '{NOVEMBER}'")
    duckdb.sql(f"copy ({strays}) to 'green_tripdata_2025-12.parquet'")
    first = {"F1STREAM_HOME": "first"}
    load(".", "--taxi-type", "green", "--no-build", env=first, last="2025-12-31")
    env |= {"F1STREAM_ARCHIVE": "first/archive"}
    f1stream("validate", env=env)
    f1stream("replay", env=env)
    assert reported(env) == direct("green*.parquet")
    days = ("--start-date", "2025-12-05", "--end-date", "2025-12-06")
    assert "for 2025-12 " in f1stream("build", *days, env=env).stderr
    f1stream("build", "--full-refresh", "--vars", "{include_negative_totals: false}", env=env)
    assert reported(env) == direct("green*.parquet", "total_amount >= 0") != []
    path = "bronze.green_trips <- topic taxi.green_trips <- endpoint green_tripdata"
    assert path in f1stream("lineage", "trips_by_day", env=env).stdout


def test_yellow_trips_come_over_http_and_a_missing_month_is_an_error(tmp_path):
    duckdb.sql(
        """
        copy (
            from (values (timestamp '2025-11-02 01:30:00', 1.75), (null, 0), (null, 'nan'::double))
            as generated(tpep_pickup_datetime, "Airport_fee")
        ) to 'yellow_tripdata_2025-11.parquet'
        """
    )
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        base = f"http://127.0.0.1:{server.server_port}"
        failed = load(base, last="2025-12-01", expected=1)
        assert "yellow_tripdata_2025-12.parquet" in failed.stderr
        assert "404" in failed.stderr
        load(base, "--no-build")
        server.shutdown()
    env = {"F1STREAM_FEED": FEED}
    assert query(
        "select sum(airport_fee) as fees, count(*) as n from bronze.yellow_trips", env
    ) == [{"fees": 1.75, "n": 2}]
    assert "NaN" in query("select row_text from bronze.rejects", env)[0]["row_text"]
