"""A real race's telemetry, from archived batches to a server that only acknowledges.

f1stream runs its whole protocol, ledger included, through the in-process bus as `replay` does.
The peer sends a protobuf message for each row. Both start from the same compressed JSON.
Also prints the race's size in BigQuery's own measure, which is what a season's cost follows from.
"""

import asyncio
import resource
import time
from datetime import UTC, datetime
from unittest import mock

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.harness import (
    BENCHMARK_RACE,
    F1STREAM,
    Cost,
    against_target,
    environment,
    measure,
    median_of,
    recordings,
    scratch,
)
from benchmarks.peers import proto_rows
from schemas.decoding import decode
from schemas.entity import Catalogue
from stream.clock import SystemClock
from stream.parts import open_archive
from stream.pipeline import open_pipeline
from stream.settings import Settings
from tests.bigquery.acknowledging import Acknowledging
from tests.support.rehearsal import serving

ROUNDS = 3
TELEMETRY = ("car_data", "locations")
CATALOGUE = Catalogue.load()


async def read_race(home):
    archive = await open_archive(Settings(_env_file=None, home=home))
    return [await archive.read(header) for header in await archive.headers(str(BENCHMARK_RACE))]


async def load(batches):
    settings = Settings(_env_file=None)
    async with open_pipeline(settings, CATALOGUE, SystemClock(), catch_up=False) as pipeline:
        for batch in batches:
            await pipeline.bus.publish(batch)


def load_by_row(server, batches, tuned):
    for name in TELEMETRY:
        own = [batch for batch in batches if batch.header.entity == name]
        proto_rows.load(server.grpc_address, CATALOGUE[name], own, tuned=tuned)


def timed(work):
    started, cpu = time.perf_counter(), time.process_time()
    work()
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    return Cost(time.perf_counter() - started, time.process_time() - cpu, peak_mb)


def logical_bytes(column):
    """As BigQuery bills: 8 bytes a number or time, 1 a boolean, 2 plus its length a string."""
    values = len(column) - column.null_count
    if pa.types.is_string(column.type):
        return 2 * values + (pc.sum(pc.binary_length(column)).as_py() or 0)
    return values * (1 if pa.types.is_boolean(column.type) else 8)


def print_size(batches):
    stored = sent = 0
    for batch in batches:
        table = decode(CATALOGUE[batch.header.entity], batch, datetime.now(UTC)).table
        stored += sum(map(logical_bytes, table.columns))
        sent += table.nbytes
    print(f"The whole race is {stored / 2**20:.0f} MiB in bronze, {sent / 2**20:.0f} MiB as sent.")


def main():
    with scratch() as home:
        with serving(recordings() / str(BENCHMARK_RACE)) as api:
            backfill = [F1STREAM, "backfill", "--session", BENCHMARK_RACE, "--no-build"]
            measure(backfill, home, api.env | {"F1STREAM_HOME": home})
        with Acknowledging(home / "server") as server:
            settings = environment(server.settings() | {"F1STREAM_HOME": home})
            with mock.patch.dict("os.environ", settings, clear=True):
                race = asyncio.run(read_race(home))
                batches = [batch for batch in race if batch.header.entity in TELEMETRY]
                rows = sum(batch.header.row_count for batch in batches)
                print(f"{rows:,} rows in {len(batches)} batches (one process, so one peak memory)")
                asyncio.run(load(batches[:1]))  # imports
                costs = median_of(
                    ROUNDS,
                    f1stream=lambda: timed(lambda: asyncio.run(load(batches))),
                    a_message_a_row=lambda: timed(lambda: load_by_row(server, batches, False)),
                    the_same_tuned=lambda: timed(lambda: load_by_row(server, batches, True)),
                )
    ours, usual, tuned = costs.values()
    print(f"Rows a second: {rows / ours.seconds:,.0f} against {rows / usual.seconds:,.0f}")
    against_target("times the usual way's rate", usual.seconds / ours.seconds, at_least=5)
    print(f"       times the tuned variant's rate: {tuned.seconds / ours.seconds:.3g}")
    print_size(race)


if __name__ == "__main__":
    main()
