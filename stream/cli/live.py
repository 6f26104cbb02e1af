from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from stream.cli.running import Context


def live(
    port: Annotated[
        int, typer.Option("--port", metavar="PORT", min=1, max=65535, help="Serve the page here.")
    ] = 8000,
    rows: Annotated[
        bool, typer.Option("--rows", help="Also send each row, as Avro, to f1.rows.<entity>.")
    ] = False,
) -> None:
    """Keep live state from Kafka in a Faust table, and serve the live page."""
    import asyncio

    from schemas.errors import UsageError, needs_extra
    from stream.cli.running import on_stop_signal, run
    from stream.feed import require_openf1

    async def work(context: Context) -> None:
        settings = context.settings
        require_openf1(settings)
        if settings.bus == "memory":
            raise UsageError(
                "This reads Kafka, so set F1STREAM_BUS=kafka://host:port. "
                "Without Kafka, add --serve PORT to tail, replay or demo."
            )
        with needs_extra("kafka"):
            from stream.live.worker import serve_live

        serving = asyncio.create_task(
            serve_live(settings, context.catalogue, context.clock, port, with_rows=rows)
        )
        on_stop_signal(serving.cancel)  # the only way that it ends, so no failure
        await asyncio.wait([serving])
        if not serving.cancelled():
            serving.result()

    run(work, monitored=True)
