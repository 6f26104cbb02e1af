from typing import TYPE_CHECKING

from stream.cli import options

if TYPE_CHECKING:
    from stream.cli.running import Context


def sessions(
    session: options.Sessions = None,
    meeting: options.Meeting = None,
    year: options.Year = None,
    race: options.Race = None,
    start_date: options.StartDate = None,
    end_date: options.EndDate = None,
) -> None:
    """List the calendar, and what of it is loaded."""
    choice = options.choice_of(session, meeting, year, race, start_date, end_date)

    from stream.cli.running import run
    from stream.feed import require_openf1
    from stream.openf1.listing import COLUMNS, list_sessions
    from stream.tables import print_table

    async def work(context: Context) -> None:
        require_openf1(context.settings)
        rows = await list_sessions(context.settings, context.catalogue, context.clock, choice)
        print_table(COLUMNS, rows)

    run(work)
