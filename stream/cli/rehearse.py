import shlex
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from stream.cli.running import Context
    from stream.rehearsal.api import Rehearsal

_MAX_SPEED = 10_000
_WEEK_S = 7 * 24 * 3600
_LIVE, _API = "As if live", "The API's rules"


def rehearse(
    folders: Annotated[
        list[Path] | None,
        Argument(metavar="FOLDER", help="A recorded session, or a folder of them."),
    ] = None,
    session: Annotated[
        list[int] | None, Option(metavar="KEY", help="A session from your archive. Repeatable.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1; 0 is any free one.")] = 8001,
    seed: Annotated[int, Option(min=0, help="Of the generated weekend and of late rows.")] = 0,
    speed: Annotated[
        float | None, Option(help="Play at this many times real time.", rich_help_panel=_LIVE)
    ] = None,
    start_session: Annotated[
        int | None,
        Option(metavar="KEY", help="Begin with this one, not the last.", rich_help_panel=_LIVE),
    ] = None,
    skip: Annotated[
        int,
        Option(
            min=-_WEEK_S,
            max=_WEEK_S,
            metavar="SECONDS",
            help="Begin this long after its scheduled start.",
            rich_help_panel=_LIVE,
        ),
    ] = 0,
    mqtt: Annotated[
        str | None,
        Option(metavar="URL", help="Also publish to this broker.", rich_help_panel=_LIVE),
    ] = None,
    limits: Annotated[
        Literal["free", "paid", "none"], Option(help="Rate limits.", rich_help_panel=_API)
    ] = "free",
    max_rows: Annotated[
        int, Option(min=1, help="A larger reply is a 422.", rich_help_panel=_API)
    ] = 60_000,
    gzip: Annotated[bool, Option(help="Compress when asked to.", rich_help_panel=_API)] = True,
    live_lock: Annotated[
        bool,
        Option("--live-lock", help="Refuse anonymous use around a session.", rich_help_panel=_API),
    ] = False,
    token_lifetime: Annotated[
        int, Option(min=1, metavar="SECONDS", help="In real time.", rich_help_panel=_API)
    ] = 3600,
) -> None:
    """Run a local OpenF1 over recordings, archived sessions or a generated weekend."""
    if speed is None and (mqtt or skip or start_session):
        raise typer.BadParameter("--mqtt, --skip and --start-session need --speed N.")
    if speed is not None and not 0 < speed <= _MAX_SPEED:
        raise typer.BadParameter(f"--speed is above 0 and at most {_MAX_SPEED:,}; 1 is real time.")

    from stream.cli.running import run
    from stream.rehearsal.access import Tier
    from stream.rehearsal.api import Rehearsal, Rules
    from stream.rehearsal.playback import Playback
    from stream.rehearsal.stage import gather_recordings
    from stream.rehearsal.timeline import Lateness

    async def work(context: Context) -> None:
        recordings = await gather_recordings(context.settings, folders or [], session or [], seed)
        rules = Rules(Tier(limits), max_rows, gzip, live_lock, token_lifetime)
        rehearsal = Rehearsal(recordings, rules, context.clock)
        if speed:
            rehearsal.play(Playback(speed, start_session, skip, Lateness(seed=seed)))
        await _serve_until_stopped(rehearsal, port, mqtt, is_generated=not (folders or session))

    run(work)


async def _serve_until_stopped(
    rehearsal: Rehearsal, port: int, mqtt: str | None, *, is_generated: bool
) -> None:
    import asyncio

    from stream.cli.running import log, on_stop_signal
    from stream.rehearsal.mqtt import publishing
    from stream.rehearsal.server import serve
    from stream.rehearsal.stage import settings_for

    stopped = asyncio.Event()
    on_stop_signal(stopped.set)
    async with (
        serve(rehearsal, port) as root,
        publishing(rehearsal, mqtt) if mqtt else nullcontext(),
    ):
        keys = list(rehearsal.library.recordings)
        what = "a generated weekend, with invented drivers" if is_generated else "recorded data"
        log.info("Serving %s. Sessions: %s.", what, ", ".join(map(str, keys)))
        command = f"backfill --session {keys[-1]}"
        if player := rehearsal.player:
            log.info("Playing from %s at %gx.", player.start, player.playback.speed)
            command = f"tail --session {player.session_key}"
        if rehearsal.rules.tier != "none":
            log.info("OpenF1's rate limits apply; --limits none lifts them.")
        log.info("In another terminal, set these and run: f1stream %s", command)
        # A home of its own keeps rehearsed rows, and their short calendar, apart from real ones.
        settings = settings_for(rehearsal, root, mqtt) | {"F1STREAM_HOME": "f1stream-rehearsal"}
        typer.echo("\n".join(f"export {name}={shlex.quote(settings[name])}" for name in settings))
        await stopped.wait()
    counts = sorted(rehearsal.counts().items())
    log.info("Replies: %s.", ", ".join(f"{n:,} x {status}" for status, n in counts) or "none")
