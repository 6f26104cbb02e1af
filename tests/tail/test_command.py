"""`f1stream tail` as users run it."""

import asyncio
import os
import pty
import signal
import subprocess
from contextlib import suppress

import httpx
import pytest
from typer.testing import CliRunner

from loaders.build import Builder
from schemas.errors import F1StreamError
from stream.cli.app import app
from tests.cluster.processes import F1STREAM, Command, wait_until
from tests.services.base import free_port
from tests.support.rehearsal import Playback, serving
from tests.tail.rig import KEY, Rig, at, short_session


@pytest.mark.parametrize(
    "arguments", ["--session 1 --session 2", "--quiet-for -1", "--quiet-for nan", "--serve 0"]
)
def test_wrong_usage(arguments):
    assert CliRunner().invoke(app, ["tail", *arguments.split()]).exit_code == 2


@pytest.mark.slow
def test_a_terminal_shows_the_feeds_and_ctrl_c_exits_cleanly():
    with serving(short_session()) as server:
        server.rehearsal.play(Playback(1, KEY))
        screen, terminal = pty.openpty()
        env = os.environ | server.env | {"TERM": "xterm"}
        with subprocess.Popen([*F1STREAM, "tail", "--no-build"], stderr=terminal, env=env) as tail:
            os.close(terminal)
            shown = b""
            while b"live" not in shown.partition(b"car_data")[2]:
                shown += os.read(screen, 4096)
            tail.send_signal(signal.SIGINT)
            with suppress(OSError):  # how Linux says that the other end has closed
                while chunk := os.read(screen, 4096):
                    shown += chunk
        os.close(screen)
    assert tail.returncode == 0, shown
    assert b"under way" in shown


@pytest.mark.slow
async def test_the_live_page_also_shows_what_an_earlier_run_archived(tmp_path):
    rig = Rig(tmp_path / "f1stream-data", short_session(), skip_s=100)
    async with rig.tailing():
        await rig.clock.sleep(30)
    port = free_port()

    def page_has_both_cars():
        with suppress(httpx.TransportError):
            state = httpx.get(f"http://127.0.0.1:{port}/api/state", trust_env=False).json()
            return len(state.get("tower", ())) == 2 and "Generated GP" in str(state["session"])

    emptied = short_session(drivers=[], position=[], laps=[], car_data=[], location=[])
    with serving(emptied) as server:
        server.rehearsal.play(Playback(1, KEY, skip_s=140))
        with Command("tail", "--no-build", "--serve", port, env=server.env) as tail:
            await asyncio.to_thread(wait_until, page_has_both_cars, "the page", 60)
            await asyncio.to_thread(tail.stop)


@pytest.mark.slow
async def test_failing_builds_end_a_chosen_session_but_never_a_weekend(tmp_path, monkeypatch):
    selections = []

    async def fail(_builder, request=None):
        selections.append(request and request.select)
        raise F1StreamError("dbt failed.")

    monkeypatch.setattr(Builder, "build", fail)
    rig = Rig(tmp_path, short_session(), short_session(7002, at(4200)), skip_s=100)
    async with rig.tailing(build=True):
        await rig.until(at(660))
    assert selections[0] == "tag:timing"
    assert selections[-1] is None
    assert any("7002" in request.query for request in rig.asked("car_data"))
    with pytest.raises(F1StreamError, match="dbt failed"):
        await rig.tail(build=True)


@pytest.mark.slow
def test_on_kafka_it_settles_through_the_sinks(tmp_path, kafka):
    with serving(short_session()) as server:
        env = kafka.isolated()
        with (
            Command("sink", "archive", env=env) as archive,
            Command("sink", "warehouse", env=env) as warehouse,
        ):
            archive.await_output("is reading")
            server.rehearsal.play(Playback(20, KEY, skip_s=60))
            arguments = ("--session", KEY, "--quiet-for", 30, "--no-build")
            Command("tail", *arguments, env=env | server.env).finish()
            archive.stop()
            warehouse.stop()
    Command("sink", "warehouse", "--until-idle", env=env).finish()
    sql = """
        select count(*), (select count(*) > 0 from bronze.load_audit where kind = 'delta')
        from bronze.car_data
    """
    assert "420,true" in Command("query", sql, "--format", "csv").finish().lower()
