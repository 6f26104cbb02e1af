"""From a reply's arrival until another process sees its rows in the warehouse's ledger.

The tail runs here, against `f1stream rehearse`. It polls faster in step with the rehearsal, so
replies are the size that they are live and only come more often. MQTT is timed from the oldest
message in each delta, so it includes the half second of gathering.
"""

import asyncio
import contextvars
import gc
import multiprocessing
import os
import re
import sqlite3
import statistics
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

from benchmarks.harness import DLT, against_target, environment, peer_python
from schemas.entity import Catalogue
from stream.clock import SystemClock
from stream.openf1.http import Http
from stream.pipeline import Pipeline
from stream.settings import Settings
from stream.tail.mqtt import Listener
from stream.tail.running import Options, run_tail
from tests.cluster.processes import Command
from tests.services.kafka import Kafka
from tests.services.mosquitto import Mosquitto

PEER = Path(__file__).parent / "peers" / "dlt_replies.py"
WARM_UP_S, MEASURE_S = 3, 12
SKIP_S = 300


def watch_ledger(home, orders):
    """Notes when each batch is audited, which is what makes it queryable."""
    path, seen, last = home / "warehouse" / "ledger.sqlite", {}, 0
    while not path.exists():
        time.sleep(0.01)
    ledger = sqlite3.connect(path, timeout=60)
    while not orders.poll(0.002):
        for seq, batch_id in ledger.execute(
            "select seq, batch_id from audit where seq > ?", [last]
        ):
            seen[batch_id], last = time.monotonic(), max(seq, last)
    orders.send(seen)


@contextmanager
def noting_arrivals(published):
    """Adds (batch, when its reply arrived, the reply) to `published`; MQTT has no reply."""
    reply, pushed = contextvars.ContextVar("reply", default=None), {}
    send, receive, publish = Http.send, Listener._receive, Pipeline.publish

    async def noting_send(*arguments, **options):
        response = await send(*arguments, **options)
        reply.set((time.monotonic(), response.body))
        return response

    def noting_receive(listener, topic, payload):
        pushed[payload] = time.monotonic()
        receive(listener, topic, payload)

    async def noting_publish(pipeline, batch):
        await publish(pipeline, batch)
        if batch.header.kind == "delta":
            first = bytes(batch.rows()[0]) if pushed else None
            published.append((batch, *((pushed[first], None) if first in pushed else reply.get())))

    with (
        mock.patch.object(Http, "send", noting_send),
        mock.patch.object(Listener, "_receive", noting_receive),
        mock.patch.object(Pipeline, "publish", noting_publish),
    ):
        yield


async def tail_for_a_while(build):
    stop = asyncio.Event()
    asyncio.get_running_loop().call_later(WARM_UP_S + MEASURE_S, stop.set)
    settings = Settings(_env_file=None)
    gc.freeze()  # as every command does
    await run_tail(settings, Catalogue.load(), SystemClock(), Options(build=build), stop)


def run(race, home, settings=None, *, speed=8, mqtt=None, build=False):
    """Each delta's seconds, entity and reply."""
    settings = (settings or {}) | {"F1STREAM_HOME": home}
    playing = ["--speed", speed, "--skip", SKIP_S, *(["--mqtt", mqtt] if mqtt else [])]
    published = []
    orders, theirs = multiprocessing.Pipe()
    watcher = multiprocessing.get_context("spawn").Process(
        target=watch_ledger, args=(home, theirs), daemon=True
    )
    watcher.start()
    with ExitStack() as stack:
        for group in ("archive", "warehouse") if "F1STREAM_BUS" in settings else ():
            stack.enter_context(Command("sink", group, env=settings)).await_output("is reading")
        server = Command("rehearse", race, "--port", 0, "--limits", "none", *playing)
        stack.enter_context(server).await_output("F1STREAM_HOME")
        served = dict(re.findall(r"export (\w+)=(.*)", server.output))
        stack.enter_context(mock.patch.dict(os.environ, environment(served | settings), clear=True))
        stack.enter_context(noting_arrivals(published))
        warm_at = time.monotonic() + WARM_UP_S
        asyncio.run(tail_for_a_while(build))
        time.sleep(1)  # for Kafka's sinks to load the last of it
    orders.send("stop")
    seen = orders.recv()
    return [
        (seen[batch.header.batch_id] - arrived_at, batch.header.entity, reply)
        for batch, arrived_at, reply in published
        if arrived_at > warm_at and (reply is None) == bool(mqtt)
    ]


def dlt_seconds(deltas, folder):
    folder.mkdir()
    for number, (_, entity, reply) in enumerate(deltas):
        (folder / f"{number:04}-{entity}.json").write_bytes(reply)
    command = [peer_python("dlt", DLT), PEER, folder]
    printed = subprocess.check_output(
        command, cwd=folder, env=environment({"RUNTIME__LOG_LEVEL": "ERROR"}), text=True
    )
    return [float(line) for line in printed.split()]


def p99_of(name, seconds):
    p99 = statistics.quantiles(seconds, n=100, method="inclusive")[-1]
    median = statistics.median(seconds)
    print(f"  {name:44} median {median * 1e3:5.0f} ms  p99 {p99 * 1e3:5.0f} ms  of {len(seconds)}")
    return p99


def main(race, folder):
    def ours(name, deltas):
        return p99_of(name, [seconds for seconds, *_ in deltas])

    deltas = run(race, folder / "embedded")
    embedded = ours("REST, embedded", deltas)
    ours("REST, embedded, dbt building beside it", run(race, folder / "building", build=True))
    with Kafka(folder / "kafka-broker") as kafka:
        ours("REST, on Kafka", run(race, folder / "kafka", kafka.isolated()))
    with Mosquitto(folder / "mqtt-broker") as mosquitto:
        ours("MQTT, embedded", run(race, folder / "mqtt", speed=1, mqtt=mosquitto.url))
    peer = p99_of("dlt, warm, on the same replies", dlt_seconds(deltas, folder / "dlt"))
    against_target("p99 from reply to queryable, over dlt's", embedded / peer, at_most=0.2)
