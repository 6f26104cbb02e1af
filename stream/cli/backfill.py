from typing import TYPE_CHECKING, Annotated

import typer

from stream.cli import options

if TYPE_CHECKING:
    from stream.cli.running import Context


def backfill(
    session: options.Sessions = None,
    meeting: options.Meeting = None,
    year: options.Year = None,
    race: options.Race = None,
    start_date: options.StartDate = None,
    end_date: options.EndDate = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Fetch complete sessions again, for corrections.")
    ] = False,
    allow_shrink: Annotated[
        bool, typer.Option("--allow-shrink", help="Let a much smaller reply replace stored rows.")
    ] = False,
    no_build: options.NoBuild = False,
) -> None:
    """Fetch finished sessions, then build. Resumes, and skips what is complete."""
    choice = options.choice_of(session, meeting, year, race, start_date, end_date)
    if not choice:
        raise typer.BadParameter('choose sessions, for example with --race "qatar 2024".')

    from contextlib import aclosing

    from stream.cli.progress import progress
    from stream.cli.running import log, run
    from stream.feed import require_openf1
    from stream.openf1.backfill import Backfill
    from stream.openf1.client import OpenF1
    from stream.openf1.seasons import fetch_chosen
    from stream.pipeline import open_pipeline

    async def work(context: Context) -> None:
        settings, catalogue, clock = context.settings, context.catalogue, context.clock
        require_openf1(settings)
        async with (
            aclosing(OpenF1(settings, clock)) as api,
            open_pipeline(settings, catalogue, clock) as pipeline,
        ):
            sessions = await fetch_chosen(api, pipeline, choice, allow_shrink=allow_shrink)
            with progress("Fetching") as show:
                summary = await Backfill(api, pipeline, refresh, allow_shrink, show).run(sessions)
            log.info("%s", summary)
            if not no_build:
                await pipeline.landed()
        if not no_build:
            from stream.building import build_once

            await build_once(settings, catalogue, clock)

    run(work, monitored=True)
