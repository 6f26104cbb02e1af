"""What every command does around its work: settings, logs, signals, errors and the exit code."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from schemas.entity import Catalogue
from schemas.errors import F1StreamError, UsageError
from stream.clock import Clock, SystemClock
from stream.feed import catalogue_of
from stream.logs import configure_logging
from stream.settings import Settings

log = logging.getLogger("stream")

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@dataclass(frozen=True)
class Context:
    settings: Settings
    catalogue: Catalogue
    clock: Clock


def run(work: Callable[[Context], Awaitable[None]], *, monitored: bool = False) -> None:
    """Runs a command's work. A `monitored` one serves /metrics and /health if a port is set."""
    with reporting_errors():
        settings = Settings.load()
        configure_logging(settings.log_format)
        context = Context(settings, catalogue_of(settings), SystemClock())
        gc.freeze()  # what the imports made lives for ever, so the collector can skip it
        asyncio.run(_supervise(work, context, monitored))


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Turns an expected error into a message and an exit code."""
    configure_logging("text")
    try:
        yield
    except BrokenPipeError:
        raise  # `| head`: typer exits quietly
    except F1StreamError as error:
        log.error("%s", error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        cause = error.strerror or error
        log.error("%s%s. Check the path, its permissions and the disk's space.", cause, place)
        sys.exit(1)
    except KeyboardInterrupt, asyncio.CancelledError:
        log.error("Interrupted. Nothing is lost: the same command carries on from here.")
        sys.exit(1)


def on_stop_signal(stop: Callable[[], object]) -> None:
    """The first SIGINT or SIGTERM calls `stop`, for a clean finish. The next one interrupts."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task

    def first() -> None:
        _handle_signals(loop, task.cancel)
        stop()

    _handle_signals(loop, first)


@contextmanager
def blocking() -> Iterator[None]:
    """For a command that blocks its own loop: a signal then raises KeyboardInterrupt at once."""
    previous = {n: signal.signal(n, signal.default_int_handler) for n in _STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _handle_signals(loop: asyncio.AbstractEventLoop, handler: Callable[[], object]) -> None:
    for number in _STOP_SIGNALS:
        with suppress(NotImplementedError, RuntimeError):  # Windows, or not the main thread
            loop.add_signal_handler(number, handler)


async def _supervise(
    work: Callable[[Context], Awaitable[None]], context: Context, monitored: bool
) -> None:
    task = asyncio.current_task()
    assert task
    on_stop_signal(task.cancel)
    settings = context.settings
    if monitored and settings.metrics_port:
        from stream.monitoring import serving_metrics

        async with serving_metrics(settings.bind, settings.metrics_port):
            await work(context)
    else:
        await work(context)
