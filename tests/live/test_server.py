import asyncio
import gc
import json
import socket
import tracemalloc
from contextlib import AsyncExitStack

import aiohttp
import pytest

from schemas.errors import F1StreamError
from stream.live import broadcast, server
from stream.live.state import Arrival
from tests.live.routes import embedded
from tests.live.support import row
from tests.services.base import free_port
from tests.support.batches import delta


@pytest.fixture
async def client():
    async with aiohttp.ClientSession(read_bufsize=2**20) as client:
        yield client


async def next_event(response):
    return json.loads((await response.content.readuntil(b"\n\n")).removeprefix(b"data: "))


async def test_events_add_up_to_the_state(client):
    async with embedded() as route, client.get(f"{route.url}api/events?driver=1") as events:
        state = await next_event(events)
        assert state["session"] is None
        samples = delta([row(0, speed=300, throttle=104)], entity="car_data")
        await route.send([Arrival(delta([row()], entity="drivers")), Arrival(samples)])
        while not state["trace"]:
            changed = await next_event(events)
            assert "messages" not in changed
            state |= changed
        assert (state["trace"][0]["speed_kph"], state["trace"][0]["throttle"]) == (300, None)
        assert (await route.state()).items() <= state.items()


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("api/state", {"Host": "localhost:8000"}, 200),
        ("api/state", {"Host": "elsewhere.example"}, 403),
        ("api/state?driver=VER", {}, 400),
        ("page/..%2Fserver.py", {}, 404),
    ],
)
async def test_requests(client, path, headers, status):
    async with embedded() as route, client.get(route.url + path, headers=headers) as response:
        assert response.status == status


async def test_a_port_in_use_is_named():
    async with embedded(port := free_port()):
        with pytest.raises(F1StreamError, match=f"127.0.0.1:{port}.*another port"):
            async with embedded(port):
                pass


async def test_showing_never_waits_for_the_fold():
    async with embedded() as route:
        for _ in range(1000):
            with pytest.raises(StopIteration):  # it finished without yielding to the loop
                route.page.show(delta([row(0)], entity="car_data")).send(None)


@pytest.mark.slow
async def test_fifty_viewers_cost_one_rendering_and_a_deaf_one_no_memory(client, monkeypatch):
    """Each frame is 100 kB, so anything kept for the viewer that never reads would soon show."""
    monkeypatch.setattr(server, "FRAME_S", 0.01)
    monkeypatch.setattr(broadcast, "FRAME_S", 0.01)
    renderings, render = [], broadcast.Frame.of
    monkeypatch.setattr(
        broadcast.Frame, "of", lambda *given: renderings.append(1) or render(*given)
    )
    readers_at = [None] * 49

    def padded(number):
        text = f"{number:04}".ljust(250, "x")
        rows = [row(driver=car, full_name=text, team_name=text) for car in range(130)]
        return [Arrival(delta(rows, entity="drivers", fetched=number))]

    async def read(index, response):
        async for line in response.content:
            if (found := line.find(b'"name":"')) > 0:
                readers_at[index] = int(line[found + 8 : found + 12])

    async def send(numbers):
        for number in numbers:
            await route.send(padded(number))
            async with asyncio.timeout(60):
                while readers_at != [number] * 49:
                    await asyncio.sleep(0.005)

    def allocated():
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    async with embedded(port := free_port()) as route, AsyncExitStack() as stack:
        deaf = stack.enter_context(socket.socket())
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        deaf.connect(("127.0.0.1", port))
        deaf.sendall(b"GET /api/events HTTP/1.1\r\nHost: localhost\r\n\r\n")
        for index in range(49):
            response = await stack.enter_async_context(client.get(f"{route.url}api/events"))
            stack.callback(asyncio.create_task(read(index, response)).cancel)
        await send(range(50))  # more than the kernel will hold for the deaf viewer
        tracemalloc.start()
        stack.callback(tracemalloc.stop)
        await send(range(50, 53))
        before = allocated()
        await send(range(53, 83))
        assert allocated() - before < 1_000_000
    assert len(renderings) == 1 + 83
