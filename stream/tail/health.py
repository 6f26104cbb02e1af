"""How each feed is doing, for the terminal, the log and the metrics."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from stream import metrics
from stream.openf1.calendar import Session
from stream.tail.feeds import Feed, SeriesFeed

log = logging.getLogger(__name__)

STALLED, FAILING = "stalled", "failing"
# Only these have a rhythm, so only they can be judged by silence.
_STALLED_AFTER = {
    "car_data": timedelta(minutes=1),
    "locations": timedelta(minutes=1),
    "intervals": timedelta(minutes=5),
    "weather": timedelta(minutes=5),
}


@dataclass(frozen=True)
class FeedStatus:
    name: str
    rows: int
    lag_s: float | None  # the age of its newest row
    state: str


@dataclass(frozen=True)
class Status:
    session: Session
    now: datetime
    phase: str
    route: str
    feeds: Sequence[FeedStatus]


class Health:
    def __init__(self, feeds: Sequence[Feed]) -> None:
        self._feeds = feeds
        self._stalled: set[str] = set()

    def examine(self, now: datetime, running_since: datetime | None) -> list[FeedStatus]:
        """`running_since` is None after the finish, when silence is no fault."""
        return [self._examine(feed, now, running_since) for feed in self._feeds]

    def clear(self) -> None:
        """So that no alert fires between sessions."""
        metrics.FEED_LAG.clear()
        metrics.FEED_STALLED.clear()

    def _examine(self, feed: Feed, now: datetime, running_since: datetime | None) -> FeedStatus:
        lag_s = max((now - feed.newest).total_seconds(), 0) if feed.newest else None
        patience = _STALLED_AFTER.get(feed.name)
        is_stalled = False
        if patience and running_since:
            silent_from = max(feed.changed_at or running_since, running_since)
            silent_until = now if feed.fault else feed.checked_at or silent_from
            is_stalled = silent_until - silent_from > patience
            self._announce(feed.name, is_stalled, patience)
        if patience:
            metrics.FEED_STALLED.labels(feed.name).set(is_stalled)
        if lag_s is not None:
            metrics.FEED_LAG.labels(feed.name).set(lag_s)
        return FeedStatus(feed.name, feed.rows_sent, lag_s, _state(feed, is_stalled))

    def _announce(self, name: str, is_stalled: bool, patience: timedelta) -> None:
        if is_stalled and name not in self._stalled:
            self._stalled.add(name)
            seconds = patience.total_seconds()
            log.warning("%s has stalled: no new row for %d s. The others go on.", name, seconds)
        elif not is_stalled and name in self._stalled:
            self._stalled.remove(name)
            log.info("%s is flowing again.", name)


def _state(feed: Feed, is_stalled: bool) -> str:
    if feed.fault:
        return FAILING
    if is_stalled:
        return STALLED
    if isinstance(feed, SeriesFeed) and feed.cursor.backlog:
        return "catching up"
    return "live" if feed.rows_sent else "waiting"
