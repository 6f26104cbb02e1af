"""Each feed's rows, lag and state: a table on a terminal, and elsewhere a log line a minute."""

import logging
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from stream.clock import Clock
from stream.logs import printable
from stream.openf1.calendar import Session
from stream.tail.health import FAILING, STALLED, FeedStatus, Status
from stream.tail.onlookers import Watch

log = logging.getLogger(__name__)

_LOG_EVERY = timedelta(minutes=1)
_STYLES = {"live": "green", "waiting": "dim", STALLED: "bold red", FAILING: "bold red"}


@asynccontextmanager
async def viewing(clock: Clock, _session: Session) -> AsyncIterator[Watch]:
    if sys.stderr.isatty():
        with Live(console=Console(stderr=True), transient=True, refresh_per_second=2) as live:
            yield lambda status: live.update(render(status))
        return
    logged_at = clock.now()

    def log_now_and_then(status: Status) -> None:
        nonlocal logged_at
        if abs(clock.now() - logged_at) >= _LOG_EVERY:
            logged_at = clock.now()
            feeds = (_in_brief(feed) for feed in status.feeds if feed.state != "waiting")
            log.info("%s. %s", _heading(status), "; ".join(feeds))

    yield log_now_and_then


def render(status: Status) -> Group:
    numbers = (Column(name, justify="right", min_width=8) for name in ("rows", "lag"))
    table = Table("feed", *numbers, "state", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for feed in status.feeds:
        state = Text(feed.state, _STYLES.get(feed.state, "yellow"))
        table.add_row(feed.name, f"{feed.rows:,}", _lag(feed), state)
    title = Text(printable(str(status.session)), "bold")
    return Group(title, Text(_heading(status)), table)


def _heading(status: Status) -> str:
    return f"{status.now:%H:%M:%S} UTC, over {status.route}: {status.phase}"


def _in_brief(feed: FeedStatus) -> str:
    lag = f", lag {_lag(feed)}" if feed.lag_s is not None else ""
    return f"{feed.name} {feed.rows:,} rows{lag}, {feed.state}"


def _lag(feed: FeedStatus) -> str:
    return "" if feed.lag_s is None else f"{feed.lag_s:,.0f} s"
