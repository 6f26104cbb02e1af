"""NYC taxi trips as an f1stream feed: a partition a month, cut into windows of pickup time."""

import glob
import logging
import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import duckdb
import httpx
import typer

from f1stream import F1StreamError, Snapshot, Window, ingest

PUBLISHED_AT = "https://d37ci6vzurychx.cloudfront.net/trip-data"
TRIPS_A_BATCH = 12_000  # about 6 MB of JSON, and 600 KB compressed
Day = Annotated[datetime, typer.Option(formats=["%Y-%m-%d"], help="Its whole month is loaded.")]


class Taxi(StrEnum):
    YELLOW = "yellow"
    GREEN = "green"


PICKUP = {Taxi.YELLOW: "tpep_pickup_datetime", Taxi.GREEN: "lpep_pickup_datetime"}


def months(first: datetime, last: datetime) -> Iterator[datetime]:
    for index in range(first.year * 12 + first.month - 1, last.year * 12 + last.month):
        yield datetime(index // 12, index % 12 + 1, 1, tzinfo=UTC)


def snapshots(base: str, taxi: Taxi, month: datetime) -> Iterator[Snapshot]:
    place = f"{base.rstrip('/')}/{taxi}_tripdata_{month:%Y-%m}.parquet"
    end = (month + timedelta(days=31)).replace(day=1)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with duckdb.connect(Path(scratch, "month.db"), config={"memory_limit": "250MB"}) as db:
                stage(db, fetch(place, Path(scratch, "month.parquet")), PICKUP[taxi])
                # Meters with wrong clocks date some trips in other months, and other years.
                for window in [Window(None, month), *cut(db, month, end), Window(end, None)]:
                    yield Snapshot(f"{taxi}_trips", f"{month:%Y-%m}", window, payload(db, window))
        except (httpx.HTTPError, duckdb.Error, OSError) as error:
            raise F1StreamError(
                f"Cannot read {place}: {str(error).splitlines()[0]}\nCheck --base and the dates: "
                "a month is published about two months after it ends. Earlier months are stored."
            ) from error


def fetch(place: str, download: Path) -> Path:
    if not place.startswith(("http://", "https://")):
        return Path(place).expanduser().resolve(strict=True)
    request = httpx.stream("GET", place, follow_redirects=True, timeout=60)
    with request as response, download.open("wb") as file:
        file.writelines(response.raise_for_status().iter_bytes())
    return download


def stage(db: duckdb.DuckDBPyConnection, file: Path, pickup: str) -> None:
    """In pickup order, so that a window reads only its own part of the month."""
    trips = db.read_parquet(glob.escape(str(file)), hive_partitioning=False)
    # The files are not consistent about capitals.
    lower_case = [duckdb.ColumnExpression(name).alias(name.lower()) for name in trips.columns]
    db.register("file", trips.select(*lower_case))
    db.execute(
        f"""
        create table trips as
        select coalesce(epoch_us({pickup}), -(2 ** 62)::bigint) as picked_up, file as trip
        from file order by picked_up
        """
    )


def cut(db: duckdb.DuckDBPyConnection, start: datetime, end: datetime) -> list[Window]:
    """Halves a window until each part is small. A correction then changes only its own part."""
    [(trips,)] = db.sql(f"select count(*) from trips where {within(Window(start, end))}").fetchall()
    if trips <= TRIPS_A_BATCH or end - start <= timedelta(seconds=1):
        return [Window(start, end)]
    middle = start + (end - start) / 2
    return cut(db, start, middle) + cut(db, middle, end)


def payload(db: duckdb.DuckDBPyConnection, window: Window) -> bytes:
    # JSON has no NaN. As text it costs its own row, which goes to bronze.rejects.
    [(rows,)] = db.sql(
        f"""
        select regexp_replace(string_agg(t, ',' order by t), ':(NaN|-?Infinity)', ':"\\1"', 'g')
        from (select to_json(trip)::text as t from trips where {within(window)})
        """
    ).fetchall()
    return f"[{rows or ''}]".encode()


def within(window: Window) -> str:
    edges = {">=": window.start, "<": window.end}
    terms = [f"picked_up {op} epoch_us(timestamptz '{at}')" for op, at in edges.items() if at]
    return " and ".join(terms) or "true"


def main(
    start_date: Day,
    end_date: Day,
    taxi_type: Annotated[
        list[Taxi] | None, typer.Option(help="Repeatable; yellow if none.")
    ] = None,
    base: Annotated[str, typer.Option(help="A URL or a folder of monthly files.")] = PUBLISHED_AT,
    build: bool = True,
) -> None:
    """Load NYC taxi trips, and build the daily report."""
    if start_date > end_date:
        raise typer.BadParameter("--start-date is after --end-date.")
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    every_snapshot = (
        snapshot
        for month in months(start_date, end_date)
        for taxi in dict.fromkeys(taxi_type or [Taxi.YELLOW])
        for snapshot in snapshots(base, taxi, month)
    )
    try:
        ingest(every_snapshot, feed=Path(__file__).parent, build=build)
    except F1StreamError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    typer.run(main)
