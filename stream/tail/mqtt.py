"""OpenF1's MQTT feed. It only makes rows arrive sooner: whatever it misses, REST fetches."""

import asyncio
import logging
from collections import deque
from collections.abc import Iterable

from schemas.errors import F1StreamError
from stream.clock import Clock
from stream.openf1.signin import SignIn
from stream.tail.broker import MOST_WAITING, Broker
from stream.tail.feeds import DeltaFeed, flushing
from stream.tail.rows import Row, read_row
from stream.tasks import is_cancelled, task_group

log = logging.getLogger(__name__)

_GATHER_S = 0.5
_FIRST_RETRY_S, _LAST_RETRY_S = 1, 30
_LARGEST_MESSAGE = 2**16


class Listener:
    def __init__(
        self,
        broker: Broker,
        sign_in: SignIn,
        session_key: int,
        feeds: Iterable[DeltaFeed],
        clock: Clock,
    ) -> None:
        self.is_connected: bool | None = None  # None until the first attempt has ended
        self._broker = broker
        self._sign_in = sign_in
        self._session_key = session_key
        self._feeds = {f"v1/{feed.entity.endpoint}": feed for feed in feeds}
        self._clock = clock
        self._gathered = {feed: deque[Row](maxlen=MOST_WAITING) for feed in self._feeds.values()}

    async def run(self) -> None:
        """Until cancelled, when it publishes what it has gathered."""
        async with task_group() as tasks:
            tasks.create_task(self._stay_connected())
            try:
                while True:
                    due = tasks.create_task(self._clock.sleep(_GATHER_S))
                    await flushing(self._flush())
                    await due
            except asyncio.CancelledError:
                await flushing(self._flush())
                raise

    def _receive(self, topic: str, payload: bytes) -> None:
        if (feed := self._feeds.get(topic)) and len(payload) <= _LARGEST_MESSAGE:
            row = read_row(feed.entity, payload)
            if row.fields.get("session_key") == self._session_key:
                self._gathered[feed].append(row)

    async def _flush(self) -> None:
        async with task_group() as tasks:
            for feed, rows in self._gathered.items():
                if rows:
                    tasks.create_task(feed.push(list(rows)))
                    rows.clear()

    async def _stay_connected(self) -> None:
        wait_s = 0
        while not is_cancelled():
            await self._clock.sleep(wait_s)
            try:
                await self._listen()
            except F1StreamError as error:
                if self.is_connected is not False:
                    log.warning("%s REST takes over meanwhile.", error)
                wait_s = _FIRST_RETRY_S if self.is_connected else min(wait_s * 2 + 1, _LAST_RETRY_S)
                self.is_connected = False

    async def _listen(self) -> None:
        async with self._broker.subscribed(self._sign_in, self._feeds) as client:
            log.info("Listening to MQTT at %s.", self._broker)
            self.is_connected = True
            while not is_cancelled():
                message = await anext(client.messages)
                self._receive(message.topic.value, message.payload)
