"""The demo: the real commands, one after another, against a generated weekend on loopback."""

import asyncio
import logging
import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from loaders.archive import Archive
from loaders.archive.folder import FolderStore
from schemas.errors import F1StreamError
from stream.rehearsal.access import Tier
from stream.rehearsal.api import Rehearsal, Rules
from stream.rehearsal.playback import Playback
from stream.rehearsal.server import serve
from stream.rehearsal.stage import settings_for
from stream.rehearsal.weekend import (
    MEETING_KEY,
    PRACTICE_KEY,
    QUALIFYING_KEY,
    RACE_KEY,
    generate_weekend,
)

log = logging.getLogger(__name__)

FOLDER = Path("f1stream-demo")
_REPORT = "report.html"
_LABEL = "GENERATED.txt"
_LABEL_TEXT = "`f1stream demo` made this folder, and starts it afresh. All its data is invented.\n"
_TOP_TEN = """\
select finish_position as pos, driver_name, team_name, grid_position as grid, strategy,
    time_penalty_s as penalty_s, best_lap_time_s, points
from gold.gold_driver_race_summary order by pos limit 10"""
_TO_TRY = "select driver_name, teammate_name, gap_s from gold.gold_qualifying_teammate_gap"
# The last laps, quickly; or, for someone who is watching, from just before the safety car.
_GLIMPSE = Playback(speed=60, session_key=RACE_KEY, skip_s=47 * 60)
_SHOW = Playback(speed=10, session_key=RACE_KEY, skip_s=28 * 60)
_QUIET_FOR_S = 130  # of played time: long enough for the results to be published


async def run_demo(page_port: int | None = None) -> None:
    rehearsal = Rehearsal(generate_weekend(), Rules(Tier.NONE))
    with _own_folder():
        await _start_afresh(rehearsal)
        async with serve(rehearsal) as root:
            log.info("A local OpenF1 is serving a generated weekend, with invented drivers.")
            earlier = f"--session {PRACTICE_KEY} --session {QUALIFYING_KEY}"
            await _f1stream(settings_for(rehearsal, root), f"backfill {earlier} --no-build")

            playback = _SHOW if page_port else _GLIMPSE
            await asyncio.to_thread(rehearsal.play, playback)
            log.info("The race is under way, at %g times real time.", playback.speed)
            tail = f"tail --session {RACE_KEY} --quiet-for {_QUIET_FOR_S} --no-build"
            page = f" --serve {page_port}" if page_port else ""
            await _f1stream(settings_for(rehearsal, root), tail + page)
        await _f1stream({}, "build")
        await _f1stream({}, f'query "{_TOP_TEN}"')
        await _f1stream({}, f"report --meeting {MEETING_KEY} --out {_REPORT}")
    print(f"\nOpen {(FOLDER / _REPORT).absolute().as_uri()} in a browser. Then try:")
    print(f'  F1STREAM_HOME={FOLDER} f1stream query "{_TO_TRY}"')


@contextmanager
def _own_folder() -> Iterator[None]:
    FOLDER.mkdir(exist_ok=True)
    if any(FOLDER.iterdir()) and not (FOLDER / _LABEL).exists():
        raise F1StreamError(f"./{FOLDER} was not made by the demo. Move it, or run from elsewhere.")
    (FOLDER / _LABEL).write_text(_LABEL_TEXT)
    try:
        with FileLock(FOLDER / "demo.lock", timeout=0):
            yield
    except Timeout as error:
        raise F1StreamError(f"Another demo is running in ./{FOLDER}. Let it finish.") from error


async def _start_afresh(rehearsal: Rehearsal) -> None:
    """Removes the last demo's data, unless someone has since fetched real data beside it."""
    generated = {
        partition.format_map(recording.session)
        for recording in rehearsal.library.recordings.values()
        for partition in ("{session_key}", "{year}", "{circuit_key}-{year}")
    }
    if others := set(await Archive(FolderStore(FOLDER / "archive")).partitions()) - generated:
        raise F1StreamError(
            f"./{FOLDER} also holds data that the demo did not make ({', '.join(sorted(others))}). "
            "Rename the folder to keep it, then run the demo again."
        )
    for part in ("warehouse", "archive"):
        with suppress(FileNotFoundError):
            await asyncio.to_thread(shutil.rmtree, FOLDER / part)


async def _f1stream(settings: Mapping[str, str], command: str) -> None:
    """A process of its own, in the demo's folder, sees none of the user's settings or `.env`."""
    arguments = shlex.split(command)
    print(f"\n$ f1stream {command}", file=sys.stderr, flush=True)
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith("F1STREAM_") and not name.upper().endswith("_PROXY")
    }
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "f1stream", *arguments),
        cwd=FOLDER,
        env={**inherited, **settings, "F1STREAM_HOME": "."},
    )
    try:
        if await process.wait():
            raise F1StreamError(f"The demo stopped, because `f1stream {arguments[0]}` failed.")
    finally:
        if process.returncode is None:
            process.terminate()
            await process.wait()
