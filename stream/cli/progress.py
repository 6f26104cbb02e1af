"""A progress bar with time left on a terminal; elsewhere, a log line for each new subject."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from stream.logs import printable

log = logging.getLogger(__name__)


@contextmanager
def progress(verb: str) -> Iterator[Callable[[object, int, int], None]]:
    """Yields a function to call with the subject in hand, the work done, and the total."""
    if not sys.stderr.isatty():
        announced = set()

        def announce(subject: object, done: int, total: int) -> None:
            if subject not in announced:
                announced.add(subject)
                log.info("%s %s.", verb, subject)

        yield announce
        return

    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left"),
        console=Console(stderr=True),
        transient=True,
        speed_estimate_period=180,  # the rate limit makes progress come in bursts
    ) as bar:
        task = bar.add_task(verb, total=None)
        yield lambda subject, done, total: bar.update(
            task, description=printable(f"{verb} {subject}"), completed=done, total=total
        )
