"""A real race from publishing to rows in Parquet: on Kafka, embedded, and on Quix Streams.

Workers have joined their groups before the clock starts. Quix Streams has the easier job: it
takes the telemetry alone, leaves dates as text, and keeps no archive.
"""

import asyncio
import os
import statistics
import subprocess
import time
from contextlib import ExitStack, aclosing
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pyarrow.parquet as pq

from benchmarks.harness import (
    BENCHMARK_RACE,
    F1STREAM,
    against_target,
    environment,
    measure,
    median_of,
    peer_python,
    recordings,
    scratch,
)
from schemas.entity import Catalogue
from stream.clock import SystemClock
from stream.parts import open_archive, open_warehouse
from stream.pipeline import LOADERS, open_pipeline
from stream.settings import Settings
from tests.cluster.processes import Command, wait_until
from tests.services.kafka import Kafka
from tests.support.rehearsal import serving

QUIX = ("quixstreams[parquet]==3.28.2",)
QUIX_PYTHON = "3.14"  # its rocksdict has no build for 3.15
PEER = Path(__file__).parent / "peers" / "quix_rows.py"
ROUNDS = 3
CATALOGUE = Catalogue.load()


def rows_in(batches):
    return sum(batch.header.row_count for batch in batches)


def copy_of(batches, number):
    """The same race under another partition, which makes its batches new to every sink."""
    return [replace(b, header=replace(b.header, partition=f"copy-{number}")) for b in batches]


def within(settings, work):
    """Runs `work(Settings)` in this process, as a command with these settings would."""
    with mock.patch.dict(os.environ, environment(settings), clear=True):
        return asyncio.run(work(Settings(_env_file=None)))


async def read_race(settings):
    async with aclosing(await open_archive(settings)) as archive:
        return [await archive.read(h) for h in await archive.headers(str(BENCHMARK_RACE))]


def publishing(races, *, wait=True):
    """The seconds that each race took."""

    async def work(settings):
        seconds = []
        async with open_pipeline(settings, CATALOGUE, SystemClock()) as pipeline:
            for race in races:
                started = time.perf_counter()
                for batch in race:
                    await pipeline.publish(batch)
                if wait:
                    await pipeline.landed()
                seconds.append(time.perf_counter() - started)
        return seconds

    return work


def expect_loaded(settings, rows):
    async def count(settings):
        async with aclosing(await open_warehouse(settings, CATALOGUE, SystemClock())) as warehouse:
            return sum((await warehouse.census()).rows.values())

    if (loaded := within(settings, count)) != rows:
        raise SystemExit(f"Bronze holds {loaded:,} rows, not {rows:,}.")


def time_ours(race, settings):
    """The first race creates topics and warms the workers up, and is not counted."""
    races = [copy_of(race, number) for number in range(ROUNDS + 1)]
    with ExitStack() as stack:
        if "F1STREAM_BUS" in settings:
            for group in ["archive", *["warehouse"] * LOADERS]:
                worker = stack.enter_context(Command("sink", group, env=settings))
                worker.await_output("is reading")
            time.sleep(3)  # for the last one to be given partitions
        seconds = within(settings, publishing(races))[1:]
    expect_loaded(settings, rows_in(race) * len(races))
    return statistics.median(seconds)


def quix_rate(race, kafka, folder):
    peer = [peer_python("quix", QUIX, QUIX_PYTHON), PEER]
    telemetry = [batch for batch in race if batch.header.entity in ("car_data", "locations")]
    for batch in telemetry:
        with (folder / f"{batch.header.entity}.jsonl").open("ab") as file:
            file.write(b"\n".join([*batch.rows(), b""]))
    (folder / "parquet").mkdir()
    landed = {}

    def has_landed():
        time.sleep(0.2)
        for path in set((folder / "parquet").glob("*.parquet")) - landed.keys():
            landed[path] = pq.read_metadata(path).num_rows
        return sum(landed.values()) >= rows_in(telemetry)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with ExitStack() as stack:
        producer = subprocess.Popen([*peer, "produce", kafka.address, folder], cwd=folder, **pipes)
        stack.callback(producer.kill)
        producer.stdout.readline()
        for _ in range(LOADERS):
            stack.enter_context(Command("consume", kafka.address, folder, program=peer, cwd=folder))
        time.sleep(8)  # for both to start and be given partitions
        started = time.perf_counter()
        producer.communicate(b"go\n")
        wait_until(has_landed, "Quix Streams to write every row", deadline_s=600)
        return rows_in(telemetry) / (time.perf_counter() - started)


def backlog_peak_mb(race, settings, folder):
    within(settings, publishing([copy_of(race, number) for number in range(10)], wait=False))
    peaks = []
    for group in ("archive", "warehouse"):
        cost = measure([F1STREAM, "sink", group, "--until-idle"], folder, settings)
        print(f"  {f'one {group} worker, ten races behind':44} {cost}", flush=True)
        peaks.append(cost.peak_mb)
    expect_loaded(settings, 10 * rows_in(race))
    return max(peaks)


def replay_against_backfill(folder):
    """Leaves the race in `folder`'s home."""
    with serving(recordings() / str(BENCHMARK_RACE), gzip=False) as server:
        backfill = [F1STREAM, "backfill", "--no-build", "--session", BENCHMARK_RACE]
        measure(backfill, folder, server.env)  # also fills the server's cache
        archive = {"F1STREAM_ARCHIVE": folder / "f1stream-data" / "archive"}

        def afresh(command, settings):
            with scratch() as empty:
                return measure(command, empty, settings)

        costs = median_of(
            ROUNDS,
            backfill=lambda: afresh(backfill, server.env),
            replay=lambda: afresh([F1STREAM, "replay", "--no-build"], archive),
        )
    return costs["replay"].seconds / costs["backfill"].seconds


def main():
    with scratch() as folder:
        replay_ratio = replay_against_backfill(folder)
        race = within({"F1STREAM_HOME": folder / "f1stream-data"}, read_race)
        with Kafka(folder / "broker") as kafka:
            embedded_s = time_ours(race, {"F1STREAM_HOME": folder / "embedded"})
            kafka_s = time_ours(race, kafka.isolated() | {"F1STREAM_HOME": folder / "kafka"})
            rates = {"embedded": rows_in(race) / embedded_s, "Kafka": rows_in(race) / kafka_s}
            rates["Quix Streams"] = quix_rate(race, kafka, folder)
            for name, rate in rates.items():
                print(f"  {name:44} {rate:10,.0f} rows/s", flush=True)
            behind = kafka.isolated() | {"F1STREAM_HOME": folder / "behind"}
            peak_mb = backlog_peak_mb(race, behind, folder)
    against_target(
        "rows/s, Kafka over Quix Streams", rates["Kafka"] / rates["Quix Streams"], at_least=10
    )
    against_target("time, Kafka over embedded", kafka_s / embedded_s, at_most=2)
    against_target("MB of the largest worker, ten races behind", peak_mb, at_most=400)
    against_target("time, replay over backfill", replay_ratio, at_most=1)


if __name__ == "__main__":
    main()
