from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from stream.cli.running import Context


class Destination(StrEnum):
    ARCHIVE = "archive"
    WAREHOUSE = "warehouse"


def sink(
    destination: Annotated[Destination, typer.Argument(help="What this worker writes to.")],
    until_idle: Annotated[
        bool, typer.Option("--until-idle", help="Exit when the group has nothing left.")
    ] = False,
) -> None:
    """Write batches from Kafka to the archive or the warehouse. Run as many as you like."""
    from contextlib import AsyncExitStack, aclosing

    from schemas.errors import UsageError
    from stream.cli.running import log, on_stop_signal, run
    from stream.parts import open_archive, open_bus, open_warehouse
    from stream.sink import Persistent, Sink, Tidying, drain

    async def open_sink(context: Context, stack: AsyncExitStack) -> Sink:
        if destination is Destination.ARCHIVE:
            return await stack.enter_async_context(aclosing(await open_archive(context.settings)))
        warehouse = await open_warehouse(context.settings, context.catalogue, context.clock)
        return Tidying(await stack.enter_async_context(aclosing(warehouse)))

    async def work(context: Context) -> None:
        group = destination.value
        bus = await open_bus(context.settings, context.catalogue, context.clock)
        async with aclosing(bus), AsyncExitStack() as stack:
            if not bus.durable:
                raise UsageError(
                    "Sinks run on their own only on Kafka. Set F1STREAM_BUS=kafka://host:port; "
                    "without it, backfill, tail and replay do the writing themselves."
                )
            writer = Persistent(group, await open_sink(context, stack), context.clock)
            async with bus.subscribe(group, until_idle=until_idle) as subscription:
                on_stop_signal(subscription.stop)
                log.info("The %s sink is reading from %s.", group, context.settings.bus)
                await drain(subscription, writer)
        log.info("The %s sink has stopped.", group)

    run(work, monitored=True)
