"""The API, and the time according to it.

Sessions start, stall and go quiet on the clock in the server's `Date` header, never on ours. So a
wrong clock here does no harm, and a rehearsal of an old race can run at any speed.
"""

from collections import deque
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta

from schemas.entity import Entity
from schemas.window import Window
from stream.clock import Clock
from stream.openf1.client import ALL_TIME, OpenF1

_READINGS_APART = timedelta(seconds=0.5)
_READINGS_KEPT = 4
# The header counts whole seconds, and replies take uneven times to arrive.
_NOISE = timedelta(seconds=3)


class Server:
    def __init__(self, api: OpenF1, clock: Clock) -> None:
        self.api = api
        self.speed = 1.0  # its seconds in one of ours
        self._clock = clock
        self._latest = clock.now(), clock.now()  # our time, and its time then
        self._readings: deque[tuple[datetime, datetime]] = deque(maxlen=_READINGS_KEPT)

    @property
    def answered_at(self) -> datetime:
        """Its time at its latest good reply. Stands still through an outage."""
        return self._latest[1]

    @property
    def has_been_timed(self) -> bool:
        """Until then, `speed` is a guess."""
        return len(self._readings) > 1

    def now(self) -> datetime:
        ours, its = self._latest
        return its + max(self._clock.now() - ours, timedelta()) * self.speed

    def seconds_until(self, moment: datetime) -> float:
        """On our clock."""
        return (moment - self.now()).total_seconds() / self.speed

    async def get[T](
        self,
        entity: Entity,
        equals: Mapping[str, str | int],
        parse: Callable[[bytes], T],
        window: Window = ALL_TIME,
    ) -> T:
        """As `OpenF1.get`."""
        reply = await self.api.get(entity, equals, parse, window)
        self._read_time()
        return reply

    async def get_once[T](
        self,
        entity: Entity,
        equals: Mapping[str, str | int],
        parse: Callable[[bytes], T],
        window: Window = ALL_TIME,
    ) -> T:
        """As `OpenF1.get_once`."""
        reply = await self.api.get_once(entity, equals, parse, window)
        self._read_time()
        return reply

    def _read_time(self) -> None:
        ours = self._clock.now()
        its = self.api.served_at or ours
        self._latest = ours, its
        if self._readings and abs(ours - self._readings[-1][0]) < _READINGS_APART:
            return
        self._readings.append(self._latest)
        our_span, its_span = ours - self._readings[0][0], its - self._readings[0][1]
        is_faster = timedelta() < our_span < its_span - _NOISE
        self.speed = its_span / our_span if is_faster else 1
