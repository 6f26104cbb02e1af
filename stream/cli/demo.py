from stream.cli import options


def demo(serve: options.Serve = None) -> None:
    """Run the whole pipeline on a generated weekend: offline, in ./f1stream-demo."""
    import asyncio

    from stream.cli.running import reporting_errors
    from stream.demo import run_demo

    with reporting_errors():
        asyncio.run(run_demo(serve))
