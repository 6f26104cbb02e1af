"""`f1stream rehearse` and `f1stream demo`, as a user runs them."""

import asyncio
import json
import re
import shlex
from pathlib import Path

import httpx
import psutil
import pytest

from loaders.archive import Archive
from loaders.archive.folder import FolderStore
from schemas.errors import F1StreamError
from stream.demo import FOLDER, run_demo
from stream.rehearsal.weekend import RACE_KEY, TINY, generate_weekend
from tests.cluster.processes import Command
from tests.support.batches import snapshot

pytestmark = pytest.mark.slow


def exported(rehearse):
    rehearse.await_output("export F1STREAM_HOME")
    return dict(re.findall(r"^export (\w+)=(.*)$", rehearse.output, re.MULTILINE))


def test_a_recording_comes_back_the_same_through_a_backfill_and_the_archive():
    race, folder = generate_weekend(size=TINY)[-1], Path("race")
    folder.mkdir()
    for endpoint in race.endpoints:
        (folder / f"{endpoint}.json").write_bytes(race.rows(endpoint).payload())
    with Command("rehearse", folder, "--port", 0, "--limits", "none") as recorded:
        settings = exported(recorded)
        Command("backfill", "--session", RACE_KEY, "--no-build", env=settings).finish()
        assert "x 200" in recorded.stop()

    arguments = "--session", RACE_KEY, "--port", 0, "--limits", "none"
    with Command("rehearse", *arguments, env=settings) as archived:
        url = exported(archived)["F1STREAM_API_URL"]
        for endpoint in set(race.endpoints) - {"circuits"}:
            assert (
                httpx.get(f"{url}/{endpoint}", timeout=60).content == race.rows(endpoint).payload()
            )


def test_it_plays_the_generated_race_from_where_it_is_told():
    with Command("rehearse", "--port", 0, "--speed", 0.001, "--skip", 600) as rehearse:
        settings = exported(rehearse)
        reply = httpx.get(f"{settings['F1STREAM_API_URL']}/laps?session_key=latest", timeout=60)
        assert "generated" in rehearse.stop()
    assert reply.headers["date"] == "Sun, 17 Aug 2025 13:10:00 GMT"
    assert max(lap["lap_number"] for lap in reply.json()) == 5
    assert settings["F1STREAM_MQTT_URL"] == "none"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("absent", "not a folder"),
        ("--skip 60", "--speed"),
        ("--speed nan", "above 0"),
        ("--speed 1 --start-session 5", "Choose from: 90001"),
        (
            "--speed 1 --start-session 90001 --port 0 --mqtt mqtt://me:secret@127.0.0.1:1",
            "no password",
        ),
    ],
)
def test_wrong_usage_says_why(arguments, complaint):
    output = Command("rehearse", *arguments.split()).finish(expected=2)
    assert complaint in output
    assert "secret" not in output


def test_the_demo_ignores_the_users_settings_and_its_next_command_works():
    Path(".env").write_text("F1STREAM_BUS=kafka://127.0.0.1:1\n")
    # What an earlier demo left behind, damaged.
    (FOLDER / "warehouse").mkdir(parents=True)
    (FOLDER / "warehouse/ledger.sqlite").write_text("damaged")
    (FOLDER / "GENERATED.txt").touch()
    theirs = {
        "F1STREAM_HOME": "mine",
        "F1STREAM_WAREHOUSE": "?",
        "HTTP_PROXY": "http://127.0.0.1:1",
    }

    output = Command("demo", env=theirs).finish()

    race = generate_weekend()[-1]
    winner = race.rows("session_result").objects()[0]["driver_number"]
    names = {row["driver_number"]: row["full_name"] for row in race.rows("drivers").objects()}
    assert re.search(rf"^ +1 +{names[winner]} .* 25\.0", output, re.MULTILINE), output
    assert "Warning" not in output
    assert names[winner] in (FOLDER / "report.html").read_text()
    assert not Path("mine").exists()

    tailed = asyncio.run(Archive(FolderStore(FOLDER / "archive")).headers(str(RACE_KEY)))
    assert any(header.kind == "delta" for header in tailed)

    Path(".env").unlink()
    setting, _, *arguments = shlex.split(output.splitlines()[-1])
    following = Command(*arguments, "--format", "json", env=dict([setting.split("=")]))
    assert len(json.loads(following.finish())) == 20


def test_a_stopped_demo_leaves_nothing_running():
    with Command("demo") as demo:
        demo.await_output("Fetching")
        children = psutil.Process(demo.process.pid).children()
        demo.process.terminate()
        assert "Interrupted" in demo.finish(expected=1)
    assert not any(child.is_running() for child in children)


async def test_the_demo_never_deletes_what_it_did_not_make():
    archive = Archive(FolderStore(FOLDER / "archive"))
    await archive.write([snapshot([], partition="9655")])
    with pytest.raises(F1StreamError, match="not made by the demo"):
        await run_demo()
    (FOLDER / "GENERATED.txt").touch()
    with pytest.raises(F1StreamError, match="9655"):
        await run_demo()
    assert await archive.partitions() == ["9655"]
