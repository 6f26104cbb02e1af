"""What a build costs: with history behind it, with nothing new, and during a tail."""

import asyncio
import json
import shutil
import time
from contextlib import aclosing
from datetime import UTC, datetime
from functools import partial

from benchmarks.harness import (
    F1STREAM,
    Cost,
    against_target,
    measure,
    median_of,
    scratch,
    ten_races,
)
from loaders.build import Builder, Request
from loaders.warehouse.local import LocalWarehouse
from schemas.batch import Batch, Kind
from schemas.entity import Catalogue
from schemas.window import Window
from stream.openf1.project import f1_project
from tests.support.rehearsal import serving

HOME = "f1stream-data"
ROUNDS = 3


def main():
    races = ten_races()
    # The benchmark race again, so that it is new to both warehouses.
    added = races[0].rekeyed(89_999, 8_999)
    with scratch() as empty, scratch() as full:
        with serving([*races, added], gzip=False) as server:
            settings = server.env | {"F1STREAM_CIRCUITS_URL": "none"}

            def fetch(folder, recordings):
                chosen = [f"--session={recording.session_key}" for recording in recordings]
                measure([F1STREAM, "backfill", "--no-build", *chosen], folder, settings)

            build(empty)  # so that both start with their tables made and the project parsed
            fetch(full, races)
            print(f"  {'ten races at once':44} {build(full)}", flush=True)
            fetch(empty, [added])
            fetch(full, [added])
        del races, server

        adding = median_of(
            ROUNDS,
            one_race_into_an_empty_warehouse=partial(build_and_undo, empty),
            one_race_into_a_warehouse_of_ten=partial(build_and_undo, full),
        )
        into_empty, into_ten = adding.values()

        build(empty)
        shutil.rmtree(empty / HOME / "dbt" / "logs")
        print(f"  {'nothing new':44} {build(empty)}", flush=True)
        dbt_starts = int((empty / HOME / "dbt" / "logs").exists())

        # For the session in hand only, and parsed already: the command line at its quickest.
        command_line = measure([F1STREAM, "build", f"--session={added.session_key}"], empty, {})
        print(f"  {'every model, in a new dbt process':44} {command_line}", flush=True)
        refresh_s = asyncio.run(timing_refresh(empty / HOME, added))
        print(f"  {'the timing models, in a warm one':44} {refresh_s:6.2f} s", flush=True)

    against_target("adding to ten over to none", into_ten.seconds / into_empty.seconds, at_most=1.3)
    against_target("peak MB adding to ten", into_ten.peak_mb, at_most=1500)
    against_target("dbt starts with nothing new", dbt_starts, at_most=0)
    against_target("timing refresh over a build", refresh_s / command_line.seconds, at_most=1 / 3)


def build(folder) -> Cost:
    return measure([F1STREAM, "build"], folder, {})


def build_and_undo(folder) -> Cost:
    """Leaves the warehouse as it was, so that each round really adds the race."""
    warehouse = folder / HOME / "warehouse"
    saved = shutil.copytree(warehouse, folder / "saved")
    try:
        return build(folder)
    finally:
        shutil.rmtree(warehouse)
        saved.rename(warehouse)


async def timing_refresh(home, race) -> float:
    """The median time from a revised lap in bronze to the published models, as a tail does it."""
    catalogue = Catalogue.load()
    now = partial(datetime.now, UTC)
    laps = race.rows("laps").objects()
    seconds = []
    async with (
        aclosing(LocalWarehouse(home / "warehouse", catalogue, now)) as warehouse,
        aclosing(Builder(f1_project(catalogue), warehouse, home)) as builder,
    ):
        for lap in laps[: ROUNDS + 1]:
            batch = Batch.of(
                json.dumps([lap | {"st_speed": 300}]).encode(),
                entity="laps",
                partition=str(race.session_key),
                kind=Kind.DELTA,
                window=Window(),
                fetched_at=now(),
            )
            await warehouse.write([batch])
            started = time.perf_counter()
            await builder.build(Request(select="tag:timing"))
            seconds.append(time.perf_counter() - started)
    return sorted(seconds[1:])[ROUNDS // 2]  # the first one starts dbt


if __name__ == "__main__":
    main()
