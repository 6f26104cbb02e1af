"""The page in headless Chromium."""

import asyncio
from contextlib import AsyncExitStack
from datetime import datetime

import pytest

from stream.live.state import Arrival
from stream.rehearsal.recording import read_folders
from tests.cluster.processes import Command
from tests.live.routes import embedded, on_kafka
from tests.live.support import archive_in, official, official_order, row
from tests.live.viewer import eventually
from tests.services.base import free_port
from tests.support.batches import delta
from tests.support.clock import VirtualClock

pytestmark = pytest.mark.slow

_CLASSIFIED = ("Finished", "Lapped", "+1 Lap")


def utc(moment):
    return datetime.fromisoformat(f"{moment}Z").timestamp()


def classified(folder):
    results = [one for one in official(folder, "results") if one["status"] in _CLASSIFIED]
    return [int(one["driver_number"]) for one in sorted(results, key=lambda x: int(x["position"]))]


@pytest.fixture(params=["embedded", "kafka"])
def broker(request):
    return request.getfixturevalue("kafka") if request.param == "kafka" else None


@pytest.fixture
async def route(broker):
    async with on_kafka(broker.isolated()) if broker else embedded() as route:
        if broker:
            await route.start()
        yield route


@pytest.mark.parametrize(
    "without",
    [
        pytest.param(("car_data", "locations"), id="timing"),
        pytest.param((), id="everything", marks=pytest.mark.exhaustive),
    ],
)
async def test_qatar_is_in_the_official_order(route, watching, recordings, tape_of, without):
    tape = await tape_of(recordings / "9655", without)
    async with watching(route.url) as viewer:
        # By each of these times, all the cars have ended that lap.
        for lap, time in ((20, "16:36:30"), (40, "17:09:40"), (57, "17:36:00")):
            await route.send(tape.until(utc(f"2024-12-01T{time}")))
            await viewer.sees("#progress", f"LAP {min(lap + 1, 57)}")
            await viewer.sees_order(official_order(recordings / "9655", lap))
            if lap == 20 and not without:
                await cars_move(route, viewer, tape, utc(f"2024-12-01T{time}"))
        await viewer.sees("#status", "Chequered flag")


async def cars_move(route, viewer, tape, start_s):
    async def play():
        for step in range(1, 9):
            await route.send(tape.until(start_s + 10 * step))
            await asyncio.sleep(1)

    places, playing = set(), asyncio.create_task(play())
    while not playing.done():
        places |= await viewer.places_of_chosen_car(frames=10)
    await playing
    assert len(places) > 2 * 8  # so between the updates too


async def test_cars_move_and_a_chosen_one_shows_its_telemetry(watching, tape_of, generated_race):
    tape, start_s = await tape_of(generated_race), utc("2025-08-17T13:06:00")
    async with embedded() as route, watching(route.url, size=(390, 844)) as viewer:
        await route.send(tape.until(start_s))
        third = (await route.state())["tower"][2]
        await viewer.page.click(f".line[data-driver='{third['driver_number']}']")
        await viewer.sees("#car-name", f"{third['driver_number']} {third['name']}")
        await viewer.sees("#speed", str(third["telemetry"]["speed_kph"]))
        await cars_move(route, viewer, tape, start_s)
        assert await viewer.page.evaluate("document.documentElement.scrollWidth") <= 390


async def test_canada_shows_the_road_and_then_the_classification(watching, recordings, tape_of):
    folder = recordings / "9110"
    tape, on_the_road = await tape_of(folder), official_order(folder, 70)
    assert on_the_road != classified(folder)[: len(on_the_road)]
    async with embedded() as route, watching(route.url) as viewer:
        await route.send(tape.until(utc("2023-06-18T19:38:40")))  # the feed is reshuffled by now
        await viewer.sees("#order", "Order on the road · before penalties")
        await viewer.sees_order(on_the_road)
        await route.send(tape.until())
        await viewer.sees("#order", "Classification")
        await viewer.sees_order(classified(folder))


async def test_markup_is_text_and_a_stale_or_cut_page_says_so(watching):
    markup = "<img src=x onerror=alert(1)><b>&amp;"
    texts = dict.fromkeys(("name_acronym", "full_name", "team_name", "team_colour"), markup)
    batches = [
        delta([row(**texts)], entity="drivers"),
        delta([row(0, message=markup)], entity="race_control"),
        delta([{"session_key": 1, "location": markup}], entity="sessions", partition="2025"),
    ]
    clock, port = VirtualClock(start=batches[0].header.fetched_at), free_port()
    async with AsyncExitStack() as server:
        route = await server.enter_async_context(embedded(port, clock))
        async with watching(route.url, tolerated=["net::ERR_"]) as viewer:
            await route.send(map(Arrival, batches))
            for selector in ("#meeting", "#tower .acronym", "#tower .name", "#messages span"):
                await viewer.sees(selector, markup)
            assert await viewer.page.locator("img").count() == 0
            assert await viewer.page.is_hidden("#stale")

            clock.jump(600)
            await viewer.sees("#stale:visible", "Stale: no new data for 10 min.")
            await server.aclose()
            await viewer.sees("#stale:visible", "Connection lost. Reconnecting…")
            async with embedded(port, clock) as route:
                await route.send([Arrival(delta([row(driver=7)], entity="drivers", fetched=600))])
                await viewer.sees("#tower .acronym", "7")
                await eventually(viewer.page.locator("#stale").is_hidden, True)


@pytest.mark.exhaustive
async def test_the_replay_command_plays_qatar_to_its_classification(
    broker, watching, recordings, tmp_path
):
    await archive_in(tmp_path, *read_folders([recordings / "9655"]))
    env = {"F1STREAM_HOME": tmp_path} | (broker.isolated() if broker else {})
    async with AsyncExitStack() as stack:
        port, options = free_port(), ["replay", "--session", 9655, "--speed", 150]
        if broker:
            route = await stack.enter_async_context(on_kafka({k: str(v) for k, v in env.items()}))
            await route.start(port=port)
        replay = stack.enter_context(
            Command(*options, *([] if broker else ["--serve", port]), env=env)
        )
        await asyncio.to_thread(replay.await_output, "Playing")
        async with watching(f"http://127.0.0.1:{port}/") as viewer:
            await viewer.sees("#order", "Order on the road")
            await eventually(viewer.chosen_car_moves, True)  # it begins on the grid
            await viewer.sees("#order", "Classification")
            await viewer.sees_order(classified(recordings / "9655"))
