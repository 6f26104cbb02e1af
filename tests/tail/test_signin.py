import asyncio
from contextlib import aclosing

import httpx
import pytest

from schemas.batch import split_rows
from schemas.errors import F1StreamError, TransientError
from stream.openf1.client import OpenF1
from tests.support.rehearsal import Fault, RehearsalTransport
from tests.tail.rig import CATALOGUE, KEY, SIGNED_IN, Rig, short_session


@pytest.fixture
async def rig(tmp_path):
    rig = Rig(tmp_path, short_session())
    transport = RehearsalTransport(rig.rehearsal, latency_s=0.1)
    async with aclosing(OpenF1(rig.settings, rig.clock, transport)) as rig.api:
        yield rig


async def drivers(rig):
    return await rig.api.get(CATALOGUE["drivers"], {"session_key": KEY}, split_rows)


async def test_callers_share_one_sign_in(rig):
    assert len({*await asyncio.gather(*(rig.api.sign_in.token() for _ in range(5)))}) == 1
    assert len(rig.asked("token")) == 1


async def test_the_token_is_renewed_well_before_it_expires(rig):
    for _ in range(25):
        await drivers(rig)
        await rig.clock.sleep(300)
    first, second, third = (request.at for request in rig.asked("token"))
    assert max(second - first, third - second).total_seconds() < 3100
    assert 401 not in rig.rehearsal.counts()


async def test_the_token_is_kept_while_renewing_fails_but_not_past_its_end(rig, caplog):
    token = await rig.api.sign_in.token()
    rig.rehearsal.inject(Fault("bad_gateway", "token", seconds=3700))
    await rig.clock.sleep(3000)
    for _ in range(3):
        assert await rig.api.sign_in.token() == token
        await rig.clock.sleep(1)
    assert len(rig.asked("token")) == 2, "not once for each request"
    assert "still good" in caplog.text
    await rig.clock.sleep(650)
    with pytest.raises(TransientError, match="HTTP 502"):
        await rig.api.sign_in.token()
    await rig.clock.sleep(60)
    assert await rig.api.sign_in.token() != token
    assert token not in caplog.text


async def test_a_hanging_renewal_holds_up_no_request(rig):
    await drivers(rig)
    rig.rehearsal.inject(Fault("hang", "token"))
    await rig.clock.sleep(3000)
    began = rig.clock.now()
    await drivers(rig)
    assert (rig.clock.now() - began).total_seconds() < 5


async def test_a_token_that_the_server_drops_is_replaced(rig):
    await drivers(rig)
    rig.rehearsal.expire_tokens()
    assert len(await drivers(rig)) == 2
    assert rig.rehearsal.counts()[401] == 1


@pytest.mark.parametrize(
    ("status", "body", "error"),
    [
        (401, SIGNED_IN["api_password"], "Check F1STREAM_API_USERNAME"),
        (200, "<html>", "no token"),
        (200, '{"access_token": "t", "expires_in": "1e99"}', "no token"),
        (200, '{"access_token": "t", "expires_in": 9e12}', "no token"),
    ],
)
async def test_a_bad_reply_is_explained_and_never_quoted(rig, status, body, error):
    transport = httpx.MockTransport(lambda _: httpx.Response(status, text=body))
    async with aclosing(OpenF1(rig.settings, rig.clock, transport)) as api:
        with pytest.raises(F1StreamError, match=error) as raised:
            await api.sign_in.token()
    assert body not in str(raised.value)
