"""The socket server, and the in-process transport that must be mistaken for it."""

from contextlib import asynccontextmanager
from email.utils import parsedate_to_datetime

import httpx
import pytest

from schemas.errors import F1StreamError
from stream.rehearsal.server import serve_in_thread
from tests.rehearsal.support import SteppedClock, date, recording
from tests.support.rehearsal import (
    IN_PROCESS_URL,
    Fault,
    Playback,
    RehearsalTransport,
    rehearsal_of,
    serving,
)

WEATHER = [{"date": date(minute * 60), "rainfall": 0} for minute in range(3)]


@asynccontextmanager
async def over_a_socket():
    with serving(recording(weather=WEATHER)) as server:
        async with httpx.AsyncClient(base_url=server.url, timeout=60, trust_env=False) as client:
            yield server.rehearsal, client


@asynccontextmanager
async def in_process():
    rehearsal = rehearsal_of(recording(weather=WEATHER), clock=SteppedClock())
    transport = RehearsalTransport(rehearsal)
    async with httpx.AsyncClient(base_url=IN_PROCESS_URL, transport=transport) as client:
        yield rehearsal, client


both_ways = pytest.mark.parametrize("connect", [over_a_socket, in_process])


@both_ways
async def test_queries_arrive_as_they_were_written(connect):
    async with connect() as (_, client):
        reply = await client.get(f"/weather?date>={date(60)}")
        assert (reply.json(), reply.headers["content-encoding"]) == (WEATHER[1:], "gzip")
        assert (await client.get("/weather?date%253E%3D2024-01-01")).status_code == 404


@both_ways
async def test_a_cut_body_and_a_hang_reach_the_client_as_such(connect):
    async with connect() as (rehearsal, client):
        rehearsal.inject(Fault("cut"))
        with pytest.raises(httpx.RemoteProtocolError):
            await client.get("/weather")
        rehearsal.inject(Fault("hang", "weather"))
        with pytest.raises(httpx.ReadTimeout):
            await client.get("/weather", timeout=httpx.Timeout(60, read=0.2))
        assert (await client.get("/sessions")).status_code == 200


@both_ways
async def test_every_reply_is_dated_in_played_time(connect):
    async with connect() as (rehearsal, client):
        player = rehearsal.play(Playback(speed=0.001, skip_s=90))
        for path in ("/weather", "/pit"):
            (dated,) = (await client.get(path)).headers.get_list("date")
            assert parsedate_to_datetime(dated) == player.start


def test_another_process_can_control_it():
    with serving(recording(weather=WEATHER)) as server, httpx.Client(base_url=server.root) as http:
        http.post("/rehearsal/faults", json={"kind": "bad_gateway", "times": 9}).raise_for_status()
        assert http.get("/v1/weather").status_code == 502
        http.delete("/rehearsal/faults")
        http.put("/rehearsal/rows/1/weather", json=WEATHER[:1])
        token = http.post("/token", data={"username": "a", "password": "b"}).json()["access_token"]
        http.headers["Authorization"] = f"Bearer {token}"
        assert http.get("/v1/weather").json() == WEATHER[:1]
        http.delete("/rehearsal/tokens")
        assert http.get("/v1/weather").status_code == 401
        seen = http.get("/rehearsal/requests").json()
        assert seen["counts"] == {"502": 1, "200": 2, "401": 1}
        assert [entry["row_count"] for entry in seen["log"]] == [0, 0, 1, 0]
        http.delete("/rehearsal/requests")
        assert http.get("/rehearsal/requests").json() == {"counts": {}, "log": []}


def test_wrong_control_requests_say_why():
    with serving(recording()) as server, httpx.Client(base_url=f"{server.root}/rehearsal") as http:
        assert "fire" in http.post("/faults", json={"kind": "fire"}).json()["detail"]
        assert "not being served" in http.put("/rows/5/laps", json=[]).json()["detail"]
        assert http.put("/rows/1/laps", json={}).status_code == 400
        from_a_page = http.post("/faults", json={"kind": "cut"}, headers={"Origin": "null"})
        assert from_a_page.status_code == 403


def test_a_port_in_use_is_a_clear_error():
    with serving(recording()) as server:
        port = httpx.URL(server.root).port
        with pytest.raises(F1StreamError, match="--port"), serve_in_thread(server.rehearsal, port):
            pass
