"""Connecting to a real Mosquitto, in each way that OpenF1's broker offers."""

import subprocess
from contextlib import aclosing

import httpx
import pytest

from schemas.errors import TransientError
from stream.clock import SystemClock
from stream.openf1.client import OpenF1
from stream.settings import Settings
from stream.tail.broker import check_broker
from tests.services.base import free_port, program
from tests.services.fixtures import needed
from tests.services.mosquitto import Mosquitto
from tests.support.rehearsal import IN_PROCESS_URL
from tests.tail.rig import SIGNED_IN

pytestmark = pytest.mark.slow

TOKEN = "the-access-token"


async def check(url, token=TOKEN):
    settings = Settings(api_url=IN_PROCESS_URL, mqtt_url=url, **SIGNED_IN)
    transport = httpx.MockTransport(lambda _: httpx.Response(200, json={"access_token": token}))
    async with aclosing(OpenF1(settings, SystemClock(), transport)) as api:
        return await check_broker(settings, api)


@pytest.mark.parametrize("scheme", ["mqtt", "mqtts", "wss"])
async def test_the_token_is_the_password_and_certificates_are_checked(
    tmp_path, monkeypatch, scheme
):
    passwords, key, certificate = (tmp_path / name for name in ("passwords", "key", "certificate"))
    with needed():
        commands = [
            [program("mosquitto_passwd"), "-c", "-b", passwords, "f1stream", TOKEN],
            [
                *(program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes"),
                *("-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"),
                *("-keyout", key, "-out", certificate),
            ],
        ]
    for command in commands:
        subprocess.run(command, check=True, capture_output=True)
    options = [f"password_file {passwords}"]
    options += [f"certfile {certificate}", f"keyfile {key}"] if scheme != "mqtt" else []
    if scheme == "wss":  # Mosquitto 2.0.11 will not start without a plain listener too
        options += [
            "protocol websockets",
            "socket_domain ipv4",
            f"listener {free_port()} 127.0.0.1",
        ]
    with Mosquitto(tmp_path / "broker", options) as broker:
        url = f"{scheme}://127.0.0.1:{broker.port}"
        if scheme != "mqtt":
            with pytest.raises(TransientError, match="CERTIFICATE_VERIFY_FAILED"):
                await check(url)
            monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert await check(url) == f"subscribed at 127.0.0.1:{broker.port}"
        with pytest.raises(TransientError, match="Not authorized") as refused:
            await check(url, token="an-expired-token")
    assert "an-expired-token" not in str(refused.value)


async def test_a_broker_that_is_not_there_or_not_wanted():
    with pytest.raises(TransientError, match="check F1STREAM_MQTT_URL"):
        await check(f"mqtt://127.0.0.1:{free_port()}")
    assert (await check("none")).startswith("not used")
