from typing import TYPE_CHECKING, Annotated

import typer

from stream.cli import options
from stream.tail import QUIET_FOR_S

if TYPE_CHECKING:
    from stream.cli.running import Context

_LONGEST_QUIET_S = 86_400


def tail(
    session: Annotated[
        list[str] | None,
        typer.Option(
            "--session", metavar="KEY", help="Follow only this session, or latest, then exit."
        ),
    ] = None,
    quiet_for: Annotated[
        float,
        typer.Option(
            "--quiet-for",
            metavar="SECONDS",
            help="Settle a finished session once its feeds have been silent this long.",
        ),
    ] = QUIET_FOR_S,
    no_build: options.NoBuild = False,
    serve: options.Serve = None,
) -> None:
    """Follow live sessions as they happen, then settle and build each. Resumes."""
    if session and len(session) > 1:
        raise typer.BadParameter("tail takes one --session. With none, it follows them all.")
    if not 0 <= quiet_for <= _LONGEST_QUIET_S:
        raise typer.BadParameter(f"--quiet-for goes from 0 to {_LONGEST_QUIET_S}.")

    import asyncio

    from stream.cli.running import on_stop_signal, run
    from stream.feed import require_openf1
    from stream.tail.running import Options, run_tail

    chosen = Options(
        session[0].strip().lower() if session else None, quiet_for, not no_build, serve
    )

    async def work(context: Context) -> None:
        require_openf1(context.settings)
        stop = asyncio.Event()
        on_stop_signal(stop.set)
        await run_tail(context.settings, context.catalogue, context.clock, chosen, stop)

    run(work, monitored=True)
