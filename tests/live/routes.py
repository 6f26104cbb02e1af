"""The two ways to the page. Each has a `url`, and `send(arrivals)` to put slices on it."""

import asyncio
import os
from contextlib import aclosing, asynccontextmanager
from unittest import mock

import httpx

from stream.bus.kafka import open_kafka_bus
from stream.clock import SystemClock
from stream.live.embedded import serving
from stream.settings import Settings
from tests.cluster.processes import Command
from tests.services.base import free_port
from tests.support.batches import CATALOGUE


class Route:
    url: str

    async def state(self):
        """All of /api/state that depends on the batches alone."""
        async with httpx.AsyncClient(trust_env=False, timeout=60) as client:
            state = (await client.get(f"{self.url}api/state")).json()
        return {name: value for name, value in state.items() if name not in ("now_s", "trace")}


class Embedded(Route):
    def __init__(self, page):
        self.page, self.url = page, page.url

    async def send(self, arrivals):
        for count, arrival in enumerate(arrivals):
            await self.page.show(*arrival)
            if count % 200 == 0:  # far faster than any replay, so let no telemetry be dropped
                await self.page.caught_up()
        await self.page.caught_up()


class OnKafka(Route):
    def __init__(self, bus, env):
        self.bus, self.env, self.port = bus, env, free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        self.workers = []

    async def start(self, *options, port=None):
        worker = Command("live", "--port", port or self.port, *options, env=self.env)
        self.workers.append(worker)
        await asyncio.to_thread(worker.await_output, "Reading the topics")
        return worker

    async def send(self, arrivals):
        """Many at a time, to save the round trips."""
        left = iter(arrivals)

        async def publish():
            for batch, run_id in left:
                await (self.bus.publish_paced(batch, run_id) if run_id else self.bus.publish(batch))

        await asyncio.gather(*(publish() for _ in range(32)))


@asynccontextmanager
async def embedded(port=0, clock=None):
    async with serving(Settings(), CATALOGUE, clock or SystemClock(), port) as page:
        yield Embedded(page)


@asynccontextmanager
async def on_kafka(env):
    """With no worker started yet."""
    with mock.patch.dict(os.environ, env):
        bus = await open_kafka_bus(Settings(), CATALOGUE, SystemClock())
    async with aclosing(bus):
        route = OnKafka(bus, env)
        try:
            yield route
        finally:
            for worker in route.workers:
                worker.kill()
