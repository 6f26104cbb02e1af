from typing import TYPE_CHECKING, Annotated

import typer

from stream.cli import options

if TYPE_CHECKING:
    from stream.cli.running import Context


def build(
    session: options.Sessions = None,
    meeting: options.Meeting = None,
    year: options.Year = None,
    race: options.Race = None,
    start_date: options.StartDate = None,
    end_date: options.EndDate = None,
    full_refresh: Annotated[
        bool, typer.Option("--full-refresh", help="Rebuild from bronze, new or not.")
    ] = False,
    select: Annotated[
        str | None, typer.Option(help="Only these models, in dbt's syntax: +fct_laps.")
    ] = None,
    variables: Annotated[
        str | None, typer.Option("--vars", metavar="YAML", help="dbt variables: '{name: value}'.")
    ] = None,
) -> None:
    """Build staging, silver and gold with dbt: everything new, or the chosen sessions."""
    choice = options.choice_of(session, meeting, year, race, start_date, end_date)
    values = _parse_variables(variables) if variables else {}

    from contextlib import aclosing

    from loaders.build import Request
    from stream.building import build_once
    from stream.cli.running import run
    from stream.feed import chosen_partitions
    from stream.parts import open_archive

    async def work(context: Context) -> None:
        settings, clock = context.settings, context.clock
        partitions = None
        if choice:
            async with aclosing(await open_archive(settings)) as archive:
                partitions = await chosen_partitions(settings, archive, choice, clock.now())
        request = Request(partitions, full_refresh, select or None, values)
        await build_once(settings, context.catalogue, clock, request)

    run(work)


def _parse_variables(text: str) -> dict[str, object]:
    import yaml

    try:
        values = yaml.safe_load(text)
    except yaml.YAMLError:
        values = None
    if not isinstance(values, dict):
        raise typer.BadParameter("give a YAML mapping, such as '{name: 1}'.", param_hint="--vars")
    return {str(name): value for name, value in values.items()}
