"""Options that several commands share."""

from datetime import datetime
from typing import Annotated

import typer

from schemas.errors import UsageError
from stream.choice import Choice

_PANEL = "Choosing sessions"
_DAY = ["%Y-%m-%d"]

Sessions = Annotated[
    list[str] | None,
    typer.Option(
        "--session",
        metavar="KEY",
        help="A session key, or latest. Repeatable.",
        rich_help_panel=_PANEL,
    ),
]
Meeting = Annotated[
    int | None, typer.Option("--meeting", metavar="KEY", help="A weekend.", rich_help_panel=_PANEL)
]
Year = Annotated[int | None, typer.Option("--year", help="A season.", rich_help_panel=_PANEL)]
Race = Annotated[
    str | None,
    typer.Option(
        "--race", help='By name: "qatar 2024", or "qatar 2024 sprint".', rich_help_panel=_PANEL
    ),
]
StartDate = Annotated[
    datetime | None,
    typer.Option("--start-date", formats=_DAY, help="First day (UTC).", rich_help_panel=_PANEL),
]
EndDate = Annotated[
    datetime | None,
    typer.Option("--end-date", formats=_DAY, help="Last day (UTC).", rich_help_panel=_PANEL),
]
NoBuild = Annotated[bool, typer.Option("--no-build", help="Stop at bronze; do not run dbt.")]
Serve = Annotated[
    int | None,
    typer.Option("--serve", metavar="PORT", min=1, max=65535, help="Serve the live page here."),
]


def choice_of(
    sessions: list[str] | None,
    meeting: int | None,
    year: int | None,
    race: str | None,
    start_date: datetime | None,
    end_date: datetime | None,
) -> Choice:
    first, last = (day and day.date() for day in (start_date, end_date))
    keys = tuple(key.strip().lower() for key in sessions or ())
    try:
        return Choice(keys, meeting, year, race, first, last)
    except UsageError as error:
        raise typer.BadParameter(str(error)) from error
