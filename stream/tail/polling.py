"""Spending the request budget: a steady beat for the fast feeds, and turns for all the rest.

The periods fit 60 requests a minute, and stretch for a smaller budget. In any one minute the fast
feeds take 39 and the turns 19, which leaves two for signing in. So the limiter never has to hold
a request back, and a fast feed never waits behind a slow one.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import count, takewhile

from schemas.errors import F1StreamError, TransientError
from stream.clock import Clock
from stream.openf1.client import LockedError
from stream.retry import LONGEST_RETRY_AFTER_S
from stream.tail.feeds import Feed, Send, SeriesFeed, flushing
from stream.tail.server import Server
from stream.tasks import is_cancelled, task_group

log = logging.getLogger(__name__)

FAST = ("car_data", "locations", "positions")
_BEAT_S = 4.7
_TURN_S = 3.25
# Finding the session used some of the first minute's budget, so its turns come a beat apart.
_FIRST_MINUTE_TURNS = 13
# The feed that has waited longest, times its weight, goes next. They are first read in this order.
_WEIGHTS = {
    "drivers": 1,
    "laps": 12,
    "race_control": 9,
    "intervals": 12,
    "stints": 4,
    "pits": 4,
    "weather": 2,
    "session_results": 2,
    "overtakes": 2,
}
# While MQTT delivers a fast feed, REST only looks for what it dropped.
_BEATS_BEHIND_MQTT = 4
_FASTEST = 20  # times the usual pace, for a rehearsal with no limits


@dataclass
class _Waiting:
    poll: Callable[[], Awaitable[None]]
    weight: int
    last_turn: float = -float("inf")
    is_running: bool = False


class Poller:
    def __init__(self, feeds: Sequence[Feed], server: Server, clock: Clock) -> None:
        self.is_sweeping = False  # if so, turns go round evenly, to be sure that all is quiet
        self._feeds = feeds
        self._server = server
        self._clock = clock
        self._held_until = clock.now()
        self._catching_up = False
        budget = [rate.requests / rate.seconds for rate in server.api.limiter.rates]
        self._most_per_s = min([*budget, _FASTEST])

    async def run(self, chore: Callable[[], Awaitable[None]]) -> None:
        """Until cancelled, or LockedError. `chore` makes one request, and gets a rare turn."""
        slow = [feed for feed in self._feeds if feed.name not in FAST]
        order = [*_WEIGHTS, *(feed.name for feed in slow)]
        waiting = [
            _Waiting(partial(self._poll, feed), _WEIGHTS.get(feed.name, 1))
            for feed in sorted(slow, key=lambda feed: order.index(feed.name))
        ]
        async with task_group() as tasks:
            for feed in self._feeds:
                if feed.name in FAST:
                    tasks.create_task(self._keep_beat(feed))
            await self._give_turns([*waiting, _Waiting(chore, 1, last_turn=0)], tasks)

    async def _keep_beat(self, feed: Feed) -> None:
        # Out of step with each other, so that no reply queues behind another to be loaded.
        await self._rest(self._clock.now(), _BEAT_S * FAST.index(feed.name) / len(FAST))
        for beat in takewhile(lambda _: not is_cancelled(), count()):
            began = await self._when_allowed()
            is_pushed = feed.pushed_at and began - feed.pushed_at < self._period(_BEAT_S)
            if not is_pushed or beat % _BEATS_BEHIND_MQTT == 0:
                await self._poll(feed)
            await self._rest(began, _BEAT_S)

    async def _give_turns(self, waiting: list[_Waiting], tasks: asyncio.TaskGroup) -> None:
        for turn in count():
            began = await self._when_allowed()
            behind = [f for f in self._feeds if isinstance(f, SeriesFeed) and f.cursor.backlog]
            if behind and turn % 2 and not self._catching_up:
                feed = max(behind, key=lambda feed: feed.cursor.backlog[-1].high)
                tasks.create_task(self._catch_up(feed))
            elif ready := [one for one in waiting if not one.is_running]:
                tasks.create_task(self._take(max(ready, key=partial(self._claim, turn)), turn))
            await self._rest(began, _BEAT_S if turn < _FIRST_MINUTE_TURNS else _TURN_S)

    def _claim(self, turn: int, one: _Waiting) -> float:
        return (turn - one.last_turn) * (1 if self.is_sweeping else one.weight)

    async def _take(self, one: _Waiting, turn: int) -> None:
        one.last_turn, one.is_running = turn, True
        await one.poll()
        one.is_running = False

    async def _catch_up(self, feed: SeriesFeed) -> None:
        self._catching_up = True
        await self._attempt(feed, feed.ask_behind)
        self._catching_up = False

    async def _poll(self, feed: Feed) -> None:
        asked_at = self._server.answered_at
        if await self._attempt(feed, feed.ask):
            feed.checked_at = asked_at

    async def _attempt(self, feed: Feed, ask: Callable[[], Awaitable[Send]]) -> bool:
        """No retry: the feed's next request asks for the same rows."""
        try:
            send = await ask()
        except LockedError:
            raise
        except F1StreamError as error:
            if feed.fault is None:
                log.warning("%s is failing, and will be asked again: %s", feed.name, error)
            feed.fault = str(error)
            if isinstance(error, TransientError) and error.retry_after_s:
                wait = timedelta(seconds=min(error.retry_after_s, LONGEST_RETRY_AFTER_S))
                self._held_until = max(self._held_until, self._clock.now() + wait)
            return False
        if feed.fault:
            log.info("%s is answering again.", feed.name)
        feed.fault = None
        await flushing(send())
        return True

    async def _when_allowed(self) -> datetime:
        wait_s = (self._held_until - self._clock.now()).total_seconds()
        if 0 < wait_s <= LONGEST_RETRY_AFTER_S:  # any longer, and the clock has been set back
            await self._clock.sleep(wait_s)
        return self._clock.now()

    async def _rest(self, began: datetime, usual_s: float) -> None:
        period = self._period(usual_s)
        left = min(period, began + period - self._clock.now())
        await self._clock.sleep(max(left.total_seconds(), 0))

    def _period(self, usual_s: float) -> timedelta:
        speed = self._server.speed if self._server.has_been_timed else _FASTEST
        return timedelta(seconds=usual_s / min(self._most_per_s, speed))
