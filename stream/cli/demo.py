from stream.cli import options


def demo(serve: options.Serve = None) -> None:
    """Run the whole pipeline on a generated weekend: offline, in ./f1stream-demo."""
    import asyncio

    from schemas.errors import F1StreamError
    from stream.cli.running import on_stop_signal, reporting_errors
    from stream.demo import run_demo

    async def work() -> None:
        running = asyncio.create_task(run_demo(serve))
        on_stop_signal(running.cancel)
        try:
            await running
        except asyncio.CancelledError:
            raise F1StreamError("Interrupted. The next demo starts afresh.") from None

    with reporting_errors():  # and not `run`, which would read the user's settings
        asyncio.run(work())
