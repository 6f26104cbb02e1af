from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stream.cli import options

if TYPE_CHECKING:
    from stream.cli.running import Context


def report(
    session: options.Sessions = None,
    meeting: options.Meeting = None,
    year: options.Year = None,
    race: options.Race = None,
    start_date: options.StartDate = None,
    end_date: options.EndDate = None,
    out: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False)] = Path("report.html"),
    drivers: Annotated[
        str | None, typer.Option(metavar="VER,NOR", help="Whose fastest laps to overlay.")
    ] = None,
) -> None:
    """Write one HTML file on a session or a weekend; by default, the latest session stored."""
    choice = options.choice_of(session, meeting, year, race, start_date, end_date)
    pair = [name.strip().upper() for name in drivers.split(",")] if drivers else []
    if pair and (len(pair) != 2 or len(set(pair) - {""}) != 2):
        raise typer.BadParameter("name two drivers, such as VER,NOR.", param_hint="--drivers")

    from contextlib import aclosing

    from schemas.errors import UsageError
    from stream.choice import LATEST, Choice
    from stream.cli.running import blocking, log, run
    from stream.feed import chosen_partitions, require_openf1, session_names
    from stream.parts import open_archive, open_warehouse
    from stream.report.page import write_report

    async def work(context: Context) -> None:
        settings, clock = context.settings, context.clock
        require_openf1(settings)
        async with aclosing(await open_archive(settings)) as archive:
            wanted = choice or Choice(sessions=(LATEST,))
            keys = await chosen_partitions(settings, archive, wanted, clock.now())
            calendar = await session_names(settings, archive)
        if len({calendar[key].meeting_key for key in keys}) > 1:
            raise UsageError("A report is about one weekend. Choose with --meeting or --race.")
        async with aclosing(await open_warehouse(settings, context.catalogue, clock)) as warehouse:
            with blocking():
                write_report(warehouse, [int(key) for key in keys], out, pair)
        log.info("Wrote %s.", out)

    run(work)
