import asyncio
import gzip
import random
from contextlib import aclosing
from datetime import timedelta

import httpx
import pytest

from schemas.batch import split_rows
from schemas.errors import F1StreamError, TransientError
from schemas.window import Window
from stream.openf1.client import OpenF1
from stream.openf1.http import TooLargeError
from tests.support.batches import CATALOGUE, at, position
from tests.support.clock import VirtualClock
from tests.support.homes import in_process_settings
from tests.support.rehearsal import Fault, Recording, RehearsalTransport, rehearsal_of

SESSION = Recording.of(
    {
        "sessions": [{"session_key": 1, "meeting_key": 1}],
        "position": [position(second) for second in (0, 0.5, 1, 2)],
    }
)


async def count(api, window=Window()):  # noqa: B008
    return len(await api.get(CATALOGUE["positions"], {"session_key": 1}, split_rows, window))


@pytest.fixture
async def clock():
    return VirtualClock()


@pytest.fixture
def rehearsal(clock):
    return rehearsal_of(SESSION, clock=clock)


@pytest.fixture
async def api(rehearsal, clock):
    async with aclosing(OpenF1(in_process_settings(), clock, RehearsalTransport(rehearsal))) as api:
        yield api


async def test_windows_are_half_open_and_no_rows_is_not_an_error(api):
    edges = [(None, 0.5), (0.5, 2), (2, None), (3, None)]
    assert [await count(api, Window(at(a), at(b))) for a, b in edges] == [1, 2, 1, 0]


@pytest.mark.parametrize(
    "kind", ["error", "bad_gateway", "unavailable", "timeout", "not_json", "rate_limit", "cut"]
)
async def test_a_passing_fault_is_retried(api, rehearsal, kind):
    rehearsal.inject(Fault(kind, times=3))
    assert await count(api) == 4
    assert len(rehearsal.requests()) == 4


async def test_a_lasting_fault_ends_after_bounded_retries(api, rehearsal):
    rehearsal.inject(Fault("unavailable", times=100))
    with pytest.raises(TransientError, match=r"503.*it resumes"):
        await count(api)
    assert len(rehearsal.requests()) == 8


@pytest.mark.parametrize(
    ("kind", "error"), [("not_found", F1StreamError), ("too_much", TooLargeError)]
)
async def test_another_404_or_a_422_is_neither_empty_nor_retried(api, rehearsal, kind, error):
    rehearsal.inject(Fault(kind, times=1))
    with pytest.raises(error):
        await count(api)


async def test_a_live_session_is_explained_and_sat_out(api, rehearsal, clock, caplog):
    began = clock.now()
    rehearsal.inject(Fault("locked", seconds=3 * 3600))
    assert await asyncio.gather(*(count(api) for _ in range(10))) == [4] * 10
    assert timedelta(hours=3) <= clock.now() - began < timedelta(hours=3, minutes=2)
    assert caplog.text.count("A session is live") == 1
    assert len(rehearsal.requests()) < 3 * 60 + 25


async def test_a_reply_that_inflates_without_end_is_refused(clock):
    served = 0

    async def endless():
        nonlocal served
        while served < 1000:
            served += 1
            yield b" " * 2**20

    async def bomb():
        yield gzip.compress(b" " * 2**27, 1)

    for body, headers in ((endless, {}), (bomb, {"Content-Encoding": "gzip"})):
        reply = httpx.Response(200, content=body(), headers=headers)
        transport = httpx.MockTransport(lambda _, reply=reply: reply)
        async with aclosing(OpenF1(in_process_settings(), clock, transport)) as api:
            with pytest.raises(TooLargeError, match="over 64 MiB"):
                await count(api)
    assert served == 65


class Uneven(RehearsalTransport):
    """Requests take up to a second to arrive, and so overtake each other."""

    delays = random.Random(0)

    async def handle_async_request(self, request):
        await self.rehearsal.clock.sleep(self.delays.choice([0.01, 0.02, 1]))
        return await super().handle_async_request(request)


async def test_clients_of_one_home_use_the_free_budget_and_never_exceed_it(clock):
    rehearsal = rehearsal_of(SESSION, clock=clock, tier="free")
    settings, began = in_process_settings(api_rate=None), clock.now()
    clients = [OpenF1(settings, clock, Uneven(rehearsal)) for _ in range(3)]
    await asyncio.gather(*(count(api) for api in clients for _ in range(30)))
    assert rehearsal.counts() == {200: 90}
    assert clock.now() - began < timedelta(seconds=150)


async def test_a_clock_set_back_does_not_stall_the_limiter(clock, rehearsal):
    api = OpenF1(in_process_settings(api_rate="1/s"), clock, RehearsalTransport(rehearsal))
    await count(api)
    clock.jump(-86_400)
    began = clock.now()
    await count(api)
    assert timedelta(seconds=1) <= clock.now() - began < timedelta(seconds=2)
