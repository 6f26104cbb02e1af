from typing import TYPE_CHECKING, Annotated

import typer

from stream.choice import Choice
from stream.cli import options

if TYPE_CHECKING:
    from stream.cli.running import Context

_SLOWEST, _FASTEST = 0.01, 1_000_000


def replay(
    session: options.Sessions = None,
    meeting: options.Meeting = None,
    year: options.Year = None,
    race: options.Race = None,
    start_date: options.StartDate = None,
    end_date: options.EndDate = None,
    entity: Annotated[
        list[str] | None,
        typer.Option("--entity", metavar="NAME", help="Only this, such as laps. Repeatable."),
    ] = None,
    speed: Annotated[
        float | None,
        typer.Option("--speed", metavar="N", help="Play at N times real time, for watching only."),
    ] = None,
    no_build: options.NoBuild = False,
    serve: options.Serve = None,
) -> None:
    """Send the archive through the pipeline again, with no call to the API, then build."""
    choice = options.choice_of(session, meeting, year, race, start_date, end_date)
    if speed is not None and not _SLOWEST <= speed <= _FASTEST:
        raise typer.BadParameter(f"--speed goes from {_SLOWEST} to {_FASTEST}.")

    from schemas.errors import UsageError
    from stream.cli.running import run

    async def work(context: Context) -> None:
        if unknown := [name for name in entity or () if name not in context.catalogue]:
            known = ", ".join(one.name for one in context.catalogue)
            raise UsageError(f"There is no entity {unknown[0]!r}. Choose from {known}.")
        if speed or serve:
            await _watch(context, choice, entity or [], speed or 1, serve)
        else:
            await _load(context, choice, entity or [], build=not no_build)

    run(work, monitored=True)


async def _load(context: Context, choice: Choice, entities: list[str], *, build: bool) -> None:
    from stream.bus import WAREHOUSE_GROUP
    from stream.cli.progress import progress
    from stream.cli.running import log
    from stream.pipeline import open_pipeline
    from stream.replay.flat_out import replay_flat_out
    from stream.replay.reader import Reader
    from stream.replaying import partitions_to_load

    settings, catalogue, clock = context.settings, context.catalogue, context.clock
    async with open_pipeline(settings, catalogue, clock, catch_up=False) as pipeline:
        reader = Reader(pipeline.archive, clock)
        partitions = await partitions_to_load(settings, pipeline.archive, choice, clock.now())
        with progress("Replaying") as show:
            replayed = await replay_flat_out(reader, pipeline.bus, partitions, entities, show)
        log.info("%s", replayed)
        if build:  # the archive has them already, so its sink need not be running
            await pipeline.bus.wait_for(WAREHOUSE_GROUP)
    if build:
        from stream.building import build_once

        await build_once(settings, catalogue, clock)
    reader.refuse_damage()


async def _watch(
    context: Context, choice: Choice, entities: list[str], speed: float, port: int | None
) -> None:
    import asyncio
    from contextlib import AsyncExitStack, aclosing

    from schemas.errors import needs_extra
    from stream.cli.running import log, on_stop_signal
    from stream.feed import chosen_partitions, require_openf1
    from stream.parts import open_archive
    from stream.replay.paced import Audience, Player
    from stream.replay.reader import Reader
    from stream.replaying import play_each

    settings, catalogue, clock = context.settings, context.catalogue, context.clock
    async with AsyncExitStack() as stack:
        archive = await stack.enter_async_context(aclosing(await open_archive(settings)))
        partitions = await chosen_partitions(settings, archive, choice, clock.now())
        audiences: list[Audience] = []
        if settings.bus != "memory":
            with needs_extra("kafka"):
                from stream.bus.kafka import open_kafka_bus
            bus = await open_kafka_bus(settings, catalogue, clock)
            audiences.append((await stack.enter_async_context(aclosing(bus))).publish_paced)
        if port:
            require_openf1(settings)
            from stream.live.embedded import serving

            page = await stack.enter_async_context(serving(settings, catalogue, clock, port))
            audiences.append(page.show)
        if not audiences:
            log.warning("Nobody is watching: add --serve PORT for the live page.")
        reader = Reader(archive, clock)
        player = Player(reader, catalogue, clock, speed, audiences, entities)

        async def show() -> None:
            await play_each(settings, archive, partitions, player)
            if port:
                log.info("The replay has ended. The page stays up until you press Ctrl-C.")
                await asyncio.Event().wait()

        showing = asyncio.create_task(show())
        on_stop_signal(showing.cancel)  # the usual way to stop watching, so no failure
        await asyncio.wait([showing])
        if not showing.cancelled():
            showing.result()
    reader.refuse_damage()
