"""A clock that jumps to the next sleeper as soon as every task and thread is idle."""

import asyncio
import heapq
import itertools
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta


class VirtualClock:
    """Work takes no time on it, so a month of sleeping passes at once, in a repeatable order.

    It waits for `asyncio.to_thread`, but cannot see a socket or a subprocess: wrap those in `held`.
    Make it inside the running loop, or before that loop starts any thread.
    """

    def __init__(self, start=datetime(2027, 1, 1, tzinfo=UTC)):
        self._now = start
        self._sleepers = []
        self._order = itertools.count()
        self._busy = 0
        self._loop = None
        self._is_checking = False
        if loop := asyncio._get_running_loop():
            self._attach(loop)

    def now(self):
        return self._now

    def jump(self, seconds):
        """The wall clock is set, forward or back. Each sleeper still sleeps its full time."""
        step = timedelta(seconds=seconds)
        self._now += step
        self._sleepers = [(at + step, order, alarm) for at, order, alarm in self._sleepers]

    async def sleep(self, seconds):
        self._attach(asyncio.get_running_loop())
        alarm = self._loop.create_future()
        wake_at = self._now + timedelta(seconds=max(seconds, 0))
        heapq.heappush(self._sleepers, (wake_at, next(self._order), alarm))
        self._check_soon()
        await alarm

    async def sleep_until(self, moment):
        await self.sleep((moment - self._now).total_seconds())

    @contextmanager
    def held(self):
        """Time stands still inside."""
        self._busy += 1
        try:
            yield
        finally:
            self._release()

    def _attach(self, loop):
        if loop is self._loop:
            return
        self._loop, self._is_checking = loop, False
        run_in_executor = loop.run_in_executor

        def counted(*arguments):
            job = run_in_executor(*arguments)
            self._busy += 1
            job.add_done_callback(self._release)
            return job

        loop.run_in_executor = counted

    def _release(self, _job=None):
        self._busy -= 1
        self._check_soon()

    def _check_soon(self):
        if self._loop and self._sleepers and not self._is_checking:
            self._is_checking = True
            self._loop.call_soon(self._wake_one_if_idle)

    def _wake_one_if_idle(self):
        self._is_checking = False
        if self._busy:
            return
        if not self._loop._ready:  # asyncio has no public way to ask whether anything can run
            wake_at, _, alarm = heapq.heappop(self._sleepers)
            if not alarm.done():
                self._now = max(self._now, wake_at)
                alarm.set_result(None)
        self._check_soon()
