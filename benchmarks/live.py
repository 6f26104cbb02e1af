"""Whether the Faust worker keeps up with a paced replay of a real race, while it is watched.

Lag runs from the moment that the replay cut a slice until /api/state has it and all before it.
"""

import asyncio
import statistics
import time
from pathlib import Path

import httpx
import psutil

from benchmarks.harness import BENCHMARK_RACE, against_target, environment, recordings, scratch
from stream.rehearsal.recording import read_folders
from tests.cluster.processes import Command, wait_until
from tests.live.support import TELEMETRY, archive_in
from tests.services.base import free_port
from tests.services.kafka import Kafka

KEEPING_UP_S = 2


def watch(kafka: Kafka, home: Path, speed: int, last_lap: int, *options: str) -> None:
    env, port = environment(kafka.isolated() | {"F1STREAM_HOME": home}), free_port()
    lags, clocks = [], []
    with (
        Command("live", "--port", port, *options, env=env, cwd=home) as worker,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client,
    ):
        worker.await_output("Reading the topics")
        process = psutil.Process(worker.process.pid)

        def state():
            return client.get("/api/state").json()

        def lap():
            return (state()["session"] or {}).get("lap") or 0

        with Command("replay", "--session", BENCHMARK_RACE, "--speed", speed, env=env, cwd=home):
            wait_until(lambda: lap() >= 2, "lap 2")  # the hour before the start is not paced
            process.cpu_percent()
            while (session := (now := state())["session"])["lap"] < last_lap:
                behind_s = max(f["lag_s"] for f in now["feeds"] if f["entity"] in TELEMETRY)
                lags.append(now["now_s"] - session["fetched_s"] + behind_s / speed)
                clocks.append((now["now_s"], session["clock_s"]))
                if not worker.is_running or lags[-1] > 60:
                    raise SystemExit(f"The worker has stalled:\n{worker.output}")
                time.sleep(0.25)
            cpu, memory_mb = process.cpu_percent(), process.memory_info().rss / 2**20
    shown_speed = statistics.linear_regression(*zip(*clocks, strict=True)).slope
    name = " ".join(["f1stream live", *options, f"at {speed}x"])
    print(f"  {name}, laps 2 to {last_lap}: {cpu:.0f}% of a core, {memory_mb:.0f} MB")
    against_target(f"{name}, pace of the page over that", shown_speed / speed, at_least=0.98)
    slowest = statistics.quantiles(lags, n=20)[-1]
    against_target(f"{name}, lag in seconds (95th percentile)", slowest, at_most=KEEPING_UP_S)


def main() -> None:
    (race,) = read_folders([recordings() / str(BENCHMARK_RACE)])
    Kafka.provision()
    with scratch() as home, scratch() as folder, Kafka(folder) as kafka:
        asyncio.run(archive_in(home, race))
        watch(kafka, home, 100, 57)
        watch(kafka, home, 20, 5, "--rows")


if __name__ == "__main__":
    main()
