"""One session, from a little before its start until it has finished and gone quiet."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from schemas.batch import split_rows
from schemas.errors import F1StreamError
from stream.openf1.calendar import Session, parse_calendar
from stream.openf1.completeness import LONGEST_OVERRUN
from stream.openf1.endpoints import entities_of
from stream.tail.broker import Broker
from stream.tail.feeds import DeltaFeed, RevisedFeed, SeriesFeed, Source, feed_of
from stream.tail.finish import RESULTS_WITHIN, has_finished
from stream.tail.health import Health, Status
from stream.tail.mqtt import Listener
from stream.tail.polling import Poller
from stream.tasks import task_group

# A race's feed starts about an hour early, for the laps to the grid.
_RACE_LEAD, _OTHER_LEAD = timedelta(minutes=60), timedelta(minutes=20)
_LOOK_EVERY_S, _LOOK_AT_MOST_EVERY_S = 1, 0.1


def opens_at(session: Session) -> datetime:
    """When to begin following."""
    return session.start - (_RACE_LEAD if session.type == "Race" else _OTHER_LEAD)


class Follower:
    def __init__(
        self, source: Source, quiet_for: timedelta, watch: Callable[[Status], object]
    ) -> None:
        self._session, self._server = source.session, source.server
        self._pipeline, self._clock = source.pipeline, source.pipeline.clock
        self._quiet_for = quiet_for
        self._watch = watch
        self._joined_at = self._server.now()
        self._feeds = {name: feed_of(source, name) for name in entities_of(source.session)}
        feeds = list(self._feeds.values())
        self._poller = Poller(feeds, self._server, self._clock)
        self._health = Health(feeds)
        self._listener = None
        broker, sign_in = Broker.of(self._pipeline.settings), self._server.api.sign_in
        if broker and sign_in:
            keyed = [feed for feed in feeds if isinstance(feed, DeltaFeed)]
            self._listener = Listener(broker, sign_in, self._session.key, keyed, self._clock)

    async def run(self, give_way_at: datetime | None = None) -> bool:
        """True when it is time to settle; False if the session was moved or cancelled instead.

        From `give_way_at`, when the next session opens, silence is enough with no finish.
        Raises LockedError if the server will not give us live data.
        """
        try:
            async with task_group() as tasks:
                workers = [tasks.create_task(self._poller.run(self._check_calendar))]
                if self._listener:
                    workers.append(tasks.create_task(self._listener.run()))
                while not (self._is_called_off() or self._is_over(give_way_at)):
                    self._report()
                    await self._clock.sleep(
                        max(_LOOK_EVERY_S / self._server.speed, _LOOK_AT_MOST_EVERY_S)
                    )
                for worker in workers:
                    worker.cancel()
        finally:
            self._health.clear()
        return not self._is_called_off()

    def _is_called_off(self) -> bool:
        is_put_off = opens_at(self._session) > max(self._server.now(), self._joined_at)
        return (
            self._session.is_cancelled or is_put_off
        ) and self._quiet_from() <= self._server.now()

    def _is_over(self, give_way_at: datetime | None) -> bool:
        quiet_from, feeds = self._quiet_from(), self._feeds.values()
        if self._server.answered_at < quiet_from:
            self._poller.is_sweeping = False
            return False
        last_chance = self._session.end + LONGEST_OVERRUN
        is_overdue = self._server.answered_at >= min(last_chance, give_way_at or last_chance)
        self._poller.is_sweeping = is_overdue or self._has_finished()
        # A feed that cannot be read is not quiet, but nor may it hold us up for ever.
        return self._poller.is_sweeping and all(
            (feed.fault and is_overdue)
            or (
                feed.checked_at
                and feed.checked_at >= quiet_from
                and not (isinstance(feed, SeriesFeed) and feed.cursor.backlog)
            )
            for feed in feeds
        )

    def _quiet_from(self) -> datetime:
        changes = (feed.changed_at for feed in self._feeds.values() if feed.changed_at)
        patience = self._quiet_for if self._has_results() else max(self._quiet_for, RESULTS_WITHIN)
        return max(changes, default=self._joined_at) + patience

    def _has_results(self) -> bool:
        return self._feeds["session_results"].rows_sent > 0

    def _has_finished(self) -> bool:
        control = self._feeds["race_control"]
        assert isinstance(control, RevisedFeed)
        return has_finished(self._session, control.rows(), has_results=self._has_results())

    def _report(self) -> None:
        now, start = self._server.now(), self._session.start
        if self._has_finished():
            left_s = max((self._quiet_from() - now).total_seconds(), 0)
            phase, running_since = f"finished, settling after {left_s:.0f} s more of quiet", None
        else:
            phase = "under way" if now >= start else f"starts at {start:%H:%M}"
            running_since = max(start, self._joined_at)
        route = "MQTT and REST" if self._listener and self._listener.is_connected else "REST"
        self._watch(
            Status(self._session, now, phase, route, self._health.examine(now, running_since))
        )

    async def _check_calendar(self) -> None:
        key = self._session.key
        with suppress(F1StreamError):  # the feeds report an outage
            entity = self._pipeline.catalogue["sessions"]
            rows = await self._server.get_once(entity, {"session_key": key}, split_rows)
            for listed in parse_calendar(rows, []):
                self._session = replace(
                    self._session,
                    start=listed.start,
                    end=listed.end,
                    is_cancelled=listed.is_cancelled,
                )
