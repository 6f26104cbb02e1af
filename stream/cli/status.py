from typing import TYPE_CHECKING, Annotated

import typer

from stream.cli import options

if TYPE_CHECKING:
    from stream.cli.running import Context
    from stream.operations.status import Status


def status(
    session: options.Sessions = None,
    meeting: options.Meeting = None,
    year: options.Year = None,
    race: options.Race = None,
    start_date: options.StartDate = None,
    end_date: options.EndDate = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object, for scripts.")] = False,
) -> None:
    """Show what is archived, loaded and built, consumer lag, and scheduled runs."""
    choice = options.choice_of(session, meeting, year, race, start_date, end_date)

    from contextlib import aclosing

    import msgspec

    from stream.cli.running import run
    from stream.feed import chosen_partitions
    from stream.operations.status import read_status
    from stream.parts import open_archive, open_warehouse

    async def work(context: Context) -> None:
        settings, catalogue, clock = context.settings, context.catalogue, context.clock
        async with (
            aclosing(await open_archive(settings)) as archive,
            aclosing(await open_warehouse(settings, catalogue, clock)) as warehouse,
        ):
            chosen = None
            if choice:
                chosen = await chosen_partitions(settings, archive, choice, clock.now())
            found = await read_status(settings, catalogue, clock, archive, warehouse, chosen)
        if as_json:
            print(msgspec.json.encode(found).decode())
        else:
            _show(found)

    run(work)


def _show(found: Status) -> None:
    from dataclasses import astuple

    from stream.tables import print_table

    rows = [
        (one.partition, one.name, *astuple(entity), "yes" if one.built else "no")
        for one in found.partitions
        for entity in one.entities
    ]
    if rows:
        counts = ("batches archived", "loaded", "rows", "rejects")
        print_table(("partition", "session", "entity", *counts, "built"), rows)
    else:
        print("Nothing is stored yet. Try `f1stream backfill`, or `f1stream demo`.")
    if found.consumer_lag is not None:
        print()
        print_table(("sink", "batches behind"), found.consumer_lag.items())
    if any(job.last_started_at for job in found.jobs):
        print()
        print_table(("job", "last run", "outcome", "detail", "next run"), map(astuple, found.jobs))
